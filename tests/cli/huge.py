"""Inputs of more than 2^32 elements. CTest runs only `test_a_pipe`.

    SUMSCOPE=build/release/bin/sumscope python3 -m pytest -s tests/cli/huge.py

The files are sparse, and take no room on the disk. With -s, each run prints its peak memory.
"""

import fcntl
import json
import os
import resource
import shutil
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, exactly, nearest, run, strategies
from processes import limited

ROWS, COLUMNS = 2**16 + 1, 2**16
COUNT = ROWS * COLUMNS
PLACES = [0, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32, 2**32 + 1, COUNT - 1]
# Powers of two, so that the sum shows which were counted, and no order of additions rounds.
VALUES = {place: 2**k for k, place in enumerate(PLACES)}
TOTAL = sum(VALUES.values())
BOTH = strategies("exact", "fixed")
MIB = 2**20


def npy_header(shape):
    text = f"{{'descr': '<f2', 'fortran_order': False, 'shape': {shape}, }}".ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode()


def safetensors_header():
    text = json.dumps({"x": {"dtype": "F16", "shape": [COUNT], "data_offsets": [0, 2 * COUNT]}})
    return struct.pack("<Q", 120) + text.ljust(120).encode()


def write(path, header, values=VALUES):
    """Returns the path. A file that is there keeps its pages, which saves the kernel's time."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT), "r+b") as file:
        file.write(header)
        for place, value in values.items():
            file.seek(len(header) + 2 * place)
            file.write(struct.pack("<e", value))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("huge")
    yield made
    shutil.rmtree(made)


@pytest.fixture
def npy(folder):
    return write(folder / "x", npy_header((ROWS, COLUMNS)))


def measured(*args, most=128 * MIB, status=0, program=(PROGRAM,), **options):
    """The JSON of a run that stays under `most` resident bytes."""
    with tempfile.NamedTemporaryFile("r") as usage:
        words = ["time", "-o", usage.name, "-f", "%U %S %M", *program, *args, "--json"]
        done = subprocess.run(list(map(str, words)), capture_output=True, **options)
        user, system, peak = map(float, usage.read().split()[-3:])
    assert done.returncode == status, done.stderr
    print(f"\n{peak / 1024:.0f} MiB, {user + system:.1f} CPU seconds:", *args)
    assert peak * 1024 < most
    return json.loads(done.stdout)


def results(report):
    (entry,) = report["inputs"]
    assert entry["count"] == COUNT
    return [exactly(r["hex"]) for r in entry["results"]]


def test_the_exact_sum_of_a_npy_file(npy):
    assert results(measured("sum", npy, "--at", "threads=1")) == [TOTAL]


def test_a_mean_on_threads(npy):
    report = measured("sum", npy, *BOTH, "--op", "mean", "--round-to", "f64", "--at", "threads=3")
    assert results(report) == [nearest(Fraction(TOTAL, COUNT), "f64")] * 2


def test_safetensors(folder):
    assert results(measured("sum", write(folder / "x", safetensors_header()), *BOTH)) == [TOTAL] * 2


def test_raw(folder):
    path = write(folder / "raw", b"")
    report = measured("sum", path, "--format", "raw", "--dtype", "f16", *BOTH)
    path.unlink()
    assert results(report) == [TOTAL] * 2


def test_a_pipe():
    """With no file, the kernel need not fill 8 GiB of its cache with zeros."""
    outlet, inlet = os.pipe()
    fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, MIB)

    def feed():
        zeros, done = memoryview(bytes(MIB)), 0
        with open(inlet, "wb") as pipe:
            pipe.write(npy_header((COUNT,)))
            for place, value in VALUES.items():
                for left in range(2 * (place - done), 0, -MIB):
                    pipe.write(zeros[:left])
                pipe.write(struct.pack("<e", value))
                done = place + 1

    with ThreadPoolExecutor() as pool, open(outlet, "rb") as source:
        pool.submit(feed)
        report = measured("sum", "-", *BOTH, stdin=source)
    assert results(report) == [TOTAL] * 2


@pytest.mark.parametrize(("axis", "columns"), [(0, 256), (1, COLUMNS)])
def test_an_axis(folder, axis, columns):
    npy = write(folder / "x", npy_header((COUNT // columns, columns)))
    expected = [0] * (columns, COUNT // columns)[axis]
    for place, value in VALUES.items():
        expected[divmod(place, columns)[1 - axis]] += value
    # The file's pages count as resident here, so the limit is on the program's own memory.
    own = limited(resource.RLIMIT_DATA, 256 * MIB)
    args = ["--axis", axis, "--at", "threads=2"]
    report = measured("sum", npy, *args, *BOTH, most=2 * COUNT + 128 * MIB, preexec_fn=own)
    found = [list(map(exactly, r["hex"])) for r in report["inputs"][0]["results"]]
    assert found == [expected] * 2


def test_fingerprint(npy):
    (tensor,) = measured("fingerprint", npy)["tensors"]
    assert (tensor["count"], tensor["exact"]) == (COUNT, str(TOTAL))


def test_diff(npy, folder):
    changed = VALUES | {2**32 + 1: VALUES[2**32 + 1] * (1 + 2**-10), 2**32 + 7: 2**-24}
    other = write(folder / "y", npy_header((ROWS, COLUMNS)), changed)
    report = measured("diff", npy, other, status=1)
    other.unlink()
    assert (report["count"], report["differing"], report["max_ulps"]) == (COUNT, 2, 1)
    assert report["tensors"][0]["first"]["coordinates"] == [ROWS - 1, 1]


@pytest.mark.parametrize("ranks", [1, 3])
def test_mpi(npy, ranks):
    program = Path(PROGRAM).with_name("sumscope-mpi")
    if not program.exists():
        pytest.skip("sumscope-mpi is not built")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks, program]
    assert results(measured("sum", npy, program=launcher)) == [TOTAL]


def test_dense_data_from_generate():
    """The oracle counts each of the 65,536 codes on their way through."""
    spec = ["generate", f"uniform,n={COUNT}", "--dtype", "f16", "--format", "raw"]
    codes = np.zeros(2**16, np.int64)
    args = ["sum", "-", "--format", "raw", "--dtype", "f16", "--round-to", "f64", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([PROGRAM, *spec], stdout=subprocess.PIPE) as source,
        subprocess.Popen([PROGRAM, *args], **pipes) as summing,
    ):
        while piece := source.stdout.read(MIB):
            codes += np.bincount(np.frombuffer(piece, np.uint16), minlength=2**16)
            summing.stdin.write(piece)
        status = Path(f"/proc/{summing.pid}/status").read_text()
        report = json.loads(summing.communicate()[0])
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    truth = sum(Fraction(float(values[i])) * int(codes[i]) for i in np.flatnonzero(codes))
    assert results(report) == [nearest(truth, "f64")]
    peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
    print(f"\n{peak // MIB} MiB: dense data, whose sum is {float(truth)}")
    assert peak < 128 * MIB


COPIERS = [
    "analyze",
    "advise",
    "sweep --over shuffle=0..1 --strategy naive",
    "sum --strategy sorted",
]


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        (command, limit)
        for command in COPIERS
        for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    ]
    + [("explain --value 1", resource.RLIMIT_AS)],
)
def test_what_needs_the_whole_array_says_so(npy, command, limit):
    done = run(*command.split(), npy, status=2, preexec_fn=limited(limit, 256 * MIB))
    assert "not enough memory" in done.stderr or "out of memory" in done.stderr
