"""sumscope drift. NumPy checks its gradients and figures from the weights that it saves."""

import hashlib
import json

import numpy as np
import pytest
from harness import document, run

SHORT = ("--steps", 12, "--hidden", 8)


def weights(folder, name):
    data = (folder / f"{name}.safetensors").read_bytes()
    size = int.from_bytes(data[:8], "little")
    found = {}
    for key, tensor in json.loads(data[8 : 8 + size]).items():
        begin, end = (8 + size + at for at in tensor["data_offsets"])
        found[key] = np.frombuffer(data[begin:end], "<f4").reshape(tensor["shape"]).astype("f8")
    return found


def flat(tensors):
    return np.concatenate([t.ravel() for t in tensors.values()])


def said(report):
    return {f["topic"]: f["text"] for f in report["findings"]}


def blobs(count, seed):
    random = np.random.default_rng(seed)
    classes = np.arange(count) % 3
    pixels = random.integers(0, 200, (count, 3, 4))
    pixels[np.arange(count), classes] += 55
    pixels[0, 0, :2] = 0, 255
    return pixels.astype("u1"), np.array([-5, 2, 70])[classes]


@pytest.fixture
def data(tmp_path):
    (x, y), (x_test, y_test) = blobs(40, 1), blobs(300, 2)
    np.savez(tmp_path / "data.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    return tmp_path / "data.npz"


def forward(w, images):
    training = blobs(40, 1)[0].reshape(40, -1).astype("f8")
    x = images.reshape(len(images), -1) * 3.8 / np.sqrt((training**2).sum(1).mean())
    hidden = np.maximum(x @ w["hidden.weight"].T + w["hidden.bias"], 0)
    scores = np.exp(hidden @ w["output.weight"].T + w["output.bias"])
    return x, hidden, scores / scores.sum(1, keepdims=True)


def test_the_default_parts_and_learns():
    report = document("drift")
    first, second, reseeded = report["runs"]
    assert report["first_differing_step"] == 1
    assert second["distance"][0] < 1e-7 < 1e-2 < second["distance"][-1] < reseeded["distance"][-1]
    assert min(r["accuracy"] for r in report["runs"]) > 0.9
    assert len(report["changed"]) == second["changed_predictions"] > 0
    assert first["backend"] == "model"
    losses = zip(first["loss"], second["loss"], strict=True)
    differs = [f"{a:.4f}" != f"{b:.4f}" for a, b in losses]
    assert report["first_differing_printed_loss"] == differs.index(True) + 1 > 44


def test_a_step_follows_the_gradient_of_the_loss(tmp_path, data):
    # One step moves the weights by the gradient times a thirtieth of the learning rate.
    for rate in (30, 60):
        options = ("--steps", 1, "--batch", 40, "--learning-rate", rate)
        report = document("drift", "--data", data, *options, "--save", tmp_path / str(rate))
    once, twice = (weights(tmp_path / rate, "first") for rate in ("30", "60"))
    start = {key: 2 * once[key] - twice[key] for key in once}
    x, hidden, chances = forward(start, blobs(40, 1)[0])
    right = np.eye(3)[np.arange(40) % 3]
    assert report["runs"][0]["loss"] == [pytest.approx(-np.log(chances[right == 1]).mean(), 1e-5)]
    by_score = (chances - right) / 40
    by_unit = by_score @ start["output.weight"] * (hidden > 0)
    expected = [by_unit.T @ x, by_unit.sum(0), by_score.T @ hidden, by_score.sum(0)]
    for key, gradient in zip(once, expected, strict=True):
        np.testing.assert_allclose(once[key] - twice[key], gradient, atol=1e-6)


def test_its_figures_are_those_of_the_saved_weights(tmp_path, data):
    options = ("--data", data, "--steps", 40, "--accumulate", "bf16")
    report = document("drift", *options, "--save", tmp_path)
    saved = [weights(tmp_path, r["name"]) for r in report["runs"]]
    first = flat(saved[0])
    for other, entry in zip(saved[1:], report["runs"][1:], strict=True):
        distance = np.linalg.norm(flat(other) - first) / np.linalg.norm(first)
        assert entry["distance"][-1] == pytest.approx(distance, 1e-12)
    assert report["differing_weights"][-1] == np.count_nonzero(first != flat(saved[1]))
    images, labels = blobs(300, 2)
    assert report["data"]["image"] == [3, 4]
    assert report["changed"]
    for change in report["changed"]:
        assert change["label"] == labels[change["index"]]
        np.testing.assert_allclose(change["pixels"], images[change["index"]].ravel() / 255, 1e-6)
    assert "changed predictions" in run("drift", *options).stdout

    report = document("drift", "--data", data, "--steps", 40, "--save", tmp_path)
    for entry in report["runs"]:
        chosen = forward(weights(tmp_path, entry["name"]), images)[2].argmax(1)
        assert entry["accuracy"] == (np.array([-5, 2, 70])[chosen] == labels).mean()


@pytest.mark.parametrize(
    ("name", "digest"), [("fixed", "329c13e9e4ad5b48"), ("exact", "a5e381c50adc1b2e")]
)
def test_fixed_and_exact_train_alike_everywhere(tmp_path, name, digest):
    """The digest was taken on one machine; any other must give it too."""
    for options in (
        (),
        ("--backend", "model"),
        ("--at", "threads=1,grid=1,block=32", "--against", "threads=7,grid=9,block=1024,run=5"),
    ):
        report = document("drift", "--strategy", name, *SHORT, *options, "--save", tmp_path)
        assert report["identical"]
        assert set(report["runs"][1]["distance"]) == {0}
        assert report["runs"][2]["distance"][0] > 1
        for saved in ("first", "second"):
            data = (tmp_path / f"{saved}.safetensors").read_bytes()
            assert hashlib.sha256(data).hexdigest()[:16] == digest


@pytest.mark.parametrize("name", ["fixed", "exact"])
def test_sums_long_enough_for_real_threads_stay_identical(name):
    options = ("--steps", 2, "--batch", 256, "--at", "threads=1", "--against", "threads=3")
    report = document("drift", "--strategy", name, *options)
    assert (report["identical"], report["runs"][1]["backend"]) == (True, "cpu")


@pytest.mark.parametrize(
    ("options", "identical", "words"),
    [
        ("--strategy threads-static", False, "through threads"),
        ("--strategy threads-static --at threads=2", True, "try --against"),
        ("--strategy threads-atomic", False, "a race's additions"),
        ("--strategy gpu-two-pass", False, "through grid and block"),
        ("--strategy gpu-two-pass --against run=9", True, "run cannot move the bits"),
        ("--strategy fixed --against shuffle=1", False, "through shuffle"),
        ("--strategy exact --against shuffle=1", True, "on any machine"),
        ("--at block=256", True, "three blocks or more"),
    ],
)
def test_the_verdict_names_what_changed(options, identical, words):
    report = document("drift", *SHORT, *options.split())
    assert report["identical"] == identical
    assert words in said(report)["verdict"]


def test_a_training_that_blows_up_says_so():
    options = ("--steps", 40, "--learning-rate", 1e6, "--accumulate", "f16")
    report = document("drift", *options)
    assert "blew up" in said(report)["learning"]
    assert report["runs"][0]["loss"][-1] is None
    assert "blew up" in run("drift", *options).stdout


def test_arrays_are_found_by_shape_and_a_fifth_is_held_out(tmp_path):
    x, y = blobs(50, 1)
    np.savez(tmp_path / "d.npz", y, x.reshape(50, 12))
    found = document("drift", "--data", tmp_path / "d.npz", *SHORT)["data"]
    assert (found["training"], found["held_out"], found["image"]) == (40, 10, [1, 12])


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"y": np.arange(19) % 2}, "", "one image for each of the 19 labels"),
        ({"y": np.eye(2)[np.arange(20) % 2]}, "", "one whole number for each image"),
        ({"y": np.arange(20) / 2}, "", "label 1 of 'y' is 0.5"),
        ({"y": np.zeros(20)}, "", "from 2 to 1000"),
        ({"x": np.full((20, 4), np.nan)}, "", "not finite at [0, 0]"),
        ({"x": np.ones((20, 4))}, "", "every pixel"),
        ({"x": np.ones((0, 4)), "y": np.ones(0)}, "", "one image for each"),
        ({"x_test": np.ones((2, 3)), "y_test": np.ones(2)}, "", "have 4 pixels"),
        ({}, "--images pixels", "no array is named 'pixels'"),
        ({}, "--steps 0", "--steps must be from 1"),
        ({}, "--learning-rate nan", "--learning-rate must be above 0"),
        ({}, "--backend cpu", "no CPU kernel"),
    ],
)
def test_refusals_name_the_cause(tmp_path, arrays, options, message):
    np.savez(tmp_path / "d.npz", **{"x": np.eye(20, 4), "y": np.arange(20) % 2, **arrays})
    assert message in run("drift", "--data", tmp_path / "d.npz", *options.split(), status=2).stderr
