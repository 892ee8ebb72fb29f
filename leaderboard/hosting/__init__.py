"""Keeping a board: maintenance, its mirror on the Hub, and running it as a Space."""
