"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., object])


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    """Says why a job that has just been installed stands still."""

    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logging.getLogger(__name__).info("Compiling kernels, which takes some seconds on first use only.")

    def on_end(self, _: object) -> None:
        """The job's own progress takes over."""


event.register("numba:compile", _FirstCompilation())


def kernel(function: _Function) -> _Function:
    """Compiled on first use and cached on disk; it runs without the GIL, and may reorder sums to use SIMD."""
    return cast(_Function, numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function))
