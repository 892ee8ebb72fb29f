"""How long jobs say where they are."""

from collections.abc import Callable
from threading import Lock

from textrbl_ds._util.parallel import stop_if_interrupted

# Called with the stage's name, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def stepper(progress: Progress, stage: str, total: int) -> Callable[[float], None]:
    """A function that any thread may call with a number of steps just done."""
    done, lock = 0.0, Lock()

    def advance(steps: float) -> None:
        nonlocal done
        stop_if_interrupted()
        with lock:
            done += steps
            progress(stage, min(round(done), total), total)

    if total:
        progress(stage, 0, total)
    return advance
