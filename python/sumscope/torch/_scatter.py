"""Sums by index."""

from typing import Any

import torch

from .._outputs import segment_sum
from ._kernels import Tensor, UncoveredUse, as_tensor, covers, type_name, wide


def added(x: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    """`x` with each of `rows` added to its row that `index` names, and each rounded once."""
    if rows.dtype != x.dtype:
        raise TypeError("the values must have the type of the tensor that they are added to")
    if len(index) == 0:
        return x.clone()
    if len(x) > 2 * len(index):
        used, index = torch.unique(index, return_inverse=True)
        return x.clone().index_copy_(0, used.long(), added(x.index_select(0, used), index, rows))
    threads = torch.get_num_threads()
    found = segment_sum(rows, index, len(x), "exact", threads, initial=x, round_to=type_name(x))
    return as_tensor(found, x.dtype)


def _added_at(x: Tensor, places: Tensor, values: Tensor) -> Tensor:
    """The same for the elements of `x`, numbered in C order."""
    found = added(x.reshape(-1), places.reshape(-1), values.expand(places.shape).reshape(-1))
    return found.view(x.shape)


def _places(x: Tensor) -> Tensor:
    return torch.arange(x.numel()).view(x.shape)


@covers("index_add")
def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1) -> Tensor:
    if alpha != 1:
        source = (wide(source) * alpha).to(source.dtype)
    rows, terms = (torch.atleast_1d(each).movedim(dim, 0) for each in (x, source))
    return added(rows, index.reshape(-1), terms).movedim(0, dim).reshape(x.shape).contiguous()


@covers("scatter_add")
def _scatter_add(x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    if not torch.is_tensor(source):
        source = x.new_full(index.shape, source)
    terms = source[tuple(map(slice, index.shape))]
    # One index for each whole row is how graph networks gather their messages.
    along = [step for axis, step in enumerate(index.stride()) if axis != dim % index.ndim]
    if (
        x.ndim > 1
        and not any(along)
        and index.movedim(dim, 0).shape[1:] == x.movedim(dim, 0).shape[1:]
    ):
        return _index_add(x, dim, index.movedim(dim, 0)[(..., *(0 for _ in along))], terms)
    return _added_at(x, _places(x).gather(dim, index), terms)


@covers("scatter")
def _scatter(x: Tensor, dim: int, index: Tensor, source: Any, reduce: str | None = None) -> Tensor:
    if reduce != "add":
        raise UncoveredUse(f"with reduce={reduce!r}", passes=reduce is None)
    return _scatter_add(x, dim, index, source)


@covers("scatter_reduce")
def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    if reduce not in ("sum", "mean"):
        raise UncoveredUse(f"with reduce={reduce!r}", passes=reduce in ("amax", "amin"))
    total = _scatter_add(x if include_self else x.scatter(dim, index, 0), dim, index, source)
    if reduce == "sum":
        return total
    counts = torch.full(x.shape, int(include_self)).scatter_(dim, index, 1, reduce="add")
    return (wide(total) / counts.clamp_(min=1)).to(x.dtype)


@covers("index_put", "_index_put_impl", "_unsafe_index_put")
def _index_put(
    x: Tensor, indices: list[Tensor], values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Tensor:
    if not accumulate:
        raise UncoveredUse(passes=True)
    if len(indices) > 1 or indices[0].dtype in (torch.bool, torch.uint8):
        return _added_at(x, torch.ops.aten.index(_places(x), indices), values)
    index = torch.where(indices[0] < 0, indices[0] + len(x), indices[0])
    rows = values.expand(*index.shape, *x.shape[1:]).reshape(index.numel(), *x.shape[1:])
    return added(x, index.reshape(-1), rows)


@covers("put")
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    if not accumulate:
        raise UncoveredUse(passes=True)
    return _added_at(x, _places(x).take(index).reshape(-1), source.reshape(-1))


@covers("embedding_dense_backward")
def embedding_backward(
    grad: Tensor, index: Tensor, count: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    used, index, uses = torch.unique(index, return_inverse=True, return_counts=True)
    width = grad.shape[-1]
    sums = added(grad.new_zeros(len(used), width), index.reshape(-1), grad.reshape(-1, width))
    if scale_grad_by_freq:
        sums = (wide(sums) / uses[:, None]).to(grad.dtype)
    sums[used == padding_idx] = 0
    return grad.new_zeros(count, width).index_copy_(0, used.long(), sums)
