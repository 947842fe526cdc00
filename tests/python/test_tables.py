"""Columns and frames of pandas, Polars and Arrow go in, and come back with their labels."""

import datetime
import math
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from output_oracle import same

import sumscope
from sumscope import MissingValuesWarning

pytestmark = pytest.mark.filterwarnings("error")

BIG = 2**53 + 1
COLUMNS = {
    "region": ["west", None, "east", "west", "west"],
    "year": [2, 1, 1, 2, 1],
    "x": [1e100, 2.0, None, 1.0, -1e100],
    "n": [BIG, 1, 2, None, 4],
}


def arrow_backed(columns):
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


def nullable(columns):
    return pd.DataFrame({name: pd.array(cells) for name, cells in columns.items()})


def chunked(columns):
    whole = pa.table(columns)
    return pa.concat_tables([whole[:2], whole[2:]])


FRAMES = [nullable, arrow_backed, pl.DataFrame, pa.table, chunked, pa.record_batch]


def made(frame, *names):
    return frame({name: COLUMNS[name] for name in names})


def contents(x):
    """A frame's columns as lists, after those of its index if that has names."""
    if isinstance(x, pd.Series | pd.DataFrame):
        x = x.reset_index() if any(x.index.names) else pd.DataFrame(x)
        return {n: [None if pd.isna(v) else v for v in c.tolist()] for n, c in x.items()}
    return x.to_dict(as_series=False) if isinstance(x, pl.DataFrame) else x.to_pydict()


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_is_grouped_by_name(frame):
    x = made(frame, "x", "region", "n")
    with pytest.warns(MissingValuesWarning) as told:
        found = sumscope.grouped(x, "region")
    assert [each.message.count for each in told] == [2]
    assert type(found) is type(x)
    assert list(contents(found).items()) == [
        ("region", ["east", "west", None]),
        ("x", [0.0, 1.0, 2.0]),
        ("n", [2, BIG + 4, 1]),
    ]
    found = sumscope.grouped(frame(COLUMNS), ["region", "year"], "mean", skipna=True)
    assert {name: contents(found)[name] for name in ("region", "year", "n")} == {
        "region": ["east", "west", "west", None],
        "year": [1, 1, 2, 1],
        "n": [2.0, 4.0, float(BIG), 1.0],
    }


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("other", [nullable, pl.DataFrame, pa.table, dict])
def test_a_column_takes_keys_of_any_library(frame, other):
    for name, labels, totals in ("region", ["east", "west", None], [0, 1, 2]), ("n", None, None):
        found = sumscope.grouped(frame(COLUMNS)["x"], other(COLUMNS)[name], skipna=True)
        if isinstance(found, pd.Series):
            found = found.rename_axis("key")
        assert list(contents(found).values()) == [
            labels or [1, 2, 4, BIG, None],
            totals or [2, 0, -1e100, 1e100, 1],
        ]
    keys, totals = sumscope.grouped(np.ones(5), frame(COLUMNS)["region"])
    assert (keys.tolist(), totals.tolist()) == (["east", "west", None], [1, 3, 1])


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_runs_down_its_rows_with_each_column_in_its_type(frame):
    x = made(frame, "x", "n")
    for found, floats, integers in [
        (sumscope.cumsum(x, skipna=True), [1e100] * 4 + [3], [BIG + i for i in (0, 1, 3, 3, 7)]),
        (sumscope.rolling(x, 4, skipna=True), [1e100, -1e100], [BIG + 3, 7]),
        (sumscope.rolling(x, 6, skipna=True), [], []),
        (sumscope.segment_sum(x, [0, 2, 2, 0, 0], skipna=True), [1, 0, 2], [BIG + 4, 0, 3]),
    ]:
        assert type(found) is type(x)
        assert contents(found) == {"x": floats, "n": integers}
    across = sumscope.rolling(x, 2, axis=1, skipna=True)
    assert contents(across) == {"n": [1e100, 3, 2, 1, -1e100]}
    same(sumscope.sum(x, axis=0, skipna=True), [3.0, float(BIG + 7)])
    same(sumscope.mean(x["x"], skipna=True), 0.75)


