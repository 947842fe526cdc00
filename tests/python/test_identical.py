"""`identical` means that all the data was compared, in files that the real libraries wrote."""

import array
import copy
import io
import json
import os
import pickle
import random
import subprocess
import zipfile

import joblib
import numpy as np
import pytest
import torch
import torch.distributed.checkpoint as dcp
from program import document, listing, run
from safetensors.torch import save_file
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")


def random_state(rng):
    def tensor():
        shape = [rng.randint(1, 4) for _ in range(rng.randint(0, 3))]
        values = torch.tensor([rng.uniform(0, 9) for _ in range(int(np.prod(shape)))])
        kinds = [torch.float16, torch.float32, torch.float64, torch.int8, torch.int64]
        return values.reshape(shape).to(rng.choice(kinds))

    return {f"t{i}": tensor() for i in range(4)} | {"note": f"run {rng.randint(0, 9)}"}


def changed(state, name, rng):
    state = copy.deepcopy(state)
    if name == "note":
        return state | {"note": state["note"] + "!"}
    stored = state[name].reshape(-1).view(torch.uint8)
    stored[rng.randrange(len(stored))] ^= 1 << rng.randrange(8)
    return state


def tensors(state):
    return {k: v for k, v in state.items() if k != "note"}


def arrays(state):
    return {k: np.asarray(v) for k, v in state.items()}


def one_by_one(write):
    def save(state, path):
        with open(path, "wb") as file:
            for name, value in state.items():
                write(file, name, value)

    return save


def as_shards(state, path):
    path.mkdir()
    shards = {name: f"model-{i}-of-4.safetensors" for i, name in enumerate(tensors(state))}
    save_file({n: state[n] for n in ("t0", "t3")}, path / shards["t0"], {"note": state["note"]})
    for name in ("t1", "t2"):
        save_file({name: state[name]}, path / shards[name])
    del shards["t3"]
    (path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))


def as_module(state, path):
    model = nn.Sequential(nn.Identity())
    model.register_buffer("t0", state["t0"])
    model.register_buffer("t1", state["t1"], persistent=False)
    model[0].kept = {"in": [state["t2"]], "note": state["note"]}
    model.weight = nn.Parameter(torch.ones(1))
    model.weight.mask = state["t3"]
    torch.save(model, path)


class Traced(nn.Module):
    def __init__(self, state):
        super().__init__()
        self.register_buffer("t0", state["t0"])
        self.layers = nn.Sequential(nn.ReLU(), nn.ReLU())
        self.constants = [state[name] for name in ("t1", "t2", "t3")]

    def forward(self, x):
        return self.layers(x), x + self.t0, *(x * c for c in self.constants)


def as_trace(state, path):
    torch.jit.trace(Traced(state), torch.ones(1)).save(path, _extra_files={"note": state["note"]})


def as_folder(state, path):
    (path / "results/.hidden").mkdir(parents=True)
    np.save(path / "w.npy", state["t0"].numpy())
    (path / "results/.hidden/x").write_bytes(b"\0" + state["t1"].numpy().tobytes())
    (path / "model.onnx").write_bytes(b"\0" + state["t2"].numpy().tobytes())
    rows = [f"{state['note']},{byte}\n" for byte in state["t3"].numpy().tobytes()]
    (path / "predictions.csv").write_text("label,p\n" + "".join(rows))


def pickled(protocol, convert=arrays):
    return lambda state, path: path.write_bytes(pickle.dumps(convert(state), protocol))


def as_records(state):
    return np.array(
        tuple(arrays(state).values()), [(k, v.dtype, v.shape) for k, v in arrays(state).items()]
    )


def each_array(convert):
    return lambda state: (
        {k: convert(v.numpy()) for k, v in tensors(state).items()} | {"note": state["note"]}
    )


