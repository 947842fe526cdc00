import math
import runpy
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

exact_total = runpy.run_path(Path(__file__).parents[2] / "examples/dask_sum.py")["exact_total"]


@pytest.mark.parametrize("chunks", [-1, (7, 13), ((0, 1, 59), (50,))])
@pytest.mark.parametrize("split_every", [2, 8])
def test_any_chunks_give_the_true_sum(chunks, split_every):
    random = np.random.default_rng(0)
    data = random.standard_normal((60, 50)) * 2.0 ** random.integers(-60, 60, (60, 50))
    total = exact_total(da.from_array(data, chunks=chunks), split_every).compute()
    assert (float(total).hex(), total.count) == (math.fsum(data.flat).hex(), data.size)


def test_it_takes_lazy_arrays_of_unknown_size():
    x = da.arange(1000, chunks=300, dtype="f4")
    assert exact_total(x[x % 2 == 1]).compute().mean() == 500
