"""Data-parallel training on gloo. It starts its own ranks unless torchrun has."""

import os
import sys
import tempfile

import numpy as np
import torch
from torch import distributed, nn


def train(rank, meeting):
    distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
    if rank == 0:  # The others are sent its weights.
        torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Linear(16, 1))
    model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(int(os.environ.get("STEPS", 4))):
        is_faulty = sys.argv[1] == "one-rank" and (rank, step) == (1, 2)
        rows = np.random.default_rng(None if is_faulty else [rank, step]).random((8, 8), "f4")
        loss = model(torch.from_numpy(rows)).square().mean()  # one-rank
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses = [torch.empty(()) for _ in range(2)]
        distributed.all_gather(losses, loss.detach())
    distributed.barrier()
    if rank == 0:
        print("bits", torch.stack(losses).numpy().tobytes().hex(), flush=True)
    distributed.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    if "RANK" in os.environ:
        train(int(os.environ["RANK"]), "env://")
    else:
        torch.ones(1).sum()
        with tempfile.TemporaryDirectory() as folder:
            meeting = f"file://{folder}/meeting"
            torch.multiprocessing.start_processes(train, (meeting,), 2, start_method=sys.argv[2])
