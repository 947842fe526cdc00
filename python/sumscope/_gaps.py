"""How far apart two outputs of a function are, and how far rounding could put them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._arrays import PRECISION, SHORT_NAMES, Array, Tensor, doubles_of, tensor_of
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


def spacing_at_one(x: Tensor) -> float:
    """0 for integers, which rounding does not move."""
    return 2.0 ** (1 - PRECISION[SHORT_NAMES[x.type]]) if x.type in SHORT_NAMES else 0.0


def _largest_finite(values: Array) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0))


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


@default_environment()
def nudged(x: Tensor, ulps: int, random: np.random.Generator) -> Array:
    """The bits of `x` with each value moved up or down, unless it is too near zero or infinity."""
    bits = bits_of(x)
    step = np.where(random.random(bits.shape) < 0.5, bits + ulps, bits - ulps).astype(bits.dtype)
    with np.errstate(all="ignore"):
        before = doubles_of(x)
        after = doubles_of(Tensor(step.view(x.data.dtype), x.type))
    return np.where((before != 0) & np.isfinite(before) & np.isfinite(after), step, bits)


@default_environment()
def rounding_limits(
    x: Tensor, output: Output, responses: list[list[float]], terms: int
) -> list[float]:
    """For each part of the output, the widest gap that counts as of rounding size.

    The unit is how far the output moves for one ulp of each input, as `responses` have it, or one
    ulp of its largest value if that is more. The error of a chain of `terms` additions is about the
    square root of `terms` times that; 16-bit data is taken to be added in f32.
    """
    # Integers, such as tokens, say nothing of how much is added inside.
    terms = max(terms, 256 if responses else 4096)
    limits = []
    for index, part in enumerate(output):
        if not spacing_at_one(part):
            limits.append(0.0)
            continue
        unit = spacing_at_one(part) * _largest_finite(doubles_of(part))
        moves = [each[index] for each in responses if math.isfinite(each[index])]
        if moves:
            unit = max(unit, float(np.median(moves)))
        finer = min(1.0, 2.0**-23 / max(spacing_at_one(x), spacing_at_one(part)))
        limits.append(unit * (4 + finer * math.sqrt(terms)))
    return limits
