"""sumscope explain: five published means, digits of every form, and values that nothing fits."""

import math
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, document, exactly, run, saved, true_sum

ROOT = Path(__file__).parents[2]
A = ROOT / "data/tensorflow_normal.npy"
TENSORS = ROOT / "data/tensorflow"
X = np.random.default_rng(5).standard_normal(3000).astype("f4")


def values(*printed):
    return [f"--value={v}" for v in printed]


def explanation(*args, status=0):
    (only,) = document("explain", *args, status=status)["explanations"]
    return only


def names(found):
    return [m["strategy"] for m in found["matches"]]


def topics(found):
    return {f["topic"]: f["text"] for f in found["findings"]}


@pytest.mark.parametrize(
    ("tensor", "printed", "order"),
    [
        (A, "0.000620646286", "tensorflow:version=2.0"),
        (A, "0.000620653736", "tensorflow:version=1.10"),
        (TENSORS / "A_glibc217.npy", "0.000620655250", "tensorflow:version=1.10"),
        (TENSORS / "A_cuda_imitation.npy", "0.000620654318", "tensorflow:version=1.10"),
        (TENSORS / "A_cuda_imitation.npy", "0.000620648789", "tensorflow-gpu"),
    ],
)
def test_each_published_mean_has_its_tensorflow(tensor, printed, order):
    found = explanation(tensor, "--op", "mean", *values(printed))
    assert (found["verdict"], names(found)[0]) == ("library", order)
    assert ("unconfirmed" in topics(found)) == (order != "tensorflow:version=1.10")


def test_one_published_mean_needs_a_tensor_with_other_last_bits():
    found = explanation(A, "--op", "mean", *values("0.000620655250"), status=1)
    assert (found["verdict"], found["matches"]) == ("rounding_size", [])
    assert "differs in its last bits" in topics(found)["last_bits"]
    assert found["values"][0]["last_bits"]["matched"] > 0


def test_a_match_by_luck_is_called_that():
    found = explanation(A, "--op", "mean", *values("0.000620648789"))
    assert found["verdict"] == "order"
    assert found["chance"] > 0.25
    assert "luck" in found["headline"]


def test_a_second_input_narrows_it_down():
    both = [A, TENSORS / "B.npy", "--op", "mean"]
    alone = explanation(*both[1:], *values("-0.008264398202"))
    joint = explanation(*both, "--value", "0.000620646286", "--value", "-0.008264398202")
    assert names(joint) == ["tensorflow:version=2.0"]
    assert joint["orders"]["matched"] < alone["orders"]["matched"]
    assert joint["chance"] < 0.05 < alone["chance"]
    mixed = explanation(*both, *values("0.000620646286", "-0.008264393546"), status=1)
    assert [v["verdict"] for v in mixed["values"]] == ["library", "library"]


def test_every_match_can_be_run_again_and_libraries_come_first(tmp_path):
    path = saved(tmp_path, X)
    done = document("explain", path, *values(X.sum()))
    (found,) = done["explanations"]
    libraries = [m["library"] is not None for m in found["matches"]]
    assert names(found)[0].startswith("numpy")
    assert libraries == sorted(libraries, reverse=True)
    (entry,) = done["inputs"]
    assert len(entry["results"]) == found["orders"]["matched"]
    for r in entry["results"]:
        options = ["--strategy", r["strategy"], "--backend", "model"]
        options += [f"--at={key}={value}" for key, value in r["conditions"].items()]
        options += ["--accumulate", r["accumulate"], "--round-to", r["round_to"]]
        assert run("sum", path, *options).stdout.strip() == r["value"]
        assert abs(exactly(r["hex"]) - true_sum(X)) <= r["bound"]
        assert (r["backend"], r["ns_per_element"]) == ("model", None)


def test_the_thread_count_and_the_offset_are_found():
    source = "gen:uniform,low=-1,high=1,n=250000"
    for how, at in ("torch", {"threads": 6}), ("simd:unroll=2", {"simd": 512, "offset": 5}):
        settings = [f"--at={key}={value}" for key, value in at.items()]
        printed = run("sum", source, "--strategy", how, *settings).stdout.strip()
        found = explanation(source, "--strategy", how, *values(printed))
        assert at in found["matches"][0]["conditions"]