@pytest.mark.parametrize("frame", FRAMES)
def test_an_index_by_name_onto_an_earlier_result(frame):
    x = made(frame, "year", "n")
    first = sumscope.segment_sum(x, "year", skipna=True)
    for old in first, np.array([[0], [7], [BIG]]):
        again = sumscope.segment_sum(x, "year", initial=old, skipna=True)
        assert contents(again) == {"n": [0, 14, 2 * BIG]}


@pytest.mark.parametrize("frame", FRAMES)
def test_integers_beyond_int64_stay_exact(frame):
    found = sumscope.cumsum(frame({"n": [2**63 - 1] * 3}))
    assert contents(found) == {"n": [(2**63 - 1) * i for i in (1, 2, 3)]}


def test_a_column_gives_a_column():
    days = pd.date_range("2020-01-01", periods=3, tz="UTC", name="day")
    x = pd.Series(np.float32([1, 2, 4]), days, name="x")
    check = pd.testing.assert_series_equal
    check(sumscope.cumsum(x), x.cumsum())
    check(sumscope.rolling(x, 2, round_to="f64"), x.rolling(2).sum()[1:])
    check(sumscope.grouped(x, x.index), x.groupby("day").sum(), check_freq=False)
    named = sumscope.cumsum(pl.Series("x", [1.0, 2.0]))
    assert (named.name, named.to_list()) == ("x", [1, 3])
    assert sumscope.cumsum(pa.array([1.0, 2.0])).equals(pa.array([1.0, 3.0]))
    assert sumscope.grouped(named, named).columns == ["x", "x_"]
    assert sumscope.grouped(pa.array([1.0]), ([1], [2])).column_names == ["key", "key_", "value"]


def test_pandas_gives_the_same_labels_for_its_own_groups():
    x = pd.DataFrame({"a": list("bab"), "b": [1.5, math.nan, 1.5], 0: [1.0, 2, 4], 1: [1, 2, 4]})
    x.columns.name = "field"
    for keys in ["a", "b"], ["a", x["b"].rename("c")]:
        expected = x.groupby(keys, dropna=False).sum(skipna=False)
        pd.testing.assert_frame_equal(sumscope.grouped(x, keys), expected)
    levels = x.set_index(["a", 1])[0]
    pd.testing.assert_series_equal(sumscope.grouped(levels, levels.index), levels.sort_index())
    numbers = x[[0, 1]]
    for keys in 1, list("xyx"):
        pd.testing.assert_frame_equal(sumscope.grouped(numbers, keys), numbers.groupby(keys).sum())


SIZES = ["small", None, "large", "small"]
ORDERED = pa.DictionaryArray.from_arrays(
    pa.array([0, None, 1, 0]), ["small", "large"], ordered=True
)


@pytest.mark.parametrize(
    ("keys", "declared"),
    [
        (pd.Categorical(SIZES, ["small", "unused", "large"]), True),
        (pl.Series(SIZES, dtype=pl.Enum(["small", "unused", "large"])), True),
        (pa.chunked_array([ORDERED[:1], ORDERED[1:]]), True),
        (pl.Series(SIZES, dtype=pl.Categorical), False),
        (pa.array(SIZES).dictionary_encode(), False),
        (pa.array(SIZES, pa.string_view()), False),
        (pd.Series(SIZES, dtype=object), False),
        (pd.Series(SIZES), False),
    ],
)
def test_categories_keep_a_declared_order(keys, declared):
    labels, totals = sumscope.grouped([1, 2, 4, 8], keys)
    expected = [("small", 9), ("large", 4)][:: 1 if declared else -1]
    assert list(zip(labels.tolist(), totals.tolist(), strict=True)) == [*expected, (None, 2)]


