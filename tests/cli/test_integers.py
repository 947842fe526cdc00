"""Integers of any width sum exactly. The oracle is Python's integers and fractions."""

import math
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from harness import (
    PROGRAM,
    analysis,
    document,
    exactly,
    findings,
    lines,
    nearest,
    row,
    run,
    saved,
    strategies,
)

TYPES = ["bool", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i8"]
LONG = np.array([2**53 + 1, -(2**53), 2**62 + 3, -(2**62)], np.int64)
WIDE_LONG_DOUBLE = pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="not x86's")


def anywhere_in(dtype, shape, seed=1):
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return rng.random(shape) < 0.5
    native = np.dtype(dtype).newbyteorder("=")
    limits = np.iinfo(native)
    return rng.integers(limits.min, limits.max, shape, native, endpoint=True).astype(dtype)


def variance(values, ddof=0):
    mean = Fraction(sum(values)) / len(values)
    return sum((v - mean) ** 2 for v in values) / (len(values) - ddof)


def root(x):
    """Close enough to the true root that it rounds the same way."""
    return Fraction(2 * math.isqrt(x.numerator * 4**200 // x.denominator) + 1, 2**201) if x else x


def results(*args):
    (entry,) = document("sum", *args)["inputs"]
    return [exactly(h) for h in np.ravel(entry["results"][0]["hex"])]


def test_a_million_bytes(tmp_path):
    path = saved(tmp_path, np.full(1_000_001, 255, np.uint8))
    done = run("sum", path)
    assert (done.stdout, done.stderr) == ("255000255\n", "")
    assert run("sum", path, "--op", "mean").stdout == "255\n"
    assert run("sum", path, "--strategy", "naive").stdout == "255000255\n"
    assert run("sum", path, "--round-to", "f32").stdout == "2.5500026e+08\n"
    assert run("sum", path, "--convert", "f32").stdout == "2.5500026e+08\n"
    in_f32 = np.cumsum(np.full(1_000_001, 255, np.float32))[-1]
    assert results(path, "--strategy", "naive", "--accumulate", "f32") == [Fraction(float(in_f32))]
    entry = analysis(path, *strategies("exact", "numpy"))
    assert entry["exact"] == row(entry, "exact")["value"] == "255000255"


@pytest.mark.parametrize("dtype", TYPES)
def test_sums_are_exact_whole_and_along_each_axis(tmp_path, dtype):
    x = anywhere_in(dtype, (70, 3, 401))
    path = saved(tmp_path, x)
    exact = x.astype(object)
    done = run("sum", path)
    assert (done.stdout, done.stderr) == (f"{int(exact.sum())}\n", "")
    for axis in range(3):
        expected = lines(map(int, exact.sum(axis).ravel()))
        assert run("sum", path, "--axis", axis).stdout == expected
    for more, expected in [([], [exact.sum()]), (["--axis", "0"], exact.sum(0).ravel())]:
        piped = subprocess.run(
            [PROGRAM, "sum", "-", *more], input=path.read_bytes(), capture_output=True, check=True
        )
        assert piped.stdout.decode() == lines(map(int, expected))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "u8"])
def test_statistics_are_rounded_once(tmp_path, dtype):
    x, y = anywhere_in(dtype, (50, 4)), anywhere_in(dtype, (50, 4), seed=2)
    path, other = saved(tmp_path, x), saved(tmp_path, y, "y.npy")
    for axis, xs, ys in [
        ([], [x.ravel().tolist()], [y.ravel().tolist()]),
        (["--axis", 0], x.T.tolist(), y.T.tolist()),
        (["--axis", 1], x.tolist(), y.tolist()),
    ]:
        for words, truths in [
            (["mean"], [Fraction(sum(v), len(v)) for v in xs]),
            (["var", "--ddof", 1], [variance(v, 1) for v in xs]),
            (["norm"], [root(Fraction(sum(each * each for each in v))) for v in xs]),
            (["std"], [root(variance(v)) for v in xs]),
            (
                ["dot", "--with", other],
                [np.dot(*np.array(p, object)) for p in zip(xs, ys, strict=True)],
            ),
        ]:
            expected = [nearest(Fraction(t), "f64") for t in truths]
            assert results(path, *axis, "--op", *words) == expected


