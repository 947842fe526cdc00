"""Pairs of small PyTorch trainings that differ by one known cause, for scripts/diff_rates.py."""

import copy
import functools
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from sklearn.datasets import load_digits  # type: ignore[import-not-found]
from torch import Tensor, nn

WIDTH = 32
BATCH = 32
SAVED_STEPS = (0, 1, 2, 3, 5, 10, 20)


class Attention(nn.Module):  # type: ignore[misc]
    """One layer of BERT. The softmax cancels the key's bias, so its true gradient is zero."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.feed = nn.Sequential(nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, WIDTH))
        self.first, self.second = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.05)
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        scores = self.query(x) @ self.key(x).mT / WIDTH**0.5
        x = self.first(x + self.out(scores.softmax(-1) @ self.value(x)))
        return self.second(x + self.feed(x))


class Recurrent(nn.GRU):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[0]


def on_rows(*layers: nn.Module) -> list[nn.Module]:
    return [nn.Unflatten(1, (4, 16)), nn.Linear(16, WIDTH), *layers, nn.Flatten()]


def convolution(inputs: int, norm: nn.Module) -> list[nn.Module]:
    return [nn.Conv2d(inputs, 8, 3), norm, nn.ReLU()]


# Each gives 128 features. The second table of each kind was held out while the rules were written.
MODELS: dict[str, Callable[[], list[nn.Module]]] = {
    "mlp": lambda: [nn.Linear(64, 48), nn.ReLU(), nn.Linear(48, 128), nn.ReLU()],
    "batch norm": lambda: [nn.Linear(64, 128), nn.BatchNorm1d(128), nn.ReLU()],
    "bert": lambda: on_rows(Attention(), Attention()),
}
HELD_OUT_MODELS: dict[str, Callable[[], list[nn.Module]]] = {
    "convolutions": lambda: [
        nn.Unflatten(1, (1, 8, 8)),
        *convolution(1, nn.BatchNorm2d(8)),
        *convolution(8, nn.InstanceNorm2d(8, affine=True)),
        nn.Flatten(),
    ],
    "fused attention": lambda: on_rows(
        nn.TransformerEncoderLayer(WIDTH, 2, 64, 0, batch_first=True, norm_first=True)
    ),
    "gru": lambda: on_rows(Recurrent(WIDTH, WIDTH, batch_first=True)),
}
OPTIMIZERS = {
    "sgd": (functools.partial(torch.optim.SGD, momentum=0.9), 0.05),
    "adam": (torch.optim.AdamW, 1e-3),
}
HELD_OUT_OPTIMIZERS = {"rmsprop": (torch.optim.RMSprop, 3e-4)}


@dataclass(frozen=True)
class Recipe:
    seed: int
    model: str
    optimizer: str
    precision: str  # f32, bf16, or autocast: f32 weights with bf16 products
    stage: str  # scratch, fine-tuning at a fiftieth of the rate, or that with warm-up
    saves_optimizer: bool

    @staticmethod
    def draw(seed: int, held_out: bool) -> "Recipe":
        pick = random.Random(seed).choice
        return Recipe(
            seed,
            pick(list(HELD_OUT_MODELS if held_out else MODELS)),
            pick([*OPTIMIZERS, *(HELD_OUT_OPTIMIZERS if held_out else ["adam"])]),
            pick(["f32", "f32", "bf16", "autocast"]),
            pick(["scratch", "scratch", "fine-tuning", "warm-up"]),
            pick([False, False, True]),
        )


@functools.cache
def digits() -> tuple[Tensor, Tensor]:
    data = load_digits()
    return torch.tensor(data.data / 16, dtype=torch.float32), torch.tensor(data.target)


@functools.lru_cache(2)
def starting_model(name: str, seed: int, pretrained: bool) -> nn.Sequential:
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Sequential(*(MODELS | HELD_OUT_MODELS)[name]()), nn.Linear(128, 10))
    images, labels = digits()
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    for batch in torch.randint(len(labels), (20 * pretrained, BATCH)):
        nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
        optimizer.step()
        optimizer.zero_grad()
    return model


def plant_bug(model: nn.Sequential, change: str, seed: int) -> None:
    """In the backward pass of one layer."""
    weight = random.Random(seed).choice([p for p in model.parameters() if p.dim() > 1])
    if "gradient rows" in change:
        weight.register_hook(lambda g: g.roll(1, 0))
    elif "bias gradient" in change:
        model[1].bias.register_hook(lambda g: g.flip(0))
    elif change == "frozen layer":
        weight.requires_grad_(False)
    elif "flipped sign" in change:
        weight.register_hook(torch.neg)


def train(recipe: Recipe, change: str, folder: Path, steps: tuple[int, ...] = SAVED_STEPS) -> None:
    """Writes stepN.pt for each of `steps`, and every step's loss to loss.txt."""
    torch.set_num_threads(1)
    seed = recipe.seed + 10_000 * (change == "initial seed")
    model = copy.deepcopy(starting_model(recipe.model, seed, recipe.stage != "scratch"))
    dtype = torch.bfloat16 if recipe.precision == "bf16" else torch.float32
    plant_bug(model.to(dtype), change, seed)
    torch.set_num_threads(2 if change == "threads" else 1)
    make, rate = (OPTIMIZERS | HELD_OUT_OPTIMIZERS)[recipe.optimizer]
    rate *= (1 if recipe.stage == "scratch" else 0.02) * (1.5 if change == "rate" else 1)
    optimizer = make(model.parameters(), lr=rate)
    batches, masks, noise = (
        torch.Generator().manual_seed(seed + k + 100 * (change == name))
        for k, name in enumerate(["batches", "dropout", "input noise"])
    )
    narrow = (recipe.precision == "autocast") != (change == "autocast")
    images, labels = digits()
    folder.mkdir(parents=True)
    log = []
    for step in range(steps[-1] + 1):
        if step in steps:
            # Without the optimizer's settings, which would give a changed rate away.
            state = optimizer.state_dict()["state"] if recipe.saves_optimizer else {}
            torch.save({"model": model.state_dict(), "state": state}, folder / f"step{step}.pt")
        batch = torch.randint(len(labels), (BATCH,), generator=batches)
        x = images[batch] + 0.05 * torch.randn(BATCH, 64, generator=noise)
        keep = (torch.rand(BATCH, 128, generator=masks) > 0.1) / 0.9
        y = labels[batch]
        if change == "wrong labels":
            y[:4] = (y[:4] + 1) % 10
        if "order" in change:
            x, keep, y = x.flip(0), keep.flip(0), y.flip(0)
        with torch.autocast("cpu", enabled=narrow):
            scores = model[1](model[0](x.to(dtype)) * keep.to(dtype))
        loss = nn.functional.cross_entropy(scores.float(), y)
        optimizer.param_groups[0]["lr"] = rate * (
            (step + 1) / 1000 if recipe.stage == "warm-up" else 1
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        log.append(f"step {step}: loss {loss.item()}\n")
    (folder / "loss.txt").write_text("".join(log))
