"""Exact reductions of integers, and of floats beside integers that a float64 cannot hold."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import HELD_IN, PRECISION, Array, Tensor, doubles_of, fits_doubles
from ._environment import default_environment
from ._question import Operation

_MAX_EXPONENT = {"f16": 15, "bf16": 127, "f32": 127, "f64": 1023}


def is_whole(x: Tensor) -> bool:
    return x.type == "integers"


def _largest(x: Array) -> int:
    return max(int(x.max(initial=0)), -int(x.min(initial=0)))


def whole_sums(x: Array, axes: tuple[int, ...]) -> Array:
    """As int64 or, where they might not fit, as Python's integers. `x` is not copied."""
    if x.dtype == object:
        return np.asarray(x.sum(axes), object)
    count = math.prod(x.shape[axis] for axis in axes)
    # NumPy's sums wrap around, so each element is cut into digits whose sums cannot.
    size = min(x.itemsize, 4 if count < 2**31 else 2)
    if size == x.itemsize:
        return np.asarray(x.sum(axes, np.int64))
    order = slice(None, None, 1 if sys.byteorder == "little" else -1)
    top = x[..., None].view(f"{x.dtype.kind}{size}")[..., order][..., -1]
    digits = x[..., None].view(f"u{size}")[..., order]
    total = np.asarray(top.sum(axes, np.int64))
    for place in reversed(range(digits.shape[-1] - 1)):
        lower = np.asarray(digits[..., place].sum(axes, np.int64))
        if (_largest(total) << 8 * size) + _largest(lower) >= 2**63:
            total, lower = total.astype(object), lower.astype(object)
        total = np.asarray(total * (1 << 8 * size) + lower, total.dtype)
    return total


def whole_outputs(x: Array, axis: int, window: int, keys: Array | None, size: int) -> Array:
    """The same for each of `size` keys, or else each window, or else each prefix."""
    x = np.moveaxis(x, axis, 0)
    # Prefixes may wrap around, if their differences do not.
    fits = x.dtype != object and _largest(x) * min(window or len(x), len(x)) < 2**63
    x = x.astype(np.int64 if fits else object, copy=False)
    if keys is not None:
        sums = np.zeros((size, *x.shape[1:]), x.dtype)
        np.add.at(sums, keys, x)
    else:
        sums = np.cumsum(x, 0)
        if window:
            sums = np.concatenate([sums[window - 1 : window], sums[window:] - sums[:-window]])
    return np.moveaxis(sums, 0, axis)


def _products(x: Array, y: Array) -> Array:
    if object not in (x.dtype, y.dtype) and _largest(x) * _largest(y) < 2**63:
        return np.asarray(np.multiply(x, y, dtype=np.int64, casting="unsafe"))
    return np.asarray(x.astype(object) * y.astype(object), object)


def _items(x: Tensor) -> list[Any]:
    items: list[Any] = (doubles_of(x) if x.type in PRECISION else x.data).ravel().tolist()
    return items