def test_what_rounding_the_inputs_would_lose(tmp_path):
    stamps = saved(tmp_path, np.array([1, 2, 3, 6], np.int64) + 1_700_000_000_000_000_000)
    assert run("sum", stamps, "--op", "var").stdout == "3.5\n"
    assert analysis(stamps, "--op", "var")["exact"] == "3.5"
    path = saved(tmp_path, LONG, "long.npy")
    for words in ([], ["--strategy", "reference"], ["--round-to", "f16"], ["--at", "shuffle=1"]):
        assert run("sum", path, *words).stdout == "4\n"
    # These two ask for floats.
    naive = run("sum", path, "--strategy", "naive")
    assert naive.stdout == "0\n"
    assert "f64 cannot hold 2" in naive.stderr
    converted = run("sum", path, "--convert", "f64")
    assert converted.stdout == "0\n"
    assert "the true sum of the finite values is 4" in converted.stderr


def test_a_dot_product_of_integers_and_floats(tmp_path):
    counts = saved(tmp_path, np.array([255, 0, 3], np.uint8), "counts.npy")
    weights = saved(tmp_path, np.array([0.1, -1, 0.3], np.float32), "weights.npy")
    truth = 255 * Fraction(float(np.float32(0.1))) + 3 * Fraction(float(np.float32(0.3)))
    assert results(counts, "--op", "dot", "--with", weights) == [nearest(truth, "f64")]
    assert results(weights, "--op", "dot", "--with", counts) == [nearest(truth, "f32")]
    matrix = saved(tmp_path, np.ones((3, 4), np.int8))
    long = saved(tmp_path, LONG, "long.npy")
    assert results(matrix, "--op", "dot", "--with", long, "--axis", 1) == [4, 4, 4]
    infinite = saved(tmp_path, np.array([np.inf, 1, 1, 1]), "infinite.npy")
    assert run("sum", long, "--op", "dot", "--with", infinite).stdout == "inf\n"
    zero = saved(tmp_path, np.array([0]), "zero.npy")
    minus = saved(tmp_path, np.array([-1]), "minus.npy")
    assert run("sum", zero, "--op", "dot", "--with", minus).stdout == "0\n"


def test_json_has_every_digit(tmp_path):
    path = saved(tmp_path, np.array([[2**64 - 1, 1], [2**64 - 2, 2]], np.uint64))
    (entry,) = document("sum", path)["inputs"]
    (found,) = entry["results"]
    assert (entry["dtype"], entry["source_type"], found["integer"]) == ("f64", "u64", True)
    assert int(found["value"]) == 2**65
    assert exactly(found["hex"]) == 2**65
    (entry,) = document("sum", path, "--axis", 0)["inputs"]
    assert entry["results"][0]["value"] == [str(2**65 - 3), "3"]
    (entry,) = document("sum", path, "--round-to", "f64")["inputs"]
    assert "integer" not in entry["results"][0]
    assert entry["results"][0]["value"] == "3.6893488147419103e+19"


