"""Sums, statistics and softmax."""

import functools
import math
from typing import Any

import torch

from .._outputs import cumsum
from ._elementwise import exp, log, power, sqrt
from ._kernels import COVERS, Dims, Tensor, as_tensor, covers, reduce, type_name, wide


def _plain(name: str, x: Tensor, dim: Dims = None, keepdim: bool = False, dtype: Any = None) -> Any:
    x = x.to(dtype or x.dtype)
    return (
        reduce(name, x, dim, keepdim) if x.is_floating_point() else x.sum(dim, keepdim, dtype=dtype)
    )


COVERS["sum"] = functools.partial(_plain, "sum")
COVERS["mean"] = functools.partial(_plain, "mean")


def _spread(
    name: str, x: Tensor, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> Tensor:
    correction = 1 if correction is None else correction
    if correction >= 0 and correction == int(correction):
        return reduce(name, x, dim, keepdim, ddof=int(correction))
    found = reduce("var", x, dim, keepdim, torch.float64)
    count = x.numel() // found.numel()
    found = found * count / max(count - correction, 0)
    return (sqrt(found) if name == "std" else found).to(x.dtype)


def _spread_and_mean(name: str, x: Tensor, dim: Dims = None, **more: Any) -> tuple[Tensor, Tensor]:
    return _spread(name, x, dim, **more), reduce("mean", x, dim, more.get("keepdim", False))


for _name in ("var", "std"):
    COVERS[_name] = functools.partial(_spread, _name)
    COVERS[f"{_name}_mean"] = functools.partial(_spread_and_mean, _name)


@covers("linalg_vector_norm", "norm")
def _norm(
    x: Tensor, order: float | None = 2, dim: Dims = None, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    x = x.to(dtype or x.dtype)
    if order is None or order == 2:
        return reduce("norm", x, dim, keepdim)
    if math.isinf(order):
        return (torch.amax if order > 0 else torch.amin)(x.abs(), dim or (), keepdim)
    if order in (0, 1):
        return reduce("sum", x.abs() if order else (x != 0).to(x.dtype), dim, keepdim)
    return power(reduce("sum", power(x.abs().double(), order), dim, keepdim), 1 / order).to(x.dtype)


@covers("cumsum")
def _cumsum(x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    x = x.to(dtype or x.dtype)
    if not x.is_floating_point():
        return x.cumsum(dim, dtype=dtype)
    threads = torch.get_num_threads()
    found = cumsum(torch.atleast_1d(x), "exact", dim, threads, round_to=type_name(x))
    return as_tensor(found, x.dtype).contiguous().view(x.shape)


@covers("cumprod")
def _cumprod(x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    return x.double().cumprod(dim).to(dtype or x.dtype)


@covers("prod")
def _prod(x: Tensor, dim: int | None = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    if dim is None or x.ndim == 0:
        return _cumprod(x.flatten(), 0, dtype)[-1]
    last = _cumprod(x, dim, dtype).narrow(dim, -1, 1)
    return (last if keepdim else last.squeeze(dim)).contiguous()


@covers("sort")
def _sort(x: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> Any:
    return x.sort(stable=True, dim=dim, descending=descending)


@covers("topk")
def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """Of equal values the first wins. PyTorch's choice depends on the length of the row."""
    if x.ndim == 0 or not 0 < k <= x.shape[dim]:
        return x.topk(k, dim, largest)
    found = x.topk(min(k + 1, x.shape[dim]), dim, largest)
    values = found[0].movedim(dim, 0)
    if (values[1:] == values[:-1]).any() or values.isnan().any():
        found = _sort(x, dim, largest)
    return tuple(each.narrow(dim, 0, k).contiguous() for each in found)


def softmax_parts(x: Tensor, dim: int, *, safe: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The softmax, and the maximum and sum behind it. With `safe`, a row of -inf gives zeros."""
    top = x.amax(dim, keepdim=True)
    if safe:
        top.masked_fill_(top == -math.inf, 0)
    powers = exp(x - top, overwrite=True)
    total = reduce("sum", powers, dim)
    if safe:
        total.masked_fill_(total == 0, 1)
    return powers.div_(total), top, total


@covers("_softmax")
def _softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return softmax_parts(wide(x), dim, safe=False)[0].to(x.dtype).contiguous()


@covers("_safe_softmax")
def _safe_softmax(x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    x = x.to(dtype or x.dtype)
    return softmax_parts(wide(x), dim, safe=True)[0].to(x.dtype).contiguous()


@covers("_softmax_backward_data")
def _softmax_backward(grad: Tensor, y: Tensor, dim: int, dtype: Any) -> Tensor:
    grad, y = wide(grad), wide(y)
    return (grad - reduce("sum", grad * y, dim)).mul_(y).to(dtype)


@covers("_log_softmax")
def _log_softmax(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    shifted = wide(x) - x.amax(dim, keepdim=True)
    return shifted.sub_(log(reduce("sum", exp(shifted), dim))).to(x.dtype).contiguous()


@covers("_log_softmax_backward_data")
def _log_softmax_backward(grad: Tensor, y: Tensor, dim: int, dtype: Any) -> Tensor:
    grad = wide(grad)
    return exp(wide(y)).mul_(-reduce("sum", grad, dim)).add_(grad).to(dtype)
