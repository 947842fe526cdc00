"""What `invariant` changes, and puts back."""

import contextlib
import ctypes
import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeVar

import torch
from torch.utils._contextlib import context_decorator
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from .. import _native
from .._question import names_of
from ._mode import OPEN, InvariantMode
from ._products import linear


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: object) -> Iterator[None]:
    old = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, old)


@contextlib.contextmanager
def _on_this_thread(mode: InvariantMode) -> Iterator[None]:
    # PyTorch's threads spin between operations, and would hold up any others.
    parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", 0)
    old = _native.borrow_threads(ctypes.cast(parallel, ctypes.c_void_p).value or 0)
    try:
        with mode:
            yield
    finally:
        _native.borrow_threads(old)


_plain_start = threading.Thread.start


def _start_inside(thread: threading.Thread) -> None:
    """A dispatch mode belongs to one thread, so each new one is given its own."""
    modes = [m for m in _get_current_dispatch_mode_stack() if isinstance(m, InvariantMode)]
    if modes:
        run, mode = thread.run, InvariantMode(modes[-1].settings)

        def run_inside() -> None:
            with _on_this_thread(mode):
                run()

        thread.run = run_inside  # type: ignore[method-assign]
    _plain_start(thread)


class _Process:
    """What all threads share. It lasts from the first block's start to the last one's end."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._blocks += 1
            if self._blocks == 1:
                self._change(self._undo)

    def __exit__(self, *details: object) -> None:
        with self._lock:
            self._blocks -= 1
            if self._blocks == 0:
                self._undo.close()

    @staticmethod
    def _change(undo: contextlib.ExitStack) -> None:
        global _plain_start
        _plain_start = threading.Thread.start
        undo.enter_context(_replaced(threading.Thread, "start", _start_inside))
        # These two make a whole layer one operation.
        undo.callback(torch._C._set_mkldnn_enabled, torch._C._get_mkldnn_enabled())
        torch._C._set_mkldnn_enabled(False)
        undo.enter_context(_replaced(torch.backends.mha, "_is_fastpath_enabled", False))
        library = torch.library.Library("aten", "IMPL")
        undo.callback(library._destroy)
        library.impl("linear", linear, "AutogradCPU")


_PROCESS = _Process()


_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Block:
    def __init__(self, strategy: str, allowed: Iterable[str]) -> None:
        self._strategy, self._allowed = strategy, list(allowed)
        self._entered: list[contextlib.ExitStack] = []

    def __enter__(self) -> None:
        mode = InvariantMode.of(self._strategy, self._allowed)
        with contextlib.ExitStack() as undo:
            OPEN.append(mode.settings)
            undo.callback(OPEN.remove, mode.settings)
            undo.enter_context(_PROCESS)
            undo.enter_context(_on_this_thread(mode))
            self._entered.append(undo.pop_all())

    def __exit__(self, *details: object) -> None:
        self._entered.pop().close()

    def __call__(self, function: _Function) -> _Function:
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("invariant cannot decorate an async function: use `with` inside it")
        wrapped: _Function = context_decorator(
            lambda: _Block(self._strategy, self._allowed), function
        )
        return wrapped


def invariant(
    strategy: Literal["exact", "fused"] = "exact", *, allow: str | Iterable[str] = ()
) -> _Block:
    """Sends every sum of a model on the CPU, forward and backward, through sumscope's kernels.

    A row's outputs then have the same bits alone or in any batch, with any padding, from a
    key-value cache or a whole prompt, at any thread count and in any memory layout. With `exact`,
    gradients are also the same for any order of a batch's rows. It is a decorator too.

    Args:
        strategy: That of matrix products, convolutions and attention. `fused` is faster.
        allow: Operations, as `NotCoveredError` names them, and kinds of device, such as `cuda`, to
            let through as they are. Nothing is promised of what depends on them.

    Raises:
        NotCoveredError: From an operation in the block that could break a promise.
    """
    if strategy not in ("exact", "fused"):
        raise ValueError(f"strategy must be 'exact' or 'fused', not {strategy!r}")
    return _Block(strategy, names_of(allow, "allow"))
