"""The figures that are made from a matching."""
