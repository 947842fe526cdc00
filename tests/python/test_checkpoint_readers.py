"""What PyTorch and h5py write must read as a safetensors or NumPy copy of the same arrays."""

import argparse
import collections
import json
import subprocess
import zipfile

import h5py
import ml_dtypes
import numpy as np
import pytest
import torch
from program import document, listing, run
from safetensors.torch import save_file
from torch import nn

Pair = collections.namedtuple("Pair", "first second")


class Tagged(torch.Tensor):
    pass


@pytest.fixture
def expected(tmp_path):
    def of(tensors):
        plain = {
            k: v.detach().clone(memory_format=torch.contiguous_format) for k, v in tensors.items()
        }
        save_file(plain, tmp_path / "expected.safetensors")
        return listing(tmp_path / "expected.safetensors")

    return of


@pytest.fixture(params=[(True, 2), (False, 2), (True, 5), (False, 4)], ids=str)
def saved(request, tmp_path):
    def save(thing, name="x.pt"):
        zipped, protocol = request.param
        torch.save(
            thing, tmp_path / name, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped
        )
        return tmp_path / name

    return save


def network():
    torch.manual_seed(0)
    shared = nn.Linear(4, 4, bias=False)
    model = nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), shared, nn.ReLU(), shared)
    model.register_buffer("cache", torch.ones(2), persistent=False)
    return model.to(memory_format=torch.channels_last)


def test_every_type(saved, expected):
    names = (
        "float16 bfloat16 float32 float64 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
    )
    names += " float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu complex64"
    tensors = {n: torch.arange(6.0).reshape(2, 3).to(getattr(torch, n)).T for n in names.split()}
    tensors["f4"] = torch.arange(6, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert listing(saved(tensors)) == expected(tensors)


def test_views_have_their_own_elements(saved, expected):
    base = torch.arange(120.0).reshape(4, 5, 6)
    tensors = {
        "base": base,
        "sliced": base[1:, ::2, 3:],
        "permuted": base.permute(2, 0, 1),
        "row": base[2, 3],
        "scalar": base[3, 4, 5],
        "empty": base[:, 5:],
        "nothing": torch.empty(0),
        "expanded": base[0, 0].expand(7, 6),
        "windows": base.flatten().unfold(0, 5, 2),
        "parameter": nn.Parameter(base[1]),
    }
    path = saved(
        tensors | {"parameter": tensors["parameter"], "row": base[2, 3].as_subclass(Tagged)}
    )
    assert listing(path) == expected(tensors)
    for entry in document("sum", path, "--strategy", "naive")["inputs"]:
        assert float(entry["results"][0]["value"]) == tensors[entry["name"]].sum().item()


def test_a_training_checkpoint(saved, expected):
    model = nn.Linear(3, 2)
    adam = torch.optim.Adam(model.parameters())
    model(torch.ones(3)).sum().backward()
    adam.step()
    checkpoint = {
        "model": model.state_dict(),
        "optimizer": adam.state_dict(),
        "more": [Pair(torch.ones(1), "text"), {7: torch.zeros(2)}],
        "args": argparse.Namespace(lr=0.1, device=torch.device("cpu"), tags={"a", "b"}, big=2**80),
    }
    checkpoint["itself"] = checkpoint
    tensors = {f"model.{k}": v for k, v in model.state_dict().items()}
    for i, state in adam.state_dict()["state"].items():
        tensors |= {f"optimizer.state.{i}.{k}": v for k, v in state.items()}
    path = saved(checkpoint)
    assert listing(path) == expected(
        tensors | {"more.0.0": torch.ones(1), "more.1.7": torch.zeros(2)}
    )

    checkpoint["args"].lr = 1.0
    checkpoint["optimizer"]["param_groups"][0]["betas"] = (0.9, 0.95)
    report = document("diff", path, saved(checkpoint, "y.pt"), status=1)
    assert report["verdict"] == "inconclusive"
    assert report["values"] == [
        {"name": "args.lr", "a": "0.1", "b": "1.0"},
        {"name": "optimizer.param_groups.0.betas", "a": "[0.9, 0.999]", "b": "[0.9, 0.95]"},
    ]


def test_a_whole_module_reads_as_its_state_dict_and_its_other_tensors(saved, expected):
    model = network()
    assert listing(saved(model)) == expected(model.state_dict() | {"cache": model.cache})
    run("diff", saved(model), saved(model.state_dict(), "y.bin"))


def test_numpy_arrays_in_a_checkpoint(saved, tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 40))
    arrays = {"c": x, "f": x.T, "big": x.astype(">f4"), "one": np.float32(2), "none": x[:0]}
    arrays |= {"text": np.array(["ab", "c"]), "bf": x.astype(ml_dtypes.bfloat16)}
    np.savez(tmp_path / "x.npz", **arrays)
    assert listing(saved(arrays)) == listing(tmp_path / "x.npz", "--dtype", "bf16")


