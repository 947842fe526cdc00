"""Prefix, window and keyed operations, against fractions and against loops written out here."""

import csv
import io
import itertools
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import (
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
    true_sum,
)

SALES = """shop,year,paid
b,2024,0.1
a,2024,1e16
b,2024,0.2
a,2023,
,2023,5
a,2024,1
a,2024,-1e16
"""


def spread(seed, shape, dtype=np.float32):
    random = np.random.default_rng(seed)
    return (random.standard_normal(shape) * 2.0 ** random.integers(-12, 12, shape)).astype(dtype)


def outputs(*args, **options):
    (entry,) = document("sum", *args, **options)["inputs"]
    found = [np.array([float.fromhex(h) for h in r["hex"]]) for r in entry["results"]]
    return [each.reshape(entry["output_shape"]) for each in found]


def truth_of(terms, op):
    mean = true_sum(terms) / len(terms)
    squares = sum((Fraction(float(t)) - mean) ** 2 for t in terms)
    return {"sum": true_sum(terms), "mean": mean, "var": squares / len(terms)}[op]


def along(x, axis, each):
    return np.apply_along_axis(lambda v: [float(nearest(t, "f32")) for t in each(v)], axis, x)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_prefixes_are_correctly_rounded_along_any_axis(tmp_path, axis):
    x = spread(1, (4, 9, 5))
    right = along(x, axis, lambda v: itertools.accumulate(map(Fraction, v.tolist())))
    path = saved(tmp_path, x)
    for found in outputs(path, "--op", "cumsum", "--axis", axis, *strategies("exact", "reference")):
        assert np.array_equal(found, right)
    assert outputs(path, "--op", "cumsum")[0][-1] == nearest(true_sum(x), "f32")


@pytest.mark.parametrize("op", ["sum", "mean", "var"])
def test_windows_go_along_the_last_axis_and_keys_along_the_first(tmp_path, op):
    x = spread(2, (12, 10))
    path = saved(tmp_path, x)
    both = strategies("exact", "reference")
    right = along(x, 1, lambda v: [truth_of(v[i : i + 4], op) for i in range(7)])
    for found in outputs(path, "--op", op, "--window", 4, *both):
        assert np.array_equal(found, right)
    keys = np.array([7, -2, 7, 100] * 3)
    right = along(x, 0, lambda v: [truth_of(v[keys == k], op) for k in (-2, 7, 100)])
    for found in outputs(path, "--op", op, "--by", saved(tmp_path, keys, "k.npy"), *both):
        assert np.array_equal(found, right)


def test_keys_of_several_columns_with_missing_cells():
    (entry,) = document("sum", "-", "--by", "shop", "--by", "year", stdin=SALES)["inputs"]
    (result,) = entry["results"]
    assert (entry["by"], entry["count"], entry["skipped"]) == (["shop", "year"], 6, 1)
    assert result["keys"] == [["a", 2023], ["a", 2024], ["b", 2024], [None, 2023]]
    assert result["value"] == ["0", "1", "0.30000000000000004", "5"]
    paid = ("-", "--by", "shop", "--select", "paid", "--op", "mean")
    exact, naive = outputs(*paid, *strategies("exact", "naive"), stdin=SALES)
    assert exact.tolist() == [1 / 3, float((Fraction(0.1) + Fraction(0.2)) / 2), 5]
    assert naive.tolist() == [0, (0.1 + 0.2) / 2, 5]


def test_a_missing_value_keeps_its_place_and_is_no_term():
    table = "a,b\n1.5,0\n,0\n,0\n4,0\n"
    first = ("-", "--select", "a")
    assert run("sum", *first, "--op", "cumsum", stdin=table).stdout.split() == ["1.5"] * 3 + ["5.5"]
    means = (*first, "--op", "mean", "--window", 2)
    assert run("sum", *means, stdin=table).stdout.split() == ["1.5", "nan", "4"]
    assert "missing values" in run("analyze", *means, stdin=table, status=2).stderr


