"""From `axis` and `keepdims` to the outer x length x inner arrays that the kernels take."""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from ._arrays import Array
from ._layout import packed

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

_AxisError = getattr(np, "exceptions", np).AxisError


def axis_of(axis: SupportsIndex, ndim: int) -> int:
    if isinstance(axis, bool):
        raise TypeError("axis must be an integer, not a bool")
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise _AxisError(index, ndim)
    return index % ndim


def axes_of(axis: Axis, ndim: int) -> tuple[int, ...]:
    """In rising order."""
    if axis is None:
        return tuple(range(ndim))
    # NumPy lets a scalar be summed over axis 0 or -1.
    if ndim == 0 and axis in (0, -1):
        return ()
    axes = [axis_of(each, ndim) for each in (axis if isinstance(axis, Sequence) else [axis])]
    if len(set(axes)) < len(axes):
        raise ValueError("duplicate value in 'axis'")
    return tuple(sorted(axes))


def shape_after(shape: tuple[int, ...], axes: tuple[int, ...], keepdims: bool) -> tuple[int, ...]:
    if keepdims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


class Slices(NamedTuple):
    data: Array
    """Packed, with the terms of each result along the middle axis of three."""
    kept: tuple[int, ...]
    """The axes that are not summed, in the order that the results run over them."""

    def arranged(self, results: Array, shape: tuple[int, ...]) -> Array:
        """Flat results, with the kept axes of an array of `shape` back in their own order."""
        results = results.reshape([shape[axis] for axis in self.kept])
        return packed(results.transpose(np.argsort(self.kept))) if len(self.kept) > 1 else results


def _cut(x: Array, before: list[int], summed: list[int], after: list[int]) -> Slices:
    sizes = [math.prod(x.shape[axis] for axis in part) for part in (before, summed, after)]
    return Slices(packed(x.transpose(before + summed + after)).reshape(sizes), (*before, *after))


def slices_of(x: Array, axes: tuple[int, ...], *, any_order: bool = False) -> Slices:
    """A slice has its terms in C order, whatever the layout, unless `any_order` frees it.

    The summed axes stay where they are in memory if they lie together there, so that an array that
    is packed in any order of axes is not copied.
    """
    trivial = [axis for axis in range(x.ndim) if x.shape[axis] == 1]
    in_memory = sorted(set(range(x.ndim)) - set(trivial), key=lambda axis: -abs(x.strides[axis]))
    summed = [axis for axis in in_memory if axis in axes]
    first = in_memory.index(summed[0]) if summed else len(in_memory)
    if in_memory[first : first + len(summed)] != summed:
        first = len(in_memory)
    before = [axis for axis in trivial + in_memory[:first] if axis not in axes]
    after = [axis for axis in in_memory[first:] if axis not in axes]
    summed += [axis for axis in trivial if axis in axes]
    return _cut(x, before, summed if any_order else sorted(summed), after)


def slices_in_c_order(x: Array, axes: tuple[int, ...]) -> Slices:
    return _cut(x, [axis for axis in range(x.ndim) if axis not in axes], list(axes), [])
