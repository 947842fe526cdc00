"""Each operation under sumscope.torch.invariant, against rational arithmetic and PyTorch's f64."""

import math
from fractions import Fraction

import pytest
import torch
from tiny_models import bits, normal
from torch.nn import functional as nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from sumscope.torch import _attention, _convolution, invariant

attend = nn.scaled_dot_product_attention
INDEX = torch.tensor([2, 0, 2, 2, 1])
STARTS = torch.tensor([0, 3, 3])
LABELS = torch.tensor([3, -100, 0])
SEEN = torch.tensor([[1, 0, 1], [0, 0, 0], [1, 1, 0]]).bool()
HEADS = (2, 4, 3, 2), (2, 2, 3, 2), (2, 2, 3, 2)
# A function, and the shapes of its arguments.
OPERATIONS = {
    "linear": (nn.linear, (2, 3, 4), (5, 4), (5,)),
    "baddbmm": (lambda c, a, b: c.baddbmm(a, b, beta=0.5, alpha=3), (2,), (2, 3, 4), (2, 4, 2)),
    "einsum": (lambda a, b: torch.einsum("abc,cb->a", a, b), (2, 3, 4), (4, 3)),
    "conv1d": (lambda *x: nn.conv1d(*x, 2, 1, 2, 2), (2, 4, 9), (6, 2, 3), (6,)),
    "conv2d": (lambda *x: nn.conv2d(*x, (2, 1), (1, 0)), (2, 2, 5, 4), (3, 2, 3, 2), (3,)),
    "conv3d": (nn.conv3d, (1, 2, 3, 3, 3), (2, 2, 2, 2, 2)),
    "transposed": (lambda *x: nn.conv_transpose2d(*x, 2, 1, 1), (2, 2, 3, 2), (2, 3, 3, 3), (3,)),
    "causal": (lambda *x: attend(*x, is_causal=True, enable_gqa=True), *HEADS),
    "masked": (lambda *x: attend(*x, SEEN, enable_gqa=True), *HEADS),
    "learnt mask": (lambda *x: attend(*x, scale=0.3, enable_gqa=True), *HEADS, (3, 3)),
    "layer_norm": (lambda x, w, b: nn.layer_norm(x, (2, 3), w, b), (4, 2, 3), (2, 3), (2, 3)),
    "rms_norm": (lambda x, w: nn.rms_norm(x, (5,), w, 1e-5), (3, 5), (5,)),
    "group_norm": (lambda x, w, b: nn.group_norm(x, 2, w, b), (2, 4, 3), (4,), (4,)),
    "batch_norm": (lambda x, *p: nn.batch_norm(x, None, None, *p, True), (3, 2, 4), (2,), (2,)),
    "softmax": (lambda x: x.softmax(0), (4, 3)),
    "logsumexp": (lambda x: x.logsumexp(1), (4, 3)),
    "cross_entropy": (lambda x: nn.cross_entropy(x, LABELS, label_smoothing=0.1), (3, 5)),
    "mse": (nn.mse_loss, (3, 4), (3, 4)),
    "bce": (lambda x, y: nn.binary_cross_entropy_with_logits(x, y.sigmoid()), (7,), (7,)),
    "kl_div": (lambda x, y: nn.kl_div(x, y, reduction="sum", log_target=True), (7,), (7,)),
    "cosine": (nn.cosine_similarity, (3, 4), (3, 4)),
    "statistics": (lambda x: x.var(0) + x.std(0, correction=0.5) + x.norm(3, 0), (5, 2)),
    "pooling": (lambda x: nn.adaptive_avg_pool2d(nn.avg_pool2d(x, 2, 1), 3), (1, 2, 6, 5)),
    "bilinear": (lambda x: nn.interpolate(x, scale_factor=1.25, mode="bilinear"), (1, 1, 3, 8)),
    "narrow labels": (lambda x: nn.cross_entropy(x, INDEX.to(torch.uint8)), (5, 3)),
    "narrow index": (lambda x: x[INDEX.int()], (30, 2)),
    "cumsum": (lambda x: x.cumsum(0), (5, 2)),
    "embedding": (lambda w: nn.embedding(INDEX, w), (4, 3)),
    "bags": (lambda w: nn.embedding_bag(INDEX, w, STARTS, padding_idx=0), (4, 3)),
    "weighted bags": (
        lambda w, y: nn.embedding_bag(INDEX, w, STARTS, mode="sum", per_sample_weights=y),
        (4, 3),
        (5,),
    ),
    "antialias": (lambda x: nn.interpolate(x, 3, mode="bicubic", antialias=True), (2, 2, 7, 8)),
    "index_add": (lambda x, y: x.index_add(1, INDEX, y, alpha=2), (2, 3), (2, 5)),
    "scatter_add": (lambda x, y: x.scatter_add(0, INDEX[:, None].expand(5, 2), y), (3, 2), (5, 2)),
    "index_put": (lambda x, y: x.index_put((INDEX, INDEX), y, True), (3, 3), (5,)),
}


def arguments(shapes, dtype):
    made = (normal(seed, *shape, dtype=torch.bfloat16) for seed, shape in enumerate(shapes))
    return [x.to(dtype).requires_grad_() for x in made]


def with_gradients(function, inputs):
    y = function(*inputs)
    return [y, *torch.autograd.grad(y, inputs, normal(9, *y.shape, dtype=torch.bfloat16).to(y))]