@pytest.mark.parametrize("numbers", [[2**53 - 1, 2, 1, -7], [2**63 - 1, 2**63 - 3, 1, -(2**62)]])
def test_integers_stay_whole(tmp_path, numbers):
    path = saved(tmp_path, np.array(numbers))

    def whole(*args):
        return list(map(int, run("sum", path, *args).stdout.split()))

    assert whole("--op", "cumsum") == list(itertools.accumulate(numbers))
    assert whole("--window", 2) == [a + b for a, b in itertools.pairwise(numbers)]
    keys = saved(tmp_path, np.array([0, 0, 1, 1]), "k.npy")
    assert whole("--by", keys) == [0, sum(numbers[:2]), 1, sum(numbers[2:])]
    (variances,) = outputs(path, "--window", 2, "--op", "var")
    assert variances.tolist() == [
        float(Fraction(a - b, 2) ** 2) for a, b in itertools.pairwise(numbers)
    ]
    assert ".csv" in run("sum", path, "--op", "cumsum", "-o", tmp_path / "o.npy", status=2).stderr


@pytest.mark.parametrize("shape", [(2_200_000,), (70_000, 17), (3, 400_000), (2, 1_100_000)])
def test_pieces_of_a_large_array_join_up(tmp_path, shape):
    # Multiples of 1/4 below 2^22 add exactly in f64.
    x = np.random.default_rng(3).integers(-4000, 4000, shape) / 4
    axis = int(np.argmax(shape))
    out = tmp_path / "out.npy"
    asked = (saved(tmp_path, x), "--axis", axis, "-o", out)
    run("sum", *asked, "--op", "cumsum")
    prefixes = np.cumsum(x, axis)
    assert np.array_equal(np.load(out), prefixes)
    run("sum", *asked, "--window", 1500)
    padded = np.moveaxis(np.insert(prefixes, 0, 0, axis), axis, 0)
    assert np.array_equal(np.load(out), np.moveaxis(padded[1500:] - padded[:-1500], 0, axis))


