"""`train`: a detector's weights from a built dataset or labelled photographs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from textrbl_ds.baselines.detectors import DETECTORS
from textrbl_ds.baselines.examples import find_examples
from textrbl_ds.baselines.heads import HEADS
from textrbl_ds.dataset import DEFAULT_FOLDER
from textrbl_ds.errors import one_of, within
from textrbl_ds.files import PathLike
from textrbl_ds.progress import Progress, silent


@dataclass(frozen=True)
class Trained:
    weights: Path
    validation_f: dict[str, float | None]  # None without validation examples


def train(
    detector: str,
    data: str = "mix",
    dataset: PathLike | None = None,
    out: PathLike | None = None,
    *,
    steps: int = 2000,
    batch: int = 8,
    crop: int = 288,
    rate: float = 1.5e-3,
    rendered: float = 0.0,
    start: PathLike = "imagenet",
    backbone: str | None = None,
    hold_out: int = 0,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
    notify: Callable[[str], None] = lambda note: None,
) -> Trained:
    """`detector` "all" trains the three neural heads on one trunk. An interrupted run resumes when it is repeated.

    `start` is "imagenet", "random", "shipped", "sharp" (shipped weights that saw no degraded frame) or a file.
    Without `dataset`, the neural detectors learn from ./textrbl and the stroke detector from rendered captions.
    """
    one_of("trainable detector", detector, (*DETECTORS, "all"))
    within("--seed", seed, 0, 2**63)
    if detector == "stroke":
        from textrbl_ds.baselines.stroke.training import train_stroke

        path = Path(out or "stroke.npz")
        examples = None if dataset is None else find_examples(dataset, data, hold_out)
        return Trained(path, {"stroke": train_stroke(examples, path, rendered, seed, progress)})
    from textrbl_ds.baselines.neural.run import train_network
    from textrbl_ds.baselines.neural.training import Schedule

    path, schedule = Path(out or f"{detector}.safetensors"), Schedule(steps, batch, crop, rate, rendered, seed)
    examples = find_examples(dataset or DEFAULT_FOLDER, data, hold_out)
    heads = HEADS if detector == "all" else (detector,)
    return Trained(path, train_network(heads, examples, path, schedule, str(start), backbone, device, progress, notify))