@pytest.mark.parametrize(
    "form", ["{!s}", "{:.9g}", "{:.8e}", "{:.30f}", "{:+.7f}", "hex", "double"]
)
def test_any_way_of_printing_it_matches(tmp_path, form):
    total = X.sum()
    printed = {"hex": float(total).hex(), "double": repr(float(total))}.get(form) or form.format(
        total
    )
    assert explanation(saved(tmp_path, X), "--strategy", "numpy", *values(printed))["matches"]


@pytest.mark.parametrize(
    ("printed", "status"),
    [("0.12", 0), ("0.13", 0), ("0.1", 0), ("125e-3", 0), (".1250", 0), ("0.120", 1), ("0.2", 1)],
)
def test_the_digits_given_decide(printed, status):
    run("explain", "-", *values(printed), stdin="0.125\n", status=status)


def test_too_few_digits_say_little(tmp_path):
    found = explanation(saved(tmp_path, X), *values(f"{X.sum():.2f}"))
    assert "Most orders" in found["headline"]
    assert "Give 9 significant digits" in topics(found)["digits"]


@pytest.mark.parametrize(
    ("printed", "verdict", "slip"),
    [
        (X.mean(), "different_data", "--op mean"),
        (X[:-1].sum(), "different_data", "the last value"),
        (X.astype("f2").astype("f4").sum(), "too_far", "--convert f16"),
        (float(X.sum().astype("f2")), "too_far", "--round-to f16"),
        (X.sum() + X[77], "different_data", None),
        (f"{X.sum() + 1000:.6f}", "different_data", None),
        ("nan", "too_far", None),
    ],
)
def test_a_value_beyond_rounding_size_names_the_slip(tmp_path, printed, verdict, slip):
    found = explanation(saved(tmp_path, X), *values(printed), status=1)
    assert found["verdict"] == verdict
    assert slip in topics(found)["slip"] if slip else "slip" not in topics(found)


def test_another_accumulator_is_found(tmp_path):
    found = explanation(saved(tmp_path, X), *values(repr(float(np.cumsum(X, dtype="f8")[-1]))))
    assert ("naive", "f64") in [(m["strategy"], m["accumulate"]) for m in found["matches"]]


def test_values_that_are_not_finite():
    overflowing = "1.5e308\n1.5e308\n-1.5e308\n-1e308\n"
    done = document("explain", "-", *values("inf", "5e307"), stdin=overflowing)
    assert "naive" in names(done["explanations"][0])
    assert "naive" not in names(done["explanations"][1])
    assert (
        "is nan, and no order" in run("explain", "-", *values(1), stdin="1\nnan\n", status=1).stdout
    )


def test_slices_are_the_inputs_over_an_axis(tmp_path):
    x = X.reshape(1000, 3)
    sums = x.sum(axis=0)
    done = document(
        "explain", saved(tmp_path, x), "--axis", 0, *values(f"2={sums[2]!s}", f"0={sums[0]!s}")
    )
    assert [entry["name"] for entry in done["inputs"]] == ["x[:, 2]", "x[:, 0]"]
    assert names(done["explanations"][0])[0].startswith("numpy")


def test_a_name_picks_a_tensor(tmp_path):
    np.savez(tmp_path / "m.npz", **{"a": X[:5], "b=c": X, "d": X[:9]})
    done = document("explain", tmp_path / "m.npz", *values(f"b=c={X.sum()!s}"))
    assert [entry["name"] for entry in done["inputs"]] == ["b=c"]


def test_variances_and_dot_products(tmp_path):
    path = saved(tmp_path, X)
    best = explanation(path, "--op", "var", "--ddof", 1, *values(X.var(ddof=1)))["matches"][0]
    assert (best["strategy"][:5], best["unconfirmed"]) == ("numpy", None)
    assert (
        "--ddof 1"
        in topics(explanation(path, "--op", "var", *values(X.var(ddof=1)), status=1))["slip"]
    )
    dot = explanation(
        path, "--op", "dot", "--with", path, "--strategy", "numpy", *values((X * X).sum())
    )
    assert "written with its sum" in dot["matches"][0]["unconfirmed"]


