"""sumscope sweep, against Python's fractions and against sumscope sum."""

import csv
import io
import itertools
import json
import os
import pty
import select
import signal
import statistics
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from harness import PROGRAM, document, exactly, run, saved, spacing, strategies, true_sum

DATA = np.random.default_rng(1).standard_normal(3000).astype(np.float32)
SMALL = "gen:normal,n=1000"


def over(*texts):
    return [word for text in texts for word in ("--over", text)]


def sweep(*args, **options):
    (only,) = document("sweep", *args, "--no-timing", **options)["inputs"]
    return only


def summary(entry, name):
    return next(s for s in entry["summary"] if s["strategy"].split(":")[0] == name)


def rows(entry, name):
    return [r for r in entry["results"] if r["strategy"].split(":")[0] == name]


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_every_cell_has_a_row_with_the_bits_that_sum_gives(tmp_path):
    path = saved(tmp_path, DATA)
    chosen = strategies("simd", "fixed", "cub")
    entry = sweep(path, *over("offset=0,67", "simd=128,2048", "shuffle=3,0"), *chosen)
    cells = list(itertools.product([0, 67], [128, 2048], [3, 0]))
    for i, (offset, simd, shuffle) in enumerate(cells):
        at = f"offset={offset},simd={simd},shuffle={shuffle}"
        (alone,) = document("sum", path, "--at", at, *chosen)["inputs"]
        for swept, single in zip(entry["results"][i :: len(cells)], alone["results"], strict=True):
            for key in ("strategy", "conditions", "hex", "backend"):
                assert swept[key] == single[key]
            assert abs(exactly(swept["hex"]) - true_sum(DATA)) <= swept["bound"]


@pytest.mark.parametrize("op", ["sum", "mean"])
def test_the_summary_agrees_with_fractions(tmp_path, op):
    entry = sweep(
        saved(tmp_path, DATA),
        *over("run=0..199"),
        "--op",
        op,
        *strategies("gpu-atomic"),
        "--backend",
        "model",
    )
    truth = true_sum(DATA) / (len(DATA) if op == "mean" else 1)
    errors = [(exactly(r["hex"]) - truth) / spacing(truth, "f32") for r in entry["results"]]
    (s,) = entry["summary"]
    assert (s["rows"], s["runs"], s["simulated_runs"]) == (200, 200, 200)
    assert s["distinct"] == len(set(errors)) > 5
    assert s["range_ulp"] == max(errors) - min(errors)
    assert s["std_ulp"] == pytest.approx(statistics.pstdev(errors), rel=1e-12)
    assert s["worst_error_ulp"] == float(max(errors, key=abs))
    texts = [r["value"].ljust(20, "0") for r in entry["results"]]
    shared = texts[0][: next(i for i in range(20) if len({t[i] for t in texts}) > 1)]
    assert s["stable"].rstrip("?") == shared
    assert s["stable_digits"] == len(shared.lstrip("-0.").replace(".", ""))
    assert s["moved_by"] == ["run"]
    for r in entry["results"][::50]:
        at = f"run={r['conditions']['run']}"
        alone = run(
            "sum",
            tmp_path / "x.npy",
            "--op",
            op,
            "--at",
            at,
            *strategies("gpu-atomic"),
            "--backend",
            "model",
        )
        assert alone.stdout.strip() == r["value"]


def test_luck_is_kept_apart_from_a_guarantee_and_copies_are_not_runs():
    args = [
        "gen:constant,value=1,n=100",
        *over("offset=0..3", "ranks=2,4"),
        *strategies("simd", "naive"),
    ]
    (entry,) = document("sweep", *args)["inputs"]
    lucky = summary(entry, "simd")
    assert (lucky["distinct"], lucky["rows"], lucky["runs"], lucky["guaranteed"]) == (
        1,
        8,
        4,
        False,
    )
    assert lucky["effects"] == {"offset": "not_seen", "ranks": "not_sharded"}
    assert lucky["verdict"].startswith("no variation seen in 4 runs")
    assert summary(entry, "naive")["effects"]["offset"] == "guaranteed"
    for r in entry["results"]:
        assert r.get("reused", False) == (r["conditions"]["ranks"] == 4)
        assert (r["ns_per_element"] is None) == r.get("reused", False)