def test_a_table_of_outputs_keeps_its_keys_as_text(tmp_path):
    table = 'k,a,b\n=1+1,0.5,1\n"x,""y",2,3\n007,4,5\n=1+1,0.25,1\n'
    run("sum", "-", "--by", "k", "-o", tmp_path / "t.csv", stdin=table)
    assert list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text()))) == [
        ["k", "a", "b"],
        ["'007", "4", "5"],
        ["'=1+1", "0.75", "2"],
        ['x,"y', "2", "3"],
    ]
    several = run("sum", "-", "--by", "k", "-o", tmp_path / "t.npy", stdin=table, status=2)
    assert "--select" in several.stderr
    assert not (tmp_path / "t.npy").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--window", "0"], "1 or more"),
        (["--window", "-3"], "1 or more"),
        (["--by", "k.npy"], "3 keys, but 'x' has 5"),
        (["--by", "k.npy", "--window", "2"], "not both"),
        (["--op", "cumsum", "--window", "2"], "--window is for"),
        (["--op", "cumsum", "--strategy", "fixed"], "fixed has no prefix sums"),
        (["--op", "cumsum", "--at", "shuffle=1"], "shuffle is not for"),
        (["--op", "var", "--window", "2", "--strategy", "pandas"], "no variance of a window"),
        (["--op", "cumsum", "-o", "x.npy"], "x.npy"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_output(tmp_path, words, cause):
    before = saved(tmp_path, np.arange(5.0)).read_bytes()
    saved(tmp_path, np.arange(3), "k.npy")
    done = run("sum", "x.npy", *words, cwd=tmp_path, status=2)
    assert (done.stdout, cause in done.stderr) == ("", True), done.stderr
    assert (tmp_path / "x.npy").read_bytes() == before


@pytest.mark.parametrize("command", ["sum", "analyze", "sweep", "advise"])
@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_window_as_long_as_the_data_or_longer(tmp_path, command, count):
    report = document(command, saved(tmp_path, np.ones(count)), "--window", 2)
    (entry,) = report["inputs"]
    assert {tuple(r["value"]) for r in entry["results"]} == {("2",) if count == 2 else ()}
    assert any("no outputs" in note for note in report["notes"]) == (count < 2)


def kahan(terms):
    total = lost = np.float32(0)
    for term in terms:
        corrected = term - lost
        total, lost = total + corrected, (total + corrected) - total - corrected
        yield total


def test_the_orders_of_prefixes_and_windows(tmp_path):
    x = spread(4, 300)
    path = saved(tmp_path, x)
    names = strategies("naive", "kahan", "threads-static")
    chain, compensated, blocked = outputs(path, "--op", "cumsum", "--at", "threads=3", *names)
    assert np.array_equal(chain, np.cumsum(x))
    assert compensated.tolist() == list(kahan(x))
    pieces = np.cumsum(x.reshape(3, 100), axis=1)
    pieces[1:] += np.cumsum(pieces[:-1, -1])[:, None]
    assert np.array_equal(blocked, pieces.ravel())

    steps = [*x[:7], *itertools.chain(*zip(x[7:], -x[:-7], strict=True))]
    chain, compensated = outputs(path, "--window", 7, *names[:4])
    assert np.array_equal(chain, np.cumsum(steps)[6::2])
    assert compensated.tolist() == list(kahan(steps))[6::2]


def test_the_orders_of_keys(tmp_path):
    x, keys = spread(5, 600), np.random.default_rng(5).integers(0, 4, 600)
    by = ("--by", saved(tmp_path, keys, "k.npy"), "--at", "threads=3")
    names = strategies("naive", "kahan", "threads-static")
    chain, compensated, tables = outputs(saved(tmp_path, x), *by, *names)
    for key in range(4):
        terms = x[keys == key]
        assert chain[key] == np.cumsum(terms)[-1]
        assert compensated[key] == list(kahan(terms))[-1]
        parts = np.where(keys == key, x, 0).reshape(3, 200).cumsum(axis=1)[:, -1]
        assert tables[key] == np.cumsum(parts)[-1]
    (variances,) = outputs(tmp_path / "x.npy", *by, "--op", "var", *names[:2])
    terms = x[keys == 0]
    mean = np.cumsum(terms)[-1] / np.float32(len(terms))
    assert variances[0] == np.cumsum((terms - mean) ** 2)[-1] / np.float32(len(terms))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gpu-atomic", ["--by", "k.npy"]),
        ("threads-atomic", ["--by", "k.npy"]),
        ("fixed", ["--by", "k.npy"]),
        ("torch-cuda-index-add", ["--by", "k.npy"]),
        ("torch-cuda-index-add-det", ["--by", "k.npy"]),
        ("threads-static", ["--op", "cumsum"]),
        ("torch-cuda-cumsum", ["--op", "cumsum"]),
        ("torch-cuda-cumsum-det", ["--op", "cumsum"]),
    ],
)
def test_one_key_or_the_last_prefix_is_the_sum_of_the_strategy(tmp_path, name, words):
    saved(tmp_path, np.zeros(30_000, int), "k.npy")
    asked = (
        "sum",
        saved(tmp_path, spread(6, 30_000)),
        "--strategy",
        name,
        "--at",
        "threads=7,run=3",
        "--backend",
        "model",
    )
    assert run(*asked, *words, cwd=tmp_path).stdout.split()[-1] == run(*asked).stdout.strip()


def test_analyze_finds_where_a_prefix_stalls(tmp_path):
    x = np.ones(3000, np.float32)
    x[0] = 2**24 - 100
    entry = analysis(saved(tmp_path, x), "--op", "cumsum")
    diagnosis = entry["diagnosis"]
    assert diagnosis["stall"] == {"index": 101, "terms": 2899, "value": "16777216"}
    # 2^24 + 1 rounds to 2^24.
    assert (diagnosis["first_wrong"], diagnosis["wrong"]) == (102, 2898)
    assert diagnosis["positions"][-1]["max_error"] == "2899"
    assert row(entry, "exact")["compared"]["overall"]["correctly_rounded"] == 1


@pytest.mark.parametrize("outlier", [1e15, np.inf])
def test_analyze_blames_an_outlier_only_if_it_does_harm(tmp_path, outlier):
    x = np.random.default_rng(7).normal(100, 1, 2000)
    assert analysis(saved(tmp_path, x), "--window", 20)["diagnosis"]["outlier"] is None
    x[700] = outlier
    entry = analysis(saved(tmp_path, x), "--window", 20, *strategies("naive", "exact"))
    assert entry["diagnosis"]["outlier"]["index"] == 700
    assert "1280 later windows" in findings(entry)["outlier"]
    x[700], x[-1] = 100, outlier
    assert analysis(saved(tmp_path, x), "--window", 20)["diagnosis"]["outlier"] is None


