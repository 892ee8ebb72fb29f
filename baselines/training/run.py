"""`train`: a detector's weights from a built dataset or labelled photographs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.baselines.detectors.heads import HEADS
from textrbl_ds.baselines.detectors.registry import DETECTORS
from textrbl_ds.baselines.detectors.shipped import WEIGHTS, require_torch
from textrbl_ds.baselines.training.examples import find_examples
from textrbl_ds.defaults import DEFAULT_FOLDER, Training
from textrbl_ds.errors import one_of, within
from textrbl_ds.outputs import check_output, starts_with


@dataclass(frozen=True)
class Trained:
    weights: Path
    validation_f: dict[str, float | None]  # None without validation examples


def _holds_our_network(path: Path) -> bool:
    from textrbl_ds.baselines.detectors.neural.network import Network

    return bool(Network.load(path, heads=()))


def train(
    detector: str,
    data: str = Training.DATA,
    dataset: PathLike | None = None,
    out: PathLike | None = None,
    *,
    steps: int = Training.STEPS,
    batch: int = Training.BATCH,
    crop: int = Training.CROP,
    rate: float = Training.RATE,
    rendered: float = 0.0,
    start: PathLike = Training.START,
    backbone: str | None = None,
    hold_out: int = 0,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
    notify: Callable[[str], None] = lambda note: None,
) -> Trained:
    """Train a detector. An interrupted run resumes when it is repeated.

    Args:
        detector: A name in `DETECTORS`, or `all` for the three neural heads on one trunk.
        data: A config, or `mix` for all in turn.
        dataset: A built dataset or labelled photographs. By default the neural detectors learn from ./textrbl, and
            the stroke detector from rendered captions.
        out: The weights file; by default named after the detector.
        steps: Of the optimiser, each on `batch` square crops of side `crop`.
        rate: The peak learning rate.
        rendered: The share of examples that show rendered text.
        start: `imagenet`, `random`, `shipped`, `sharp` (shipped weights that saw no degraded frame) or a file.
        backbone: `mobilenet`, the default, or `resnet18`.
        hold_out: Leave out every Nth photograph by sorted name.
        seed: The same seed gives the same crops.
        device: By default CUDA if there is one.
        progress: Told of the steps.
        notify: Told the loss and the validation score now and then.

    Returns:
        The file, and each head's F on the validation examples.
    """
    one_of("trainable detector", detector, (*DETECTORS, "all"))
    within("--seed", seed, 0, 2**63)
    if detector == "stroke":
        from textrbl_ds.baselines.training.stroke import train_stroke

        path = Path(out or "stroke.npz")
        check_output(path, "a stroke detector's weights", starts_with(b"mean.npy"))
        examples = None if dataset is None else find_examples(dataset, data, hold_out)
        return Trained(path, {"stroke": train_stroke(examples, path, rendered, seed, progress)})
    require_torch()
    from textrbl_ds.baselines.training.fitting import Schedule
    from textrbl_ds.baselines.training.neural import train_network

    path, schedule = Path(out or f"{detector}.safetensors"), Schedule(steps, batch, crop, rate, rendered, seed)
    check_output(path, "a neural detector's weights", _holds_our_network, [start, WEIGHTS / path.name])
    examples = find_examples(dataset or DEFAULT_FOLDER, data, hold_out)
    heads = HEADS if detector == "all" else (detector,)
    return Trained(path, train_network(heads, examples, path, schedule, str(start), backbone, device, progress, notify))
