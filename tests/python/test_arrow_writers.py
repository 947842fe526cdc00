"""Parquet and Arrow files as pyarrow, pandas and Polars write them, through the command line."""

import datetime
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from program import document, listing, run


def write_ipc(table, path, opener, compression=None):
    with opener(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as out:
        out.write_table(table, max_chunksize=33_333)


def as_pandas(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


WRITERS = {
    "pyarrow parquet": lambda t, p: pq.write_table(t, p, row_group_size=33_333),
    "no statistics": lambda t, p: pq.write_table(t, p, write_statistics=False, compression="zstd"),
    "pyarrow file": lambda t, p: write_ipc(t, p, pa.ipc.new_file, "zstd"),
    "pyarrow stream": lambda t, p: write_ipc(t, p, pa.ipc.new_stream),
    "pandas parquet": lambda t, p: as_pandas(t).to_parquet(p),
    "pandas feather": lambda t, p: as_pandas(t).to_feather(p),
    "polars parquet": lambda t, p: pl.from_arrow(t).write_parquet(p),
    "polars file": lambda t, p: pl.from_arrow(t).write_ipc(p),
    "polars stream": lambda t, p: pl.from_arrow(t).write_ipc_stream(p, compression="lz4"),
}
each_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@pytest.fixture
def saved(tmp_path):
    def save(columns, name="t", write=pq.write_table):
        write(columns if isinstance(columns, pa.Table) else pa.table(columns), tmp_path / name)
        return tmp_path / name

    return save


def sums(path, *options):
    found = document("sum", path, *options)["inputs"]
    return {entry["name"]: entry for entry in found}


@pytest.fixture(scope="module")
def numbers():
    """A column of each type with nulls, and the true sum and count of the rest."""
    random, n = np.random.default_rng(1), 70_001
    arrays = {"bool": random.random(n) < 0.5}
    for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)):
        arrays[name] = random.integers(np.iinfo(name).min, np.iinfo(name).max, n, name, True)
    for name in ("float16", "float32", "float64"):
        arrays[name] = random.normal(size=n).astype(name)
    absent = (random.random(n) < 0.1) & (np.arange(n) > 40_000)
    table = pa.table({name: pa.array(x, mask=absent) for name, x in arrays.items()})
    present = {name: x[~absent].tolist() for name, x in arrays.items()}
    return table, {name: sum(map(Fraction, x)) for name, x in present.items()}, int(absent.sum())


@each_writer
def test_every_numeric_type_with_nulls(write, numbers, saved):
    table, truths, nulls = numbers
    path = saved(table, write=write)
    found = sums(path, "--round-to", "f64")
    assert list(found) == table.column_names
    for name, truth in truths.items():
        assert found[name]["skipped"] == nulls
        assert float.fromhex(found[name]["results"][0]["hex"]) == float(truth), name
    for name in ("int64", "uint64"):
        assert int(run("sum", path, "--select", name).stdout) == truths[name]


@each_writer
def test_the_writers_agree(write, saved):
    noon = datetime.datetime(2024, 1, 5, 12)
    table = pa.table(
        {
            "word": ["a", None, "", "longer than twelve bytes"],
            "kind": pa.array(["x", "y", None, "x"]).dictionary_encode(),
            "day": [noon.date(), None, noon.date(), noon.date()],
            "when": pa.array([noon, None, noon, noon], pa.timestamp("us", "Europe/Oslo")),
            "price": [Decimal("1.10"), None, Decimal("-0.01"), Decimal("5.00")],
            "list": [[1.5, None], [], None, [2.0]],
            "record": [{"a": 1, "b": "q"}, None, {"a": None, "b": None}, {"a": 2, "b": ""}],
            "x": [0.1, None, -0.0, math.inf],
        }
    )
    report = document("diff", saved(table, "a"), saved(table, "b", write))
    assert report["headline"] == "Every bit is the same."