def test_analyze_names_the_worst_keys_and_the_contention(tmp_path):
    keys = np.repeat(np.arange(22), [1] * 20 + [3, 5000])
    x = np.abs(spread(8, len(keys)))
    x[20:23] = 2**25, 1, -(2**25)
    by = ("--by", saved(tmp_path, keys, "k.npy"))
    diagnosis = analysis(saved(tmp_path, x), *by)["diagnosis"]
    worst = diagnosis["worst_keys"][0]
    assert (worst["slice"], worst["terms"], worst["error"]) == (20, 3, "-1")
    assert [(c["max_terms"], c["outputs"]) for c in diagnosis["contention"]] == [(3, 21), (5000, 1)]
    assert diagnosis["contention"][1]["moved"] == 1


def test_sweep_moves_keys_with_their_rows(tmp_path):
    keys = saved(tmp_path, np.arange(4000) % 3, "k.npy")
    path = saved(tmp_path, spread(9, 4000))

    def moved(*words):
        (entry,) = document("sweep", path, *words, "--no-timing")["inputs"]
        return {s["strategy"]: s["moved_by"] for s in entry["summary"]}

    by_key = moved("--by", keys)
    assert (by_key["naive"], by_key["exact"]) == (["shuffle"], [])
    scans = moved("--op", "cumsum", "--over", "run=0..7", "--at", "threads=64")
    assert (scans["threads-atomic"], scans["exact"]) == (["run"], [])


def test_explain_names_the_library_of_an_output(tmp_path):
    x = spread(10, 5000)
    path = saved(tmp_path, x)
    prefixes = np.cumsum(x)
    values = ("--value", f"2500={prefixes[2500]!s}", f"--value=-1={prefixes[-1]!s}")
    (found,) = document("explain", path, "--op", "cumsum", *values)["explanations"]
    assert (found["verdict"], found["matches"][0]["library"]) == ("library", "NumPy's cumsum")
    assert [v["slice"] for v in found["values"]] == [2500, 4999]

    by_last_term = f"109={float(true_sum(x[100:110]))!r}"
    report = document("explain", path, "--window", 10, "--value", by_last_term, status=1)
    (found,) = report["explanations"]
    assert (found["verdict"], "position" in findings({"diagnosis": found})) == ("too_far", True)

    table = ("-", "--by", "shop", "--select", "paid")
    (found,) = document("explain", *table, "--value", "a=0", stdin=SALES)["explanations"]
    assert "naive" in {m["strategy"] for m in found["matches"]}
    assert "no key 'c'" in run("explain", *table, "--value", "c=0", stdin=SALES, status=2).stderr


def test_advise_does_not_hand_over_a_running_sum_that_has_lost_its_bits():
    data = lines([1e15, *spread(12, 3000).tolist()])
    (entry,) = document("advise", "-", "--window", 5, stdin=data)["inputs"]
    assert entry["advice"]["recommended"] == "exact"
    assert "exact_rolling" in entry["advice"]["code"][0]["text"]


@pytest.mark.skipif(not shutil.which("c++"), reason="no compiler")
def test_the_code_to_paste_compiles_and_the_loops_have_their_bits(tmp_path):
    x = np.abs(spread(11, 40))
    path = saved(tmp_path, x)
    cases = {
        "cumsum(x, out)": ["--op", "cumsum"],
        "rolling_sum(x, out)": ["--window", 6],
        "grouped_sum(x, index, out)": ["--by", saved(tmp_path, np.arange(40) % 3, "k.npy")],
    }
    code = {"naive": "", "exact": ""}
    calls, expected = "", []
    for call, words in cases.items():
        for name in code:
            asked = (path, *words, "--strategy", name, "--accumulate", "f32", "--max-error", 1e9)
            code[name] += document("advise", *asked)["inputs"][0]["advice"]["code"][0]["text"]
        (found,) = outputs(path, *words, "--strategy", "naive")
        expected += found.tolist()
        calls += f'out.resize({len(found)}); {call}; for (float v : out) printf("%a ", v);'
    numbers = ",".join(float(v).hex() for v in x)
    main = f"""#include <cstdio>
    int main() {{
      std::vector<float> x{{{numbers}}}, out;
      std::vector<std::int64_t> index;
      for (int i = 0; i < 40; ++i) index.push_back(i % 3);
      {calls}
    }}"""
    headers = Path(__file__).parents[2] / "core/include"
    build = ["c++", "-std=c++20", f"-I{headers}", "-x", "c++", "-"]
    subprocess.run([*build, "-fsyntax-only"], input=code["exact"], text=True, check=True)
    subprocess.run(
        [*build, "-o", tmp_path / "a"], input=code["naive"] + main, text=True, check=True
    )
    printed = subprocess.run([tmp_path / "a"], capture_output=True, text=True, check=True).stdout
    assert list(map(exactly, printed.split())) == expected


