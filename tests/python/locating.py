"""Runs `sumscope locate` on scripts. With SUMSCOPE_NO_FORK=1, each run is a new interpreter."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = HERE / "scripts"


class Locator:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            **os.environ,
            "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_WAIT_POLICY": "passive",
            "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", str(folder / "bytecode")),
        }
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.python = [sys.executable]
        self._server = None
        if not os.environ.get("SUMSCOPE_NO_FORK"):
            words = [HERE / "forking.py", folder / "socket"]
            self._server = subprocess.Popen(
                [sys.executable, *words],
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            assert self._server.stdout.readline() == b"ready\n"
            self.python += ["-S", *words]

    def close(self):
        if self._server:
            self._server.communicate()

    def start(self, words, cwd, **variables):
        return subprocess.Popen(
            list(map(str, words)),
            cwd=cwd,
            env={**self.environment, "TMPDIR": str(self.folder), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, words, cwd, status=0, **variables):
        with self.start(words, cwd, **variables) as running:
            try:
                output, errors = running.communicate(timeout=300)
            finally:
                running.terminate()
        assert running.returncode == status, output + errors
        return subprocess.CompletedProcess(words, status, output, errors)

    def locate(self, *words, cwd, status=0, **variables):
        return self.run([os.environ["SUMSCOPE"], "locate", *words], cwd, status, **variables)

    def findings(self, *words, cwd, status=1, **variables):
        return json.loads(self.locate("--json", *words, cwd=cwd, status=status, **variables).stdout)


def line_of(path, mark):
    """The one whose comment has that word."""
    lines = enumerate(Path(path).read_text().splitlines(), 1)
    (number,) = [at for at, line in lines if mark in line.partition("  # ")[2].split()]
    return number
