"""How far apart two outputs of a function are."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._arrays import SHORT_NAMES, Tensor, doubles_of, tensor_of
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
    widest: list[float]
    """The greatest absolute difference in each part of the output."""


@default_environment()
def gap_between(a: Output, b: Output) -> Gap:
    count = sum(part.data.size for part in a)
    if [(p.type, p.data.shape) for p in a] != [(p.type, p.data.shape) for p in b]:
        return Gap(max(count, 1), max(count, 1), [math.inf] * len(a))
    differing, widest = 0, []
    for first, second in zip(a, b, strict=True):
        x, y = doubles_of(first), doubles_of(second)
        moved = (bits_of(first) != bits_of(second)) & ~(np.isnan(x) & np.isnan(y))
        differing += int(moved.sum())
        with np.errstate(all="ignore"):
            apart = np.abs(x[moved] - y[moved])
        if first.type not in SHORT_NAMES and apart.size:
            apart = np.maximum(apart, 1)  # large integers may be equal as doubles
        widest.append(math.inf if np.isnan(apart).any() else float(apart.max(initial=0)))
    return Gap(differing, count, widest)