@pytest.mark.parametrize("frame", [nullable, pl.DataFrame, pa.table])
def test_keys_keep_their_type(frame):
    day = datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc)
    x = frame({"when": [day, None, day.replace(day=1)], "flag": [True] * 3, "x": [1.0, 2.0, 4.0]})
    found = contents(sumscope.grouped(x, ["when", "flag"]))
    assert found == {"when": [day.replace(day=1), day, None], "flag": [True] * 3, "x": [4, 1, 2]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_read_where_they_lie(frame):
    count = 200_000
    x = frame({"k": np.arange(count) % 3, "a": np.ones(count), "b": np.ones(count, np.float32)})
    sumscope.grouped(x[:9], "k")  # It may import something.
    tracemalloc.start()
    found = sumscope.grouped(x, "k", "mean")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert contents(found)["a"] == [1, 1, 1]
    assert np.asarray(found["b"]).dtype == np.float32
    assert peak < count


def test_a_nan_in_a_column_is_a_value():
    for column in pd.Series, pl.Series, pa.array:
        x = column(np.array([1, math.nan]))
        same(np.asarray(sumscope.cumsum(x)), [1, math.nan])
        same(np.asarray(sumscope.cumsum(x, skipna=True)), [1.0, 1])


@pytest.mark.parametrize("frame", FRAMES)
def test_mistakes_name_the_column(frame):
    with pytest.raises(ValueError, match="no column 'regoin'"):
        sumscope.grouped(frame(COLUMNS), ["year", "regoin"])
    with pytest.raises(TypeError, match="column 'region'"):
        sumscope.grouped(frame(COLUMNS), "year")


def test_pandas_rows_are_never_paired_against_their_labels():
    x = pd.Series([1.0, 2.0])
    for function in sumscope.grouped, sumscope.segment_sum:
        with pytest.raises(ValueError, match="different indexes"):
            function(x, pd.Series([0, 1], [1, 0]))


def test_diff_pairs_the_rows_of_two_files(tmp_path):
    a, b = tmp_path / "a.csv", tmp_path / "b.csv"
    a.write_text("shop,paid\nnorth,1.5\nsouth,2.25\n")
    b.write_text("shop,paid\nsouth,2.25\nnorth,1.5\n")
    assert not sumscope.diff(a, b).identical
    assert sumscope.diff(a, b, key="shop").identical
    with pytest.raises(TypeError, match="two files"):
        sumscope.diff(a, {}, key="shop")


def test_labels_that_would_misplace_a_result_are_refused():
    values = pd.Series([1.0, 2, 4, 8], [0, 1, 0, 1])
    keys = pd.Series([0, 0, 1, 1])
    twice = pd.DataFrame([[1, 10, 3]], columns=["k", "k", "v"])
    for call, cause in [
        (lambda: sumscope.rolling(values, 3), "repeats labels"),
        (lambda: sumscope.segment_sum(keys, keys, initial=pd.Series([1, 2], [1, 0])), "must be 0"),
        (lambda: sumscope.grouped(twice, "k"), "several columns named 'k'"),
        (lambda: sumscope.grouped(np.ones(4), [keys, keys.iloc[::-1]]), "different indexes"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(TypeError, match="must be a column"):
        sumscope.grouped([1.0, 2.0], {"a", "b"})


def test_times_keep_their_zone_in_another_library():
    days = pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02"]).tz_localize("Asia/Tokyo"))
    values = [1.0, 2.0]
    for keys in (
        sumscope.grouped(pl.Series(values), days)["key"].to_list(),
        sumscope.grouped(pa.array(values), days)["key"].to_pylist(),
        sumscope.grouped(pd.Series(values), pl.from_pandas(days)).index,
        sumscope.grouped(values, pa.array(days)).keys,
    ):
        assert [each.isoformat() for each in keys] == [each.isoformat() for each in days]


def test_the_index_in_an_arrow_table_is_no_data():
    table = pa.Table.from_pandas(pd.DataFrame({"v": [1.0, 2, 4]}, index=[10, 30, 5]))
    assert sumscope.sum(table) == 7
    assert sumscope.cumsum(table).to_pydict() == {"v": [1, 3, 7]}
