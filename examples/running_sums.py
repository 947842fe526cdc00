"""Prefix sums, windows and sums by index, with each output rounded only once."""

import numpy as np

import sumscope

# Top-p sampling looks for the first prefix that reaches p.
chances = np.array([0.9997] + [0.0003 / 31999] * 31999, np.float32)
print("last prefix: numpy", np.cumsum(chances)[-1], " exact", sumscope.cumsum(chances)[-1])
assert np.cumsum(chances)[-1] < 0.9999 <= sumscope.cumsum(chances)[-1]

spiked = [1e16, 1.0, 1.0, 1.0]
print("windows: running sum", sumscope.rolling(spiked, 2, "sum", "naive"), end="")
print(" exact", sumscope.rolling(spiked, 2))
assert sumscope.rolling(spiked, 2, "var").tolist()[1:] == [0, 0]

# The gradient of an embedding, added onto the table's earlier one.
random = np.random.default_rng(0)
rows, tokens = random.standard_normal((5000, 8), np.float32), random.integers(0, 10, 5000)
earlier = random.standard_normal((10, 8), np.float32)
total = sumscope.segment_sum(rows, tokens, initial=earlier)
assert total.tobytes() == sumscope.segment_sum(rows[::-1], tokens[::-1], initial=earlier).tobytes()
