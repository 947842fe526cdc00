"""Decides what becomes of each of PyTorch's operations."""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import _bags, _distributed, _elementwise, _norms, _products, _reductions, _scatter  # noqa: F401
from ._decompositions import decomposed
from ._kernels import COVERS, STRATEGY_COVERS, Handler, UncoveredUse, layout_of
from ._passing import DROPS, OVERWRITES, PASSES, PLANE_BY_PLANE

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


class NotCoveredError(NotImplementedError):
    """An operation or a device for which `invariant` cannot keep its promises."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(name, message)
        self.name = name
        """What `allow` takes."""

    def __str__(self) -> str:
        return (
            f"{self.args[1]}. To let it through as it is, pass allow=[{self.name!r}], "
            f"or --allow {self.name} to python -m sumscope.torch"
        )


def _refusal(name: str, detail: str = "") -> NotCoveredError:
    return NotCoveredError(
        name,
        f"sumscope.torch does not cover {name}{detail}, so its bits could change with the batch, "
        "the threads or the layout",
    )


@dataclass(eq=False)
class Settings:
    """Those of one block, which its threads share."""

    strategy: str
    allowed: frozenset[str]
    has_warned: bool = False


OPEN: list[Settings] = []
"""Those of the blocks that have not ended, in any thread."""


def _tensors_in(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, torch.Tensor):
            yield item
        elif isinstance(item, list | tuple):
            yield from _tensors_in(item)


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def _name_of(func: Any) -> str:
    name: str = func._schema.name
    return name.removeprefix("aten::").replace("::", ".")


def _write(into: Any, result: Any) -> Any:
    if not torch.can_cast(result.dtype, into.dtype):
        raise TypeError(f"a result of {result.dtype} cannot be written to {into.dtype}")
    return into if result is into else into.copy_(result)


def _as_overload(func: Any, compute: Handler) -> Handler:
    """`compute` returns new tensors, where `func` may write to its first or to `out`."""
    if _name_of(func).endswith("_"):
        return lambda *args, **kwargs: _write(args[0], compute(*args, **kwargs))
    outs = [each.name for each in func._schema.arguments if each.is_out]

    def into_outs(*args: Any, **kwargs: Any) -> Any:
        given = [kwargs.pop(name) for name in outs]
        found = list(_tensors_in([compute(*args, **kwargs)]))
        written = [_write(a.resize_(b.shape), b) for a, b in zip(given, found, strict=True)]
        return written[0] if len(written) == 1 else tuple(written)

    return into_outs if outs else compute


def _serially(func: Any, *args: Any, **kwargs: Any) -> Any:
    """The last of several writes to one place then wins, where threads would race."""
    was = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch._C._set_deterministic_algorithms(True)
    try:
        return func(*args, **kwargs)
    finally:
        torch._C._set_deterministic_algorithms(was, warn_only=warn_only)


def _plane_by_plane(func: Any, first: Any, *args: Any) -> Any:
    def plain(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        return (x.double() if x.is_floating_point() else x).contiguous()

    found = func(plain(first), *map(plain, args)).to(first.dtype)
    return found.contiguous(memory_format=layout_of(first)) if found.ndim == first.ndim else found


class InvariantMode(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._routes: dict[Any, Handler] = {}
        self._decomposing: set[Any] = set()

    @classmethod
    def of(cls, strategy: str, allowed: Iterable[str]) -> "InvariantMode":
        names = (name.removeprefix("aten::").removeprefix("aten.") for name in allowed)
        return cls(Settings(strategy, frozenset(names)))

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Hiding this class from the compiler would import it, which takes seconds.
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if self.settings not in OPEN:
            # A pool's thread has outlived its block, and may be working for a later one.
            if not (later := OPEN[-1:]):
                return func(*args, **kwargs)
            self.settings, self._routes = later[0], {}
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented  # It comes back as operations on plain tensors.
        devices = [x.device for x in _tensors_in(args) if not x.is_cpu]
        if (device := kwargs.get("device")) is not None and device.type != "cpu":
            devices.append(device)
        for device in devices:
            if device.type != "meta" and device.type not in self.settings.allowed:
                raise NotCoveredError(
                    device.type,
                    f"sumscope.torch is for the CPU, and {_name_of(func)} met a tensor on {device}",
                )
        if devices:
            return func(*args, **kwargs)
        if (route := self._routes.get(func)) is None:
            route = self._routes[func] = self._route_for(func)
        return route(*args, **kwargs)

    def _route_for(self, func: Any) -> Handler:
        name = _name_of(func)
        base = name.removesuffix("_")
        if {name, base} & self.settings.allowed:
            return func  # type: ignore[no-any-return]
        # Only inference mode lets such an operation come here whole.
        if torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE):
            whole = functools.partial(func._op_dk, _COMPOSITE)
            return self._inside(_products.linear if func.name() == "aten::linear" else whole)
        if func.namespace == "prims":
            return self._inside(func.impl_aten)
        if name.startswith("_foreach_"):
            return self._inside(functools.partial(_one_by_one, func))
        if base in DROPS:
            return functools.partial(self._drop, func)
        if base in PASSES or func.is_view or torch.Tag.inplace_view in func.tags:
            return func  # type: ignore[no-any-return]
        if base in ("sort", "topk"):  # Integers have ties too.
            return _as_overload(func, COVERS[base])
        native = functools.partial(_serially, func) if base in OVERWRITES else func
        handler: Handler
        if base in STRATEGY_COVERS:
            handler = functools.partial(STRATEGY_COVERS[base], self.settings.strategy)
        elif name in COVERS and name != base:
            return functools.partial(self._guarded, func, native, COVERS[name])
        elif base in COVERS:
            handler = COVERS[base]
        elif base in PLANE_BY_PLANE:
            handler = functools.partial(_plane_by_plane, getattr(torch.ops.aten, base))
        elif torch.Tag.pointwise in func.tags and hasattr(torch.ops.aten, base):
            handler = functools.partial(_elementwise.one_at_a_time, getattr(torch.ops.aten, base))
        elif base in OVERWRITES or torch.Tag.nondeterministic_seeded in func.tags:
            return native
        else:
            return functools.partial(self._guarded, func, native, self._decomposed(func))
        return functools.partial(self._guarded, func, native, _as_overload(func, handler))

    def _inside(self, compute: Handler) -> Handler:
        def run(*args: Any, **kwargs: Any) -> Any:
            with self:
                return compute(*args, **kwargs)

        return run

    def _drop(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        if not self.settings.has_warned:
            self.settings.has_warned = True
            warnings.warn(
                "dropout draws a row's mask by its place in the batch, so this result repeats "
                "only for the same seed and the same batch; model.eval() turns it off",
                stacklevel=2,
            )
        return func(*args, **kwargs)

    def _decomposed(self, func: Any) -> Handler:
        """By PyTorch's own spelling of it in simpler operations, if those are all covered."""
        name = _name_of(func)
        spelling = decomposed(func, name, self)

        def run(*args: Any, **kwargs: Any) -> Any:
            if spelling is None or func in self._decomposing:
                raise _refusal(name)
            self._decomposing.add(func)
            try:
                found = spelling(*args, **kwargs)
            except NotCoveredError:
                raise _refusal(name) from None
            finally:
                self._decomposing.discard(func)
            if found is NotImplemented:
                raise _refusal(name)
            return found

        return run

    @staticmethod
    def _guarded(func: Any, native: Handler, cover: Handler, *args: Any, **kwargs: Any) -> Any:
        tensors = list(_tensors_in((*args, *kwargs.values())))
        if not any(map(_is_inexact, tensors)):
            # Integers add exactly in any order.
            found = native(*args, **kwargs)
            if not any(map(_is_inexact, _tensors_in([found]))):
                return found
        elif args and isinstance(args[0], torch.Tensor) and args[0].numel() == 0:
            return native(*args, **kwargs)
        for x in tensors:
            if x.layout != torch.strided or x.is_nested or x.dtype.is_complex:
                raise _refusal(_name_of(func), " on sparse, nested or complex tensors")
        try:
            found = cover(*args, **kwargs)
        except UncoveredUse as use:
            if use.passes:
                return native(*args, **kwargs)
            raise _refusal(_name_of(func), f" {use}") from None
        except NotCoveredError:
            raise
        except (ValueError, TypeError, IndexError, RuntimeError):
            if func.namespace == "aten":
                native(*args, **kwargs)  # Bad arguments get PyTorch's own error.
            raise
        return found


_SINGLE_NAMES = {"norm": "linalg_vector_norm", "maximum_": "clamp_min_", "minimum_": "clamp_max_"}


def _one_by_one(func: Any, *args: Any, **kwargs: Any) -> Any:
    """An operation on lists, such as an optimizer's, as that on each of their tensors."""
    name = _name_of(func).removeprefix("_foreach_")
    single: Callable[..., Any] = getattr(torch.ops.aten, _SINGLE_NAMES.get(name, name))
    if name.startswith("addc") and len(args) > 3:
        *args_left, value = args
        value = value.tolist() if isinstance(value, torch.Tensor) else value
        args, kwargs = tuple(args_left), {"value": value}

    def at(i: int, item: Any) -> Any:
        return item[i] if isinstance(item, list | tuple) else item

    count = len(next(each for each in args if isinstance(each, list | tuple)))
    found = [
        single(*(at(i, a) for a in args), **{key: at(i, a) for key, a in kwargs.items()})
        for i in range(count)
    ]
    return None if name.endswith("_") else found
