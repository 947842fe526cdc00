"""`check` on models as they come: several inputs, nested outputs, padding, gradients, culprits."""

from collections import OrderedDict, UserDict, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from locating import line_of
from torch import nn

import sumscope
import sumscope.torch
from sumscope.testing import assert_invariant

LENGTHS = [12, 3, 7, 1]
MASK = (torch.arange(12) < torch.tensor(LENGTHS)[:, None]).long()
IDS = torch.randint(1, 50, (4, 12), generator=torch.Generator().manual_seed(0)) * MASK


class Encoding(UserDict):
    """As a tokenizer's output is, it is no dict."""


class Cache:
    def __init__(self, keys):
        self.layers = [SimpleNamespace(keys=keys, dtype=keys.dtype, seen=keys.shape[2])]


class Model(nn.Module):
    """Whole numbers throughout, so that no order of additions changes a bit."""

    def __init__(self, forgets_mask=False):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(torch.arange(400.0).view(50, 8) % 7, freeze=False)
        self.forgets_mask = forgets_mask

    def forward(self, input_ids, attention_mask=None, scale=1):
        hidden = self.embed(input_ids) * scale
        is_masked = attention_mask is not None and not self.forgets_mask
        pooled = (hidden * attention_mask[..., None] if is_masked else hidden).sum(1)  # pool
        cache = Cache(hidden.unflatten(2, (2, 4)).transpose(1, 2))
        return OrderedDict(loss=pooled.sum(), pooled=pooled, hidden=hidden, cache=cache, tag="a")


MODEL = Model()
Pair = namedtuple("Pair", "ids mask")


@pytest.mark.parametrize(
    ("f", "x", "kwargs"),
    [
        (MODEL, (IDS, MASK), None),
        (MODEL, Encoding(input_ids=IDS, attention_mask=MASK), {"scale": 2}),
        (MODEL, IDS, {"attention_mask": MASK}),
        (lambda batch: MODEL(**batch), {"input_ids": IDS, "attention_mask": MASK}, None),
        (lambda pair: MODEL(pair.ids, pair.mask), Pair(IDS, MASK), None),
        (lambda a, b: MODEL(a, b), [IDS, MASK], None),
        (lambda ids, key_padding_mask: MODEL(ids, ~key_padding_mask), (IDS, MASK == 0), None),
        (MODEL, (IDS.flip(1), MASK.flip(1)), None),
    ],
)
def test_inputs_are_cut_together_and_outputs_are_reported_one_by_one(f, x, kwargs):
    report = sumscope.check(f, x, "offset,layout,batch,padding", kwargs=kwargs, runs=2)
    assert (report.invariant, report.culprits) == (True, [])
    padding = report["padding"]
    assert sorted(padding.tried) == [f"row {row} trimmed to {LENGTHS[row]}" for row in (1, 2, 3)]
    assert list(padding.outputs) == ["loss", "pooled", "hidden", "cache.layers[0].keys"]
    assert [name for name, each in padding.outputs.items() if each.skipped] == ["loss"]
    assert not any(each.refused or each.skipped for each in report.factors.values())
    assert "- not compared: loss" in str(report)
    assert report.notes == ["not compared: tag (str)"]


@pytest.mark.parametrize(
    ("x", "mask"), [((IDS, MASK), None), (IDS, None), ((IDS + 49) % 50, MASK.numpy())]
)
def test_a_forgotten_mask_is_beyond_rounding(x, mask):
    model = Model(forgets_mask=True)
    report = sumscope.check(model, x, mask=mask, threads=(1,), runs=2)
    assert (report.changed_by, report["padding"].rounding_sized) == (["padding"], False)
    assert [name for name, each in report["padding"].outputs.items() if each.changed] == ["pooled"]
    pad = model.embed.weight[0 if mask is None else 49]
    assert report["padding"].max_error == pad.max().item() * (12 - min(LENGTHS))
    (culprit,) = report.culprits
    assert (culprit.op, culprit.cause, culprit.module) == ("sum", "padding", "")
    assert (culprit.file, culprit.line) == (__file__, line_of(__file__, "pool"))
    assert ("taken for padding" in str(report)) == (x is IDS)
    with pytest.raises(AssertionError, match="BEYOND"):
        assert_invariant(model, x, "padding", mask=mask, allow_rounding=True)


def test_padding_is_never_guessed_or_passed_without_evidence():
    tokens = torch.tensor([[3, 4, 5], [6, 7, 0]])
    assert "padding" not in sumscope.check(MODEL, tokens, threads=(1,), runs=2).factors
    for x, reason in [(tokens, "pass mask="), ((tokens, torch.ones(2, 3)), "no row has padding")]:
        with pytest.raises(AssertionError, match=f"(?s)padding could not be tried.*{reason}"):
            assert_invariant(MODEL, x, "padding")
    with pytest.raises(ValueError, match="mask has shape"):
        sumscope.check(MODEL, tokens, mask=MASK)
    with pytest.raises(TypeError, match="return_tensors"):
        sumscope.check(MODEL, {"input_ids": tokens.tolist()})


def test_numpy_takes_several_arguments_too():
    x = np.arange(48.0).reshape(4, 12)
    report = sumscope.check(lambda x, mask: (x * mask).mean(1), (x, MASK.numpy()), "batch,padding")
    assert (report.changed_by, report["padding"].rounding_sized) == (["padding"], False)
    assert sumscope.check(lambda x: x.sum(), (1.0, 2.0), "run").invariant


def test_a_cache_that_is_passed_in_starts_each_call_alike():
    def f(x, cache):
        cache.total += x.sum()
        return cache.total

    cache = SimpleNamespace(total=torch.zeros(()))
    assert sumscope.check(f, (IDS, cache), "run").invariant
    assert cache.total == 0


