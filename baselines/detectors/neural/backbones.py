"""Two ImageNet backbones that give features at strides 4, 8, 16 and 32, and their pretrained weights."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from textrbl_ds.baselines.detectors.neural import cpu_layers
from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError

Weights = Mapping[str, Tensor]


class Conv(nn.Sequential):
    """Convolution, batch normalisation and, if one is given, an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 1,
        stride: int = 1,
        groups: int = 1,
        act: type[nn.Module] | None = nn.ReLU,
    ) -> None:
        convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs), *([act(inplace=True)] if act else []))
        self._activation = act or nn.Identity

    def forward(self, x: Tensor) -> Tensor:
        convolution, norm = self[0], self[1]
        if not self.training or x.device.type != "cpu":
            out: Tensor = super().forward(x)  # type: ignore[no-untyped-call]
            return out
        assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        x = cpu_layers.depthwise(x, convolution) if convolution.groups > 1 else convolution(x)
        return cpu_layers.normalise(x, norm, self._activation)


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.body(x) + self.shortcut(x)
        return out


# MobileNetV3-Large's blocks after the first, by stride: timm's name, kernel, hidden and output channels, stride.
_MOBILE = (
    (("1.0", 3, 64, 24, 2), ("1.1", 3, 72, 24, 1)),
    (("2.0", 5, 72, 40, 2), ("2.1", 5, 120, 40, 1), ("2.2", 5, 120, 40, 1)),
    (
        *(("3.0", 3, 240, 80, 2), ("3.1", 3, 200, 80, 1), ("3.2", 3, 184, 80, 1), ("3.3", 3, 184, 80, 1)),
        *(("4.0", 3, 480, 112, 1), ("4.1", 3, 672, 112, 1)),
    ),
    (("5.0", 5, 672, 160, 2), ("5.1", 5, 960, 160, 1), ("5.2", 5, 960, 160, 1)),
)


def _mobilenet() -> nn.ModuleList:
    """Without squeeze-and-excitation, whose pooling over the image makes a frame differ from the crops of training."""
    first = Residual(nn.Sequential(Conv(16, 16, 3, groups=16), Conv(16, 16, act=None)))
    stages, inputs = (
        [nn.Sequential(Conv(3, 16, 3, 2, act=nn.Hardswish), first), *(nn.Sequential() for _ in range(3))],
        16,
    )
    for number, blocks in enumerate(_MOBILE):
        act = nn.ReLU if number < 2 else nn.Hardswish
        for _, size, hidden, outputs, stride in blocks:
            body = nn.Sequential(
                Conv(inputs, hidden, act=act),
                Conv(hidden, hidden, size, stride, hidden, act),
                Conv(hidden, outputs, act=None),
            )
            stages[number].append(Residual(body) if stride == 1 and inputs == outputs else body)
            inputs = outputs
    return nn.ModuleList(stages)


def _mean_gate(weights: Weights, block: str) -> Tensor:
    """What a block's squeeze-and-excitation does to the average input that its normalisation implies."""
    normal = torch.special.ndtri(torch.linspace(0.005, 0.995, 100))[:, None]
    inputs = weights[f"{block}.bn2.bias"] + weights[f"{block}.bn2.weight"] * normal
    gate = (inputs.relu() if block < "blocks.3" else nn.functional.hardswish(inputs)).mean(0)
    for layer, act in (("reduce", torch.relu), ("expand", nn.functional.hardsigmoid)):
        gate = act(
            weights[f"{block}.se.conv_{layer}.weight"].flatten(1) @ gate + weights[f"{block}.se.conv_{layer}.bias"]
        )
    return gate


def _mobilenet_layers(weights: Weights) -> Iterator[tuple[Tensor, str]]:
    yield weights["conv_stem.weight"], "bn1"
    yield weights["blocks.0.0.conv_dw.weight"], "blocks.0.0.bn1"
    yield weights["blocks.0.0.conv_pw.weight"], "blocks.0.0.bn2"
    for block in (f"blocks.{name}" for blocks in _MOBILE for name, *_ in blocks):
        gate = _mean_gate(weights, block)[:, None, None] if f"{block}.se.conv_reduce.bias" in weights else 1
        yield weights[f"{block}.conv_pw.weight"], f"{block}.bn1"
        yield weights[f"{block}.conv_dw.weight"], f"{block}.bn2"
        yield weights[f"{block}.conv_pwl.weight"] * gate, f"{block}.bn3"


def _resnet() -> nn.ModuleList:
    stages = [nn.Sequential(Conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)), *(nn.Sequential() for _ in range(3))]
    for number, stage in enumerate(stages):
        width = 64 << number
        for stride in (2 if number else 1, 1):
            body = nn.Sequential(Conv(width // stride, width, 3, stride), Conv(width, width, 3, act=None))
            shortcut = Conv(width // 2, width, 1, 2, act=None) if stride == 2 else None
            stage.extend(nn.Sequential(Residual(body, shortcut), nn.ReLU(inplace=True)))
    return nn.ModuleList(stages)


def _resnet_layers(weights: Weights) -> Iterator[tuple[Tensor, str]]:
    yield weights["conv1.weight"], "bn1"
    for block in (f"layer{layer}.{index}" for layer in "1234" for index in "01"):
        for conv, norm in (("conv1", "bn1"), ("conv2", "bn2"), ("downsample.0", "downsample.1")):
            if f"{block}.{conv}.weight" in weights:
                yield weights[f"{block}.{conv}.weight"], f"{block}.{norm}"


@dataclass(frozen=True)
class Backbone:
    stages: Callable[[], nn.ModuleList]
    channels: tuple[int, ...]
    repository: str
    # Each `Conv`'s kernel and the name of its normalisation, in the order of the stages' modules.
    layers: Callable[[Weights], Iterator[tuple[Tensor, str]]]

    def load_pretrained(self, stages: nn.Module) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        try:
            weights = load_file(hf_hub_download(self.repository, "model.safetensors"))
        except OSError as error:
            cause = hub.cause_of(error)
            raise InputError(
                f"{self.repository} could not be downloaded ({cause}). Use --start shipped or random."
            ) from None
        convolutions = [module for module in stages.modules() if isinstance(module, Conv)]
        for module, (kernel, norm) in zip(convolutions, self.layers(weights), strict=True):
            statistics = {f"1.{name}": weights[f"{norm}.{name}"] for name in module[1].state_dict()}
            module.load_state_dict({"0.weight": kernel, **statistics})


BACKBONES = {
    "mobilenet": Backbone(_mobilenet, (24, 40, 112, 160), "timm/mobilenetv3_large_100.ra_in1k", _mobilenet_layers),
    "resnet18": Backbone(_resnet, (64, 128, 256, 512), "timm/resnet18.a1_in1k", _resnet_layers),
}
