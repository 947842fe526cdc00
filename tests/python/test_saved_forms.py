"""Plain pickles, distributed checkpoints and encoded tensors, against their own libraries."""

import json
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import jax.numpy as jnp
import joblib
import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
import torch
import torch.distributed.checkpoint as dcp
import xarray as xr
from program import document, listing, run
from safetensors.torch import save_file

pytestmark = pytest.mark.filterwarnings("ignore")
SAMPLES = Path(__file__).parents[1] / "io/samples"


def sums(*args):
    inputs = document("sum", *args, "--round-to", "f64")["inputs"]
    return {entry["name"]: float.fromhex(entry["results"][0]["hex"]) for entry in inputs}


def true_sum(tensor):
    return float(sum(map(Fraction, tensor.flatten().tolist())))


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_plain_pickle_reads_as_an_archive_of_its_arrays(tmp_path, protocol):
    x = np.random.default_rng(0).normal(size=(2, 3, 4))
    fields = np.dtype([("a", "u1"), ("b", ">f8", (2,)), ("in", [("c", "i2")])], align=True)
    arrays = {
        "c": x,
        "f": x.T,
        "turned": x.transpose(1, 0, 2),
        "strided": x[:, ::2],
        "one": np.float32(2),
        "bf": x.astype(ml_dtypes.bfloat16),
        "dates": np.arange(3).astype("M8[5ms]"),
        "records": np.array([(1, (2, 3), (4,)), (5, (6, 7), (8,))], fields),
    }
    others = {"jax": jnp.arange(3.0), "torch": torch.arange(6.0).reshape(2, 3).T}
    np.savez(tmp_path / "x.npz", **arrays, **others)
    for name in ("x.pkl", "no_extension"):
        (tmp_path / name).write_bytes(pickle.dumps(arrays | others, protocol))
        assert listing(tmp_path / name) == listing(tmp_path / "x.npz", "--dtype", "bf16")


def test_paddle_files_have_their_state_dicts_names_and_types(tmp_path):
    state = {
        "weight": torch.arange(6.0).reshape(3, 2),
        "bias": torch.tensor([0.5, -2]),
        "gain": torch.tensor([1.5, 2.5], dtype=torch.bfloat16),
    }
    for name, thing in [("linear", state), ("nested", {"model": state, "epoch": 3})]:
        torch.save(thing, tmp_path / "x.pt")
        report = document("diff", SAMPLES / f"{name}.pdparams", tmp_path / "x.pt")
        assert (report["headline"], report["count"]) == ("Every bit is the same.", 10)
    assert sums(SAMPLES / "linear.pdparams") == {"weight": 15, "bias": -1.5, "gain": 4}


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda x, path: joblib.dump(x, path), "joblib"),
        (
            lambda x, path: scipy.sparse.save_npz(path.open("wb"), scipy.sparse.coo_array(x)),
            "sparse",
        ),
        (lambda x, path: joblib.dump(x, path, compress=3), "joblib"),
        (lambda x, path: path.write_bytes(pickle.dumps(x, 5, buffer_callback=[].append)), "buffer"),
        (lambda x, path: path.write_bytes(pickle.dumps(x, 0)), "protocol 0"),
        (lambda x, path: path.write_bytes(pickle.dumps(np.ma.masked_equal(x, 1))), "masked"),
        (lambda x, path: path.write_bytes(pickle.dumps(scipy.sparse.csr_array(x))), "sparse"),
    ],
)
def test_a_sound_pickle_that_cannot_be_summed_is_not_called_damaged(tmp_path, save, words):
    save(np.eye(3), tmp_path / "x.pkl")
    message = run("sum", tmp_path / "x.pkl", status=2).stderr
    assert words in message
    assert "damaged" not in message
    assert "--format raw" not in message


def quantised_tensors():
    torch.manual_seed(0)
    x = torch.randn(5, 3, 7) + 1
    scales = torch.rand(3, dtype=torch.float64) / 9 + 0.01
    kinds = ["qint8", "quint8", "qint32", "quint4x2", "quint2x4"]
    found = {k: torch.quantize_per_tensor(x, 0.0731, 2, getattr(torch, k)) for k in kinds}
    found["view"] = found["qint8"].transpose(0, 2)[1:]
    found["channels"] = torch.quantize_per_channel(x, scales, torch.arange(3), 1, torch.qint8)
    for kind in ("quint8", "quint4x2"):
        found[f"rows_{kind}"] = torch.quantize_per_channel(
            x[0], scales.float(), torch.tensor([0.5, 1.25, 2]), 0, getattr(torch, kind)
        )
    return found


def test_a_quantised_tensor_is_summed_as_what_it_stands_for(tmp_path):
    tensors = quantised_tensors()
    torch.save(tensors, tmp_path / "x.pt")
    values = {name: t.dequantize() for name, t in tensors.items()}
    assert sums(tmp_path / "x.pt") == {name: true_sum(v) for name, v in values.items()}
    (entry,) = document("sum", tmp_path / "x.pt", "--select", "channels", "--axis", "2")["inputs"]
    expected = [np.float32(true_sum(row)) for row in values["channels"].reshape(-1, 7)]
    assert list(map(float.fromhex, entry["results"][0]["hex"])) == expected
    assert listing(tmp_path / "x.pt")["quint4x2"][:2] == ("u8", [5, 3, 7])


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_the_parts_of_a_sparse_tensor_are_summed_only_by_name(tmp_path, layout):
    sparse = torch.tensor([[0.0, 2], [3, 0]]).to_sparse(layout=layout)
    torch.save({"x": sparse}, tmp_path / "x.pt")
    for options in ([], ["--select", "x"], ["--select", "*"]):
        assert "to_dense()" in run("sum", tmp_path / "x.pt", *options, status=2).stderr
    assert sums(tmp_path / "x.pt", "--select", "x.values") == {"x.values": 5}


