import array
import itertools
import math
import sys
import threading
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
import torch
from oracle import bits, document, nearest, run, saved, spread, true_sum

import sumscope

TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


class Codes(torch.nn.Parameter):
    """As bitsandbytes keeps quantised weights."""

    def __new__(cls, data):
        made = torch.Tensor._make_subclass(cls, data)
        made.scale = 0.5
        return made


def chain(x):
    return np.cumsum(x.ravel())[-1]


@pytest.mark.parametrize("storage", TYPES)
@pytest.mark.parametrize("result", [None, *TYPES])
def test_the_sum_and_the_mean_are_correctly_rounded(storage, result):
    x = spread(5000, TYPES[storage])
    truth = true_sum(x.astype(np.float64))
    wanted = result or ("f64" if storage == "f64" else "f32")
    held_in = np.float32 if wanted == "bf16" else TYPES[wanted]
    for f, value in ((sumscope.sum, truth), (sumscope.mean, truth / len(x))):
        assert bits(f(x, round_to=result)) == bits(held_in(float(nearest(value, wanted))))


@pytest.mark.parametrize("storage", TYPES)
def test_every_library_gives_the_same_bits(storage):
    x = spread((30, 40), TYPES[storage])
    wanted = bits(sumscope.sum(x, "fixed", axis=0))
    tensor = torch.tensor(x.astype(np.float64)).to(getattr(torch, x.dtype.name))
    assert bits(sumscope.sum(tensor.requires_grad_(), "fixed", axis=0)) == wanted
    assert bits(sumscope.sum(tensor.T, "fixed", axis=1)) == wanted
    assert bits(sumscope.sum(list(tensor), "fixed", axis=0)) == wanted
    others = [x.tolist() if storage == "f64" else jnp.asarray(x)]
    if storage != "bf16":
        unaligned = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
        others += [x.astype(x.dtype.newbyteorder(">")), unaligned]
    for other in others:
        assert bits(sumscope.sum(other, "fixed", axis=0)) == wanted


def layouts(x):
    yield x
    yield np.asfortranarray(x)
    yield x[::-1, :, ::-1].copy()[::-1, :, ::-1]
    yield x.transpose(2, 0, 3, 1).copy().transpose(1, 3, 0, 2)
    yield np.repeat(x, 2, axis=3)[..., ::2]


AXES = [None, -1, (3, 0), *(c for k in range(5) for c in itertools.combinations(range(4), k))]


@pytest.mark.parametrize("shape", [(3, 4, 5, 6), (4, 1, 7, 1)])
def test_any_axes_of_any_layout_take_the_terms_in_c_order(shape):
    x = spread(shape)
    for axis in AXES:
        axes = sorted(np.atleast_1d(range(4) if axis is None else axis).astype(int) % 4)
        rows = np.moveaxis(x, axes, range(4 - len(axes), 4))
        rows = rows.reshape(-1, math.prod(shape[a] for a in axes))
        wanted = {
            "naive": np.array([chain(row) for row in rows]),
            "exact": np.float32([nearest(true_sum(row), "f32") for row in rows]),
        }
        for view, keepdims, strategy in itertools.product(layouts(x), (False, True), wanted):
            like = x.sum(axis, keepdims=keepdims)
            found = sumscope.sum(view, strategy, axis, keepdims=keepdims)
            assert type(found) is type(like)
            assert bits(found) == bits(wanted[strategy].reshape(like.shape)), (axis, view.strides)


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0), (2, 0, 0)])
def test_scalars_and_empty_arrays_have_numpys_shapes(shape):
    x = np.ones(shape, np.float32)
    for axis, keepdims in itertools.product([None, 0, -1, ()], [False, True]):
        for strategy in ("exact", "fixed", "gpu-two-pass"):
            found = sumscope.sum(x, strategy, axis, keepdims=keepdims)
            assert bits(found) == bits(x.sum(axis, keepdims=keepdims))


def test_special_values():
    assert bits(sumscope.sum([])) == bits(0.0)
    assert bits(sumscope.sum([-0.0, -0.0])) == bits(-0.0)
    assert math.isnan(sumscope.mean([]))
    assert math.isnan(sumscope.sum([math.inf, -math.inf]))
    assert sumscope.sum([1e308, 1e308, -1e308]) == 1e308
    assert sumscope.sum(np.float32([1, 2**-24, 2**-80])) == 1 + 2**-23


