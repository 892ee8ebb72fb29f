"""One backbone and feature pyramid under one or more heads, and its weights on disk."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from textrbl_ds._util.files import write_atomically
from textrbl_ds.baselines.detectors.heads import module_of
from textrbl_ds.baselines.detectors.neural.backbones import BACKBONES, Conv
from textrbl_ds.errors import InputError, one_of

_WIDTHS = (32, 48, 64, 96)  # of the pyramid, from stride 4 to 32


def _doubled(x: Tensor) -> Tensor:
    out: Tensor = nn.functional.interpolate(x, scale_factor=2.0)
    return out


class Network(nn.Module):
    def __init__(self, heads: Sequence[str], backbone: str = "mobilenet") -> None:
        super().__init__()
        self.untrained = tuple(heads)  # the heads whose weights came from no file
        self.backbone = one_of("backbone", backbone, BACKBONES)
        self.stages = BACKBONES[backbone].stages()
        self.lateral = nn.ModuleList(Conv(a, b, act=None) for a, b in zip(BACKBONES[backbone].channels, _WIDTHS))
        self.smooth = nn.ModuleList(Conv(a, b, 3) for a, b in zip(_WIDTHS, (_WIDTHS[0], *_WIDTHS)))
        width = _WIDTHS[0]
        self.heads = nn.ModuleDict(
            {
                name: nn.Sequential(Conv(width, width), nn.Conv2d(width, 4 * module_of(name).CHANNELS, 1))
                for name in heads
            }
        )

    def trunk(self, images: Tensor) -> Tensor:
        """The features at stride 4 that the heads share, for `[batch, row, column, RGB]` bytes."""
        x = images.permute(0, 3, 1, 2).float().sub_(115).div_(58)
        features = []
        for stage in self.stages:
            features.append(x := stage(x))
        merged: Tensor = self.smooth[3](self.lateral[3](x))
        for level in (2, 1, 0):
            merged = self.smooth[level](self.lateral[level](features[level]) + _doubled(merged))
        return merged

    def logits(self, head: str, features: Tensor) -> Tensor:
        """One head's maps, at stride 2."""
        maps: Tensor = nn.functional.pixel_shuffle(self.heads[head](features), 2)
        return maps.float()

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        features = self.trunk(images)
        return {head: self.logits(head, features) for head in self.heads}

    def _stored_tensors(self) -> dict[str, Tensor]:
        """In half precision, but for the normalisation's vectors, whose variances can be too small for it."""
        return {name: (t.half() if t.dim() > 1 else t).cpu().contiguous() for name, t in self.state_dict().items()}

    def as_stored(self) -> "Network":
        """A copy with the weights rounded as `save` rounds them."""
        copy = deepcopy(self)
        copy.load_state_dict(self._stored_tensors())
        return copy

    def save(self, path: Path, notes: dict[str, str]) -> None:
        """Write a safetensors file, with `notes` in its header."""
        write_atomically(path, save(self._stored_tensors(), {"backbone": self.backbone, **notes}))

    @classmethod
    def load(cls, path: Path, heads: Sequence[str], complete: bool = True) -> "Network":
        """Unless `complete`, a head that the file lacks starts at random."""
        try:
            with safe_open(path, "pt") as file:
                network = cls(heads, (file.metadata() or {})["backbone"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            missing = network.load_state_dict(tensors, strict=False).missing_keys
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"{path}: these are not weights from `textrbl train` ({str(error)[:80]}).") from None
        held = sorted({name.split(".")[1] for name in tensors if name.startswith("heads.")})
        network.untrained = tuple(head for head in heads if head not in held)
        if missing and (complete or not all(name.startswith("heads.") for name in missing)):
            raise InputError(
                f"{path}: it holds weights for {', '.join(held) or 'no detector'}, not {', '.join(heads)}."
            )
        return network


def device_named(name: str | None) -> torch.device:
    """By default CUDA if there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f"--device {name}: PyTorch has no such device here. Use cpu, or leave it out.") from None
