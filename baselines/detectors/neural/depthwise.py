"""A depthwise convolution that trains fast on the CPU.

PyTorch's gradients take a slow general path there: more than half of a whole training step.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from textrbl_ds._util.arrays import Float32s
from textrbl_ds._util.jit import kernel


@kernel
def _gradients(inputs: Float32s, weight: Float32s, gradient: Float32s, stride: int, to_weight: Float32s) -> Float32s:
    """Add one image's share to `to_weight`, and return the gradient of its inputs. All are `[row, column, channel]`."""
    to_inputs, size = np.zeros_like(inputs), len(weight)
    for y in range(gradient.shape[0]):
        for i in range(max(0, size // 2 - y * stride), min(size, len(inputs) + size // 2 - y * stride)):
            for x in range(gradient.shape[1]):
                for j in range(max(0, size // 2 - x * stride), min(size, inputs.shape[1] + size // 2 - x * stride)):
                    row, column = np.uint64(y * stride + i - size // 2), np.uint64(x * stride + j - size // 2)
                    for c in range(inputs.shape[2]):
                        to_weight[i, j, c] += gradient[y, x, c] * inputs[row, column, c]
                        to_inputs[row, column, c] += gradient[y, x, c] * weight[i, j, c]
    return to_inputs


def _channels_last(tensor: Tensor) -> Float32s:
    return tensor.detach().permute(1, 2, 0).float().contiguous().numpy()


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(inputs, weight)
        context.stride = stride
        return torch.conv2d(inputs, weight, None, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight = context.saved_tensors
        taps, to_inputs = _channels_last(weight[:, 0]), torch.empty_like(inputs)
        to_weight = np.zeros_like(taps)
        for image, own, into in zip(inputs, gradient, to_inputs):
            found = _gradients(_channels_last(image), taps, _channels_last(own), context.stride, to_weight)
            into.copy_(torch.from_numpy(found).permute(2, 0, 1))
        return to_inputs, torch.from_numpy(to_weight).permute(2, 0, 1)[:, None].contiguous(), None


class Depthwise(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu":
            return super().forward(input)
        out: Tensor = _Convolve.apply(input, self.weight, self.stride[0])  # type: ignore[no-untyped-call]
        return out
