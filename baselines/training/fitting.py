"""Training one head, or several on one trunk: seeded, resumable, on the CPU or CUDA."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from textrbl_ds._util import parallel
from textrbl_ds._util.files import replacing
from textrbl_ds.baselines.detectors.heads import head_named
from textrbl_ds.baselines.detectors.heads.maps import MULTIPLE, STRIDE
from textrbl_ds.baselines.detectors.heads.shapes import Lines
from textrbl_ds.baselines.detectors.neural.network import Network
from textrbl_ds.baselines.training.crops import Cropper
from textrbl_ds.baselines.training.examples import Examples
from textrbl_ds.baselines.training.losses import LOSSES
from textrbl_ds.defaults import Training
from textrbl_ds.errors import InputError, within

CHECKPOINT_EVERY = 100
WARM_UP = 0.03
Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Schedule:
    steps: int = Training.STEPS
    batch: int = Training.BATCH
    crop: int = Training.CROP
    rate: float = Training.RATE
    rendered: float = 0.0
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
    """It depends only on the seed and the step, so a resumed run sees what an unbroken one would."""
    random, shape = np.random.default_rng([schedule.seed, step, 2]), (schedule.crop // STRIDE,) * 2
    rows = []
    for image, quads, ignore in (cropper(random) for _ in range(schedule.batch)):
        lines, skipped = (Lines.of(quads[which] / STRIDE, (shape[0], shape[1])) for which in (~ignore, ignore))
        valid = np.maximum(1 - skipped.shrunk(1.0), lines.shrunk(1.0))[None]
        rows.append(
            {"image": image, "valid": valid, **{name: head_named(name).targets(lines, random) for name in heads}}
        )
    return {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}


@cache
def _cpu_has_bfloat16() -> bool:
    return bool(get_host_cpu_features().get("avx512bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16, where the hardware computes in it."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and _cpu_has_bfloat16())


def loss_of(network: Network, batch: Batch, device: torch.device) -> Tensor:
    with mixed_precision(device):
        maps = network(batch["image"].to(device))
    valid = batch["valid"].to(device)
    return torch.stack(
        [LOSSES[name](logits.contiguous(), batch[name].to(device), valid) for name, logits in maps.items()]
    ).mean()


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
    batches = partial(make_batch, Cropper(examples, schedule.crop, schedule.rendered), list(network.heads), schedule)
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
