"""The compiled image arithmetic under the trackers."""
