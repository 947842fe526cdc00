"""The dispatch mode that sees every operation of a thread, and leaves its bits alone."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .operations import Operation, operation_of, whole
from .places import Places
from .tensors import is_dense, tensors_in

_Key = torch._C.DispatchKey
# Under any dispatch mode, PyTorch takes these apart in another way, with other bits. Its source
# asks `isTensorSubclassLike` for them, and scripts/locate_bits.py looks for more.
SHY = (
    "linalg_svdvals",
    "linalg_eigvalsh",
    "linalg_eigvals",
    "embedding_bag",
    "embedding_bag.padding_idx",
    "cumprod_backward",
    "cross_entropy_loss",
    "matmul",
)
# A mode's handler starts with these turned off, but kernels rely on them.
_LAZY_KEYS = (_Key.Conjugate, _Key.Negative, _Key.ZeroTensor)
COMPILED = whole("compiled graph", "opaque")


class _Thread(threading.local):
    watcher: "Watcher | None" = None
    """None while an operation is being observed, too."""


_thread = _Thread()


def never_compiled(function: Any) -> Any:
    """As `torch.compiler.disable`, without the seconds that importing the compiler takes."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(function.__code__, skip)
    return function


def modes() -> list[Any]:
    return list(map(torch._C._get_dispatch_stack_at, range(torch._C._len_torch_dispatch_stack())))


class Watcher(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.places = Places()
        self.cure: str | None = None
        """The strategy of the `sumscope.torch.invariant` that the operations run under."""
        self._shy_node: Any = None
        self._outer: Watcher | None = None

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise torch.compile would leave the code as it is, with other bits."""
        return True

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        """Makes the call."""
        raise NotImplementedError

    def passed_over(self) -> None:
        """Hears of a view."""
        if self.places.has_new_nodes:
            self.places.here()

    def start(self) -> None:
        # Not by `with`, which sets flags that all threads share.
        torch._C._push_on_torch_dispatch_stack(self)
        self._outer, _thread.watcher = _thread.watcher, self

    def stop(self) -> None:
        _thread.watcher = self._outer
        above = []
        while self in modes():
            above.append(torch._C._pop_torch_dispatch_stack(None))
        for mode in reversed(above[:-1]):
            torch._C._push_on_torch_dispatch_stack(mode)

    @never_compiled
    def __torch_dispatch__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, op = kwargs or {}, operation_of(function)
        # Two calls in three are views, of plain tensors.
        if op.kind == "view" and not (types or op.is_composite or self._shy_node or self.cure):
            self.passed_over()
            with torch._C.DisableTorchFunction():
                return function._op(*args, **kwargs)
        for key in _LAZY_KEYS:
            torch._C._dispatch_tls_set_dispatch_key_excluded(key, False)
        if torch._C._len_torch_dispatch_stack() and any(each.is_infra_mode() for each in modes()):
            return function(*args, **kwargs)  # The compiler is at work, on tensors with no values.
        if any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types):
            return NotImplemented  # The subclass comes back with operations on plain tensors.
        for key in op.autocasts:
            with torch._C._RestorePythonTLSSnapshot():
                is_off = torch._C._dispatch_tls_is_dispatch_key_excluded(key)
            torch._C._dispatch_tls_set_dispatch_key_excluded(key, is_off)
        is_whole = is_shy(op, args) or (op.name == "linear" and self.cure)
        if op.is_composite and not is_whole and all(map(is_dense, tensors_in(args))):
            # Only in inference mode does it come whole. Its result may be its argument or a copy.
            torch._C._push_on_torch_dispatch_stack(self)
            try:
                return function._op_dk(_Key.CompositeImplicitAutograd, *args, **kwargs)
            finally:
                torch._C._pop_torch_dispatch_stack(None)
        return self._handle(op, function, args, kwargs)

    def _handle(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        before, _thread.watcher = _thread.watcher, None
        try:
            with torch._C.DisableTorchFunction():
                if self._shy_node:
                    self._hide_from_node()
                if op.kind == "view":
                    self.passed_over()
                    return function(*args, **kwargs)
                if op.kind == "opaque" and op is not COMPILED:
                    call = functools.partial(function, *args, **kwargs)
                    return self.observe(op, lambda _: call(), ([*args, *kwargs.values()],), {})
                result = self.observe(op, function, args, kwargs)
                if saved := _saved_if_shy(op, args):
                    self._shy_node = op.name, weakref.ref(result), saved
                return result
        finally:
            _thread.watcher = before

    def _hide_from_node(self) -> None:
        """A backward formula is no operation that could be replaced, so its node is hooked."""
        (name, alive, saved), self._shy_node = self._shy_node, None
        if (result := alive()) is None or result.grad_fn is None:
            return
        hidden = contextlib.ExitStack()

        def after(found: Any, given: Any) -> None:
            hidden.close()
            as_one(whole(f"{name}_backward", "compute"), lambda _: found, ([*saved, *given],), {})
            saved.clear()

        result.grad_fn.register_prehook(lambda _: hidden.enter_context(unwatched()) and None)
        result.grad_fn.register_hook(after)


def _saved_if_shy(op: Operation, args: Any) -> list[Any]:
    """What the call's backward formula reads, if that too has other bits under a mode."""
    if op.name == "prod" or (op.name in ("max", "min", "median", "nanmedian") and len(args) == 1):
        return [args[0]] if args[0].requires_grad else []
    has_value = op.name.rstrip("_") == "masked_fill" and getattr(args[2], "requires_grad", False)
    return [args[1]] if has_value else []


def is_shy(op: Operation, args: Any) -> bool:
    if op.name == "cross_entropy_loss":  # Only with both class weights and label smoothing.
        return len(args) > 5 and args[2] is not None and args[5] > 0
    if op.name == "matmul":  # Only if a batch of one is broadcast.
        sizes = {x.shape[0] for x in args[:2] if x.ndim == 3}
        return len(sizes) == 2 and 1 in sizes
    return op.name in SHY


@contextlib.contextmanager
def unwatched() -> Iterator[Watcher | None]:
    """Gives the watcher that has been taken off the stack, if one was on top."""
    watcher = _thread.watcher
    if not watcher or modes()[-1:] != [watcher]:
        yield None
        return
    torch._C._pop_torch_dispatch_stack(None)
    try:
        yield watcher
    finally:
        torch._C._push_on_torch_dispatch_stack(watcher)


@never_compiled
def as_one(op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
    with unwatched() as watcher:
        if not watcher:
            return function(*args, **kwargs)
        result = watcher._handle(op, function, args, kwargs)
        watcher.passed_over()  # Above autograd, the call's nodes are made during it.
        return result
