"""One training run of the neural detectors, from its starting weights to its file."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

import torch

from textrbl_ds import __version__
from textrbl_ds._util.progress import Progress
from textrbl_ds.baselines.detectors.heads.maps import MULTIPLE
from textrbl_ds.baselines.detectors.neural.backbones import BACKBONES
from textrbl_ds.baselines.detectors.neural.detector import NeuralDetector
from textrbl_ds.baselines.detectors.neural.network import Network, device_named
from textrbl_ds.baselines.detectors.shipped import WEIGHTS
from textrbl_ds.baselines.training.examples import Examples, counts_on
from textrbl_ds.baselines.training.fitting import Schedule, fit
from textrbl_ds.errors import InputError, within

VALIDATIONS = 4


def _starting_network(heads: Sequence[str], start: str, backbone: str | None) -> Network:
    if start in ("imagenet", "random"):
        network = Network(heads, backbone or "mobilenet")
        if start == "imagenet":
            BACKBONES[network.backbone].load_pretrained(network.stages)
        return network
    if start == "shipped" and len(heads) > 1:
        raise InputError("--start shipped is one detector's weights. Train one at a time, or use --start sharp.")
    shipped = {"shipped": WEIGHTS / f"{heads[0]}.safetensors", "sharp": WEIGHTS / "sharp.safetensors"}
    network = Network.load(shipped.get(start, Path(start)), heads, complete=False)
    if backbone not in (None, network.backbone):
        raise InputError(f"--start {start} has the {network.backbone} backbone, not {backbone}. Use --start imagenet.")
    return network


def train_network(
    heads: Sequence[str],
    examples: Examples,
    out: Path,
    schedule: Schedule,
    start: str,
    backbone: str | None,
    device: str | None,
    progress: Progress,
    notify: Callable[[str], None],
) -> dict[str, float | None]:
    """Returns each head's F on the validation examples."""
    within("--steps", schedule.steps, 1, 10**8)
    within("--batch", schedule.batch, 2, 4096)
    within("--rendered", schedule.rendered, 0, 1)
    within("--rate", schedule.rate, 1e-8, 1)
    if schedule.crop % MULTIPLE or not 64 <= schedule.crop <= 2048:
        raise InputError(f"--crop is {schedule.crop}; it must be a multiple of {MULTIPLE} from 64 to 2048.")
    where, checkpoint = device_named(device), out.with_suffix(".checkpoint")
    torch.manual_seed(schedule.seed)
    network = _starting_network(heads, start, backbone)
    losses: list[float] = []

    def validate() -> dict[str, float | None]:
        detector = NeuralDetector(network, where)
        found = [detector.by_head(example.frame()) for example in examples.validation]
        return {head: counts_on(examples.validation, [each[head] for each in found]).f for head in heads}

    def on_step(step: int, loss: float) -> None:
        losses.append(loss)
        progress("Training steps", step, schedule.steps)
        if step % max(250, schedule.steps // VALIDATIONS) == 0 and step < schedule.steps:
            scores = "".join(f", {head} F {f:.3f}" for head, f in validate().items() if f is not None)
            notify(f"Step {step:,}: loss {sum(losses) / len(losses):.3f}{scores}")
            losses.clear()

    if checkpoint.exists():
        notify(f"Resuming from {checkpoint}.")
    data = [example.boxes.fingerprint() for example in examples.train], examples.name
    identity = sha256(repr((heads, start, network.backbone, data)).encode()).hexdigest()
    fit(network, examples, schedule, where, checkpoint, identity, on_step)
    network.save(out, {"textrbl": __version__, "schedule": repr(schedule), "data": examples.name})
    checkpoint.unlink(missing_ok=True)
    return validate()