def test_studies_go_by_the_stored_integers(tmp_path):
    path = saved(tmp_path, LONG)
    entry = analysis(path)
    assert entry["exact"] == "4"
    for name in ("exact", "reference"):
        assert (row(entry, name)["value"], row(entry, name)["error"]) == ("4", "0")
    naive = row(entry, "naive")
    assert (naive["value"], naive["error"], naive["bound"]) == ("0", "-4", None)
    split = entry["diagnosis"]["error_split"]
    assert (split["input"], split["accumulation"]) == ("-4", "0")
    assert "f64 cannot hold 2 of the values" in findings(entry)["input"]
    done = run("analyze", path)
    assert (done.stdout + done.stderr).count("f64 cannot hold") == 1
    assert "exactly 0" not in findings(entry)["condition"]
    for words in (["sweep", "--over", "shuffle=1,2"], ["advise"], ["explain", "--value", 4]):
        (entry,) = document(words[0], path, *words[1:])["inputs"]
        assert entry["exact"] == "4"
        assert all((r["value"] == "4") == (r["error"] == "0") for r in entry["results"])
    columns = saved(tmp_path, np.stack([LONG, LONG + 1], 1), "columns.npy")
    assert row(analysis(columns, "--axis", 0), "exact")["value"] == ["4", "8"]
    odd = saved(tmp_path, np.array([2**63 - 1] * 3), "odd.npy")
    assert f"true sum: {3 * (2**63 - 1)}\n" in run("analyze", odd).stdout
    entry = analysis(odd, *strategies("exact", "naive"))
    assert (row(entry, "exact")["value"], row(entry, "exact")["error"]) == (entry["exact"], "0")
    assert row(entry, "naive")["error"] == "3"
    assert "off by 3" in findings(entry)["split"]
    said = " ".join(run("explain", odd, "--value", 3 * (2**63 - 1)).stdout.split())
    assert "but exact does" in said
    assert "A library adds those as integers" in said


@pytest.mark.parametrize(
    "values",
    [
        [9007199254740993, 1],
        [9007199254740993, -9007199254740992],
        [255] * 1001 + [254745000],
        [999999999999999] * 11,
        [2**64 - 1, 2**64 - 1, -7],
        [10**40 + 1, 5, -(3**90)],
    ],
)
def test_whole_numbers_in_text(values):
    text = lines(values)
    assert run("sum", "-", stdin=text).stdout == f"{sum(values)}\n"
    assert analysis("-", stdin=text)["exact"] == str(sum(values))
    (entry,) = document("sum", "-", "--op", "var", stdin=text)["inputs"]
    assert exactly(entry["results"][0]["hex"]) == nearest(variance(values), "f64")


def test_text_that_is_not_whole_is_read_as_floats():
    assert run("sum", "-", stdin="9007199254740993\n0.5\n").stdout == "9007199254740992\n"
    assert run("sum", "-", stdin="1e100\n1e100\n").stdout == "2e+100\n"
    assert run("sum", "-", stdin="9007199254740993\ninf\n").stdout == "inf\n"
    assert run("sum", "-", "--dtype", "f64", stdin="9007199254740993\n0\n").stdout.endswith("992\n")
    table = "a,b\n9007199254740993,1\n2,9007199254740993.00\n"
    assert run("sum", "-", "--axis", 1, stdin=table).stdout == lines([2**53 + 2, 2**53 + 3])


@WIDE_LONG_DOUBLE
def test_long_doubles_are_not_rounded_first(tmp_path):
    x = np.random.default_rng(3).normal(size=(40, 3)).astype(np.longdouble) / 3
    x[-1] = -x[:-1].sum(0)
    path = saved(tmp_path, x)
    columns = [[Fraction(*v.as_integer_ratio()) for v in column] for column in x.T]
    assert results(path) == [nearest(sum(map(sum, columns)), "f64")]
    assert results(path, "--axis", 0) == [nearest(sum(c), "f64") for c in columns]
    assert results(path, "--axis", 0, "--op", "var") == [
        nearest(variance(c), "f64") for c in columns
    ]


@WIDE_LONG_DOUBLE
def test_long_doubles_beyond_the_range_of_f64(tmp_path):
    huge = np.longdouble(2) ** 5000
    path = saved(tmp_path, np.array([[huge, 1], [-huge, 2]]))
    assert run("sum", path).stdout == "3\n"
    assert analysis(path)["exact"] == "3"
    assert "--convert f64" in run("sum", path, "--axis", 0, status=2).stderr
    assert run("sum", saved(tmp_path, np.array([huge, -np.inf]))).stdout == "-inf\n"
