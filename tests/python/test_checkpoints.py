import argparse
import collections
import copy
import dataclasses
import io
import random
import threading
from pathlib import Path
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch
from oracle import document, run, saved, spread, true_sum
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

import sumscope


def digest_of(path):
    return run("fingerprint", "--short", path).stdout.strip()


def small_model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(40, 30), torch.nn.BatchNorm1d(30))


def test_a_model_has_the_digest_and_the_text_of_its_file(tmp_path):
    model, path = small_model().to(torch.bfloat16), tmp_path / "model.safetensors"
    safetensors.torch.save_file(model.state_dict(), path)
    found = sumscope.fingerprint(model)
    assert found.digest == digest_of(path)
    assert str(found) == run("fingerprint", path).stdout + f"note: {found.notes[0]}"
    assert found == sumscope.fingerprint(path) == sumscope.fingerprint(str(path))
    assert found != sumscope.fingerprint(model, ignore="*.bias")
    assert found.tensors["1.num_batches_tracked"].dtype == "i64"
    truth = true_sum(model[0].weight.detach().double().numpy())
    assert float(found.tensors["0.weight"].exact) == pytest.approx(float(truth), rel=1e-15)
    assert list(sumscope.fingerprint(model, select="0.*").tensors) == ["0.bias", "0.weight"]


def test_every_type_of_tensor_in_any_layout(tmp_path):
    kinds = [torch.bool, torch.uint8, torch.int16, torch.int64, torch.uint32, torch.float16]
    kinds += [torch.bfloat16, torch.float64, torch.float8_e4m3fn, torch.complex64]
    x = torch.tensor(abs(spread((6, 10))))
    state = {str(kind): x.to(kind).T[::2] for kind in kinds}
    state |= {"scalar": x[0, 0], "empty": x[:0], "broadcast": x[0].expand(3, 10)}
    path = tmp_path / "x.safetensors"
    safetensors.torch.save_file({k: v.contiguous().clone() for k, v in state.items()}, path)
    assert sumscope.fingerprint(state).digest == digest_of(path)


@pytest.mark.parametrize(
    "x",
    [
        spread((5, 7))[::-1, ::2],
        spread(9, ">f8"),
        np.float64(1.5),
        [[1.5, 2.5]],
        np.array(["one", "three"]),
        np.array([b"one"]),
        np.array(["2020-01-01"], "datetime64[ns]"),
        np.arange(3, dtype=np.longdouble) / 3,
        np.array([(1, 2.5), (3, 4.5)], [("a", "i1"), ("b", "f4")]),
    ],
)
def test_a_lone_array_is_its_npy_file(tmp_path, x):
    assert sumscope.fingerprint(x).digest == digest_of(saved(tmp_path, x))


def test_each_repeated_name_is_numbered_from_two(tmp_path):
    x = torch.ones(2)
    state = {"a.b": x, "a": {"b": 2 * x}, "c.d": 3 * x, "c": {"d": 4 * x}}
    torch.save(state, tmp_path / "x.pt")
    for source in (state, tmp_path / "x.pt"):
        sums = {name: float(t.exact) for name, t in sumscope.fingerprint(source).tensors.items()}
        assert sums == {"a.b": 2, "a.b#2": 4, "c.d": 6, "c.d#2": 8}


def test_a_nested_checkpoint_is_its_pt_file(tmp_path):
    model = small_model()
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 40)).sum().backward()
    optimizer.step()
    rest = {"epoch": 3, "note": "it's", "rng": [torch.get_rng_state(), None], "loss": np.float64(2)}
    rest["args"] = argparse.Namespace(out=Path("runs/1"), shape=torch.Size([2]), mean=torch.ones(2))
    rest["args"].itself = rest["args"]
    rest["recent"] = {(1, 2): collections.deque([torch.ones(2)])}
    path = tmp_path / "last.pt"
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), **rest}, path)
    live = {"model": model, "optimizer": optimizer, **rest}
    assert sumscope.fingerprint(live).digest == digest_of(path)
    assert "optimizer.state.0.exp_avg" in sumscope.fingerprint(live).tensors
    report = sumscope.diff(live, path)
    assert (report.identical, report.to_dict()["values"]) == (True, [])


