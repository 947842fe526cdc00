"""Nulls and masks are skipped and counted, and NaNs too with skipna."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from oracle import bits, document, saved, spread
from output_oracle import STATISTICS, TYPES, along, groups, prefixes, same, windows

import sumscope
from sumscope import MissingValuesWarning

pytestmark = pytest.mark.filterwarnings("error")

MASK = np.random.default_rng(0).random((12, 9)) < 0.3
MASK[:, 4] = MASK[3:7] = True
KEYS = np.arange(12) % 5
CALLS = {
    "axis 0": (lambda x, op, **o: getattr(sumscope, op)(x, axis=0, keepdims=True, **o), 0, None),
    "axis 1": (lambda x, op, **o: getattr(sumscope, op)(x, axis=1, keepdims=True, **o), 1, None),
    "rolling": (lambda x, op, **o: sumscope.rolling(x, 3, op, **o), 1, partial(windows, length=3)),
    "grouped": (
        lambda x, op, **o: sumscope.grouped(x, KEYS, op, **o).values,
        0,
        partial(groups, keys=KEYS, labels=range(5)),
    ),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("op", STATISTICS)
@pytest.mark.parametrize("name", [*TYPES, "long integers"])
def test_only_the_values_that_are_present_count(call, op, name):
    function, axis, cut = CALLS[call]
    x = spread(MASK.shape, TYPES.get(name, float))
    if name not in TYPES:
        x = (x * 2**20).astype(int) + 2**55
    masked = np.ma.array(x, mask=MASK)
    plain = np.ma.array(x.astype(float), mask=MASK) if name in TYPES else masked
    expected = along(plain, axis, cut or (lambda terms: [terms]), op)
    with pytest.warns(MissingValuesWarning) as told:
        same(function(masked, op, round_to="f64"), expected)
    assert [(each.message.count, each.filename) for each in told] == [(MASK.sum(), __file__)]
    if name in TYPES:
        x[MASK] = math.nan
        masked.mask[::2] = False
        for y in x, np.asfortranarray(x), masked:
            same(function(y, op, round_to="f64", skipna=True), expected)


@pytest.mark.parametrize("strategy", ["exact", "naive", "reference"])
def test_whole_arrays_and_prefixes(strategy):
    x = np.array([math.nan, 1, 2, math.nan, 6])
    same(sumscope.cumsum(x, strategy, skipna=True), [0.0, 1, 3, 3, 9])
    same(sumscope.sum(x[::-2], strategy, skipna=True), 8.0)
    same(sumscope.mean(x, strategy, skipna=True), 3.0)
    same(sumscope.var(x[:3], strategy, skipna=True, ddof=1), 0.5)
    same(sumscope.sum(x[:1], strategy, skipna=True), 0.0)
    same(sumscope.sum(x[:0], strategy, skipna=True), 0.0)
    same(sumscope.mean(x[:1], strategy, skipna=True), math.nan)
    same(sumscope.norm([3, math.nan, 4], strategy, skipna=True), 5.0)
    same(sumscope.dot(x, [1, math.nan, 2, 1, 3], strategy, skipna=True), 22.0)
    same(sumscope.grouped(x, [0, 1, 1, 1, 2], "mean", strategy, skipna=True)[1], [math.nan, 1.5, 6])


@pytest.mark.parametrize("op", STATISTICS)
def test_many_short_slices_side_by_side(op):
    x = spread((2, 3, 70))
    x[spread(x.shape, seed=1) > 0] = math.nan
    x[0, :, 0], x[0, :, 1] = (-0.0, math.nan, -0.0), (1, math.inf, math.nan)
    expected = along(np.ma.array(x, mask=np.isnan(x)), 1, lambda terms: [terms], op, "f32")
    expected[0, 0, 0] = -0.0 if op in ("sum", "mean") else 0.0  # a fraction has one zero
    same(getattr(sumscope, op)(x, axis=1, keepdims=True, skipna=True), expected)


def test_a_nan_is_no_null_whatever_its_payload():
    x = (np.arange(64, dtype=np.uint64) | 0x7FF8 << 48).view(float)
    rows = np.ma.array(np.stack([x, x]), mask=[[False] * 64, [True] * 64])
    with pytest.warns(MissingValuesWarning, match="skipped 64 missing values"):
        assert np.isnan(sumscope.sum(rows, axis=0)).all()


def test_what_lies_under_a_mask_is_never_read():
    x = np.ma.array([1, 2**53 + 1, 2], mask=[0, 1, 0])
    assert sumscope.sum(x, "naive", skipna=True) == sumscope.sum(x, skipna=True) == 3
    assert sumscope.cumsum(x, skipna=True).tolist() == [1, 1, 3]
    assert sumscope.dot(np.array([5, 5, 5]), x, skipna=True) == 15
    assert x.data[1] == 2**53 + 1


def test_nans_beside_long_integers():
    x = [2**53 + 1, math.nan, -(2**53), math.inf]
    same(sumscope.mean(x[:3], skipna=True), 0.5)
    same(sumscope.cumsum(x, skipna=True), [2.0**53, 2.0**53, 1, math.inf])


@pytest.mark.parametrize("strategy", ["pairwise", "kahan"])
def test_other_strategies_skip_as_the_command_does(strategy, tmp_path):
    x = spread((300, 4))
    x[spread(x.shape, seed=1) > 1] = math.nan
    options = ["--missing=nan", "--op=mean", "--axis=0", f"--strategy={strategy}"]
    (result,) = document("sum", saved(tmp_path, x), *options)["inputs"][0]["results"]
    expected = np.float32([float.fromhex(each) for each in result["hex"]])
    assert bits(sumscope.mean(x, strategy, 0, skipna=True)) == bits(expected)


def test_what_cannot_skip_says_so():
    x = np.array([1, math.nan, 2])
    with pytest.raises(ValueError, match="only exact leaves those out of this mean"):
        sumscope.rolling(x, 2, "mean", "naive", skipna=True)
    for function in sumscope.sum, sumscope.cumsum:
        with pytest.warns(UserWarning, match="not confirmed with missing values"):
            function(x, "numpy", skipna=True)
    with pytest.raises(TypeError, match="masked or null"):
        sumscope.segment_sum(x, np.ma.array([0, 0, 0], mask=[0, 1, 0]))


def test_a_study_notes_them():
    x = np.ma.array([1e100, 7, 1, -1e100], mask=[0, 1, 0, 0])
    report = sumscope.analyze(x, "exact", op="mean")
    assert report["exact"].value == 1 / 3
    assert report.to_dict()["inputs"][0]["skipped"] == 1
    assert any("skipped 1 missing value" in note for note in report.notes)
    same(sumscope.analyze(x, "exact", op="cumsum")["exact"].value, along(x, 0, prefixes))


def test_the_warning_crosses_processes():
    twin = pickle.loads(pickle.dumps(MissingValuesWarning(1)))
    assert (twin.count, str(twin)) == (1, "skipped 1 missing value")
