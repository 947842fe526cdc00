"""generate, list, doctor, the help, and bad usage."""

import json
import shlex

import numpy as np
import pytest
from harness import document, exactly, nearest, run, true_sum

COMMANDS = ["sum", "analyze", "explain", "generate", "list", "doctor"]
SPEC = "normal,shape=7x3,seed=4"


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("name", ["x.npy", "x.safetensors", "x.txt", "x.bin"])
def test_generated_files_read_back(tmp_path, dtype, name):
    run("generate", SPEC, "--dtype", dtype, "-o", tmp_path / name)
    options = ["--dtype", dtype, "--round-to", "f64"]
    assert (
        run("sum", tmp_path / name, *options).stdout == run("sum", f"gen:{SPEC}", *options).stdout
    )
    assert [p.name for p in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(("dtype", "code"), [("f16", "f2"), ("f32", "f4"), ("f64", "f8")])
def test_other_programs_read_generated_files(tmp_path, dtype, code):
    for extension in "npy", "csv", "raw", "safetensors":
        run("generate", SPEC, "--dtype", dtype, "-o", tmp_path / f"x.{extension}")
    x = np.load(tmp_path / "x.npy")
    assert (x.shape, x.dtype) == ((7, 3), code)
    (result,) = document("sum", f"gen:{SPEC}", "--dtype", dtype)["inputs"][0]["results"]
    assert exactly(result["hex"]) == nearest(true_sum(x), result["round_to"])
    assert (np.loadtxt(tmp_path / "x.csv", code, delimiter=",", skiprows=1) == x).all()
    assert (
        np.array(run("generate", SPEC, "--dtype", dtype).stdout.split(), code) == x.ravel()
    ).all()
    assert (tmp_path / "x.raw").read_bytes() == x.tobytes()
    tensors = (tmp_path / "x.safetensors").read_bytes()
    end = 8 + int.from_bytes(tensors[:8], "little")
    header = {"dtype": dtype.upper(), "shape": [7, 3], "data_offsets": [0, x.nbytes]}
    assert json.loads(tensors[8:end]) == {"values": header}
    assert tensors[end:] == x.tobytes()


def test_everything_listed_can_be_used():
    listed, text = document("list"), run("list").stdout
    assert max(map(len, text.splitlines())) <= 100
    for kind in "strategies", "conditions", "generators", "types":
        assert all(f"\n  {item['name']}" in text for item in listed[kind])
    conditions = {c["name"] for c in listed["conditions"]}
    for strategy in listed["strategies"]:
        assert set(strategy["guarantee"]) == conditions - set(strategy["depends_on"])
        ones = "gen:constant,value=1,n=100"
        op = ["--op", "dot", "--with", ones] if "only_for" in strategy else []
        assert run("sum", ones, *op, "--strategy", strategy["name"]).stdout == "100\n"
    for generator in listed["generators"]:
        assert len(run("generate", f"{generator['name']},n=100").stdout.split()) == 100


def test_doctor_checks_every_kernel():
    done = document("doctor")
    assert done["ok"]
    assert done["machine"]["simd"][0] == 0
    ran = document("analyze", "gen:normal,n=9", "--backend", "cpu")["inputs"][0]["results"]
    checked = [c["strategy"] for c in done["checks"] if c["cases"] and c["backend"] == "cpu"]
    assert checked == [r["strategy"] for r in ran] + ["fused matmul", "exact matmul"]
    assert "Every kernel matches its model." in run("doctor").stdout


def test_version():
    assert run("--version").stdout == f"sumscope {document('doctor')['machine']['sumscope']}\n"


@pytest.mark.parametrize("command", [[], *([c] for c in COMMANDS)], ids=str)
def test_help_fits_the_page_and_its_examples_on_generators_run(command, tmp_path):
    text = run(*command, "--help").stdout
    assert max(map(len, text.splitlines())) <= 100
    for example in text.split("Examples:\n")[1].splitlines():
        if "gen:" in example or "generate" in example:
            run(*shlex.split(example)[1:], cwd=tmp_path)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("", "a command is required"),
        ("analyse x.npy", "unknown command 'analyse'"),
        ("sum", "INPUT is required"),
        ("sum missing.npy", "missing.npy"),
        ("sum gen:normal --nonsense", "--nonsense"),
        ("sum gen:normal gen:uniform", "gen:uniform"),
        ("sum gen:normal --strategy fast", "unknown strategy 'fast'"),
        ("sum gen:normal --strategy simd:offset=3", "--at offset=N"),
        (
            "sum gen:normal --op max",
            "--op must be sum, mean, var, std, dot, norm, cumsum or matmul",
        ),
        ("sum gen:normal --op sum --op mean", "--op"),
        ("sum gen:normal --axis x", "--axis must be a whole number"),
        ("sum gen:normal,shape=2x3 --axis -3", "from -2 to 1"),
        ("analyze gen:normal,n=5 --axis 1", "from -1 to 0"),
        ("sum gen:normal --round-to f8", "--round-to must be"),
        ("sum gen:normal --at threads=1 --at threads=2", "given twice"),
        ("sum gen:normal --backend cpu --strategy allreduce-ring", "--backend model"),
        ("sum - --header --no-header", "contradict"),
        ("generate normal -o x.parquet", "npy, safetensors"),
        ("generate nonsense -o x.npy", "no generator"),
        ("generate normal -o missing/x.npy", "cannot write 'missing/x.npy'"),
    ],
)
def test_bad_usage_exits_2_and_says_why(args, message, tmp_path):
    done = run(*args.split(), status=2, cwd=tmp_path)
    assert message in done.stderr
    assert done.stdout == ""
    assert not list(tmp_path.iterdir())
