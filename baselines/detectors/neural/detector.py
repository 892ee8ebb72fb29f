"""A trained network as a detector."""

from copy import deepcopy
from functools import partial

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from textrbl_ds._util.arrays import Array, Pixels
from textrbl_ds.baselines.detectors.heads import level_of
from textrbl_ds.baselines.detectors.heads.maps import detect
from textrbl_ds.baselines.detectors.neural.backbones import Conv
from textrbl_ds.baselines.detectors.neural.network import Network
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.video.frames import Frame


def _for_inference(network: Network, device: torch.device) -> Network:
    """A copy with each normalisation folded into its convolution."""
    network = deepcopy(network).eval().requires_grad_(False)
    for module in network.modules():
        if isinstance(module, Conv):
            convolution, norm = module[0], module[1]
            assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            module[0], module[1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


class NeuralDetector:
    def __init__(self, network: Network, device: torch.device, side: int | None = None) -> None:
        self._network, self._device, self._side = _for_inference(network, device), device, side

    def _maps(self, level: str, image: Pixels) -> dict[str, Array]:
        # In full precision: bfloat16 moves a score by up to a point, and only some machines have it.
        with torch.inference_mode():
            features = self._network.trunk(torch.tensor(image, device=self._device)[None])
            heads = (head for head in self._network.heads if level_of(head) == level)
            return {head: self._network.logits(head, features)[0].cpu().numpy() for head in heads}

    def by_head(self, frame: Frame, level: str) -> dict[str, Detections]:
        """What each head of that level finds."""
        return detect(frame, level, self._side, partial(self._maps, level))

    def __call__(self, frame: Frame) -> Detections:
        head = next(iter(self._network.heads))
        return self.by_head(frame, level_of(head))[head]
