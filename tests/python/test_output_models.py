"""The prefix, window and keyed models of NumPy, PyTorch and pandas against the real ones.

A warning is an error here, so each case is also one that the model calls confirmed.
"""

import math

import numpy as np
import pandas as pd
import pytest
import torch
from oracle import spread
from output_oracle import TYPES, same

import sumscope

pytestmark = pytest.mark.filterwarnings("error", "ignore::RuntimeWarning")

WIDE = ["f32", "f64"]


def cases(name, shape):
    """Data whose sums depend on the order, with what libraries treat specially."""
    random = np.random.default_rng(7)
    x = spread(shape, np.float64)
    chance = random.random(shape)
    runs = np.repeat(x[::12], 12, 0)[: len(x)]
    largest = 6e4 if name == "f16" else 1.5e308 if name == "f64" else 3e38
    outlier = 4e3 if name == "f16" else 1e17
    found = [
        x,
        np.abs(x),
        np.where(chance < 0.05, np.sign(x) * outlier, x),
        np.where(chance < 0.03, outlier, np.abs(x)),
        np.where(chance < 0.03, -outlier, -np.abs(x)),
        np.where(chance < 0.03, x * 30, runs),
        np.where(chance < 0.9, np.copysign(0, runs), x),
        np.copysign(0, x),
        np.full(shape, -0.0),
        np.where(chance < 0.02, random.choice([math.inf, -math.inf, math.nan], shape), runs),
        np.where(chance < 0.01, math.inf, x),
        np.where(chance < 0.05, np.sign(x) * largest, x),
        x * {"f16": 2.0**-18, "f64": 2.0**-1040}.get(name, 2.0**-130),
    ]
    return [each.astype(TYPES[name]) for each in found]


def keys_for(x, count):
    return np.random.default_rng(3).integers(0, count, len(x))


def tensor(x):
    return torch.from_numpy(x.astype(float)).to(getattr(torch, x.dtype.name))


def held(x):
    """As the package returns it."""
    if isinstance(x, torch.Tensor):
        return (x.float() if x.dtype == torch.bfloat16 else x).numpy()
    return x.astype(np.float32) if x.dtype == TYPES["bf16"] else x


@pytest.fixture(params=[1, 3])
def torch_threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize("name", TYPES)
def test_numpy_cumsum(name):
    for x in cases(name, (30, 3, 17)):
        for axis in None, 0, 1, 2:
            for y in x, np.asfortranarray(x):
                same(sumscope.cumsum(y, "numpy", axis), held(np.cumsum(y, axis)))
    x = cases(name, 20_000)[0]  # longer than its buffer
    same(sumscope.cumsum(x, "numpy"), held(np.cumsum(x)))


@pytest.mark.parametrize("name", TYPES)
def test_numpy_bincount(name):
    for x in cases(name, 9000):
        for count in 3, 500:
            keys = keys_for(x, count)
            same(sumscope.segment_sum(x, keys, 600, "numpy"), np.bincount(keys, x, 600))


@pytest.mark.parametrize("name", TYPES)
def test_torch_cumsum(name, torch_threads):
    for x in [*cases(name, (30, 3, 17)), cases(name, 40_000)[0], cases(name, (300, 130))[0]]:
        for axis in range(x.ndim):
            same(sumscope.cumsum(x, "torch", axis, torch_threads), held(tensor(x).cumsum(axis)))


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("row", [(), (1,), (3,), (70,), (2, 5)])
def test_torch_index_add(name, row, torch_threads):
    if row and name not in WIDE:
        with pytest.warns(UserWarning, match="rows of 16-bit"):
            sumscope.segment_sum(np.ones((2, *row), TYPES[name]), [0, 0], 1, "torch")
        return
    for x in [*cases(name, (200, *row)), cases(name, (40_000 // math.prod(row), *row))[0]]:
        keys = keys_for(x, 6)
        for old in None, spread((7, *row), TYPES[name], 5):
            start = np.zeros((7, *row), x.dtype) if old is None else old
            expected = tensor(start).index_add_(0, torch.from_numpy(keys), tensor(x))
            found = sumscope.segment_sum(x, keys, 7, "torch", torch_threads, initial=old)
            same(found, held(expected))


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.parametrize(("shape", "axis"), [((4, 90, 20), 1), ((4, 90, 1), 1), ((3, 2, 90), 2)])
def test_torch_index_add_along_a_later_axis(name, shape, axis):
    keys = keys_for(range(90), 6)
    for x in cases(name, shape):
        start = tensor(np.zeros_like(x.take(range(6), axis)))
        expected = start.index_add_(axis, torch.from_numpy(keys), tensor(x)).double()
        report = sumscope.sweep(x, "threads=1", "torch", by=keys, axis=axis, timing_seconds=0)
        same(report["torch"].value, expected)


def test_pandas_is_unconfirmed_where_it_rounds_the_count():
    with pytest.warns(UserWarning, match="rounds a count above 2.24"):
        sumscope.mean(np.zeros(2**24 + 1, np.float32), "pandas")


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.parametrize("op", ["sum", "mean"])
def test_pandas_series(name, op):
    for length in 1, 7, 129, 1000, 20_001:
        for x in map(pd.Series, cases(name, length)):
            same(getattr(sumscope, op)(x, "pandas"), getattr(x, op)(skipna=False))


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.parametrize("op", ["sum", "mean"])
def test_pandas_groupby(name, op):
    for x in cases(name, (600, 3)):
        for count in 2, 60:
            keys, frame = keys_for(x, count), pd.DataFrame(x)
            for y in frame[0], frame:
                expected = getattr(y.groupby(keys), op)(skipna=False)
                same(sumscope.grouped(y, keys, op, "pandas"), expected)
            same(sumscope.grouped(x, keys, op, "pandas").values, expected)


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("window", [1, 2, 5, 40])
def test_pandas_rolling(name, op, window):
    for x in cases(name, (500, 3)):
        frame = pd.DataFrame(x)
        for y in frame[0], frame:
            expected = getattr(y.rolling(window), op)()[window - 1 :]
            same(sumscope.rolling(y, window, op, "pandas"), expected)
        same(sumscope.rolling(x, window, op, "pandas", 0), expected)
        same(sumscope.rolling(x.T, window, op, "pandas", 1), expected.T)
