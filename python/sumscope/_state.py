"""From a model, a state dict or a pytree to tensors, named as the file readers name them."""

import collections
import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import Tensor, is_array, library_of, tensor_of
from ._pickled import OpaqueError, Recipe, call_text, plain_text, recipe_of

_DEEPEST = 300
_SIZED_KINDS = {"S": ("bytes", 1), "U": ("str", 4), "V": ("void", 1)}


def is_keras_model(x: object) -> bool:
    return hasattr(x, "save_weights") and hasattr(x, "get_weights")


def _text(x: object) -> str | None:
    """None for something that has to be looked into."""
    if (text := plain_text(x)) is not None or is_array(x) or type(x) in (dict, list, tuple):
        return text
    with contextlib.suppress(OpaqueError):
        return call_text(recipe_of(x))
    return None


def _key_text(key: object, position: int) -> str:
    return str(key) if isinstance(key, str | np.generic) else _text(key) or str(position)


def _only_numbers(x: object) -> bool:
    if isinstance(x, list | tuple):
        return bool(x) and all(map(_only_numbers, x))
    return isinstance(x, int | float) and not isinstance(x, np.generic)


def _key_in_pytree(entry: Any) -> object:
    return next((getattr(entry, a) for a in ("key", "name", "idx") if hasattr(entry, a)), entry)


def _children(x: Any) -> Iterable[tuple[object, Any]] | None:
    """None for something that is no model and no container."""
    if is_keras_model(x):
        return enumerate(x.get_weights())
    if callable(getattr(x, "state_dict", None)):
        x = x.state_dict()
    if isinstance(x, Mapping):
        return x.items()
    if isinstance(x, list | tuple | collections.deque):
        return enumerate(x)
    if dataclasses.is_dataclass(x):
        return [(field.name, getattr(x, field.name)) for field in dataclasses.fields(x)]
    if jax := sys.modules.get("jax"):
        below = jax.tree_util.tree_flatten_with_path(x, is_leaf=lambda node: node is not x)[0]
        if all(path for path, _ in below):
            return [(_key_in_pytree(path[0]), node) for path, node in below]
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

    def __init__(self, root: Any, is_wanted: Callable[[str], bool]) -> None:
        self.tensors: list[tuple[str, Tensor]] = []
        self.values: list[tuple[str, str]] = []
        self._is_wanted = is_wanted
        self._open: set[int] = set()
        if _only_numbers(root):
            root = np.asarray(root)
        self._walk((), root, in_object=False)
        is_one_value = not self.tensors and [name for name, _ in self.values] == [""]
        if is_one_value and not isinstance(root, list | tuple | Mapping):
            raise TypeError(
                "expected a path, an array, a model, or dicts and lists of those, "
                f"not {type(root).__name__}"
            )

    def _walk(self, keys: tuple[str, ...], x: Any, *, in_object: bool) -> None:
        if id(x) in self._open:  # An object may refer back to what holds it.
            return
        if len(self._open) > _DEEPEST:
            raise ValueError(f"{'.'.join(keys[:3])!r} is nested more than {_DEEPEST} deep")
        self._open.add(id(x))
        self._add(keys, x, in_object=in_object)
        self._open.remove(id(x))

    def _add(self, keys: tuple[str, ...], x: Any, *, in_object: bool) -> None:
        name = ".".join(keys)
        # A model may keep its labels or its trees in an array of objects.
        holds_objects = in_object and isinstance(x, np.ndarray) and x.dtype == object
        children: Iterable[tuple[object, Any]] | None
        if (text := plain_text(x) or (_text(x) if isinstance(x, tuple) else None)) is not None:
            self.values.append((name, text))
            return
        if isinstance(x, np.ndarray) and x.dtype.names:
            children = [(field, x[field]) for field in x.dtype.names]
        elif (is_array(x) or isinstance(x, np.generic)) and not holds_objects:
            self.tensors.append((name, _tensor(name, x)))
            return
        else:
            children = _children(x)
        recipe = self._recipe(name, x) if children is None else None
        if recipe is not None:
            children, in_object = [*enumerate(recipe.arguments), *recipe.items], True
            if recipe.state is None and len(recipe.arguments) == 1 and not recipe.items:
                self._walk(keys, recipe.arguments[0], in_object=True)
                return
        for position, (key, child) in enumerate(children or ()):
            self._walk((*keys, _key_text(key, position)), child, in_object=in_object)
        if recipe is not None and recipe.state is not None:
            self._walk(keys, recipe.state, in_object=True)

    def _recipe(self, name: str, x: Any) -> Recipe | None:
        """None if there is nothing more to look into."""
        try:
            recipe = recipe_of(x)
        except OpaqueError as failure:
            if not self._is_wanted(name):
                return None
            raise TypeError(
                f"{name!r} is a {type(x).__name__}, whose state cannot be read; "
                "leave it out with ignore="
            ) from failure.__cause__
        if (text := call_text(recipe)) is not None:
            self.values.append((name, text))
        return recipe if text is None and isinstance(recipe, Recipe) else None

    def checkpoint(self, label: str) -> _native.Checkpoint:
        views = [
            (name, type_name, data.shape, data.strides, data.ctypes.data)
            for name, (data, type_name) in self.tensors
        ]
        return _native.in_memory(label, views, self.values)
