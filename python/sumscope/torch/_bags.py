"""`embedding_bag`, as rows that are looked up and then summed by index."""

from typing import Any

import torch

from ._kernels import Tensor, UncoveredUse, covers, reduce, wide
from ._scatter import added, embedding_backward

_SUM, _MEAN, _MAX = range(3)


@covers("_embedding_bag", "_embedding_bag_forward_only")
def _forward(
    weight: Tensor,
    index: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    scales: Tensor = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> Any:
    if mode == _MAX:
        raise UncoveredUse(passes=True)
    ends = (
        offsets if include_last_offset else torch.cat([offsets, offsets.new_tensor([len(index)])])
    )
    if ends[0] != 0 or ends[-1] != len(index) or (scales is not None and mode != _SUM):
        raise ValueError("the offsets must span the indices, and only a sum takes weights")
    bags = torch.repeat_interleave(ends.diff())
    rows = weight.index_select(0, index)
    if scales is not None:
        rows = wide(rows) * scales[:, None]
    kept = index != padding_idx
    sizes = torch.bincount(bags[kept], minlength=len(ends) - 1)
    out = added(rows.new_zeros(len(sizes), weight.shape[1]), bags[kept], rows[kept])
    if mode == _MEAN:
        out = wide(out) / sizes.clamp(min=1)[:, None]
    return out.to(weight.dtype), bags, sizes, sizes


@covers("_embedding_bag_backward")
def _backward(
    grad: Tensor,
    index: Tensor,
    offsets: Tensor,
    bags: Tensor,
    sizes: Tensor,
    largest: Tensor,
    count: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    scales: Tensor,
    padding_idx: int = -1,
) -> Tensor:
    if scale_grad_by_freq or sparse or mode == _MAX:
        raise UncoveredUse("with scale_grad_by_freq, sparse or mode='max'")
    rows = grad[bags]
    if mode == _MEAN:
        rows = wide(rows) / sizes.clamp(min=1)[bags, None]
    elif scales is not None:
        rows = wide(rows) * scales[:, None]
    return embedding_backward(rows, index, count, padding_idx, False).to(grad.dtype)


@covers("_embedding_bag_per_sample_weights_backward")
def _scales_backward(
    grad: Tensor,
    weight: Tensor,
    index: Tensor,
    offsets: Tensor,
    bags: Tensor,
    mode: int,
    padding_idx: int = -1,
) -> Tensor:
    found = reduce("sum", wide(grad[bags]) * weight[index], 1, False, grad.dtype)
    return found.masked_fill_(index == padding_idx, 0)
