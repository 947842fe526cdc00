"""How far apart two outputs of a function are."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._arrays import SHORT_NAMES, Array, Tensor, doubles_of, tensor_of
from ._containers import is_array
from ._environment import default_environment
from ._placing import bits_of

Output = list[Tensor]


def output_of(result: Any) -> Output:
    """A copy of each array or number in a result, through tuples, lists and dicts."""
    if isinstance(result, Mapping):
        result = list(result.values())
    if result is None:
        return []
    if isinstance(result, list | tuple):
        if not result or not all(isinstance(each, float) for each in result):
            return [part for each in result for part in output_of(each)]
    elif not is_array(result) and not isinstance(result, int | float | complex):
        raise TypeError(f"f must return numbers or arrays, not {type(result).__name__}")
    data, name = tensor_of(np.asarray(result) if isinstance(result, int) else result)
    if data.dtype.kind == "c":
        data = np.stack([data.real, data.imag], axis=-1)
        name = data.dtype.name
    if data.dtype.kind not in "biuf" or data.itemsize > 8:
        raise TypeError(f"f returned {name}, which cannot be compared")
    return [Tensor(data.copy(), name)]


class Gap(NamedTuple):
    differing: int
    size: int
    apart: list[Array]
    """The absolute difference of each element, flat, in each part of the output."""


@default_environment()
def gap_between(a: Output, b: Output) -> Gap:
    count = sum(part.data.size for part in a)
    if [(p.type, p.data.shape) for p in a] != [(p.type, p.data.shape) for p in b]:
        return Gap(max(count, 1), max(count, 1), [np.full(p.data.size, math.inf) for p in a])
    differing, parts = 0, []
    for first, second in zip(a, b, strict=True):
        x, y = doubles_of(first).ravel(), doubles_of(second).ravel()
        moved = (bits_of(first) != bits_of(second)).ravel() & ~(np.isnan(x) & np.isnan(y))
        differing += int(moved.sum())
        with np.errstate(all="ignore"):
            apart = np.abs(x - y)
        if first.type not in SHORT_NAMES:
            apart = np.maximum(apart, 1)  # large integers may be equal as doubles
        parts.append(np.where(moved, np.where(np.isnan(apart), math.inf, apart), 0))
    return Gap(differing, count, parts)


class Changes:
    """The gaps from one output at many settings, in the memory of one."""

    def __init__(self, first: Output) -> None:
        self.tried: list[str] = []
        self.changed: list[str] = []
        self.differing = 0.0
        self.apart = [np.zeros(part.data.size) for part in first]
        self._first = first

    def add(self, setting: str, gap: Gap, row: int = 0) -> None:
        """The gap may be that of some rows only, from `row` on."""
        self.tried.append(setting)
        if not gap.differing:
            return
        self.changed.append(setting)
        self.differing = max(self.differing, gap.differing / gap.size)
        for part, widest, apart in zip(self._first, self.apart, gap.apart, strict=True):
            rows = widest[row * math.prod(part.data.shape[1:]) :][: apart.size]
            np.maximum(rows, apart, out=rows)
