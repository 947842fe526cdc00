"""Checks that two builds give the same bits from the generators, `fixed` and `exact`.

    same_bits.py SUMSCOPE OTHER_COMMAND...

The first runs at its default SIMD width. The other, perhaps emulated, runs at each of its own.
"""

import itertools
import json
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# For each type, a spread that reaches its subnormals.
SUBNORMAL = {"f16": "2^-16", "bf16": "2^-128", "f32": "2^-130", "f64": "2^-1030"}
GENERATORS = (
    "uniform",
    "uniform,low=-3,high=1e3",
    "normal",
    "normal,mean=1000",
    "normal,sigma={subnormal}",
    "constant",
    "constant,value=-0",
    "constant,value=inf",
    "constant,value=nan",
    "wide",
    "wide,range=12",
    "sparse",
    "alternating",
    "ramp,step=0.1",
    "ill",
    "ill,cond=inf",
)
# Several blocks of the exact sum, and a ragged end at every width.
ROWS, COLUMNS = 37, 301
OPERATIONS = ("sum", "mean", "var", "std", "dot")

Command = list[str]
Comparison = tuple[str, object, object]


def output(command: Command, *arguments: str) -> bytes:
    done = subprocess.run([*command, *arguments], capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr.decode()}")
    return done.stdout


def generate(command: Command, seed: int) -> dict[str, bytes]:
    arrays = {}
    for dtype, generator in itertools.product(SUBNORMAL, GENERATORS):
        spec = f"{generator.format(subnormal=SUBNORMAL[dtype])},n={ROWS * COLUMNS},seed={seed}"
        arrays[f"{dtype} {generator}"] = output(
            command, "generate", spec, "--dtype", dtype, "--format", "raw"
        )
    return arrays


def write_safetensors(path: Path, arrays: dict[str, bytes]) -> str:
    """One file for all the arrays, since an emulator is slow to start."""
    header, end = {}, 0
    for name, data in arrays.items():
        start, end = end, end + len(data)
        dtype = name.split()[0].upper()
        header[name] = {"dtype": dtype, "shape": [ROWS, COLUMNS], "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + b"".join(arrays.values()))
    return str(path)


def sums(command: Command, arguments: list[str]) -> dict[str, object]:
    strategies = ["--strategy", "fixed", "--strategy", "exact", "--backend", "cpu"]
    report = json.loads(output(command, "sum", *arguments, *strategies, "--json"))
    return {
        f"{result['strategy']} of {array['name']}": result["hex"]
        for array in report["inputs"]
        for result in array["results"]
    }


def compare(first: Command, other: Command, folder: Path) -> Iterator[Comparison]:
    arrays = generate(first, seed=1)
    for name, data in generate(other, seed=1).items():
        yield f"generator {name}", arrays[name], data

    x = write_safetensors(folder / "x.safetensors", arrays)
    y = write_safetensors(folder / "y.safetensors", generate(first, seed=2))
    questions = [
        [x, "--op", operation, *(["--with", y] if operation == "dot" else []), *axis]
        for operation in OPERATIONS
        for axis in ([], ["--axis", "0"], ["--axis", "1"])
    ]
    # Long enough to be shared among threads.
    questions += [["gen:wide,n=800001", "--dtype", dtype] for dtype in SUBNORMAL]

    widths = json.loads(output(other, "sum", "gen:normal,n=1", "--json"))["machine"]["simd"]
    print(f"SIMD widths of the other build: {widths}")
    for question in questions:
        expected = sums(first, question)
        for width in widths:
            found = sums(other, [*question, "--at", f"simd={width},threads=3"])
            for name, bits in expected.items():
                yield f"{name}, {' '.join(question[1:])}, simd={width}", bits, found[name]


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        comparisons = list(compare(sys.argv[1:2], sys.argv[2:], Path(folder)))
    different = [name for name, expected, found in comparisons if expected != found]
    for name in different:
        print(f"differs: {name}")
    print(f"{len(comparisons) - len(different)} of {len(comparisons)} results have the same bits.")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
