"""sumscope-mpi on real ranks. CTest runs this, with the settings in tests/CMakeLists.txt."""

import json
import os
import shlex
import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import document, exactly, nearest, saved, spacing, true_sum

SAMPLES = Path(__file__).parents[1] / "io/samples"


def launch(*groups, status=0, stdin=""):
    """Each group is a number of ranks and their arguments."""
    program = os.environ["SUMSCOPE_MPI"]
    commands = [[program, *map(str, args)] for ranks, *args in groups for _ in range(ranks)]
    words = commands[0]
    if len(groups) > 1:
        # Debian 13's Open MPI 5.0.7 crashes on `mpiexec A : B`, so a shell picks the command.
        cases = "".join(f"{rank}) exec {shlex.join(c)};; " for rank, c in enumerate(commands))
        words = ["sh", "-c", f"case ${{PMIX_RANK-$PMI_RANK}} in {cases}esac"]
    # If the time runs out, mpirun ends its own ranks.
    done = subprocess.run(
        [os.environ["MPIEXEC"], "-n", str(len(commands)), *words],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "MPIEXEC_TIMEOUT": "120"},
    )
    assert done.returncode == status, done.stderr
    return done


def report(ranks, *args, **options):
    return json.loads(launch((ranks, "sum", *args, "--json"), **options).stdout)


def complaint(*groups):
    done = launch(*groups, status=2)
    assert done.stdout == ""
    (line,) = [line for line in done.stderr.splitlines() if line.startswith("sumscope: ")]
    return line


def value_of(entry):
    return exactly(entry["results"][0]["hex"])


def essentials(found):
    keys = ["name", "dtype", "shape", "count", "skipped", "op", "source_type", "rounded"]
    return [[e[key] for key in keys] + [e["results"][0]["hex"]] for e in found["inputs"]]


def spread(shape, dtype="f8"):
    random = np.random.default_rng(1)
    return (random.standard_normal(shape) * 2.0 ** random.integers(-20, 12, shape)).astype(dtype)


