import functools
import itertools
import json
import math
import operator
import random
from pathlib import Path
from xml.etree import ElementTree

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from oracle import nearest, true_sum

import sumscope


def names(found):
    return [name.partition(":")[0] for name in found.matches]


def chain(x):
    return np.cumsum(x)[-1]


def kahan(x):
    total = lost = x.dtype.type(0)
    for term in x:
        corrected = term - lost
        after = total + corrected
        lost, total = (after - total) - corrected, after
    return total


def neumaier(x):
    total = lost = x.dtype.type(0)
    for term in x:
        big, small = sorted((total, term), key=abs, reverse=True)
        total = big + small
        lost += (big - total) + small
    return total + lost


def nested(additions, n):
    nodes = list(range(n))
    for left, right in additions:
        nodes.append(frozenset((nodes[left], nodes[right])))
    return nodes[-1]


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("n", [3, 4, 11, 40])
def test_any_tree_is_recovered(dtype, n):
    choose = random.Random(n)
    free, additions = list(range(n)), []
    while len(free) > 1:
        additions.append([free.pop(choose.randrange(len(free))) for _ in range(2)])
        free.append(n + len(additions) - 1)

    def f(x):
        nodes = list(x)
        for left, right in additions:
            nodes.append(nodes[left] + nodes[right])
        return nodes[-1]

    found = sumscope.probe(f, n, dtype)
    assert (found.kind, found.verified, found.accumulate) == ("tree", True, dtype)
    assert nested(found.tree.additions, n) == nested(additions, n)
    assert all(max(pair) < n + k for k, pair in enumerate(found.tree.additions))


def test_the_file_keeps_its_format(tmp_path):
    sample = Path(__file__).with_name("tree_schema_1.json")
    found = sumscope.probe(np.sum, 10)
    found.tree.save(tmp_path / "tree.json")
    assert json.loads((tmp_path / "tree.json").read_text()) == json.loads(sample.read_text())
    assert str(found.tree) == "(((((0+1)+(2+3))+((4+5)+(6+7)))+8)+9)"
    assert found.tree.height == 5


@pytest.mark.parametrize("f", [chain, lambda x: chain(x[::-1])])
def test_a_chain_takes_few_calls_in_either_direction(f):
    found = sumscope.probe(f, 2000)
    assert found.tree.height == 1999
    assert found.calls < 6 * 2000
    assert ("naive" in found.matches) == (f is chain)


@pytest.mark.parametrize(
    ("f", "dtype", "accumulate", "bits"),
    [
        (lambda x: np.float32(chain(x.astype(float))), "f32", "f64", 53),
        (lambda x: float(chain(x.astype(np.float32))), "f64", "f32", 24),
        (lambda x: chain(x.astype(np.float16)), "f32", "f16", 11),
        (np.sum, np.float16, "f32", 24),
        (np.sum, ml_dtypes.bfloat16, "bf16", 8),
        (torch.sum, torch.bfloat16, "f32", 24),
        (torch.Tensor.sum, "f16", "f32", 24),
    ],
)
def test_the_accumulator_need_not_be_the_inputs_type(f, dtype, accumulate, bits):
    found = sumscope.probe(f, 700, dtype)
    assert (found.verified, found.accumulate, found.precision) == (True, accumulate, bits)


def test_a_function_may_take_a_list_or_overwrite_its_argument():
    fold = functools.partial(functools.reduce, operator.add)
    assert sumscope.probe(fold, 50, "f32", array="list").accumulate == "f64"
    assert "naive" in sumscope.probe(lambda x: np.cumsum(x, out=x)[-1], 50).matches


