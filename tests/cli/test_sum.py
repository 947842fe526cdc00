from fractions import Fraction

import numpy as np
import pytest
from harness import document, exactly, lines, nearest, run, saved, strategies, true_sum

RANDOM = np.random.default_rng(1).standard_normal(30_000)


def bits(*args, **options):
    return [r["hex"] for r in document("sum", *args, **options)["inputs"][0]["results"]]


@pytest.mark.parametrize(
    ("text", "options", "printed"),
    [
        ("1e100\n1\n-1e100\n", [], "1"),
        ("0.1\n0.1\n0.1\n", ["--op", "mean"], "0.1"),
        ("-0\n-0\n", [], "-0"),
        ("-0\n-0\n", ["--strategy", "fixed"], "-0"),
        ("inf\n10\n", ["--strategy", "kahan"], "inf"),
        ("inf\n-inf\n", [], "nan"),
        ("1e308\n1e308\n-1e308\n", [], "1e+308"),
        ("1e308\n1e308\n-1e308\n", ["--strategy", "naive"], "inf"),
        ("a;b\n1,5;2\n2,25;3\n", ["--select", "a"], "3.75"),
        ("1,500\n2,250\n", ["--thousands", ","], "3750"),
        ("1,500\n2,250\n", ["--decimal", ","], "3.75"),
        ("2024\n1\n2\n", ["--header"], "3"),
        ("9\n1\n2\n", ["--skip", "1", "--no-header"], "3"),
        ("a|b\n1|2\n", ["--delimiter", "|", "--select", "b"], "2"),
        ("1\n" * 1828, ["--dtype", "bf16", "--round-to", "bf16"], "1824"),
        ("1\n" * 1828, ["--dtype", "bf16", "--accumulate", "bf16", "--strategy", "naive"], "256"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_prints_the_bare_number(text, options, printed):
    assert run("sum", "-", *options, stdin=text).stdout == printed + "\n"


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("result", ["bf16", "f32", "f64"])
def test_exact_rounds_once(tmp_path, dtype, op, result):
    x = RANDOM[:1001].astype(dtype)
    (found,) = bits(saved(tmp_path, x), "--op", op, "--round-to", result)
    assert exactly(found) == nearest(true_sum(x) / (x.size if op == "mean" else 1), result)


def test_a_pipe_a_text_file_and_an_array_agree_for_every_strategy(tmp_path):
    x = RANDOM.astype("f4")
    text = lines(x.tolist())
    (tmp_path / "x.txt").write_text(text)
    listed = document("list")["strategies"]
    names = [s["name"] for s in listed if "run" not in s["depends_on"] and "only_for" not in s]
    expected = bits(saved(tmp_path, x), *strategies(*names))
    assert exactly(expected[names.index("naive")]) == Fraction(float(np.cumsum(x)[-1]))
    assert bits("-", "--dtype", "f32", *strategies(*names), stdin=text) == expected
    assert bits(tmp_path / "x.txt", "--dtype", "f32", *strategies(*names)) == expected


@pytest.mark.parametrize("name", ["fixed", "exact"])
@pytest.mark.parametrize("op", ["sum", "mean"])
def test_streaming_gives_the_bits_of_the_model(name, op):
    args = ["gen:wide,range=20,n=3000017", "--strategy", name, "--op", op]
    expected = bits(*args, "--backend", "model")
    assert bits(*args) == bits(*args, "--at", "threads=3,simd=0") == expected


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_an_axis_gives_a_value_a_line_in_c_order(tmp_path, axis):
    x = RANDOM[:60].reshape(3, 4, 5)
    printed = run("sum", saved(tmp_path, x), "--axis", axis).stdout.split()
    rows = np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
    assert list(map(float, printed)) == [float(true_sum(r)) for r in rows]


def test_several_values_are_labelled():
    text = "a,bb\n1,10\n2,20\n"
    assert run("sum", "-", stdin=text).stdout == "a   3\nbb  30\n"
    printed = run("sum", "-", *strategies("naive", "kahan"), stdin=text).stdout
    assert printed.splitlines()[3].split() == ["bb", "kahan:lanes=1", "30"]


def test_tensors_without_the_axis_are_left_out_with_a_note(tmp_path):
    np.savez(tmp_path / "m.npz", weight=np.ones((2, 3)), bias=np.ones(2))
    done = run("sum", tmp_path / "m.npz", "--axis", "1")
    assert done.stdout == "3\n3\n"
    assert "'bias'" in done.stderr


def test_only_a_simulated_result_says_so():
    assert "simulated" in run("sum", "gen:normal,n=9", "--strategy", "allreduce-ring").stderr
    assert run("sum", "gen:normal,n=9", "--strategy", "naive").stderr == ""


def test_a_lossy_reading_gives_the_true_sum_of_the_source(tmp_path):
    done = run("sum", saved(tmp_path, np.array([2**53 + 1, -(2**53)])), "--convert", "f64")
    assert done.stdout == "0\n"
    assert "true sum of the finite values is 1\n" in done.stderr


@pytest.mark.parametrize("name", ["exact", "fixed", "naive"])
def test_an_empty_array(tmp_path, name):
    path = saved(tmp_path, np.zeros((2, 0), "f4"))
    printed = [
        run("sum", path, "--strategy", name, *more).stdout
        for more in ([], ["--op", "mean"], ["--axis", "1"], ["--axis", "0"])
    ]
    assert printed == ["0\n", "nan\n", "0\n0\n", ""]


def test_a_printed_whole_number_is_exact():
    for x in (2**24, 20000000, 2**27, -(2**40), 2**31 - 128):
        text = run("sum", "-", "--dtype", "f32", stdin=f"{x}\n").stdout.strip()
        assert np.float32(text) == x
        assert "e" in text or int(text) == x


def test_an_empty_pipe_is_noted():
    done = run("sum", "-")
    assert done.stdout == "0\n"
    assert "has no values" in done.stderr