def test_only_kernels_are_timed():
    (entry,) = document("sweep", SMALL, *over("simd=0,2048"), *strategies("simd"))["inputs"]
    real, simulated = entry["results"]
    assert (real["backend"], simulated["backend"]) == ("cpu", "model")
    assert real["ns_per_element"] > 0
    assert real["timing"]["samples"] >= 3
    assert real["timing"]["noisy"] == (real["timing"]["spread"] > 0.1)
    assert simulated["ns_per_element"] is None
    assert "timing" not in simulated


def test_a_small_budget_leaves_rows_untimed_and_says_so():
    done = document(
        "sweep",
        SMALL,
        *over("offset=0..9"),
        *strategies("simd", "naive"),
        "--timing-seconds",
        "1e-9",
    )
    timed = [r for r in done["inputs"][0]["results"] if r["ns_per_element"]]
    assert [r["conditions"]["offset"] for r in timed] == [0, 0]
    assert "18 kernel settings untimed" in done["notes"][0]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["run=3..6"], [3, 4, 5, 6]),
        (["run=9,1..3,2^4,1e2,2"], [9, 1, 2, 3, 16, 100]),
        (["run=0..10:5", "run=7"], [0, 5, 10, 7]),
        (["run=18446744073709551614..18446744073709551615"], [2**64 - 2, 2**64 - 1]),
        (["grid=2^3..2^6*2"], [8, 16, 32, 64]),
        (["n=1e1..5e3x10"], [10, 100, 1000]),
        (["simd=0..512"], [0, 128, 256, 512]),
        (["cond=1e2..1e5,inf"], ["100", "1000", "1e4", "1e5", "inf"]),
        (["cond=2^4..1e9*1e3"], ["16", "1.6e4", "1.6e7"]),
    ],
)
def test_lists_and_ranges(texts, expected):
    done = document("sweep", "gen:ill,n=100", *over(*texts), *strategies("naive"), "--no-timing")
    assert list(done["over"].values()) == [expected]
    assert sum(len(entry["results"]) for entry in done["inputs"]) == len(expected)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (f"{SMALL} --over offset", "NAME=VALUES"),
        (f"{SMALL} --over colour=1", "n and cond"),
        (f"{SMALL} --over offset=5..1", "upwards"),
        (f"{SMALL} --over offset=1..5:0", "step"),
        (f"{SMALL} --over offset=0..8*2", "factor"),
        (f"{SMALL} --over offset=1,,2", "whole number"),
        (f"{SMALL} --over offset=1,simd=128", "of its own"),
        (f"{SMALL} --over threads=0..4", "threads must be"),
        (f"{SMALL} --over offset=1,2 --at offset=3", "both"),
        (f"{SMALL} --over cond=10", "gen:ill"),
        ("gen:ill --over cond=10,1e300", "cond"),
        ("- --over n=10", "generator"),
        (f"{SMALL} --over simd=0,2048 --backend cpu", "2048-bit"),
        (f"{SMALL} --json --csv", "--csv FILE"),
        (f"{SMALL} --axis 3", "--axis 3"),
        ("--csv", "INPUT"),
        (f"{SMALL} --over run=0..18446744073709551615", "1.84e+19 values"),
        (
            "- --over run=1..1e6 --over shuffle=1..1e6 --over grid=1..1e6 --over ranks=1..1e6",
            "1e+24 cells",
        ),
        ("gen:normal,n=1e9 --over shuffle=1..1e4 --strategy naive", "5e+13 additions"),
        ("gen:normal,n=1e6 --over shuffle=1..1e5 --strategy sorted", "2.4e+12 additions"),
        ("gen:normal --over n=1,2^60 --strategy naive", "1.15e+18 additions"),
        ("gen:normal,shape=1e6x2 --axis 1 --over run=1..1e3 --strategy naive", "1e+09 results"),
    ],
)
def test_refusals(args, words):
    done = run("sweep", *args.split(), status=2)
    assert words in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("--over ranks=2,4", {"allreduce-ring", "allreduce-tree"}),
        ("--over run=0,1 --at threads=2", {"gpu-atomic", "gpu-block-atomic"}),
        ("--over run=0,1 --at threads=3 --backend cpu", {"threads-atomic"}),
    ],
)
def test_default_strategies_are_those_that_can_move(args, expected):
    assert {s["strategy"] for s in sweep(SMALL, *args.split())["summary"]} == expected | {
        "fixed",
        "exact",
    }