@pytest.mark.parametrize(
    ("f", "dtype", "kind", "match"),
    [
        (math.fsum, "f64", "exact", "exact"),
        (lambda x: np.float32(nearest(true_sum(x), "f32")), "f32", "exact", "exact"),
        (kahan, "f32", "compensated", "kahan"),
        (lambda x: kahan(np.roll(x, 5)), "f64", "compensated", None),
        (neumaier, "f64", "compensated", "neumaier"),
        (lambda x: neumaier(np.roll(x, 5)), "f32", "compensated", None),
        (lambda x: chain(x[np.lexsort((np.signbit(x), abs(x)))]), "f32", "sorting", "sorted"),
        (lambda x: np.sort(x).sum(), "f64", "sorting", None),
        (lambda x: x.reshape(4, -1).sum(1).astype(float).sum(), "f32", "mixed-precision", None),
        (lambda x: chain(x if x[0] >= 0 else x[::-1]), "f32", "unknown", None),
    ],
)
def test_what_is_no_tree_is_never_reported_as_one(f, dtype, kind, match):
    found = sumscope.probe(f, 64, dtype)
    assert (found.kind, found.verified, found.tree, found.precision) == (kind, False, None, None)
    assert match in names(found) if match else found.matches == []


@pytest.mark.parametrize("period", [1, 100])
def test_a_race_is_reported_even_if_it_is_rare(period):
    arrival, calls = np.random.default_rng(1), itertools.count(1)
    found = sumscope.probe(
        lambda x: chain(x if next(calls) % period else arrival.permutation(x)), 64
    )
    assert (found.kind, found.verified, found.matches) == ("racing", False, [])


def test_real_libraries_are_named():
    found = sumscope.probe(np.sum, 8192)
    assert (found.verified, found.label, found.precision) == (True, "numpy.sum", 24)
    assert names(found)[0] == "numpy"
    assert "torch" not in names(found)
    assert names(sumscope.probe(torch.sum, 1000, "f64")) == ["torch"]
    assert names(sumscope.probe(jnp.sum, 100, array="jax")) == ["jax"]


def test_jax_compensates_between_its_blocks():
    found = sumscope.probe(jnp.sum, 4096)
    assert (found.kind, names(found)) == ("compensated", ["jax"])


@pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="long double is not x87's")
def test_a_long_double_accumulator():
    found = sumscope.probe(lambda x: x.sum(dtype=np.longdouble), 100, "f64")
    assert (found.accumulate, found.precision, found.matches) == ("f80", 64, [])


def test_the_conditions_of_a_match_are_found():
    def three_threads(x):
        return chain(np.array([chain(part) for part in np.array_split(x, 3)]))

    assert sumscope.probe(three_threads, 90).conditions["threads-static"] == [{"threads": 3}]


@pytest.mark.parametrize(
    ("f", "n", "dtype", "message"),
    [
        (np.mean, 10, "f32", "not a sum"),
        (np.max, 10, "f32", "not a sum"),
        (np.cumsum, 10, "f32", "one number"),
        (np.sum, 2, "f32", "3 or more"),
        (np.sum, 10, "int32", "f16, bf16"),
    ],
)
def test_bad_arguments(f, n, dtype, message):
    with pytest.raises(ValueError, match=message):
        sumscope.probe(f, n, dtype)


def test_the_report_prints_and_escapes():
    found = sumscope.probe(lambda x: chain(x), 5)
    assert "((((0+1)+2)+3)+4)" in str(found)
    page = ElementTree.fromstring(found._repr_html_())
    assert "<lambda> on 5 f32 values: tree" in page.itertext()


def test_f16_data_shows_neither_exactness_nor_a_type_that_nothing_was_rounded_to():
    def loop(x):
        return functools.reduce(operator.add, x)

    summary = sumscope.probe(loop, 64, "f16", array="list").summary
    assert "cannot tell an exact sum from a tree in f64" in summary
    assert "rounded" not in summary
    assert sumscope.probe(loop, 64, "f32", array="list").accumulate == "f64"
    narrow = sumscope.probe(lambda x: np.float16(loop(x)), 64, "f16", array="list")
    assert "rounded once to f16" in narrow.summary