WRITERS = {
    "several.npy": one_by_one(lambda file, _, value: np.save(file, np.asarray(value))),
    "objects.npy": lambda state, path: np.save(path, arrays(state)),
    "records.npy": lambda state, path: np.save(path, as_records(state)),
    "x.npz": lambda state, path: np.savez(path, **arrays(state)),
    "deflated.npz": lambda state, path: np.savez_compressed(path, **arrays(state)),
    "several.npz": one_by_one(lambda file, _, value: np.savez(file, x=np.asarray(value))),
    "x.safetensors": lambda state, path: save_file(tensors(state), path, {"note": state["note"]}),
    "shards": as_shards,
    "x.pt": torch.save,
    "legacy.pt": lambda state, path: torch.save(state, path, _use_new_zipfile_serialization=False),
    "several.pt": one_by_one(lambda file, _, value: torch.save(value, file)),
    "several_legacy.pt": one_by_one(
        lambda file, _, value: torch.save(value, file, _use_new_zipfile_serialization=False)
    ),
    "module.pt": as_module,
    "traced.pt": as_trace,
    "distributed": lambda state, path: dcp.save(state, checkpoint_id=path),
    **{f"protocol{p}.pkl": pickled(p) for p in (0, 2, 4, 5)},
    "several.pkl": one_by_one(lambda file, _, value: pickle.dump(np.asarray(value), file)),
    "tensors.pkl": pickled(4, copy.deepcopy),
    "records.pkl": pickled(4, as_records),
    "masked.pkl": pickled(4, each_array(np.ma.array)),
    "x.joblib": lambda state, path: joblib.dump(arrays(state), path),
    "folder": as_folder,
}


def written(folder, name, state):
    folder.mkdir()
    WRITERS[name](state, folder / name)
    return folder / name


def digest_or_refusal(path):
    done = subprocess.run(
        [os.environ["SUMSCOPE"], "fingerprint", "--short", path], capture_output=True, text=True
    )
    assert done.returncode in (0, 2)
    return done.stdout


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", WRITERS)
def test_any_change_shows_and_nothing_else(tmp_path, name, seed):
    rng = random.Random(f"{name} {seed}")
    state = random_state(rng)
    first = written(tmp_path / "first", name, state)
    again = written(tmp_path / "again", name, copy.deepcopy(state))
    assert document("diff", first, again)["headline"] == "Every bit is the same."
    digest = digest_or_refusal(first)
    assert digest_or_refusal(again) == digest
    for key in state:
        other = written(tmp_path / key, name, changed(state, key, rng))
        run("diff", first, other, status=1)
        assert key == "note" or not digest or digest_or_refusal(other) != digest


def saved(path, thing):
    torch.save(thing, path)
    return path


def small_model(seed, activation=nn.ReLU):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(8, 8), activation(), nn.LayerNorm(8))


def test_quantised_models_that_were_saved_whole(tmp_path):
    models = [torch.ao.quantization.quantize_dynamic(small_model(seed)) for seed in (1, 1, 2)]
    a, again, b = (saved(tmp_path / f"{i}.pt", model) for i, model in enumerate(models))
    run("diff", a, again)
    assert document("diff", a, b, status=1)["differing"] > 64
    assert listing(a) == listing(again) != listing(b)


def test_the_classes_and_settings_of_a_whole_model_count(tmp_path):
    model = small_model(1)
    whole = saved(tmp_path / "a.pt", model)
    report = document("diff", whole, saved(tmp_path / "b.pt", small_model(1, nn.GELU)), status=1)
    assert "1.__class__" in [v["name"] for v in report["values"]]
    report = document("diff", whole, saved(tmp_path / "b.pt", model.state_dict()))
    assert "Set aside: the classes and attributes" in report["headline"]
    model[2].eps = 0.5
    report = document("diff", whole, saved(tmp_path / "b.pt", model), status=1)
    assert report["values"] == [{"name": "2.eps", "a": "1e-05", "b": "0.5"}]


def test_a_second_reference_to_a_parameter_leaves_the_digest_alone(tmp_path):
    model = nn.LSTM(2, 2)
    assert listing(saved(tmp_path / "a.pt", model)) == listing(
        saved(tmp_path / "b.pt", model.state_dict())
    )


def test_the_ids_of_hooks_do_not_count(tmp_path):
    models = [nn.utils.weight_norm(small_model(1)[0]) for _ in range(2)]
    run("diff", *(saved(tmp_path / f"{i}.pt", model) for i, model in enumerate(models)))


def test_the_order_in_which_a_set_was_pickled_does_not_count(tmp_path):
    one, two = b"K\1K\2\x86", b"K\3K\4\x86"
    for name, items in [("a.pkl", one + two), ("b.pkl", two + one)]:
        (tmp_path / name).write_bytes(b"\x80\4\x8f(" + items + b"\x90.")
        assert pickle.loads((tmp_path / name).read_bytes()) == {(1, 2), (3, 4)}
    run("diff", tmp_path / "a.pkl", tmp_path / "b.pkl")


class Plain:
    def __init__(self, value):
        self.value = value


class Other(Plain):
    pass


