"""What can be done with a built dataset."""
