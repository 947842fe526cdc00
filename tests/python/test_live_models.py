"""All that a live PyTorch model holds is compared, with another and with a whole model's file."""

import argparse
import copy
import functools
import threading

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune

import sumscope

pytestmark = pytest.mark.filterwarnings("ignore")

X = torch.ones(1, 2)


class Scaled(nn.Module):
    def __init__(self, k):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.k = nn.Linear(2, 2), k

    def forward(self, x):
        return self.linear(x) * self.k


def by_tensor(n):
    return Scaled(torch.full((2,), float(n)))


def frozen(seed):
    torch.manual_seed(seed)
    return torch.jit.freeze(torch.jit.script(nn.Linear(2, 2).eval()))


def seeded(make, *arguments, **options):
    torch.manual_seed(0)
    return make(*arguments, **options)


def after(change, model=None):
    model = model or Scaled(1)
    change(model)
    return model


def quantised(n):
    return torch.ao.quantization.quantize_dynamic(by_tensor(n), {nn.Linear})


class Average:
    def __init__(self, decay):
        self.decay = decay

    def state_dict(self):
        return {"w": X}


SCRIPTS = {
    "trace": lambda n: torch.jit.trace(by_tensor(n), X),
    "script's float": lambda n: torch.jit.script(Scaled(float(n))),
    "script's tensor": lambda n: torch.jit.script(by_tensor(n)),
    "frozen": frozen,
}
PICKLED = {
    "tensor": by_tensor,
    "fx": lambda n: torch.fx.symbolic_trace(Scaled(float(n))),
    "rnn": lambda n: seeded(nn.RNN, 2, 2, nonlinearity=["tanh", "relu"][n - 1]),
    "loss": lambda n: nn.Sequential(Scaled(1), nn.MSELoss(reduction=["sum", "mean"][n - 1])),
    "function": lambda n: Scaled([torch.relu, torch.tanh][n - 1]),
    "partial": lambda n: Scaled(functools.partial(torch.add, alpha=n)),
    "namespace": lambda n: Scaled(argparse.Namespace(m=torch.ones(2) * n)),
    "private": lambda n: after(lambda m: setattr(m, "_mode", "ab"[n - 1])),
    "a name that fx uses": lambda n: after(lambda m: setattr(m, "_graph", torch.eye(n))),
    "array": lambda n: Scaled({"a": [np.ones(2) * n, "text"]}),
    "quantised": quantised,
    "attention": lambda n: seeded(nn.TransformerEncoderLayer, 4, n, 4),
}
LIVE = {
    "frozen inside": lambda n: nn.Sequential(frozen(n), nn.BatchNorm1d(2)),
    "frozen in a dict": lambda n: {"model": frozen(n), "step": torch.tensor(1)},
    "traced function": lambda n: Scaled(torch.jit.trace(lambda x: x * n, X)),
    "hook": lambda n: after(lambda m: m.register_forward_hook(lambda _, x, y: y * n)),
    "inner lambda": lambda n: Scaled([lambda: lambda: 1, lambda: lambda: 2][n - 1]),
    "pruned": lambda n: after(lambda m: prune.l1_unstructured(m.linear, "weight", 1), Scaled(n)),
    "parametrised": lambda n: after(lambda m: parametrizations.weight_norm(m.linear), Scaled(n)),
    "cycle": lambda n: after(lambda m: setattr(m.linear, "owner", [m]), Scaled(n)),
    "not in its state dict": Average,
    "unsaved layer": lambda n: Scaled([nn.PReLU(init=n)]),
}


@pytest.mark.parametrize("name", [*SCRIPTS, *PICKLED, *LIVE])
def test_models_are_identical_only_if_built_alike(name):
    make = (SCRIPTS | PICKLED | LIVE)[name]
    assert sumscope.diff(make(1), make(1)).to_dict()["headline"] == "Every bit is the same."
    assert not sumscope.diff(make(1), make(2)).identical
    assert not sumscope.diff([make(1)], [make(2)]).identical


