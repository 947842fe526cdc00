"""`locate` on small real models, each with one planted fault or with none."""

import pytest
from locating import SCRIPTS, line_of

CHOICE = ["--env", "CHOICE=0,1"]
THREADS = ["--env", "OMP_NUM_THREADS=1,2"]
# With many threads a race shows even on one free core.
CROWD = ["--env", "OMP_NUM_THREADS=8"]

# The script, the fault, the options, and then what is known of the fault from how it was planted.
FAULTS = [
    ("transformer", "norm-threads", THREADS, "native_layer_norm_backward", "threads", 1, "norm"),
    ("transformer", "seeded-too-late", [], "normal_", "random", 1, None),
    ("transformer", "seeded-by-clock", [], "randint", "random", 1, None),
    ("transformer", "reseeded", [], "bernoulli_", "random", 3, "blocks.0.drop"),
    ("transformer", "own-generator", [], "randint", "random", 1, None),
    ("transformer", "python-offset", [], "slice", "input", 1, None),
    ("transformer", "numpy-mask", [], "lift_fresh", "input", 2, None),
    ("transformer", "rate-by-clock", [], "mul_", "input", 3, None),
    ("transformer", "branch", CHOICE, "tanh", "control", 1, ""),
    ("cnn", "loader-shuffle", [], "random_", "random", 1, None),
    ("cnn", "worker-generator", [], "set_", "input", 1, None),
    ("cnn", "unwritten-border", [], "empty", "input", 1, None),
    ("cnn", "numpy-view", [], "convolution", "input", 1, "stem"),
    ("cnn", "resumed", [], "set_", "input", 1, None),
    ("cnn", "library-switch", CHOICE, "convolution", "machine", 1, "stem"),
    ("cnn", "flush-to-zero", CHOICE, "mul", "machine", 1, None),
    ("cnn", "channels-last", CHOICE, "sum", "layout", 1, ""),
    ("graph", "gather-race", CROWD, "index_put", "race", None, ""),
    ("graph", "scatter-race", CROWD, "index_put_", "race", None, ""),
    ("graph", "custom-race", [], "graphs::pool", "race", 1, None),
    ("graph", "sum-threads", THREADS, "sum", "threads", None, None),
    ("graph", "dropped-terms", THREADS, "sum", "threads", 1, None),
    ("graph", "dropped-share", THREADS, "sum", "threads", 1, None),
    ("graph", "edge-order", [], "lift_fresh", "input", 1, None),
    ("graph", "other-graph", CHOICE, "add", "input", 1, None),
    ("graph", "extension", [], "empty", "input", 1, None),
    ("graph", "loop-count", CHOICE, "mul", "control", 1, None),
]
BACKWARD = {"norm-threads", "gather-race"}
# These also move other operations: by another thread count, or by another generator's state.
NOT_ALONE = {"norm-threads", "sum-threads", "dropped-terms", "library-switch", "channels-last"}
NOT_ALONE |= {"seeded-too-late", "seeded-by-clock", "reseeded", "dropped-share"}
CURES = {"race": "deterministic", "threads": "pin", "random": "seed", "layout": "copy"}


@pytest.mark.parametrize(
    ("model", "fault", "options", "op", "cause", "step", "module"),
    FAULTS,
    ids=[each[1] for each in FAULTS],
)
def test_a_fault_is_named(locator, tmp_path, model, fault, options, op, cause, step, module):
    script = SCRIPTS / f"{model}.py"
    found = locator.findings(*options, "--", *locator.python, script, fault, cwd=tmp_path)
    first, *others = found["culprits"]
    assert (found["kind"], found["verdict"]) == ("locate", "differ")
    assert (first["op"], first["cause"], first["module"]) == (op, cause, module)
    assert (first["file"], first["line"]) == (str(script), line_of(script, fault))
    assert first["phase"] == ("backward" if fault in BACKWARD else "forward")
    assert first["step"] == (step or first["step"])
    if fault in NOT_ALONE:
        assert {each["cause"] for each in others} <= {cause}
    else:
        assert {(each["line"], each["cause"]) for each in others} <= {(first["line"], cause)}
    assert first["replayed"] == (cause not in ("input", "control"))
    cures = {each["cure"] for each in first["cures"] if each["works"]}
    if fault == "custom-race":
        assert not cures
    elif cause in CURES:
        assert CURES[cause] in cures
        assert ("invariant" in cures) == (cause != "random")
    if op.startswith(("sum", "index_put", "convolution", "native")) and cause != "input":
        verdict = {"dropped-terms": "suspect", "dropped-share": "bug"}.get(fault, "rounding")
        assert first["error"]["verdict"] == verdict
    assert [each["what"] for each in found["unseen"]] == ["unwritten"] * (fault == "extension")


SOUND = [
    ("transformer", "sound", [], 3),
    ("transformer", "reentrant", [], 3),
    ("cnn", "sound", [], 3),
    ("graph", "sound", ["--env", "OMP_NUM_THREADS=2"], 3),
    ("inference", "sound", CHOICE, 0),
    ("shy", "sound", [], 1),
]


@pytest.mark.parametrize(("model", "kind", "options", "steps"), SOUND)
def test_a_sound_script_is_not_blamed_and_keeps_its_bits(
    locator, tmp_path, model, kind, options, steps
):
    command = [*locator.python, SCRIPTS / f"{model}.py", kind]
    done = locator.locate(*options, "--", *command, cwd=tmp_path)
    text = " ".join(done.stdout.split())
    assert text.startswith("The runs agree.")
    assert (f" in {steps} step" if steps else "forward)") in text
    assert "to the end of the script" in text
    threads = "2" if model == "graph" else "1"
    (plain,) = locator.run(command, tmp_path, OMP_NUM_THREADS=threads).stdout.splitlines()
    assert [line for line in done.stderr.splitlines() if line.startswith("bits")] == [plain] * 2
    assert not list(tmp_path.iterdir())


def test_the_cure_leaves_nothing_to_find_and_hides_no_other_fault(locator, tmp_path):
    script = SCRIPTS / "transformer.py"
    cured = tmp_path / "cured.py"
    cured.write_text("import runpy\nrunpy.run_module('sumscope.torch', run_name='__main__')")
    command = [*locator.python, cured, script]
    done = locator.locate(*THREADS, "--", *command, "norm-threads", cwd=tmp_path, STEPS="1")
    assert "The runs had 1 and 2 threads" in " ".join(done.stdout.split())
    (plain,) = locator.run([*command, "norm-threads"], tmp_path, STEPS="1").stdout.splitlines()
    assert done.stderr.count(plain) == 2
    faulty = [*THREADS, "--", *command, "python-offset"]
    (found,) = locator.findings(*faulty, cwd=tmp_path, STEPS="1")["culprits"]
    assert (found["op"], found["line"]) == ("slice", line_of(script, "python-offset"))
