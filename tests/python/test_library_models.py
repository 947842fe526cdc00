"""The models of NumPy, PyTorch, JAX, Python and GCC against the real ones, bit for bit."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from oracle import bits, document, run, saved, spread

import sumscope

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
import check_libraries as libraries

CHECKS = [
    replace(libraries.numpy_check("2.3.5"), types=libraries.EVERY_TYPE),
    replace(libraries.TORCH, threads=(1, 3)),
    replace(
        libraries.python_check("{}.{}".format(*sys.version_info)), types=("f64",), axes=(None,)
    ),
    # It compiles each shape anew, which would take minutes for all the lengths.
    replace(
        libraries.JAX,
        types=("bf16", "f32", "f64"),
        threads=(min(2, len(os.sched_getaffinity(0))),),
        groups=("random",),
    ),
]
if subprocess.getoutput("g++ -dumpfullversion").startswith("12.2."):
    CHECKS += [c for c in libraries.CHECKS if c.name in ("std-reduce", "gcc-fast-math-128")]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    libraries.write_inputs(folder, shapes=10)
    return folder


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_the_model_has_the_bits_of_the_library(check, inputs):
    compared, failures = libraries.compare(check, sys.executable, inputs)
    assert failures == []
    assert compared >= len(libraries.LENGTHS)


def test_the_wrong_version_is_noticed(inputs):
    older = replace(CHECKS[0], strategy="numpy:version=2.2", types=("f32",), axes=(None,))
    assert libraries.compare(older, sys.executable, inputs)[1]


# The sums that JAX 0.10.2 gave on two cores of a Xeon with AVX-512, and not those of the flat data.
JAX_SUMS = {
    (4, 5): "0x1.1550f2p+6",
    (28, 28): "-0x1.5ce088p+9",
    (3, 32, 32): "-0x1.19c1acp+10",
    (40, 50): "0x1.5dfd9cp+9",
    (300, 300): "-0x1.6bed2ap+12",
    (2, 70001): "0x1.e46b48p+10",
}


@pytest.mark.parametrize("shape", JAX_SUMS)
def test_jax_does_not_flatten(shape, tmp_path, recwarn):
    x = spread(shape, seed=1)
    expected = float.fromhex(JAX_SUMS[shape])
    assert sumscope.sum(x.ravel(), "jax", threads=2) != expected
    assert sumscope.sum(x, "jax", threads=2) == expected
    small = x.size < 4096
    assert ["depends on the CPU" in str(each.message) for each in recwarn] == [True] * small
    (match,) = sumscope.explain(x, expected, "jax").matches
    assert (match.unconfirmed is not None) == small
    options = [saved(tmp_path, x), "--strategy=jax"]
    for command, more in ("sum", "--at"), ("analyze", "--at"), ("sweep", "--over"):
        done = document(command, *options, more, "threads=2")
        assert float.fromhex(done["inputs"][0]["results"][0]["hex"]) == expected
        assert any("unconfirmed" in note for note in done["notes"]) == small


def test_jax_is_unconfirmed_where_its_tiles_are_not_known():
    with pytest.warns(UserWarning, match="over 128 KiB"):
        sumscope.sum(np.ones((2, 300, 150), np.float32), "jax", threads=2)


def awkward(x):
    """Equal arrays that NumPy cannot load as they lie."""
    records = np.zeros(x.shape, [("flag", "u1"), ("x", x.dtype)])
    records["x"] = x
    shifted = np.frombuffer(b"0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    return [x.astype(x.dtype.newbyteorder()), shifted], records


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_numpy_buffers_big_endian_and_unaligned_arrays(dtype, tmp_path):
    x = spread((6, 50_001), dtype) / dtype(64)
    arrays, records = awkward(x)
    for y in arrays:
        assert bits(y.sum(1)) != bits(x.sum(1))
        for op in ["sum", "mean"] if dtype is np.float16 else ["sum", "mean", "var"]:
            for axis in None, 0, 1:
                expected = np.asarray(getattr(y, op)(axis), dtype)
                assert bits(getattr(sumscope, op)(y, "numpy", axis)) == bits(expected), (op, axis)
        (match,) = sumscope.explain(y, y.sum(1), "numpy", axis=1).matches
        assert match.unconfirmed is None
    printed = run("sum", saved(tmp_path, records), "--select=x", "--strategy=numpy", "--axis=1")
    assert bits(np.array(printed.stdout.split()[-6:], dtype)) == bits(records["x"].sum(1))


def test_a_file_in_fortran_order_is_unconfirmed(tmp_path):
    done = document("explain", saved(tmp_path, np.ones((3, 4), order="F")), "--value=12")
    (found,) = done["explanations"]
    doubts = {m["strategy"]: m["unconfirmed"] for m in found["matches"]}
    assert doubts["numpy:version=2.3"] == "the array is not stored in C order"
