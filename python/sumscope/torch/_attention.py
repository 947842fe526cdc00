"""Scaled dot-product attention, a block of scores at a time.

PyTorch chooses by the layout between one fused operation, which is covered here, and a formula of
products and a softmax. So this takes the very steps of that formula, and the choice cannot show.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from ._elementwise import exp, log
from ._kernels import STRATEGY_COVERS, Tensor, covers, multiply, reduce, wide
from ._reductions import softmax_parts

_BLOCK_SCORES = 1 << 19
_MIN_BLOCK_QUERIES = 32


class _Block(NamedTuple):
    queries: tuple[slice, ...]
    """Indices into tensors whose axes are batch, key head, query head of that, and position."""
    keys: tuple[slice, ...]
    weights: Tensor
    top: Tensor
    total: Tensor


class _Attention:
    def __init__(
        self,
        strategy: str,
        inputs: tuple[Tensor, Tensor, Tensor],
        is_causal: bool,
        mask: Tensor,
        scale: float | None,
    ) -> None:
        q, k, v = inputs
        scale = 1 / math.sqrt(q.shape[-1]) if scale is None else scale
        self.key_scale = math.sqrt(abs(scale))
        self.query_scale = math.copysign(self.key_scale, scale)
        self.heads = k.shape[1]
        self.q = self.grouped(wide(q) * self.query_scale)
        self.k = self.grouped(wide(k) * self.key_scale)
        self.v = self.grouped(wide(v))
        self._strategy, self._is_causal = strategy, is_causal
        self._mask = None if mask is None else self.grouped(mask.expand(*q.shape[:3], k.shape[2]))

    def grouped(self, x: Tensor) -> Tensor:
        return x.unflatten(1, (self.heads, -1))

    def tiles(self, cut: int, whole: int) -> Iterator[tuple[slice, ...]]:
        """Of about `_BLOCK_SCORES` scores, each for some of `cut` positions and all of `whole`."""
        batch, heads, group = self.q.shape[:3]
        rows = min(cut, max(_BLOCK_SCORES // (group * whole), _MIN_BLOCK_QUERIES))
        at_once = max(_BLOCK_SCORES // (group * whole * rows), 1)
        steps = max(at_once // heads, 1), at_once, group, rows
        return itertools.product(*map(_pieces, (batch, heads, group, cut), steps))

    def blocks(self) -> Iterator[_Block]:
        count = self.k.shape[3]
        for queries in self.tiles(self.q.shape[3], count):
            # Keys that no query of the block may see would add only zeros.
            seen = slice(0, min(queries[3].stop, count) if self._is_causal else count)
            keys = (*queries[:3], seen)
            yield _Block(queries, keys, *softmax_parts(self.scores(queries, keys), -1, safe=True))

    def scores(self, queries: tuple[slice, ...], keys: tuple[slice, ...]) -> Tensor:
        scores = multiply(self._strategy, self.q[queries], self.k[keys].mT)
        if self._mask is not None:
            scores.add_(self._mask[(*queries, keys[3])])
        if self._is_causal:
            diagonal = queries[3].start - keys[3].start + 1
            scores.masked_fill_(
                torch.ones(scores.shape[-2:], dtype=torch.bool).triu_(diagonal), -math.inf
            )
        return scores


def _pieces(size: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, size, step)]


@covers("_scaled_dot_product_flash_attention_for_cpu", table=STRATEGY_COVERS)
def _forward(
    strategy: str,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Tensor = None,
    scale: float | None = None,
) -> Any:
    if dropout_p:
        raise ValueError("this kernel has no dropout")
    work = _Attention(strategy, (q, k, v), is_causal, attn_mask, scale)
    out = torch.empty_like(q)
    # PyTorch's own backward pass wants it in this layout.
    log_total = work.q.new_empty(q.shape[0], q.shape[2], q.shape[1]).transpose(1, 2)
    for queries, keys, weights, top, total in work.blocks():
        work.grouped(out)[queries] = multiply(strategy, weights, work.v[keys])
        work.grouped(log_total)[queries] = log(total).add_(top)[..., 0]
    return out, log_total


@covers("_scaled_dot_product_flash_attention_for_cpu_backward", table=STRATEGY_COVERS)
def _backward(
    strategy: str,
    grad: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    out: Tensor,
    log_total: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Tensor = None,
    scale: float | None = None,
) -> Any:
    if grad is None:
        return None, None, None
    work = _Attention(strategy, (q, k, v), is_causal, attn_mask, scale)
    grad = work.grouped(wide(grad))
    of_q = torch.empty_like(work.q)
    of_k, of_v = (x.new_zeros(*work.q.shape[:3], *x.shape[3:]) for x in (work.k, work.v))
    length = q.shape[2]
    tops, totals, means = work.q.new_empty(3, *work.q.shape[:4], 1)
    is_cut = False

    def for_keys(
        queries: tuple[slice, ...], keys: tuple[slice, ...], weights: Tensor, of_scores: Tensor
    ) -> None:
        of_v[keys] = multiply(strategy, weights.mT, grad[queries])
        of_k[keys] = multiply(strategy, of_scores.mT, work.q[queries])

    for queries, keys, weights, top, total in work.blocks():
        of_weights = multiply(strategy, grad[queries], work.v[keys].mT)
        mean = reduce("sum", of_weights * weights, -1)
        of_scores = of_weights.sub_(mean).mul_(weights)
        of_q[queries] = multiply(strategy, of_scores, work.k[keys])
        tops[queries], totals[queries], means[queries] = top, total, mean
        is_cut |= weights.shape[3] < length
        if not is_cut:
            for_keys(queries, keys, weights, of_scores)
    # A key's gradient is one sum over all the queries, so long inputs are gone through again.
    for keys in work.tiles(k.shape[2], length) if is_cut else ():
        queries = (*keys[:3], slice(0, length))
        weights = exp(work.scores(queries, keys).sub_(tops[queries])).div_(totals[queries])
        of_weights = multiply(strategy, grad[queries], work.v[keys].mT)
        for_keys(queries, keys, weights, of_weights.sub_(means[queries]).mul_(weights))
    of_q = of_q.mul_(work.query_scale).flatten(1, 2)
    of_k, of_v = (
        x[:, :, 0] if x.shape[2] == 1 else reduce("sum", x, 2, keepdim=False)
        for x in (of_k.mul_(work.key_scale), of_v)
    )
    return of_q.to(q.dtype), of_k.to(k.dtype), of_v.to(v.dtype)
