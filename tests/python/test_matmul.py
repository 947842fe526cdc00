"""sumscope.matmul, against Python's fractions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import torch

import sumscope


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def entries(a, b):
    for i, j in itertools.product(range(len(a)), range(b.shape[1])):
        yield [Fraction(x) * Fraction(y) for x, y in zip(a[i], b[:, j], strict=True)]


def chain(terms, start=0.0):
    for term in terms:
        start = float(Fraction(start) + term)
    return start


def test_both_products_follow_their_definitions_in_any_layout():
    a, b = normal(1, 5, 33), normal(2, 33, 7)
    record = np.zeros(a.shape, [("value", "f8"), ("tag", "i4")])
    record["value"] = a
    layouts = [np.asfortranarray(a), a[::-1].copy()[::-1], record["value"], a.astype(">f8")]
    for strategy, oracle in [
        ("exact", lambda t: float(sum(t) + 3)),
        ("fused", lambda t: chain(t, 3)),
    ]:
        expected = np.array([oracle(terms) for terms in entries(a, b)]).tobytes()
        for left in [*layouts, a.tolist(), torch.from_numpy(a)]:
            assert sumscope.matmul(left, b.T.copy().T, strategy, bias=3.0).tobytes() == expected


def test_dot_has_the_bits_of_an_entry():
    a, b = normal(3, 4, 50), normal(4, 50, 4)
    expected = np.array([chain(terms) for terms in entries(a, b)]).reshape(4, 4).diagonal()
    for backend in ("cpu", "model"):
        assert (
            sumscope.dot(a, b.T, "fused", axis=1, backend=backend).tobytes() == expected.tobytes()
        )


@pytest.mark.parametrize("strategy", ["exact", "fused"])
def test_a_row_is_the_same_alone_in_a_batch_and_on_threads(strategy):
    x, w = (
        torch.from_numpy(normal(s, *shape)).bfloat16()
        for s, shape in enumerate([(3, 40, 384), (200, 384)])
    )
    whole = sumscope.matmul(x, w.T, strategy, threads=2, round_to="bf16")
    assert whole.dtype == np.float32
    assert whole.shape == (3, 40, 200)
    assert (
        sumscope.matmul(x[1, 7], w.T, strategy, round_to="bf16").tobytes() == whole[1, 7].tobytes()
    )


def test_sixteen_bits_round_once():
    # The f32 nearest to the truth is a tie in bf16.
    x = torch.tensor([256, 1, 2**-30], dtype=torch.bfloat16)
    assert sumscope.matmul(x, torch.ones_like(x), round_to="bf16") == 258
    assert sumscope.matmul(x, torch.ones_like(x), "fused", round_to="bf16") == 256
    found = sumscope.matmul(np.float16([[60000, 60000]]), np.float16([1, 1]))
    assert found.dtype == np.float32
    assert found.tolist() == [120000]


@pytest.mark.parametrize(
    ("a", "b"), [((4,), (4,)), ((3, 1, 2, 4), (5, 4, 6)), ((4,), (2, 4, 3)), ((2, 0), (0, 3))]
)
def test_shapes_are_numpys(a, b):
    x, y = (np.round(9 * normal(s, *shape)).astype(int) for s, shape in enumerate((a, b)))
    for strategy in ("exact", "fused", "naive"):
        found = sumscope.matmul(x, y, strategy)
        assert found.shape == (x @ y).shape
        assert np.array_equal(found, x @ y)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_tensors_that_are_mapped_at_an_odd_address(dtype):
    w = torch.from_numpy(np.round(normal(7, 70, 70))).to(dtype)
    odd = torch.frombuffer(bytearray(b"\0" + w.numpy().tobytes()), dtype=dtype, offset=1).view(
        w.shape
    )
    whole = w.numpy().astype(int)
    assert sumscope.sum(odd) == whole.sum()
    for strategy in ("exact", "fused"):
        assert np.array_equal(sumscope.matmul(odd, odd.T, strategy), whole @ whole.T)
        with sumscope.torch.invariant(strategy):
            found = torch.addmm(odd[1], odd[:1], odd), odd @ odd.T, odd.sigmoid(), w.sigmoid()
        assert np.array_equal(found[0], whole[1] + whole[:1] @ whole)
        assert np.array_equal(found[1], whole @ whole.T)
        assert torch.equal(*found[2:])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_number_as_the_bias_takes_the_factors_type(dtype):
    a = torch.ones(2, 3, dtype=dtype)
    for bias in (0, -2, 0.5):
        expected = np.full((2, 2), 3 + bias, np.float32)
        assert sumscope.matmul(a, a.T, bias=bias).tobytes() == expected.tobytes()
    with pytest.raises(TypeError, match="bias is f64"):
        sumscope.matmul(a, a.T, bias=0.1)


def test_misfits_are_named():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4, 5\)"):
        sumscope.matmul(np.ones((2, 3)), np.ones((4, 5)))
    with pytest.raises(ValueError, match=r"its bias has shape \(4,\)"):
        sumscope.matmul(np.ones((2, 3)), np.ones((3, 5)), bias=np.ones(4))
    with pytest.raises(TypeError, match="a is f32 and b is f64"):
        sumscope.matmul(np.ones(3, np.float32), np.ones(3))
    with pytest.raises(ValueError, match="at least one axis"):
        sumscope.matmul(2.0, np.ones(3))


def test_the_studies_take_a_product():
    a, b = normal(5, 140, 9), normal(6, 9, 130)
    fused = sumscope.matmul(a, b, "fused", bias=b[0])
    report = sumscope.analyze(a, ["fused"], op="matmul", y=b, bias=b[0])
    assert report["fused"].value.tobytes() == fused.flat[report.entries].tobytes()
    found = sumscope.explain(a, fused, op="matmul", y=b, bias=b[0])
    assert [m.strategy for m in found.matches] == ["fused"]
    assert sumscope.explain(a, {(3, 4): fused[3, 4]}, op="matmul", y=b, bias=b[0]).matches


def test_the_short_way_into_sum_is_taken_only_where_it_is_right():
    x = np.array([[1e100, 1], [-1e100, 2]])
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    for same in (x, x.T, x[::-1], x.astype(">f8"), unaligned):
        found = sumscope.sum(same), sumscope.mean(same)
        assert found == (3, 0.75)
        assert type(found[0]) is np.float64
    assert sumscope.sum(np.broadcast_to(np.float32(1), 5)) == 5
