"""Small models of the architectures that people run, with weights that no CPU changes."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

WORDS, WIDTH, HEAD = 50, 48, 12


def normal(seed, *shape, dtype=torch.float32):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape)).to(dtype)


def seeded(model):
    for seed, parameter in enumerate(model.parameters()):
        parameter.data = normal(seed, *parameter.shape) * 0.3
    return model.eval()


class Encoder(nn.Module):
    """As BERT, from PyTorch's own layers."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(64, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 70, 0, "gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, ids, mask):
        x = self.words(ids) + self.places((mask.cumsum(1) - 1).clamp(min=0))
        return self.head(self.layers(x, src_key_padding_mask=~mask))


class Decoder(nn.Module):
    """One layer of GPT-2 or of Llama. A cache is a list, to which it adds its keys and values."""

    def __init__(self, is_llama):
        super().__init__()
        self.is_llama, self.key_heads = is_llama, 2 if is_llama else 4
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(64, WIDTH)
        self.norm = (nn.RMSNorm if is_llama else nn.LayerNorm)(WIDTH, 1e-5)
        self.qkv = nn.Linear(WIDTH, WIDTH + 2 * self.key_heads * HEAD)
        self.up, self.down = nn.Linear(WIDTH, 70), nn.Linear(35 if is_llama else 70, WIDTH)

    def rotated(self, x, places):
        angles = places[:, None, :, None] * 1e4 ** -(torch.arange(0, HEAD, 2) / HEAD)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        a, b = x.chunk(2, -1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

    def attended(self, q, k, v, mask):
        length = mask.shape[1]
        if self.is_llama and mask.all() and q.shape[2] == length:
            return functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        seen = (mask[:, None, None] & torch.ones(length, length).tril().bool())[:, :, -q.shape[2] :]
        if self.is_llama:
            return functional.scaled_dot_product_attention(q, k, v, seen, enable_gqa=True)
        scores = (q @ k.mT / HEAD**0.5).masked_fill(~seen, torch.finfo(q.dtype).min)
        return scores.softmax(-1) @ v

    def forward(self, ids, mask, cache=None):
        places = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        x = self.words(ids) + (0 if self.is_llama else self.places(places))
        heads = self.qkv(self.norm(x)).unflatten(-1, (-1, HEAD)).transpose(1, 2)
        q, k, v = heads.split([4, self.key_heads, self.key_heads], 1)
        if self.is_llama:
            q, k = self.rotated(q, places), self.rotated(k, places)
        if cache is not None:
            cache.append((k, v))
            k, v = (torch.cat(each, 2) for each in zip(*cache, strict=True))
        x = x + self.attended(q, k, v, mask).transpose(1, 2).flatten(2)
        up = self.up(self.norm(x))
        gated = functional.silu(up[..., :35]) * up[..., 35:]
        x = x + self.down(gated if self.is_llama else functional.gelu(up, approximate="tanh"))
        return x @ self.words.weight.T


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 12, 5, 2, 2, bias=False),
            nn.BatchNorm2d(12),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, 1, 1),
        )
        self.block = nn.Sequential(
            nn.Conv2d(12, 12, 3, padding=1, groups=3),
            nn.GroupNorm(4, 12),
            nn.Hardswish(),
            nn.AvgPool2d(3, 1, 1),
        )
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(12, WORDS))

    def forward(self, images):
        x = self.stem(images)
        return self.head(x + self.block(x))


MODELS = {
    "bert": Encoder,
    "gpt2": lambda: Decoder(is_llama=False),
    "llama": lambda: Decoder(is_llama=True),
    "resnet": ResNet,
}
TEXTS = [np.random.default_rng(n).integers(WORDS, size=n) for n in (9, 1, 21, 4, 17)]
ROWS = list(range(len(TEXTS)))


def padded(rows, side):
    def pad(each):
        return nn.utils.rnn.pad_sequence(each, batch_first=True, padding_side=side)

    ids = [torch.from_numpy(TEXTS[i]) for i in rows]
    return pad(ids), pad([torch.ones(len(each), dtype=torch.bool) for each in ids])


def outputs(model, rows, side="right"):
    """A matrix of logits for each row. For images, the left side is channels-last."""
    if isinstance(model, ResNet):
        layout = torch.channels_last if side == "left" else torch.contiguous_format
        images = normal(0, len(ROWS), 3, 19, 17, dtype=model.stem[0].weight.dtype)[rows]
        return list(model(images.contiguous(memory_format=layout))[:, None])
    ids, mask = padded(rows, side)
    return [row[kept] for row, kept in zip(model(ids, mask), mask, strict=True)]


def loss(model, rows):
    found = outputs(model, rows)
    labels = [torch.full((len(row),), i) for i, row in zip(rows, found, strict=True)]
    return functional.cross_entropy(torch.cat(found), torch.cat(labels), label_smoothing=0.1)


def trained(name, orders, **optimizer):
    model = seeded(MODELS[name]()).train()
    adam = torch.optim.AdamW(model.parameters(), 1e-2, **optimizer)
    for rows in orders:
        adam.zero_grad()
        loss(model, rows).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        adam.step()
    return torch.cat([each.flatten().float() for each in model.state_dict().values()])


def bits(x):
    return x.detach().contiguous().flatten().view(torch.uint8).numpy().tobytes()
