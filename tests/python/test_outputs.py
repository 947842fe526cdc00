"""cumsum, rolling, segment_sum and grouped on plain arrays."""

import math
import tracemalloc
from functools import partial

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from oracle import bits, spread
from output_oracle import STATISTICS, TYPES, along, groups, prefixes, same, windows

import sumscope

pytestmark = pytest.mark.filterwarnings("error")

INDEX = np.random.default_rng(1).integers(0, 5, 23)
BY_INDEX = partial(groups, keys=INDEX, labels=range(5))
BIG = 2**53 + 1


def usual(name):
    return "f64" if name == "f64" else "f32"


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_prefixes_and_windows_on_any_axis_in_any_layout(name, axis):
    x = spread((5, 6, 9), TYPES[name])
    totals = along(x, axis, prefixes, dtype=usual(name))
    means = along(x, axis, partial(windows, length=3), "mean", usual(name))
    for y in x, np.asfortranarray(x), np.repeat(x, 2, 1)[:, ::2], x[::-1].copy()[::-1]:
        same(sumscope.cumsum(y, "exact", axis), totals)
        same(sumscope.rolling(y, 3, "mean", "exact", axis), means)


def test_the_default_axes():
    x = np.asfortranarray(spread((4, 5), np.float64))
    same(sumscope.cumsum(x), along(x.ravel(), 0, prefixes))
    same(sumscope.cumsum(2.5), [2.5])
    same(sumscope.rolling(x, 2), along(x, 1, partial(windows, length=2)))


@pytest.mark.parametrize("op", STATISTICS)
@pytest.mark.parametrize(("name", "result"), [*zip(TYPES, TYPES, strict=True), ("f32", "f64")])
@pytest.mark.parametrize("strategy", ["exact", "reference"])
def test_each_statistic_is_rounded_once(op, name, result, strategy):
    x = (spread((23, 2)) / 4).astype(TYPES[name])
    x[7, 0], x[15, 1] = math.inf, math.nan
    ddof = int(op in ("var", "std"))
    found = sumscope.rolling(x, 4, op, strategy, 0, ddof=ddof, round_to=result)
    same(found, along(x, 0, partial(windows, length=4), op, result, ddof))
    keys, found = sumscope.grouped(x, INDEX, op, strategy, ddof=ddof, round_to=result)
    assert keys.tolist() == [0, 1, 2, 3, 4]
    same(found, along(x, 0, BY_INDEX, op, result, ddof))


def test_threads_and_the_order_of_rows_change_nothing():
    x, index = spread(300_000), np.random.default_rng(0).integers(0, 50, 300_000)
    assert bits(sumscope.cumsum(x, threads=3)) == bits(sumscope.cumsum(x))
    assert sumscope.cumsum(x, round_to="f64")[-1] == math.fsum(x.tolist())
    assert bits(sumscope.rolling(x, 99, threads=3)) == bits(sumscope.rolling(x, 99))
    backwards = sumscope.segment_sum(x[::-1], index[::-1], threads=3, round_to="f64")
    same(backwards, [math.fsum(x[index == key].tolist()) for key in range(50)])


@pytest.mark.parametrize("make", [torch.tensor, jnp.array, np.ndarray.tolist])
def test_any_librarys_arrays(make):
    x = spread((23, 3))
    same(sumscope.cumsum(make(x), axis=0, round_to="f64"), along(x, 0, prefixes))
    same(sumscope.segment_sum(make(x), make(INDEX), round_to="f64"), along(x, 0, BY_INDEX))
    same(sumscope.grouped(make(x), make(INDEX), round_to="f64").values, along(x, 0, BY_INDEX))


def test_only_the_result_is_allocated():
    x, index = spread((400, 1000)).T, np.arange(1000) % 4
    calls = [
        lambda: sumscope.cumsum(x, axis=0),
        lambda: sumscope.rolling(x, 200, skipna=True),
        lambda: sumscope.segment_sum(x, index),
        lambda: sumscope.mean(x, axis=0, skipna=True),
    ]
    for call in calls:
        tracemalloc.start()
        size = call().nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < size + x.nbytes / 20


def test_other_strategies_have_their_own_order():
    x = np.float32([2**24, 1, 1, -(2**24), 1])
    same(sumscope.cumsum(x, "naive"), np.float32([2**24, 2**24, 2**24, 0, 1]))
    same(sumscope.cumsum(x, "naive", accumulate="f64"), np.cumsum(x, dtype=float))
    same(sumscope.rolling(x[:3], 2, "sum", "naive"), np.float32([2**24, 0]))
    one = [0] * 5
    same(sumscope.segment_sum(x, one, None, "naive"), np.float32([1]))
    pieces = sumscope.segment_sum(np.float32([2**24, 1, 1, 1]), one[1:], 1, "threads-static", 2)
    same(pieces, np.float32([2**24 + 2]))


