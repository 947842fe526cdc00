"""The studies of prefix, window and keyed operations."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import bits, document, saved, spread
from output_oracle import along, groups, prefixes, same, windows

import sumscope

X = spread((200, 3))
KEYS = np.arange(200) * 7 % 5 - 2
ASKED = {
    "cumsum": ({"op": "cumsum", "axis": 0}, prefixes, "sum"),
    "window": ({"op": "std", "window": 20, "axis": 0}, partial(windows, length=20), "std"),
    "by": ({"op": "mean", "by": KEYS}, partial(groups, keys=KEYS, labels=range(-2, 3)), "mean"),
}


@pytest.mark.parametrize("name", ASKED)
def test_analyze_is_the_commands(name, tmp_path):
    asked, cut, op = ASKED[name]
    report = sumscope.analyze(X, ["naive", "exact"], **asked)
    same(report["exact"].value, along(X, 0, cut, op, "f32").astype(float))
    assert (
        report["exact"].overall.correctly_rounded == 1 > report["naive"].overall.correctly_rounded
    )
    assert report["exact"].keys == ([-2, -1, 0, 1, 2] if name == "by" else None)
    assert (report.recommended, report.condition_number) == (["exact"], None)
    assert report.findings
    assert "naive" in str(report)
    assert "<table" in report._repr_html_()
    files = {"by": saved(tmp_path, KEYS, "keys.npy")}
    options = [f"--{key}={files.get(key, value)}" for key, value in asked.items()]
    done = document("analyze", saved(tmp_path, X), "--strategy=naive", "--strategy=exact", *options)
    theirs, ours = done["inputs"][0], report.to_dict()["inputs"][0]
    assert [r["hex"] for r in ours["results"]] == [r["hex"] for r in theirs["results"]]
    assert ours["diagnosis"]["wrong"] == theirs["diagnosis"]["wrong"]


@pytest.mark.parametrize("name", ASKED)
def test_the_code_of_advise_runs(name):
    asked, cut, op = ASKED[name]
    advice = sumscope.advise(X[:, 0], max_ulp=0.5, strategies="exact", **asked)
    assert advice.best.strategy == "exact"
    scope = {}
    exec(advice.code, scope)
    (function,) = [each for each in scope.values() if callable(each)]
    found = function(X[:, 0], KEYS).values if name == "by" else function(X[:, 0])
    assert bits(found) == bits(along(X[:, 0], 0, cut, op, "f32"))


def test_sweep():
    report = sumscope.sweep(X, {"shuffle": range(4)}, ["naive", "exact"], by=KEYS, timing_seconds=0)
    assert report.distinct == {"naive": 4, "exact": 1}
    assert report["exact"].value.shape == (5, 3)
    over = {"threads": [1, 4]}
    report = sumscope.sweep(X, over, "threads-static", op="cumsum", timing_seconds=0)
    assert report.moved_by == {"threads-static": ["threads"]}
    assert report["threads-static"].value.shape == (600,)
    with pytest.raises(ValueError, match="shuffle is not for windows"):
        sumscope.sweep(X, {"shuffle": range(2)}, "naive", window=2)


def libraries(report):
    return [match.library for match in report.matches if match.library]


def test_explain_names_the_library():
    x = spread(200, np.float64)
    totals = np.cumsum(x)
    for value in totals, {-1: totals[-1], 150: totals[150]}:
        assert "NumPy's cumsum" in libraries(sumscope.explain(x, value, op="cumsum"))
    means = pd.Series(x).rolling(9).mean()[8:]
    assert libraries(sumscope.explain(x, means, op="mean", window=9)) == ["pandas' rolling"]
    frame = pd.DataFrame({"k": np.array(list("abcde"))[KEYS], "x": x})
    sums = frame.groupby("k")["x"].sum()
    for value in sums, sums.to_dict(), sumscope.grouped(x, frame["k"], "sum", "pandas"):
        assert "pandas' groupby" in libraries(sumscope.explain(frame, value, by="k"))


def test_explain_says_what_it_needs():
    with pytest.raises(ValueError, match=r"as in value=\{17: V\}"):
        sumscope.explain(X, 1.0, op="cumsum")
    with pytest.raises(ValueError, match="one array at a time"):
        sumscope.explain({"a": X, "b": X}, {"a": {0: 1}, "b": {0: 1}}, op="cumsum")


def test_a_frame_is_studied_down_its_rows_with_its_keys():
    x = pl.DataFrame({"a": ["u", None, "u"], "b": [2, 2, 1], "x": [1.0, 2, 4], "y": [8.0, 0, 0]})
    report = sumscope.analyze(x, "exact", by=["a", "b"])
    assert report.to_dict()["inputs"][0]["by"] == ["a", "b"]
    assert report["exact"].keys == [["u", 1], ["u", 2], [None, 2]]
    assert report["exact"].value.tolist() == [[4, 0], [1, 8], [2, 0]]
    assert sumscope.analyze(x["x", "y"], "exact", window=3)["exact"].value.tolist() == [[7, 8]]


def test_a_window_longer_than_the_data_has_no_outputs():
    report = sumscope.analyze(X[:, 0], "exact", window=201)
    assert all(result.value.shape == (0,) for result in report.results)
    assert any("no outputs" in note for note in report.notes)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"window": 0}, "window must be 1 or more"),
        ({"window": 2, "by": KEYS}, "not both"),
        ({"window": 2, "op": "cumsum"}, "window= is for"),
        ({"by": KEYS[1:]}, "199 keys"),
    ],
)
def test_bad_questions(asked, message):
    for study in sumscope.analyze, sumscope.sweep, sumscope.advise:
        with pytest.raises(ValueError, match=message):
            study(X, **asked)
    with pytest.raises(ValueError, match=message):
        sumscope.explain(X, ["0=1"], **asked)


def test_the_assertion_refuses_cumsum():
    with pytest.raises(ValueError, match="op must be 'sum' or 'mean'"):
        sumscope.testing.assert_close_to_exact(np.cumsum(X), X, op="cumsum")


def test_columns_of_two_types_are_not_studied_as_one():
    x = pd.DataFrame({"a": X[:, 0], "n": np.arange(200)})
    with pytest.raises(TypeError, match="'a' in f32 and 'n' in f64"):
        sumscope.advise(x, op="cumsum", max_ulp=1)


DAYS = pd.to_datetime(["2024-03-02", "2024-03-01", None, "2024-02-01", "2023-01-01"])


@pytest.mark.parametrize(
    "labels",
    [["b", "a,b", None, "None", "c"], [7, 3, 9, 1, 0], DAYS, DAYS.tz_localize("Asia/Tokyo")],
    ids=["words", "integers", "days", "zoned"],
)
def test_explain_pairs_values_by_their_keys(labels):
    x = pd.DataFrame(X[:, :2].astype(float) / 3, columns=["a", "b"])
    x["k"] = pd.Series(labels).take(KEYS + 2).reset_index(drop=True)
    sums = x.groupby("k", sort=False, dropna=False).sum()
    assert "pandas' groupby" in libraries(sumscope.explain(x, sums[["b", "a"]], by="k"))
    for value in sums["a"], sums["a"].to_dict(), sums["a"].reset_index():
        assert "pandas' groupby" in libraries(sumscope.explain(x[["k", "a"]], value, by="k"))
    other = pl.from_pandas(x)
    found = sumscope.explain(other, sumscope.grouped(other, "k").reverse(), by="k")
    assert "exact" in [match.strategy for match in found.matches]
    with pytest.raises(ValueError, match="is no key"):
        sumscope.explain(x, sums.rename(index=lambda _: "stray"), by="k")


def test_explain_takes_a_rolling_result_as_its_library_gives_it():
    x = pd.DataFrame(X[:, :2].astype(float) / 3, columns=["a", "b"])
    sums = x.rolling(5).sum()
    assert libraries(sumscope.explain(x, sums[["b", "a"]], window=5)) == ["pandas' rolling"]
    with pytest.raises(ValueError, match="different indexes"):
        sumscope.explain(x, sums[4:].iloc[::-1], window=5)
    for seed in range(6):
        y = np.random.default_rng(seed).standard_normal(2000)
        for value in pd.Series(y).rolling(50).std(), pl.Series(y).rolling_std(50):
            found = sumscope.explain(y, value, op="std", window=50, ddof=1)
            assert found.verdict == "rounding_size"
        assert sumscope.explain(y, value, op="std", window=50).verdict == "too_far"