@pytest.mark.parametrize(
    ("codes", "scales", "kind", "spelled"),
    [
        ("fc.weight", "fc.weight_scale_inv", torch.float8_e4m3fn, "f8e4m3"),
        ("fc.qweight", "fc.scales", torch.int32, "i32"),
        ("fc.weight", "fc.weight.absmax", torch.uint8, "u8"),
    ],
)
def test_codes_whose_scales_lie_apart_are_not_summed(tmp_path, codes, scales, kind, spelled):
    path = tmp_path / "x.safetensors"
    save_file({codes: torch.ones(4).to(kind), scales: torch.full([1], 0.5)}, path)
    assert sums(path) == {scales: 0.5}
    assert scales in run("sum", path, "--select", codes, status=2).stderr
    assert sums(path, "--select", codes, "--dtype", spelled) == {codes: 4}


RANKS = """
import sys, torch, torch.distributed as dist, torch.distributed.checkpoint as dcp
from torch.distributed.tensor import Replicate, Shard, distribute_tensor, init_device_mesh

def save(rank):
    dist.init_process_group("gloo", f"file://{sys.argv[1]}/meeting", rank=rank, world_size=4)
    mesh = init_device_mesh("cpu", (2, 2))
    cuts = {"rows": [Shard(0), Shard(0)], "boxes": [Shard(0), Shard(2)],
            "columns": [Replicate(), Shard(1)], "few": [Shard(0), Shard(0)],
            "copied": [Replicate(), Replicate()]}
    state = torch.load(f"{sys.argv[1]}/whole.pt")
    state["model"] = {k: distribute_tensor(v, mesh, cuts[k]) for k, v in state["model"].items()}
    dcp.save(state, checkpoint_id=f"{sys.argv[1]}/four")
    dcp.save(state, checkpoint_id=f"{sys.argv[1]}/apart", use_collectives=False)
    dist.destroy_process_group()

torch.multiprocessing.start_processes(save, nprocs=4, start_method="fork")
"""


def test_a_distributed_checkpoint_reads_as_the_whole_state(tmp_path, monkeypatch):
    torch.manual_seed(0)
    shapes = {
        "rows": (9, 3),
        "boxes": (5, 2, 7),
        "columns": (3, 40001),
        "few": (2,),
        "copied": (3,),
    }
    model = {name: torch.randn(shape) for name, shape in shapes.items()}
    state = {"model": model | {"rows": model["rows"].bfloat16()}, "step": 3, "tag": "a"}
    torch.save(state, tmp_path / "whole.pt")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    subprocess.run([sys.executable, "-c", RANKS, tmp_path], check=True, timeout=300)
    dcp.save(state, checkpoint_id=tmp_path / "one")
    for folder in ("four", "one", "four/.metadata"):
        assert listing(tmp_path / folder) == listing(tmp_path / "whole.pt")
        run("diff", tmp_path / folder, tmp_path / "whole.pt")
    assert sums(tmp_path / "four") == {f"model.{k}": true_sum(v) for k, v in state["model"].items()}
    report = document("diff", tmp_path / "four", tmp_path / "one")
    assert report["count"] == sum(t.numel() for t in model.values())
    steps = document("diff", tmp_path / "apart", tmp_path / "apart")["steps"]
    assert sum(step["count"] for step in steps) >= report["count"]

    model["boxes"][4, 1, 5] += 1
    dcp.save(state, checkpoint_id=tmp_path / "other")
    report = document("diff", tmp_path / "four", tmp_path / "other", status=1)
    (differing,) = (t for t in report["tensors"] if t["status"] != "identical")
    assert (differing["name"], differing["first"]["coordinates"]) == ("model.boxes", [4, 1, 5])
    (tmp_path / "four/__2_0.distcp").unlink()
    assert "missing" in run("diff", tmp_path / "four", tmp_path / "one", status=2).stderr


def test_the_single_file_of_a_model_overrules_an_index(tmp_path):
    for side, value in [("a", 1), ("b", 1), ("c", 2)]:
        (tmp_path / side).mkdir()
        save_file({"w": torch.full([3], float(value))}, tmp_path / side / "model.safetensors")
        stale = {"weight_map": {"w": "model-00001-of-00001.safetensors"}}
        (tmp_path / side / "model.safetensors.index.json").write_text(json.dumps(stale))
    assert sums(tmp_path / "c") == {"w": 6}
    run("diff", tmp_path / "a", tmp_path / "b")
    assert document("diff", tmp_path / "a", tmp_path / "c", status=1)["differing"] == 3


def test_a_time_that_xarray_saved_as_missing_is_missing(tmp_path):
    waits = np.array([1, "NaT", 2], "m8[D]").astype("m8[ns]")
    xr.Dataset({"wait": ("i", waits)}).to_netcdf(tmp_path / "x.nc")
    (entry,) = document("sum", tmp_path / "x.nc")["inputs"]
    assert (int(entry["results"][0]["value"]), entry["skipped"]) == (3, 1)
