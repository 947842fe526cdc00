"""How an array lies in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arrays import Array

_PIECE = 1 << 18


def packed(x: Array) -> Array:
    """In C order, with the same shape."""
    return x if x.flags.c_contiguous else x.copy(order="C")


def pieces(x: Array) -> Iterator[Array]:
    """The elements in C order, as packed arrays. Copies are small."""
    if x.flags.c_contiguous or x.size <= _PIECE:
        yield packed(x)
    elif len(x) == 1:
        yield from pieces(x[0])
    else:
        step = max(1, _PIECE * len(x) // x.size)
        for first in range(0, len(x), step):
            yield from pieces(x[first : first + step])


def axes_in_memory(x: Array) -> list[int]:
    """The outermost first. An axis that takes no step through memory keeps its place."""
    stepping = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.strides[axis]]
    ordered = iter(sorted(stepping, key=lambda axis: -abs(x.strides[axis])))
    return [next(ordered) if axis in stepping else axis for axis in range(x.ndim)]


def in_memory_order(x: Array) -> Array:
    """The same elements, turned so that a transposed or reversed array is packed."""
    if x.flags.c_contiguous:
        return x
    x = x[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in x.strides)]
    return x.transpose(sorted(range(x.ndim), key=lambda axis: -x.strides[axis]))


def aligned_empty(count: int, dtype: Any, offset: int = 0) -> Array:
    """Memory that starts `offset` elements past a 256-byte boundary."""
    size = np.dtype(dtype).itemsize
    raw = np.zeros((count + offset) * size + 256, np.uint8)
    start = -raw.ctypes.data % 256 + offset * size
    return np.asarray(raw[start : start + count * size].view(dtype))