class SetsItsOwnState(Plain):
    def __reduce__(self):
        return Plain, (0,), self.value, None, None, print


class Number(int):
    pass


def with_attribute(holder, value):
    holder.extra = value
    return holder


ONE, TWO = Plain(1), Plain(2)
SPARSE = torch.tensor([[0.0, 2], [3, 0]])
PAIRS = {
    "class": (Plain(1), Other(1)),
    "reference": ([ONE, TWO, ONE], [ONE, TWO, TWO]),
    "setter": (SetsItsOwnState(1), SetsItsOwnState(2)),
    "subclass": (Number(1), Number(2)),
    "key": ({((1,), 2): 0}, {((3,), 2): 0}),
    "quotes": (["a', 'b"], ["a", "b"]),
    "layout": (SPARSE.to_sparse_csr(), SPARSE.T.contiguous().to_sparse_csc()),
    "lazy": ((SPARSE * 1j).conj(), (SPARSE * 2j).conj()),
    "meta": (torch.empty(2, device="meta"), torch.empty(3, device="meta")),
    "of a tensor": tuple(with_attribute(torch.ones(1), i) for i in (1, 2)),
    "of a state dict": tuple(with_attribute(nn.ReLU().state_dict(), i) for i in (1, 2)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_all_that_a_pickle_holds_counts(tmp_path, name):
    x, y = PAIRS[name]
    a, again, b = (
        saved(tmp_path / f"{i}.pt", {"w": torch.ones(1), "x": v}) for i, v in enumerate([x, x, y])
    )
    run("diff", a, again)
    run("diff", a, b, status=1)


def nested_checkpoint():
    inner = io.BytesIO()
    torch.save(torch.ones(1), inner)
    return inner


@pytest.mark.parametrize(
    "hidden",
    [
        array.array("f", [1]),
        np.ma.array([1.0]),
        nested_checkpoint(),
        nested_checkpoint().getvalue(),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_digest_that_would_miss_an_array_is_refused(tmp_path, hidden):
    path = tmp_path / "x.pt"
    for protocol in (2, 4):
        torch.save({"w": torch.ones(1), "x": hidden}, path, pickle_protocol=protocol)
        assert "cannot cover 'x" in run("fingerprint", path, status=2).stderr
        assert list(listing(path, "--ignore", "x*")) == ["w"]


@pytest.mark.parametrize("name", ["x.npz", "x.pt", "records.npy", "legacy.pt", "protocol4.pkl"])
def test_bytes_that_no_library_reads_count(tmp_path, name):
    state = random_state(random.Random(0))
    a, again, b = (written(tmp_path / side, name, state) for side in "abc")
    for path, tail in [(a, b"\0one"), (again, b"\0one"), (b, b"\0two")]:
        path.write_bytes(path.read_bytes() + tail)
    assert "byte for byte" in " ".join(document("diff", a, again)["evidence"])
    assert document("diff", a, b, status=1)["verdict"] == "inconclusive"
    assert "stray bytes" in run("fingerprint", a, status=2).stderr


@pytest.mark.parametrize("name", ["x.npz", "x.pt"])
@pytest.mark.parametrize(
    "change",
    [
        lambda archive, text: archive.writestr("x/more", text),
        lambda archive, text: setattr(archive, "comment", text),
        lambda archive, text: (archive.writestr("gone", text), archive.filelist.pop()),
    ],
    ids=["member", "comment", "unlisted"],
)
def test_all_of_an_archive_counts(tmp_path, name, change):
    state = random_state(random.Random(0))
    a, again, b = (written(tmp_path / side, name, state) for side in "abc")
    for path, text in [(a, b"one"), (again, b"one"), (b, b"two")]:
        with zipfile.ZipFile(path, "a") as archive:
            change(archive, text)
    run("diff", a, again)
    run("diff", a, b, status=1)


def test_exported_programs_are_compared_as_bytes(tmp_path):
    for side, seed in [("a", 1), ("b", 2)]:
        (tmp_path / side).mkdir()
        np.save(tmp_path / side / "w.npy", np.ones(2))
        program = torch.export.export(small_model(seed), (torch.ones(8),))
        torch.export.save(program, tmp_path / side / "model.pt2")
    run("diff", tmp_path / "a", tmp_path / "b", status=1)
    run("diff", tmp_path / "a/model.pt2", tmp_path / "b/model.pt2", status=1)
    assert "exported" in run("sum", tmp_path / "a/model.pt2", status=2).stderr
