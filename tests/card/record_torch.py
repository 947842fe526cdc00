#!/usr/bin/env python3
"""Records the bits of PyTorch's sums, scans and scatters on a card, for the tests to replay.

    record_torch.py OUT

docs/gpu-internals.md describes the file.
"""

import math
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TextIO

import torch

FORMAT = "sumscope-torch-cuda 1"


@dataclass(frozen=True)
class Type:
    floats: torch.dtype
    integers: torch.dtype
    bits: int
    fraction: int
    binades: int  # enough for sums of these values to round in the accumulator


TYPES = {
    "f16": Type(torch.float16, torch.int16, 16, 10, 16),
    "bf16": Type(torch.bfloat16, torch.int16, 16, 7, 24),
    "f32": Type(torch.float32, torch.int32, 32, 23, 4),
    "f64": Type(torch.float64, torch.int64, 64, 52, 4),
}
Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Case:
    op: str
    stored: str
    result: str
    data: str
    shape: Shape  # the middle axis is added
    offset: int = 0
    keys: int = 0


def low_bits(x: torch.Tensor, shift: int, count: int) -> torch.Tensor:
    return (x >> shift) & ((1 << count) - 1)


def mixed(x: torch.Tensor) -> torch.Tensor:
    """SplitMix64's output for step x, in integers that wrap."""
    x = x * (0x9E3779B97F4A7C15 - 2**64)
    x = (x ^ low_bits(x, 30, 34)) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ low_bits(x, 27, 37)) * (0x94D049BB133111EB - 2**64)
    return x ^ low_bits(x, 31, 33)


def generated(name: str, data: str, shape: Shape, seed: int, offset: int = 0) -> torch.Tensor:
    """The same values as `generated` in tests/libraries/torch_cuda_recording.cpp."""
    kind, count, (_, length, inner) = TYPES[name], math.prod(shape), shape
    out = torch.empty(offset + count, dtype=kind.integers)[offset:]
    half, bias = length // 2, 2 ** (kind.bits - kind.fraction - 2) - 1
    for first in range(0, count, 2**25):
        index = torch.arange(first, min(count, first + 2**25))
        negated = torch.zeros_like(index)
        if data == "cancelling" and half > 0:
            along = index // inner % length
            negated = ((along >= half) & (along < 2 * half)).long()
            index = index + negated * ((along * 1000003 + 1) % half - along) * inner
        draw = mixed(index + (seed << 40))
        negative = low_bits(draw, 63, 1) ^ negated
        exponent = bias + 3 - low_bits(draw, 52, 11) % (kind.binades if data == "cancelling" else 4)
        if data == "tiny":
            exponent = low_bits(draw, 52, 1)
        bits = exponent << kind.fraction | low_bits(draw, 0, kind.fraction)
        if data == "zeros":
            bits, negative = bits * 0, negative * 0 + 1
        out[first : first + len(index)] = bits | -negative << (kind.bits - 1)
    return out.view(kind.floats).view(shape)


def call_of(case: Case, seed: int) -> Callable[[], torch.Tensor]:
    x = generated(case.stored, case.data, case.shape, seed, case.offset)
    outer, length, inner = case.shape
    # Axes of size 1 are dropped, as they would be in a user's tensor.
    x = x.squeeze(2).squeeze(0)
    axis = int(outer > 1)
    if case.op in ("sum", "mean"):
        return lambda: getattr(x, case.op)(axis, dtype=TYPES[case.result].floats)
    if case.op.startswith("cumsum"):
        return lambda: x.cumsum(axis)
    index = low_bits(mixed(torch.arange(length) + ((seed + 1) << 40)), 0, 62)
    old = generated(case.stored, case.data, (outer, case.keys, inner), seed + 2)
    old = old.squeeze(2).squeeze(0)
    if case.keys == 1:
        old = torch.zeros_like(old)
    return lambda: old.clone().index_add_(axis, index % case.keys, x)


