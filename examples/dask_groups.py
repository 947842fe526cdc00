"""Group totals of a Dask frame, with the same bits for any partitions and number of workers."""

from collections import defaultdict
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd  # type: ignore[import-untyped]

import sumscope
from sumscope import ExactAccumulator


def accumulators(part: Any, by: str, column: str) -> dict[Any, ExactAccumulator]:
    """A partition's totals must stay unrounded, or the partitions would show in the result."""
    return {key: ExactAccumulator(values) for key, values in part.groupby(by)[column]}


def exact_totals(frame: Any, by: str, column: str) -> dict[Any, float]:
    parts = [dask.delayed(accumulators)(part, by, column) for part in frame.to_delayed()]
    totals: dict[Any, ExactAccumulator] = defaultdict(ExactAccumulator)
    for part in dask.compute(*parts):
        for key, total in part.items():
            totals[key] += total
    return {key: float(totals[key]) for key in sorted(totals)}


if __name__ == "__main__":
    random = np.random.default_rng(0)
    amounts = random.standard_normal(30_000) * 10.0 ** random.integers(0, 9, 30_000)
    amounts[15_000:] = 1 - amounts[:15_000]  # refunds, which nearly cancel the rest
    sales = pd.DataFrame({"region": ["east", "west"] * 15_000, "paid": amounts})
    for partitions in 1, 3, 16:
        frame = dd.from_pandas(sales, npartitions=partitions)
        plain = frame.groupby("region")["paid"].sum().compute()
        exact = exact_totals(frame, "region", "paid")
        print(f"{partitions:2} partitions: dask {plain['east']}, exact {exact['east']}")
        assert exact == sumscope.grouped(sales, "region")["paid"].to_dict()
