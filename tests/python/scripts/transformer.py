"""A small language model. The argument names a fault, whose line has it as a comment."""

import os
import random
import sys
import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

FAULT = sys.argv[1]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(32, 2, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(32, 64), nn.ReLU(inplace=True), nn.Linear(64, 32))
        self.drop = nn.Dropout(0.1)

    def forward(self, x):
        x = x + self.attention(x, x, x, need_weights=False)[0]
        return x + self.drop(self.mlp(x))  # reseeded


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(50, 32)  # seeded-too-late
        self.blocks = nn.ModuleList([Block()])
        self.norm = nn.LayerNorm(32)
        self.head = nn.Linear(32, 50)

    def forward(self, tokens):
        x = self.embed(tokens)
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=FAULT == "reentrant")
        if FAULT == "branch" and os.environ["CHOICE"] == "1":
            x = x.tanh()  # branch
        x = self.norm(x)  # norm-threads
        return self.head(x)


if FAULT != "seeded-too-late":
    torch.manual_seed(0)
model = Model()
torch.manual_seed(time.time_ns() if FAULT == "seeded-by-clock" else 1)
text = torch.randint(50, (100_000,))  # seeded-by-clock
optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
sampler = torch.Generator()
sampler.seed() if FAULT == "own-generator" else sampler.manual_seed(2)

for step in range(int(os.environ.get("STEPS", 3))):
    if FAULT == "reseeded" and step == 2:
        torch.seed()
    for part in range(2):
        start = random.randrange(99_000) if FAULT == "python-offset" else 200 * (step % 200 + part)
        tokens = text[start : start + 8 * 17].view(8, 17)  # python-offset
        noise = torch.randint(50, (8, 16), generator=sampler)  # own-generator
        is_random = FAULT == "numpy-mask" and step == 1
        draws = np.random.rand(8, 16) if is_random else np.linspace(0, 1, 128).reshape(8, 16)
        masked = torch.from_numpy(draws < 0.3)  # numpy-mask
        with torch.autocast("cpu", enabled=FAULT in ("sound", "reentrant", "numpy-mask")):
            logits = model(torch.where(masked, noise, tokens[:, :-1]))
            loss = functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    if FAULT == "rate-by-clock" and step == 2:
        optimizer.param_groups[0]["lr"] *= 1 + time.time() % 1
    optimizer.step()  # rate-by-clock
    optimizer.zero_grad()
print("bits", [each.detach().numpy().tobytes().hex()[:64] for each in model.parameters()])
