import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from oracle import bits, nearest, spread, true_sum

from sumscope import ExactAccumulator


def test_pieces_of_any_type_in_any_order_give_the_true_sum():
    parts = [spread(3000, kind) for kind in (np.float16, np.float32, np.float64)]
    parts += [[1e300, 3], -1e300, torch.tensor([0.5, 256.0], dtype=torch.bfloat16)]
    truth = sum(map(true_sum, [*parts[:3], [3, 256.5]]))
    forward = ExactAccumulator()
    for part in parts:
        forward.add(part)
    backward = sum(map(ExactAccumulator, reversed(parts)), ExactAccumulator())
    assert forward == backward != ExactAccumulator()
    assert forward.count == 9005
    assert float(forward) == float(truth)
    assert bits(forward.sum("f32")) == bits(np.float32(nearest(truth, "f32")))
    assert bits(forward.mean(np.float16)) == bits(np.float16(nearest(truth / 9005, "f16")))


def test_copies_and_pickles_lose_nothing_and_share_nothing():
    total = ExactAccumulator([1e100, 5e-324])
    for twin in (copy.copy(total), copy.deepcopy(total), pickle.loads(pickle.dumps(total))):
        twin += ExactAccumulator(-1e100)
        assert (float(twin), twin.count, total.count) == (5e-324, 3, 2)
    assert b"_accumulator" not in pickle.dumps(total)
    assert total.merge(total).count == 4


def test_it_reads_and_writes_the_bytes_of_the_cpp_library():
    stored = (Path(__file__).parents[1] / "sum/accumulator_v1.bin").read_bytes()
    assert ExactAccumulator.from_bytes(stored).to_bytes() == stored
    with pytest.raises(ValueError, match="accumulator"):
        ExactAccumulator.from_bytes(stored[:-1])


def test_threads_may_share_one():
    x, total = spread((64, 5000)), ExactAccumulator()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(total.add, x))
    assert total == ExactAccumulator(x.T)
    assert float(total) == math.fsum(x.ravel().tolist())


def test_a_refused_input_changes_nothing():
    total = ExactAccumulator(1.5)
    with pytest.raises(TypeError):
        total.add([1.0, None])
    with pytest.raises(TypeError, match="see add"):
        total.merge([1.0])
    assert repr(total) == "<ExactAccumulator: count 1, sum 1.5>"
    assert math.isnan(ExactAccumulator().mean())


def test_removed_terms_leave_no_trace():
    kept, gone = spread(700, np.float64), [*spread(600, seed=1), 1e300, math.inf, math.nan, 2**70]
    total = ExactAccumulator(gone).add(kept)
    assert math.isnan(total.sum())
    assert total.remove(gone[::-1]).to_bytes() == ExactAccumulator(kept).to_bytes()
    assert (float(total), total.count) == (float(true_sum(kept)), 700)
    assert total.remove(kept).add([2**70, 3, 1]).remove(3).sum() == 2**70 + 1
    assert ExactAccumulator([math.inf] * 2).remove(math.inf).sum() == math.inf


@pytest.mark.parametrize("terms", [[1.0, 2.0, 0.0], [1.0, 3.0], math.inf])
def test_what_was_plainly_not_added_cannot_be_removed(terms):
    total = ExactAccumulator([1, 2])
    with pytest.raises(ValueError, match="cannot remove"):
        total.remove(terms)
    assert repr(total) == "<ExactAccumulator: count 2, sum 3>"
