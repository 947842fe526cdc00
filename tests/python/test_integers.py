"""Integers and booleans, against Python's own integers and fractions."""

import math
import pickle
import random
import tracemalloc
from fractions import Fraction

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from oracle import bits, document, nearest, saved

import sumscope
from sumscope import ExactAccumulator

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i8"]
HELD_IN = {"f16": np.float16, "bf16": np.float32, "f32": np.float32, "f64": np.float64}


def full_range(code, shape, seed=0):
    raw = np.random.default_rng(seed).bytes(math.prod(shape) * 8)
    x = np.frombuffer(raw, "u1" if code == "?" else code)[: math.prod(shape)].reshape(shape)
    return x > 99 if code == "?" else x


def variance(items, ddof):
    mean = sum(map(Fraction, items)) / len(items)
    return sum((Fraction(v) - mean) ** 2 for v in items) / (len(items) - ddof)


def test_bytes_are_not_rounded():
    x = np.full(1_000_001, 255, np.uint8)
    for each in (x, torch.from_numpy(x), jnp.asarray(x), x.tolist(), memoryview(x)):
        found = sumscope.sum(each)
        assert (type(found), found) == (int, 255_000_255)


@pytest.mark.parametrize("code", TYPES)
def test_sums_and_dot_products_in_any_layout(code):
    x, y = full_range(code, (5, 6, 7)), full_range(code, (5, 6, 7), 1)
    for view in (x, np.asfortranarray(x), x[::-1].copy()[::-1], x.repeat(2, 2)[..., ::2]):
        for axis in (None, 0, -1, (0, 2), ()):
            for found, terms in (
                (sumscope.sum(view, axis=axis, keepdims=True), x.astype(object) + 0),
                (
                    sumscope.dot(view, y, axis=axis, keepdims=True),
                    x.astype(object) * y.astype(object),
                ),
            ):
                wanted = terms.sum(axis, keepdims=True)
                fits = all(-(2**63) <= each < 2**63 for each in wanted.flat)
                assert (found.tolist(), found.dtype) == (wanted.tolist(), "i8" if fits else object)


@pytest.mark.parametrize("code", TYPES)
def test_statistics_are_rounded_once(code):
    x = full_range(code, (20, 9))
    found = [sumscope.mean(x, axis=1), sumscope.var(x, axis=1, ddof=1), sumscope.std(x, axis=1)]
    for row, mean, var, std in zip(x.tolist(), *found, strict=True):
        assert bits(mean) == bits(float(Fraction(sum(row), 9)))
        assert bits(var) == bits(float(variance(row, 1)))
        half = Fraction(math.ulp(std)) / 2
        assert max(Fraction(std) - half, 0) ** 2 <= variance(row, 0) < (Fraction(std) + half) ** 2


@pytest.mark.parametrize("result", HELD_IN)
def test_a_result_type_rounds_once(result):
    numbers = random.Random(0)
    for _ in range(300):
        size = numbers.randrange(1, 15 if result == "f16" else 120)
        # Few bits are set, so that ties and near ties are common.
        items = [numbers.choice([-1, 1]) << numbers.randrange(size) for _ in range(3)]
        for f, truth in (
            (sumscope.sum, Fraction(sum(items))),
            (sumscope.mean, Fraction(sum(items), 3)),
        ):
            wanted = HELD_IN[result](float(nearest(truth, result)))
            assert bits(f(items, round_to=result)) == bits(wanted)
    assert sumscope.sum([-(10**400)], round_to=result) == -math.inf


def test_the_edges_of_a_result_type():
    assert [sumscope.sum([n], round_to="f16") for n in (65519, 65520)] == [65504, math.inf]
    assert sumscope.mean(np.arange(2**20) < 3, round_to="f16") == 3 * 2.0**-20
    assert sumscope.mean([10**400, 3, -(10**400)]) == 1
    assert sumscope.var([2**63 + 1, 2**63 + 3]) == sumscope.std([10**30, 10**30 + 2]) == 1
    assert math.isnan(sumscope.var([2**63 + 1], ddof=1))
    assert math.isnan(sumscope.mean(np.zeros(0, int)))


@pytest.mark.parametrize(
    ("x", "wanted"),
    [
        ([2**53 + 1, -(2**53)], 1),
        ([10**400, 1], 10**400 + 1),
        ([2**63, -1, True], 2**63),
        ([np.uint64(2**64 - 1), np.int64(-1)], 2**64 - 2),
        ([np.uint64([2**64 - 1]), np.int64([-1])], 2**64 - 2),
        (np.array([2**70, 1], object), 2**70 + 1),
        (np.array([-8, 7, -3], ml_dtypes.int4), -4),
        (np.array([15, 1], ml_dtypes.uint4), 16),
        (torch.tensor([2**62] * 4), 2**64),
        (range(2**60, 2**60 + 3), 3 * 2**60 + 3),
        (np.int64(-7), -7),
        (True, 1),
        (np.zeros((0, 2), "u8"), 0),
        ([2**53 + 1, 0.5, -(2**53)], np.float64(1.5)),
        ([[0.25], [np.int64(2**53 + 1)]], np.float64(2**53 + 2)),
        ([torch.tensor(0.5), torch.tensor(2**24 + 1)], np.float64(2**24 + 1.5)),
        ([10**400, -math.inf], np.float64(-math.inf)),
    ],
    ids=lambda x: type(x).__name__,
)
def test_any_container(x, wanted):
    for found in (sumscope.sum(x), ExactAccumulator(x).sum() if wanted else 0):
        assert (type(found), found) == (type(wanted), wanted)


