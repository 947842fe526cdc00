"""--missing. The oracle is a mask made by NumPy, and Python's fractions."""

import math
import re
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
    run,
    saved,
    true_sum,
)


def summed(*args, **options):
    (entry,) = document("sum", *args, **options)["inputs"]
    return entry


def values_of(entry):
    found = np.ravel(entry["results"][0]["hex"])
    return [None if h == "nan" else exactly(h) for h in found]


def field(dtype, shape=(30, 5, 400)):
    """Temperatures with holes, and with land that is missing at all times."""
    rng = np.random.default_rng(1)
    x = rng.normal(280, 5, shape).astype(dtype)
    absent = rng.random(shape) < 0.2
    absent[:, 1, :7] = True
    x[absent] = -999
    return x, absent


@pytest.mark.parametrize(
    ("dtype", "code", "neighbour"),
    [
        ("f2", "-999.9", -999.5),
        ("f4", "-999.9", -999.90009),
        (">f4", "9.96921e36", 9.969211e36),
        ("f8", "-999.9", float(np.float32(-999.9))),
        ("f8", "nan", 0),
        ("f4", "-inf", -3e38),
        ("i1", "-128", 127),
        ("u2", "65535", 65534),
        ("i4", "-9.99e2", 999),
        ("i8", str(2**53 + 1), 2**53),
        ("i8", str(-(2**63) + 2), -(2**63) + 1),
        ("u8", str(2**64 - 1), 2**64 - 2),
        ("g", "-999.9", -999.875),
    ],
)
def test_a_code_matches_in_the_stored_type(tmp_path, dtype, code, neighbour):
    stored = int(Fraction(code)) if np.dtype(dtype).kind in "iu" else code
    x = np.array([stored, 3, neighbour, stored, 4], object).astype(dtype)
    for more in ([], ["--convert", "f16"]):
        entry = summed(saved(tmp_path, x), "--missing", code, *more)
        assert (entry["count"], entry["skipped"], entry["shape"]) == (3, 2, [3])
    entry = summed(saved(tmp_path, x), "--missing", code, "--op", "mean", "--round-to", "f64")
    rest = x[[1, 2, 4]].astype("f8" if dtype == "g" else dtype)
    assert values_of(entry) == [nearest(true_sum(rest) / 3, "f64")]


def test_a_code_that_the_type_cannot_hold_matches_nothing(tmp_path):
    for x, codes in [
        (np.array([255, 25, 0], np.uint8), ["-1", "-999", "25.5", "511", "nan", "1e-999"]),
        (np.array([np.inf, 0, 1], np.float16), ["1e20", "1e-20", "1e99999"]),
    ]:
        assert summed(saved(tmp_path, x), *[f"--missing={c}" for c in codes])["skipped"] == 0
    assert "not a number" in run("sum", tmp_path / "x.npy", "--missing", "NA", status=2).stderr


def test_small_types(tmp_path):
    raw = tmp_path / "x.bin"
    # 1, NaN, 448 and -0 in f8e4m3. In f4e2m1: -0, 1.5, -6, 6, -4, 6, 0 and -0.
    raw.write_bytes(bytes([0x38, 0x7F, 0x7E, 0x80]))
    words = ["sum", raw, "--format", "raw", "--dtype"]
    assert run(*words, "f8e4m3", "--missing", "nan", "--missing", 448).stdout == "1\n"
    assert run(*words, "f4e2m1", "--missing", 6).stdout == "-8.5\n"
    assert run(*words, "f4e2m1", "--missing", 0, "--op", "mean").stdout == "0.7\n"
    flags = saved(tmp_path, np.array([True, False, True]))
    assert run("sum", flags, "--missing", 0, "--op", "mean").stdout == "1\n"


