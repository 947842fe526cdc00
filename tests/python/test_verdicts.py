"""diff's verdicts on real training runs: a small network on scikit-learn's digits."""

import importlib
import sys
from pathlib import Path

import pytest
import torch
from program import document
from sklearn.datasets import load_digits
from torch import nn

sys.path.append(str(Path(__file__).parents[2] / "scripts"))
training_pairs = importlib.import_module("training_pairs")

DIGITS = load_digits()
IMAGES = torch.tensor(DIGITS.data / 16, dtype=torch.float32)
LABELS = torch.tensor(DIGITS.target)
SAVED_STEPS = [0, 1, 2, 3, 10, 300]

RECIPES = {
    "sgd": {},
    "fast": {"rate": 0.5, "momentum": 0.9},
    "adam": {"adam": True},
    "normalised": {"normalised": True},
    "frozen": {"frozen": True},
    "bf16": {"saved_as": torch.bfloat16},
}


def train(folder, *, pieces=1, shuffle_seed=0, initial_seed=0, scale=1.0, **recipe):
    torch.set_num_threads(1)
    torch.manual_seed(0 if recipe.get("frozen") else initial_seed)
    body = nn.Linear(64, 120).requires_grad_(not recipe.get("frozen"))
    torch.manual_seed(initial_seed + 100)
    middle = nn.BatchNorm1d(120) if recipe.get("normalised") else nn.Identity()
    model = nn.Sequential(body, middle, nn.ReLU(), nn.Linear(120, 10))
    nn.init.zeros_(model[0].bias)
    nn.init.zeros_(model[3].bias)
    optimizer = (
        torch.optim.Adam(model.parameters())
        if recipe.get("adam")
        else torch.optim.SGD(model.parameters(), recipe.get("rate", 0.1), recipe.get("momentum", 0))
    )
    order = torch.Generator().manual_seed(shuffle_seed)
    folder.mkdir()
    for step in range(SAVED_STEPS[-1] + 1):
        if step in SAVED_STEPS:
            weights = {
                k: v.to(recipe.get("saved_as", v.dtype)) for k, v in model.state_dict().items()
            }
            state = {"model": weights, "optimizer": optimizer.state_dict(), "step": step}
            torch.save(state, folder / f"step{step}.pt")
        batch = torch.randint(len(LABELS), (64,), generator=order)
        # The same examples in another order: only the order of the additions changes.
        batch = torch.cat(batch.chunk(pieces)[::-1])
        optimizer.zero_grad()
        (scale * nn.functional.cross_entropy(model(IMAGES[batch]), LABELS[batch])).backward()
        optimizer.step()
    return folder


@pytest.fixture(scope="module", params=RECIPES)
def runs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    changes = {
        "base": {},
        "again": {},
        "order": {"pieces": 4},
        "shuffle": {"shuffle_seed": 1},
        "initial": {"initial_seed": 1},
    }
    return {k: train(folder / k, **RECIPES[request.param], **v) for k, v in changes.items()}


def judged(a, b):
    report = document("diff", a, b, status=1)
    first = report["first_step"]
    return report["verdict"], None if first is None else SAVED_STEPS[first]


def test_the_same_run_is_identical(runs):
    assert document("diff", runs["base"], runs["again"])["verdict"] == "identical"


def test_another_order_of_additions_is_of_rounding_size(runs):
    if "bf16" in runs["base"].parent.name:
        # Rounding to bf16 can hide the gap altogether, but must not make it look like a seed.
        fingerprints = [document("fingerprint", runs[k] / "step300.pt") for k in ("base", "order")]
        same = fingerprints[0]["digest"] == fingerprints[1]["digest"]
        report = document("diff", runs["base"], runs["order"], status=int(not same))
        assert report["verdict"] in ("identical", "rounding-sized", "inconclusive")
    else:
        assert judged(runs["base"], runs["order"]) == ("rounding-sized", 1)


def test_another_shuffle_seed_shows_in_the_first_step(runs):
    assert judged(runs["base"], runs["shuffle"]) == ("unrelated", 1)


def test_another_initial_seed_shows_before_training(runs):
    assert judged(runs["base"], runs["initial"]) == ("unrelated", 0)


def test_the_last_checkpoint_alone_does_not_name_a_seed(runs):
    assert judged(runs["base"] / "step300.pt", runs["shuffle"] / "step300.pt")[0] == "inconclusive"


def test_a_wrong_scale_is_neither_rounding_nor_a_seed(tmp_path):
    report = document("diff", train(tmp_path / "a"), train(tmp_path / "b", scale=1.01), status=1)
    assert report["verdict"] == "beyond-rounding"
    assert "1.01 times as far" in report["headline"]
    assert "learning rate" in " ".join(report["try_next"])


def pair(folder, model, stage, change):
    recipe = training_pairs.Recipe(0, model, "adam", "f32", stage, saves_optimizer=False)
    for name in ("none", change):
        training_pairs.train(recipe, name, folder / name, (0, 1, 2, 3, 10))
    return folder / "none", folder / change


@pytest.mark.parametrize("stage", ["scratch", "fine-tuning"])
@pytest.mark.parametrize("model", ["bert", "fused attention", "batch norm"])
def test_a_bias_with_no_true_gradient_does_not_hide_rounding(tmp_path, model, stage):
    a, b = pair(tmp_path, model, stage, "order")
    assert judged(a, b) == ("rounding-sized", 1)
    if model == "bert":
        assert judged(a / "step10.pt", b / "step10.pt")[0] == "rounding-sized"


@pytest.mark.parametrize("stage", ["scratch", "fine-tuning", "warm-up"])
@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ("batches", "unrelated"),
        ("rate", "beyond-rounding"),
        ("gradient rows", "beyond-rounding"),
    ],
)
def test_a_real_change_is_not_taken_for_such_noise(tmp_path, stage, change, verdict):
    assert judged(*pair(tmp_path, "bert", stage, change)) == (verdict, 1)


@pytest.mark.parametrize("stage", ["scratch", "fine-tuning", "warm-up"])
@pytest.mark.parametrize("change", ["bias gradient", "bias gradient and order"])
def test_nor_is_a_bug_in_a_bias(tmp_path, stage, change):
    runs = pair(tmp_path, "bert", stage, change)
    report = document("diff", *runs, status=1)
    assert report["verdict"] in ("inconclusive", "beyond-rounding")
    assert "'model.1.bias'" in " ".join([report["headline"], *report["evidence"]])
