"""A small image classifier. The argument names a fault, whose line has it as a comment."""

import os
import sys

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

FAULT = sys.argv[1]
IS_SECOND = os.environ.get("CHOICE") == "1"


class Images(Dataset):
    def __init__(self):
        self.pixels = np.random.default_rng(0).standard_normal((24, 3, 16, 16), np.float32)

    def __len__(self):
        return len(self.pixels)

    def __getitem__(self, index):
        jitter = np.random.default_rng(None if FAULT == "worker-generator" else index)
        return self.pixels[index] * jitter.random(dtype=np.float32), index % 4


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 3)
        self.body = nn.Sequential(nn.BatchNorm2d(16), nn.ReLU(inplace=True), nn.MaxPool2d(2))
        self.head = nn.Linear(16, 4)

    def forward(self, x):
        x = self.stem(x)  # library-switch numpy-view
        x = self.body(x)
        if FAULT == "channels-last" and IS_SECOND:
            x = x.contiguous(memory_format=torch.channels_last)
        x = x.sum((2, 3))  # channels-last
        return self.head(x / 49)


torch.manual_seed(0)
net = Net()
torch.backends.mkldnn.enabled = not (FAULT == "library-switch" and IS_SECOND)
torch.set_flush_denormal(FAULT == "flush-to-zero" and IS_SECOND)
if FAULT == "resumed":
    if not os.path.exists("last.pt"):
        torch.save(net.state_dict(), "last.pt")
    net.load_state_dict(torch.load("last.pt"))  # resumed
if FAULT == "loader-shuffle":
    torch.seed()
workers = 2 if FAULT in ("worker-generator", "sound") else 0
loader = DataLoader(Images(), 8, shuffle=True, num_workers=workers)
optimizer = torch.optim.SGD(net.parameters(), 0.1, momentum=0.9)

for images, labels in loader:  # loader-shuffle worker-generator
    if FAULT == "unwritten-border":
        for size in range(20):  # What other work leaves on the heap.
            np.random.rand(8 * 3 * 18 * 18 // 2 + size)
        padded = torch.empty(8, 3, 18, 18)  # unwritten-border
        padded[..., 1:-1, 1:-1] = images
        images = padded
    if FAULT == "numpy-view":
        images.numpy()[:, :, np.random.rand(16, 16) < 0.2] = 0
    if FAULT == "flush-to-zero":
        images = images + images * 1e-39  # flush-to-zero
    loss = nn.functional.cross_entropy(net(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
if FAULT == "resumed":
    torch.save(net.state_dict(), "last.pt")
print("bits", [each.numpy().tobytes().hex()[:64] for each in net.state_dict().values()])
