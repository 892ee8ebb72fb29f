"""Rendered footage with exact truth."""
