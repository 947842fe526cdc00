"""Analyse floating-point sums, and make them exact or reproducible.

The functions take the arrays of NumPy, PyTorch and JAX, and plain lists. `sumscope.testing` has
assertions for tests.
"""

from . import _native
from ._accumulator import ExactAccumulator
from ._reports import Advice, Analysis, Result, Sweep
from ._studies import advise, analyze, sweep
from ._sums import mean, sum

__version__: str = _native.version

__all__ = [
    "Advice",
    "Analysis",
    "ExactAccumulator",
    "Result",
    "Sweep",
    "advise",
    "analyze",
    "mean",
    "sum",
    "sweep",
]