@pytest.mark.parametrize(
    "x",
    [
        np.arange(23, dtype=np.int8) * 5,
        np.arange(23) % 3 == 0,
        np.full(23, 2**64 - 1, np.uint64),
        BIG + np.arange(23) ** 2,
        (2**61 + np.arange(23)),
        np.array([(-3) ** (50 + i) for i in range(23)], object),
    ],
    ids=["int8", "bool", "uint64", "long", "prefixes overflow", "python"],
)
def test_integers_stay_exact(x):
    numbers = x.astype(int) if x.dtype == bool else x
    threes = partial(windows, length=3)
    for found, cut in [
        (sumscope.cumsum(x), prefixes),
        (sumscope.rolling(x, 3), threes),
        (sumscope.segment_sum(x, INDEX), BY_INDEX),
    ]:
        expected = along(numbers, 0, cut, dtype=None).tolist()
        assert found.tolist() == expected
        assert found.dtype == (np.int64 if max(map(abs, expected)) < 2**63 else object)
    same(sumscope.cumsum(x[:9], round_to="f32"), along(numbers[:9], 0, prefixes, dtype="f32"))
    for op in STATISTICS[1:]:
        same(sumscope.rolling(x, 3, op), along(numbers, 0, threes, op))
        same(sumscope.grouped(x, INDEX, op).values, along(numbers, 0, BY_INDEX, op))


def test_a_long_integer_among_floats_keeps_its_value():
    x = [BIG, -(2.0**53), 0.5, math.inf, 1, 2]
    same(sumscope.cumsum(x), [2.0**53, 1, 1.5, math.inf, math.inf, math.inf])
    same(sumscope.rolling(x, 2), [1, -(2.0**53), math.inf, math.inf, 3])
    with pytest.raises(ValueError, match="cannot hold the integer"):
        sumscope.cumsum([BIG], "naive")


@pytest.mark.parametrize("old_type", TYPES)
@pytest.mark.parametrize("name", ["bf16", "f32", "f64"])
def test_each_old_value_is_one_more_term(name, old_type):
    x, old = spread((23, 9), TYPES[name]), np.asfortranarray(spread((6, 9), TYPES[old_type], 1))
    before = bits(old)
    result = "f64" if "f64" in (name, old_type) else "f32"
    rows = np.concatenate([old.astype(float), x.astype(float)])
    cut = partial(groups, keys=[*range(6), *INDEX], labels=range(6))
    same(sumscope.segment_sum(x, INDEX, initial=old), along(rows, 0, cut, dtype=result))
    assert bits(old) == before


def test_old_values_with_integers_nans_and_other_strategies():
    assert sumscope.segment_sum([1, 2], [1, 1], initial=[BIG, BIG]).tolist() == [BIG, BIG + 3]
    same(sumscope.segment_sum([-(2.0**53)], [0], initial=[BIG]), [1.0])
    for strategy in "exact", "naive":
        nans = [math.nan, 1.0]
        found = sumscope.segment_sum(nans, [1, 1], 2, strategy, initial=nans, skipna=True)
        same(found, [math.nan, 2.0])
    same(sumscope.segment_sum([1.0, 1.0], [0, 0], 1, "naive", initial=[2.0**53]), [2.0**53])


@pytest.mark.parametrize("strategy", ["exact", "naive"])
@pytest.mark.parametrize("dtype", [float, int])
def test_nothing_to_add(strategy, dtype):
    result = dtype if strategy == "exact" else float
    x = np.ones((2, 3), dtype)
    for window in 4, 10**30:
        same(sumscope.rolling(x, window, "sum", strategy), np.empty((2, 0), result))
    same(sumscope.cumsum(x[:0], strategy, 1), np.empty((0, 3), result))
    same(sumscope.segment_sum(x[:0], [], 2, strategy), np.zeros((2, 3), result))
    same(sumscope.segment_sum(x[:0], [], None, strategy), np.zeros((0, 3), result))
    same(sumscope.grouped(x[:0], [], "sum", strategy).values, np.zeros((0, 3), result))


