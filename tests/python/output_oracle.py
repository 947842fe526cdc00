"""The true outputs of prefix, window and keyed operations, from fractions. None is missing."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
from oracle import nearest

TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
STATISTICS = ["sum", "mean", "var", "std"]


def root(x):
    """So near the true root that it rounds as that does."""
    scaled = x * 4**1200
    whole = math.isqrt(int(scaled))
    return Fraction(2 * whole + (whole * whole != scaled), 2**1201)


def statistic(terms, op="sum", dtype="f64", ddof=0):
    """An integer for a `dtype` of None."""
    terms = [each for each in terms if each is not None]
    special = [each for each in terms if each - each != 0]
    count = len(terms)
    if op in ("var", "std") and (special or count <= ddof):
        return math.nan
    if special or (op == "mean" and not count):
        return sum(special) if special else math.nan
    total = sum(map(Fraction, terms))
    if op != "sum":
        total /= count
    if op in ("var", "std"):
        total = sum((Fraction(each) - total) ** 2 for each in terms) / (count - ddof)
    if dtype is None:
        return int(total)
    return float(nearest(root(total) if op == "std" else total, dtype))


def prefixes(terms):
    return [terms[: i + 1] for i in range(len(terms))]


def windows(terms, length):
    return [terms[i : i + length] for i in range(len(terms) - length + 1)]


def groups(terms, keys, labels):
    return [[t for t, key in zip(terms, keys, strict=True) if key == each] for each in labels]


def along(x, axis, cut, op="sum", dtype="f64", ddof=0):
    """`cut` gives each output's terms for one slice. `x` may be a masked array."""
    x = np.moveaxis(x if x.dtype.kind in "iuO" else x.astype(float), axis, -1)
    rows = x.reshape(-1, x.shape[-1]).tolist()
    found = [[statistic(terms, op, dtype, ddof) for terms in cut(row)] for row in rows]
    held = {None: object, "bf16": np.float32}.get(dtype) or TYPES[dtype]
    return np.moveaxis(np.array(found, held).reshape(*x.shape[:-1], -1), -1, axis)


def same(found, expected):
    """By type, shape and bits, but any NaN is any other."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert [v.hex() for v in found.astype(float).ravel().tolist()] == [
        v.hex() for v in expected.astype(float).ravel().tolist()
    ]
