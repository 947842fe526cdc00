import math
from fractions import Fraction

import numpy as np
import pytest
from harness import (
    analysis,
    document,
    exactly,
    findings,
    nearest,
    row,
    run,
    saved,
    spacing,
    strategies,
    true_sum,
)

RANDOM = np.random.default_rng(2).standard_normal(2100)


def close(text, value, digits=16):
    return abs(Fraction(text) - value) <= abs(value) / 10**digits


def check_errors(result, value, truth):
    error = exactly(value) - truth
    assert close(result["error"], error)
    assert result["error_ulp"] == float(error / spacing(truth, result["round_to"]))
    assert result["correctly_rounded"] == (exactly(value) == nearest(truth, result["round_to"]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [[], ["--op", "mean"], ["--round-to", "bf16"], ["--accumulate", "f32", "--at", "shuffle=5"]],
    ids=" ".join,
)
def test_every_figure_agrees_with_fractions(tmp_path, dtype, options):
    x = RANDOM.astype(dtype)
    entry = analysis(saved(tmp_path, x.reshape(30, 70)), *options)
    truth = true_sum(x) / (x.size if "mean" in options else 1)
    assert (entry["shape"], entry["count"], entry["axis"]) == ([30, 70], 2100, None)
    assert close(entry["exact"], truth, 33 if dtype == "f8" else 16)
    assert close(entry["diagnosis"]["condition_number"], true_sum(abs(x)) / abs(true_sum(x)), 5)
    for result in entry["results"]:
        check_errors(result, result["hex"], truth)
        assert nearest(Fraction(result["value"]), result["round_to"]) == exactly(result["hex"])
        assert abs(exactly(result["hex"]) - truth) <= result["bound"]
        assert (result["ns_per_element"] is None) == (result["backend"] == "model")
        assert set(result["depends_on"]) - {"shuffle"} <= set(result["conditions"])
    split = entry["diagnosis"]["error_split"]
    (blamed,) = (r for r in entry["results"] if r["strategy"] == split["strategy"])
    parts = Fraction(split["accumulation"]) + Fraction(split["result_rounding"])
    assert close(blamed["error"], parts, 12)


def test_every_listed_strategy_is_analysed():
    names = {r["strategy"].split(":")[0] for r in analysis("gen:normal,n=50")["results"]}
    listed = document("list")["strategies"]
    plain = {s["name"] for s in listed if "evidence" not in s and "only_for" not in s}
    assert names == plain | {"numpy", "torch", "torch-cuda"}


@pytest.mark.parametrize("axis", [0, -1])
def test_an_axis_reports_the_worst_and_the_typical_slice(tmp_path, axis):
    x = RANDOM.astype("f4").reshape(7, 20, 15)
    truths = [true_sum(r) for r in np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])]
    entry = analysis(saved(tmp_path, x), "--axis", axis)
    assert entry["axis"] == axis % 3
    assert close(entry["exact"], truths[entry["slice"]])
    for result in entry["results"]:
        pairs = zip(result["hex"], truths, strict=True)
        ulps = sorted(float(abs(exactly(h) - t) / spacing(t, "f32")) for h, t in pairs)
        for part, expected in (result, ulps[-1]), (result["typical"], ulps[(len(ulps) - 1) // 2]):
            check_errors(
                part | {"round_to": "f32"}, result["hex"][part["slice"]], truths[part["slice"]]
            )
            assert abs(part["error_ulp"]) == expected


def test_a_narrow_all_reduce_does_not_choose_the_worst_slice(tmp_path):
    # In f16 the first row misses its true sum of 0; in f32 only the second row errs.
    x = np.array([[2048, 1, -2048, -1], [2048, 2.0**-24, -1024, 0]], "f2")
    entry = analysis(saved(tmp_path, x), "--axis", 1)
    assert (row(entry, "allreduce-ring")["slice"], entry["slice"]) == (0, 1)


@pytest.mark.parametrize(
    "args",
    [
        ["gen:normal,n=5000"],
        ["gen:normal,n=5000", "--dtype", "bf16", "--round-to", "f64"],
        ["gen:wide,n=5000", "--dtype", "f64", "--at", "threads=16,simd=2048,offset=1000"],
        ["gen:wide,shape=3x40x5x6", "--dtype", "f64", "--axis", "1", "--accumulate", "f32"],
        ["gen:ill,n=12,cond=1e20", "--dtype", "f64"],
        ["gen:normal,n=50", "--strategy", "pairwise:leaf=18446744073709551615", "--dtype", "f64"],
    ],
    ids=" ".join,
)
def test_the_text_fits_the_page_and_shows_every_row(args):
    text = run("analyze", *args).stdout
    assert max(map(len, text.splitlines())) <= 100
    for result in analysis(*args)["results"]:
        mark = " *" if result["backend"] == "model" else ""
        assert "\n" + result["strategy"] + mark in text


def test_a_tidy_input_gets_a_short_diagnosis():
    entry = analysis("gen:normal,n=1e6")
    assert list(findings(entry)) == ["condition", "split", "conditions"]
    assert entry["diagnosis"]["stalls"] == []
    assert entry["diagnosis"]["recommended"][0] == "exact"
    worst = max(abs(Fraction(r["error"]) / Fraction(entry["exact"])) for r in entry["results"])
    assert entry["diagnosis"]["trusted_digits"] == math.floor(-math.log10(worst))


def test_several_tensors_are_summarised_worst_first(tmp_path):
    broken = np.ones((2, 3), "f4")
    broken[1, 2] = np.nan
    tensors = {
        "tidy": np.ones(4, "f4"),
        "cancelling": np.array([1e8, 1, -1e8], "f4"),
        "long." * 30: np.full(1000, 0.1, "f4"),
        "broken": broken,
    }
    np.savez(tmp_path / "m.npz", **tensors)
    text = run("analyze", tmp_path / "m.npz").stdout
    places = [text.index("\n" + name) for name in ("broken", "cancelling", "long.", "tidy")]
    assert places == sorted(places)
    assert "nan at [1, 2]" in text
    assert max(map(len, text.splitlines())) <= 100
    entries = document("analyze", tmp_path / "m.npz")["inputs"]
    assert [e["name"] for e in entries] == list(tensors)
    assert all(row(e, "reference")["hex"] == row(e, "exact")["hex"] for e in entries)


def test_backend_cpu_leaves_out_what_it_cannot_run():
    done = document("analyze", "gen:normal,n=50", "--backend", "cpu")
    assert {r["backend"] for r in done["inputs"][0]["results"]} == {"cpu"}
    assert "allreduce-ring" in done["notes"][0]


def test_the_first_nan_is_located(tmp_path):
    x = np.ones((30, 40), "f4")
    x[3, 7] = x[9, 0] = np.nan
    x[5, 5] = -np.inf
    for options in [], ["--axis", "0"]:
        entry = analysis(saved(tmp_path, x), *options)
        expected = {"nan": 2, "inf": 0, "minus_inf": 1, "index": 127, "coordinates": [3, 7]}
        assert entry["diagnosis"]["non_finite"] == expected
        assert "[3, 7]" in findings(entry)["non_finite"]


def test_a_true_sum_beyond_the_result_type():
    entry = analysis("-", stdin="1e308\n1e308\n")
    assert close(entry["exact"], 2 * Fraction(1e308), 33)
    result = row(entry, "exact")
    assert (result["value"], result["error"], result["error_ulp"]) == ("inf", "inf", None)
    assert result["correctly_rounded"]
    assert "range" in findings(entry)
    assert "overflow" not in findings(entry)


def test_overflow_that_only_rounding_causes():
    # The true sum is 65504, but the additions round up to an infinity.
    text = "32768\n" + "".join(f"{v}\n" for v in (17, 17, 17, 17, 32656, 12))
    entry = analysis("-", "--dtype", "f16", "--accumulate", "f16", stdin=text)
    assert entry["exact"] == "65504"
    assert row(entry, "naive")["value"] == "inf"
    risk = entry["diagnosis"]["overflow"]
    assert (risk["beyond_range"], risk["strategies"][0], risk["index"]) == (False, "naive", 5)


def test_conversion_is_input_error(tmp_path):
    x = RANDOM.astype("f4")
    entry = analysis(saved(tmp_path, x), "--convert", "f16")
    assert close(entry["source_sum"], true_sum(x))
    moved = true_sum(x.astype("f2")) - true_sum(x)
    assert close(entry["diagnosis"]["error_split"]["input"], moved)
    assert "the conversion" in findings(entry)["input"]


@pytest.mark.parametrize(
    ("options", "exact"),
    [([], "0"), (["--op", "mean"], "nan"), (["--axis", "1"], "0"), (["--axis", "0"], None)],
)
def test_an_empty_array(tmp_path, options, exact):
    path = saved(tmp_path, np.zeros((2, 0)))
    entry = analysis(path, *options)
    assert entry.get("exact") == exact
    assert all(r.get("ns_per_element") is None for r in entry["results"])
    assert "0 f64 values" in run("analyze", path, *options).stdout


def test_names_stay_text(tmp_path):
    path = saved(tmp_path, np.ones(3), "a\udcff\x1b[2J.npy")
    assert analysis(path, *strategies("exact"))["name"] == r"a\xff\x1b[2J"
    assert "\x1b" not in run("analyze", path).stdout
    assert analysis(saved(tmp_path, np.ones(3), 'é"\n.npy'))["name"] == 'é"\n'


@pytest.mark.parametrize("options", [[], ["--backend", "model"]])
def test_exact_is_recommended_before_the_oracle(options):
    entry = analysis("-", *strategies("reference", "exact"), *options, stdin="-0\n-0\n")
    assert entry["diagnosis"]["recommended"] == ["exact"]


def test_a_result_outside_its_type_is_not_blamed_on_adding():
    said = findings(analysis("-", "--round-to", "f16", stdin="1e-30\n3e-30\n"))
    assert "too small for f16" in said["range"]
    assert "trusted" not in said["condition"]
    said = findings(analysis("-", "--dtype", "f16", "--round-to", "f16", stdin="6e4\n6e4\n"))
    assert "beyond the largest f16" in said["range"]
    assert "accumulator" not in said


def test_what_is_said_of_numpy_names_the_layout(tmp_path):
    x = np.asfortranarray(np.ones((6000, 2), "f2"))
    assert (x.sum(axis=0)[0], x.copy("C").sum(axis=0)[0]) == (6000, 2048)
    said = findings(analysis(saved(tmp_path, x), "--axis", "0"))
    assert "over this axis of a C-order array" in said["numpy"]


def cells(text, strategy):
    """Those of each table's row for a strategy."""
    found = (line for line in text.splitlines() if line.startswith(strategy + " "))
    return [line.replace(" *", "").split() for line in found]


def test_rows_of_different_types_share_one_unit_and_the_largest_error_is_named():
    asked = ("gen:uniform,n=768", "--dtype", "bf16", *strategies("allreduce-ring", "exact"))
    entry, text = analysis(*asked), run("analyze", *asked).stdout
    truth = Fraction(entry["exact"])
    ulp = spacing(truth, "f32")
    assert entry["ulp_type"] == "f32"
    for result in entry["results"]:
        error, bound = cells(text, result["strategy"])[0][3:5]
        true_error = (exactly(result["hex"]) - truth) / ulp
        assert float(error) == pytest.approx(true_error, rel=0.05)
        assert result["compared"]["error_ulp"] == pytest.approx(true_error, rel=1e-6)
        assert result["bound"] / ulp <= float(bound) <= 1.1 * result["bound"] / ulp
    assert abs(row(entry, "allreduce-ring")["error_ulp"]) < 0.5
    assert entry["diagnosis"]["error_split"]["strategy"] == "allreduce-ring"
    assert findings(entry)["split"].startswith(
        "The largest error, that of allreduce-ring, is -0.85: all from accumulation in bf16"
    )
    assert "trusted from exact" in findings(entry)["condition"]


@pytest.mark.parametrize("op", ["sum", "var"])
def test_the_largest_error_of_a_default_run_is_named(op):
    entry = analysis("gen:uniform,n=768", "--dtype", "bf16", "--op", op)
    largest = max(entry["results"], key=lambda r: abs(Fraction(r["error"])))
    assert f"largest error, that of {largest['strategy']}," in findings(entry)["split"]


def test_an_overflow_in_a_narrower_row_is_named():
    said = findings(analysis("gen:constant,value=100,n=1000", "--dtype", "f16"))
    assert "f16, which ends at 65504, overflows in allreduce-ring" in said["split"]


@pytest.mark.parametrize("options", ["", "--op mean", "--at shuffle=2", "--round-to bf16"])
def test_rows_along_an_axis_describe_the_same_outputs(tmp_path, options):
    x = RANDOM.astype("f2").reshape(30, 70)
    asked = (saved(tmp_path, x), "--axis", 0, *options.split())
    asked += tuple(strategies("naive", "allreduce-tree", "fixed", "exact"))
    truths = [true_sum(column) / (30 if "mean" in options else 1) for column in x.T]
    entry, text = analysis(*asked), run("analyze", *asked).stdout
    at, unit = entry["slice"], entry["ulp_type"]
    assert len({r["slice"] for r in entry["results"]}) > 1
    worst = []
    for result in entry["results"]:
        values = list(map(exactly, result["hex"]))
        errors = [value - truth for value, truth in zip(values, truths, strict=True)]
        ulps = [abs(e) / spacing(t, unit) for e, t in zip(errors, truths, strict=True)]
        right = [v == nearest(t, result["round_to"]) for v, t in zip(values, truths, strict=True)]
        l2 = math.sqrt(sum(e * e for e in errors) / sum(t * t for t in truths))
        shown = result["compared"]
        assert close(shown["error"], errors[at])
        assert ulps[at] <= shown["bound_ulp"]
        assert float(shown["overall"]["relative_l2"]) == pytest.approx(l2, rel=1e-12)
        assert close(shown["overall"]["max_error"], max(map(abs, errors)))
        assert shown["overall"]["max_error_ulp"] == pytest.approx(max(ulps), rel=1e-12)
        assert shown["overall"]["correctly_rounded"] == sum(right) / 70
        over_all, in_slice = cells(text, result["strategy"])[:2]
        assert float(over_all[2]) == pytest.approx(l2, rel=0.05)
        assert in_slice[1] == result["value"][at]
        worst.append((max(ulps), ulps[at]))
    assert max(worst)[0] == max(worst)[1]


def test_results_with_no_error_leave_the_choice_of_slice_to_the_others(tmp_path):
    entry = analysis(saved(tmp_path, np.array([[1, 1], [2048, 1]], "f2")), "--axis", 1)
    assert entry["slice"] == 1


def test_a_tie_that_a_far_digit_breaks_is_not_rounded_twice(tmp_path):
    x = np.array([[1, 2.0**-24, 2.0**-80], [1, 2.0**-24, 0]], "f4")
    entry = analysis(saved(tmp_path, x), "--axis", 1, *strategies("naive", "exact"))
    assert [r["compared"]["overall"]["correctly_rounded"] for r in entry["results"]] == [0.5, 1]


def test_a_summary_begins_with_the_worst_of_all_that_were_named(tmp_path):
    np.savez(tmp_path / "m.npz", short=np.ones(8, "f2"), long=np.ones(40000, "f2"))
    text = run("analyze", tmp_path / "m.npz", *strategies("exact", "allreduce-ring")).stdout
    # Each of 8 ranks stalls at 2048, and an ulp of f32 at 40000 is 1/256.
    miss = f"long, where allreduce-ring is off by {(40000 - 8 * 2048) * 256:.0e} ulps"
    assert text.index(miss) < text.index("\nname")


def test_a_summary_does_not_call_an_overflow_half_an_ulp(tmp_path):
    np.savez(tmp_path / "m.npz", a=np.ones(3, "f4"), b=np.full(2, 3e38, "f4"))
    text = run("analyze", tmp_path / "m.npz").stdout
    assert text.splitlines()[1] == "In b, a true sum is beyond the range of the result type."


def test_an_order_that_was_right_is_not_called_inaccurate(tmp_path):
    x = np.array([3e38, -3e38, 3e38, -3e38, 1], "f4")
    entry = analysis(saved(tmp_path, x), *strategies("naive"))
    assert row(entry, "naive")["error"] == "0"
    assert "where some orders overflow" in entry["diagnosis"]["advice"][0]["text"]


def test_correctly_rounded_means_in_every_slice(tmp_path):
    # Both true sums are ties. A plain loop takes the even neighbour only of the first.
    x = np.array([[1, 2**-24, 0], [1, 2**-24, 2**-23]], "f4")
    entry = analysis(saved(tmp_path, x), "--axis", 1, *strategies("naive", "simd"))
    assert row(entry, "naive")["compared"]["overall"]["correctly_rounded"] == 0.5
    assert "is off by 0.5 ulps" in entry["diagnosis"]["advice"][0]["text"]


def test_a_code_is_found_wherever_it_lies(tmp_path):
    for index in (0, 255, 256, 1023, 1024, 2099):
        x = RANDOM.astype("f4")
        x[[index, 700]] = -999
        said = findings(analysis(saved(tmp_path, x), *strategies("exact")))
        assert "2 are -999" in said["missing_code"]


def test_a_slice_is_not_said_to_have_no_input_error(tmp_path):
    x = np.random.default_rng(0).random((3, 500)).astype("f4")
    asked = (saved(tmp_path, x), "--axis", 1, *strategies("naive"))
    assert analysis(*asked)["diagnosis"]["error_split"]["input"] == "0"
    converted = analysis(*asked, "--convert", "f16")
    assert converted["diagnosis"]["error_split"]["input"] is None
    assert "none from the input" not in str(converted)