class Slotted:
    __slots__ = ("seed",)

    def __init__(self, seed):
        self.seed = seed


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: torch.Generator().manual_seed(seed),
        np.random.default_rng,
        np.random.RandomState,
        random.Random,
        Slotted,
        lambda seed: b"x at 0x%d" % seed,
        lambda seed: {seed, "a"},
        lambda seed: ["a', 'b\\"] if seed == 1 else ["a", "b\\"],
        lambda seed: torch.device("cuda", seed),
        lambda seed: [torch.device("cpu"), [torch.float16, torch.float32, torch.int8][seed]],
        lambda seed: {torch.float16: torch.Size([seed, 3])},
        lambda seed: complex(seed, 1),
        lambda seed: [seed << 63, -seed << 71, np.float32],
    ],
)
def test_an_objects_state_counts_and_is_spelled_as_in_its_file(tmp_path, make):
    a, again, b = ({"w": torch.ones(2), "x": make(seed)} for seed in (1, 1, 2))
    torch.save(a, tmp_path / "a.pt")
    assert sumscope.diff(a, again).identical
    assert not sumscope.diff(a, b).identical
    report = sumscope.diff(a, tmp_path / "a.pt")
    assert (report.to_dict()["values"], report.verdict) == ([], "identical")


@pytest.mark.parametrize("kind", [RandomForestRegressor, GradientBoostingRegressor])
def test_the_trees_of_an_ensemble_count(kind):
    x, y, z = np.random.default_rng(0).normal(size=(3, 30))
    a, again, b = (kind(n_estimators=2, random_state=0).fit(x[:, None], t) for t in (y, y, z))
    assert sumscope.diff(a, again).identical
    assert not sumscope.diff(a, b).identical
    assert sumscope.fingerprint(a) == sumscope.fingerprint(again) != sumscope.fingerprint(b)


@pytest.mark.parametrize("opaque", [threading.Lock(), lambda: 1])
def test_an_object_that_hides_its_state_is_named(opaque):
    state = {"w": np.ones(2), "extra": [argparse.Namespace(it=opaque)]}
    with pytest.raises(TypeError, match=r"'extra\.0\.it'.*ignore="):
        sumscope.diff(state, state)
    assert sumscope.diff(state, state, ignore="extra.*").identical
    assert sumscope.fingerprint(state, select="w") == sumscope.fingerprint({"w": np.ones(2)})


def test_a_state_without_end_is_refused():
    class Endless:
        def __getstate__(self):
            return {"next": Endless()}

    with pytest.raises(ValueError, match="nested"):
        sumscope.fingerprint({"w": np.ones(2), "x": Endless()})


def test_lists_and_pytrees_are_named_by_their_paths():
    @jax.tree_util.register_pytree_node_class
    class Layer:
        def __init__(self, weight):
            self.weight = weight

        def tree_flatten(self):
            return (self.weight,), None

        @classmethod
        def tree_unflatten(cls, _, children):
            return cls(*children)

    x = spread((4, 4), ml_dtypes.bfloat16)
    moments = collections.namedtuple("Moments", "mu count")(jnp.asarray(x), jnp.int32(3))
    tree = {"params": [Layer(jnp.asarray(x))], "opt": moments, "key": jax.random.key(7)}
    flat = {"params.0.0": x, "opt.0": x, "opt.1": np.int32(3), "key": np.uint32([0, 7])}
    assert sumscope.fingerprint(tree) == sumscope.fingerprint(flat)
    assert sumscope.fingerprint([x, x.T]) == sumscope.fingerprint({"0": x, "1": x.T})
    assert sumscope.fingerprint([x, x.T]) != sumscope.fingerprint([x.T, x])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "make",
    [
        lambda n: (torch.eye(2) * n).to_sparse(),
        lambda n: (torch.eye(2) * n).to_sparse_csr(),
        lambda n: (torch.eye(2) * n).to_sparse_csc(),
        lambda n: torch.quantize_per_tensor(torch.eye(2) * n, n, 0, torch.qint8),
        lambda n: torch.quantize_per_channel(
            torch.eye(2) * n, torch.ones(2) * n, torch.zeros(2).long(), 1, torch.quint8
        ),
    ],
)
def test_sparse_and_quantised_tensors_are_their_files(tmp_path, make):
    torch.save({"w": make(1)}, tmp_path / "x.pt")
    assert sumscope.fingerprint({"w": make(1)}).digest == digest_of(tmp_path / "x.pt")
    assert sumscope.fingerprint(make(1)) != sumscope.fingerprint(make(2))
    assert sumscope.diff({"w": make(1)}, tmp_path / "x.pt").identical


