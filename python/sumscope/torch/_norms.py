"""Layer, group, batch and weight norm."""

from collections.abc import Sequence
from typing import Any

import torch

from ._elementwise import rsqrt
from ._kernels import Tensor, covers, layout_of, reduce, wide


def _standardised(x: Tensor, dims: Sequence[int], eps: float) -> tuple[Tensor, ...]:
    """With its mean, its variance, and the reciprocal of the root of that plus `eps`."""
    x = wide(x)
    mean = reduce("mean", x, dims)
    centred = x - mean
    variance = reduce("mean", centred * centred, dims)
    scale = rsqrt(variance + eps)
    return centred.mul_(scale), mean, variance, scale


def _affine(x: Tensor, weight: Tensor, bias: Tensor, shape: Sequence[int]) -> Tensor:
    if weight is not None:
        x.mul_(weight.view(shape))
    return x if bias is None else x.add_(bias.view(shape))


def _saved_type(x: Tensor, *parameters: Tensor) -> Any:
    """PyTorch's own backward pass wants the statistics in the type of the parameters."""
    return next((each.dtype for each in parameters if each is not None), x.dtype)


def _gradients(
    grad: Tensor,
    x: Tensor,
    statistics: tuple[Tensor, Tensor],
    weight: Tensor,
    dims: Sequence[int] | None,
    shared: Sequence[int],
    wanted: Sequence[bool],
) -> list[Tensor]:
    """Of the input, the weight and the bias. The statistics are over `dims`, or else constants, and
    the parameters are shared over `shared`. All the tensors broadcast together."""
    mean, scale = statistics
    grad = wide(grad)
    standard = (wide(x) - mean).mul_(scale)
    found = [None, None, None]
    if wanted[1]:
        found[1] = reduce("sum", grad * standard, shared, dtype=mean.dtype)
    if wanted[2]:
        found[2] = reduce("sum", grad, shared, dtype=mean.dtype)
    if wanted[0]:
        grad = grad * (1 if weight is None else weight)
        if dims is not None:
            standard.mul_(reduce("mean", grad * standard, dims)).add_(reduce("mean", grad, dims))
            grad.sub_(standard)
        found[0] = grad.mul_(scale).to(x.dtype)
    return found


def _viewed(x: Tensor, *shape: int) -> Tensor:
    return None if x is None else x.reshape(shape)


@covers("native_layer_norm")
def _layer_norm(x: Tensor, shape: list[int], weight: Tensor, bias: Tensor, eps: float) -> Any:
    if any(each is not None and list(each.shape) != shape for each in (weight, bias)):
        raise ValueError("the parameters do not have the normalized shape")
    if list(x.shape[-len(shape) :]) != shape:
        raise ValueError("the input does not end with the normalized shape")
    y, mean, _, scale = _standardised(x.contiguous(), range(-len(shape), 0), eps)
    saved = _saved_type(x, weight, bias)
    return _affine(y, weight, bias, shape).to(x.dtype), mean.to(saved), scale.to(saved)


@covers("native_layer_norm_backward")
def _layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    shape: list[int],
    mean: Tensor,
    scale: Tensor,
    weight: Tensor,
    bias: Tensor,
    wanted: list[bool],
) -> Any:
    rows = mean.numel()
    grad, flat, mean, scale = (each.reshape(rows, -1) for each in (grad, x, mean, scale))
    of_x, *rest = _gradients(grad, flat, (mean, scale), _viewed(weight, -1), [1], [0], wanted)
    return _viewed(of_x, *x.shape), *(_viewed(each, *shape) for each in rest)


@covers("native_group_norm")
def _group_norm(
    x: Tensor, weight: Tensor, bias: Tensor, n: int, c: int, size: int, groups: int, eps: float
) -> Any:
    y, mean, _, scale = _standardised(x.reshape(n, groups, -1, size), [2, 3], eps)
    y = _affine(y, weight, bias, (groups, -1, 1)).to(x.dtype).reshape(x.shape)
    return y, *(each.view(n, groups).to(_saved_type(x, weight, bias)) for each in (mean, scale))


@covers("native_group_norm_backward")
def _group_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    scale: Tensor,
    weight: Tensor,
    n: int,
    c: int,
    size: int,
    groups: int,
    wanted: list[bool],
) -> Any:
    grad, cut = (each.reshape(n, groups, -1, size) for each in (grad, x))
    statistics = mean.view(n, groups, 1, 1), scale.view(n, groups, 1, 1)
    weight = _viewed(weight, groups, -1, 1)
    of_x, *rest = _gradients(grad, cut, statistics, weight, [2, 3], [0, 3], wanted)
    return _viewed(of_x, *x.shape), *(_viewed(each, c) for each in rest)


def _channels(x: Tensor) -> tuple[list[int], list[int]]:
    """The dims that a channel is spread over, and the shape of one number for each."""
    return [0, *range(2, x.ndim)], [x.shape[1]] + [1] * (x.ndim - 2)


@covers("native_batch_norm")
def _batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    dims, shape = _channels(x)
    saved = _saved_type(x, weight, bias, running_mean)
    x = x.contiguous(memory_format=layout_of(x))
    if not training:
        y = (wide(x) - running_mean.view(shape)).mul_(
            rsqrt(wide(running_variance) + eps).view(shape)
        )
        return _affine(y, weight, bias, shape).to(x.dtype), *x.new_empty((2, 0), dtype=saved)
    y, mean, variance, scale = _standardised(x, dims, eps)
    count = x.numel() // x.shape[1]
    for running, now in ((running_mean, mean), (running_variance, variance * count / (count - 1))):
        if running is not None:
            running.copy_(wide(running) * (1 - momentum) + now.flatten() * momentum)
    y = _affine(y, weight, bias, shape).to(x.dtype)
    return y, mean.flatten().to(saved), scale.flatten().to(saved)


@covers("native_batch_norm_backward")
def _batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    mean: Tensor,
    scale: Tensor,
    training: bool,
    eps: float,
    wanted: list[bool],
) -> Any:
    dims, shape = _channels(x)
    if not training:
        mean, scale = running_mean, rsqrt(wide(running_variance) + eps)
    statistics, weight = (mean.view(shape), scale.view(shape)), _viewed(weight, *shape)
    of_x, *rest = _gradients(grad, x, statistics, weight, dims if training else None, dims, wanted)
    return of_x, *(_viewed(each, -1) for each in rest)


@covers("_weight_norm_interface_backward")
def _weight_norm_backward(grad: Tensor, v: Tensor, g: Tensor, norms: Tensor, dim: int) -> Any:
    others = [each for each in range(v.ndim) if each != dim % v.ndim]
    along = reduce("sum", wide(grad) * v, others) / norms
    of_v = (grad - v * (along / norms)) * (g / norms)
    return of_v.to(v.dtype), along.to(g.dtype)


@covers("_weight_norm_interface")
def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Any:
    others = [each for each in range(v.ndim) if each != dim % v.ndim]
    norms = reduce("norm", wide(v), others)
    return torch.mul(v, g / norms).to(v.dtype), norms