def test_cub_has_no_dot_product_of_its_own_either(tmp_path):
    path = saved(tmp_path, np.ones(8, "f4"))
    found = explanation(path, "--op", "dot", "--with", path, *values(8))
    libraries = [m for m in found["matches"] if m["library"]]
    assert "NVIDIA's CUB" in [m["library"] for m in libraries[1:]]
    assert all("written with its sum" in m["unconfirmed"] for m in libraries)


def test_a_library_is_not_said_to_print_what_only_its_sum_does(tmp_path):
    path = saved(tmp_path, np.ones(8, "f4"))
    options = [path, "--at=threads=1", "--round-to=f32", "--strategy=torch", "--strategy=numpy"]
    dot = explanation(*options, "--op=dot", "--with", path, *values(8))
    assert dot["headline"].startswith("A dot product written with the sum of PyTorch or NumPy")
    assert explanation(*options, "--op=var", *values(0))["headline"].startswith("NumPy from 2.3 pr")
    alone = explanation(*options[:-1], "--op=var", *values(0))
    assert alone["headline"].startswith("A two-pass variance written with the sum of PyTorch")


def test_cub_is_tried_as_an_rtx_5090_runs_old_ptx():
    found = explanation("gen:constant,value=1,n=8", "--dtype=f32", *values(8))
    cub = {m["strategy"].partition(",")[2]: m for m in found["matches"] if "cub" in m["strategy"]}
    assert cub["arch=sm_75,blocks=5,blocks64=4"]["conditions"][0]["sms"] == 170
    assert cub["arch=sm_75"]["conditions"][0]["sms"] == 40
    assert [arch for arch, m in cub.items() if not m["unconfirmed"]] == ["arch=sm_90"]


def test_an_unknown_order_in_16_bits_is_not_blamed_on_the_data(tmp_path):
    x = np.linspace(0, 1, 3000, dtype="f2")
    found = explanation(saved(tmp_path, x), *values(np.cumsum(x[::-1])[-1]), status=1)
    assert found["headline"].endswith("one that adds in 16 bits can err that much.")
    assert "--accumulate f16" in topics(found)["accumulator"]


def test_a_few_digits_do_not_single_out_a_one_pass_variance(tmp_path):
    x = np.float32([1000.1, 1000.3, 1000.9, 1001.5])
    assert f"{(x * x).mean() - x.mean() ** 2:.1f}" == f"{x.var(ddof=1):.1f}" == "0.4"
    found = explanation(saved(tmp_path, x), "--op=var", *values(f"{x.var(ddof=1):.1f}"), status=1)
    assert found["cause"] is None
    assert "--ddof 1" in topics(found)["slip"]


@pytest.mark.parametrize("op", ["var", "std"])
def test_a_one_pass_variance_is_named(tmp_path, op):
    x = X + np.float32(1000)
    path = saved(tmp_path, x)
    variance = (x**2).mean() - x.mean() ** 2
    value = variance if op == "var" else np.sqrt(variance)
    found = explanation(path, "--op", op, *values(value))
    assert (found["verdict"], found["cause"]) == ("order", "one_pass_variance")
    assert found["headline"].startswith("A one-pass variance prints")
    assert "Subtract the mean" in topics(found)["one_pass"]
    near = explanation(path, "--op", op, *values("1.0937"), status=1)
    assert (near["cause"], "can err that much" in near["headline"]) == (None, True)
    assert "probably differ" in explanation(path, "--op", op, *values(900), status=1)["headline"]


@pytest.mark.parametrize("printed", ["0", "0.0", "-0.0"])
def test_a_variance_of_zero_is_not_a_small_one_rounded(tmp_path, printed):
    x = np.float32(10_000) + X[:4] * np.float32(0.6)
    assert (x * x).mean() - x.mean() ** 2 <= 0 < 0.1 < x.var() < 0.5
    found = explanation(saved(tmp_path, x), "--op", "var", *values(printed))
    assert (found["cause"], found["orders"]["matched"]) == ("one_pass_variance", 0)


def test_zero_is_zero_itself_unless_it_has_more_digits():
    typed = "2.5392\n0.4608\n-3.0\n"
    done = document("explain", "-", *values("0.0", "0.000"), stdin=typed)
    zero, rounded = done["explanations"]
    assert "python:version=3.11" in names(zero)
    assert "python:version=3.12" not in names(zero)
    assert "taken as exactly zero" in topics(zero)["zero"]
    assert "python:version=3.12" in names(rounded)