@pytest.mark.parametrize(
    ("text", "prefixes"),
    [
        ("x\n\n\n1.5\n\n2.5\n\n", [0, 0, 1.5, 1.5, 4, 4]),
        ("x\r\n\r\n1.5\r\n2.5\r\n", [0, 1.5, 4]),
        ("x\n1.5\n2.5", [1.5, 4]),
        ("# a remark\n\n1.5\n\n2.5\n\n", [1.5, 1.5, 4]),
    ],
)
def test_blank_lines_below_the_header_of_a_lone_column_are_rows(text, prefixes):
    assert outputs("-", "--op", "cumsum", stdin=text)[0].tolist() == prefixes


@pytest.mark.parametrize(
    ("values", "keys", "sums"),
    [
        ("1\n20\n300\n", "k\na\nb\na\n\n", "a 301 b 20"),
        ("1\n20\n300\n", "a\na\n\n", "a 21 (missing) 300"),
        ("1\n20\n300\n", 'k\na\nb\n""\n', "a 1 b 20 (missing) 300"),
        ("1\n20\n300\n", "k\n7\n8\n\n", "7 1 8 20 (missing) 300"),
        ("1\n20\n300\n", "k\na\nb\n\n", None),
        ("v\n1\n20\n300\n\n", "x\na\nb\na\n", None),
    ],
)
def test_blank_lines_at_the_end_never_shift_the_keys(tmp_path, values, keys, sums):
    (tmp_path / "k.txt").write_text(keys)
    done = run("sum", "-", "--by", tmp_path / "k.txt", stdin=values, status=0 if sums else 2)
    assert done.stdout.split() == (sums or "").split()
    assert sums or "may be a key or the header" in done.stderr


def test_a_long_array_that_is_converted_keeps_its_rows(tmp_path):
    x = np.arange(4_200_000, dtype=np.int16) % 3
    out = tmp_path / "out.npy"
    run("sum", saved(tmp_path, x), "--convert", "f32", "--op", "cumsum", "-o", out)
    assert np.load(out).tobytes() == np.cumsum(x).astype(np.float32).tobytes()


def test_explain_after_an_outlier_and_with_nans(tmp_path):
    x = np.random.default_rng(3).standard_normal(400) + 100
    x[50] = 1e12
    path = saved(tmp_path, x)

    def explained(op, *values):
        words = [word for value in values for word in ("--value", value)]
        return document("explain", path, *op, *words, status=(0, 1))["explanations"]

    spread_of = ("--window", 20, "--op", "std")
    for place in (100, 200, 300):
        near = float(np.std(x[place : place + 20])) * (1 + 1e-12)
        (found,) = explained(spread_of, f"{place}:{place + 20}={near!r}")
        assert "rounding size" in found["headline"]
    (found,) = explained(("--window", 20, "--op", "var"), f"300={float(np.var(x[281:301]))!r}")
    assert "rounding size" not in found["headline"]
    assert "position" in findings({"diagnosis": found})

    chained, right = float(np.cumsum(x)[-1]), float(true_sum(x))
    assert chained != right
    both = explained(("--op", "cumsum"), f"399={chained:.20g}", f"[:400]={right:.20g}")
    assert ["naive" in {m["strategy"] for m in e["matches"]} for e in both] == [True, False]

    x[7] = np.nan
    path = saved(tmp_path, x)
    (found,) = explained(("--op", "cumsum"), "20=2000.5")
    assert "slip" in findings({"diagnosis": found})
