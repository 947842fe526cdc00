"""Analyse floating-point sums, and make them exact or reproducible.

The functions take the arrays of NumPy, PyTorch and JAX, and plain lists. `sumscope.testing` has
assertions for tests.
"""

from . import _native, testing
from ._accumulator import ExactAccumulator
from ._check import Check, Variation, check
from ._checkpoints import Diff, Fingerprint, TensorDiff, TensorFingerprint, diff, fingerprint
from ._explain import Explanation, Match, explain
from ._probe import Probe, probe
from ._studies import advise, analyze, sweep
from ._study_reports import Advice, Analysis, Overall, Result, Sweep
from ._sums import dot, mean, norm, std, sum, var
from ._tree import Tree

__version__: str = _native.version

__all__ = [
    "Advice",
    "Analysis",
    "Check",
    "Diff",
    "ExactAccumulator",
    "Explanation",
    "Fingerprint",
    "Match",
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
    "diff",
    "dot",
    "explain",
    "fingerprint",
    "mean",
    "norm",
    "probe",
    "std",
    "sum",
    "sweep",
    "testing",
    "var",
]
