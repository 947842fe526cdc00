"""What `locate` says, keeps and refuses, and how it runs and stops a script."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
from locating import HERE, SCRIPTS, line_of
from program import document, run

LONG_SUM = """
    import torch
    x = torch.arange(100_000.0).remainder(977).mul(1 / 7).sub(69)
    print("total", x.sum().item().hex())  # sum
"""


@pytest.fixture
def script(locator, tmp_path):
    """Writes one, and gives the words that run it."""

    def write(text, name="script.py"):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return ["--", *locator.python, tmp_path / name]

    return write


def kinds(found):
    return [(each["op"], each["cause"]) for each in found["culprits"]]


def test_each_runs_error_is_the_true_one_and_the_terms_can_be_studied(locator, tmp_path, script):
    words = ["--json", "--keep", "kept", "--env", "OMP_NUM_THREADS=1,3", *script(LONG_SUM)]
    done = locator.locate(*words, cwd=tmp_path, status=1)
    found = json.loads(done.stdout)
    (culprit,) = found["culprits"]
    manual = (HERE.parents[1] / "docs/locate.md").read_text().partition("## JSON")[2]
    promised = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (`.*?) \|", manual)))
    assert set(promised) <= {*found, *culprit}
    assert culprit["inputs"] == [{"dtype": "f32", "shape": [100_000]}]
    assert culprit["differences"] == {"threads": [1, 3]}
    x = torch.arange(100_000.0).remainder(977).mul(1 / 7).sub(69).numpy()
    true = sum(map(Fraction, x.tolist()))
    printed = [float.fromhex(line[6:]) for line in done.stderr.splitlines() if "total" in line]
    error = culprit["error"]
    assert (error["true"], error["terms"], error["verdict"]) == (float(true), 100_000, "rounding")
    assert list(error["errors"].values()) == [float(Fraction(each) - true) for each in printed]
    terms = tmp_path / error["file"]
    assert np.load(terms).tobytes() == x.tobytes()
    assert float(document("analyze", terms, "--strategy", "exact")["inputs"][0]["exact"]) == true
    run("sweep", terms, "--over", "threads=1,2", "--strategy", "torch", "--no-timing")


def test_one_culprit_hides_no_other(locator, tmp_path, script):
    words = script("""
        import torch
        norm = torch.nn.LayerNorm(64)
        h = norm(torch.randn(1000, 64))  # drawn normed
        h = h[torch.arange(9000) % 1000] * torch.arange(9000.0)[:, None].cos()  # gathered
        h.square().mean(1).mean().backward()
        print(norm.weight.grad.sum().item())
    """)
    found = locator.findings("--env", "OMP_NUM_THREADS=1,8", *words, cwd=tmp_path)
    named = [(each["op"], each["cause"], each["line"]) for each in found["culprits"]]
    assert named == [
        ("randn", "random", line_of(words[-1], "drawn")),
        ("index_put", "race", line_of(words[-1], "gathered")),
        ("native_layer_norm_backward", "threads", line_of(words[-1], "normed")),
    ]


def test_an_extra_call_shifts_nothing_and_effects_are_not_blamed(locator, tmp_path, script):
    words = script("""
        import os, numpy, torch
        x = torch.ones(5)
        if os.environ["CHOICE"] == "1":
            print(x.mul(3).sum().item())
        x = x.mul(2) + torch.tensor(numpy.random.rand(5))  # entry
        scale = x.sum().item()
        print(torch.ones(5) * scale)  # effect
    """)
    found = locator.findings("--env", "CHOICE=0,1", *words, cwd=tmp_path)
    ((culprit,), (later,), (extra,)) = found["culprits"], found["later"], found["harmless"]
    assert (culprit["cause"], culprit["line"]) == ("input", line_of(words[-1], "entry"))
    assert culprit["hints"]["generators"] == ["NumPy"]
    assert (later["line"], extra["cause"]) == (line_of(words[-1], "effect"), "control")


@pytest.mark.parametrize(
    ("line", "op", "cause"),
    [
        ("torch.save(torch.nn.Linear(2, 2).state_dict(), 'w.pt')", "uniform_", "random"),
        ("torch.nn.Linear(2, 2)", "uniform_", "random"),
        (
            "from safetensors.torch import save; save({'w': torch.tensor([second])})",
            "lift_fresh",
            "input",
        ),
        ("print(x.sum().item()) if second else print(x.mean().item())", "sum", "control"),
        ("second and x.add_(1)", "add_", "control"),
        (
            "torch.manual_seed(0); second and torch.rand(1); print(torch.randn(2))",
            "rand",
            "control",
        ),
        ("print(torch.cat([x] * (1 + second)).tolist())", "cat", "input"),
    ],
)
def test_a_difference_that_reaches_no_gradient_counts(locator, tmp_path, script, line, op, cause):
    words = script(f"import os, torch\nx, second = torch.ones(3), int(os.environ['C'])\n{line}")
    assert kinds(locator.findings("--env", "C=0,1", *words, cwd=tmp_path))[0] == (op, cause)


@pytest.mark.parametrize("foreach", [False, True])
def test_the_order_of_an_optimisers_weights_is_no_difference(locator, tmp_path, script, foreach):
    words = script(f"""
        import os, torch
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 4))
        weights = list(model.parameters())[:: int(os.environ["ORDER"])]
        optimizer = torch.optim.AdamW(weights, float(os.environ["RATE"]), foreach={foreach})
        for _ in range(2):
            model(torch.ones(3)).square().sum().backward()
            optimizer.step()  # step
    """)
    locator.findings("--env", "ORDER=1,-1", "--env", "RATE=0.1", *words, cwd=tmp_path, status=0)
    found = locator.findings("--env", "ORDER=1,-1", "--env", "RATE=0.1,0.2", *words, cwd=tmp_path)
    assert found["culprits"][0]["line"] == line_of(words[-1], "step")


def test_other_shapes_blame_nothing_that_only_takes_a_shape(locator, tmp_path, script):
    words = script("""
        import os, torch
        torch.manual_seed(0)
        x = torch.ones(int(os.environ["N"]), requires_grad=True)  # sized
        y = torch.nn.functional.dropout(x) + torch.zeros_like(x) + torch.arange(len(x))
        (y * torch.rand(1)).sum().backward()
    """)
    found = locator.findings("--env", "N=30,40", *words, cwd=tmp_path)
    assert [each["line"] for each in found["culprits"]] == [line_of(words[-1], "sized")]
    assert "a use of N" in found["culprits"][0]["explanation"]


TRAINING = """
    import os, time, torch
    torch.manual_seed(0)
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    try:
        for step in range(1, 10**9):
            is_faulty = step == int(os.environ["FAULT"])
            model(torch.tensor([time.time() % 1 if is_faulty else 1.0, 2])).sum().backward()
            optimizer.step()
            time.sleep(0.01)
            print("step", step, flush=True)
    finally:
        open("handler ran", "w")
