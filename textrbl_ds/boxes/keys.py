"""Two whole numbers as one key that sorts by the first and then by the second, such as a video and a frame.

>>> keys = pack(np.array([2, 0]), np.array([5, 7]))
>>> major(keys).tolist(), minor(keys).tolist(), bool(keys[0] > keys[1])
([2, 0], [5, 7], True)
"""

import numpy as np

from textrbl_ds._util.arrays import Ints

_MINOR_BITS = 32


def pack(first: Ints | int, second: Ints | int) -> Ints:
    """The key of each pair. Both parts are under 2**31, and `second` is not negative."""
    keys: Ints = np.left_shift(first, _MINOR_BITS) | second
    return keys


def major(keys: Ints) -> Ints:
    """The first part of each key."""
    first: Ints = keys >> _MINOR_BITS
    return first


def minor(keys: Ints) -> Ints:
    """The second part of each key."""
    second: Ints = keys & (2**_MINOR_BITS - 1)
    return second