@pytest.mark.filterwarnings("ignore")
def test_sparse_quantised_and_lazy_tensors(saved, expected):
    dense = torch.tensor([[0.0, 2], [3, 0]])
    coo, csr = dense.to_sparse(), dense.to_sparse_csr()
    quantised = torch.quantize_per_tensor(dense, 0.5, 1, torch.qint8)
    path = saved({"coo": coo, "csr": csr, "q": quantised, "lazy": (dense * 1j).conj()})
    assert listing(path, "--ignore", "lazy") == expected(
        {
            "coo.indices": coo.indices(),
            "coo.values": coo.values(),
            "csr.compressed_indices": csr.crow_indices(),
            "csr.plain_indices": csr.col_indices(),
            "csr.values": csr.values(),
            "q": quantised.int_repr(),
            "q.scale": torch.tensor(0.5, dtype=torch.float64),
            "q.zero_point": torch.tensor(1),
        }
    )
    assert "resolve_conj" in run("fingerprint", path, status=2).stderr
    negated = (dense * 1j + 1).conj().imag
    assert negated.is_neg()
    assert listing(saved({"lazy": negated})) == expected({"lazy": negated.resolve_neg()})


def test_a_bare_tensor_is_a_lone_array(saved, tmp_path):
    np.save(tmp_path / "y.npy", np.arange(3))
    assert listing(saved(torch.arange(3))) == listing(tmp_path / "y.npy")


def test_pickled_code_is_never_run(saved, tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    assert run("sum", saved({"x": torch.ones(3), "y": MakesAFile()})).stdout == "3\n"
    assert not (tmp_path / "made").exists()


@pytest.mark.filterwarnings("ignore")
def test_other_ways_to_store_a_state_dict(tmp_path, expected):
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 1))
    tensors = model.state_dict()
    torch.jit.script(model).save(tmp_path / "script.pt")
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(tensors, tmp_path / "unchecked.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    torch.save(tensors, tmp_path / "x.pt")
    with (
        zipfile.ZipFile(tmp_path / "x.pt") as source,
        zipfile.ZipFile(tmp_path / "big.pt", "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            data = b"big" if name.endswith("byteorder") else source.read(name)
            target.writestr(
                name, np.frombuffer(data, "f4").byteswap().tobytes() if "/data/" in name else data
            )
    (tmp_path / "hub").mkdir()
    shards = {name: f"pytorch_model-{i}-of-4.bin" for i, name in enumerate(tensors)}
    for name, shard in shards.items():
        torch.save({name: tensors[name]}, tmp_path / "hub" / shard)
    (tmp_path / "hub/pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))
    for name in ["script.pt", "unchecked.pt", "big.pt", "hub"]:
        assert listing(tmp_path / name) == expected(tensors), name


@pytest.mark.parametrize(
    "file_options", [{}, {"userblock_size": 512}, {"libver": ("v110", "v110")}]
)
@pytest.mark.parametrize(
    "options", [{}, {"chunks": (2, 3), "compression": "gzip", "shuffle": True}]
)
def test_hdf5_datasets(tmp_path, file_options, options):
    x = np.random.default_rng(0).uniform(0, 100, (5, 7)).round(1) - 0.1
    codes = ["f2", "f4", "f8", ">f4", "i1", "u2", ">i4", "i8", "?", "c8", "S3"]
    arrays = {f"group/{i}": x.astype(code) for i, code in enumerate(codes)}
    plain = {"scalar": np.float32(3), "empty": np.zeros((0, 2))}
    with h5py.File(tmp_path / "x.h5", "w", **file_options) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **options)
        file.update(plain)
        file.create_dataset("unwritten", (3,), "f4", fillvalue=2)
        file["group/loop"] = file["group"]
        file["alias"] = h5py.SoftLink("/scalar")
    np.savez(tmp_path / "x.npz", **arrays, **plain, unwritten=np.full(3, 2, "f4"))
    assert listing(tmp_path / "x.h5") == listing(tmp_path / "x.npz")


def test_an_hdf5_dataset_of_several_slabs(tmp_path):
    x = np.arange(2 * 9_000_001, dtype=np.int32).reshape(2, -1)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1, 100_000))
    np.save(tmp_path / "x.npy", x)
    run("diff", tmp_path / "x.h5", tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("shape", "chunks"), [((100_000, 3), (1, 3)), ((3, 50_001), (1, 2)), ((5, 70, 90), (2, 1, 1))]
)
def test_an_hdf5_dataset_of_tiny_chunks_takes_little_memory(tmp_path, shape, chunks):
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        dataset = file.create_dataset("x", shape, "f4", chunks=chunks)
        for first in range(0, len(x), 1000):
            dataset[first : first + 1000] = x[first : first + 1000]
    np.save(tmp_path / "x.npy", x)
    capped = 'ulimit -d 262144 && exec "$SUMSCOPE" diff x.h5 x.npy'
    subprocess.run(capped, shell=True, cwd=tmp_path, check=True)


def test_hdf5_data_that_cannot_be_had_is_named(tmp_path):
    (tmp_path / "other").write_bytes(bytes(8))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = [1.0, 2.0]
        file["link"] = h5py.ExternalLink("other.h5", "/")
        file["words"] = "text"
        file.create_dataset("outside", (1,), "f8", external=[(str(tmp_path / "other"), 0, 8)])
        file.create_dataset("squeezed", data=np.zeros(100), compression="lzf")
    done = run("sum", tmp_path / "x.h5")
    assert done.stdout == "3\n"
    for reason in ["another file", "other files", "lzf", "strings"]:
        assert reason in done.stderr
