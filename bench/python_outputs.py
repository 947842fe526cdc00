"""Times the exact prefix, keyed and window sums beside NumPy, PyTorch, pandas and Polars.

All run on one thread, and allocate their result. Each figure is the median over interleaved rounds
of the process's CPU time, since Polars works on a thread of its own. A ratio is to the fastest
peer. `wide` is sumscope's time on the generator's data of that name, over its time on normal data,
and `growth` is its time a value on that data, over that at a quarter of the length.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

os.environ["POLARS_MAX_THREADS"] = "1"  # read when it is imported

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
import polars as pl  # type: ignore[import-not-found]
import torch
from numpy.typing import NDArray

import sumscope

Array = NDArray[Any]
Call = Callable[[], object]
STATISTICS: list[Literal["sum", "mean", "var", "std"]] = ["sum", "mean", "var", "std"]
ROW = 64


class Case(NamedTuple):
    name: str
    target: float
    """The most that the ratio should be."""
    data: Array
    ours: Callable[[Array], object]
    peers: dict[str, Call]


def wide_like(x: Array, random: np.random.Generator) -> Array:
    """As `gen:wide`: either sign, and log-uniform."""
    span = 300 if x.dtype == np.float64 else 100
    sizes = np.exp2(random.uniform(-span, span, x.shape))
    return np.asarray(np.copysign(sizes, x), x.dtype)


def by_index(index: Array, size: int) -> Callable[[Array], object]:
    return lambda x: sumscope.segment_sum(x, index[: len(x)], size)


def index_add(rows: Array, index: Array, size: int) -> Call:
    source, places = torch.from_numpy(rows), torch.from_numpy(index)
    return lambda: source.new_zeros(size, ROW).index_add_(0, places, source)


def cases(dtype: Any, n: int, random: np.random.Generator) -> Iterator[Case]:
    x = random.standard_normal(n).astype(dtype)
    yield Case("cumsum", 1.25, x, sumscope.cumsum, {"numpy": partial(np.cumsum, x)})
    for size, target in (1000, 1.5), (500_000, 3):
        index = random.integers(0, size, n)
        peers: dict[str, Call] = {"bincount": partial(np.bincount, index, x, size)}
        yield Case(f"{size:,} keys", target, x, by_index(index, size), peers)
    rows = random.standard_normal((min(60_000, n), ROW)).astype(dtype)
    for size in 1000, 30_000:
        index = random.integers(0, size, len(rows))
        peers = {"index_add_": index_add(rows, index, size)}
        yield Case(f"rows, {size:,} keys", 3, rows, by_index(index, size), peers)
    for op in STATISTICS:
        ddof = int(op in ("var", "std"))
        for window in 10, 100, 10_000:
            ours = partial(sumscope.rolling, window=window, op=op, ddof=ddof)
            peers = {
                "pandas": getattr(pd.Series(x).rolling(window), op),
                "polars": partial(getattr(pl.Series(x), f"rolling_{op}"), window),
            }
            yield Case(f"rolling {op}, {window:,}", 1.5 if ddof else 0.5, x, ours, peers)


def seconds(call: Call) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def measure(case: Case, rounds: int, random: np.random.Generator) -> str:
    wide, quarter = wide_like(case.data, random), len(case.data) // 4
    calls: dict[str, Call] = {
        "ours": partial(case.ours, case.data),
        **case.peers,
        "wide": partial(case.ours, wide),
        "short": partial(case.ours, wide[:quarter]),
    }
    # The first round warms the caches and the allocator.
    times = [{name: seconds(call) for name, call in calls.items()} for _ in range(rounds + 1)][1:]

    def ns(name: str) -> float:
        return statistics.median(each[name] for each in times) * 1e9 / case.data.size

    def ratio(a: str, b: str) -> float:
        return statistics.median(each[a] / each[b] for each in times)

    peer = min(case.peers, key=ns)
    growth = ratio("wide", "short") * quarter / len(wide)
    return (
        f"{case.data.dtype.name:9}{case.name:22}{case.data.size:9}{ns('ours'):8.2f}  {peer:11}"
        f"{ns(peer):7.2f}{ratio('ours', peer):7.2f}{case.target:7.2f}"
        f"{ratio('wide', 'ours'):7.1f}{growth:7.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=2e6, help="default: %(default)g")
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    random = np.random.default_rng(1)
    print(", ".join(f"{each.__name__} {each.__version__}" for each in (np, torch, pd, pl)))
    print(
        f"{'type':9}{'case':22}{'values':>9}{'ns each':>8}  {'peer':11}{'its ns':>7}{'ratio':>7}"
        f"{'target':>7}{'wide':>7}{'growth':>7}"
    )
    for dtype in np.float32, np.float64:
        for case in cases(dtype, int(arguments.size), random):
            print(measure(case, arguments.rounds, random), flush=True)


if __name__ == "__main__":
    main()
