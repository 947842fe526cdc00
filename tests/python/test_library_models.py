"""The models of NumPy, PyTorch and Python's sum against the pinned real ones, bit for bit."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
import check_libraries as libraries

CHECKS = [
    replace(libraries.numpy_check("2.3.5"), types=libraries.EVERY_TYPE),
    replace(libraries.TORCH, threads=(1, 3)),
    replace(
        libraries.python_check("{}.{}".format(*sys.version_info)), types=("f64",), axes=(None,)
    ),
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    libraries.write_inputs(folder)
    return folder


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_the_model_has_the_bits_of_the_library(check, inputs):
    compared, failures = libraries.compare(check, sys.executable, inputs)
    assert failures == []
    assert compared >= len(libraries.LENGTHS)


def test_the_wrong_version_is_noticed(inputs):
    older = replace(CHECKS[0], strategy="numpy:version=2.2", types=("f32",), axes=(None,))
    assert libraries.compare(older, sys.executable, inputs)[1]
