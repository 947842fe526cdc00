"""What decides an operation's bits besides its inputs: settings, generators and the machine."""

import contextlib
import functools
import importlib
import os
import pickle
import platform
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import _native
from .tensors import digest_of, tensors_in

_C = torch._C
# Only these are recorded, since others may hold secrets.
_VARIABLES = re.compile(
    r"(OMP|KMP|GOMP|MKL|OPENBLAS|ATEN|ONEDNN|DNNL)_\w+"
    r"|CUBLAS_WORKSPACE_CONFIG|NVIDIA_TF32_OVERRIDE|TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"
)
_SUBNORMAL = [5e-324]


def _precision(backend: str, op: str) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    return (
        functools.partial(_C._get_fp32_precision_getter, backend, op),
        functools.partial(_C._set_fp32_precision_setter, backend, op),
    )


def _autocast(device: str) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    return (
        functools.partial(torch.is_autocast_enabled, device),
        functools.partial(torch.set_autocast_enabled, device),
    )


# How to read and to set each, by the name that a report gives it.
_SETTINGS: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {
    "threads": (torch.get_num_threads, torch.set_num_threads),
    "deterministic": (_C._get_deterministic_algorithms, _C._set_deterministic_algorithms),
    "flush_denormal": (lambda: _SUBNORMAL[0] * 2 == 0, torch.set_flush_denormal),
    "cpu autocast": _autocast("cpu"),
    "cuda autocast": _autocast("cuda"),
    "mkldnn.enabled": (_C._get_mkldnn_enabled, _C._set_mkldnn_enabled),
    "mkldnn.matmul.fp32_precision": _precision("mkldnn", "matmul"),
    "mkldnn.conv.fp32_precision": _precision("mkldnn", "conv"),
    "cuda.matmul.fp32_precision": _precision("cuda", "matmul"),
    "cudnn.conv.fp32_precision": _precision("cuda", "conv"),
    "cudnn.enabled": (_C._get_cudnn_enabled, _C._set_cudnn_enabled),
    "cudnn.benchmark": (_C._get_cudnn_benchmark, _C._set_cudnn_benchmark),
    "cudnn.deterministic": (_C._get_cudnn_deterministic, _C._set_cudnn_deterministic),
}
_READERS = [read for read, _ in _SETTINGS.values()]
NAMES = (*_SETTINGS, "invariant")
NO_SETTINGS = (None,) * len(NAMES)


def current(cure: str | None) -> tuple[Any, ...]:
    """In the order of `NAMES`."""
    return (*[read() for read in _READERS], cure)


@contextlib.contextmanager
def applied(settings: dict[str, Any]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for name, (read, write) in _SETTINGS.items():
            # Setting the count that is in force is no idle act: it stops MKL from choosing fewer.
            if (old := read()) != (new := settings.get(name, old)):
                write(new)
                undo.callback(write, old)
        if strategy := settings.get("invariant"):
            undo.enter_context(importlib.import_module("sumscope.torch").invariant(strategy))
        yield


def generator_for(args: Any, kwargs: Any) -> Any:
    """The one that a random operation would draw from."""
    for each in (*args, *kwargs.values()):
        if isinstance(each, _C.Generator):
            return each
    tensors = tensors_in(args)
    device = kwargs.get("device") or (tensors[0].device if tensors else None)
    if device is not None and device.type == "cuda":
        torch.cuda.init()
        index = torch.cuda.current_device() if device.index is None else device.index
        return torch.cuda.default_generators[index]
    return torch.default_generator


def is_passed(args: Any, kwargs: Any) -> bool:
    """Whether the call has a generator of its own."""
    return any(isinstance(each, _C.Generator) for each in (*args, *kwargs.values()))


def has_moved(generator: Any, state: Any) -> bool:
    return digest_of(generator.get_state()) != digest_of(state)


def machine_facts() -> dict[str, Any]:
    cpu = None
    with contextlib.suppress(OSError):
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "PyTorch": str(torch.__version__),
        "CPU": cpu[1] if cpu else platform.machine(),
        "SIMD": torch.backends.cpu.get_cpu_capability(),
        **{name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)},
    }


def gpu_facts() -> dict[str, Any]:
    if not torch.cuda.is_initialized():
        return {}
    return {"GPU": torch.cuda.get_device_name(), "cuDNN": torch.backends.cudnn.version()}


def outside_generators() -> dict[str, str]:
    """Digests of the states of Python's and NumPy's global generators."""
    # Of integers alone, so the same in every process.
    python = f"{hash(random.getstate()[1]):x}"
    numpy = _native.text_digest(pickle.dumps(np.random.get_state(legacy=False), 4))
    return {"Python": python, "NumPy": f"{numpy:x}"}
