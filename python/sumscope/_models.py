"""What a library's model needs besides the values: their layout, and a word where it is unsure."""

import functools
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array
from ._layout import axes_in_memory
from ._notes import warn

SKIPPED_VALUES = "it was not confirmed with missing values"


@functools.cache
def _libraries() -> frozenset[str]:
    return frozenset(name.partition(":")[0] for name, _, is_one in _native.strategies() if is_one)


def is_model(strategy: str) -> bool:
    return strategy.partition(":")[0] in _libraries()


def follows_memory(strategy: str) -> bool:
    """Whether the library adds a transposed array as it lies. The others have no such arrays."""
    return strategy.partition(":")[0] in ("numpy", "torch", "torch-cuda")


def needs_copy(x: Any) -> bool:
    """Whether it is big-endian or unaligned, which makes NumPy add it a bufferful at a time."""
    held = x if isinstance(x, np.ndarray) else getattr(x, "values", None)
    return isinstance(held, np.ndarray) and not (held.dtype.isnative and held.flags.aligned)


def _layout_doubt(strategy: str, x: Array, axes: tuple[int, ...]) -> str | None:
    order = [axis for axis in axes_in_memory(x) if x.shape[axis] > 1]
    summed = [place for place, axis in enumerate(order) if axis in axes]
    if summed and summed[-1] - summed[0] >= len(summed):
        return "the summed axes are not adjacent in memory"
    if x.flags.c_contiguous:
        return None
    if not x.transpose(axes_in_memory(x)).flags.c_contiguous:
        return "the array has gaps, repeats or a reversed axis, and the model adds a packed copy"
    kept = [axis for axis in order if axis not in axes]
    if not follows_memory(strategy) or (strategy.startswith("torch") and kept != sorted(kept)):
        return "the array is not in C order"
    return None


def warn_of(strategy: str, doubt: str | None) -> None:
    if doubt:
        warn(UserWarning(f"the model of {strategy} may not have the library's bits here: {doubt}"))


def warn_of_doubt(
    strategy: str, x: Array, axes: tuple[int, ...], cut: Array, dtype: str, asked: _native.Question
) -> None:
    warn_of(strategy, _layout_doubt(strategy, x, axes) or _native.doubt(cut, dtype, asked))
