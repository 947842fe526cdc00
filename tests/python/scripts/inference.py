"""Sound, though nothing is seeded: the weights are loaded, and the loader does not shuffle."""

import copy
import os
import time

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
model = nn.TransformerEncoder(layer, 1).eval()
nn.init.orthogonal_(model.layers[0].linear1.weight)
lstm = nn.LSTM(16, 8)
random = np.random.default_rng(0)
for each in (model, lstm):
    shapes = {name: x.shape for name, x in each.state_dict().items()}
    each.load_state_dict({k: torch.tensor(random.normal(0, 0.3, v)) for k, v in shapes.items()})
model = copy.deepcopy(model)

data = TensorDataset(torch.arange(12 * 5 * 16.0).sin().view(12, 5, 16), torch.arange(12))
for size in range(20):
    np.random.rand(240 + size)
results = torch.empty(12, 5, 8).double().float()
with torch.inference_mode():
    for x, rows in DataLoader(data, 4):
        padding = torch.arange(5) > rows[:, None] % 4 + 1
        hidden = model(x, src_key_padding_mask=padding)
        results[rows] = lstm(nn.functional.pad(hidden, (0, 0, 0, 5 - hidden.shape[1])))[0]
        if os.environ.get("CHOICE") == "1":  # as a log that goes by the clock
            print(time.time(), hidden.abs().max().item())
print("bits", results.numpy().tobytes().hex())
