"""Training one head, or several on one trunk: seeded, resumable, on the CPU or CUDA."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Array
from textrbl_ds._util.files import replacing
from textrbl_ds.baselines.detectors.heads import detector_of, level_of, module_of
from textrbl_ds.baselines.detectors.heads.maps import MULTIPLE, STRIDE
from textrbl_ds.baselines.detectors.heads.shapes import Lines
from textrbl_ds.baselines.detectors.neural.network import Network
from textrbl_ds.baselines.training.crops import Cropper
from textrbl_ds.baselines.training.examples import Examples
from textrbl_ds.baselines.training.losses import LOSSES
from textrbl_ds.baselines.training.weighting import pixel_weights
from textrbl_ds.defaults import Training
from textrbl_ds.errors import InputError, within

CHECKPOINT_EVERY = 100
WARM_UP = 0.03
Batch = dict[str, dict[str, Tensor]]  # by level: the images, each pixel's weight, and each head's targets


@dataclass(frozen=True)
class Schedule:
    steps: int = Training.STEPS
    batch: int = Training.BATCH
    crop: int = Training.CROP
    rate: float = Training.RATE
    rendered: float = 0.0
    fonts: tuple[Path, ...] = field(default=(), repr=False)  # for the rendered text
    seed: int = 0
    keep_statistics: bool = False  # normalise by the starting weights' means and variances, not by each batch's

    def __post_init__(self) -> None:
        within("--steps", self.steps, 1, 10**8)
        within("--batch", self.batch, 2, 4096)
        within("--rendered", self.rendered, 0, 1)
        within("--rate", self.rate, 1e-8, 1)
        if self.crop % MULTIPLE or not 64 <= self.crop <= 2048:
            raise InputError(f"--crop is {self.crop}; it must be a multiple of {MULTIPLE} from 64 to 2048.")


def make_batch(cropper: Cropper, heads: Sequence[str], schedule: Schedule, step: int) -> Batch:
    """The levels share its crops evenly. It depends only on the seed and the step, so a run can be resumed."""
    random, shape = np.random.default_rng([schedule.seed, step, 2]), (schedule.crop // STRIDE, schedule.crop // STRIDE)
    levels = list(dict.fromkeys(map(level_of, heads)))
    rows: dict[str, list[dict[str, Array]]] = {level: [] for level in levels}
    for level in islice(cycle(levels), schedule.batch):
        image, quads, ignore = cropper(random, level)
        lines = Lines.of(quads[~ignore] / STRIDE, shape)
        weight = pixel_weights(lines, quads / STRIDE, ignore, level)
        targets = {head: module_of(head).targets(lines, random) for head in heads if level_of(head) == level}
        rows[level].append({"image": image, "weight": weight[None], **targets})
    return {
        level: {name: torch.from_numpy(np.stack([row[name] for row in own])) for name in own[0]}
        for level, own in rows.items()
    }


@cache
def _cpu_has_bfloat16() -> bool:
    return bool(get_host_cpu_features().get("avx512bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16, where the hardware computes in it."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and _cpu_has_bfloat16())


def loss_of(network: Network, batch: Batch, device: torch.device) -> Tensor:
    """The mean over the heads, each on the crops of its level."""
    images, losses = [crops["image"] for crops in batch.values()], []
    with mixed_precision(device):
        features = dict(zip(batch, torch.split(network.trunk(torch.cat(images).to(device)), list(map(len, images)))))
        maps = {head: network.logits(head, features[level_of(head)]).contiguous() for head in network.heads}
    for head, logits in maps.items():
        crops = batch[level_of(head)]
        losses.append(LOSSES[detector_of(head)](logits, crops[head].to(device), crops["weight"].to(device)))
    return torch.stack(losses).mean()


def _rate(schedule: Schedule, step: int) -> float:
    along = step / schedule.steps
    return schedule.rate * min((along + 1 / schedule.steps) / WARM_UP, 1, (1 - along) / 0.7)


def fit(
    network: Network,
    examples: Examples,
    schedule: Schedule,
    device: torch.device,
    checkpoint: Path,
    identity: str,
    on_step: Callable[[int, float], None],
    saved: dict[str, Any],
) -> None:
    """Train in place. A `checkpoint` of the same schedule and `identity` is taken up where it stopped.

    `on_step` is told the steps done and the last one's loss. `saved` is the caller's own state, of tensors and plain
    values: it goes into each checkpoint, and is filled from one.
    """
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train(not schedule.keep_statistics)
    kernels, vectors = ([p for p in network.parameters() if (p.dim() > 1) == wide] for wide in (True, False))
    optimiser = torch.optim.AdamW(
        [{"params": kernels, "weight_decay": 0.03}, {"params": vectors, "weight_decay": 0}], fused=True
    )
    run, start = repr((asdict(schedule), identity)), 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        if state["run"] != run:
            raise InputError(f"{checkpoint}: it is of a run with other data or options. Repeat those, or delete it.")
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        saved.update(state["saved"])
        start = state["step"]
    cropper = Cropper(examples, schedule.crop, schedule.rendered, schedule.fonts)
    batches = partial(make_batch, cropper, list(network.heads), schedule)
    loaders = parallel.cores() if device.type == "cuda" else 1
    with ThreadPoolExecutor(loaders) as pool:
        for step, batch in enumerate(parallel.in_order(pool, batches, range(start, schedule.steps), loaders), start):
            for group in optimiser.param_groups:
                group["lr"] = _rate(schedule, step)
            optimiser.zero_grad()
            loss = loss_of(network, batch, device)
            if not math.isfinite(loss.item()):
                raise InputError(f"Training diverged at step {step}. Try a lower --rate.")
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            on_step(step + 1, loss.item())
            if (step + 1) % CHECKPOINT_EVERY == 0:
                with replacing(checkpoint) as partial_file:
                    state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
                    torch.save({"run": run, "step": step + 1, "saved": saved, **state}, partial_file)
