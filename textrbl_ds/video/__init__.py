"""Reading footage as a player shows it, finding its cuts, and writing video."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
