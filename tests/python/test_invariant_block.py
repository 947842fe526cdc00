"""What sumscope.torch.invariant refuses, restores and reaches."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tiny_models import bits, normal

from sumscope.torch import NotCoveredError, invariant

CANCELS = torch.tensor([1e30, 1, -1e30])
"""A plain sum gives 0."""


def python(*words, **how):
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **how)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("_fft_r2c", torch.fft.rfft),
        ("linalg_inv_ex", torch.linalg.inv),
        ("logcumsumexp", lambda x: x.logcumsumexp(0)),
        ("sum", lambda x: x.to(torch.complex64).sum()),
    ],
)
def test_what_is_not_covered_is_named_and_can_be_allowed(name, call):
    x = normal(0, 4, 4)
    with pytest.raises(NotCoveredError, match=rf"allow=\['{name}'\]") as raised, invariant():
        call(x)
    assert raised.value.name == name
    with invariant(allow=name):
        found = call(x)
    assert torch.equal(found, call(x))


def test_another_device_is_refused():
    with pytest.raises(NotCoveredError, match="is for the CPU"), invariant():
        torch.ops.aten.ones([2], device=torch.device("xla"))


def test_an_extensions_operation_is_refused():
    @torch.library.custom_op("tests::total", mutates_args=())
    def total(x: torch.Tensor) -> torch.Tensor:
        return x.sum()

    with pytest.raises(NotCoveredError, match=r"tests\.total"), invariant():
        total(CANCELS)


def test_a_mistake_gets_pytorchs_own_error():
    with pytest.raises(RuntimeError, match=r"cannot be multiplied \(2x3 and 2x3\)"), invariant():
        torch.ones(2, 3) @ torch.ones(2, 3)
    with pytest.raises(RuntimeError, match="between 0 and 1"), invariant():
        torch.nn.functional.binary_cross_entropy(torch.tensor([0.5]), torch.tensor([2.0]))
    with pytest.raises(ValueError, match="'exact' or 'fused', not 'fixed'"), invariant("fixed"):
        pass


def test_dropout_warns_once():
    with pytest.warns(UserWarning, match="dropout") as said, invariant():
        torch.nn.functional.dropout(torch.nn.functional.dropout(CANCELS))
    assert len(said) == 1


def test_leaving_restores_everything():
    x, w, b = normal(0, 5, 4, 70).transpose(0, 1), normal(1, 9, 70), normal(2, 9)

    def state():
        flags = torch.backends.mkldnn.enabled, torch.backends.mha.get_fastpath_enabled()
        results = bits(torch.nn.functional.linear(x, w, b)), CANCELS.sum().item()
        return flags, results, threading.Thread.start, torch.are_deterministic_algorithms_enabled()

    def fail_inside():
        with invariant():
            with invariant("fused"):
                assert state() != before
            assert CANCELS.sum() == 1
            raise KeyError

    before = state()
    with pytest.raises(KeyError):
        fail_inside()
    assert state() == before


def test_a_thread_that_starts_inside_is_inside_until_the_block_ends():
    with ThreadPoolExecutor(1) as pool:
        with invariant():
            assert pool.submit(CANCELS.sum).result() == 1
        assert pool.submit(CANCELS.sum).result() == 0
        with invariant():
            assert pool.submit(CANCELS.sum).result() == 1


def test_a_decorated_generator_is_inside_only_while_it_runs():
    @invariant()
    def stream():
        yield from (CANCELS.sum() for _ in range(2))

    assert [(inside, CANCELS.sum()) for inside in stream()] == [(1, 0)] * 2


def test_a_lazy_module_takes_its_shape():
    layer = torch.nn.LazyLinear(2)
    with invariant():
        assert layer(CANCELS).shape == (2,)


def test_it_decorates_and_reaches_torchscript():
    compiled = torch.jit.CompilationUnit("def f(x):\n    return (x * 2).sum() / 2\n")
    assert [invariant()(compiled.f)(CANCELS).item() for _ in range(4)] == [1] * 4


def test_a_whole_script_with_a_compiled_function(tmp_path):
    (tmp_path / "beside.py").write_text("VALUES = [1e30, 1, -1e30]")
    (tmp_path / "train.py").write_text(
        "import sys, threading, torch, beside\n"
        "total = torch.compile(lambda x: x.sum())(torch.tensor(beside.VALUES))\n"
        "print(__name__, sys.argv[1:], total.item(), torch.fft.rfft(total[None]).real.item())\n"
        "threading.Timer(0.5, lambda: print(torch.tensor(beside.VALUES).sum().item())).start()\n"
        "sys.exit(3)"
    )
    options = "--strategy", "fused", "--allow", "_fft_r2c"
    done = python("-m", "sumscope.torch", *options, tmp_path / "train.py", "--strategy", "x")
    assert done.returncode == 3
    assert sorted(done.stdout.splitlines()) == ["1.0", "__main__ ['--strategy', 'x'] 1.0 1.0"]


RANKS = """
import sys, torch, torch.distributed as dist, sumscope.torch

def run(rank):
    dist.init_process_group("gloo", init_method="file://" + sys.argv[1], rank=rank, world_size=3)
    # Each column is these three in another order. Their true sum is 3.
    x = torch.tensor([1e30, 3, -1e30] * 3)[rank : rank + 5]
    found = []
    for hook in None, sumscope.torch.exact_allreduce_hook:
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(5, 1))
        if hook:
            model.register_comm_hook(None, hook)
        with sumscope.torch.invariant():
            model(x).backward()
        found.append(model.module.weight.grad.tolist())
    model.zero_grad()
    model(x).backward()
    with sumscope.torch.invariant():
        dist.all_reduce(x)
    assert [*found, model.module.weight.grad.tolist()] == [[[1] * 5]] * 3, found
    assert x.tolist() == [3] * 5, x
    dist.destroy_process_group()

import torch._dynamo
torch.multiprocessing.start_processes(run, nprocs=3, start_method="fork")
"""


def test_the_order_of_ranks_cannot_show(tmp_path):
    done = python("-c", RANKS, tmp_path / "store", timeout=120)
    assert done.returncode == 0, done.stderr
