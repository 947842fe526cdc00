"""Times sumscope.sum beside numpy.sum, torch.sum, xsum and math.fsum, on one thread.

PyTorch and xsum are left out if they are not installed. Each figure is the median over interleaved
rounds of this thread's CPU time, so other work on the machine disturbs it little.
"""

import argparse
import contextlib
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sumscope

Call = Callable[[], object]
EXACT = "sumscope.sum"


def contenders(x: NDArray[Any]) -> dict[str, Call]:
    """Each gets the data in the form that it is fastest on, made outside the timing."""
    calls: dict[str, Call] = {
        EXACT: lambda: sumscope.sum(x),
        'sumscope.sum "fixed"': lambda: sumscope.sum(x, "fixed"),
        "numpy.sum": lambda: np.sum(x),
    }
    with contextlib.suppress(ImportError):
        import torch

        torch.set_num_threads(1)
        tensor = torch.from_numpy(x)
        calls["torch.sum"] = lambda: torch.sum(tensor)
    with contextlib.suppress(ImportError):
        import xsum

        doubles = x.astype(np.float64, copy=False)

        def large_accumulator() -> object:
            total = xsum.xsum_large_accumulator()
            xsum.xsum_add(total, doubles)
            return xsum.xsum_round(total)

        assert large_accumulator() == sumscope.sum(x, round_to="f64")
        calls["xsum"] = large_accumulator
    items = x.tolist()
    assert math.fsum(items) == sumscope.sum(x, round_to="f64")
    calls["math.fsum"] = lambda: math.fsum(items)
    return calls


def seconds(call: Call) -> float:
    call()  # the contender before has pushed the data out of the caches
    repeats, start = 0, time.thread_time()
    while (spent := time.thread_time() - start) < 0.02:
        for _ in range(repeats + 1):
            call()
        repeats += repeats + 1
    return spent / repeats


def values(n: int, dtype: Any, is_wide: bool) -> NDArray[Any]:
    random = np.random.default_rng(1)
    reach = (100 if dtype == np.float32 else 300) * is_wide
    x: NDArray[Any] = random.standard_normal(n) * np.exp2(random.uniform(-reach, reach, n))
    return x.astype(dtype)


def print_columns(dtype: Any, rounds: int) -> None:
    x = values(1 << 24, dtype, is_wide=False)
    for columns in (2, 64, 4096, 65536):
        whole, by_column = (
            partial(sumscope.sum, x.reshape(-1, columns), axis=a) for a in (None, 0)
        )
        ratio = statistics.median(seconds(by_column) / seconds(whole) for _ in range(rounds))
        print(f"{dtype.__name__}, 2^24 values in {columns} columns: axis 0 / whole {ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1e3,1e6,1e7", help="lengths (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=15, help="default: %(default)s")
    parser.add_argument("--wide", action="store_true", help="values over hundreds of binades")
    parser.add_argument("--columns", action="store_true", help="time axis 0 over the whole sum")
    arguments = parser.parse_args()
    if arguments.columns:
        for dtype in (np.float32, np.float64):
            print_columns(dtype, arguments.rounds)
        return

    print(f"{'type':9}{'n':>10}  {'function':22}{'ns/value':>9}{'time / ' + EXACT:>21}")
    for dtype in (np.float32, np.float64):
        for n in (int(float(size)) for size in arguments.sizes.split(",")):
            calls = contenders(values(n, dtype, arguments.wide))
            rounds = [
                {name: seconds(call) for name, call in calls.items()}
                for _ in range(arguments.rounds)
            ]
            for name in calls:
                ns = statistics.median(each[name] for each in rounds) * 1e9 / n
                ratio = statistics.median(each[name] / each[EXACT] for each in rounds)
                print(f"{dtype.__name__:9}{n:10}  {name:22}{ns:9.3f}{ratio:21.2f}")


if __name__ == "__main__":
    main()