"""


def test_an_endless_training_ends_at_its_first_difference(locator, tmp_path, script):
    # With the first run's seconds cut down, so that the fault is beyond the first round.
    program = "import sys; from sumscope._locate import command; command._FIRST_SECONDS = 0.1"
    program += "; sys.exit(command.main(sys.argv[1:]))"
    words = [sys.executable, "-c", program, "runs=2", "json=", *script(TRAINING)]
    done = locator.run(words, tmp_path, status=1, FAULT="25")
    found = json.loads(done.stdout)
    assert (found["culprits"][0]["step"], found["gradients_differ_at"]) == (25, 25)
    assert "starting again" in done.stderr
    assert os.listdir(tmp_path) == ["script.py"]


def test_steps_sets_the_end(locator, tmp_path, script):
    done = locator.locate("--steps", 4, "--runs", 3, *script(TRAINING), cwd=tmp_path, FAULT="5")
    assert "in 4 steps, and none after that" in " ".join(done.stdout.split())
    assert done.stderr.count("step 3\n") == 3
    assert "step 4" not in done.stderr


def test_an_interrupt_leaves_no_process_and_no_file(locator, tmp_path, script):
    words = script(TRAINING.replace('"step", step', "os.getpid()"))
    (temporary := tmp_path / "tmp").mkdir()
    command = [os.environ["SUMSCOPE"], "locate", *words]
    with locator.start(command, tmp_path, FAULT="0", TMPDIR=str(temporary)) as running:
        pid = next(line for line in running.stderr if line.strip().isdecimal()).strip()
        running.send_signal(signal.SIGINT)
        running.communicate(timeout=60)  # which waits until the script has let go of the pipe
    assert running.returncode == 130
    assert not [each for each in os.listdir(temporary) if each.startswith("sumscope")]
    stat = Path(f"/proc/{pid}/stat")
    assert not stat.exists() or stat.read_text().split()[2] in "ZX"


def test_ranks(locator, tmp_path):
    script = SCRIPTS / "ranks.py"
    command = ["--", *locator.python, script]
    sound = locator.findings(*command, "sound", "fork", cwd=tmp_path, status=0)
    assert (sound["covered"]["steps"], len(sound["covered"]["processes"])) == (4, 3)
    found = locator.findings("--steps", 8, *command, "one-rank", "fork", cwd=tmp_path, STEPS="9999")
    (culprit,) = found["culprits"]
    assert (culprit["line"], culprit["step"]) == (line_of(script, "one-rank"), 3)
    assert (culprit["processes"], found["unseen"]) == (["process2"], [])


def test_what_cannot_be_seen_is_named_and_is_no_agreement(locator, tmp_path, script):
    words = script("""
        import ctypes, multiprocessing, threading, torch, torch._inductor.debug
        from torch._inductor.output_code import CompiledFxGraph
        def work(_=None):
            torch.ones(3).sin()  # thread pool
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.map(work, [0])
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        graph = object.__new__(CompiledFxGraph)  # A real one takes half a minute to compile.
        graph.current_callable = lambda inputs: [inputs.pop().cos()]
        (x,) = graph([torch.ones(3)])  # compiled
        ctypes.memset(x.data_ptr(), 0, 4)
        print(x + 1)  # changed
    """)
    found = locator.findings(*words, cwd=tmp_path)
    assert (found["verdict"], found["culprits"]) == ("incomplete", [])
    marks = ["pool", "thread", "compiled", "changed"]
    assert [(x["what"], x["line"]) for x in found["unseen"]] == [
        (m, line_of(words[-1], m)) for m in marks
    ]


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() == "DEFAULT", reason="needs SIMD")
def test_a_real_interpreter_with_another_instruction_set(locator, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import builtins; builtins.SIZE = 1000")
    (tmp_path / "train.py").write_text(
        "import torch\n"
        "x = torch.arange(SIZE * 1.0).div(7).remainder(3)\n"
        "y = x.softmax(0)\n"
        "print(torch.lerp(y, x, 0.3).tolist()[0])\n"
    )
    best = torch.backends.cpu.get_cpu_capability().lower()
    words = ["--env", f"ATEN_CPU_CAPABILITY=default,{best}", "--", "python", "-B", "-m", "train"]
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    found = locator.findings(*words, cwd=tmp_path, PYTHONPATH=path)
    assert kinds(found) == [("_softmax", "machine"), ("lerp", "machine")]
    first = found["culprits"][0]
    assert (first["line"], first["replayed"], first["replay"]["exact"]) == (3, True, True)
    assert first["differences"]["ATEN_CPU_CAPABILITY"] == ["default", best]


def test_traces(locator, tmp_path, script):
    def record(name, threads, *options, text=LONG_SUM):
        words = ["--record", name, *options, *script(text)]
        assert not locator.locate(
            *words, cwd=tmp_path, OMP_NUM_THREADS=threads, TOKEN="xyzzy"
        ).stdout

    record("one", "1")
    record("edited", "1", text="\n    # A line more." + LONG_SUM)
    record("three", "3")
    assert locator.locate("one", "edited", cwd=tmp_path).stdout.startswith("The runs agree.")
    (guess,) = locator.findings("one", "three", cwd=tmp_path)["culprits"]
    assert (guess["op"], guess["cause"], guess["replayed"], guess["cures"]) == (
        "sum",
        "threads",
        False,
        [],
    )
    assert "probably" in locator.locate("one", "three", cwd=tmp_path, status=1).stdout
    with zipfile.ZipFile(tmp_path / "one") as archive:
        assert archive.namelist() == ["trace.json", "main.ops"]
        assert len(stream := archive.read("main.ops")) < 10_000
        assert b"xyzzy" not in stream

    (live,) = locator.findings("three", *script(LONG_SUM), cwd=tmp_path)["culprits"]
    assert (live["cause"], live["replayed"]) == ("threads", True)
    record("one", "1", "--tensors")
    record("three", "3", "--tensors")
    (full,) = locator.findings("three", "one", cwd=tmp_path)["culprits"]
    assert (full["replayed"], full["error"]["errors"]) == (True, live["error"]["errors"])


KEPT = """import torch
x = torch.arange(6.0).view(2, 3).requires_grad_()
(x.t() * torch.tensor([2.0, 3.0])).sum().backward()
print(x.grad[1].tolist())
"""


def packed(path, stream, schema=1):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("trace.json", json.dumps({"schema": schema, "kind": "trace"}))
        archive.writestr("main.ops", stream)
    return path


def test_a_trace_of_the_first_schema_agrees_with_a_run_of_today(locator, tmp_path, script):
    old = packed(tmp_path / "old", (HERE / "trace_schema_1.ops").read_text())
    covered = locator.findings(old, *script(KEPT), cwd=tmp_path, status=0)["covered"]
    assert (covered["forward"], covered["backward"], covered["to_the_end"]) == (6, 2, True)
    other = locator.findings(old, *script(KEPT.replace("3.0]", "4.0]")), cwd=tmp_path)
    assert other["culprits"][0]["line"] == 3


def test_a_trace_that_is_cut_short_damaged_or_newer(locator, tmp_path):
    stream = (HERE / "trace_schema_1.ops").read_text()
    whole = packed(tmp_path / "whole", stream)
    cut = packed(tmp_path / "cut", stream[: len(stream) // 2])
    assert locator.findings(whole, cut, cwd=tmp_path)["verdict"] == "incomplete"
    for path, message in [
        (packed(tmp_path / "damaged", stream.replace("\n0 0 ", "\n0 77 ")), "is damaged"),
        (packed(tmp_path / "newer", stream, 2), "has schema 2, and this sumscope reads 1"),
        (HERE / "trace_schema_1.ops", "is not a whole trace"),
        (tmp_path / "absent", "No such file"),
    ]:
        assert message in locator.locate(whole, path, cwd=tmp_path, status=2).stderr


def test_a_failure_is_shown(locator, tmp_path, script):
    words = script("""
        import os, sys, torch
        open(sys.argv[1], "x")
        torch.ones(2) @ torch.ones(int(os.environ["N"]))
    """)
    done = locator.locate("--env", "N=2,3", *words, "{run-folder}/new", cwd=tmp_path, status=2)
    assert "RuntimeError: inconsistent tensor size" in done.stderr
    assert done.stderr.endswith("run 2 of 2 with N=3 failed: the command exited with status 1\n")
    assert not done.stdout


def test_an_interpreter_that_lacks_the_package(locator, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = tmp_path / "bare/bin/python"
    wanted = f"run `{python} -m pip install .` in sumscope's source folder"
    assert (
        wanted in locator.locate("--", python, "x.py", cwd=tmp_path, status=2, PYTHONPATH="").stderr
    )
    # Here only the script's own interpreter finds out, when it has imported PyTorch.
    (tmp_path / "torch.py").touch()
    command = [
        "sh",
        "-c",
        'PYTHONPATH=${PYTHONPATH%%:*} "$0"/python -c "import torch"',
        python.parent,
    ]
    assert wanted in locator.locate("--", *command, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give a command after --"),
        ("mine.py", "or two traces"),
        ("python mine.py", "a command to run goes after --"),
        ("--tensors -- true", "--tensors goes with --record"),
        ("--record mine.py -- true", "would replace 'mine.py', which is not a trace"),
        ("--record absent/t -- true", "cannot write 'absent/t'"),
        ("--record t --env A=1,2 -- true", "one value for --env"),
        ("--keep . -- true", "--keep needs a new or empty folder"),
        ("--steps 0 -- true", "--steps must be a number from 1 up"),
        ("-- no-such-program", "cannot run 'no-such-program'"),
        ("-- true", "made no operation of PyTorch's"),
    ],
)
def test_bad_usage(locator, tmp_path, words, message):
    (tmp_path / "mine.py").write_text("mine")
    assert message in locator.locate(*words.split(), cwd=tmp_path, status=2).stderr
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("mine.py", "mine")]


def test_the_report_shows_names_as_text(locator, tmp_path, script):
    text = "import torch\nmodel = torch.nn.Sequential()\n"
    text += "model.add_module('a\\x1b[2J', torch.nn.Dropout()); model(torch.ones(99))"
    shown = locator.locate(*script(text, "\x1b{op}.py"), cwd=tmp_path, status=1).stdout
    assert "\x1b" not in shown
    assert "{op}.py:3, in a" in shown


def test_the_operations_around_the_culprit_show_where_the_runs_part(locator, script, tmp_path):
    words = script("import torch\ntorch.seed()\n(torch.ones(3) * torch.rand(3)).sum().item()")
    calls = locator.findings(*words, cwd=tmp_path)["operations"]
    seen = [(each["op"], each["same_inputs"], each["same_outputs"]) for each in calls]
    assert seen[:3] == [("ones", True, True), ("rand", True, False), ("mul", False, False)]