def test_every_kind_of_input(tmp_path):
    x, absent = field("f4")
    expected = [nearest(true_sum(x[~absent]) / int((~absent).sum()), "f32")]
    np.savez_compressed(tmp_path / "x.npz", x=x)
    for path in (saved(tmp_path, x), saved(tmp_path, x.T, "t.npy"), tmp_path / "x.npz"):
        for strategy in ("exact", "reference"):
            entry = summed(path, "--missing", -999, "--op", "mean", "--strategy", strategy)
            assert (values_of(entry), entry["skipped"]) == (expected, absent.sum())
    piped = subprocess.run(
        [PROGRAM, "sum", "-", "--missing", "-999", "--op", "mean"],
        input=(tmp_path / "x.npy").read_bytes(),
        capture_output=True,
        check=True,
    )
    assert Fraction(float(np.float32(piped.stdout))) == expected[0]
    assert f"skipped {absent.sum()} missing values" in piped.stderr.decode()
    assert analysis(tmp_path / "x.npy", "--missing", -999)["count"] == (~absent).sum()
    generated = np.array(run("generate", "sparse,n=1000").stdout.split(), np.float32)
    for command in ("sum", "analyze"):
        (entry,) = document(command, "gen:sparse,n=1000", "--missing", 0)["inputs"]
        assert entry["count"] == np.count_nonzero(generated) < 1000


@pytest.mark.parametrize(("dtype", "result"), [("f4", "f32"), ("f8", "f64"), ("i2", "f64")])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_each_slice_is_over_the_values_present(tmp_path, dtype, result, axis):
    x, _ = field(dtype, (30, 5, 40))
    slices = np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
    present = [[Fraction(v) for v in s.tolist() if v != -999] for s in slices]
    words = [saved(tmp_path, x), "--missing", -999, "--axis", axis]

    def variance(p):
        return sum((v - sum(p) / len(p)) ** 2 for v in p) / (len(p) - 1)

    for more, truths in [
        ([], [sum(p) for p in present]),
        (["--op", "mean"], [sum(p) / len(p) if p else None for p in present]),
        (["--op", "var", "--ddof", 1], [variance(p) if len(p) > 1 else None for p in present]),
    ]:
        entry = summed(*words, *more)
        assert values_of(entry) == [t and nearest(t, result) for t in truths]
        assert (entry["shape"], entry["count"]) == ([30, 5, 40], sum(map(len, present)))
    loop = "f8" if result == "f64" else "f4"
    chained = [float(np.cumsum(np.array([0, *map(float, p)], loop))[-1]) for p in present]
    assert values_of(summed(*words, "--strategy", "naive")) == list(map(Fraction, chained))


def test_slices_with_nothing_and_with_a_real_nan(tmp_path):
    x = np.array([[1, -999, 2], [-999, -999, -999], [5, 0, -999]], np.float32)
    # A NaN of the data's own stays one, whatever its payload.
    x.view(np.uint32)[2, 1] = 0x7FC00015
    for more in ([], ["--convert", "f16"], ["--convert", "f64"]):
        done = run("sum", saved(tmp_path, x), "--missing", -999, "--axis", 1, *more)
        assert done.stdout == "3\n0\nnan\n"
        assert "nothing is present in 1 of 3 slices" in done.stderr


def test_long_integers_with_gaps(tmp_path):
    x = np.array([[2**62 + 1, -1, 5], [2**62 + 2, 2**53 + 1, -1]])
    done = run("sum", saved(tmp_path, x), "--missing", -1, "--axis", 0)
    assert done.stdout == lines([2**63 + 3, 2**53 + 1, 5])


def test_other_studies_stop_at_slices_with_gaps(tmp_path):
    path = saved(tmp_path, np.array([[1.0, -999], [2, 3]]))
    for words in (["analyze"], ["advise"], ["sweep"], ["explain", "--value", 1]):
        done = run(words[0], path, *words[1:], "--missing", -999, "--axis", 0, status=2)
        assert "1 missing value" in done.stderr
        assert "sumscope sum" in done.stderr
    vector = saved(tmp_path, np.array([1.0, -999, 2]))
    assert analysis(vector, "--missing", -999, "--axis", 0)["exact"] == "3"


def test_a_dot_product_keeps_its_pairs(tmp_path):
    x = saved(tmp_path, np.array([[1.0, -999, 3], [4, 5, 6]]))
    np.savez(tmp_path / "y.npz", np.array([[10.0, 20, 30], [-999, 50, 60]]))
    words = [x, "--missing", -999, "--op", "dot", "--with"]
    for command in ("sum", "analyze"):
        (entry,) = document(command, *words, tmp_path / "y.npz", "--strategy", "naive")["inputs"]
        assert (entry["results"][0]["value"], entry["count"], entry["skipped"]) == ("710", 4, 2)
    assert run("sum", *words, tmp_path / "y.npz", "--axis", 1).stdout == "100\n610\n"
    vector = saved(tmp_path, np.array([2.0, 1, -999]), "v.npy")
    assert run("sum", *words, vector, "--axis", 1).stdout == "2\n13\n"


