"""Runs the program that SUMSCOPE names, and holds the oracle: Python's fractions."""

import json
import os
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

PROGRAM = os.environ.get("SUMSCOPE") or Path(__file__).parents[2] / "build/release/bin/sumscope"

# Significant bits, and the exponent of the smallest subnormal.
FORMATS = {"f16": (11, -24), "bf16": (8, -133), "f32": (24, -149), "f64": (53, -1074)}


def run(*args, stdin="", status=0, **options):
    done = subprocess.run(
        [PROGRAM, *map(str, args)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )
    assert done.returncode in np.atleast_1d(status), done.stderr
    return done


def skip_without_hdf5():
    if not Path(PROGRAM).resolve().with_name("sumscope-hdf5").exists():
        pytest.skip("built without HDF5")


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def document(*args, **options):
    return json.loads(run(*args, "--json", **options).stdout, parse_constant=refuse_constant)


def analysis(*args, **options):
    (only,) = document("analyze", *args, **options)["inputs"]
    return only


def row(entry, name):
    return next(r for r in entry["results"] if r["strategy"].split(":")[0] == name)


def findings(entry):
    found = entry["diagnosis"]["findings"]
    return {f["topic"]: " ".join([f["text"], *f["details"]]) for f in found}


def strategies(*names):
    return [word for name in names for word in ("--strategy", name)]


def lines(values):
    return "".join(f"{v!r}\n" for v in values)


def saved(folder, array, name="x.npy"):
    np.save(folder / name, array)
    return folder / name


def true_sum(values):
    return sum(map(Fraction, np.ravel(values).tolist()), Fraction(0))


def spacing(x, dtype):
    precision, least = FORMATS[dtype]
    exponent = abs(x.numerator).bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    return Fraction(2) ** max(exponent - precision + 1, least)


def nearest(x, dtype):
    return round(x / spacing(x, dtype)) * spacing(x, dtype) if x else x


def exactly(hex_text):
    return Fraction(float.fromhex(hex_text))
