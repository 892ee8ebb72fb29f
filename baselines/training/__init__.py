"""Training the shipped detectors."""