def outcome(case: Case, call: Callable[[], torch.Tensor], runs: int) -> str:
    """The digest of the first run, how many digests there were, and each distinct last output."""
    kind, rows = TYPES[case.result], []
    for _ in range(runs):
        bits = call().reshape(-1).view(kind.integers).long()
        if kind.bits < 64:
            bits = low_bits(bits, 0, kind.bits)
        places = mixed(torch.arange(len(bits)) + 1)
        rows.append(torch.stack([mixed(bits + places).sum(), bits[-1]]))
    digests, lasts = torch.stack(rows).T.tolist()
    ends = ",".join(f"{last:x}" for last in sorted({last % 2**64 for last in lasts}))
    return f"{digests[0] % 2**64 >> 32:x} {len(set(digests))}/{runs} {ends}"


def line(case: Case, seed: int, card: tuple[int, int], found: str) -> str:
    shape = "x".join(map(str, case.shape))
    return (
        f"{case.op} {case.stored} {case.result} {case.data} {shape} {case.offset} {case.keys} "
        f"{seed} {card[0]}x{card[1]} {found}"
    )


def size(draw: random.Random, most: int) -> int:
    """Log-uniform, and half the time at or beside a power of two or a multiple of four."""
    n = int(math.exp(draw.uniform(0, math.log(most + 1))))
    near = 2 ** (n.bit_length() - 1) + draw.choice([-1, 0, 0, 1])
    return max(1, min(most, draw.choice([n, n, near, n // 4 * 4])))


def random_shape(draw: random.Random, most: int) -> Shape:
    length = size(draw, most)
    batch = max(2, size(draw, min(most // length, 5000)))
    outer = size(draw, batch)
    return draw.choice(
        [(1, length, 1), (batch, length, 1), (1, length, batch), (outer, length, batch // outer)]
    )


def reduction(draw: random.Random, shape: Shape, stored: str = "") -> Case:
    stored = stored or draw.choice(list(TYPES))
    wider = {"f16": "f32", "bf16": "f32", "f32": "f64", "f64": "f64"}[stored]
    result = draw.choice([stored, stored, stored, wider])
    # Only where the terms cancel does the order show through a rounding to 16 bits.
    data = "cancelling" if TYPES[stored].bits == 16 or draw.random() < 0.3 else "plain"
    if result == "f64" and stored == "f32":
        data = "cancelling"
    offset = draw.choice([0, draw.randrange(16)])
    return Case(draw.choice(["sum", "sum", "mean"]), stored, result, data, shape, offset)


def reductions(draw: random.Random, small: int, large: int) -> Iterator[Case]:
    for _ in range(small):
        yield reduction(draw, random_shape(draw, 200_000))
    # From here several blocks share an output, and the card can matter.
    for _ in range(large):
        batch = draw.choice([2, 3, 8, 20, 64, 130, 600])
        length = draw.randrange(1_000_000, 7_000_000) // batch
        shapes = [(1, length * batch, 1), (batch, length, 1), (1, length, batch)]
        yield reduction(draw, draw.choice([*shapes, (2, length // 2, batch)]))


def edge_reductions(draw: random.Random) -> Iterator[Case]:
    for name in TYPES:
        for length in (1, 2, 31, 33, 127, 128, 129, 131, 255, 256, 2047, 8160, 8161, 130_560):
            yield reduction(draw, (1, length, 1), name)
            yield reduction(draw, (min(33, 300_000 // length), length, 1), name)
        yield reduction(draw, (1, 130_561, 1), name)
        for data in ("tiny", "zeros"):
            for shape in ((1, 1, 1), (3, 1, 2), (1, 1000, 1), (2, 300, 6)):
                yield Case("sum", name, name, data, shape)
                yield Case("mean", name, name, data, shape)
        # Above 2^24 a count is rounded on its way into the mean's factor.
        yield Case("mean", name, name, "cancelling", (3, 5_592_407, 1))
        yield reduction(draw, (1, 80_000_001, 1), name)


def cut_reductions() -> Iterator[Case]:
    """At and past the 2 GiB that PyTorch indexes at once."""
    yield Case("sum", "f64", "f64", "plain", (1, 2**28, 1))
    yield Case("sum", "f64", "f64", "plain", (1, 2**28 + 1, 1))
    yield Case("mean", "f32", "f32", "cancelling", (1, 2**30 + 7, 1), 1)
    yield Case("sum", "bf16", "bf16", "cancelling", (1, 2**30 + 1002, 1), 3)
    yield Case("sum", "f16", "f32", "cancelling", (1, 2**30 + 6, 1))
    yield Case("sum", "f64", "f64", "plain", (3, 100_000_001, 1))
    yield Case("mean", "f64", "f64", "plain", (20_001, 15_001, 1), 2)
    yield Case("sum", "f64", "f64", "plain", (1, 3_000_001, 102))
    yield Case("sum", "f64", "f64", "plain", (3, 1_000_001, 101))


def scans(draw: random.Random) -> Iterator[Case]:
    for name in TYPES:
        shapes = [random_shape(draw, 100_000) for _ in range(30)]
        shapes += [(rows, 40, 1) for rows in (2**14, 2**15, 2**15 + 1, 2**16 + 1)]
        shapes += [(1, n, 1) for n in (1, 17, 896, 1920, 3840, 4096, 8192, 8193, 9000, 20_000)]
        shapes += [(1, n, 1) for n in (5000, 11_000, 100_000, 540_673, 1_081_345, 2_500_000)]
        for shape in shapes:
            line_only = shape[0] == shape[2] == 1
            for op in ("cumsum", "cumsum-det"):
                if line_only or draw.random() < 0.6:
                    yield Case(op, name, name, "plain", shape, draw.choice([0, 1]))
        for op in ("cumsum", "cumsum-det"):
            for data in ("tiny", "zeros"):
                for shape in ((1, 1000, 1), (2, 300, 1), (1, 300, 2)):
                    yield Case(op, name, name, data, shape)


def scatters(draw: random.Random) -> Iterator[Case]:
    for name in TYPES:
        for inner in (1, 2, 7, 32, 33, 64, 200):
            for length in (5, 16, 17, 100, 3000):
                keys = draw.choice([1, 3, 40])
                outer = draw.choice([1, 1, 3])
                yield Case("index_add-det", name, name, "plain", (outer, length, inner), 0, keys)
            for length in (5, 16):
                outer = draw.choice([1, 1, 3])
                yield Case("index_add", name, name, "plain", (outer, length, inner), 0, 2)
            yield Case("index_add", name, name, "plain", (1, 2000, inner), 0, 500)
        for op in ("index_add", "index_add-det"):
            for length in (1000, 100_000):
                yield Case(op, name, name, "plain", (1, length, 1), 0, 1)
            for data in ("tiny", "zeros"):
                for inner in (1, 2, 40):
                    yield Case(op, name, name, data, (1, 16, inner), 0, 3)


def record(out: TextIO) -> None:
    device = torch.cuda.get_device_properties(0)
    card = (device.multi_processor_count, device.max_threads_per_multi_processor)
    print(FORMAT, file=out)
    print("release", torch.__version__.split("+")[0], torch.version.cuda, device.name, file=out)
    draw = random.Random(1)
    cases = [*reductions(draw, 700, 24), *edge_reductions(draw), *scans(draw), *scatters(draw)]
    if device.total_memory >= 12 << 30:
        cases += cut_reductions()
    for seed, case in enumerate(cases, 1):
        torch.use_deterministic_algorithms(case.op.endswith("-det"))
        found = outcome(case, call_of(case, seed), 32 if case.op in ("cumsum", "index_add") else 2)
        print(line(case, seed, card, found), file=out, flush=True)
    print("end", file=out)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    if not torch.cuda.is_available() or torch.version.cuda is None:
        sys.exit("record_torch.py: this PyTorch sees no CUDA device")
    torch.set_default_device("cuda")
    with open(sys.argv[1], "w", encoding="ascii") as recording:
        record(recording)
