import copy
import itertools
import random
from functools import partial
from types import SimpleNamespace
from xml.etree import ElementTree

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import threadpoolctl
import torch
from oracle import spread

import sumscope
from sumscope.testing import assert_close_to_exact, assert_invariant

X = spread((6, 500))


def rows_in_order(x):
    return np.cumsum(x, axis=-1)[..., -1]


def peeling(x):
    head = -x.ctypes.data % 32 // x.itemsize
    flat = x.ravel()
    return flat[:head].sum() + flat[head:].sum()


def test_pytorchs_sum_depends_on_its_threads():
    x = torch.arange(4_096_000, dtype=torch.float32) - 2_048_000 + 0.5
    before = torch.get_num_threads(), threadpoolctl.threadpool_info()
    report = sumscope.check(torch.sum, x, "threads", threads=(1, 2, 6))
    assert (report.changed_by, report.rounding_sized) == (["threads"], True)
    assert (torch.get_num_threads(), threadpoolctl.threadpool_info()) == before


def test_pytorch_depends_on_the_batch_size():
    torch.manual_seed(0)
    for f, x in [
        (torch.nn.Linear(1024, 1000), torch.randn(8, 1024)),
        (lambda x: x.sum(-1), torch.randn(8, 100_000)),
    ]:
        threads = torch.get_num_threads()
        torch.set_num_threads(2)
        try:
            batch = sumscope.check(f, x, "batch")["batch"]
        finally:
            torch.set_num_threads(threads)
        assert batch.changed
        assert batch.rounding_sized


@pytest.mark.parametrize(
    ("f", "factors"),
    [
        (rows_in_order, []),
        (lambda x: sumscope.sum(x, "fixed", -1), []),
        (lambda x: x.sum(-1), ["layout"]),
        (peeling, ["offset", "layout"]),
        (lambda x: rows_in_order(x if len(x) > 1 else x[:, ::-1]).squeeze(), ["batch"]),
        (lambda x: sumscope.sum(x, "threads-static", threads=torch.get_num_threads()), ["threads"]),
    ],
)
def test_each_cause_is_told_from_the_others(f, factors):
    report = sumscope.check(f, X)
    assert (report.changed_by, report.invariant) == (factors, not factors)
    assert report.rounding_sized


def test_a_race_is_blamed_on_nothing_else():
    arrival = np.random.default_rng(0)
    report = sumscope.check(lambda x: rows_in_order(arrival.permutation(x.ravel())), X)
    assert (report.changed_by, report.rounding_sized) == (["run"], True)
    assert report["threads"].skipped


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: x - x.mean(0),
        lambda x: rows_in_order(x if len(x) > 1 else x[:, :-100]),
        lambda x: rows_in_order(x) * (np.nan if len(x) == 1 else 1),
        lambda x: {"rows": 1e9 * x.astype(float), "place": (x.argmax(1) + len(x),)},
    ],
)
def test_a_bug_is_beyond_rounding(f, dtype):
    report = sumscope.check(f, X.astype(dtype), "batch")
    assert report["batch"].rounding_sized is False
    assert "BEYOND" in str(report)


def test_the_input_is_never_handed_over_and_outputs_are_copied():
    x, reused = torch.tensor(X), np.zeros(6)
    assert sumscope.check(lambda t: t.mul_(2), x).invariant
    assert torch.equal(x, torch.tensor(X))
    calls = itertools.count()
    assert sumscope.check(lambda _: np.add(0, next(calls), out=reused), X).changed_by == ["run"]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_dropout_is_not_rounding(dtype):
    report = sumscope.check(torch.nn.Dropout(), torch.randn(4, 1000).to(dtype))
    assert (report.changed_by, report.rounding_sized) == (["run"], False)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        (torch.float32, -1e9),
        (torch.float32, torch.finfo(torch.float32).min),
        (torch.float32, -torch.inf),
        (torch.bfloat16, -1e4),
    ],
)
def test_a_masked_logit_excuses_nothing(dtype, fill):
    torch.manual_seed(0)
    net, x = torch.nn.Linear(32, 10).to(dtype), torch.randn(8, 32).to(dtype)
    mask = torch.arange(10) == 0
    for inner in (lambda x: x - x.mean(0), torch.nn.Dropout()):
        with pytest.raises(AssertionError, match="BEYOND"):
            assert_invariant(
                lambda x, inner=inner: net(inner(x)).masked_fill(mask, fill),
                x,
                "batch",
                allow_rounding=True,
            )


