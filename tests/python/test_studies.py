import os
import pickle
import signal
import threading
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from oracle import document, run, saved, spread, true_sum

import sumscope

X = spread((20, 150))


def test_an_analysis_is_the_commands(tmp_path):
    path = saved(tmp_path, X)
    report = sumscope.analyze(torch.from_numpy(X), backend="model")
    assert str(report) + "\n" == run("analyze", path, "--backend=model").stdout
    assert report.to_dict() == document("analyze", path, "--backend=model")
    assert pickle.loads(pickle.dumps(report)).to_json() == report.to_json()


def test_an_analysis_has_typed_results():
    report = sumscope.analyze(X, ["naive", "pairwise", "gpu-atomic"])
    naive, truth = report["naive"], true_sum(X)
    assert naive.value == np.cumsum(X)[-1]
    assert naive.error == pytest.approx(float(Fraction(naive.value) - truth), rel=1e-15)
    assert abs(naive.error) <= naive.bound
    assert float(report.exact) == pytest.approx(float(truth), rel=1e-15)
    assert report.condition_number == pytest.approx(float(true_sum(abs(X)) / abs(truth)), rel=1e-3)
    assert (naive.backend, report["gpu-atomic"].backend) == ("cpu", "model")
    assert naive.ns_per_element > 0
    assert report["gpu-atomic"].ns_per_element is None
    assert report["pairwise"].strategy.startswith("pairwise:leaf=")
    assert report.findings


def test_an_axis_gives_arrays():
    x = spread((3, 50, 4))
    report = sumscope.analyze(np.asfortranarray(x), "naive", axis=-2, backend="model")
    assert np.array_equal(report["naive"].value, np.cumsum(x, 1)[:, -1])


def test_a_transposed_array_is_followed_or_noted():
    x = np.full((2, 5000), 0.1, np.float32).T
    assert x.sum(0)[0] != x.copy("C").sum(0)[0]
    report = sumscope.analyze(x, "numpy", axis=0)
    assert np.array_equal(report["numpy"].value, x.sum(0))
    assert report.notes == ["x was taken as it lies in memory, as x.T, whose axis 1 is axis 0 of x"]
    for other in (x, np.ones((4, 6))[:, :3]):
        report = sumscope.analyze(other, "numpy")
        assert "copied into C order" in report.to_dict()["notes"][0]
        assert "note: x was copied" in str(report)


def test_a_sweep_is_the_commands(tmp_path):
    over = {"offset": range(0, 8, 2), "simd": [128, 256]}
    report = sumscope.sweep(X, over, timing_seconds=0)
    flags = ["--over=offset=0..6:2", "--over=simd=128,256", "--no-timing"]
    assert report.to_dict() == document("sweep", saved(tmp_path, X), *flags)
    assert report.distinct["exact"] == 1 < report.distinct["simd:unroll=4"]
    assert report.moved_by["fixed"] == []
    assert "offset" in report.moved_by["simd:unroll=4"]
    assert len(sumscope.sweep(X, "threads=1..3", "naive", timing_seconds=0).results) == 3


def test_many_outputs_are_judged_together():
    report = sumscope.analyze(X, ["naive", "exact"], axis=1)
    truths = np.array([float(true_sum(row)) for row in X])
    errors = np.cumsum(X, axis=1)[:, -1] - truths
    overall = report["naive"].overall
    assert overall.relative_l2 == pytest.approx(np.linalg.norm(errors) / np.linalg.norm(truths))
    assert overall.max_error == pytest.approx(abs(errors).max())
    assert overall.correctly_rounded < report["exact"].overall.correctly_rounded == 1
    assert "rel. L2" in report._repr_html_()
    assert sumscope.analyze(X, "naive")["naive"].overall is None


@pytest.mark.parametrize("op", ["sum", "mean"])
def test_the_code_for_ranks_has_the_same_bits_for_any_sharding(op):
    x = np.float32([1e30, 1, 1e15, -1e30, 20, -1e15, 0])
    scope = {}
    exec(sumscope.advise(x, "ranks", op=op).code, scope)
    for ranks in (1, 2, 3, 5, 8):
        sent = []
        # The last rank to arrive sees all the parts.
        for shard in np.array_split(x, ranks):
            total = scope[f"reduce_{op}"](shard, lambda part, sent=sent: sent.append(part) or sent)
        assert total == (21 if op == "sum" else 3)