def write_safetensors(path, tensors):
    header, data = {}, b""
    for name, (dtype, shape, content) in tensors.items():
        offsets = [len(data), len(data) + len(content)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += content
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_the_true_sum_on_any_number_of_ranks(ranks, tmp_path):
    arrays = {"a": spread((101, 50)), "b": spread(3001, "f4"), "c": spread(700, "f2")}
    arrays |= {"fewer than ranks": spread(2), "none": spread(0)}
    tensors = {k: (f"F{8 * x.itemsize}", x.shape, x.tobytes()) for k, x in arrays.items()}
    tensors["halves of bytes"] = ("F4", [10], bytes([0x22] * 5))
    found = report(ranks, write_safetensors(tmp_path / "x.safetensors", tensors))
    entries = {entry["name"]: entry for entry in found["inputs"]}
    assert found["ranks"] == ranks
    assert value_of(entries["halves of bytes"]) == 10
    for name, x in arrays.items():
        entry = entries[name]
        assert (entry["shape"], entry["count"], entry["read_by"]) == (list(x.shape), x.size, None)
        assert value_of(entry) == nearest(true_sum(x), "f64" if x.itemsize == 8 else "f32")


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_rank_reads_only_its_stretch_of_the_file(order, tmp_path):
    x = spread(6000)
    groups = []
    for rank, mine in enumerate(np.split(np.arange(x.size), 3)):
        copy = np.full_like(x, np.nan)
        copy[mine] = x[mine]
        groups.append(
            (1, "sum", saved(tmp_path, copy.reshape(50, 120, order=order), f"{rank}.npy"))
        )
    assert float(launch(*groups).stdout) == nearest(true_sum(x), "f64")


@pytest.mark.parametrize(
    "args",
    [
        ["be_f4.npy"],
        ["structured.npy"],
        ["all_dtypes.safetensors"],
        ["model.safetensors.index.json"],
        ["layouts_deflated.npz"],
        ["views.pt"],
        ["legacy.pt"],
        ["i8_big.npy"],
        ["gen:normal,shape=1001x301", "--convert", "bf16", "--op", "mean", "--round-to", "f64"],
    ],
    ids=lambda args: args[0],
)
def test_it_agrees_with_one_process(args):
    args = [args[0] if args[0].startswith("gen:") else SAMPLES / args[0], *args[1:]]
    assert essentials(report(3, *args)) == essentials(document("sum", *args))


def test_integers_are_exact_and_missing_values_are_skipped(tmp_path):
    random = np.random.default_rng(1)
    for x in (random.integers(2**63, 2**64, 1000, np.uint64), np.full(1_000_001, 255, np.uint8)):
        x[:300:7] = 9
        path = saved(tmp_path, x)
        assert launch((3, "sum", path)).stdout == f"{sum(x.tolist())}\n"
        args = [path, "--missing", 9, "--op", "mean"]
        found = report(3, *args)
        present = x[x != 9].tolist()
        assert value_of(found["inputs"][0]) == nearest(Fraction(sum(present), len(present)), "f64")
        assert essentials(found) == essentials(document("sum", *args))
    assert "other options" in complaint((1, "sum", path), (1, "sum", path, "--missing", 9))


def test_arrays_under_a_checksum_are_dealt_whole_and_checked(tmp_path):
    path = tmp_path / "x.npz"
    np.savez(path, w1=np.ones(500), b=np.ones(3), w2=np.full(500, 3.0))
    found = report(2, path, "--select", "w*")
    assert [(e["name"], e["read_by"], value_of(e)) for e in found["inputs"]] == [
        ("w1", 0, 500),
        ("w2", 1, 1500),
    ]
    assert "cannot be split" in found["notes"][0]

    path.write_bytes(path.read_bytes().replace(struct.pack("<d", 3), struct.pack("<d", 4), 1))
    message = complaint((3, "sum", path, "--select", "w*"))
    assert message.startswith("sumscope: rank 1: ")
    assert "w2" in message


def test_text_and_pipes_go_to_the_first_rank(tmp_path):
    text = "name,x,y\na,1e100,2\nb,1,\nc,-1e100,3\n"
    (tmp_path / "x.csv").write_text(text)
    done = launch((3, "sum", tmp_path / "x.csv"))
    assert done.stdout.split() == ["x", "1", "y", "5"]
    assert done.stderr.count("text cannot be split") == 1
    found = report(2, "-", "--compare", stdin=text)
    assert [(value_of(e), e["skipped"], e["read_by"]) for e in found["inputs"]] == [
        (1, 0, 0),
        (5, 1, 0),
    ]


def test_what_one_rank_lost_in_reading_is_told(tmp_path):
    found = report(2, saved(tmp_path, np.array([1, 2, 3, 1e6])), "--convert", "f16")
    assert found["inputs"][0]["results"][0]["value"] == "inf"
    assert "rank 1: 'x': 1 of 2 f64 values overflowed" in found["notes"][0]


def test_compare_shows_what_floating_point_loses(tmp_path):
    x = np.array([2**24, 1, 0, 0, 1, 0], "f4")
    found = report(2, saved(tmp_path, x), "--compare")
    (entry,) = found["inputs"]
    theirs = Fraction(float(x[:3].sum() + x[3:].sum()))
    assert exactly(entry["mpi_allreduce"]["hex"]) == theirs != value_of(entry) == true_sum(x)
    assert entry["mpi_allreduce"]["error_ulp"] == (theirs - true_sum(x)) / spacing(theirs, "f32")
    times = [time for way in found["price"].values() for time in way.values()]
    assert len(times) == 4
    assert min(times) > 0
    text = launch((2, "sum", tmp_path / "x.npy", "--compare")).stdout
    assert text.splitlines()[1].split() == ["x", "6", "16777218", "16777216", "-1"]
    assert "differs from the exact result in 1 of 1 array" in text


def test_one_rank_that_cannot_read_fails_the_job(tmp_path):
    good = saved(tmp_path, np.ones(1000))
    cut = tmp_path / "cut.npy"
    cut.write_bytes(good.read_bytes()[:-8])
    other = saved(tmp_path, np.ones(999), "other.npy")
    for last, words in [
        ([tmp_path / "missing.npy"], "rank 2: cannot open"),
        ([cut], "truncated"),
        ([other], "rank 2 finds other arrays"),
        ([good, "--compare"], "rank 2 was given other options"),
        ([good, "--op", "var"], "rank 2: --op must be sum or mean"),
    ]:
        assert words in complaint((2, "sum", good), (1, "sum", *last))


def test_what_all_ranks_would_say_is_said_once(tmp_path):
    assert complaint((3, "sum", tmp_path / "missing.npy")).startswith("sumscope: cannot open")
    assert launch((2, "sum", "--help")).stdout.count("Usage: sumscope-mpi sum") == 1


def test_rank_0_writes_a_file_whole_or_says_why_not(tmp_path):
    data, out = saved(tmp_path, np.arange(5.0)), tmp_path / "out"
    assert launch((2, "sum", data, "-o", out)).stdout == ""
    assert "cannot open" in complaint((2, "sum", tmp_path / "lost.npy", "-o", out))
    assert out.read_text() == "10\n"
    assert "'/dev/full': No space left" in complaint((2, "sum", data, "-o", "/dev/full"))
    assert "is an input" in complaint((2, "sum", data, "-o", data))
    assert sorted(os.listdir(tmp_path)) == ["out", "x.npy"]
