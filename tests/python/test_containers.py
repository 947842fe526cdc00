"""Data frames, masks, labels and units: nothing that an array-like object holds is lost."""

import datetime
import decimal
from fractions import Fraction

import astropy.units as u
import dask.array as da
import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
import xarray as xr
from astropy.nddata import CCDData
from astropy.table import MaskedColumn, Table
from astropy.utils.masked import Masked
from oracle import bits

import sumscope

pytestmark = pytest.mark.filterwarnings("ignore:.*MaskedTensor")

BIG = 2**53 + 1
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, Table]


def netcdf_variable(values, missing):
    file = netCDF4.Dataset(f"{np.random.default_rng().integers(2**62)}.nc", "w", diskless=True)
    file.createDimension("n", len(values))
    variable = file.createVariable("v", "i8", "n", fill_value=-999)
    variable[:] = np.ma.array(values, mask=missing)
    return variable


def nulls(values, missing):
    return [None if gone else value for value, gone in zip(values, missing, strict=True)]


class Unmasking:
    def __init__(self, masked):
        self.masked = masked

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.masked)


MASKED = {
    "wrapped": lambda v, m: Unmasking(np.ma.array(v, mask=m)),
    "numpy": lambda v, m: np.ma.array(v, mask=m),
    "in a list": lambda v, m: [np.ma.array(v, mask=m)],
    "dask": lambda v, m: da.ma.masked_array(da.from_array(np.array(v), chunks=2), mask=m),
    "netCDF4": netcdf_variable,
    "astropy": lambda v, m: Masked(np.array(v), mask=m),
    "astropy column": lambda v, m: MaskedColumn(v, mask=m),
    "astropy table": lambda v, m: Table({"a": MaskedColumn(v, mask=m)}),
    "astropy image": lambda v, m: CCDData(np.array([v]), mask=np.array([m]), unit="adu"),
    "torch": lambda v, m: torch.masked.masked_tensor(torch.tensor(v), ~torch.tensor(m)),
    "pandas": lambda v, m: pd.Series(nulls(v, m), dtype="Int64"),
    "pandas array": lambda v, m: pd.array(nulls(v, m), dtype="Int64"),
    "pandas index": lambda v, m: pd.Index(nulls(v, m), dtype="Int64"),
    "pandas arrow": lambda v, m: pd.Series(nulls(v, m), dtype="int64[pyarrow]"),
    "pandas category": lambda v, m: pd.Series(nulls(v, m), dtype="Int64").astype("category"),
    "pandas frame": lambda v, m: pd.DataFrame({"a": nulls(v, m)}, dtype="Int64"),
    "arrow": lambda v, m: pa.array(nulls(v, m)),
    "arrow chunks": lambda v, m: pa.chunked_array([nulls(v, m)[:1], nulls(v, m)[1:]], pa.int64()),
    "arrow dictionary": lambda v, m: pa.array(nulls(v, m)).dictionary_encode(),
    "arrow table": lambda v, m: pa.table({"a": nulls(v, m)}),
    "polars": lambda v, m: pl.Series(nulls(v, m)),
    "polars wide": lambda v, m: pl.Series(nulls(v, m), dtype=pl.Int128),
    "polars frame": lambda v, m: pl.DataFrame({"a": nulls(v, m)}),
}


def assert_told_apart(make, a, b, *, by_digest=True):
    assert sumscope.diff(make(a), make(a)).identical
    assert sumscope.fingerprint(make(a)) == sumscope.fingerprint(make(a))
    assert not sumscope.diff(make(a), make(b)).identical
    assert not sumscope.diff({"x": [make(b)]}, {"x": [make(a)]}).identical
    if by_digest:
        assert sumscope.fingerprint(make(a)) != sumscope.fingerprint(make(b))


@pytest.mark.parametrize("name", MASKED)
def test_a_mask_is_never_lost(name):
    make, whole, holed = MASKED[name], [False] * 3, [False, True, False]
    assert sumscope.sum(make([BIG, 0, 2], whole)) == BIG + 2
    for call, expected in [
        (sumscope.sum, BIG + 2),
        (sumscope.var, float(Fraction(BIG - 2, 2) ** 2)),
        (lambda x: sumscope.ExactAccumulator(x).sum(), BIG + 2),
    ]:
        if name == "in a list":
            with pytest.raises(TypeError, match="masked or null"):
                call(make([BIG, 7, 2], holed))
        else:
            with pytest.warns(sumscope.MissingValuesWarning, match="skipped 1 missing value"):
                assert call(make([BIG, 7, 2], holed)) == expected
    assert_told_apart(lambda m: make([BIG, 0, 2], m), holed, whole)
    assert_told_apart(lambda n: make([n, 0, 2], holed), BIG, BIG - 1)


