"""A second core for work that holds the interpreter's lock, such as parsing JSON, at no cost in start-up."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from textrbl_ds._util import parallel

_Out = TypeVar("_Out")


def _can_fork() -> bool:
    """Only Linux forks safely, and only while no other thread can be holding a lock."""
    return sys.platform == "linux" and threading.active_count() == 1 and parallel.cores() > 1


@contextmanager
def head_start(work: Callable[[], _Out]) -> Iterator[Callable[[], _Out | None]]:
    """Run `work` in a copy of this process, while the block does something else.

    The block gets a function that waits for the result. That gives None if `work` raised or no copy could be made; the
    caller then does the work itself, and meets any error there.
    """
    if not _can_fork():
        yield lambda: None
        return
    with os.fdopen(os.memfd_create("result"), "w+b") as file:
        try:
            running = [os.fork()]
        except OSError:
            running = []
        if running == [0]:
            try:
                pickle.dump(work(), file, pickle.HIGHEST_PROTOCOL)
                file.flush()
            finally:
                os._exit(0)

        def wait() -> None:
            with suppress(ChildProcessError):  # a program that ignores SIGCHLD has no status to wait for
                os.waitpid(running[0], 0)
            running.clear()

        def result() -> _Out | None:
            if running:
                wait()
            file.seek(0)
            with suppress(EOFError, pickle.UnpicklingError):
                found: _Out = pickle.load(file)
                return found
            return None

        try:
            yield result
        finally:
            if running:
                with suppress(ProcessLookupError):
                    os.kill(running[0], signal.SIGKILL)
                wait()
