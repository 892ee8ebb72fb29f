"""Whole-clip spotting: detect rarely, on the frames that show the text best; track the rest; read a track as a whole.

`windows` picks the frames, `passes` detects and follows, and `merging` leaves one track for each piece of text.
"""
