"""Scene text in blurry, low-resolution video: the records, video reading, trackers and dataset loading.

Each package names its exports once, in `__init__.pyi`. They are imported on first use, so a command loads only what it
needs.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