@pytest.mark.parametrize("name", OPERATIONS)
def test_gradcheck(name):
    function, *shapes = OPERATIONS[name]
    with invariant():
        assert torch.autograd.gradcheck(function, arguments(shapes, torch.float64), fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", OPERATIONS)
def test_it_is_within_rounding_of_pytorchs_f64(name, dtype, monkeypatch):
    monkeypatch.setattr(_attention, "_BLOCK_SCORES", 1)
    monkeypatch.setattr(_attention, "_MIN_BLOCK_QUERIES", 2)
    monkeypatch.setattr(_convolution, "_BLOCK_VALUES", 1)
    function, *shapes = OPERATIONS[name]
    truths = with_gradients(function, arguments(shapes, torch.float64))
    with invariant():
        found = with_gradients(function, arguments(shapes, dtype))
    for mine, truth in zip(found, truths, strict=True):
        assert (mine.dtype, mine.shape) == (dtype, truth.shape)
        assert (mine - truth).norm() <= 8 * torch.finfo(dtype).eps * truth.norm()


@pytest.mark.parametrize("strategy", ["exact", "fused"])
@pytest.mark.parametrize("name", ["causal", "masked"])
def test_attention_in_blocks_has_the_bits_of_pytorchs_formula(name, strategy, monkeypatch):
    monkeypatch.setattr(_attention, "_BLOCK_SCORES", 1)
    monkeypatch.setattr(_attention, "_MIN_BLOCK_QUERIES", 2)
    function, *shapes = OPERATIONS[name]
    with invariant(strategy):
        blocked = with_gradients(function, arguments(shapes, torch.float32))
        with sdpa_kernel(SDPBackend.MATH):
            whole = with_gradients(function, arguments(shapes, torch.float32))
    assert list(map(bits, blocked)) == list(map(bits, whole))


def test_experts_are_products_of_their_own_rows():
    x, w = arguments([(7, 4), (3, 4, 8)], torch.float32)
    with invariant():
        ends = torch.tensor([2, 2, 7], dtype=torch.int32)
        grouped = with_gradients(lambda x, w: torch._grouped_mm(x, w, ends), [x, w])
        apart = with_gradients(lambda x, w: torch.cat([x[:2] @ w[0], x[2:] @ w[2]]), [x, w])
    assert list(map(bits, grouped)) == list(map(bits, apart))


def test_the_first_of_equal_values_is_in_the_top_whatever_the_padding():
    x = normal(0, 20, 200).round()
    expected = [sorted(range(200), key=lambda i, row=row: -row[i])[:8] for row in x.tolist()]
    with invariant():
        for padding in 0, 1, 400:
            assert nn.pad(x, (0, padding), value=-math.inf).topk(8).indices.tolist() == expected


@pytest.mark.parametrize("order", [(0, 1, 3, 2), (0, 3, 1, 2), (1, 3, 0, 2)])
def test_results_are_laid_out_as_pytorchs(order):
    x = normal(0, 4, 4, 4, 4).permute(order)
    functions = [
        torch.tan,
        lambda x: nn.avg_pool2d(x, 2),
        torch.nn.BatchNorm2d(4),
        torch.nn.Conv2d(4, 3, 2),
    ]
    eager = [function(x).stride() for function in functions]
    with invariant():
        assert [function(x).stride() for function in functions] == eager


ONE_SUM = {
    "sum": lambda x: x.sum(),
    "linear": lambda x: nn.linear(x[None, None, 1:], torch.ones(1, len(x) - 1).to(x), x[:1]),
    "conv": lambda x: nn.conv1d(x[1:].view(1, 2, -1), torch.ones(1, 2, len(x) // 2).to(x), x[:1]),
    "cumsum": lambda x: x.cumsum(0)[-1],
    "index_add": lambda x: x[:1].index_add(0, torch.zeros(len(x) - 1).long(), x[1:]),
    "index_put": lambda x: x[:1].index_put((torch.zeros(len(x) - 1).long(),), x[1:], True),
}


@pytest.mark.parametrize("name", ONE_SUM)
def test_a_sum_is_the_true_one_rounded_once(name):
    large = normal(0, 100, dtype=torch.float64) * 1e20
    x = torch.cat([large, normal(1, 101, dtype=torch.float64), -large])
    with invariant():
        assert ONE_SUM[name](x).item().hex() == float(sum(map(Fraction, x.tolist()))).hex()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("value", ["least", "infinite"])
def test_fully_masked_rows_are_as_in_pytorch(value, dtype):
    q, k, v = (normal(seed, 1, 2, 3, 4, dtype=dtype) for seed in range(3))
    hidden = torch.finfo(dtype).min if value == "least" else -math.inf
    mask = torch.zeros(3, 3, dtype=dtype).masked_fill(~SEEN, hidden)

    def results():
        return attend(q, k, v, mask), (q @ k.mT + mask).softmax(-1)

    eager = results()
    with invariant():
        torch.testing.assert_close(results(), eager, atol=0.02, rtol=0, equal_nan=True)


UNARY = [getattr(torch, name) for name in ("exp", "log", "sigmoid", "tanh", "erf", "sin", "tan")]
UNARY += [nn.gelu, nn.silu, nn.mish, nn.softplus, nn.elu, nn.hardswish, nn.hardtanh, nn.logsigmoid]
UNARY += [torch.rsqrt, lambda x: x**1.7, lambda x: x.add(x * x, alpha=0.3), lambda x: x.maximum(-x)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("function", UNARY, ids=lambda f: f.__name__)
def test_an_elements_place_does_not_show(function, dtype):
    def results(x):
        x = x.clone().requires_grad_()
        y = function(x)
        return torch.stack([y, *torch.autograd.grad(y, x, torch.ones_like(y))]).nan_to_num(7)

    x = normal(0, 96, dtype=dtype) * 2
    x[:5] = torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan])
    with invariant():
        assert bits(results(x)) == bits(torch.cat([results(few) for few in x.split(3)], 1))
