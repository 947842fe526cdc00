"""What users' scripts rely on. Anything may be added here, and nothing removed or renamed."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, document, run, strategies

HERE = Path(__file__).parent
MANUAL = "".join(page.read_text() for page in HERE.parents[1].glob("docs/*.md"))

FILE = "--select --dtype --format --skip --delimiter --decimal --thousands --header --no-header"
FILE += " --encoding --totals --comment"
QUESTION = "--strategy --op --ddof --with --with-select --axis --accumulate --round-to --at"
PRODUCT = "--transposed --with-transposed --bias --bias-select"
DATA = f"{FILE} --convert --missing {QUESTION}"
STUDY = f"{DATA} --window --by {PRODUCT}"
COMPARING = f"{FILE} --ignore --json"
FLAGS = {
    "sum": f"{STUDY} --backend --json -o --output",
    "analyze": f"{STUDY} --backend --json --thorough",
    "sweep": f"{STUDY} --backend --json --over --csv -o --output --no-timing --timing-seconds",
    "advise": f"{STUDY} --backend --json --same-across --max-ulp --max-error --target --code"
    " --timings --thorough",
    "explain": f"{STUDY} --json --value --exhaustive",
    "fingerprint": f"{COMPARING} --short",
    "diff": f"{COMPARING} --all --key",
    "repeat": f"{COMPARING} --watch --runs --env --keep",
    "locate": "--runs --env --steps --record --tensors --keep --json",
    "drift": "--strategy --at --against --accumulate --backend --save --json --data --images"
    " --labels --seed --steps --batch --hidden --learning-rate",
    "generate": "-o --output --dtype --format",
    "list": "--json",
    "doctor": "--json --gpu",
}
APP = f"{STUDY} --backend --version --view --example --screenshot --theme --size --value"


def flags_in(help_text):
    lists = re.findall(r"^  (-[\w-]+(?:, ?-[\w-]+)*)", help_text, re.MULTILINE)
    return {flag.strip() for each in lists for flag in each.split(",")} - {"-h", "--help"}


def test_the_commands():
    listing = run("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\w+)", listing, re.MULTILINE) == list(FLAGS)


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags(command):
    assert flags_in(run(command, "--help").stdout) == set(FLAGS[command].split())


def test_the_apps_flags():
    app = Path(PROGRAM).with_name("sumscope-gui")
    if not app.exists():
        pytest.skip("the app is not built")
    text = subprocess.run([app, "--help"], capture_output=True, text=True, timeout=60).stdout
    assert flags_in(text) == set(APP.split())


def test_every_flag_is_in_the_manual():
    flags = set(" ".join([*FLAGS.values(), APP]).split())
    assert {flag for flag in flags if not re.search(rf"[` ]{flag}(?![\w-])", MANUAL)} == set()


# Objects whose keys are conditions, variables or the names of inputs.
OPEN = {"conditions", "over", "effects", "env"}


def fields_of(value, path=""):
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path)}
    if not isinstance(value, dict) or path.rpartition(".")[2] in OPEN:
        return {path} if path else set()
    below = (fields_of(item, f"{path}.{key}".lstrip(".")) for key, item in value.items())
    return {f"{path}.{key}".lstrip(".") for key in value}.union(*below)


def documents(folder):
    """For each command, runs that fill in as many fields as a quick one can."""
    small = "gen:normal,n=8"
    a, b = folder / "a", folder / "b"
    for run_folder, last in ((a, 1.0), (b, 1.5)):
        run_folder.mkdir()
        for step in (0, 1):
            np.savez(run_folder / f"step{step}.npz", w=np.float32([1, 2, last**step]))
    np.save(folder / "ones.npy", np.ones((4096, 2), np.float16))
    naive = strategies("naive", "exact")
    return {
        "sum": [document("sum", small, "--op", "dot", "--with", small)],
        "analyze": [
            document("analyze", folder / "ones.npy", "--axis", 0, "--accumulate", "f16", *naive),
            document("analyze", "-", *naive, stdin="1e308\n1e308\n-1e308\n0.1\n"),
            document("analyze", "-", "--op", "var", *naive, stdin="1\nnan\n"),
        ],
        "sweep": [
            document("sweep", "gen:ill,n=8", "--over=cond=10", "--over=run=0,1", *naive),
        ],
        "advise": [
            document("advise", small, "--max-ulp", 1, *strategies("exact", "gpu-atomic")),
        ],
        "explain": [document("explain", "-", "--value", 3, *naive, stdin="1\n2\n")],
        "fingerprint": [document("fingerprint", small)],
        "diff": [document("diff", a, b, status=1)],
        "repeat": [
            json.loads(run("repeat", "--json", "--keep", folder / "kept", "--", "echo", 1).stdout)
        ],
        "drift": [document("drift", "--steps", 2, "--strategy", "naive", "--against=shuffle=1")],
        "list": [document("list")],
        "doctor": [document("doctor")],
    }


def test_the_json_fields(tmp_path):
    promised = json.loads((HERE / "json_fields.json").read_text())
    found = documents(tmp_path)
    assert found.keys() == promised.keys()
    for command, objects in promised.items():
        fields = {f"{at}.{key}".lstrip(".") for at, keys in objects.items() for key in keys.split()}
        assert fields - fields_of(found[command]) == set(), command