def test_xarray_shows_masked_values_as_nans():
    x = da.ma.masked_array(da.from_array(np.array([1.0, -999.0])), mask=[False, True])
    assert np.isnan(sumscope.sum(xr.DataArray(x)))


@pytest.mark.parametrize("frame", FRAMES)
def test_each_column_is_summed_in_its_own_type(frame):
    x = frame({"n": np.array([BIG, -(2**53)]), "f": np.float32([0.1, 2])})
    tenth = Fraction(float(np.float32(0.1)))
    assert bits(sumscope.sum(x)) == bits(float(3 + tenth))
    assert bits(sumscope.sum(x, axis=0)) == bits([1.0, float(2 + tenth)])
    assert bits(sumscope.sum(x, axis=1)) == bits([float(BIG + tenth), 2.0 - 2**53])
    wholes = frame({"a": np.array([BIG, 2]), "b": np.uint64([2**64 - 1, 2]), "c": [True, True]})
    assert sumscope.sum(wholes, axis=0).tolist() == [BIG + 2, 2**64 + 1, 2]
    assert bits(sumscope.sum(frame({"a": np.float32([1]), "b": np.float32([2])}))) == bits(
        np.float32(3)
    )
    assert sumscope.sum(frame({})) == 0
    with pytest.raises(TypeError, match=r"'1'|never converts"):
        sumscope.sum(frame({"n": [1], "text": ["1"]}))


def test_units_are_not_mixed():
    assert sumscope.sum([1 * u.km, 2 * u.km]) == 3
    for x in [1 * u.km, 1 * u.m], Table({"a": [1] * u.km, "b": [1] * u.m}):
        with pytest.raises(TypeError, match="units"):
            sumscope.sum(x)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "other",
    [
        {"b": [1, BIG], "a": [3.0, 4.0], "s": ["x", "yz"]},
        {"a": [1, BIG - 1], "b": [3.0, 4.0], "s": ["x", "yz"]},
        {"a": [1, BIG], "b": [3, 4], "s": ["x", "yz"]},
        {"a": [1, BIG], "b": [3.0, 4.0], "s": ["xy", "z"]},
    ],
)
def test_the_names_the_types_and_the_text_of_columns_count(frame, other):
    assert_told_apart(frame, {"a": [1, BIG], "b": [3.0, 4.0], "s": ["x", "yz"]}, other)


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_is_its_columns_by_name(frame):
    columns = {"a": np.array([1, BIG]), "b": np.float32([3, 4])}
    assert sumscope.fingerprint(frame(columns)) == sumscope.fingerprint(columns)
    assert sumscope.diff(frame(columns), pd.DataFrame(columns)).identical
    assert_told_apart(frame, columns, dict(reversed(columns.items())), by_digest=False)


def test_a_difference_in_text_has_its_row():
    a, b = pd.DataFrame({"s": ["x", "y", None]}), pl.DataFrame({"s": ["x", "z", None]})
    report = sumscope.diff(a, b)
    assert (report.tensors["s"].first, report.tensors["s"].share) == ((1,), 1 / 3)


def test_a_series_with_no_labels_is_its_array():
    x = np.float32([1, 2])
    for series in pd.Series(x, name="x"), pl.Series(x), pa.array(x), xr.DataArray(x), da.asarray(x):
        assert sumscope.fingerprint(series) == sumscope.fingerprint(x)
        assert sumscope.diff(series, x).identical


class Scaled(np.ndarray):
    pass


class Wrapper:
    def __init__(self, extra):
        self.values, self.extra = np.ones(2), extra

    def __array__(self, dtype=None, copy=None):
        return self.values


class Tagged(torch.Tensor):
    pass


def having(x, **attributes):
    for name, value in attributes.items():
        setattr(x, name, value)
    return x


def dataset(scale):
    name = f"{np.random.default_rng().integers(2**62)}.h5"
    made = h5py.File(name, "w", driver="core", backing_store=False).create_dataset("x", data=[1])
    made.attrs["scale"] = scale
    return made


