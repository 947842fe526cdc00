"""Shards summed in other processes give the same bits, however the data is cut."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np

from sumscope import ExactAccumulator

if __name__ == "__main__":
    x = np.random.default_rng(0).standard_normal(1_000_000)
    with ProcessPoolExecutor(2) as pool:
        for count in (2, 3, 7):
            shards = np.array_split(x, count)
            total = sum(pool.map(ExactAccumulator, shards), ExactAccumulator())
            print(count, "shards: numpy", sum(map(np.sum, shards)), "exact", total.sum())
            assert total == ExactAccumulator(x)
