"""The whole --backend cuda path. SUMSCOPE names the program that is linked to the interpreter."""

import os

import numpy as np
import pytest
from harness import analysis, document, exactly, nearest, row, run, saved, strategies, true_sum

DATA = ("gen:normal,n=20011,seed=3", "--dtype", "f32")
DETERMINISTIC = ("gpu-two-pass", "gpu-single-pass", "gpu-kahan", "cub", "fixed", "exact")


def card(**settings):
    return os.environ | {f"SUMSCOPE_PTX_{k.upper()}": str(v) for k, v in settings.items()}


def results(*args, **options):
    (only,) = document("sum", *args, **options)["inputs"]
    return only["results"]


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_a_result_names_the_conditions_under_which_its_model_gives_it(dtype):
    data = ("gen:wide,range=12,n=400003", "--dtype", dtype)
    at = ("--at", "offset=1,grid=7,block=100")
    for ran in results(*data, *strategies(*DETERMINISTIC), *at, "--backend", "cuda"):
        assert ran["backend"] == "cuda"
        named = ",".join(f"{k}={v}" for k, v in ran["conditions"].items())
        (model,) = results(
            *data, "--strategy", ran["strategy"], "--at", named, "--backend", "model"
        )
        assert ran["hex"] == model["hex"], ran["strategy"]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_exact_means_along_an_axis_are_correctly_rounded(tmp_path, axis):
    x = np.random.default_rng(axis).standard_normal((3, 50, 7)).astype(np.float32)
    (ran,) = results(saved(tmp_path, x), "--axis", axis, "--op", "mean", "--backend", "cuda")
    rows = np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
    assert ran["backend"] == "cuda"
    assert [exactly(h) for h in ran["hex"]] == [nearest(true_sum(r) / len(r), "f32") for r in rows]


def test_piped_text_reaches_the_card():
    (ran,) = results("-", "--backend", "cuda", stdin="1e30\n1\n-1e30\n")
    assert (ran["backend"], exactly(ran["hex"])) == ("cuda", 1)


def test_a_race_varies_between_runs_and_fixed_does_not():
    asked = (*DATA, *strategies("gpu-atomic", "fixed"), "--backend", "cuda")
    runs = [results(*asked, env=card(seed=seed)) for seed in range(6)]
    assert len({atomic["hex"] for atomic, _ in runs}) > 1
    assert len({fixed["hex"] for _, fixed in runs}) == 1


def test_auto_uses_the_card_where_it_can_honour_the_conditions():
    asked = (*DATA, *strategies("cub", "cub:arch=sm_100", "fixed"))
    found = results(*asked, env=card(sms=108))
    assert [r["backend"] for r in found] == ["cuda", "model", "cpu"]
    assert found[0]["conditions"]["sms"] == 108
    assert results(*asked, "--at", "sms=80")[0]["backend"] == "model"
    assert results(*asked, env=card(device="no-driver"))[0]["backend"] == "model"


@pytest.mark.parametrize(
    ("settings", "words", "cause"),
    [
        ({"device": "no-driver"}, (), "no NVIDIA driver"),
        ({"device": "none"}, (), "finds no GPU"),
        ({"memory": 50000}, (), "too little GPU memory"),
        ({}, ("--at", "block=2048"), "block must be from 1 to 1024"),
        ({}, ("--at", "sms=80"), "2 multiprocessors, not 80"),
        ({}, ("--strategy", "naive"), "naive has no CUDA kernel"),
        ({}, ("--strategy", "fixed", "--accumulate", "f16"), "adds f32 values in f16"),
        ({}, ("--strategy", "cub:version=1.0"), "version must be 2.8"),
    ],
)
def test_a_refusal_says_why(settings, words, cause):
    done = run("sum", *DATA, "--backend", "cuda", *words, env=card(**settings), status=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_analyze_invents_no_time():
    entry = analysis(*DATA, "--backend", "cuda")
    assert len(entry["results"]) == 8
    for ran in entry["results"]:
        assert (ran["backend"], ran["ns_per_element"]) == ("cuda", None)
        assert abs(float(ran["error"])) <= ran["bound"]
    assert row(analysis(*DATA), "gpu-kahan")["backend"] == "cuda"
    assert "gpu-block-atomic *" in run("analyze", *DATA, env=card(device="none")).stdout


def test_doctor_checks_every_kernel_and_counts_results():
    found = document("doctor", "--gpu")
    assert found["ok"]
    checked = [c["strategy"].split(":")[0] for c in found["checks"] if c["backend"] == "cuda"]
    assert checked == ["gpu-atomic", "gpu-block-atomic", *DETERMINISTIC]
    assert found["gpu"]["sms"] == 2
    for trial in found["gpu"]["trials"]:
        assert (trial["ns_per_element"], trial["times_cub"]) == (None, None)
        if trial["kernel"].split(":")[0] in (*DETERMINISTIC, "cub-gpu-to-gpu"):
            assert trial["distinct"] == 1
        elif trial["dtype"] == "f32":
            assert trial["distinct"] > 1


def test_doctor_says_why_it_has_no_gpu():
    done = run("doctor", "--gpu", env=card(device="no-driver"), status=2)
    assert "no NVIDIA driver" in done.stderr


def test_a_sweep_names_the_card_only_if_it_used_it():
    words = ("sweep", *DATA, "--over", "grid=1,2", "--strategy", "fixed")
    assert "simulated" in document(*words, "--backend", "cuda")["machine"]["gpu"].lower()
    assert "gpu" not in document(*words, "--backend", "model")["machine"]
