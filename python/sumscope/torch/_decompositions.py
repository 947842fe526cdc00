"""PyTorch's own spellings of operations in simpler ones, mended where they are not its kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table

from ._kernels import Handler, Tensor


def _interpolation(x: Tensor, size: list[int], corners: bool, *scales: Any) -> tuple[Any, ...]:
    """The kernel copies an axis that keeps its length, whatever its scale."""
    axes = zip(scales, size, x.shape[2:], strict=False)
    return x, size, corners, *(None if new == old else scale for scale, new, old in axes)


def _labels_at(place: int) -> Callable[..., tuple[Any, ...]]:
    return lambda *args: (*args[:place], args[place].long(), *args[place + 1 :])


def _probabilities(*args: Any) -> tuple[Any, ...]:
    torch.ops.aten.binary_cross_entropy(*args)  # Only the kernel checks their range.
    return args


_ARGUMENTS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "upsample_linear1d": _interpolation,
    "upsample_bilinear2d": _interpolation,
    "upsample_trilinear3d": _interpolation,
    "nll_loss_forward": _labels_at(1),
    "nll_loss_backward": _labels_at(2),
    "binary_cross_entropy": _probabilities,
}


def decomposed(func: Any, name: str, mode: Any) -> Handler | None:
    if func not in decomposition_table:
        return None

    def run(*args: Any, **kwargs: Any) -> Any:
        args = _ARGUMENTS[name](*args) if name in _ARGUMENTS else args
        with mode:
            return decomposition_table[func](*args, **kwargs)

    return run
