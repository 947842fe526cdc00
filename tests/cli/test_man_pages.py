"""The man pages as groff sets them, and the completion as bash runs it, against --help."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, document, run

MANUAL = Path(PROGRAM).parents[1] / "manual"
COMMANDS = re.findall(r"(?m)^  ([a-z]+)  ", run("--help").stdout)


def flags_in(text):
    return set(re.findall(r"(?m)^ +(?:-\w,)?(--[a-z-]+)", text))


def completed(*words):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _sumscope "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    command = ["bash", "-c", script, "bash", MANUAL / "sumscope", "sumscope", *words]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_has_the_options_and_examples_of_its_help(command):
    page = MANUAL / f"man1/sumscope-{command}.1"
    shown = subprocess.run(
        ["groff", "-ww", "-man", "-Tutf8", "-P-cbou", page], capture_output=True, encoding="utf-8"
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    options, examples = run(command, "--help").stdout.split("Examples:\n")
    assert flags_in(shown.stdout) >= flags_in(options) - {"--help"}
    assert all(line in shown.stdout for line in examples.splitlines())
    assert completed(command, "--") >= flags_in(options)


def test_completion():
    assert len(COMMANDS) > 10
    assert completed("") == {*COMMANDS, "--help", "--version"}
    assert completed("sum", "--op", "s") == {"sum", "std"}
    names = {row["name"] for row in document("list")["strategies"]}
    assert completed("sweep", "x.npy", "--strategy", "") == names
    assert completed("sum", "x") == set()