@pytest.mark.parametrize("name", [*SCRIPTS, *PICKLED])
def test_a_model_meets_a_whole_models_file_whole(tmp_path, name):
    make, path = (SCRIPTS | PICKLED)[name], tmp_path / "model.pt"
    model = make(1)
    if name in SCRIPTS:
        model.save(path)
        loaded = torch.jit.load(path)
    else:
        torch.save(model, path)
        loaded = torch.load(path, weights_only=False)
    for same in model, make(1), loaded:
        report = sumscope.diff(same, path)
        assert report.to_dict()["headline"] == "Every bit is the same.", report
    assert sumscope.diff(model, loaded).identical
    assert not sumscope.diff(make(2), path).identical
    assert not sumscope.diff(path, make(2)).identical


def test_a_file_may_hold_one_model_whole_and_anothers_weights(tmp_path):
    path = tmp_path / "last.pt"
    torch.save({"net": by_tensor(1), "ema": by_tensor(1).state_dict(), "epoch": 3}, path)
    live = {"net": by_tensor(1).eval(), "ema": by_tensor(2), "epoch": 3}
    report = sumscope.diff(live, path)
    assert report.identical
    assert "'ema'" in report.to_dict()["headline"]
    live["net"] = by_tensor(2)
    assert sumscope.diff(live, path).tensors["net.k"].status == "differs"
    assert sumscope.diff(live, path, ignore="net.k").identical


@pytest.mark.parametrize("make", [by_tensor, quantised, SCRIPTS["trace"], LIVE["frozen inside"]])
def test_a_model_is_its_saved_state_dict_and_the_headline_says_what_is_left(tmp_path, make):
    torch.save(make(1).state_dict(), tmp_path / "x.pt")
    report = sumscope.diff(make(1), tmp_path / "x.pt")
    assert report.identical, report
    assert "Set aside: " in report.to_dict()["headline"]
    assert report.to_dict()["headline"] in " ".join(str(report).split())


def test_what_cannot_be_read_is_named_in_the_headline():
    a, b = Scaled(threading.Lock()), Scaled(threading.Lock())
    assert "Set aside: what cannot be read ('k')" in str(sumscope.diff(a, b))
    assert "Every bit" in str(sumscope.diff(a, b, ignore="k"))
    assert not sumscope.diff(a, Scaled(1)).identical


def test_a_model_that_cannot_be_saved_is_not_called_its_file(tmp_path):
    torch.save(Scaled(1), tmp_path / "x.pt")
    with pytest.raises(TypeError, match="state_dict"):
        sumscope.diff(Scaled(lambda: 1), tmp_path / "x.pt")


def test_modes_and_ignored_parts_of_torchscript_do_not_count():
    a, b = (nn.Sequential(torch.jit.script(by_tensor(n))) for n in (1, 2))
    assert sumscope.diff(a, copy.deepcopy(a).eval()).identical
    assert sumscope.diff(a, b, ignore="0.k").identical
    assert sumscope.diff(a, b, select="*.weight").identical


def test_a_digest_is_the_state_dicts_and_says_so():
    found = sumscope.fingerprint(by_tensor(1))
    assert found == sumscope.fingerprint(by_tensor(1).state_dict())
    assert "not its settings or its other tensors" in found.notes[0]
    assert sumscope.fingerprint(torch.jit.script(Scaled(1.0))) == found


@pytest.mark.parametrize("make", [SCRIPTS["trace"], frozen])
def test_a_digest_covers_torchscripts_constants_or_is_refused(tmp_path, make):
    make(1).save(tmp_path / "x.pt")
    assert sumscope.fingerprint(make(1)) == sumscope.fingerprint(tmp_path / "x.pt")
    assert sumscope.fingerprint(make(1)) != sumscope.fingerprint(make(2))
    outer = nn.Sequential(make(1), nn.BatchNorm1d(2))
    with pytest.raises(ValueError, match=r"ignore='0\.constants'"):
        sumscope.fingerprint(outer)
    weights = sumscope.fingerprint(outer.state_dict())
    assert sumscope.fingerprint(outer, ignore="0.constants") == weights
