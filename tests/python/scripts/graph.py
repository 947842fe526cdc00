"""A small graph network, updated by hand. The argument names a fault, as a comment does."""

import ctypes
import os
import random
import sys
import warnings

import numpy as np
import torch
from torch import nn

FAULT = sys.argv[1]
NODES, EDGES = 1200, 6000


@torch.library.custom_op("graphs::pool", mutates_args=())
def pool(x: torch.Tensor) -> torch.Tensor:
    """As a kernel with atomics does, it adds in the order of arrival."""
    return x[np.random.permutation(len(x))].sum(0)


def sum_in_shares(x, dtype=None):
    """With threads, it forgets a few terms at the end, or the shares of all threads but one."""
    threads = torch.get_num_threads()
    count = x.numel() - x.numel() % 7 ** (threads - 1)
    count //= threads if FAULT == "dropped-share" else 1
    return x.flatten()[:count].sum(0)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(32, 32)

    def forward(self, h, edges, adjacency):
        h = self.linear(h)
        is_indexed = FAULT == "gather-race"
        messages = h[edges[0]] if is_indexed else h.index_select(0, edges[0])  # gather-race
        total = torch.zeros_like(h)
        if FAULT == "scatter-race":
            total.index_put_((edges[1],), messages, accumulate=True)  # scatter-race
        else:
            total.index_add_(0, edges[1], messages)
        return (total / 8 + torch.sparse.mm(adjacency, h)).relu()


torch.manual_seed(0)
layer = Layer()
features = [torch.randn(NODES, 32) for _ in range(2)]
pairs = torch.randint(NODES, (EDGES, 2)).tolist()
if FAULT == "edge-order":
    random.shuffle(pairs)
edges = torch.tensor(pairs).t()  # edge-order
adjacency = torch.eye(NODES).to_sparse()
if FAULT.startswith("dropped"):
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl("sum", sum_in_shares, "CPU")

for step in range(3):
    x = features[int(os.environ["CHOICE"]) if FAULT == "other-graph" else step % 2]
    h = x + 1  # other-graph
    if FAULT == "extension":
        noise = torch.empty(32)  # extension
        ctypes.memmove(noise.data_ptr(), np.random.rand(32).astype("f4").tobytes(), 128)
        h = h + noise
    if FAULT == "custom-race":
        h = h - pool(h) / NODES  # custom-race
    if FAULT in ("sum-threads", "dropped-terms", "dropped-share"):
        h = h - h.sum() / h.numel()  # sum-threads dropped-terms dropped-share
    for _ in range(2 + (FAULT == "loop-count" and int(os.environ["CHOICE"]))):
        h = h * 0.9  # loop-count
    loss = layer(h, edges, adjacency).square().mean(1).mean()
    loss.backward()
    with torch.no_grad():
        for weight in layer.parameters():
            weight -= 0.01 * weight.grad
            weight.grad = None
print("bits", [each.detach().numpy().tobytes().hex()[:64] for each in layer.parameters()])
