"""One training run of the neural detectors, from its starting weights to its file."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from hashlib import sha256
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from textrbl_ds import __version__
from textrbl_ds._util.progress import Progress
from textrbl_ds.baselines.detectors.neural.backbones import BACKBONES
from textrbl_ds.baselines.detectors.neural.network import Network, device_named
from textrbl_ds.baselines.detectors.shipped import STARTS
from textrbl_ds.baselines.training.examples import Examples, has_text
from textrbl_ds.baselines.training.fitting import Schedule, fit
from textrbl_ds.baselines.training.history import Measurement, best_of
from textrbl_ds.baselines.training.validation import Validator
from textrbl_ds.errors import InputError

MEASUREMENTS = 8  # in a long run
MIN_INTERVAL = 100  # steps between two


@dataclass(frozen=True)
class Start:
    """What a run begins from."""

    name: str  # as `--start` gives it
    network: Network

    @property
    def finds_text(self) -> bool:
        """Whether every head is trained already, so that the run is a fine-tuning."""
        return not self.network.untrained


def starting_point(heads: Sequence[str], start: str, backbone: str | None, seed: int) -> Start:
    """The network that `--start` names. `seed` draws whatever weights that does not give."""
    torch.manual_seed(seed)
    if start in ("imagenet", "random"):
        network = Network(heads, backbone or "mobilenet")
        if start == "imagenet":
            BACKBONES[network.backbone].load_pretrained(network.stages)
        return Start(start, network)
    network = Network.load(STARTS.get(start, Path(start)), heads, complete=False)
    if backbone not in (None, network.backbone):
        raise InputError(f"--start {start} has the {network.backbone} backbone, not {backbone}. Use --start imagenet.")
    return Start(start, network)


class _BestWeights:
    """The measurements so far and the weights of the best. `state` is in the plain form that a checkpoint holds."""

    def __init__(self) -> None:
        self.state: dict[str, Any] = {"history": [], "weights": None}

    @property
    def history(self) -> list[Measurement]:
        return [Measurement(*fields) for fields in self.state["history"]]

    def offer(self, network: Network, measured: Measurement) -> None:
        self.state["history"].append(astuple(measured))
        if best_of(self.history).step == measured.step:
            self.state["weights"] = {name: tensor.clone() for name, tensor in network.state_dict().items()}


def _identity(start: Start, examples: Examples) -> str:
    labels = [[example.boxes.fingerprint() for example in part] for part in (examples.train, examples.validation)]
    network = list(start.network.heads), start.name, start.network.backbone
    return sha256(repr((network, labels, examples.name)).encode()).hexdigest()


def train_network(
    start: Start,
    examples: Examples,
    out: Path,
    schedule: Schedule,
    device: str | None,
    progress: Progress,
    notify: Callable[[str], None],
) -> list[Measurement]:
    """Train, write the weights that did best on the validation examples, and return every measurement.

    A start that finds text is measured too, and is written if nothing beats it. Without validation examples nothing is
    measured, and the last weights are written.
    """
    if not schedule.rendered and not has_text(examples.train):
        raise InputError(
            "No training frame has a box that is not ignored, so the detector would learn to find nothing. Label the"
            " train split, or add --rendered 0.3."
        )
    network, where, checkpoint = start.network, device_named(device), out.with_suffix(".checkpoint")
    validator, best = Validator(examples, schedule, where), _BestWeights()
    losses: list[float] = []

    def measure(step: int) -> None:
        said = [f"training loss {fmean(losses):.3f}"] if losses else []
        losses.clear()
        if examples.validation:
            best.offer(network, measured := validator(network, step))
            said.append(f"validation {measured}")
        if said:
            notify(f"Step {step:,}: {'; '.join(said)}")

    def on_step(step: int, loss: float) -> None:
        losses.append(loss)
        progress("Training steps", step, schedule.steps)
        if step % max(MIN_INTERVAL, schedule.steps // MEASUREMENTS) == 0 or step == schedule.steps:
            measure(step)

    if checkpoint.exists():
        notify(f"Resuming from {checkpoint}.")
    elif start.finds_text:
        measure(0)
    fit(network, examples, schedule, where, checkpoint, _identity(start, examples), on_step, best.state)
    notes = {"textrbl": __version__, "schedule": repr(schedule), "data": examples.name}
    if best.history:
        network.load_state_dict(best.state["weights"])
        notes["step"] = str(best_of(best.history).step)
    network.save(out, notes)
    checkpoint.unlink(missing_ok=True)
    return best.history