ONES = np.ones((2, 2))
DAY = pd.to_datetime(["2020-01-01"])
ARRAYS = {
    "index": (lambda i: pd.DataFrame({"a": [1, 2]}, index=i), [0, 1], [1, 0]),
    "index of text": (lambda i: pd.Series([1, 2], index=i), ["a", "b"], ["b", "a"]),
    "levels": (lambda n: pd.Series([1], index=pd.MultiIndex.from_tuples([("a", n)])), 1, 2),
    "twin names": (lambda row: pd.DataFrame([row], columns=["a", "a"]), [1, 2], [2, 1]),
    "two-level names": (lambda n: pd.DataFrame({("a", n): [1]}), "x", "y"),
    "zone": (lambda z: pd.Series(DAY.tz_localize("UTC").tz_convert(z)), "UTC", "Asia/Tokyo"),
    "nanosecond": (lambda n: pl.Series([n]).cast(pl.Datetime("ns", "UTC")), 1, 2),
    "arrow time": (lambda n: pa.array([n], pa.timestamp("ns", "UTC")), 1, 2),
    "period": (lambda d: pd.Series(pd.period_range(d, periods=1, freq="M")), "2020-01", "2020-02"),
    "interval": (lambda n: pd.Series(pd.interval_range(n, n + 1)), 1, 2),
    "categories": (lambda c: pd.Categorical(["a"], c), ["a", "b"], ["b", "a"]),
    "category": (lambda t: pd.Series(["a"], dtype=t), "category", "str"),
    "enum": (lambda c: pl.Series(["a"], dtype=pl.Enum(c)), ["a", "b"], ["b", "a"]),
    "sparse": (lambda v: pd.Series(pd.arrays.SparseArray(v)), [0, BIG], [0, BIG - 1]),
    "cell's type": (lambda v: pd.Series([v, "a"]), 1, "1"),
    "cell's array": (lambda n: pd.Series([np.arange(2000) == n]), 1000, 1001),
    "cell's empty dict": (lambda d: pd.Series([{"a": 1, **d}]), {}, {"b": {}}),
    "decimal": (lambda v: pa.array([decimal.Decimal(v)]), "0.1", "0.2"),
    "date": (lambda d: pd.Series([datetime.date(2020, 1, d)]), 1, 2),
    "lists": (lambda n: pl.Series([[n, None]]), BIG, BIG - 1),
    "rows": (lambda n: pl.Series(np.array([[n, 1]])), BIG, BIG - 1),
    "records": (lambda n: pa.array([{"a": [n, None]}]), BIG, BIG - 1),
    "dimensions": (lambda d: xr.DataArray(ONES, dims=d), ("x", "y"), ("y", "x")),
    "coordinates": (lambda c: xr.DataArray([1], {"x": [c]}), 1.0, 2.0),
    "dataset": (lambda c: xr.Dataset({"v": ("x", [1])}, {"x": [c]}), "a", "b"),
    "tree": (lambda n: xr.DataTree.from_dict({"a/b": xr.Dataset({"v": n})}), 1, 2),
    "unit": (lambda unit: ONES * unit, u.km, u.m),
    "masked record": (lambda m: np.ma.array(np.ones(1, "f4,i2"), mask=[(0, m)]), 0, 1),
    "subclass": (lambda n: having(ONES.view(Scaled), _scale=np.float32(n)), 1, 2),
    "tensor subclass": (lambda n: having(torch.ones(2).as_subclass(Tagged), s=torch.ones(n)), 1, 2),
    "wrapper": (lambda n: Wrapper(np.arange(n)), 1, 2),
    "h5py": (dataset, 1.0, 2.0),
}
VALUES = {
    "series name": (lambda n: pd.Series([1], name=n), "a", "b"),
    "index name": (lambda n: pd.DataFrame({"a": [1]}).rename_axis(n), "a", "b"),
    "label's type": (lambda n: pd.DataFrame({n: [1]}), 0, "0"),
    "nullable": (lambda t: pd.DataFrame({"a": [1]}, dtype=t), "Int64", "int64"),
    "attrs": (lambda n: having(pd.DataFrame({"a": [1]}), attrs={"n": n}), 1, 2),
    "metadata": (lambda n: pa.table({"a": [1]}, metadata={"n": n}), "1", "2"),
    "xarray attrs": (lambda n: xr.DataArray([1], attrs={"units": n}), "K", "C"),
    "table meta": (lambda n: Table({"a": [1]}, meta={"n": n}), 1, 2),
    "subclass's value": (lambda n: having(ONES.view(Scaled), scale=n), 1, 2),
    "stray bytes": (lambda path: {"w": ONES, "path": path}, "\udc80", "\udc81"),
    "wrapper's value": (Wrapper, 1, 2),
}


@pytest.mark.parametrize("name", [*ARRAYS, *VALUES])
def test_all_that_an_array_holds_counts(name):
    assert_told_apart(*(ARRAYS | VALUES)[name], by_digest=name in ARRAYS)


def test_a_wrapper_of_one_array_has_that_arrays_digest():
    assert sumscope.fingerprint(Wrapper(None)) == sumscope.fingerprint(np.ones(2))
