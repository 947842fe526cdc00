"""What the package's tests share. The oracle, Python's fractions, is the command line's."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))

from harness import document, nearest, run, saved, true_sum

__all__ = ["bits", "document", "nearest", "run", "saved", "spread", "true_sum"]


def bits(x):
    x = np.asarray(x)
    return x.dtype.name, x.shape, x.tobytes()


def spread(shape, dtype=np.float32, seed=0):
    """Values of many sizes, so that any change of order shows."""
    random = np.random.default_rng(seed)
    return (random.standard_normal(shape) * 2.0 ** random.integers(-8, 8, shape)).astype(dtype)
