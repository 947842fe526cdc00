"""Sums, means, variances and dot products that are rounded only once."""

import numpy as np

import sumscope

ones = np.ones((20_000_000, 2), np.float32)
print("numpy   ", ones.sum(axis=0))
print("sumscope", sumscope.sum(ones, axis=0))
assert sumscope.sum(ones, axis=0).tolist() == [20_000_000, 20_000_000]

print("mean", sumscope.mean([0.1, 0.1, 0.1]))
print("var ", sumscope.var([1e9 + 1, 1e9 + 2, 1e9 + 3], ddof=1))
print("dot ", sumscope.dot([1 + 2**-30, 1.0], [1 - 2**-30, -1.0]))
