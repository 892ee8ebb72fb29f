"""Truth and predictions, read and lined up."""