def _scaled(x: Tensor) -> tuple[Array, int]:
    """Integers, and the power of two that they are over. What is not finite becomes 0."""
    if is_whole(x):
        return x.data, 1
    ratios = [v.as_integer_ratio() if v - v == 0 else (0, 1) for v in _items(x)]
    scale = max((below for _, below in ratios), default=1)
    wholes = np.array([above * (scale // below) for above, below in ratios], object)
    return wholes.reshape(x.data.shape), scale


def signs_of(x: Tensor) -> Array:
    """Doubles that keep only what makes a result infinite, a NaN or a negative zero."""
    with default_environment():
        signs = [v if v == 0 or v - v != 0 else (v > 0) - (v < 0) for v in _items(x)]
    return np.array(signs, float).reshape(x.data.shape)


def with_special_values(found: Array, rough: Array) -> Array:
    """`rough` is the same operation on `signs_of` the numbers."""
    special = ~np.isfinite(rough) | ((rough == 0) & np.signbit(rough))
    return np.where(special, rough.astype(found.dtype), found)


def _nearest(above: int, below: int, dtype: str, *, root: bool) -> float:
    """The quotient, or its square root, rounded once. `below` is not negative."""
    if below == 0:
        return math.nan
    if above == 0:
        return 0.0
    # Over 64 bits, the last of which says whether any were dropped.
    shift = 2 * max(0, (below.bit_length() - above.bit_length()) // 2 + 70)
    bits, rest = divmod(abs(above) << shift, below)
    if root:
        whole = math.isqrt(bits)
        bits, rest, shift = whole, rest + bits - whole * whole, shift // 2
    bits |= rest != 0
    least = 1 - _MAX_EXPONENT[dtype]
    unit = max(bits.bit_length() - 1 - shift, least) - PRECISION[dtype] + 1
    kept, dropped = divmod(bits, 1 << (unit + shift))
    kept += 2 * dropped + (kept & 1) > 1 << (unit + shift)
    size = math.inf if kept.bit_length() + unit > 2 - least else math.ldexp(kept, unit)
    return -size if above < 0 else size


def _rounded(above: Array, below: Array, dtype: str, *, root: bool) -> Array:
    if dtype == "f64" and not root and max(_largest(below), _largest(above)) <= 2**53:
        found = np.full(above.shape, math.nan)
        np.divide(above.astype(float), below.astype(float), out=found, where=below != 0)
        return found
    pairs = zip(above.ravel().tolist(), np.broadcast_to(below, above.shape).flat, strict=True)
    nearest = [_nearest(each, int(over), dtype, root=root) for each, over in pairs]
    return np.array(nearest, HELD_IN[dtype]).reshape(above.shape)


def needs_integers(op: Operation, x: Tensor, y: Tensor | None) -> bool:
    """Whether the exact result is an integer, or cannot be had from the same numbers as doubles."""
    factors = [x] if y is None else [x, y]
    if op.terms != "deviations" and not op.takes_root and all(map(is_whole, factors)):
        return True
    return not all(map(fits_doubles, factors))


@default_environment()
def reduce_exactly(
    op: Operation,
    x: Tensor,
    y: Tensor | None,
    add: Callable[[Array], Array],
    count: Callable[[], Array],
    ddof: int,
    dtype: str | None,
) -> Array:
    """`add` gives the sum behind each output, and `count` the number of its terms.

    Whole results are integers unless there is a `dtype`. What is not finite counts as 0.
    """
    terms, below = _scaled(x)
    if op.terms == "products":
        factor, scale = (terms, below) if y is None else _scaled(y)
        terms, below = _products(terms, factor), below * scale
    above, over = add(terms), np.asarray(below, object)
    if op.terms == "deviations":
        counts, squares = count(), add(_products(terms, terms)).astype(object)
        n, free = counts.astype(object), np.maximum(counts - min(ddof, 2**62), 0)
        above = np.asarray(n * squares - above.astype(object) ** 2, object)
        over = np.asarray(below * below * n * np.asarray(free).astype(object), object)
    elif op.is_mean:
        over = count() if below == 1 else np.asarray(below * count().astype(object), object)
    elif dtype is None and not op.takes_root and is_whole(x) and (y is None or is_whole(y)):
        fits = above.dtype != object or all(-(2**63) <= each < 2**63 for each in above.flat)
        return above.astype(np.int64, copy=False) if fits else above
    return _rounded(above, over, dtype or "f64", root=op.takes_root)


def digits_of(total: int) -> list[int]:
    """Of its size, in base 2^32 and lowest first."""
    return [abs(total) >> shift & 0xFFFFFFFF for shift in range(0, total.bit_length(), 32)]


def split(x: Tensor) -> tuple[Array, Array]:
    """The integers and the floats among mixed numbers."""
    items = _items(x)
    wholes = np.array([each for each in items if type(each) is int], object)
    return wholes, np.array([each for each in items if type(each) is float], float)