def module_with(change):
    model = torch.nn.Sequential(small_model(), torch.nn.Dropout(0.1), torch.nn.LSTM(2, 2))
    change(model)
    return model


@jax.tree_util.register_pytree_node_class
class Strided:
    def __init__(self, stride):
        self.stride = stride

    def tree_flatten(self):
        return (np.ones(2),), self.stride

    @classmethod
    def tree_unflatten(cls, stride, _):
        return cls(stride)


@dataclasses.dataclass
class Training:
    weight: np.ndarray
    update: object = dataclasses.field(metadata={"pytree_node": False})


class Items(dict):
    pass


def with_scale(x, scale):
    x.scale = scale
    return x


@pytest.mark.parametrize(
    "make",
    [
        lambda n: module_with(
            lambda m: m.register_buffer("b", torch.ones(1) * n, persistent=False)
        ),
        lambda n: module_with(lambda m: with_scale(m[0], torch.ones(1) * n)),
        lambda n: module_with(lambda m: with_scale(m[0], n)),
        lambda n: module_with(lambda m: m.append([torch.nn.ReLU(), torch.nn.Tanh()][n - 1])),
        Strided,
        lambda n: Training(np.ones(2), lambda x: x * n),
        lambda n: with_scale(Training(np.ones(2), None), n),
        lambda n: with_scale(Items(w=np.ones(2)), n),
        lambda n: with_scale(collections.UserDict(w=np.ones(2)), n),
        lambda n: collections.namedtuple("Pair", ["a b", "b a"][n - 1])(np.ones(2), 1),
        lambda n: {Slotted(n): np.ones(2)},
        lambda n: [2**53 + n - 1, 0.5],
    ],
)
def test_two_live_objects_differ_in_what_no_checkpoint_holds(make):
    assert sumscope.diff(make(1), make(1)).identical
    assert not sumscope.diff(make(1), make(2)).identical


def test_a_model_is_its_state_dict_in_any_mode():
    model = module_with(lambda m: with_scale(m, 1))
    assert sumscope.diff(model, model.state_dict()).identical
    assert sumscope.diff(model, copy.deepcopy(model).eval()).identical
    other = with_scale(copy.deepcopy(model), 2)
    assert sumscope.diff(model, other).to_dict()["values"] == [
        {"name": "scale", "a": "1", "b": "2"}
    ]
    assert sumscope.diff(model, other, ignore="scale").identical


def test_a_diff_is_the_commands(tmp_path):
    a = small_model().state_dict()
    b = copy.deepcopy(a)
    b["0.weight"].view(torch.int32)[2, 5] += 3
    paths = [tmp_path / "a.safetensors", tmp_path / "b.safetensors"]
    for state, path in zip((a, b), paths, strict=True):
        safetensors.torch.save_file(state, path)
    assert sumscope.diff(*paths).to_dict() == document("diff", *paths, status=1)
    report = sumscope.diff(a, paths[1])
    assert (report.verdict, report.identical) == ("rounding-sized", False)
    weight = report.tensors["0.weight"]
    assert (weight.first, weight.max_ulps, weight.share) == ((2, 5), 3, 1 / 1200)
    assert sumscope.diff(a, b, ignore=["0.weight"]).identical
    with pytest.raises(TypeError, match="identical"):
        bool(report)


def test_names_stay_text_in_jupyter():
    name = "<img src=x>"
    a, b = {name: np.ones(2), "note": name}, {name: np.ones(3), "note": "&"}
    assert sumscope.diff(a, b).verdict == "structural"
    for report in (sumscope.fingerprint(a), sumscope.diff(a, b)):
        page = ElementTree.fromstring(report._repr_html_())
        assert name in [cell.text for cell in page.iter("td")]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("missing.pt", ValueError, "missing.pt"),
        (object(), TypeError, "not object"),
        ({"epoch": 3}, ValueError, "no tensor"),
        ({"w": np.ones(2), "trees": io.BytesIO(b"1")}, ValueError, "'trees.*may hold arrays"),
        ({"w": np.array([None])}, TypeError, "'w'"),
    ],
)
def test_bad_input(source, error, message):
    with pytest.raises(error, match=message):
        sumscope.fingerprint(source)