OTHER_NAN = np.array([0x7FF8000000000001], np.uint64).view(np.float64)
CHANGES = {
    "word": (["a"], ["b"]),
    "empty or null": (["a", ""], ["a", None]),
    "null or zero": ([1.0, None], [1.0, 0.0]),
    "time": (pa.array([1], pa.timestamp("ns")), pa.array([2], pa.timestamp("ns"))),
    "zone": (pa.array([1], pa.timestamp("ms", "UTC")), pa.array([1], pa.timestamp("ms"))),
    "unit": (pa.array([1], pa.duration("s")), pa.array([1], pa.duration("ms"))),
    "decimal": ([Decimal("1" * 30 + ".01")], [Decimal("1" * 30 + ".02")]),
    "bytes": ([b"\xff\0"], [b"\xff"]),
    "long list": ([[0.1] * 999 + [1.0]], [[0.1] * 999 + [1 + 2**-52]]),
    "cut of a list": ([["a", "b"]], [['a", "b']]),
    "nan": ([np.array([np.nan])], [OTHER_NAN]),
    "record": ([{"a": 1}, None], [{"a": 1}, {"a": None}]),
    "map": [pa.array([[("k", v)]], pa.map_(pa.string(), pa.int8())) for v in (1, 2)],
}


@pytest.mark.parametrize(("a", "b"), CHANGES.values(), ids=CHANGES)
def test_no_change_goes_unseen(a, b, saved):
    first = saved({"c": a}, "a")
    assert document("diff", first, first)["verdict"] == "identical"
    report = document("diff", first, saved({"c": b}, "b"), status=1)
    assert report["verdict"] == "inconclusive"
    (value,) = report["values"]
    assert value["name"].split()[0] == "c"
    assert value["a"] != value["b"]


def test_what_cannot_be_read_is_never_identical(saved):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1.5])])
    path = saved({"u": union, "x": [1.0]}, write=WRITERS["pyarrow file"])
    assert "Not compared: 'u'" in document("diff", path, path, status=1)["evidence"][-1]
    assert "cannot cover 'u'" in run("fingerprint", path, status=2).stderr
    noted = [pa.table({"x": [1.0]}, metadata={"seed": seed}) for seed in "12"]
    report = document("diff", saved(noted[0], "a"), saved(noted[1], "b"), status=1)
    assert report["values"] == [{"name": "@seed", "a": "1", "b": "2"}]


def test_a_digest_is_that_of_the_arrays_and_covers_nulls(saved, tmp_path):
    arrays = {"x": np.array([1.5, 0]), "n": np.array([3, 4], np.int16)}
    np.savez(tmp_path / "t.npz", **arrays)
    assert listing(saved({**arrays, "word": ["a", "b"]})) == listing(tmp_path / "t.npz")
    np.savez(tmp_path / "t.npz", **{"x": arrays["x"], "x (nulls)": [False, True]})
    assert listing(saved({"x": [1.5, None]})) == listing(tmp_path / "t.npz")
    assert (
        "cannot cover 'v'"
        in run("fingerprint", saved({**arrays, "v": [[1.0], []]}), status=2).stderr
    )


def test_decimals_dictionaries_and_extensions(saved, tmp_path):
    path = saved(
        {
            "whole": pa.array([Decimal(10**18 - 1), Decimal(2)], pa.decimal128(18)),
            "price": [Decimal("0.10"), Decimal("0.20")],
            "coded": pa.DictionaryArray.from_arrays([1, 0], [None, 2.5]),
        },
        write=WRITERS["pyarrow file"],
    )
    assert int(run("sum", path, "--select", "whole").stdout) == 10**18 + 1
    assert run("sum", path, "--select", "coded", "--op", "mean").stdout.split() == ["2.5"]
    said = run("sum", path, "--select", "price", status=2).stderr
    assert "cannot sum 'price' (decimals with 2 places)" in said
    months = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M"), "x": [1, 2]})
    months.to_parquet(tmp_path / "months")
    assert list(sums(tmp_path / "months")) == ["x"]


@pytest.mark.parametrize("writer", ["pyarrow parquet", "polars parquet", "polars file"])
def test_embeddings_are_matrices(writer, saved):
    x = np.random.default_rng(2).integers(-99, 99, (3000, 48)).astype(np.float32)
    path = saved({"e": pa.FixedSizeListArray.from_arrays(x.ravel(), 48)}, write=WRITERS[writer])
    for axis in (0, 1):
        (result,) = sums(path, "--axis", axis)["e"]["results"]
        assert [float.fromhex(h) for h in result["hex"]] == x.astype(int).sum(axis).tolist()


