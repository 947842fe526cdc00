"""The sum of a Dask array, with the same bits for any chunks, tree and number of workers."""

from functools import reduce

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from sumscope import ExactAccumulator


def merge(*parts: ExactAccumulator) -> ExactAccumulator:
    return reduce(ExactAccumulator.merge, parts, ExactAccumulator())


def exact_total(x: da.Array, split_every: int = 8) -> Delayed:
    """An accumulator for each chunk, merged in a tree. Only accumulators pass between workers."""
    parts = [dask.delayed(ExactAccumulator)(chunk) for chunk in x.to_delayed().flat]
    while len(parts) > 1:
        groups = (parts[i : i + split_every] for i in range(0, len(parts), split_every))
        parts = [dask.delayed(merge)(*group) for group in groups]
    return parts[0]


if __name__ == "__main__":
    data = np.random.default_rng(0).standard_normal((1000, 1000), np.float32)
    for chunks, scheduler in [((1000, 1000), "sync"), ((70, 300), "threads"), (333, "processes")]:
        x = da.from_array(data, chunks=chunks)
        plain, total = dask.compute(x.sum(), exact_total(x), scheduler=scheduler, num_workers=2)
        print(f"{x.npartitions:2} chunks: dask {plain!s}, exact {total.sum('f32')!s}")
        assert total == ExactAccumulator(data)
