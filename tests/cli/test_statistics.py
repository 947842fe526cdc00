"""--op var, std, dot and norm, against Python's fractions and NumPy's own arithmetic."""

import math
import os
import re
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import (
    FORMATS,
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

LARGEST = {"f16": 2**16, "bf16": 2**128, "f32": 2**128, "f64": 2**1024}
NEVER_ROUND = strategies("exact", "reference")


def fractions(x):
    return [Fraction(v) for v in np.ravel(x).tolist()]


def variance(terms, ddof):
    mean = sum(terms) / len(terms)
    return sum((t - mean) ** 2 for t in terms) / (len(terms) - ddof)


def root(square):
    """Rounded to odd at 2^-2400, so that it rounds to any float as the true root does."""
    scaled = square * 4**2400
    below = math.isqrt(int(scaled))
    return Fraction(2 * below + (below * below != scaled), 2**2401)


def truth(op, x, y, ddof=1):
    if op == "dot":
        return sum(a * b for a, b in zip(fractions(x), fractions(y), strict=True))
    if op == "norm":
        return root(truth("dot", x, x))
    found = variance(fractions(x), ddof)
    return root(found) if op == "std" else found


def rounded(true, dtype):
    value = nearest(true, dtype)
    size = math.inf if abs(value) >= LARGEST[dtype] else abs(float(value))
    return (-size if true < 0 else size).hex()


def hex_of(text):
    return float.fromhex(text).hex()


def options(op, other):
    return ("--op", op, *{"dot": ("--with", other), "norm": ()}.get(op, ("--ddof", 1)))


def hard_arrays(kind, seed):
    random = np.random.default_rng(seed)
    info = np.finfo(kind)
    exponents = random.integers(info.minexp - info.nmant, info.maxexp - 1, 40)
    arrays = [
        random.standard_normal(2100),
        random.standard_normal(50) + 2.0 ** (info.nmant - 3),
        random.uniform(-1, 1, 40) * 2.0**exponents,
        random.uniform(-1, 1, 9) * info.max,  # the squares overflow
        random.integers(-99, 99, 9) * float(info.smallest_subnormal),  # and underflow
        [0, 2 + 2.0 ** (1 - info.nmant), 1],
        [3, 3, 3],
        random.standard_normal(2),
    ]
    return {f"a{i}": np.array(x, kind) for i, x in enumerate(arrays)}


@pytest.mark.parametrize("op", ["var", "std", "dot", "norm"])
@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_exact_is_correctly_rounded(tmp_path, op, kind):
    x, y = hard_arrays(kind, 1), hard_arrays(kind, 2)
    np.savez(tmp_path / "x.npz", **x)
    np.savez(tmp_path / "y.npz", **y)
    true = {name: truth(op, x[name], y[name]) for name in x}
    for result in FORMATS:
        asked = (*options(op, tmp_path / "y.npz"), *NEVER_ROUND, "--round-to", result)
        for entry in document("sum", tmp_path / "x.npz", *asked)["inputs"]:
            assert entry["op"] == op
            for found in entry["results"]:
                assert hex_of(found["hex"]) == rounded(true[entry["name"]], result), entry["name"]


@pytest.mark.parametrize(("tiny", "expected"), [(0, 1), (2.0**-900, 1), (-(2.0**-900), 1 + 2**-23)])
def test_a_root_beside_a_tie_rounds_once(tiny, expected):
    asked = ("--op", "std", "--round-to", "f32", *NEVER_ROUND)
    entry = analysis("-", *asked, stdin=lines([2 + 2**-23, tiny]))
    assert [float.fromhex(r["hex"]) for r in entry["results"]] == [expected] * 2


def test_the_error_of_a_root_is_right_however_small():
    entry = analysis("-", "--op", "std", *NEVER_ROUND, stdin=lines([2.0**1000, 2.0**-1000]))
    assert float(row(entry, "exact")["error"]) == 2.0**-1001


@pytest.mark.parametrize("op", ["var", "std", "dot", "norm"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_errors_and_bounds_along_an_axis(tmp_path, op, axis):
    x, y = np.random.default_rng(4).normal(3, 1, (2, 5, 40, 3)).astype("f4")
    entry = analysis(saved(tmp_path, x), *options(op, saved(tmp_path, y, "y.npy")), "--axis", axis)
    rows = [np.moveaxis(a, axis, -1).reshape(-1, x.shape[axis]) for a in (x, y)]
    true = [truth(op, a, b) for a, b in zip(*rows, strict=True)]
    assert [hex_of(h) for h in row(entry, "exact")["hex"]] == [rounded(t, "f32") for t in true]
    for found in entry["results"]:
        error = exactly(found["hex"][found["slice"]]) - true[found["slice"]]
        assert float(found["error"]) == pytest.approx(float(error), rel=1e-15, abs=0)
        assert found["bound"] is None or abs(error) <= found["bound"]
    assert row(entry, "naive")["bound"] is not None
    assert (row(entry, "gpu-atomic")["bound"] is None) == (op != "dot")


@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_naive_is_numpys_arithmetic_over_the_first_axis(tmp_path, kind):
    x, y = np.random.default_rng(5).normal(2, 1, (2, 300, 7)).astype(kind)
    ours = (*strategies("naive"), "--axis", 0, "--accumulate", f"f{8 * x.itemsize}")
    expected = {"var": x.var(0, ddof=1), "std": x.std(0, ddof=1), "dot": (x * y).sum(0)}
    expected["norm"] = np.sqrt((x * x).sum(0))
    for op, values in expected.items():
        other = saved(tmp_path, y, "y.npy")
        (entry,) = document("sum", saved(tmp_path, x), *options(op, other), *ours)["inputs"]
        assert [float.fromhex(h) for h in entry["results"][0]["hex"]] == values.tolist()


def test_a_standard_deviation_inherits_the_error_of_its_mean(tmp_path):
    x = np.tile(np.array([100, -100], "f4"), (1_000_000, 1))
    asked = ("--op", "std", "--axis", 0, *strategies("naive", "exact"))
    entry = analysis(saved(tmp_path, x), *asked)
    assert [float.fromhex(h) for h in row(entry, "naive")["hex"]] == x.std(0).tolist()
    assert row(entry, "naive")["value"][0].startswith("1.32")
    assert row(entry, "exact")["value"] == ["0", "0"]
    said = findings(entry)["variance"]
    assert "standard deviation of 1.32, not 0" in said
    assert "NumPy adds left to right over this axis" in said


def test_nist_deviations_differ_only_by_input_error():
    files = sorted(Path(os.environ.get("SUMSCOPE_TEST_DATA", "/nonexistent"), "nist").glob("*.dat"))
    if not files:
        pytest.skip("SUMSCOPE_TEST_DATA has no nist/")
    for path in files:
        text = path.read_text()
        certified = Fraction(re.search(r"\s s:\s+([\d.]+)", text)[1])
        typed = " ".join(text.splitlines()[60:]).split()
        assert abs(root(variance([Fraction(t) for t in typed], 1)) / certified - 1) < 1e-14
        entry = analysis(path, "--skip", 60, "--op", "std", "--ddof", 1, *NEVER_ROUND)
        stored = truth("std", [float(t) for t in typed], None)
        assert {hex_of(r["hex"]) for r in entry["results"]} == {rounded(stored, "f64")}
        allowed = re.search(r"up to about (\S+)\. ", findings(entry).get("input", ""))
        assert abs(stored - certified) <= certified / 10**14 + Fraction(
            allowed[1] if allowed else 0
        )


def test_a_vector_pairs_with_every_slice(tmp_path):
    x = np.arange(6.0).reshape(2, 3)
    for axis, vector in ((1, [1.0, 10, 100]), (0, [1.0, 10])):
        other = saved(tmp_path, np.array(vector), "y.npy")
        done = run("sum", saved(tmp_path, x), *options("dot", other), "--axis", axis)
        assert [float(v) for v in done.stdout.split()] == np.tensordot(
            x, vector, (axis, 0)
        ).tolist()


def test_two_columns_of_one_file(tmp_path):
    path = tmp_path / "order.csv"
    path.write_text("a note\ncount;price\n2;1,5\n3;0,25\n")
    asked = ("--skip", 1, "--select", "count", "--with-select", "price")
    assert run("sum", path, *options("dot", path), *asked).stdout == "3.75\n"


def test_a_generator_takes_the_first_inputs_size_and_type():
    asked = ("--op", "dot", "--with", "gen:constant,value=0.1")
    assert run("sum", "-", *asked, stdin="1\n1\n").stdout == "0.2\n"


@pytest.mark.parametrize("command", ["sum", "analyze", "sweep", "advise"])
@pytest.mark.parametrize(
    ("op", "numbers", "expected"),
    [
        ("var", [], "nan"),
        ("std", [5.0], "nan"),
        ("var", [1.0, math.inf], "nan"),
        ("norm", [], "0"),
        ("norm", [-0.0], "0"),
        ("norm", [1.0, -math.inf], "inf"),
        ("norm", [math.inf, math.nan], "nan"),
        ("dot", [], "0"),
        ("dot", [1.0, -math.inf], "inf"),
        ("dot", [1e200, 1.0], "inf"),
    ],
)
def test_results_that_are_not_ordinary(tmp_path, command, op, numbers, expected):
    path = saved(tmp_path, np.array(numbers))
    (entry,) = document(command, path, *options(op, path), *strategies("naive", "exact"))["inputs"]
    assert {r["value"] for r in entry["results"]} == {expected}
    run(command, path, *options(op, path), *strategies("naive", "exact"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sum x.npy --op dot", "needs a second input"),
        ("sum x.npy --with x.npy", "--with is for --op dot"),
        ("sum x.npy --op dot --with-select a", "--with-select needs --with"),
        ("sum x.npy --ddof 1", "--ddof is for"),
        ("sum x.npy --op var --ddof -1", "a whole number"),
        ("sum x.npy --op dot --with turned.npy", "needs the same shape"),
        ("sum x.npy --op dot --with narrow.npy", "--convert f64"),
        ("sum x.npy --op dot --with gaps.csv", "choose one with --with-select"),
        ("sum - --op dot --with -", "both be standard input"),
        ("sum x.npy --op var --backend cuda", "no CUDA kernel computes --op var"),
        ("advise x.npy --op std --target gpu", "no CUDA code for --op std"),
    ],
)
def test_refusals_name_the_cause(tmp_path, words, message):
    saved(tmp_path, np.ones((2, 3)))
    saved(tmp_path, np.ones((3, 2)), "turned.npy")
    saved(tmp_path, np.ones((2, 3), "f4"), "narrow.npy")
    (tmp_path / "gaps.csv").write_text("a,b\n1,\n,2\n3,4\n")
    assert message in run(*words.split(), cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("op", ["std", "dot", "norm"])
def test_a_sweep_has_the_bits_of_sum(op):
    data = ("gen:normal,n=30000,mean=1e4", *options(op, "gen:normal,seed=2"))
    chosen = strategies("simd", "gpu-block-atomic", "exact")
    over = ("--over", "shuffle=0..2", "--over", "offset=0,1", "--over", "run=0,1")
    (entry,) = document("sweep", *data, *chosen, *over, "--no-timing")["inputs"]
    assert len({r["hex"] for r in entry["results"] if r["strategy"] == "exact"}) == 1
    assert len({r["hex"] for r in entry["results"]}) > 1
    for found in entry["results"]:
        at = ",".join(f"{k}={v}" for k, v in found["conditions"].items())
        alone = run("sum", *data, "--strategy", found["strategy"], "--at", at)
        assert alone.stdout.strip() == found["value"]


def test_advice_rejects_a_variance_whose_mean_drifts():
    data = ("gen:normal,n=2e4,mean=1e4", "--op", "var", "--max-ulp", 1, "--backend", "model")
    (entry,) = document("advise", *data, *strategies("naive", "exact"))["inputs"]
    assert entry["advice"]["recommended"] == "exact"
    assert "sumscope::exact_var<float>" in entry["advice"]["code"][0]["text"]
    assert entry["advice"]["tolerance"]["tolerances"] == []


def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples/statistics.sh"
    path = f"{Path(PROGRAM).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", example], env=os.environ | {"PATH": path}, capture_output=True, text=True, check=True
    )
    assert "inherits the error of its mean" in done.stdout
    assert done.stdout.split()[-4:] == ["naive", "nan", "exact", "1"]


def test_a_root_that_only_exact_keeps_finite_is_diagnosed(tmp_path):
    x = np.array([3e38, 3e38, -3e38, 1], "f4")
    for op in ("std", "norm"):
        entry = analysis(saved(tmp_path, x / 2), "--op", op)
        assert hex_of(row(entry, "exact")["hex"]) == rounded(truth(op, x / 2, None, 0), "f32")
        assert "overflow" in findings(entry)
