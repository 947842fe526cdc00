"""From a model, a state dict or a pytree to tensors, named as the file readers name them."""

import collections
import dataclasses
import enum
import sys
import types
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from . import _native
from ._arrays import Tensor, is_array, library_of, tensor_of

_SIZED_KINDS = {"S": ("bytes", 1), "U": ("str", 4), "V": ("void", 1)}


def is_keras_model(x: object) -> bool:
    return hasattr(x, "save_weights") and hasattr(x, "get_weights")


def _is_plain(x: object) -> bool:
    return x is None or (isinstance(x, int | float | str) and not isinstance(x, np.generic))


def _text(x: object) -> str:
    if isinstance(x, list | tuple):
        return f"[{', '.join(map(_text, x))}]"
    if isinstance(x, PurePath):
        parts = x.__reduce__()[1]
        return f"{type(x).__module__}.{type(x).__name__}({_text(parts)[1:-1]})"
    # An address differs between equal objects.
    return f"'{x}'" if isinstance(x, str) else repr(x).partition(" at 0x")[0]


def _only_numbers(x: object) -> bool:
    if isinstance(x, list | tuple):
        return bool(x) and all(map(_only_numbers, x))
    return _is_plain(x) and isinstance(x, int | float)


def _key_in_pytree(entry: Any) -> object:
    return next((getattr(entry, a) for a in ("key", "name", "idx") if hasattr(entry, a)), entry)


def _children(x: Any) -> Iterable[tuple[object, Any]] | None:
    """None for something that holds nothing that can be looked into."""
    if is_keras_model(x):
        return enumerate(x.get_weights())
    if callable(getattr(x, "state_dict", None)):
        x = x.state_dict()
    if isinstance(x, Mapping):
        return x.items()
    if isinstance(x, list | tuple | collections.deque):
        return enumerate(x)
    if dataclasses.is_dataclass(x) and not isinstance(x, type):
        return [(field.name, getattr(x, field.name)) for field in dataclasses.fields(x)]
    if jax := sys.modules.get("jax"):
        below = jax.tree_util.tree_flatten_with_path(x, is_leaf=lambda node: node is not x)[0]
        if all(path for path, _ in below):
            return [(_key_in_pytree(path[0]), node) for path, node in below]
    if hasattr(x, "__dict__") and not (callable(x) or isinstance(x, enum.Enum | types.ModuleType)):
        return list(vars(x).items())
    return None


def _tensor(name: str, x: Any) -> Tensor:
    if library_of(x) == "jax" and str(x.dtype).startswith("key"):
        x = sys.modules["jax"].random.key_data(x)
    try:
        data, type_name = tensor_of(np.asarray(x) if isinstance(x, np.generic) else x)
    except TypeError as failure:
        raise TypeError(f"{name!r}: {failure}") from None
    if data.dtype.hasobject:
        raise TypeError(f"{name!r} is an array of Python objects, which have no bits to compare")
    if data.dtype.kind in _SIZED_KINDS:
        stem, size = _SIZED_KINDS[data.dtype.kind]
        type_name = f"{stem}{data.itemsize // size}"
    return Tensor(data, "longdouble" if type_name == "float128" else type_name)


class State:
    """Holds the memory that `checkpoint` refers to."""

    def __init__(self, root: Any) -> None:
        self.tensors: list[tuple[str, Tensor]] = []
        self.values: list[tuple[str, str]] = []
        self._open: set[int] = set()
        if _only_numbers(root):
            root = np.asarray(root)
        if not is_array(root) and _children(root) is None:
            raise TypeError(
                "expected a path, an array, a model, or dicts and lists of those, "
                f"not {type(root).__name__}"
            )
        self._walk((), root)

    def _walk(self, keys: tuple[str, ...], x: Any) -> None:
        name = ".".join(keys)
        if isinstance(x, np.ndarray) and x.dtype.names:
            for field in x.dtype.names:
                self._walk((*keys, field), x[field])
        elif is_array(x) or isinstance(x, np.generic):
            self.tensors.append((name, _tensor(name, x)))
        elif _is_plain(x) or (isinstance(x, list | tuple) and all(map(_is_plain, x))):
            self.values.append((name, _text(x)))
        elif (children := _children(x)) is not None:
            self._open.add(id(x))
            for key, child in children:
                # An object may refer back to what holds it.
                if id(child) not in self._open:
                    self._walk((*keys, _text(key) if isinstance(key, tuple) else str(key)), child)
            self._open.remove(id(x))
        else:
            self.values.append((name, _text(x)))

    def checkpoint(self, label: str) -> _native.Checkpoint:
        views = [
            (name, type_name, data.shape, data.strides, data.ctypes.data)
            for name, (data, type_name) in self.tensors
        ]
        return _native.in_memory(label, views, self.values)