def backwards_alone(x):
    return np.cumsum(x if len(x) > 1 else x[..., ::-1], axis=-1)[..., -1]


@pytest.mark.parametrize("scales", [[1e9, 1], [1e9] * 15 + [1], np.logspace(9, 0, 16)])
def test_large_elements_that_round_hide_no_leak_in_small_ones(scales):
    x = np.random.default_rng(0).standard_normal((6, len(scales), 300), np.float32)
    scales = np.float32(scales)

    def leaky(x):
        sums = backwards_alone(x) * scales
        sums[:, -1] -= sums[:, -1].mean()
        return sums

    assert sumscope.check(lambda x: backwards_alone(x) * scales, x, "batch")["batch"].rounding_sized
    batch = sumscope.check(leaky, x, "batch")["batch"]
    assert batch.rounding_sized is False
    parts = [slice(row, row + 1) for row in (0, 1, 3, 5)]
    assert batch.max_error == max(abs(leaky(x[rows]) - leaky(x)[rows]).max() for rows in parts)


def test_a_clipped_or_cancelled_element_may_round_as_the_others_do():
    x = np.random.default_rng(0).standard_normal((6, 200, 300), np.float32)
    x[:, :20, -1] = -np.cumsum(x[:, :20, :-1], axis=-1)[..., -1]
    for f, data in [
        (lambda x: np.maximum(backwards_alone(x), 0), x),
        (lambda tokens: backwards_alone(x[tokens]), np.arange(6)),
    ]:
        assert sumscope.check(f, data, "batch")["batch"].rounding_sized


@pytest.mark.parametrize(
    ("shape", "name"), [((2, 3, 4, 5), "channels_last"), ((2, 3, 4, 5, 6), "channels_last_3d")]
)
def test_channels_last_is_tried(shape, name):
    layout, x = getattr(torch, name), torch.randn(shape)
    for given in (x, x.contiguous(memory_format=layout)):
        report = sumscope.check(
            lambda t: t + t.is_contiguous(memory_format=layout), given, "layout"
        )
        assert report["layout"].changed == (name,)
        assert ("contiguous copy" in str(report)) == (given is not x)


def test_a_convolution_may_depend_on_channels_last():
    conv, x = torch.nn.Conv2d(16, 32, 3), torch.randn(4, 16, 16, 16)
    differs = not torch.equal(conv(x), conv(x.contiguous(memory_format=torch.channels_last)))
    report = sumscope.check(conv, x, "layout")
    assert ("channels_last" in report["layout"].changed) == differs
    assert report.rounding_sized


def test_the_order_in_which_x_came_is_tried():
    x = X.reshape(6, 20, 25).swapaxes(1, 2)
    report = sumscope.check(lambda v: v + (v.strides == x.strides), x, "layout")
    assert report["layout"].changed == ("the order of x",)


def test_a_thread_count_is_not_compared_with_itself():
    x, count = torch.randn(10**6), torch.get_num_threads()
    for threads in [(count,), (count, count)]:
        with pytest.raises(AssertionError, match=r"(?s)threads could not be tried.*already"):
            assert_invariant(torch.sum, x, "threads", threads=threads)
    assert sumscope.check(np.sum, X, threads=(77,), set_threads=int)["threads"].skipped
    assert sumscope.check(lambda _: torch.get_num_threads(), X, threads=(77,))["threads"].changed


