"""sumscope drift on real handwriting: scikit-learn's copy of the UCI optical digits."""

import numpy as np
import pytest
from oracle import document
from sklearn.datasets import load_digits


@pytest.mark.parametrize("strategy", ["gpu-block-atomic", "fixed"])
def test_it_learns_real_digits(tmp_path, strategy):
    digits = load_digits()
    np.savez(tmp_path / "digits.npz", **digits)
    report = document("drift", "--data", tmp_path / "digits.npz", "--strategy", strategy)
    assert min(run["accuracy"] for run in report["runs"]) > 0.9
    assert report["identical"] == (strategy == "fixed")
    assert bool(report["changed"]) == (strategy != "fixed")
    for change in report["changed"]:
        assert change["label"] == digits.target[change["index"]]
        assert change["pixels"] == (digits.data[change["index"]] / 16).tolist()