DAYS = np.array(["2021-01-02", "NaT", "2021-01-01", "2021-01-02"], "M8[D]")


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        (np.int8([5, 127, -128, 5]), [-128, 5, 127]),
        ([10**12, 10**15, -(10**12), 10**12], [-(10**12), 10**12, 10**15]),
        (np.uint64([2**64 - 2, 2**64 - 1, 2**64 - 3, 2**64 - 2]), [2**64 - i for i in (3, 2, 1)]),
        ([2**70, 2**71, 1, 2**70], [1, 2**70, 2**71]),
        ([0.5, math.inf, 5e-324, 0.5], [5e-324, 0.5, math.inf]),
        (["b", "é", "B", "b"], ["B", "b", "é"]),
        (np.array(["b", "c", "", "b"]), ["", "b", "c"]),
        (("b", None, "a", "b"), ["a", "b", None]),
        ([True, None, False, True], [False, True, None]),
        ([(1, "b"), (2, "a"), (1, "a"), (1, "b")], [(1, "a"), (1, "b"), (2, "a")]),
        (np.ma.array([7, 7, 3, 7], mask=[0, 1, 0, 0]), [3, 7, None]),
        (DAYS, DAYS[[2, 0, 1]].tolist()),
    ],
)
def test_keys_of_any_kind_are_sorted_with_null_last(keys, labels):
    found = sumscope.grouped([1.0, 2.0, 4.0, 8.0], keys)
    assert found.keys.tolist() == labels
    same(found.values, [4.0, 9.0, 2.0])


def test_nans_are_one_key():
    keys, totals = sumscope.grouped([1, 2, 4], np.array([math.nan, 1, -math.nan]))
    same(keys, [1, math.nan])
    assert totals.tolist() == [2, 5]


@pytest.mark.parametrize("several", [tuple, list, lambda both: dict(enumerate(both))])
def test_several_columns_of_keys(several):
    columns = [["b", None, "b", "a", "b"], np.array([2, 0, 1, 9, 2])]
    (first, second), totals = sumscope.grouped([1, 2, 4, 8, 16], several(columns))
    assert (first.tolist(), second.tolist()) == (["a", "b", "b", None], [9, 1, 2, 0])
    assert totals.tolist() == [8, 4, 17, 2]


@pytest.mark.parametrize("x", [[1.0, 2.0], [1, 2]])
@pytest.mark.parametrize("strategy", ["exact", "naive"])
@pytest.mark.parametrize(
    ("index", "options", "error", "message"),
    [
        ([0, 2], {"size": 2}, ValueError, "index 2, at position 1, is out of range"),
        ([0, 2], {"initial": [0.0, 0.0]}, ValueError, "index 2, at position 1"),
        ([0, 0], {"size": 0}, ValueError, "index 0, at position 0"),
        ([-1, 0], {}, ValueError, "index -1, at position 0"),
        ([-3, -2], {}, ValueError, "index -3, at position 0"),
        (np.uint64([0, 2**63]), {}, ValueError, f"index {2**63} is out of range"),
        ([0], {}, ValueError, "keys have length 1, and x has length 2"),
        ([[0, 1]], {}, ValueError, "one axis"),
        ([0.0, 1.0], {}, TypeError, "must hold integers"),
        ([True, False], {}, TypeError, "must hold integers"),
        ([0, 1], {"size": -1}, ValueError, "size must be"),
        ([0, 1], {"size": 2, "initial": [0.0]}, ValueError, "initial has shape"),
    ],
)
def test_a_bad_index_is_named(x, strategy, index, options, error, message):
    with pytest.raises(error, match=message):
        sumscope.segment_sum(x, index, strategy=strategy, **options)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("rolling", [0], ValueError, "window must be 1 or more, not 0"),
        ("rolling", [1.5], TypeError, "integer"),
        ("rolling", [1, "exact"], ValueError, "op must be one of sum, mean, var, std"),
        ("rolling", [1, "sum", "numpy"], ValueError, "has no windows"),
        ("cumsum", [0], TypeError, "axis="),
        ("cumsum", ["exact", 1], np.exceptions.AxisError, "axis 1"),
        ("grouped", [[0, 1], "cumsum"], ValueError, "op must be"),
        ("grouped", [[0, 1, 2]], ValueError, "keys have length 3"),
        ("grouped", [([0, 1], [0])], ValueError, "differ in length"),
        ("grouped", ["ab"], TypeError, "if x is a frame"),
        ("grouped", [["a", 1]], TypeError, "cannot be sorted"),
        ("grouped", [np.ones((2, 2))], ValueError, "one axis"),
        ("grouped", [torch.ones(2).bfloat16()], TypeError, "bfloat16"),
    ],
)
def test_other_bad_arguments(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(sumscope, name)([1.0, 2.0], *arguments)
