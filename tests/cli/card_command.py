"""tests/card/prove.py, with the programs for the interpreter and with stand-ins that fail."""

import json
import os
import subprocess
import sys
from pathlib import Path
from select import select

import pytest
from harness import document

CARD = Path(__file__).resolve().parents[1] / "card"
BUILD = Path(os.environ["SUMSCOPE"]).parents[1]


def prove(build, out, *words):
    """The exit status, and each step's fault."""
    command = [sys.executable, CARD / "prove.py", "--interpreter", build, "-o", out, *words]
    status = subprocess.run(command, capture_output=True).returncode
    lines = map(json.loads, (out / "steps.jsonl").read_text().splitlines())
    return status, {line["step"]: line["fault"] for line in lines}


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    out = tmp_path_factory.mktemp("rehearsal")
    return out, prove(BUILD, out, "record", "replay", "--time-factor", "5")


def test_a_recording_of_the_interpreter_replays_and_says_what_it_is(rehearsal):
    out, verdict = rehearsal
    assert verdict == (0, {"record": None, "replay": None})
    assert json.loads((out / "bits.json").read_text())["card"]["simulated"]


def test_a_replay_notices_a_change_in_each_part(rehearsal, tmp_path):
    recording = json.loads((rehearsal[0] / "bits.json").read_text())
    for part in ("sums", "races", "keyed"):
        del recording[part][1:]
    recording["sums"][0]["bits"] = recording["keyed"][0]["bits"] = "0x1p+0"
    recording["races"][0]["results"]["0x1p+0"] = 1
    recording["samples"]["f + g"] = "0"
    (tmp_path / "bits.json").write_text(json.dumps(recording))
    assert prove(BUILD, tmp_path, "replay")[0] == 1
    log = (tmp_path / "replay.log").read_text()
    assert "[  PASSED  ] 0 tests" in log
    assert "5 FAILED TESTS" in log


def test_each_way_to_fail_is_named_and_spares_the_other_steps(tmp_path):
    programs = {
        "record_interpreted": "echo half; exit 3",
        "test_gpu_interpreted": "echo '[  SKIPPED ] gpu.sums'",
        "test_backend_interpreted": "echo started; sleep 100",
        "test_stress_interpreted": "echo '[  PASSED  ] 0 tests.'",
        "sumscope_interpreted": "echo '{}'",
    }
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    out = tmp_path / "out"
    status, faults = prove(tmp_path, out, "--time-factor", "0.015")
    assert status == 1
    assert faults["record"] == "exit status 3, not 0"
    assert faults["replay"].startswith("cannot start")
    assert faults["library"] == "skipped a check: [  SKIPPED ] gpu.sums"
    assert faults["backend"].startswith("not done after")
    assert faults["huge"].startswith("skipped a check")
    assert faults["doctor"] is None
    kept = [(out / name).read_text() for name in ("bits.json", "backend.log", "doctor.json")]
    assert kept == ["half\n", "started\n", "{}\n"]


def test_ending_the_command_ends_its_steps(tmp_path):
    os.mkfifo(tmp_path / "alive")
    (tmp_path / "record_interpreted").write_text("#!/bin/sh\nsleep 100 >alive; true\n")
    (tmp_path / "record_interpreted").chmod(0o755)
    command = [sys.executable, CARD / "prove.py", "--interpreter", tmp_path, "record"]
    with subprocess.Popen(command, cwd=tmp_path) as proving, (tmp_path / "alive").open() as alive:
        assert not select([alive], [], [], 0.5)[0]
        proving.terminate()
        # The pipe ends with its writer.
        assert select([alive], [], [], 20)[0]
    assert proving.returncode == 143


def test_tables_give_the_time_over_the_peers(tmp_path):
    matrix = {"dtype": "f32", "count": 8000, "shape": [4, 2000], "axis": 1}
    trials = [
        matrix | {"kernel": "torch.sum", "ns_per_element": 0.5},
        matrix | {"kernel": "fixed", "ns_per_element": 0.75},
        matrix | {"kernel": "fixed", "ns_per_element": 9, "accumulate": "f64"},
    ]
    made_up = {"gpu": {"name": "Made-up card", "torch": "0", "trials": trials}}
    (tmp_path / "times.json").write_text(json.dumps(made_up))
    text = subprocess.check_output([sys.executable, CARD / "tables.py", tmp_path / "times.json"])
    assert b"| 2,000 |  |  |  | 4.0 | 1.50 |  |  |  |  |" in text


@pytest.mark.parametrize(
    ("shape", "axis", "source"),
    [
        ("50x100", 1, "4096x128"),
        ("2x3000", 1, "128x4096"),
        ("50x100", 0, "2048x256"),
        ("2000x3", 0, "131072x4"),
    ],
)
def test_advise_takes_the_times_of_the_nearest_shape(tmp_path, shape, axis, source):
    timed = [([4096, 128], 1), ([128, 4096], 1), ([2048, 256], 0), ([131072, 4], 0)]
    trials = [
        {"kernel": kernel, "dtype": "f32", "count": 2**19, "ns_per_element": time}
        | {"shape": extents, "axis": along}
        for extents, along in timed
        for kernel, time in (("fixed", 1), ("exact", 2))
    ]
    made_up = {"schema": 1, "machine": {}, "gpu": {"name": "Made-up card", "trials": trials}}
    (tmp_path / "times.json").write_text(json.dumps(made_up))
    asked = ("--axis", axis, "--target", "gpu", "--timings", tmp_path / "times.json")
    (entry,) = document("advise", f"gen:normal,shape={shape}", *asked)["inputs"]
    timings = entry["advice"]["timings"]
    assert (timings["gpu"], timings["input"]) == ("Made-up card", f"normal, {source}")
