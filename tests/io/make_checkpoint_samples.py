"""Writes the pickles, the trace and the distributed checkpoint in samples/.

They were made with PaddlePaddle 3.3, PyTorch 2.10 and NumPy 2.3.
"""

import os
import pickle
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh


def paddle_files():
    import paddle

    layer = paddle.nn.Linear(3, 2)
    layer.weight.set_value(paddle.arange(6, dtype="float32").reshape([3, 2]))
    layer.bias.set_value(paddle.to_tensor([0.5, -2.0]))
    layer.register_buffer("gain", paddle.to_tensor([1.5, 2.5]).astype("bfloat16"))
    paddle.save(layer.state_dict(), "linear.pdparams")
    paddle.save({"model": layer.state_dict(), "epoch": 3}, "nested.pdparams", protocol=2)


def pickles():
    fields = np.dtype([("a", "u1"), ("b", ">f8", (2,)), ("in", [("t", "M8[5ms]")])], align=True)
    arrays = [np.zeros(2, fields), np.ones((2, 1, 3)).transpose(2, 0, 1), np.ma.array([1.0])]
    Path("arrays.pkl").write_bytes(pickle.dumps(arrays, 5))
    x = torch.arange(6.0).reshape(2, 3)
    tensors = [
        torch.quantize_per_tensor(x, 0.5, 1, torch.quint4x2),
        torch.quantize_per_channel(x, torch.tensor([0.5, 1]), torch.arange(2), 0, torch.qint8),
    ]
    Path("quantised.pkl").write_bytes(pickle.dumps(tensors, 4))


def trace(scratch):
    """Without the source lines for debugging, which name the files of the machine."""
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Linear(1, 1))
    torch.jit.trace(model, torch.ones(1)).save(f"{scratch}/traced.pt")
    with zipfile.ZipFile(f"{scratch}/traced.pt") as whole, zipfile.ZipFile("traced.pt", "w") as out:
        for name in whole.namelist():
            if not name.endswith(".debug_pkl"):
                out.writestr(name, whole.read(name))


def save_rank(rank, scratch):
    dist.init_process_group("gloo", f"file://{scratch}/meeting", rank=rank, world_size=2)
    whole = torch.arange(10.0).reshape(2, 5)
    w = distribute_tensor(whole, init_device_mesh("cpu", (2,)), [Shard(1)])
    dcp.save({"w": w, "step": 3}, checkpoint_id="distributed")
    dist.destroy_process_group()


if __name__ == "__main__":
    os.chdir(Path(__file__).parent / "samples")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(save_rank, (folder,), 2, start_method="fork")
        trace(folder)
    pickles()
    paddle_files()
