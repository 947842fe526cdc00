"""What a watcher must hear of besides the dispatcher's operations."""

import contextlib
import functools
import mmap
import os
import sys
import threading
from collections.abc import Callable, Iterator
from importlib.machinery import ExtensionFileLoader, PathFinder
from types import BuiltinFunctionType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .operations import Operation, operation_of, whole
from .watcher import COMPILED, SHY, as_one, is_shy, modes, never_compiled, unwatched

# The ways out of PyTorch that are no operations.
_EXITS = {"__reduce_ex__": "pickle", "__repr__": "print"}
_EXITS |= {name: name for name in ("numpy", "tolist", "data_ptr")}
# What a C++ extension imports if its functions take tensors straight from Python.
_TAKES_TENSORS = b"type_casterIN2at6TensorEvE4load"
_TORCH = os.path.dirname(torch.__file__) + os.sep
_hooked = threading.Lock()


@contextlib.contextmanager
def _replaced(owner: Any, name: str, make: Callable[[Any], Any]) -> Iterator[None]:
    old, was_own = getattr(owner, name), name in vars(owner)
    setattr(owner, name, never_compiled(functools.wraps(old)(make(old))))
    try:
        yield
    finally:
        setattr(owner, name, old) if was_own else delattr(owner, name)


def _exit(op: Operation, method: Any) -> Any:
    def leave(x: Any, *args: Any, **kwargs: Any) -> Any:
        is_plain = type(x).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        if not torch.compiler.is_compiling() and is_plain and torch._C._has_storage(x):
            as_one(op, lambda _: None, ([x],), {})
        return method(x, *args, **kwargs)

    return leave


def _compiled(run: Any) -> Any:
    return lambda graph, inputs: as_one(COMPILED, functools.partial(run, graph), (inputs,), {})


def _extension(name: str, function: Any) -> Any:
    op = whole(name, "opaque")
    return lambda *args, **kwargs: as_one(op, function, args, kwargs)


def _watch_extensions(undo: contextlib.ExitStack, load: Any) -> Any:
    """Each function of one that is loaded from now on counts as an operation."""

    def load_and_watch(loader: Any, module: Any) -> None:
        load(loader, module)
        if loader.path.startswith(_TORCH):
            return
        with (
            open(loader.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as code,
        ):
            # The names of a library's symbols lie near its start.
            if code.find(_TAKES_TENSORS, 0, 1 << 25) < 0:
                return
        for name, each in list(vars(module).items()):
            if isinstance(each, BuiltinFunctionType):
                make = functools.partial(_extension, f"{module.__name__}.{name}")
                undo.enter_context(_replaced(module, name, make))

    return load_and_watch


def _shy(function: Any) -> Any:
    def composite(*args: Any, **kwargs: Any) -> Any:
        return function._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)

    vars(composite).update(_schema=function._schema)
    op = operation_of(function)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        if torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PythonDispatcher):
            return function.decompose(*args, **kwargs)  # The compiler has its own way.
        return (
            as_one(op, composite, args, kwargs) if is_shy(op, args) else composite(*args, **kwargs)
        )

    return never_compiled(kernel)


def _beneath(method: Any) -> Any:
    """A cure above the watcher would hide the sums that it makes, so it goes beneath."""

    def change(mode: Any, *args: Any) -> Any:
        if not type(mode).__module__.startswith("sumscope.torch"):
            return method(mode, *args)
        with unwatched() as watcher:
            result = method(mode, *args)
            if watcher:
                watcher.cure = cure_in_force()
            return result

    return change


def cure_in_force() -> str | None:
    cures = [each for each in modes() if type(each).__module__.startswith("sumscope.torch")]
    return str(cures[-1].settings.strategy) if cures else None


class _CompilerHook:
    """Waits for the compiler's import, which takes seconds and which few scripts need."""

    _NAME = "torch._inductor.output_code"

    def __init__(self, undo: contextlib.ExitStack) -> None:
        self._undo = undo
        if module := sys.modules.get(self._NAME):
            self._wrap(module)
        else:
            sys.meta_path.insert(0, self)
            undo.callback(sys.meta_path.remove, self)

    def _wrap(self, module: Any) -> None:
        self._undo.enter_context(_replaced(module.CompiledFxGraph, "__call__", _compiled))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._NAME:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        run = spec.loader.exec_module

        def run_and_wrap(module: Any) -> None:
            run(module)
            self._wrap(module)

        spec.loader.exec_module = run_and_wrap
        return spec


@contextlib.contextmanager
def hooks() -> Iterator[None]:
    """What a watcher needs besides the dispatcher. They do nothing in a thread that has none."""
    if not _hooked.acquire(blocking=False):  # `check` in a script under `locate`
        yield
        return
    with contextlib.ExitStack() as undo:
        undo.callback(_hooked.release)
        for method, name in _EXITS.items():
            make = functools.partial(_exit, whole(name, "exit"))
            undo.enter_context(_replaced(torch.Tensor, method, make))
        for method in ("__enter__", "__exit__"):
            undo.enter_context(_replaced(TorchDispatchMode, method, _beneath))
        _CompilerHook(undo)
        make = functools.partial(_watch_extensions, undo)
        undo.enter_context(_replaced(ExtensionFileLoader, "exec_module", make))
        library = torch.library.Library("aten", "IMPL")
        undo.callback(library._destroy)
        for name in SHY:
            packet, _, overload = name.partition(".")
            function = getattr(getattr(torch.ops.aten, packet), overload or "default")
            for key in ("AutogradCPU", "AutogradCUDA"):
                library.impl(function, _shy(function), key)
        # A GPU's backward pass would run on a thread of its own, with its own numbers for nodes.
        undo.enter_context(torch.autograd.set_multithreading_enabled(False))
        yield