def test_without_over_it_shuffles():
    entry = sweep(SMALL)
    assert summary(entry, "naive")["moved_by"] == ["shuffle"]
    assert (summary(entry, "exact")["runs"], summary(entry, "exact")["guaranteed"]) == (32, True)


def test_each_length_and_condition_number_is_an_input():
    done = document(
        "sweep", "gen:ill,n=5,seed=7", *over("cond=1e2,1e6", "n=100,200"), *strategies("naive")
    )
    assert [(e["count"], e["cond"]) for e in done["inputs"]] == list(
        itertools.product([100, 200], ["100", "1e6"])
    )
    for entry in done["inputs"]:
        alone = run(
            "sum", f"gen:ill,seed=7,n={entry['count']},cond={entry['cond']}", *strategies("naive")
        )
        assert alone.stdout.strip() == entry["results"][0]["value"]


def test_an_axis_compares_every_slice(tmp_path):
    x = DATA.reshape(600, 5) * np.float32([1, 1e-6, 0, 1e6, 1])
    entry = sweep(saved(tmp_path, x), "--axis", "0", *over("shuffle=0..19"), *strategies("naive"))
    results = [[exactly(h) for h in r["hex"]] for r in entry["results"]]
    ranges = [
        (max(column) - min(column)) / spacing(true_sum(x[:, i]) or Fraction(1), "f32")
        for i, column in enumerate(zip(*results, strict=True))
    ]
    (s,) = entry["summary"]
    assert s["distinct"] == len(set(map(tuple, results)))
    assert (s["range_ulp"], s["slice"]) == (max(ranges), ranges.index(max(ranges)))


@pytest.mark.parametrize(
    ("values", "distinct", "extent"),
    [
        ([], 1, "0"),
        ([1, np.nan, 2], 1, "0"),
        ([3e38, 3e38, -3e38], 2, "inf"),
        ([1e9, 1, -1e9, -1], 3, "2"),
    ],
)
def test_results_without_ulps(tmp_path, values, distinct, extent):
    args = [
        saved(tmp_path, np.float32(values)),
        *over("shuffle=0..99", "offset=0,1"),
        *strategies("naive"),
    ]
    (s,) = sweep(*args)["summary"]
    assert (s["distinct"], s["range"], s["range_ulp"]) == (distinct, extent, None)
    assert len(table(run("sweep", *args, "--csv").stdout)) == 200
    assert "naive" in run("sweep", *args).stdout


def test_csv_has_the_rows_of_the_json_and_keeps_names_as_text(tmp_path):
    names = ["=1+1", "-x", "@a", "007", 'a,"b"\nc', "plain"]
    np.savez(tmp_path / "x.npz", **dict.fromkeys(names, -abs(DATA)))
    args = [tmp_path / "x.npz", *over("offset=0..2"), *strategies("simd", "cub")]
    done = document("sweep", *args, "--csv", tmp_path / "out.csv")
    lines = table((tmp_path / "out.csv").read_bytes().decode())
    assert [line["name"] for line in lines[::6]] == ["'" + n for n in names[:4]] + names[4:]
    results = [r for entry in done["inputs"] for r in entry["results"]]
    for line, r in zip(lines, results, strict=True):
        assert float(line["value"]) < 0
        assert [line[k] for k in ("strategy", "hex", "backend")] == [
            r["strategy"],
            r["hex"],
            r["backend"],
        ]
        assert int(line["offset"]) == r["conditions"]["offset"]
        assert float(line["error_ulp"]) == r["error_ulp"]
        assert float(line["ns_per_element"] or 0) == (r["ns_per_element"] or 0)
        assert (line["machine_cpu"], line["complete"]) == (done["machine"]["cpu"], "true")
    assert {"machine_" + key for key in done["machine"]} <= set(lines[0])