@pytest.mark.parametrize(
    "index",
    [pd.Index([9, 2, 5]), pd.Index([9, 2, 5], name="id"), pd.RangeIndex(12, 0, -4, name="id")],
)
def test_an_index_is_summed_only_by_name(index, tmp_path):
    path, other = tmp_path / "a", tmp_path / "b"
    pd.DataFrame({"x": [1.5, 2, 3]}, index).to_parquet(path)
    assert list(sums(path)) == ["x"]
    name = index.name or "__index_level_0__"
    assert int(run("sum", path, "--select", name).stdout) == sum(index)
    pd.DataFrame({"x": [1.5, 2, 3]}, index + 1).to_parquet(other)
    assert document("diff", path, other, status=1)["differing"] == 3


def test_two_group_bys_are_paired_by_key(tmp_path):
    random = np.random.default_rng(3)
    rows = {"k": [f"c{k}" for k in random.integers(0, 5000, 10**5)], "x": random.random(10**5)}
    by_pandas = pd.DataFrame(rows).groupby("k").sum()
    by_pandas.to_parquet(tmp_path / "a")
    by_arrow = pl.from_arrow(pa.table(rows).group_by("k").aggregate([("x", "sum")]))
    by_arrow.rename({"x_sum": "x"}).write_parquet(tmp_path / "b")
    report = document("diff", tmp_path / "a", tmp_path / "b", status=1)
    assert report["reordered"]
    assert "--key 'k'" in report["try_next"][0]
    report = document("diff", tmp_path / "a", tmp_path / "b", "--key", "k", status=1)
    plain = dict(by_arrow.select("k", "x_sum").iter_rows())
    differing = [k for k, x in by_pandas["x"].items() if x.hex() != plain[k].hex()]
    assert (report["verdict"], report["differing"]) == ("rounding-sized", len(differing))
    assert report["tensors"][0]["first"]["key"] == f"'{differing[0]}'"


def test_rows_of_every_kind_move_with_their_key(saved):
    table = pa.table(
        {
            "k": [5, None, 2**60, 1],
            "word": ["a", None, "ccc", ""],
            "x": [None, 1.0, 2.0, None],
            "e": pa.array([[1, 2], [3, None], [5, 6], [7, 8]], pa.list_(pa.int8(), 2)),
        }
    )
    a, b = saved(table, "a"), saved(table.take([2, 0, 3, 1]), "b", WRITERS["pyarrow stream"])
    assert "the same rows" in document("diff", a, b, status=1)["headline"]
    assert document("diff", a, b, "--key", "k")["verdict"] == "identical"
    report = document("diff", a, saved(table.take([3, 1]), "c"), "--key", "k", status=1)
    assert report["rows"]["only_in_a"] == ["5", str(2**60)]
    assert (report["differing"], report["values"]) == (0, [])


@pytest.mark.parametrize("opener", [pa.ipc.new_file, pa.ipc.new_stream])
def test_a_file_too_large_to_keep_unpacked(opener, saved):
    n = 5_000_000
    table = pa.table({"i": np.arange(n), "x": pa.array(np.ones(n), mask=np.arange(n) == n - 9)})
    found = sums(saved(table, write=lambda t, p: write_ipc(t, p, opener, "lz4")))
    assert [float.fromhex(found[name]["results"][0]["hex"]) for name in "ix"] == [
        n * (n - 1) // 2,
        n - 1,
    ]
    assert found["x"]["skipped"] == 1


def test_damage_is_an_error(saved):
    x = {"x": np.arange(1000.0)}
    options = {"write_page_checksum": True, "compression": None, "use_dictionary": False}
    path = saved(x, write=lambda t, p: pq.write_table(t, p, **options))
    path.write_bytes(path.read_bytes().replace(np.float64(500).tobytes(), bytes(8)))
    assert "CRC" in run("sum", path, status=2).stderr
    path = saved(x, write=WRITERS["pyarrow stream"])
    path.write_bytes(path.read_bytes() * 2)
    assert "more follows the end of the stream" in run("sum", path, status=2).stderr


@each_writer
def test_a_table_with_no_rows(write, saved):
    path = saved({"x": pa.array([], pa.float64()), "k": pa.array([], pa.string())}, write=write)
    assert run("sum", path).stdout.split() == ["0"]
    assert document("diff", path, path, "--key", "k")["rows"]["paired"] == 0
