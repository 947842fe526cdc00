"""Matrix products."""

import functools
import itertools
from typing import Any

import torch

from . import _attention, _convolution  # noqa: F401
from ._kernels import STRATEGY_COVERS, Tensor, UncoveredUse, covers, multiply, wide, work_type

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def linear(x: Tensor, weight: Tensor, bias: Tensor = None) -> Tensor:
    """PyTorch's own puts the bias into the product only if `x` is a matrix or is packed, and
    otherwise adds it afterwards, which rounds twice."""
    own = functools.partial(torch.ops.aten.linear.default._op_dk, _COMPOSITE)
    is_usual = (
        bias is not None and bias.ndim <= 1 and weight.ndim == 2 and x.layout == torch.strided
    )
    if not is_usual or x.is_nested or x.ndim in (0, 2) or x.shape[-1] != weight.shape[1]:
        return own(x, weight, bias)
    rows = x.shape[:-1]
    flat = own(x.reshape(rows.numel(), x.shape[-1]), weight, bias)
    return torch.ops.aten._unsafe_view(flat, (*rows, len(weight)))


def _product(
    ranks: tuple[int, int],
    strategy: str,
    bias: Tensor,
    a: Tensor,
    b: Tensor,
    beta: Any = 1,
    alpha: Any = 1,
) -> Tensor:
    if (a.ndim, b.ndim) != ranks or a.shape[:-2] != b.shape[:-2]:
        raise ValueError("the factors do not have the axes of this product")
    if beta == 0:
        bias = None
    if alpha == 1 and (bias is None or beta == 1):
        return multiply(strategy, a, b, bias)
    scaled = multiply(strategy, a, b, dtype=work_type(a.dtype)).mul_(alpha)
    return (scaled if bias is None else scaled.add_(wide(bias) * beta)).to(a.dtype)


def _unbiased(ranks: tuple[int, int], strategy: str, a: Tensor, b: Tensor) -> Tensor:
    return _product(ranks, strategy, None, a, b)


def _addbmm(strategy: str, bias: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Tensor:
    return _product((2, 2), strategy, bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **scales)


@covers("_grouped_mm", table=STRATEGY_COVERS)
def _grouped(
    strategy: str,
    a: Tensor,
    b: Tensor,
    offs: Tensor = None,
    bias: Tensor = None,
    out_dtype: Any = None,
) -> Tensor:
    """A mixture of experts. A factor with two axes is cut at `offs`; one with three is a list."""
    if bias is not None or out_dtype not in (None, a.dtype):
        raise UncoveredUse("with a bias or another type")
    if offs is None:
        return _product((3, 3), strategy, None, a, b)
    parts = [slice(*ends) for ends in itertools.pairwise([0, *offs.tolist()])]
    if a.ndim == b.ndim:
        return torch.stack([multiply(strategy, a[:, part], b[part]) for part in parts])
    out = a.new_zeros(a.shape[-2], b.shape[-1])
    for i, part in enumerate(parts):
        if a.ndim == 2:
            out[part] = multiply(strategy, a[part], b[i])
        else:
            out[:, part] = multiply(strategy, a[i], b[:, part])
    return out


for _plain, _biased, _ranks in (
    ("mm", "addmm", (2, 2)),
    ("bmm", "baddbmm", (3, 3)),
    ("mv", "addmv", (2, 1)),
):
    STRATEGY_COVERS[_plain] = functools.partial(_unbiased, _ranks)
    STRATEGY_COVERS[_biased] = functools.partial(_product, _ranks)
STRATEGY_COVERS["dot"] = STRATEGY_COVERS["vdot"] = functools.partial(_unbiased, (1, 1))
STRATEGY_COVERS["addbmm"] = _addbmm
