#!/usr/bin/env python3
"""Compares the library models with the real libraries, bit for bit.

    scripts/check_libraries.py [--environments FOLDER] [--shapes N] [--seed S] [NAME...]

Each library is installed once, by micromamba from conda-forge or by pip, in a folder of its own.
SUMSCOPE names the program. Needs NumPy, and g++ for the C++ loops.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("SUMSCOPE") or str(ROOT / "build/release/bin/sumscope")

WIDE = ("f32", "f64")
EVERY_TYPE = ("f16", "bf16", *WIDE)
# Each side of every length at which some order changes its shape.
LENGTHS = [
    *range(1, 71),
    100,
    127,
    128,
    129,
    135,
    257,
    300,
    1000,
    1025,
    2049,
    4095,
    4096,
    4097,
    5000,
]
LENGTHS += [8191, 8192, 8193, 10000, 16385, 32767, 32768, 32769, 70001, 131072, 300007, 1100001]
SHAPES = [(5, 3), (70, 2), (3, 9001), (9001, 5), (300, 45), (1100, 37), (600, 69), (2, 70001)]
SHAPES_3D = [(3, 200, 70), (7, 130, 37), (40, 300, 5)]

LOOP = """
#include <numeric>
template <class T> static T total(const T* x, long n) { BODY }
extern "C" double float32(const float* x, long n) { return total(x, n); }
extern "C" double float64(const double* x, long n) { return total(x, n); }
"""
PLAIN_LOOP = "T s = 0; for (long i = 0; i < n; ++i) s += x[i]; return s;"


@dataclass(frozen=True)
class Check:
    name: str
    library: str  # as real_sums.py calls it
    strategy: str
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    types: tuple[str, ...] = WIDE
    axes: tuple[int | None, ...] = (None,)
    threads: tuple[int, ...] = (1,)
    spreads: bool = False  # whether to check var and std too
    groups: tuple[str, ...] = ("fixed", "random")  # the inputs; "swapped" is big-endian
    excuse: str = ""  # a result may differ where sumscope gives this reason for doubt
    simd: int = 0
    source: str = ""  # the body of a C++ function
    flags: tuple[str, ...] = ()


ANY_AXIS = (None, 0, 1, -1)


def numpy_check(version: str) -> Check:
    conda = ("python=3.12", f"numpy={version}")
    strategy = f"numpy:version={version}"
    types = ("f16", *WIDE)
    check = Check(f"numpy-{version}", "numpy", strategy, conda, (), types, ANY_AXIS, spreads=True)
    return replace(check, groups=(*check.groups, "swapped"))


def python_check(version: str) -> Check:
    conda = (f"python={version}", "numpy", "ml_dtypes")
    strategy = f"python:version={version}"
    return Check(f"python-{version}", "python", strategy, conda, (), EVERY_TYPE, ANY_AXIS)


def tensorflow_check(version: str, types: tuple[str, ...], *conda: str) -> Check:
    name, strategy = f"tensorflow-{version}", f"tensorflow:version={version}"
    return Check(name, "tensorflow", strategy, conda, (), types, (None, -1), (1, 2, 7))


def fast_math_check(bits: int, *flags: str) -> Check:
    name, options = f"gcc-fast-math-{bits}", ("-O3", "-ffast-math", *flags)
    return Check(name, "compiled", "gcc-fast-math", simd=bits, source=PLAIN_LOOP, flags=options)


TORCH = Check(
    "torch-2.10.0",
    "torch",
    "torch:version=2.10.0",
    pip=("torch==2.10.0", "numpy"),
    types=EVERY_TYPE,
    axes=ANY_AXIS,
    threads=(1, 2, 3, 8, 19),
)
JAX = Check(
    "jax-0.10.2",
    "jax",
    "jax",
    pip=("jax==0.10.2", "jaxlib==0.10.2"),
    types=EVERY_TYPE,
    axes=(None, -1),
    threads=(1, 2),
    excuse="JAX's order",
)
CHECKS = [
    *map(numpy_check, ["1.26.4", "2.2.6", "2.3.5", "2.5.4"]),
    TORCH,
    tensorflow_check("1.10.0", WIDE, "tensorflow=1.10.0", "absl-py<1"),
    tensorflow_check("1.14.0", WIDE, "tensorflow=1.14.0"),
    tensorflow_check("2.19.1", ("bf16", *WIDE), "python=3.12", "tensorflow=2.19.1=cpu*"),
    JAX,
    *map(python_check, ["3.11", "3.12"]),
    Check(
        "std-reduce",
        "compiled",
        "std-reduce",
        source="return std::reduce(x, x + n);",
        flags=("-O2",),
    ),
    fast_math_check(128),
    fast_math_check(256, "-mavx2"),
    fast_math_check(512, "-mavx512f"),
]


def random_shape(random: np.random.Generator) -> tuple[int, ...]:
    """Two to five axes, with 4 to 260,000 elements shared among them unevenly."""
    shares = random.dirichlet(np.ones(random.choice([2, 2, 2, 3, 3, 4, 5])))
    return tuple(round(2**bits) for bits in shares * max(random.uniform(2, 18, 2)))


def write_inputs(folder: Path, shapes: int = 100, seed: int = 6) -> None:
    random = np.random.default_rng(seed)
    groups: dict[str, list[Any]] = {
        "flat": [*LENGTHS, (100, 100), (300, 300)],
        "shaped": [*SHAPES, *SHAPES_3D],
        "random": [random_shape(random) for _ in range(shapes)],
        "swapped": [(3, 9001), (20011, 2), (2, 3, 16385), (40, 300)],
    }
    for (group, sizes), dtype in product(groups.items(), ("f16", *WIDE)):
        if dtype == "f16" and group != "swapped":
            continue
        arrays: dict[str, Any] = {}
        x_type = f"{'>' if group == 'swapped' else '='}f{int(dtype[1:]) // 8}"
        for shape in sizes:
            # Magnitudes far apart, so that even a short sum of 16-bit values shows its order.
            x = random.standard_normal(shape) * 2.0 ** random.integers(-12, 3, shape)
            arrays["x".join(map(str, x.shape))] = x.astype(x_type)
        for n in (1, 3, 100, 5000) if group == "flat" else ():
            arrays[f"{n}-minus-zeros"] = np.full(n, -0.0, x_type)
            arrays[f"{n}-with-inf"] = np.append(arrays[str(n)][1:], np.inf).astype(x_type)[::-1]
        np.savez(folder / f"{group}-{dtype}.npz", **arrays)


def jobs_of(check: Check, folder: Path) -> Iterator[dict[str, Any]]:
    operations = ["sum", "mean", "var", "std"]
    for group, dtype, op, axis in product(check.groups, check.types, operations, check.axes):
        if op in ("var", "std") and not (check.spreads and dtype in WIDE):
            continue
        name = group if group != "fixed" else "flat" if axis is None else "shaped"
        path = folder / f"{name}-{dtype}.npz"
        path = path if path.exists() else folder / f"{name}-f32.npz"
        yield {"path": str(path), "dtype": dtype, "op": op, "axis": axis}


def output_of(command: list[str], stdin: str = "", **variables: str) -> str:
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=os.environ | variables
    )
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def report_on(check: Check, threads: int, job: dict[str, Any], *options: str) -> Any:
    command = [PROGRAM, "sum", job["path"], "--json", "--strategy", check.strategy, *options]
    command += ["--convert", job["dtype"], "--op", job["op"]]
    command += ["--at", f"threads={threads},simd={check.simd}"]
    if job["axis"] is not None:
        command += ["--axis", str(job["axis"])]
    return json.loads(output_of(command))


def is_excused(check: Check, threads: int, job: dict[str, Any], name: str) -> bool:
    return bool(check.excuse) and any(
        check.excuse in note for note in report_on(check, threads, job, "--select", name)["notes"]
    )


def modelled(check: Check, threads: int, job: dict[str, Any]) -> dict[str, list[float]]:
    inputs = report_on(check, threads, job)["inputs"]
    found = {entry["name"]: entry["results"][0]["hex"] for entry in inputs}
    return {
        name: list(map(float.fromhex, [texts] if isinstance(texts, str) else texts))
        for name, texts in found.items()
    }


def bits_of(values: list[float]) -> bytes:
    """All NaNs count as one."""
    x = np.array(values)
    return np.where(np.isnan(x), np.nan, x).tobytes()


def compare(check: Check, python: str, folder: Path) -> tuple[int, list[str]]:
    """How many results agree, and a line for each job in which some confirmed ones do not."""
    compiled = str(folder / "sums.so")
    if check.source:
        # Linking with -ffast-math would make the process flush subnormals.
        source = LOOP.replace("BODY", check.source)
        output_of(["g++", *check.flags, "-fPIC", "-c", "-xc++", "-", "-o", compiled + ".o"], source)
        output_of(["g++", "-shared", compiled + ".o", "-o", compiled])
    jobs = list(jobs_of(check, folder))
    compared, failures = 0, []
    for threads in check.threads:
        command = [python, str(ROOT / "scripts/real_sums.py"), check.library, str(threads)]
        # With more threads than cores, OpenMP's spinning would take most of the time.
        variables = {"COMPILED_SUMS": compiled, "OMP_WAIT_POLICY": "PASSIVE"}
        answers = json.loads(output_of(command, json.dumps(jobs), **variables))
        for job, real in zip(jobs, answers, strict=True):
            ours = modelled(check, threads, job)
            other = [shape for shape in real if bits_of(real[shape]) != bits_of(ours[shape])]
            compared += sum(len(real[shape]) for shape in real if shape not in other)
            wrong = [shape for shape in other if not is_excused(check, threads, job, shape)]
            if wrong:
                failures.append(
                    f"{Path(job['path']).stem} in {job['dtype']}, {job['op']}, "
                    f"axis {job['axis']}, {threads} threads: "
                    f"{len(wrong)} of {len(real)} differ, such as {' '.join(wrong[:8])}"
                )
    return compared, failures


def python_for(check: Check, environments: Path) -> str:
    if not check.conda and not check.pip:
        return sys.executable
    home = environments / check.name
    python = str(home / "bin/python")
    if check.conda and not home.exists():
        output_of(
            ["micromamba", "create", "-y", "-p", str(home), "-c", "conda-forge", *check.conda]
        )
    if check.pip:
        if not home.exists():
            output_of([sys.executable, "-m", "venv", str(home)])
        output_of([python, "-m", "pip", "install", *check.pip])
    return python


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare the models with the real libraries.")
    parser.add_argument("names", nargs="*", help="the start of a check's name, such as numpy-2")
    parser.add_argument("--environments", type=Path, default=ROOT / "build/libraries")
    parser.add_argument("--shapes", type=int, default=100, help="how many random shapes")
    parser.add_argument("--seed", type=int, default=6)
    options = parser.parse_args()
    chosen = [c for c in CHECKS if c.name.startswith(tuple(options.names) or "")]
    if not chosen:
        parser.error("the checks are " + ", ".join(c.name for c in CHECKS))
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), options.shapes, options.seed)
        for check in chosen:
            if check.simd == 512 and "avx512f" not in Path("/proc/cpuinfo").read_text():
                print(f"{check.name}: skipped, since this CPU has no AVX-512")
                continue
            try:
                python = python_for(check, options.environments)
                compared, failures = compare(check, python, Path(scratch))
            except (OSError, RuntimeError) as failure:
                compared, failures = 0, [str(failure)]
            verdict = "FAILED" if failures else f"{compared} results have the same bits"
            print(f"{check.name}: {verdict}", *failures, sep="\n  ", flush=True)
            passed = passed and not failures
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
