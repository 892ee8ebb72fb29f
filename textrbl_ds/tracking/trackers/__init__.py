"""One module a tracker, and the parts of `planar`."""