def test_output_files(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("1\n2\n")
    assert table(run("sweep", "--csv", data).stdout)[0]["value"] == "3"
    run("sweep", data, "-o", tmp_path / "a.json", "--axis", "9", status=2)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["1\n2\n"]
    assert "What moved" in run("sweep", data, "-o", tmp_path / "a.json").stdout
    assert json.loads((tmp_path / "a.json").read_text())["complete"]


def read_until(descriptor, wanted):
    shown = b""
    while wanted not in shown:
        assert select.select([descriptor], [], [], 120)[0]
        shown += os.read(descriptor, 4096)
    return shown


def test_ctrl_c_keeps_the_finished_rows(tmp_path):
    ours, theirs = pty.openpty()
    args = [
        "gen:normal,n=1e6",
        *over("shuffle=1..2e4"),
        *strategies("exact", "sorted"),
        "-o",
        tmp_path / "x.json",
    ]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [PROGRAM, "sweep", *args], stdout=subprocess.PIPE, stderr=theirs, env=env
    ) as process:
        try:
            read_until(ours, b"sorted")
            process.send_signal(signal.SIGINT)
            assert b"INCOMPLETE" in process.communicate(timeout=120)[0]
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
    done = json.loads((tmp_path / "x.json").read_text())
    assert (process.returncode, done["complete"]) == (130, False)
    seeds = [r["conditions"]["shuffle"] for r in rows(done["inputs"][0], "exact")]
    assert seeds == list(range(1, len(seeds) + 1)) != []


@pytest.mark.parametrize(
    "args",
    [
        "gen:normal,n=999 --over offset=0..15 --over simd=128,256,2048",
        "gen:wide,n=999 --dtype f64 --over run=0..49 --over grid=1..3",
        "gen:normal,n=999 --over grid=1..300 --over block=1..40 --strategy gpu-two-pass",
        "gen:ill --over n=10..1000*10 --over cond=1e2..1e12*100,inf --over ranks=2,3",
        "gen:normal,shape=40x50 --axis 0 --over shuffle=0..9",
    ],
)
def test_piped_text_is_plain_and_fits_the_page(args):
    text = run("sweep", *args.split(), "--timing-seconds", "0.1").stdout
    assert text.isascii()
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100


def test_the_heat_map_shows_each_error():
    args = [SMALL, *over("offset=0..3", "simd=0,2048"), *strategies("simd")]
    lines = run("sweep", *args).stdout.split("simd \\ offset")[1].splitlines()
    shown = [float(word) for line in lines[1:3] for word in line.split()[1:]]
    errors = [r["error_ulp"] for r in sweep(*args)["results"]]
    assert shown == pytest.approx(errors[0::2] + errors[1::2], rel=0.05)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_is_for_terminals_that_want_it(no_color, coloured):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    with subprocess.Popen([PROGRAM, "sweep", SMALL, *over("ranks=1..4")], stdout=theirs, env=env):
        assert (b"\x1b[48;5;" in read_until(ours, b"not timed")) == coloured
    os.close(ours)
    os.close(theirs)


def test_only_a_sum_that_merges_exactly_is_guaranteed_across_ranks(tmp_path):
    def total(ranks):
        shards = (saved(tmp_path, shard) for shard in np.array_split(DATA, ranks))
        return sum(np.float32(run("sum", s, *strategies("fixed")).stdout) for s in shards)

    assert len({total(ranks) for ranks in (1, 2, 3, 5)}) > 1
    asked = (saved(tmp_path, DATA), *over("ranks=1,2,3,5"))
    entry = sweep(*asked, *strategies("fixed", "sorted", "exact"))
    assert [s["guaranteed"] for s in entry["summary"]] == [False, False, True]
    assert summary(entry, "fixed")["verdict"].startswith("no guarantee across ranks")
    assert "merge their accumulators" in summary(entry, "exact")["verdict"]
    assert not sweep(*asked, "--op", "var", *strategies("exact"))["summary"][0]["guaranteed"]


def test_strategies_of_different_types_share_one_unit():
    asked = ("gen:uniform,n=768", "--dtype", "bf16", *over("ranks=1,2,8"))
    entry = sweep(*asked)
    ring = summary(entry, "allreduce-ring")
    ulp = spacing(Fraction(entry["exact"]), "f32")
    expected = [float(Fraction(ring[key]) / ulp) for key in ("range", "worst_error")]
    assert list(ring["compared"].values()) == pytest.approx(expected)
    lines = run("sweep", *asked, "--no-timing").stdout.splitlines()
    shown = next(line for line in lines if line.startswith("allreduce-ring")).split()
    assert [float(shown[4]), float(shown[6])] == pytest.approx(expected, rel=0.05)
    on_one_rank = [line for line in lines if "allreduce-ring *" in line][-1].split()[2]
    assert on_one_rank == shown[6]
