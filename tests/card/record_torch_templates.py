#!/usr/bin/env python3
"""Runs the CUDA templates in PyTorch's headers on the PTX interpreter, and records their bits.

    record_torch_templates.py BUILD VERSION=INCLUDE[:CCCL]... > OUT

BUILD is a build of sumscope with CUDA and the tests. INCLUDE is torch/include in any wheel of that
version. With CCCL, the headers of the CUB that it was built with, its scans are recorded too.
Needs nvcc, and PyTorch 2.10 for CUDA, which supplies the tensors and their iterator. Needs no card.
"""

import ctypes
import math
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import record_torch as cases
import torch
from record_torch import Case

ROOT = Path(__file__).resolve().parents[2]
TEMPLATES = ["native/cuda/Reduce.cuh"]
SCAN_TEMPLATES = ["native/cuda/ScanUtils.cuh", "cuda/cub.cuh", "cuda/cub_definitions.cuh"]
# T4, A100, RTX 3090, RTX 4090, H100 and B200, then two whose size shows in short inputs.
CARDS = [(40, 1024), (108, 2048), (82, 1536), (128, 1536), (132, 2048), (148, 2048)]
CARDS += [(3, 1536), (7, 1024)]


def compiled(build: str, version: str, include: str, cccl: str, scratch: Path) -> ctypes.CDLL:
    for name in TEMPLATES + (SCAN_TEMPLATES if cccl else []):
        (scratch / "ATen" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "ATen" / name).symlink_to(Path(include, "ATen", name).resolve())
    package = Path(torch.__file__).parent
    # The call, unlike the template, is in no header. From 2.10 it loads eight 16-bit values.
    wide = tuple(map(int, version.split(".")[:2])) >= (2, 10)
    command = [
        *("nvcc", "-std=c++20", "-arch=compute_90", "-code=compute_90", "--no-compress", "-w"),
        *("--expt-relaxed-constexpr", "--extended-lambda", "-shared", "-cudart=none"),
        # An unused function of 2.5 passes `void**` where 2.10 declares `const void**`.
        *("-Xcompiler=-fPIC,-fvisibility=hidden,-fpermissive", "-Xlinker=-Bsymbolic"),
        *(f"-DWIDE_LOADS={int(wide)}", f"-DWITH_SCANS={int(bool(cccl))}"),
        *("-DCUB_WRAPPED_NAMESPACE=at_cuda_detail", f"-I{scratch}", f"-I{cccl or scratch}"),
        *(f"-I{package}/include", f"-I{ROOT}/tests", f"-I{ROOT}/core", f"-I{ROOT}/core/include"),
        *(f"{ROOT}/tests/card/torch_templates.cu", f"{build}/tests/ptx/libsumscope_ptx.a"),
        *(f"-L{package}/lib", "-lc10", "-ltorch_cpu", "-lfmt", "-o", f"{scratch}/templates.so"),
    ]
    subprocess.run(command, check=True)
    library = ctypes.CDLL(f"{scratch}/templates.so")
    library.on_card.restype = ctypes.c_void_p
    return library


def outcome(library: ctypes.CDLL, case: Case, seed: int, card: tuple[int, int]) -> str:
    def twin_on_card(x: torch.Tensor, offset: int) -> torch.Tensor:
        """Its address is the simulated card's, which only the library may follow."""
        size = (offset + x.numel()) * x.element_size()
        room = (ctypes.c_char * size).from_address(library.on_card(ctypes.c_size_t(size)))
        return torch.frombuffer(room, dtype=x.dtype)[offset:].view(x.shape)

    def call(function: str, *tensors: torch.Tensor) -> torch.Tensor:
        getattr(library, function)(*(ctypes.c_void_p(x._cdata) for x in tensors))
        return tensors[0]

    x = cases.generated(case.stored, case.data, case.shape, seed)
    # A scan is told apart by whether its axis is the last.
    x = x if case.op == "sum" else x.squeeze(2)
    like = x[:, :1] if case.op == "sum" else x
    out = torch.empty_like(like, dtype=cases.TYPES[case.result].floats)
    library.start_card(*card)
    x, written = call("copy", twin_on_card(x, case.offset), x), twin_on_card(out, 0)
    torch.use_deterministic_algorithms(case.op.endswith("-det"))
    races = case.op == "cumsum" and math.prod(case.shape) == case.shape[1]
    function = "reduce" if case.op == "sum" else "scan"
    return cases.outcome(
        case, lambda: call("copy", out, call(function, written, x)), 4 if races else 1
    )


def chosen_cases(draw: random.Random, with_scans: bool) -> Iterator[Case]:
    edges = [cases.reduction(draw, (rows, n, 1)) for rows in (1, 9) for n in (127, 128, 129)]
    for case in [*edges, *cases.reductions(draw, 100, 4)]:
        # A cast to f64 and the mean's factor are not the template's work.
        yield replace(case, op="sum", result="f32" if case.stored == "f32" else case.result)
    for case in cases.scans(draw) if with_scans else ():
        if math.prod(case.shape) <= 100_000 or (
            case.stored == "f32" and case.shape[0] == 2**16 + 1
        ):
            yield case


def record(build: str, releases: list[str]) -> None:
    print(cases.FORMAT)
    for release in releases:
        version, _, folders = release.partition("=")
        include, _, cccl = folders.partition(":")
        with tempfile.TemporaryDirectory() as scratch:
            library = compiled(build, version, include, cccl, Path(scratch))
        print("template", version, "simulated by the PTX interpreter")
        for seed, case in enumerate(chosen_cases(random.Random(version), bool(cccl)), 1):
            card = CARDS[seed % len(CARDS)]
            print(cases.line(case, seed, card, outcome(library, case, seed, card)), flush=True)
    print("end")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not all("=" in release for release in sys.argv[2:]):
        sys.exit(__doc__)
    record(sys.argv[1], sys.argv[2:])
