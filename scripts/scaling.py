#!/usr/bin/python3
"""Prints each command's CPU time and peak memory at a usual size and at ten times that.

    scaling.py [--program PATH] [--repeats N] [--targets | WORD...]

With words, it runs only the cases whose titles hold one of them. With --targets, it holds the
studies to their targets instead, and exits 1 if one is missed. It needs NumPy, GNU time, and 1 GB
in TMPDIR.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Writes the input of some size into a folder, and returns what stands for it in the command.
Maker = Callable[[Path, int], str]


def normal(count: int, nudged: bool = False) -> NDArray[np.float32]:
    x = np.random.default_rng(1).standard_normal(count, np.float32)
    return (x.view(np.uint32) + np.uint32(nudged)).view(np.float32)


def write_tensors(path: Path, x: NDArray[np.float32], count: int) -> None:
    size = x.nbytes // count
    form = {"dtype": "F32", "shape": [size // 4]}
    header = json.dumps(
        {f"layer{i}.w": form | {"data_offsets": [i * size, (i + 1) * size]} for i in range(count)}
    ).encode()
    header += b" " * (-len(header) % 8)
    path.write_bytes(len(header).to_bytes(8, "little") + header + x.tobytes())


def write_table(path: Path, x: NDArray[np.float32], columns: int) -> None:
    """Repeats a thousand rows, since Python prints numbers slowly."""
    rows = x.reshape(-1, columns)
    lines = "".join(",".join(f"{v:.7g}" for v in row) + "\n" for row in rows[:1000].tolist())
    with path.open("w") as file:
        file.write(",".join(f"c{i}" for i in range(columns)) + "\n")
        file.writelines([lines] * max(len(rows) // 1000, 1))


def one(suffix: str, write: Callable[[Path, int, bool], object]) -> Maker:
    def make(folder: Path, n: int) -> str:
        write(folder / f"a{suffix}", n, False)
        return f"a{suffix}"

    return make


def two(suffix: str, write: Callable[[Path, int, bool], object]) -> Maker:
    """The second is one ulp from the first in every value."""

    def make(folder: Path, n: int) -> str:
        write(folder / f"b{suffix}", n, True)
        return f"{one(suffix, write)(folder, n)} b{suffix}"

    return make


def vector(path: Path, n: int, nudged: bool) -> None:
    np.save(path, normal(n, nudged))


def matrix(path: Path, n: int, nudged: bool) -> None:
    np.save(path, normal(100 * n, nudged).reshape(n, 100))


def compressed(path: Path, n: int, nudged: bool) -> None:
    np.savez_compressed(path, x=np.resize(normal(1000, nudged), n))


def tensors(path: Path, n: int, nudged: bool) -> None:
    write_tensors(path, normal(256 * n, nudged), n)


def members(path: Path, n: int, nudged: bool) -> None:
    np.savez_compressed(path, *normal(256 * n, nudged).reshape(n, 256))


def long_table(path: Path, n: int, nudged: bool) -> None:
    write_table(path, normal(4 * n, nudged), 4)


def wide_table(path: Path, n: int, nudged: bool) -> None:
    write_table(path, normal(100 * n, nudged), n)


def large_table(path: Path, n: int, nudged: bool) -> None:
    write_table(path, normal(10_000 * n, nudged), n)


def checkpoints(path: Path, n: int, nudged: bool) -> None:
    """The two runs name their files differently, and part halfway."""
    path.mkdir()
    for step in range(n):
        x = normal(1024, nudged and 2 * step >= n) + np.float32(step / n / 100)
        write_tensors(path / f"{path.name}_step{step}.safetensors", x, 4)


def number(_folder: Path, n: int) -> str:
    return str(n)


@dataclass(frozen=True)
class Case:
    title: str
    command: str  # {} stands for what `make` returns
    make: Maker
    usual: int
    unit: str
    status: int = 0


NPY, NPZ, MATRIX = one(".npy", vector), one(".npz", compressed), one(".npy", matrix)
TENSORS, MEMBERS = one(".safetensors", tensors), one(".npz", members)
LONG, WIDE, LARGE = (one(".csv", write) for write in (long_table, wide_table, large_table))
RUNS = "sweep gen:normal,n=100 --strategy gpu-block-atomic --no-timing --over run=1..{}"
GRID = "sweep gen:normal,n=100 --strategy simd --no-timing --over offset=0..9 --over shuffle=1..{}"

CASES = [
    Case("`sum`, .npy", "sum {}", NPY, 10**7, "values"),
    Case("`sum`, compressed .npz", "sum {}", NPZ, 10**7, "values"),
    Case("`sum`, CSV", "sum {}", LONG, 200_000, "rows"),
    Case("`sum`, CSV", "sum {}", WIDE, 2000, "columns"),
    Case("`sum --strategy naive`, CSV", "sum {} --strategy naive", WIDE, 2000, "columns"),
    Case("`sum`, safetensors", "sum {}", TENSORS, 5000, "tensors"),
    Case("`sum`, compressed .npz", "sum {}", MEMBERS, 1000, "tensors"),
    Case(
        "`sum --strategy gpu-two-pass`", "sum {} --strategy gpu-two-pass", TENSORS, 500, "tensors"
    ),
    Case("`sum --axis 1`", "sum {} --axis 1", MATRIX, 10**5, "slices"),
    Case("`sum --axis 0`", "sum {} --axis 0", MATRIX, 10**5, "rows"),
    Case("`sum --strategy naive`, .npy", "sum {} --strategy naive", NPY, 10**7, "values"),
    Case("`analyze`", "analyze {}", NPY, 10**7, "values"),
    Case("`analyze --thorough`", "analyze {} --thorough", NPY, 10**6, "values"),
    Case("`analyze`", "analyze {}", TENSORS, 20, "tensors"),
    Case("`analyze --axis 1`", "analyze {} --axis 1", MATRIX, 1000, "slices"),
    Case("`sweep` with no options", "sweep {}", NPY, 10**6, "values"),
    Case("`sweep`", "sweep {} --over offset=0..15 --no-timing", NPY, 10**6, "values"),
    Case("`sweep`", "sweep {} --over offset=0..15 --no-timing", TENSORS, 100, "tensors"),
    Case("`sweep`", RUNS, number, 5000, "runs"),
    Case("`sweep --csv`", GRID + " --csv", number, 500, "shuffles at 10 offsets"),
    Case("`advise`", "advise {} --max-ulp 2", NPY, 10**7, "values"),
    Case("`advise --thorough`", "advise {} --max-ulp 2 --thorough", NPY, 10**6, "values"),
    Case("`advise`", "advise {} --max-ulp 2", TENSORS, 100, "tensors"),
    Case("`explain`", "explain {} --value 0.123456", NPY, 10**5, "values", 1),
    Case("`fingerprint`, .npy", "fingerprint {}", NPY, 10**7, "values"),
    Case("`fingerprint`, safetensors", "fingerprint {}", TENSORS, 5000, "tensors"),
    Case("`fingerprint`, CSV", "fingerprint {}", LARGE, 100, "columns of 10,000"),
    Case("`diff`, .npy", "diff {}", two(".npy", vector), 10**7, "values", 1),
    Case("`diff`, safetensors", "diff {}", two(".safetensors", tensors), 5000, "tensors", 1),
    Case("`diff`, CSV", "diff {}", two(".csv", wide_table), 2000, "columns", 1),
    Case("`diff`, folders", "diff {}", two("", checkpoints), 1000, "checkpoints", 1),
    Case("`generate`, .npy", "generate normal,n={} -o x.npy", number, 10**7, "values"),
    Case("`generate`, text", "generate normal,n={} -o x.txt", number, 10**6, "values"),
]


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(program: Path, case: Case, size: int, repeats: int) -> tuple[float, float]:
    """The least CPU seconds and the greatest peak of resident MiB."""
    with tempfile.TemporaryDirectory() as folder:
        words = case.command.format(case.make(Path(folder), size)).split()
        seconds, peaks = [], []
        for _ in range(repeats):
            before = children_seconds()
            # A child of this process would count Python's memory as its own first peak.
            done = subprocess.run(
                ["time", "--format=%M", str(program), *words],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            if done.returncode != case.status:
                raise SystemExit(f"sumscope {' '.join(words)}: {done.stderr}")
            seconds.append(children_seconds() - before)
            peaks.append(int(done.stderr.split()[-1]) / 1024)
    return min(seconds), max(peaks)


def check_targets(program: Path, repeats: int) -> bool:
    def cost(command: str, make: Maker = NPY, size: int = 10**8) -> tuple[float, float]:
        return measure(program, Case("", command, make, size, ""), size, repeats)

    naive, _ = cost("sum {} --strategy naive")
    data = 4 * 10**8 / 2**20
    rows = []
    for name, options in [("analyze", ""), ("advise", ""), ("advise", " --max-ulp 2")]:
        seconds, peak = cost(f"{name} {{}}{options}")
        title = f"`{name}{options}`, 10^8 values"
        rows.append((f"{title}: {seconds:.2f} s", seconds / naive, 50.0, f"× {naive:.3f} s"))
        rows.append((f"{title}: {peak:.0f} MiB", peak / data, 2.0, "× the data"))
    for options in ["", " --max-ulp 2"]:
        seconds, _ = cost("advise {}" + options, TENSORS, 1000)
        rows.append((f"`advise{options}`, 1,000 tensors", seconds, 2.5, "s"))
    print("| Command | Measured | Target | |\n| --- | ---: | ---: | --- |")
    for title, found, most, unit in rows:
        print(
            f"| {title} | {found:.1f} {unit} | {most:g} | {'met' if found <= most else 'missed'} |"
        )
    return all(found <= most for _, found, most, _ in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default = Path(__file__).parents[1] / "build/release/bin/sumscope"
    parser.add_argument("--program", type=Path, default=default)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--targets", action="store_true")
    parser.add_argument("words", nargs="*")
    asked = parser.parse_args()
    if asked.targets:
        raise SystemExit(0 if check_targets(asked.program.resolve(), asked.repeats) else 1)
    print("| Command | Usual size | CPU seconds | At ten times | Ratio ", end="")
    print("| Peak MiB | At ten times | Ratio |\n| --- | --- |" + " ---: |" * 6)
    for case in CASES:
        title = f"{case.title} | {case.usual:,} {case.unit}"
        if asked.words and not any(word in title for word in asked.words):
            continue
        (time, peak), (later, higher) = (
            measure(asked.program.resolve(), case, size, asked.repeats)
            for size in (case.usual, 10 * case.usual)
        )
        print(f"| {title} | {time:.2f} | {later:.2f} | {later / time:.1f} ", end="")
        print(f"| {peak:.0f} | {higher:.0f} | {higher / peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
