"""`locate` puts this folder first on PYTHONPATH, so every Python that its command starts runs this.

Nothing is imported until the script has imported PyTorch, since it may set variables such as
OMP_NUM_THREADS first.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def _attach(folder: str) -> None:
    try:
        importlib.import_module("sumscope._locate.session").attach(folder)
        return
    except Exception as failure:
        if getattr(failure, "name", None) in ("sumscope", "sumscope._locate"):
            problem = (
                f"{sys.executable} lacks sumscope's Python package, of this version; to install "
                f"it, run `{sys.executable} -m pip install .` in sumscope's source folder, or give "
                "pip its wheel"
            )
        else:
            version = sys.modules["torch"].__version__
            problem = f"cannot trace PyTorch {version} in {sys.executable}: {failure!r}"
    with open(os.path.join(folder, "problem"), "w", errors="backslashreplace") as file:
        file.write(problem)
    os._exit(2)


class _AfterTorch:
    def __init__(self, folder: str) -> None:
        self.folder, self.is_finding = folder, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "torch" or self.is_finding:
            return None
        self.is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_finding = False
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_attach(module: ModuleType) -> None:
                run(module)
                sys.meta_path.remove(self)
                _attach(self.folder)

            vars(spec.loader)["exec_module"] = run_and_attach
        return spec


def _start() -> None:
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(__file__)]
    if folder := os.environ.get("SUMSCOPE_LOCATE"):
        sys.meta_path.insert(0, _AfterTorch(folder))
    # The interpreter may have a module of this name too, which this one has hidden.
    own = sys.modules.pop(__name__)
    try:
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    _start()