@pytest.mark.parametrize(
    ("library", "draw", "seed"),
    [
        ("PyTorch", lambda: torch.rand(()).item(), torch.manual_seed),
        ("NumPy", np.random.rand, np.random.seed),
        ("Python", random.random, random.seed),
    ],
)
def test_small_random_noise_is_not_rounding(library, draw, seed):
    x = np.ones(100, np.float32)
    report = sumscope.check(lambda x: x + np.float32(1e-6 * draw()), x)
    assert report["run"].rounding_sized is None
    assert [note.split("'")[0] for note in report.notes] == [library]

    def seeded(x):
        seed(0)
        return x.sum(-1) + np.float32(draw())

    assert sumscope.check(seeded, X, "layout")["layout"].rounding_sized


def test_dropout_under_a_bf16_loss_is_not_rounding():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(32, 4)).bfloat16()
    x, labels = torch.randn(256, 32).bfloat16(), torch.arange(256) % 4
    with pytest.raises(AssertionError, match=r"(?s)undecided.*PyTorch's random.*\.eval\(\)"):
        assert_invariant(
            lambda x: torch.nn.functional.cross_entropy(model(x), labels), x, allow_rounding=True
        )


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))
        self.norm = torch.nn.BatchNorm1d(500)

    def forward(self, x):
        self.calls = self.calls + 1
        return self.norm(x)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: model.forward,
        lambda model: partial(torch.nn.Module.__call__, model),
        lambda model: lambda x: model(x),
        lambda model: lambda x, owner=SimpleNamespace(models=[model]): owner.models[0](x),  # noqa: B008
        lambda model: eval("lambda x: [model(row) for row in [x]]", {"model": model}),
    ],
)
def test_a_module_keeps_its_buffers(wrap):
    model = Counting()
    before = copy.deepcopy(model.state_dict())
    report = sumscope.check(wrap(model), torch.tensor(X), "batch")
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.training
    assert "BatchNorm1d, Counting; they were restored" in str(report)
    assert "Counting is in training mode" in str(report)


def test_buffers_are_kept_if_f_raises_and_nothing_is_said_if_none_changed():
    model = torch.nn.BatchNorm1d(500)
    with pytest.raises(ZeroDivisionError):
        sumscope.check(lambda x: len(model(x)) / 0, torch.tensor(X))
    assert model.num_batches_tracked == 0
    model.running_mean[0] = torch.nan
    assert not sumscope.check(model.eval(), torch.tensor(X), "run").notes


def test_gradients_and_tokens():
    def gradient(x):
        return torch.autograd.grad((x * x).sum(), x)

    report = sumscope.check(gradient, torch.tensor(X, requires_grad=True))
    assert report.invariant
    assert [name for name, each in report.factors.items() if not each.tried] == ["threads"]
    model = torch.nn.Sequential(torch.nn.Embedding(50, 512), torch.nn.Linear(512, 300))
    assert sumscope.check(model, torch.arange(8), "batch").rounding_sized


def test_what_cannot_be_tried_is_said():
    report = sumscope.check(lambda t: t.view(-1).sum(), torch.tensor(X))
    assert "column-major" not in report["layout"].tried
    assert any("RuntimeError at layout column-major" in note for note in report.notes)
    assert report["batch"].skipped
    assert sumscope.check(lambda x: x.sum(0), X[:, :6])["batch"].skipped
    on_jax = sumscope.check(lambda x: x * 2, jnp.asarray(X))
    assert [name for name, each in on_jax.factors.items() if each.tried] == ["run", "batch"]
    assert "<lambda>" in "".join(ElementTree.fromstring(on_jax._repr_html_()).itertext())


def test_bad_arguments():
    with pytest.raises(ValueError, match="unknown factor 'simd'"):
        sumscope.check(np.sum, X, "simd")
    with pytest.raises(ValueError, match="returned nothing"):
        sumscope.check(lambda x: None, X)


