"""Layers that train fast on the CPU.

There PyTorch spends most of a step outside the dense convolutions: in a slow general path for depthwise gradients, and
in separate passes over memory for normalisation and activation.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textrbl_ds._util.arrays import Array, Float32s
from textrbl_ds.baselines.detectors.neural import cpu_kernels

ACTIVATIONS = {nn.Identity: cpu_kernels.LINEAR, nn.ReLU: cpu_kernels.RELU, nn.Hardswish: cpu_kernels.HARDSWISH}


def _pixels(tensor: Tensor) -> Array:
    """`[image, row, column, channel]`. It shares the memory of a tensor whose channels come last."""
    pixels = tensor.detach().permute(0, 2, 3, 1).contiguous()
    return (pixels.view(torch.uint16) if pixels.dtype == torch.bfloat16 else pixels).numpy()


class _Rows:
    """How tensors of one shape are handed to the kernels."""

    LENGTH = 512  # values in a row, where the shape allows so many

    def __init__(self, tensor: Tensor) -> None:
        self._channels = tensor.shape[1]
        self.count = tensor.numel() // self._channels  # of values in one channel
        self._repeats = math.gcd(self.count, 1 << (self.LENGTH // self._channels).bit_length())

    def of(self, tensor: Tensor) -> Array:
        return _pixels(tensor).reshape(-1, self._repeats * self._channels)

    def repeated(self, *vectors: Array) -> Float32s:
        return np.tile(np.array(vectors, np.float32), self._repeats)

    def by_channel(self, sums: Float32s) -> Array:
        totals: Array = sums.reshape(len(sums), self._repeats, self._channels).sum(1, dtype=np.float64)
        return totals


def _statistics(inputs: Tensor, rows: _Rows, norm: nn.BatchNorm2d) -> tuple[Array, Array]:
    """The mean and variance to normalise by. In training they are the batch's, and move the running ones."""
    assert norm.running_mean is not None and norm.running_var is not None and norm.momentum is not None
    running_mean, running_variance = norm.running_mean.numpy(), norm.running_var.numpy()
    if not norm.training:
        return running_mean, running_variance
    offset, squares = rows.by_channel(cpu_kernels.moments(rows.of(inputs), rows.repeated(running_mean)[0])) / rows.count
    mean, variance = running_mean + offset, np.maximum(squares - offset**2, 0)
    running_mean += norm.momentum * offset
    running_variance += norm.momentum * (variance * rows.count / max(rows.count - 1, 1) - running_variance)
    return mean, variance


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, norm: nn.BatchNorm2d, activation: int
    ) -> Tensor:
        rows, out = _Rows(inputs), torch.empty_like(inputs, memory_format=torch.channels_last)
        mean, variance = _statistics(inputs, rows, norm)
        deviation = np.sqrt(variance + norm.eps)
        scale = weight.detach().numpy() / deviation
        shift = bias.detach().numpy() - mean * scale
        scales, shifts = rows.repeated(scale, shift)
        cpu_kernels.activate(rows.of(inputs), scales, shifts, activation, rows.of(out))
        context.save_for_backward(inputs)
        context.state = mean, deviation, scale, shift, activation, norm.training
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        (inputs,), (mean, deviation, scale, shift, activation, by_batch) = context.saved_tensors, context.state
        rows, to_inputs = _Rows(inputs), torch.empty_like(inputs, memory_format=torch.channels_last)
        values, after, (scales, shifts) = rows.of(inputs), rows.of(gradient), rows.repeated(scale, shift)
        to_bias, products = rows.by_channel(cpu_kernels.gradient_sums(values, after, scales, shifts, activation))
        to_weight = (products - mean * to_bias) / deviation
        pull = -by_batch * scale / rows.count
        slope = pull * to_weight / deviation
        vectors = rows.repeated(scale, shift, slope, pull * to_bias - slope * mean)
        cpu_kernels.input_gradient(values, after, vectors, activation, rows.of(to_inputs))
        return to_inputs, torch.from_numpy(to_weight).float(), torch.from_numpy(to_bias).float(), None, None


def normalise(inputs: Tensor, norm: nn.BatchNorm2d, activation: type[nn.Module]) -> Tensor:
    """`activation()(norm(inputs))`, for one of `ACTIVATIONS`."""
    out: Tensor = _Normalise.apply(inputs, norm.weight, norm.bias, norm, ACTIVATIONS[activation])  # type: ignore[no-untyped-call]
    return out


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(inputs, weight)
        context.stride = stride
        return torch.conv2d(inputs, weight.to(inputs.dtype), None, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (inputs, weight), stride = context.saved_tensors, context.stride
        size, spread = weight.shape[2], gradient
        to_weight = cpu_kernels.depthwise_weight_gradient(_pixels(inputs), _pixels(gradient), size, stride)
        if stride > 1:
            spread = torch.zeros_like(inputs, memory_format=torch.channels_last)
            spread[:, :, ::stride, ::stride] = gradient
        to_inputs = torch.conv2d(spread, weight.flip(2, 3).to(inputs.dtype), None, 1, size // 2, groups=len(weight))
        return to_inputs, torch.from_numpy(to_weight).permute(2, 0, 1)[:, None].contiguous(), None


def depthwise(inputs: Tensor, convolution: nn.Conv2d) -> Tensor:
    """`convolution(inputs)`, for one with a group for each channel and no bias."""
    out: Tensor = _Depthwise.apply(inputs, convolution.weight, convolution.stride[0])  # type: ignore[no-untyped-call]
    return out
