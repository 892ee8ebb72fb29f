"""Scores as tables and as a web page."""
