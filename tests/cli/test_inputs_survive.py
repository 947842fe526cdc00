"""No output replaces a file that the command reads, by whatever name it is reached."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, run
from test_output import app, failure

SAMPLES = Path(__file__).parents[1] / "io/samples"
SHARD = "model-00002-of-00002.safetensors"
DOT = "gen:normal,n=2 --dtype f64 --op dot --with"


def contents():
    return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file()}


@pytest.fixture(autouse=True)
def inputs_stay_as_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text("1\n2\n")
    Path("soft").symlink_to("d.csv")
    os.link("d.csv", "hard")
    for folder in "m", "sharded", "saved":
        os.mkdir(folder)
    run("generate", "normal,n=4", "-o", "m/model.safetensors")
    for name in "model.safetensors.index.json", "model-00001-of-00002.safetensors", SHARD:
        shutil.copy(SAMPLES / name, "sharded")
    with open("saved/first.safetensors", "wb") as file:
        np.savez(file, images=np.ones((40, 4), np.float32), labels=np.arange(40) % 2)
    shutil.copy(SAMPLES / "../../gui/setup_schema_1.json", "setup.json")
    before = contents()
    yield
    assert contents() == before


@pytest.mark.parametrize(
    "words",
    [
        "sweep d.csv --csv d.csv",
        "sweep d.csv -o m/../d.csv",
        "sweep d.csv -o soft",
        "sweep soft -o d.csv",
        "sweep d.csv -o hard",
        "sweep - --csv d.csv",
        "sweep /dev/stdin --csv hard",
        "sweep d.csv --csv new.csv -o d.csv",
        "sweep m -o m/model.safetensors",
        "sweep sharded -o sharded/model.safetensors.index.json",
        f"sweep sharded -o sharded/{SHARD}",
        f"sweep sharded --select w1 -o sharded/{SHARD}",
        f"sweep {DOT} d.csv -o d.csv",
        f"sweep {DOT} - -o d.csv",
        "drift --data saved/first.safetensors --save saved",
    ],
)
def test_the_command_line(words):
    with open("d.csv") as redirected:
        message = failure([PROGRAM, *words.split()], stdin=redirected)
    assert "is an input, and would be overwritten" in message


def test_it_is_refused_before_the_work():
    # Reading the array would have shown that it has no such axis.
    assert "is an input" in failure([PROGRAM, "sweep", "d.csv", "--axis", "9", "-o", "d.csv"])


def test_an_open_descriptor():
    with open("d.csv", "r+") as both:
        words = ["sweep", "d.csv", "-o", f"/dev/fd/{both.fileno()}"]
        assert "is an input" in failure([PROGRAM, *words], pass_fds=[both.fileno()])


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("d.csv", "hard"),
        ("d.csv --view drift", "d.csv"),
        ("-", "d.csv"),
        ("setup.json", "setup.json"),
        ("sharded", f"sharded/{SHARD}"),
        (f"{DOT} d.csv", "d.csv"),
    ],
)
def test_the_apps_screenshot(words, target):
    program = app()
    os.symlink(target, "shot.png")
    with open("d.csv") as redirected:
        message = failure([program, *words.split(), "--screenshot", "shot.png"], stdin=redirected)
    os.remove("shot.png")
    assert "is an input" in message
