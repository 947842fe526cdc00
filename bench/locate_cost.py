#!/usr/bin/env python3
"""What `sumscope locate` costs: the figures in docs/locate.md.

Usage: bench/locate_cost.py [time] [memory] [compare]

It needs `sumscope` on the PATH, the package, PyTorch and Transformers, and downloads MiniLM.
"""

import importlib
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

SHAPES = [(1, 16), (8, 32), (8, 128)]  # sentences, and tokens in each
OPERATIONS_IN_A_STEP = 85  # of `tiny`


def minilm() -> None:
    """For each shape, prints the least CPU time of both passes, without the tracer and with it."""
    torch, transformers = map(importlib.import_module, ("torch", "transformers"))
    untraced = importlib.import_module("torch.utils._python_dispatch")._disable_current_modes
    torch.manual_seed(0)
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")

    def seconds(tokens: object, context: Any) -> float:
        model.zero_grad()
        start = time.process_time()
        with context():
            model(tokens).last_hidden_state.square().mean().backward()
        return time.process_time() - start

    for shape in SHAPES:
        tokens = torch.randint(1000, 2000, shape)
        # In turns, so that both meet the same load on the machine.
        turns = [[seconds(tokens, each) for each in (untraced, nullcontext)] for _ in range(7)]
        for times in zip(*turns, strict=True):
            print("figure", min(times))


def tiny(steps: str) -> None:
    """Prints its own peak memory in MiB, and that of its parent."""
    torch = importlib.import_module("torch")
    torch.manual_seed(0)
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(14)))
    optimizer, x = torch.optim.SGD(model.parameters(), 1e-3), torch.randn(2, 4)
    for _ in range(int(steps)):
        optimizer.zero_grad()
        model(x).sum().backward()
        optimizer.step()
    print("figure", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    status = Path(f"/proc/{os.getppid()}/status").read_text()
    print("figure", int(status.partition("VmHWM:")[2].split()[0]) / 1024)


def figures(options: list[str], *words: str) -> list[float]:
    lead = ["sumscope", "locate", *options, "--"]
    done = subprocess.run(
        [*lead, sys.executable, os.path.abspath(__file__), "--as", *words],
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    lines = (done.stdout + done.stderr).splitlines()
    return [float(line.split()[1]) for line in lines if line.startswith("figure ")]


def lengthen(trace: str, times: int) -> None:
    """Repeats its operations, which is far quicker than recording so many."""
    with zipfile.ZipFile(trace) as archive:
        manifest, stream = archive.read("trace.json"), archive.read("main.ops")
    *lines, end = stream.splitlines(keepends=True)
    again = [line for line in lines if not line.startswith((b'{"site', b'{"form', b'{"facts'))]
    with zipfile.ZipFile(trace, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("trace.json", manifest)
        archive.writestr("main.ops", b"".join([*lines, *again * (times - 1), end]))


def main(parts: list[str], trace: str) -> None:
    times = figures(["--record", trace], "minilm") if "time" in parts else []
    for shape, plain, recorded in zip(SHAPES, times[::2], times[1::2], strict=False):
        print(f"MiniLM {shape}: {plain:.3f} s, recorded {recorded:.3f} s: {recorded / plain:.2f}")
    for steps in (500, 5000) if "memory" in parts else ():
        first, _, second, parent = figures(["--steps", "1000000"], "tiny", str(steps))
        print(f"{steps} steps: run 1 {first:.0f} MiB, run 2 {second:.0f}, locate {parent:.0f}")
    if "compare" in parts:
        figures(["--record", trace], "tiny", "100")
        lengthen(trace, math.ceil(10**6 / 100 / OPERATIONS_IN_A_STEP))
        start = time.monotonic()
        subprocess.run(["sumscope", "locate", trace, trace], check=True)
        print(f"compared in {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:3] == ["--as", "minilm"]:
        minilm()
    elif sys.argv[1:3] == ["--as", "tiny"]:
        tiny(sys.argv[3])
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(sys.argv[1:] or ["time", "memory", "compare"], f"{folder}/run.trace")