def test_a_short_variance_may_be_a_one_pass_one_in_full(tmp_path):
    x = np.float32([3000.2, 3001.8])
    assert ((x * x).mean() - x.mean() ** 2, round(x.var())) == (1, 1)
    found = explanation(saved(tmp_path, x), "--op", "var", *values(1))
    assert "Most orders" in found["headline"]
    assert "gives exactly 1" in topics(found)["one_pass"]


@pytest.mark.parametrize(("dtype", "count", "stall"), [("f16", 6000, 2048), ("f32", 2e7, 2**24)])
def test_a_loop_that_stalls_is_no_luck(dtype, count, stall):
    source = f"gen:constant,value=1,n={count:.0f}"
    found = explanation(source, "--dtype", dtype, *values(stall))
    assert found["headline"].startswith(f"A plain loop in {dtype} prints {stall}.")
    assert (found["cause"], found["chance"] < 0.05) == ("plain_loop", True)
    assert "far out" in topics(found)["chance"]


def test_numpys_mean_over_the_first_axis_is_a_plain_loop(tmp_path):
    x = np.full((100_000, 2), 0.1, "f4")
    found = explanation(saved(tmp_path, x), "--op", "mean", "--axis", 0, *values(x.mean(0)[0]))
    (reading,) = found["values"]
    assert reading["shuffles"]["matched"] == reading["shuffles"]["tried"]
    assert found["cause"] == "plain_loop"
    assert re.fullmatch(r"A plain loop in f32 prints \S+ So do NumPy .*", found["headline"])


def test_what_a_tree_prints_too_is_not_blamed_on_a_loop(tmp_path):
    found = explanation(saved(tmp_path, np.float32([1e8, 1, -1e8])), *values("0.0"))
    assert (found["cause"], found["headline"][:11]) == (None, "Most orders")


def test_a_result_rounded_to_16_bits_says_nothing_of_the_order():
    found = explanation("gen:constant,value=1,n=1828", "--dtype=bf16", *values(1824))
    assert found["headline"].endswith("as do most orders of that accuracy.")
    assert "correctly rounded sum in bf16" in topics(found)["correct"]


def test_the_error_of_welfords_method_is_of_rounding_size(tmp_path):
    x = X.astype(float) + 1e8
    mean = squares = 0.0
    for count, term in enumerate(x[::-1], 1):
        step = term - mean
        mean += step / count
        squares += step * (term - mean)
    found = explanation(saved(tmp_path, x), "--op=var", *values(squares / x.size), status=1)
    assert (found["verdict"], "one_pass" in topics(found)) == ("rounding_size", False)


def test_flushed_subnormals_are_suspected():
    (found,) = document("explain", "-", *values(0), stdin="1e-310\n" * 3)["explanations"]
    assert "subnormals flushed" in topics(found)["slip"]


def test_a_correctly_rounded_result_is_no_luck_either(tmp_path):
    x = np.random.default_rng(5).standard_normal(3000)
    x -= x.mean() * (1 - 2**-20)
    found = explanation(saved(tmp_path, x), *values(repr(math.fsum(x))))
    assert (found["cause"], found["chance"] < 0.05) == ("accurate_sum", True)
    assert "rounds correctly to f64" in found["headline"]


@pytest.mark.parametrize("terms", ["inf 10", "-inf 10", "1e308 1e308 5"])
@pytest.mark.parametrize("op", ["sum", "mean"])
def test_compensation_turns_an_infinity_into_nan(terms, op):
    stdin = terms.replace(" ", "\n")
    (found,) = document("explain", "-", "--op", op, *values("nan"), stdin=stdin)["explanations"]
    assert (found["verdict"], found["cause"]) == ("order", "compensated_loop")
    assert "Kahan" in found["headline"]
    assert "size" not in topics(found)


