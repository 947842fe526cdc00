#!/usr/bin/env python3
"""Checks that `locate`'s tracer leaves bits alone, on the samples with which PyTorch tests itself.

Usage: scripts/locate_bits.py float32|bfloat16|complex64|autocast [PATTERN]

Each operation runs forward and backward, with and without the tracer. It also reports outputs whose
digests differ between two traced calls, which would be blamed wrongly. It needs the package,
PyTorch and `pip install expecttest`.
"""

import contextlib
import importlib
import itertools
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sumscope._locate.hooks import hooks
from sumscope._locate.operations import Operation
from sumscope._locate.recorder import Recorder, Unseen
from sumscope._locate.samples import Keeper
from sumscope._locate.tensors import digest_of, tensors_in
from sumscope._locate.trace import Stream, lines_of
from sumscope._locate.watcher import Watcher

SAMPLES = 4


class Tracer(Watcher):
    recorder: Recorder

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        return self.recorder.observe(op, function, args, kwargs)


@contextlib.contextmanager
def traced(folder: Path) -> Iterator[None]:
    tracer = Tracer()
    with (folder / "main.ops").open("wb") as file:
        keeper = Keeper(folder, "main", None, None)
        tracer.recorder = Recorder(tracer, file.fileno(), Unseen(folder), keeper, lambda *_: None)
        tracer.start()
        try:
            yield
        finally:
            tracer.stop()
        tracer.recorder.flush()


def results_of(op: Any, sample: Any, autocast: bool) -> list[Any]:
    torch.default_generator.manual_seed(0)
    for size in (3, 40, 500, 6000):  # Memory that is left unwritten should differ.
        torch.from_numpy(np.random.rand(size)).clone()
    with torch.autocast("cpu", enabled=autocast):
        outputs = tensors_in([op.op(sample.input, *sample.args, **sample.kwargs)])
    inputs = tensors_in([sample.input, sample.args, list(sample.kwargs.values())])
    roots = [x for x in outputs if x.requires_grad and x.layout == torch.strided]
    if not roots:
        return outputs
    weights = [torch.randn_like(x) for x in roots]
    sources = [x for x in inputs if x.requires_grad]
    return outputs + tensors_in(torch.autograd.grad(roots, sources, weights, allow_unused=True))


def faults_of(op: Any, sample: Any, autocast: bool, folder: Path) -> set[str]:
    try:
        plain, again = (list(map(digest_of, results_of(op, sample, autocast))) for _ in range(2))
    except Exception:
        return set()
    if plain != again:
        return {"does not repeat by itself"}
    streams = []
    for _ in range(2):
        try:
            with traced(folder):
                found = results_of(op, sample, autocast)
        except Exception as failure:
            return {f"raises {failure!r:.80}"}
        if list(map(digest_of, found)) != plain:
            return {"has other bits"}
        streams.append(list(Stream(lines_of(folder / "main.ops")).ops)[8:])
    pairs = [(a, b) for a, b in zip(*streams, strict=True) if a.inputs == b.inputs]
    faults = {f"garbage in {a.site.op}" for a, b in pairs if a.outputs != b.outputs}
    if (folder / "unseen.jsonl").exists():
        faults.add("unseen " + (folder / "unseen.jsonl").read_text()[:60])
        os.remove(folder / "unseen.jsonl")
    return faults


def main(folder: Path, kind: str = "float32", pattern: str = "") -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    operations = importlib.import_module("torch.testing._internal.common_methods_invocations").op_db
    dtype, count = getattr(torch, "float32" if kind == "autocast" else kind), 0
    usable = [op for op in operations if dtype in op.dtypes and "empty" not in op.name]
    usable = [op for op in usable if re.search(pattern, op.name)]
    with hooks():
        for op in usable:
            faults = set()
            for gradients in {False, dtype in op.backward_dtypes and op.supports_autograd}:
                samples = op.sample_inputs("cpu", dtype, requires_grad=gradients)
                for sample in itertools.islice(samples, SAMPLES):
                    faults |= faults_of(op, sample, kind == "autocast", folder)
                    count += 1
            if faults:
                print(f"{op.name}: {', '.join(sorted(faults))}", flush=True)
    print(f"{count} samples of {len(usable)} operations")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
