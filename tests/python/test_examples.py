import doctest
import importlib
import pkgutil
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import sumscope

ROOT = Path(__file__).parents[2]


def python(*arguments, cwd):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(path, tmp_path):
    runner = ["-m", "pytest", "-p", "no:cacheprovider"] if path.name.startswith("test_") else []
    assert python(*runner, path, cwd=tmp_path)


def test_the_benchmark_runs(tmp_path):
    text = python(ROOT / "bench/python_sums.py", "--sizes=1000", "--rounds=1", cwd=tmp_path)
    assert "math.fsum" in text


def test_the_benchmark_of_outputs_runs(monkeypatch, capsys):
    # In this process, which has already paid for importing PyTorch.
    monkeypatch.setattr(sys, "argv", ["", "--size=400", "--rounds=1"])
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)
    monkeypatch.setenv("POLARS_MAX_THREADS", "1")
    runpy.run_path(ROOT / "bench/python_outputs.py")["main"]()
    assert capsys.readouterr().out.count("rolling std, 100 ") == 2


def test_the_docstrings_examples_hold():
    names = [f"sumscope.{module.name}" for module in pkgutil.iter_modules(sumscope.__path__)]
    results = [doctest.testmod(importlib.import_module(name)) for name in ["sumscope", *names]]
    assert sum(each.attempted for each in results) > 5
    assert sum(each.failed for each in results) == 0


def test_importing_it_imports_no_framework(tmp_path):
    others = {"torch", "jax", "ml_dtypes", "pandas", "polars", "pyarrow"}
    code = f"import sys, sumscope; sumscope.grouped([1], ['a']); print({others} & set(sys.modules))"
    assert python("-c", code, cwd=tmp_path) == "set()\n"


def test_every_missing_library_is_named_with_the_line_that_installs_it(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("hwy", "fmt")]
    done = subprocess.run(["cmake", ROOT, *hidden], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "sudo apt-get install libhwy-dev libfmt-dev\n" in done.stderr