def test_an_overflow_that_no_order_tried_meets_is_not_blamed_on_the_data():
    options = ["explain", "-", "--strategy", "naive", *values("inf")]
    stdin = "1e308\n-1e308\n1e308\n"
    assert "a partial sum can overflow" in run(*options, stdin=stdin, status=1).stdout
    assert "probably differ" in run(*options, stdin="1e308\n-1e308\n", status=1).stdout


def test_nans_may_have_been_left_out():
    (found,) = document("explain", "-", *values(3), stdin="1\nnan\n2\n", status=1)["explanations"]
    assert "the sum is 3: try --missing nan" in topics(found)["slip"]


def test_the_headline_names_an_accumulator_that_all_matches_share(tmp_path):
    path = saved(tmp_path, np.array([0.1, 0.2, 0.3]))
    assert "adds in f32, not f64" in explanation(path, *values("0.6000000238418579"))["headline"]
    assert "adds in" not in explanation(path, *values("0.6000000000000001"))["headline"]


def test_a_file_in_fortran_order_gets_a_note(tmp_path):
    x = X.reshape(3, 1000).T
    assert "Fortran order" in run("sum", saved(tmp_path, x), "--strategy", "numpy").stderr
    assert "Fortran" not in run("sum", saved(tmp_path, x.copy("C")), "--strategy", "numpy").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--value is required"),
        *[
            (values(v), "must be a number")
            for v in [" ", "1,5", "1e", "--1", "0x", "1.2.3", "1e99999"]
        ],
        (values("1e400"), "beyond the range"),
        (values("y=1"), "no input is named 'y'"),
        (values("tensorflow_normal=1", "2"), "every --value"),
        ([A, *values(1)], "2 inputs"),
        (["--axis", 0, *values("100=1")], "100 slices"),
        (["--axis", 2, *values(1)], "--axis 2"),
        (["--op", "dot", *values(1)], "--with"),
    ],
)
def test_bad_usage_names_the_cause(options, cause):
    assert cause in run("explain", A, *options, status=2).stderr


def test_the_example_runs_and_fits_the_page():
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    out = subprocess.check_output(
        [ROOT / "examples/explain.sh"], env=os.environ | {"PATH": path}, text=True
    )
    assert "The TensorFlow 2.0 preview prints both values." in out
    assert max(map(len, out.splitlines())) <= 100


def test_a_wider_loop_is_not_taken_for_an_accurate_method(tmp_path):
    x = np.random.default_rng(1).uniform(0.5, 1, 400).astype("f4")
    # Every order adds these exactly in f64.
    found = explanation(saved(tmp_path, x), *values(repr(math.fsum(x))))
    assert found["cause"] is None
    assert found["values"][0]["shuffles"] == {"tried": 1000, "matched": 1000}


def test_a_long_loop_is_no_luck_although_few_shuffles_fit(tmp_path):
    x = np.random.default_rng(2).standard_normal(2_000_000).astype("f4") + np.float32(0.01)
    loop = np.cumsum(x)[-1]
    found = explanation(saved(tmp_path, x), "--strategy", "naive", *values(loop))
    random = np.random.default_rng(3)
    spread = np.std([float(np.cumsum(random.permutation(x))[-1]) for _ in range(20)])
    peak = np.spacing(loop) / (spread * math.sqrt(2 * math.pi))
    assert found["values"][0]["shuffles"]["tried"] < 100
    assert peak < found["chance"] < 8 * peak


def test_the_other_ddof_is_suspected_within_rounding_size(tmp_path):
    x = np.random.default_rng(4).standard_normal(200_000).astype("f4")
    found = explanation(saved(tmp_path, x), "--op", "var", *values(x.var(ddof=1)), status=(0, 1))
    assert found["verdict"] in ("order", "rounding_size")
    assert "--ddof 1" in topics(found)["slip"]


def test_sixteen_bit_overflows(tmp_path):
    x = np.array([6e4, 6e4, 1, 1], "f2")
    assert explanation(saved(tmp_path, x), *values("nan"))["cause"] == "compensated_loop"
    x = np.random.default_rng(5).normal(0, 6, 4000).astype("f2")
    with np.errstate(over="ignore"):
        found = explanation(saved(tmp_path, x), "--op", "var", *values(x.var()))
    assert found["values"][0]["value"] == "inf"
    assert (found["chance"] > 0.5, "coverage" in topics(found)) == (True, True)
