"""Library models on the command line, with this Python's own NumPy as the oracle."""

import numpy as np
import pytest
from harness import analysis, document, row, run, saved, strategies

NUMPY = "numpy:version=" + ".".join(np.__version__.split(".")[:2])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_numpy_has_the_bits_of_the_installed_one(tmp_path, dtype, axis):
    x = np.random.default_rng(1).standard_normal((3, 20_011)).astype(dtype)
    x = x if axis != 0 else x.T.copy()
    path = saved(tmp_path, x)
    for op in ["sum", "mean"] + (["var", "std"] if dtype != "f2" else []):
        options = ["--op", op] + ([] if axis is None else ["--axis", axis])
        (result,) = document("sum", path, "--strategy", NUMPY, *options)["inputs"][0]["results"]
        got = np.array([float.fromhex(h) for h in np.ravel(result["hex"])], dtype)
        assert got.tobytes() == getattr(np, op)(x, axis=axis).tobytes(), op
        assert result["backend"] == "model"


def test_list_says_what_each_model_was_confirmed_against():
    rows = {s["name"]: s for s in document("list")["strategies"]}
    assert "2.3.5" in rows["numpy"]["evidence"]
    assert rows["tensorflow-gpu"]["evidence"].startswith("Unconfirmed")
    assert "evidence" not in rows["naive"]
    assert "Confirmed against 2.10.0" in " ".join(run("list").stdout.split())


@pytest.mark.parametrize("command", [["sum"], ["analyze"], ["sweep", "--over", "threads=1,2"]])
def test_an_unconfirmed_version_says_so(command):
    notes = run(*command, "gen:normal,n=100", "--strategy", "torch:version=2.1").stderr
    assert notes.count("unconfirmed here: version 2.1 was not run") == 1
    assert "unconfirmed" not in run(*command, "gen:normal,n=100", "--strategy", "torch").stderr


def test_a_variance_that_is_not_the_librarys_own_says_so():
    notes = run("sum", "gen:normal,n=100", "--op", "var", "--strategy", "torch").stderr
    assert "not its own function" in notes


def test_an_analysis_shows_numpy_and_torch_but_never_recommends_them():
    names = {r["strategy"].split(":")[0] for r in analysis("gen:normal,n=1000")["results"]}
    assert {"numpy", "torch"} <= names
    assert not {"tensorflow", "jax", "eigen", "python"} & names
    entry = analysis("gen:normal,n=1000", *strategies("numpy", "simd"))
    assert entry["diagnosis"]["recommended"] == []
    advice = document("advise", "gen:normal,n=1000", *strategies("numpy", "naive"))
    assert {r["strategy"] for r in advice["inputs"][0]["results"]} == {"naive"}


def test_a_librarys_16_bit_result_does_not_drown_the_diagnosis():
    entry = analysis("gen:normal,n=1000", "--dtype", "f16")
    assert row(entry, "numpy")["round_to"] == "f16"
    assert entry["diagnosis"]["trusted_digits"] >= 5
