"""The promises of sumscope.torch.invariant, on whole models."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_models import MODELS, ROWS, bits, loss, outputs, padded, seeded, trained

from sumscope.torch import invariant

STRATEGIES = ["exact", "fused"]
TYPES = [torch.float32, torch.bfloat16, torch.float16, torch.float64]


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def alone(model):
    return torch.cat([outputs(model, [i])[0] for i in ROWS])


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_a_row_has_the_same_bits_in_any_batch(name, dtype, strategy):
    model = seeded(MODELS[name]()).to(dtype)
    with invariant(strategy):
        expected = bits(alone(model))
        torch.set_num_threads(3)
        for side, grad in ("left", torch.no_grad), ("right", torch.inference_mode):
            with grad():
                assert bits(torch.cat(outputs(model, ROWS, side))) == expected


@pytest.mark.parametrize("name", MODELS)
def test_autocast_keeps_the_promise(name):
    model = seeded(MODELS[name]())
    with invariant(), torch.autocast("cpu"):
        found = torch.cat(outputs(model, ROWS, "left"))
        assert found.dtype == torch.bfloat16
        assert bits(found) == bits(alone(model))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_the_cache_gives_the_bits_of_the_whole_prompt(name, strategy):
    model, (ids, mask), cache = seeded(MODELS[name]()), padded(ROWS, "left"), []
    with invariant(strategy), torch.no_grad():
        ends = [(0, 15), *((i, i + 1) for i in range(15, ids.shape[1]))]
        steps = [model(ids[:, first:end], mask[:, :end], cache) for first, end in ends]
        assert bits(torch.cat(steps, 1)[mask]) == bits(alone(model))


@pytest.mark.parametrize("name", MODELS)
def test_outputs_and_gradients_are_as_close_to_f64_as_eagers(name):
    def results(dtype):
        model = seeded(MODELS[name]()).to(dtype).train()
        grads = torch.autograd.grad(loss(model, ROWS), list(model.parameters()), allow_unused=True)
        flat = [each.flatten() for each in grads if each is not None]
        return torch.cat(outputs(model, ROWS)).detach(), torch.cat(flat)

    truths, eager = results(torch.float64), results(torch.float32)
    with invariant():
        ours = results(torch.float32)
    for truth, theirs, mine in zip(truths, eager, ours, strict=True):
        assert (mine - truth).norm() <= 1.25 * (theirs - truth).norm() < 1e-4 * truth.norm()


@pytest.mark.parametrize("name", MODELS)
def test_a_training_ends_in_the_same_bits_for_any_order_of_rows(name):
    shuffled = [np.random.default_rng(step).permutation(ROWS).tolist() for step in range(4)]
    assert bits(trained(name, [ROWS] * 4)) != bits(trained(name, shuffled))
    with invariant():
        first = trained(name, [ROWS] * 4)
        torch.set_num_threads(2)
        assert bits(trained(name, shuffled)) == bits(first)


@pytest.mark.parametrize(
    "how", [{}, {"foreach": True, "amsgrad": True}, {"fused": True, "amsgrad": True}], ids=str
)
def test_each_form_of_adam_takes_eagers_steps(how):
    eager = trained("llama", [ROWS] * 3, eps=1e-3, **how)
    with invariant():
        torch.testing.assert_close(trained("llama", [ROWS] * 3, eps=1e-3, **how), eager)


def test_pytorchs_instruction_set_does_not_show():
    script = """if True:
        import hashlib, torch, sumscope, tiny_models as t
        print(torch.backends.cpu.get_cpu_capability())
        with sumscope.torch.invariant():
            for name in t.MODELS:
                half = t.outputs(t.seeded(t.MODELS[name]()).bfloat16(), t.ROWS)
                found = t.bits(torch.cat(half)) + t.bits(t.trained(name, [t.ROWS] * 2))
                print(hashlib.sha256(found).hexdigest())
        """
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            env=os.environ | capability,
            cwd=Path(__file__).parent,
            stdout=subprocess.PIPE,
            text=True,
        )
        for capability in ({"ATEN_CPU_CAPABILITY": "default"}, {})
    ]
    plain, widest = (run.communicate()[0].splitlines() for run in runs)
    assert plain[0] == "DEFAULT"
    assert len(plain) == 1 + len(MODELS)
    assert plain[1:] == widest[1:]