def test_text(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("a,b\n1,-999.00\n-9.99e2,20\n3,30\n,40\n5,?\n")
    codes = ["--missing", -999, "--missing", "?"]
    assert run("sum", table, *codes, "--op", "mean").stdout == "a  3\nb  30\n"
    assert run("sum", table, *codes, "--axis", 0, "--op", "mean").stdout == "3\n30\n"
    assert run("sum", table, *codes, "--axis", 1).stdout == "1\n20\n33\n40\n5\n"
    paired = ["--select", "a", "--op", "dot", "--with", table, "--with-select", "b"]
    assert run("sum", table, *codes, *paired).stdout == "90\n"
    assert "for each code" in run("sum", table, "--missing=-999,9999", status=2).stderr
    # Both of these round to -1000 in bf16.
    assert run("sum", "-", *codes, "--dtype", "bf16", stdin="-999\n-1000\n").stdout == "-1000\n"
    long = lines([2**53, 2**53 + 1])
    assert run("sum", "-", "--missing", 2**53 + 1, stdin=long).stdout == f"{2**53}\n"


RNG = np.random.default_rng(2)


def with_codes(x, *codes):
    x = x.copy()
    for i, code in enumerate(codes):
        x[i :: len(x) // 10] = code
    return x


@pytest.mark.parametrize(
    ("x", "codes"),
    [
        (with_codes(RNG.normal(280, 5, 500), -999), ["-999"]),
        (with_codes(RNG.normal(10, 8, 500).astype("f4"), -999.9, -9999), ["-999.9", "-9999"]),
        (with_codes(RNG.normal(0, 1, 500).astype("f4"), 9.96921e36), ["9.96921e+36"]),
        (with_codes(RNG.integers(0, 3000, 500).astype("i2"), -32768), ["-32768"]),
        (with_codes(RNG.integers(18, 90, 500), 999), ["999"]),
        (with_codes(RNG.integers(0, 90, 500), -(2**63) + 2), [str(-(2**63) + 2)]),
        (with_codes(RNG.integers(-400, 8000, 500), -9999), ["-9999"]),
        (with_codes(np.linspace(2, 480, 500), -200), ["-200"]),
        (np.array([12.5, -999, 14]), ["-999"]),
    ],
)
def test_analyze_points_at_a_code(tmp_path, x, codes):
    words = [saved(tmp_path, x), "--strategy", "exact"]
    entry = analysis(*words, "--op", "mean")
    assert [c["value"] for c in entry["diagnosis"]["suspect_codes"]] == codes
    assert all(
        re.search(f"--missing[ =]{re.escape(code)}", findings(entry)["missing_code"])
        for code in codes
    )
    cured = analysis(*words, *[f"--missing={code}" for code in codes])
    assert cured["skipped"] == sum(c["count"] for c in entry["diagnosis"]["suspect_codes"])
    assert "missing_code" not in findings(cured)


@pytest.mark.parametrize(
    "x",
    [
        np.maximum(RNG.normal(size=500), 0),
        np.full(50, -999.0),
        np.full(50, 9999.0),
        np.arange(1000.0),
        np.arange(-999.0, 1000),
        np.array([9.99, 19.99, 99.99, 99.99, 49.99]),
        np.array([1e20, 1, -1e20]),
        np.array([0, 65535, 65535, 0], np.uint16),
        np.clip(RNG.normal(0, 2e4, 500), -32768, 32767).astype("i2"),
        np.triu(np.full((9, 9), np.finfo("f4").min)),
        RNG.standard_cauchy(500),
        np.array([math.nan, math.inf]),
    ],
)
def test_analyze_does_not_cry_wolf(tmp_path, x):
    assert analysis(saved(tmp_path, x), "--strategy", "exact")["diagnosis"]["suspect_codes"] == []


def test_the_summary_of_several_columns_points_at_it_too():
    table = "day,temperature\n1,12.5\n2,-999\n3,14\n"
    said = " ".join(run("analyze", "-", stdin=table).stdout.split())
    assert "temperature: Of the 3" in said
    assert "--missing=-999" in said
