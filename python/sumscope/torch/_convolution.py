"""Convolutions as matrix products of the weights and some of the input's patches at a time."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ._kernels import STRATEGY_COVERS, Tensor, covers, layout_of, multiply, reduce, work_type

_BLOCK_VALUES = 1 << 21


class _Convolution(NamedTuple):
    """From a large image to a small one. A transposed convolution goes the other way."""

    strategy: str
    weight: Tensor
    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    groups: int

    @property
    def taps(self) -> Sequence[int]:
        return tuple(self.weight.shape[2:])

    def padded(self, x: Tensor) -> Tensor:
        sides = [each for each in reversed(self.padding) for _ in range(2)]
        return torch.constant_pad_nd(x, sides) if any(sides) else x

    def patches(self, padded: Tensor, size: Sequence[int]) -> Tensor:
        """A view whose axes are channel, the taps, image, and the places in an output of `size`."""
        image, channel, *steps = padded.stride()
        taps = (step * apart for step, apart in zip(steps, self.dilation, strict=True))
        places = (step * apart for step, apart in zip(steps, self.stride, strict=True))
        shape = (padded.shape[1], *self.taps, len(padded), *size)
        return padded.as_strided(shape, (channel, *taps, image, *places))

    def by_channel(self, small: Tensor) -> Tensor:
        """For each group, a row for each channel, over all images and places."""
        return small.transpose(0, 1).reshape(self.groups, small.shape[1] // self.groups, -1)

    def shrink(self, large: Tensor, size: Sequence[int], bias: Tensor) -> Tensor:
        rows = self.weight.reshape(self.groups, len(self.weight) // self.groups, -1)
        bias = None if bias is None else bias.reshape(self.groups, -1, 1)
        out = _empty_as(large, len(self.weight), size)
        line = large.shape[1] * math.prod(self.taps) * math.prod(size[1:])
        lines = max(_BLOCK_VALUES // line, 1)
        images = max(lines // size[0], 1)
        for some, into in zip(large.split(images), out.split(images), strict=True):
            patches = self.patches(self.padded(some), size).split(lines, len(self.taps) + 2)
            for block, part in zip(patches, into.transpose(0, 1).split(lines, 2), strict=True):
                columns = block.reshape(self.groups, rows.shape[2], -1)
                part.copy_(multiply(self.strategy, rows, columns, bias).view(part.shape))
        return out

    def spread(self, small: Tensor, size: Sequence[int], bias: Tensor) -> Tensor:
        """Each tap's product is added in turn."""
        channels = self.weight.shape[1] * self.groups
        margins = list(zip(size, self.padding, strict=True))
        work = work_type(small.dtype)
        shape = (channels, len(small), *(n + 2 * side for n, side in margins))
        padded = small.new_zeros(shape, dtype=work).transpose(0, 1)
        patches = self.patches(padded, small.shape[2:])
        columns = self.by_channel(small)
        by_tap = (
            self.weight.flatten(2).permute(2, 0, 1).contiguous().unflatten(1, (self.groups, -1))
        )
        for tap, weights in zip(itertools.product(*map(range, self.taps)), by_tap, strict=True):
            into = patches[(slice(None), *tap)]
            into.add_(multiply(self.strategy, weights.mT, columns, dtype=work).view(into.shape))
        inner = padded[(..., *(slice(side, side + n) for n, side in margins))]
        if bias is not None:
            inner.add_(bias.view(-1, *(1 for _ in size)))
        return _empty_as(small, channels, size).copy_(inner)

    def weight_gradient(self, large: Tensor, small: Tensor) -> Tensor:
        """A block has some channels of every image, so that no sum over the batch is cut."""
        rows = self.by_channel(small)
        patches = self.patches(self.padded(large), small.shape[2:]).unflatten(0, (self.groups, -1))
        channels = max(max(_BLOCK_VALUES, small.numel()) // patches[0, 0].numel(), 1)
        groups = max(channels // patches.shape[1], 1)
        out = torch.empty_like(self.weight, memory_format=torch.contiguous_format)
        grouped = (each.split(groups) for each in (rows, patches, out.unflatten(0, rows.shape[:2])))
        for left, some, into in zip(*grouped, strict=True):
            for block, part in zip(some.split(channels, 1), into.split(channels, 2), strict=True):
                columns = block.reshape(len(left), -1, left.shape[2]).mT
                part.copy_(multiply(self.strategy, left, columns).view(part.shape))
        return out


def _empty_as(x: Tensor, channels: int, size: Sequence[int]) -> Tensor:
    return torch.empty((len(x), channels, *size), dtype=x.dtype, memory_format=layout_of(x))


def _of(strategy: str, weight: Tensor, groups: int, *settings: list[int]) -> _Convolution:
    stride, padding, dilation = (_each_axis(weight, each) for each in settings)
    return _Convolution(strategy, weight, stride, padding, dilation, groups)


def _each_axis(weight: Tensor, setting: list[int]) -> list[int]:
    return setting * (weight.ndim - 2) if len(setting) == 1 else setting


@covers("convolution", table=STRATEGY_COVERS)
def _forward(
    strategy: str,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Tensor:
    work = _of(strategy, weight, groups, stride, padding, dilation)
    extra = _each_axis(weight, output_padding)
    size = []
    for i, n in enumerate(x.shape[2:]):
        reach = work.dilation[i] * (work.taps[i] - 1) + 1 - 2 * work.padding[i]
        step = work.stride[i]
        size.append((n - 1) * step + reach + extra[i] if transposed else (n - reach) // step + 1)
    channels = len(weight) if transposed else weight.shape[1] * groups
    if bias is not None and bias.shape != (
        weight.shape[1] * groups if transposed else len(weight),
    ):
        raise ValueError("the bias does not suit the weights")
    if x.ndim != weight.ndim or x.shape[1] != channels or min(size) < 1:
        raise ValueError("the input does not suit the weights")
    return (work.spread if transposed else work.shrink)(x, size, bias)


@covers("convolution_backward", table=STRATEGY_COVERS)
def _backward(
    strategy: str,
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_sizes: list[int] | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    wanted: list[bool],
) -> Any:
    work = _of(strategy, weight, groups, stride, padding, dilation)
    back = work.shrink if transposed else work.spread
    return (
        back(grad, x.shape[2:], None) if wanted[0] else None,
        work.weight_gradient(*((grad, x) if transposed else (x, grad))) if wanted[1] else None,
        reduce("sum", grad, [0, *range(2, grad.ndim)], keepdim=False) if wanted[2] else None,
    )