def test_flush_to_zero_changes_nothing():
    x = np.array([1, 2], np.uint32).view(np.float32)
    short = np.array([1, 2], np.uint16).view(ml_dtypes.bfloat16)
    items, tiny = list(x), 5e-324
    calls = [
        (lambda: sumscope.sum(x), np.float32(3 * 2.0**-149)),
        (lambda: sumscope.sum(x, "fixed", 0), np.float32(3 * 2.0**-149)),
        (lambda: sumscope.sum(x.repeat(2)[::2]), np.float32(3 * 2.0**-149)),
        (lambda: sumscope.sum(items), np.float32(3 * 2.0**-149)),
        (lambda: sumscope.sum([items, items]), np.float32(6 * 2.0**-149)),
        (lambda: sumscope.sum([x, np.float16([0, 0])]), np.float32(3 * 2.0**-149)),
        (lambda: sumscope.sum([*items, 0.0]), 3 * 2.0**-149),
        (lambda: sumscope.sum([*items, 0]), 3 * 2.0**-149),
        (lambda: sumscope.sum([x, np.zeros(2)]), 3 * 2.0**-149),
        (lambda: sumscope.sum([short, np.zeros(2)]), 3 * 2.0**-133),
        (lambda: sumscope.sum(np.array(items, object)), 3 * 2.0**-149),
        (lambda: sumscope.sum([tiny, 2**60 + 1, -(2**60) - 1]), tiny),
        (lambda: sumscope.dot(x, [1, 2]), 5 * 2.0**-149),
        (lambda: sumscope.ExactAccumulator(items).sum(), 3 * 2.0**-149),
        (
            lambda: repr(sumscope.ExactAccumulator([tiny])),
            "<ExactAccumulator: count 1, sum 5e-324>",
        ),
        (lambda: sumscope.analyze([tiny], "naive")["naive"].value, tiny),
        (lambda: sumscope.explain(x, sumscope.sum(x), "naive").verdict, "order"),
        (lambda: sumscope.diff({"w": x, "lr": tiny}, {"w": x, "lr": 0.0}).identical, False),
    ]
    torch.set_flush_denormal(True)
    try:
        found = [call() for call, _ in calls]
        assert bits(x[0] * np.float32(1)) == bits(np.float32(0)), (
            "the caller's flags must be as they were"
        )
    finally:
        torch.set_flush_denormal(False)
    assert [bits(each) for each in found] == [bits(wanted) for _, wanted in calls]


