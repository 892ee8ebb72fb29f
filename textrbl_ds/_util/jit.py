"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar, cast

import numba
import platformdirs
from numba.core import caching, event
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., object])


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling kernels, which takes some seconds on first use only.")


class _Compilations(event.Listener):  # type: ignore[misc]
    """Says, once, why a job that has just been installed stands still."""

    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        """The job's own progress takes over."""


event.register("numba:compile", _Compilations())


@cache
def _cache_folder(source: Path) -> str:
    """Not beside the code, where it would outlive an uninstall and shadow the next install.

    Numba does not see a change to a kernel that another file's kernel calls, so the name covers the whole of `source`.
    """
    stamps = sorted((file.name, file.stat().st_mtime_ns) for file in source.glob("*.py"))
    root = numba.config.CACHE_DIR or platformdirs.user_cache_path("textrbl") / "kernels"
    return str(Path(root) / sha256(repr(stamps).encode()).hexdigest()[:16])


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own first loads its whole compiler, and SciPy, which takes 0.3 s. Machine code needs only the runtime."""

    def load_overload(self, sig: object, target_context: object) -> object:
        rtsys.initialize(target_context)
        with suppress(OSError):  # it is then compiled
            return self._load_overload(sig, target_context)
        return None


def kernel(function: _Function) -> _Function:
    """Compiled on first use and kept in the user's cache; it runs without the GIL, and may reorder sums to use SIMD."""
    ours, users = _cache_folder(Path(function.__code__.co_filename).parent), numba.config.CACHE_DIR
    # Numba reads the setting as it decorates, so the user's own functions keep their place.
    numba.config.CACHE_DIR = ours
    try:
        compiled = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
        compiled._cache = _QuickCache(function)
    finally:
        numba.config.CACHE_DIR = users
    return cast(_Function, compiled)