def test_integers_beside_floats():
    x = [[2**60 + 1, 0.1, -(2**60)], [2**60 + 1, math.nan, 1.0]]
    first = [Fraction(v) for v in x[0]]
    assert bits(sumscope.mean(x, axis=1)) == bits([float(sum(first) / 3), math.nan])
    assert sumscope.var(x[0]) == float(variance(first, 0))
    assert sumscope.dot([2**60 + 1, -(2**60)], np.float32([0.5, 0.5])) == 0.5
    assert sumscope.dot([1, 2], [0.5, 0.25], "naive") == 1
    assert math.isnan(sumscope.dot([2**60 + 1, 0], [1.0, math.inf]))
    assert bits(sumscope.dot([2**60 + 1], [-0.0])) == bits(-0.0)


def test_other_strategies_and_studies_take_doubles_or_refuse():
    assert bits(sumscope.sum(np.full(70_000, 255, np.uint8), "naive")) == bits(17_850_000.0)
    assert sumscope.analyze(np.arange(4), "naive")["naive"].value == 6
    with pytest.raises(ValueError, match="9007199254740993"):
        sumscope.sum(np.array([1, 2**53 + 1]), "kahan")
    with pytest.raises(ValueError, match="cannot hold"):
        sumscope.analyze([2**70 + 1])
    with pytest.raises(ValueError, match="unknown condition"):
        sumscope.sum([1], at={"cores": 3})
    with pytest.raises(ValueError, match="shape"):
        sumscope.dot([1, 2], [[1, 2]])


@pytest.mark.parametrize("code", ["?", "u1", "i8", "u8"])
def test_a_report_is_the_commands(tmp_path, code):
    x = full_range(code, (50,))
    found = sumscope.analyze(x, ["naive", "exact"]).to_dict()["inputs"][0]
    command = document("analyze", saved(tmp_path, x), "--strategy=naive", "--strategy=exact")
    for each in (found, command["inputs"][0]):
        assert Fraction(each["exact"]) == sum(x.tolist())
    rows = [
        [(r["value"], r["error"]) for r in each["results"]] for each in (found, *command["inputs"])
    ]
    assert rows[0] == rows[1]
    products = sumscope.analyze(x, "exact", op="dot", y=np.full(50, 2, np.float32))
    assert Fraction(products.exact) == 2 * sum(x.tolist())
    assert sumscope.explain(x, sumscope.sum(x), "exact").matches


def test_an_array_is_not_copied():
    x = np.full((1000, 1000), 2**62).T
    tracemalloc.start()
    found = sumscope.sum(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found, peak < x.nbytes / 10) == (10**6 * 2**62, True)


def test_the_accumulator():
    x = full_range("i8", (1000,))
    truth = sum(x.tolist()) - 2**200
    total = ExactAccumulator(x[:300]) + ExactAccumulator([]) + ExactAccumulator(x[300:])
    total.add(-(2**200))
    restored = pickle.loads(pickle.dumps(total))
    assert (
        total.sum() == restored.sum() == int(ExactAccumulator.from_bytes(total.to_bytes())) == truth
    )
    assert (total.count, total.mean(), total.sum("f64")) == (1001, truth / 1001, float(truth))
    assert repr(total) == f"<ExactAccumulator: count 1001, sum {truth}>"
    assert bits(total.add([2.0**200, -0.5]).sum()) == bits(float(truth + 2**200 - Fraction(1, 2)))
    assert ExactAccumulator([3, -3]) == ExactAccumulator([3.0, -3.0])
    assert int(ExactAccumulator([-2.5])) == -2
    with pytest.raises(OverflowError):
        int(ExactAccumulator([math.inf]))
    with pytest.raises(ValueError, match=r"2\^2048"):
        total.add(2**2048)


def test_a_norm_of_integers_that_no_double_holds():
    # 2^53 + 1 is a tie, which the second value breaks upwards. A rounded copy would have lost it.
    assert sumscope.norm(np.array([2**53 + 1, 1])) == 2**53 + 2
    assert sumscope.norm(np.array([[3, 4], [5, 12]]), axis=1).tolist() == [5, 13]
    assert sumscope.norm([3 * 10**200, 4 * 10**200]) == float(5 * 10**200)