def test_assert_invariant():
    assert_invariant(rows_in_order, X)
    assert_invariant(np.sum, X, allow_rounding=True)
    with pytest.raises(AssertionError, match="change with layout"):
        assert_invariant(lambda x: x.sum(-1), X)
    with pytest.raises(AssertionError, match="BEYOND"):
        assert_invariant(lambda x: x - x.mean(0), X, allow_rounding=True)
    with pytest.raises(AssertionError, match="batch could not be tried"):
        assert_invariant(np.sum, X, "batch")


def test_a_named_factor_fails_if_the_function_raises_at_some_settings():
    def fragile(x):
        if len(x) == 1:
            raise RuntimeError("expected more than one row")
        return rows_in_order(x)

    with pytest.raises(AssertionError, match=r"(?s)f failed when batch changed.*more than one row"):
        assert_invariant(fragile, X, "batch")
    assert "row 0 alone" in sumscope.check(fragile, X)["batch"].refused
    assert_invariant(fragile, X, "offset")
    with pytest.raises(ValueError, match="no factor"):
        assert_invariant(rows_in_order, X, [])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_pytorch_may_round_the_total_of_each_thread(dtype):
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        for seed in range(4):
            x = torch.randn(200_000, generator=torch.Generator().manual_seed(seed)).to(dtype)
            assert_close_to_exact(x.sum(), x, rigorous=seed > 1)
    finally:
        torch.set_num_threads(before)
    with pytest.raises(AssertionError, match="tolerance"):
        assert_close_to_exact(x.sum() + 16, x)


@pytest.mark.parametrize("family", ["normal", "uniform", "constant", "ramp"])
def test_real_sums_are_close_and_one_that_drops_a_term_is_not(family):
    random = np.random.default_rng(5)
    x = {
        "normal": random.standard_normal(20_000),
        "uniform": random.random(20_000),
        "constant": np.full(20_000, 0.1),
        "ramp": np.linspace(-1, 1, 20_000),
    }[family].astype(np.float32)
    for total in (x.sum(), torch.tensor(x).sum(), float(jnp.sum(x))):
        assert_close_to_exact(total, x)
    assert_close_to_exact(x.mean(), x, op="mean")
    assert_close_to_exact(rows_in_order(x), x, orders="any")
    with pytest.raises(AssertionError, match="tolerance"):
        assert_close_to_exact(np.delete(x, np.argsort(abs(x))[len(x) // 2]).sum(), x)


def test_the_rigorous_tolerance_is_the_bound_of_a_shallow_tree():
    x = np.ones(1024, np.float32)
    bound = 36 * 2.0**-24 * 1024
    assert_close_to_exact(np.float64(1024 + 0.99 * bound), x, rigorous=True)
    with pytest.raises(AssertionError, match="rigorous"):
        assert_close_to_exact(np.float64(1024 + 1.01 * bound), x, rigorous=True)


def test_a_small_slice_has_its_own_tolerance():
    x = X * np.float32([[1e6], [1], [1], [1], [1], [1e-6]])
    sums = x.sum(1, keepdims=True)
    assert_close_to_exact(sums, x, axis=1)
    sums[5] *= 1.01
    with pytest.raises(AssertionError, match=r"1 of 6 results; the worst is at \[5\]"):
        assert_close_to_exact(sums, x, axis=1)
    with pytest.raises(AssertionError, match="shape"):
        assert_close_to_exact(sums, x, axis=0)


def test_narrow_results_and_special_values():
    ones = torch.ones(1828, dtype=torch.bfloat16)
    assert_close_to_exact(ones.sum(), ones)
    with pytest.raises(AssertionError, match=r"256\.0"):
        assert_close_to_exact(np.ones(1828, ml_dtypes.bfloat16).sum(), ones)
    assert_close_to_exact(np.nan, [1, np.nan])
    assert_close_to_exact(0.0, [])
    for wrong, x in ((np.nan, [1, 2]), (1.0, [1, np.inf]), (np.inf, [1e308, 1e308, -1e308])):
        with pytest.raises(AssertionError):
            assert_close_to_exact(wrong, x)


def test_a_report_is_no_sequence():
    with pytest.raises(TypeError, match="not iterable"):
        list(sumscope.check(np.sum, X, "run"))