def on_threads(count, call):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        return call()
    finally:
        torch.set_num_threads(before)


def test_gradients_name_the_layer_norm():
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.LayerNorm(16), nn.Tanh(), nn.LayerNorm(16)), torch.randn(64, 16)

    def by_hand(x):
        model(x).pow(3).sum(1).sum().backward()
        return {name: each.grad for name, each in model.named_parameters()}

    for f, gradients in [(model, True), (by_hand, False)]:
        report = sumscope.check(f, x, "threads", gradients=gradients, threads=(1, 2), runs=2)
        assert (report.changed_by, report.rounding_sized) == (["threads"], True)
        (culprit,) = report.culprits
        assert (culprit.op, culprit.phase) == ("native_layer_norm_backward", "backward")
        assert (culprit.cause, culprit.modules, culprit.shapes[0]) == (
            "threads",
            ("2", "0"),
            (64, 16),
        )
        assert all(each.grad is None for each in model.parameters())
    one, two = (on_threads(n, lambda: (model.zero_grad(), by_hand(x))[1]) for n in (1, 2))
    for name, each in report["threads"].outputs.items():
        assert each.max_error == (one[name].double() - two[name]).abs().max().item()
    with pytest.raises(ValueError, match="must not use no_grad"):
        sumscope.check(torch.no_grad()(model), x, gradients=True)


class Leaky(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.BatchNorm1d(8), nn.Softmax(0)

    def forward(self, x):
        unused = x.mean(0)
        rows = torch.stack([row.cumsum(0) for row in x.flatten(1)]).view_as(x)
        folded = rows.transpose(0, 1).reshape(-1, 3).mul(2).view(8, -1, 3).transpose(0, 1)
        return self.second(self.first(folded).relu()), unused.sum()


def test_every_operation_that_mixes_rows_is_named_and_no_other():
    report = sumscope.check(Leaky(), torch.randn(6, 8, 3), "batch")
    assert [(each.op, each.module, each.cause) for each in report.culprits] == [
        ("native_batch_norm", "first", "batch"),
        ("_softmax", "second", "batch"),
    ]
    assert "native_batch_norm" in str(report)
    assert "native_batch_norm" in report._repr_html_()


def test_a_linear_layer_is_named_exactly_where_its_bits_follow_the_batch():
    torch.manual_seed(0)
    model, x = (
        nn.Sequential(nn.Linear(256, 300), nn.ReLU(), nn.Linear(300, 200)),
        torch.randn(8, 256),
    )
    differing = [
        name
        for name, given in (("0", x), ("2", model[:2](x)))
        if not torch.equal(model[int(name)](given[:1].clone()), model[int(name)](given)[:1])
    ]
    report = sumscope.check(model, x, "batch")
    assert [(each.op, list(each.modules)) for each in report.culprits] == [("addmm", differing)][
        : len(differing)
    ]
    assert all(each.relative < 1e-5 for each in report.culprits)


def test_culprits_are_the_models_own_operations_under_the_cure():
    model = nn.Sequential(nn.Linear(256, 300), nn.Softmax(0))
    report = sumscope.check(
        sumscope.torch.invariant()(lambda x: model(x)), torch.randn(8, 256), "batch"
    )
    assert [(each.op, each.module) for each in report.culprits] == [("_softmax", "1")]


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
def test_a_fused_layer_on_nested_tensors_is_blamed_and_not_its_mask():
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 2, 64, batch_first=True), 1).eval()
    with torch.inference_mode():
        kwargs = {"src_key_padding_mask": MASK == 0}
        report = sumscope.check(model, torch.randn(4, 12, 32), "padding", kwargs=kwargs)
    assert report.rounding_sized
    assert {x.op for x in report.culprits} == (
        {"_transformer_encoder_layer_fwd"} if report.changed_by else set()
    )


def test_causes_between_runs_and_dropout():
    noise = np.zeros(9)

    def f(x):
        noise[:] = np.random.rand(9)
        return drop(x) + torch.from_numpy(noise)

    drop = nn.Dropout()
    report = sumscope.check(f, torch.ones(40, 9))
    assert [(x.op, x.cause) for x in report.culprits] == [
        ("bernoulli_", "random"),
        ("lift_fresh", "input"),
    ]
    assert "Dropout is in training mode, where its dropout draws new masks" in report.notes[-1]
    assert "tolist" not in vars(torch.Tensor)


@pytest.mark.parametrize("slip", [0, 0.5])
def test_rows_in_another_order_are_no_culprit(slip):
    def routed(x):
        order = x[:, 0].argsort()
        y = x.index_select(0, order).mul(2)[order.argsort()]
        y = y.add(2.0**-20 * len(x))  # little
        return y.sub(slip * len(x))  # much

    x = torch.tensor([[3.0, 1], [1, 5], [4, -2], [2, 7]])
    blamed = [(each.op, each.line) for each in sumscope.check(routed, x, "batch").culprits]
    expected = [("add", line_of(__file__, "little")), ("sub", line_of(__file__, "much"))]
    assert blamed == expected[: 2 if slip else 1]


@pytest.mark.parametrize("counts_padding", [False, True])
def test_generated_tokens_are_compared_under_padding(counts_padding):
    def generate(ids, mask):
        count = (mask | counts_padding).sum(1, keepdim=True)
        return torch.cat([ids, count, count + 1], 1)

    report = sumscope.check(generate, (IDS.flip(1), MASK.flip(1)), "padding")
    assert report["padding"].tried
    assert report.changed_by == ["padding"] * counts_padding
