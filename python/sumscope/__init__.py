"""Analyse floating-point sums, and make them exact or reproducible.

The functions take the arrays of NumPy, PyTorch and JAX, the columns and frames of pandas, Polars
and Arrow, and plain lists. `sumscope.testing` has assertions for tests, and `sumscope.torch` makes
a PyTorch model give the same bits in any batch.
"""

import importlib as _importlib
import types as _types

from . import _native, testing
from ._accumulator import ExactAccumulator
from ._check import check
from ._check_report import Check, Variation
from ._checkpoints import Diff, Fingerprint, TensorDiff, TensorFingerprint, diff, fingerprint
from ._culprits import Culprit
from ._explain import Explanation, Match, explain
from ._notes import MissingValuesWarning
from ._outputs import Grouped, cumsum, grouped, rolling, segment_sum
from ._probe import Probe, probe
from ._products import matmul
from ._studies import advise, analyze, sweep
from ._study_reports import Advice, Analysis, Overall, Result, Sweep
from ._sums import dot, mean, norm, std, sum, var
from ._tree import Tree

__version__: str = _native.version

__all__ = [
    "Advice",
    "Analysis",
    "Check",
    "Culprit",
    "Diff",
    "ExactAccumulator",
    "Explanation",
    "Fingerprint",
    "Grouped",
    "Match",
    "MissingValuesWarning",
    "Overall",
    "Probe",
    "Result",
    "Sweep",
    "TensorDiff",
    "TensorFingerprint",
    "Tree",
    "Variation",
    "advise",
    "analyze",
    "check",
    "cumsum",
    "diff",
    "dot",
    "explain",
    "fingerprint",
    "grouped",
    "matmul",
    "mean",
    "norm",
    "probe",
    "rolling",
    "segment_sum",
    "std",
    "sum",
    "sweep",
    "testing",
    "var",
]


def __getattr__(name: str) -> _types.ModuleType:
    # PyTorch is optional, and slow to import.
    if name == "torch":
        return _importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