def test_lists_and_other_containers():
    assert sumscope.sum([10**22, 1, -1e22, True]) == 2
    assert sumscope.sum(range(101)) == 5050
    assert sumscope.sum(x / 2 for x in (1, 2)) == 1.5
    assert sumscope.sum([[1, 2], [3, 4.5]], axis=1).tolist() == [3, 7.5]
    assert bits(sumscope.sum(array.array("f", [1, 2]))) == bits(np.float32(3))
    assert bits(sumscope.sum([np.float32(1), np.float32(2)])) == bits(np.float32(3))
    assert sumscope.sum(torch.tensor([1 + 2j, 3j]).conj().imag) == -5


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([Decimal("0.1")], TypeError, "Decimal"),
        ([Fraction(1, 3), 1.0], TypeError, "Fraction"),
        ([1.0, None], TypeError, "None"),
        (["1.5"], TypeError, "never converts"),
        ("1.5", TypeError, "not str"),
        ({1.0: 2.0}, TypeError, "not dict"),
        (np.ones(3, np.longdouble), TypeError, "never converts"),
        (np.ones(3, complex), TypeError, "x.real"),
        ([np.ma.array([1.0, 2.0], mask=[0, 1])], TypeError, "mask"),
        ([[(1.0, np.ma.masked)]], TypeError, "mask"),
        (torch.ones(3).to(torch.float8_e5m2), TypeError, "float8_e5m2"),
        (torch.ones(3).to_sparse(), TypeError, "to_dense"),
        (scipy.sparse.eye_array(2), TypeError, "todense"),
        (Codes(torch.ones(2, dtype=torch.int8)), TypeError, "may stand for other values"),
        ([np.timedelta64(1, "s"), 1], TypeError, "timedelta"),
        (np.fromiter([1.0, np.ma.masked], object), TypeError, "found masked"),
        (np.array([1, "2"], object), TypeError, "found '2'"),
    ],
)
def test_nothing_is_converted_silently(x, error, message):
    with pytest.raises(error, match=message):
        sumscope.sum(x)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"strategy": "fastest"}, ValueError, "unknown strategy"),
        ({"strategy": 0}, TypeError, "axis="),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ({"axis": (0, -2)}, ValueError, "duplicate"),
        ({"axis": 0.5}, TypeError, "integer"),
        ({"threads": -1}, ValueError, "threads"),
        ({"threads": 2, "at": {"threads": 3}}, ValueError, "not both"),
        ({"at": {"cores": 3}}, ValueError, "unknown condition"),
        ({"round_to": "int8"}, ValueError, "f16, bf16"),
        ({"strategy": "gpu-atomic", "backend": "cpu"}, ValueError, "no CPU kernel"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        sumscope.sum(np.ones((2, 2)), **options)


@pytest.mark.filterwarnings("ignore:the model of")
def test_every_strategy_has_the_bits_of_the_command(tmp_path):
    x = spread(40_000)
    at = {"threads": 2, "offset": 3, "simd": 128}
    names = [row["name"] for row in document("list")["strategies"] if "only_for" not in row]
    flags = [f"--strategy={name}" for name in names]
    found = document("sum", saved(tmp_path, x), *flags, "--at=threads=2,offset=3,simd=128")
    for name, row in zip(names, found["inputs"][0]["results"], strict=True):
        assert float(sumscope.sum(x, name, at=at)) == float.fromhex(row["hex"]), name


def test_threads_and_types_of_any_library():
    x = spread(600_000)
    assert bits(sumscope.sum(x, threads=0)) == bits(sumscope.sum(x, threads=3))
    halves = chain(x[:300_000]) + chain(x[300_000:])
    assert bits(sumscope.sum(x, "threads-static", threads=2)) == bits(halves)
    for wide in ("f64", "float64", float, np.float64, np.dtype("f8"), torch.float64, jnp.float64):
        assert bits(sumscope.sum(x, "naive", accumulate=wide)) == bits(chain(x.astype(float)))


def test_packed_data_is_not_copied_and_strided_data_only_in_pieces():
    x = np.ones((2000, 2000), np.float32)
    calls = [
        lambda: sumscope.sum(x, "fixed"),
        lambda: sumscope.sum(x.T[::-1]),
        lambda: sumscope.sum(x.T, "fixed", axis=0).sum(),
        lambda: sumscope.sum(x.T, "fixed", axis=1).sum(),
        lambda: sumscope.sum(torch.from_numpy(x)),
        lambda: sumscope.sum(x[:, ::2]) * 2,
        lambda: sumscope.sum(np.broadcast_to(np.float32(1), (2, 2_000_000))),
    ]
    for call in calls:
        tracemalloc.start()
        found = call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found == x.size
        assert peak < x.nbytes / 6


def test_the_gil_is_released():
    # With no switching on a timer, the other thread runs only if this one lets go.
    x, started, ran = spread(300_000), threading.Event(), []
    other = threading.Thread(target=lambda: (started.wait(), ran.append(True)))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        started.set()
        assert any((sumscope.sum(x, "sorted"), ran)[1] for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_command_comes_with_the_package():
    assert run("--version").stdout == f"sumscope {sumscope.__version__}\n"


@pytest.mark.parametrize("ddof", [0, 1])
def test_variances_are_correctly_rounded(ddof):
    x = np.asfortranarray(spread((5, 300)) + np.float32(1000))
    for row, var, std in zip(
        x, sumscope.var(x, axis=1, ddof=ddof), sumscope.std(x, axis=1, ddof=ddof), strict=True
    ):
        mean = true_sum(row) / len(row)
        truth = sum((Fraction(v) - mean) ** 2 for v in row.tolist()) / (len(row) - ddof)
        assert bits(var) == bits(np.float32(nearest(truth, "f32")))
        half = Fraction(float(np.spacing(std))) / 2
        assert (Fraction(float(std)) - half) ** 2 < truth < (Fraction(float(std)) + half) ** 2
    assert bits(sumscope.var(x[:, ::2])) == bits(sumscope.var(x[:, ::2].copy()))


def test_a_dot_product_pairs_its_factors_in_any_layouts():
    x, y = spread((3, 4, 5, 6)), spread((3, 4, 5, 6), seed=1)
    products = x.astype(float) * y  # exact
    for a, b in itertools.product(layouts(x), layouts(y)):
        assert sumscope.dot(a, b) == nearest(true_sum(products), "f32")
        assert bits(sumscope.dot(a, b, "naive", 1)) == bits(np.cumsum(x * y, 1)[:, -1])
    with pytest.raises(TypeError, match="x is f32 and y is f64"):
        sumscope.dot(x, products)
    with pytest.raises(ValueError, match="shape"):
        sumscope.dot(x, y.T)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_librarys_model_follows_its_axes(dtype):
    x = spread((20, 30, 40), dtype) / dtype(16)
    for axis in (None, 0, 1, 2):
        assert bits(sumscope.sum(x, "numpy", axis)) == bits(x.sum(axis))
        found = sumscope.sum(x, "torch", axis, torch.get_num_threads())
        assert bits(found) == bits(torch.tensor(x).sum(axis).numpy())
    assert bits(sumscope.sum(x[0].T, "numpy", 0)) == bits(x[0].T.sum(0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_librarys_model_has_its_bits_in_any_layout_or_warns(order):
    x = spread((9, 140, 33)).transpose(order)
    real = {"numpy": x, "torch": torch.from_numpy(x)}
    compared = 0
    for name, axis in itertools.product(real, [None, 0, 1, 2, (0, 1), (0, 2), (1, 2)]):
        try:
            found = sumscope.sum(x, name, axis, torch.get_num_threads())
        except UserWarning:
            continue
        assert bits(found) == bits(np.asarray(real[name].sum(axis))), (name, axis)
        compared += 1
    assert compared >= 9


def test_an_unconfirmed_model_warns_at_the_caller():
    x = spread((4, 30, 6))
    with pytest.warns(UserWarning, match="not adjacent") as caught:
        sumscope.sum(x, "numpy", (0, 2))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="gaps"):
        sumscope.sum(x[:, ::2], "numpy")
    with pytest.warns(UserWarning, match="not confirmed in f16"):
        sumscope.var(np.ones(9, np.float16), "numpy")
    with pytest.warns(UserWarning, match="not its own function"):
        sumscope.dot(x, x, "torch")
