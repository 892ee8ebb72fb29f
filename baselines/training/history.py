"""What a training run measured, and which of its weights are the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from textrbl_ds.eval.reporting.tables import shown


@dataclass(frozen=True)
class Measurement:
    """The weights after `step` steps, on the validation examples. Step 0 is the starting point."""

    step: int
    loss: float
    f: dict[str, float]  # of each head, from 0 to 1

    def __str__(self) -> str:
        scores = "".join(f", {head} F {shown(f)}%" for head, f in self.f.items())
        return f"loss {self.loss:.3f}{scores}"


def best_of(history: Sequence[Measurement]) -> Measurement:
    """The highest mean F, and of equals the lowest loss. No head of it is below where it stood at step 0.

    >>> start, uneven = Measurement(0, 0.4, {"a": 0.8, "b": 0.8}), Measurement(100, 0.3, {"a": 1.0, "b": 0.7})
    >>> best_of([start, uneven]).step, best_of([start, uneven, Measurement(200, 0.3, start.f)]).step
    (0, 200)
    """
    floor = history[0].f if history[0].step == 0 else {}
    allowed = (each for each in history if all(each.f[head] >= f for head, f in floor.items()))
    return max(allowed, key=lambda each: (fmean(each.f.values()), -each.loss))


def before_and_after(history: Sequence[Measurement]) -> list[list[str]]:
    """A table, header first: the start if it was measured, the last step if it is not the best, and the best."""
    best, first, last = best_of(history), history[0], history[-1]
    rows = {"Before": first} if first.step == 0 else {}
    rows |= {"Written": best} if last == best else {"Last": last, "Written": best}
    return [
        ["Weights", "Step", "Loss", *(f"{head} F (%)" for head in best.f)],
        *([name, f"{each.step:,}", f"{each.loss:.3f}", *map(shown, each.f.values())] for name, each in rows.items()),
    ]
