"""Tests of a reduction, with sumscope.testing. Run them with pytest."""

import numpy as np
import pytest
from numpy.typing import NDArray

from sumscope.testing import assert_close_to_exact, assert_invariant

X = np.random.default_rng(0).standard_normal((4, 10_000), np.float32)


def pool(x: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(x.sum(axis=1))


def test_a_row_does_not_depend_on_its_batch() -> None:
    assert_invariant(pool, X, across=["batch", "offset"])


def test_it_is_as_accurate_as_a_tree_should_be() -> None:
    assert_close_to_exact(pool(X), X, axis=1)


def test_one_dropped_element_is_caught() -> None:
    with pytest.raises(AssertionError):
        assert_close_to_exact(pool(X[:, 1:]), X, axis=1)