def test_the_code_for_a_batch_gives_a_row_the_bits_that_it_has_alone():
    advice = sumscope.advise(X, "batch", strategies=["threads-static", "fixed"], axis=1)
    assert "batch" in advice.to_dict()["demands"]["same_across"]
    assert [result.strategy for result in advice.results] == ["fixed", "fixed"]
    scope = {}
    exec(advice.code, scope)
    assert scope["reduce_sum"](X, axis=1).tolist() == list(map(scope["reduce_sum"], X))


def test_advice_and_its_absence():
    advice = sumscope.advise(X, "shuffle", max_ulp=0.5, backend="model")
    assert advice.best.strategy == "exact"
    assert "def reduce_sum" in advice.code
    nothing = sumscope.advise(X, ["threads"], strategies="threads-static", backend="model")
    assert (nothing.best, nothing.code) == (None, None)
    assert "relax" in [f["topic"] for f in nothing.to_dict()["inputs"][0]["advice"]["findings"]]


@pytest.mark.parametrize(
    ("op", "kind", "accumulate", "result"),
    [
        ("sum", "f4", "f32", "f32"),
        ("sum", "f2", "f32", "f16"),
        ("mean", "f4", "f64", "f32"),
        ("var", "f4", "f32", "f64"),
        ("std", "f2", "f64", "bf16"),
        ("dot", "f4", "f64", "f64"),
        ("norm", "f2", "f32", "f16"),
    ],
)
def test_the_code_to_paste_has_the_bits_of_the_command(tmp_path, op, kind, accumulate, result):
    x, y = spread((2, 500), kind) / 16, spread((2, 500), kind, seed=1)
    asked = {"op": op, "accumulate": accumulate, "round_to": result, "axis": 1}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in asked.items()]
    flags += ["--at=threads=3"]
    if op == "dot":
        asked["y"] = y
        flags += ["--with", saved(tmp_path, y, "y.npy")]
    elif op in ("var", "std"):
        asked["ddof"] = 1
        flags += ["--ddof=1"]
    for name in ("naive", "pairwise", "neumaier:lanes=64", "threads-static", "fixed", "exact"):
        scope = {}
        exec(
            sumscope.advise(x, strategies=name, at="threads=3", backend="model", **asked).code,
            scope,
        )
        found = scope[f"reduce_{op}"](*((x, y) if op == "dot" else (x,)), axis=1)
        (entry,) = document("sum", saved(tmp_path, x), *flags, "--strategy", name)["inputs"]
        assert found.tolist() == [float.fromhex(each) for each in entry["results"][0]["hex"]], name


@pytest.mark.parametrize("x", [X, X[:0], np.float32([1, np.nan]), np.float32(2)])
@pytest.mark.parametrize("study", [sumscope.analyze, sumscope.sweep, sumscope.advise])
def test_jupyter_gets_tables_in_which_a_name_stays_text(study, x):
    name = "<script>a & b</script>"
    report = study(x, strategies=["naive", "exact"], backend="model", name=name)
    page = ElementTree.fromstring(report._repr_html_())
    assert page.find(".//script") is None
    assert name in "".join(page.itertext())
    assert {"exact", "exact *"} & {cell.text for cell in page.iter("td")}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sumscope.analyze(X, op="median"), "op= must be"),
        (lambda: sumscope.analyze(X, axis=2), "axis 2"),
        (lambda: sumscope.sweep(X, {"run": range(10**12)}), "rows|values"),
        (lambda: sumscope.sweep(X, {"cores": [1]}), "cores"),
        (lambda: sumscope.advise(X, max_ulp=1, max_error=1), "not both"),
        (lambda: sumscope.advise(X, max_ulp=-1), "max_ulp"),
        (lambda: sumscope.advise(X, target="tpu"), "cpu, gpu or both"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_ctrl_c_stops_a_study():
    x = spread(1_000_000)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    # A test runner in the background inherits a SIGINT that is ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            sumscope.sweep(x, {"shuffle": range(100_000)}, "naive")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
