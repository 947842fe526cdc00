"""From a model, a state dict or a pytree to tensors, named as the file readers name them."""

import collections
import contextlib
import dataclasses
import hashlib
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._array_parts import OWN, Objects, Parts, array_parts
from ._arrays import Tensor, stored_form, tensor_of
from ._containers import cells_of, held_by, is_array, is_bare, is_instance, library_of
from ._pickled import OpaqueError, Recipe, call_text, plain_text, recipe_of
from ._settings import (
    Settings,
    Unreadable,
    attributes_of,
    is_function,
    is_keras_model,
    is_nnx_node,
    is_script,
    is_static,
    settings_of,
)

Keys = tuple[str, ...]

_DEEPEST = 200
_MODELS = ("module", "script", "keras")
_SIZED_KINDS = {"S": ("bytes", 1), "U": ("str", 4), "V": ("void", 1)}


def _text(x: object) -> str | None:
    """None for something that has to be looked into."""
    if (text := plain_text(x)) is not None or is_array(x) or type(x) in (dict, list, tuple):
        return text
    with contextlib.suppress(OpaqueError):
        return call_text(recipe_of(x))
    return None


def _key_text(key: object) -> str | None:
    return str(key) if isinstance(key, str | np.generic) else _text(key)


def _only_numbers(x: object) -> bool:
    if isinstance(x, list | tuple):
        return bool(x) and all(map(_only_numbers, x))
    return isinstance(x, int | float) and not isinstance(x, np.generic)


def _key_in_pytree(entry: Any) -> object:
    return next((getattr(entry, a) for a in ("key", "name", "idx") if hasattr(entry, a)), entry)


def _with_attributes(x: Any, items: Parts) -> Parts:
    """Some classes show each item as an attribute too."""
    if not (attributes := attributes_of(x)):
        return items
    named = {key: value for key, value in items if isinstance(key, str)}
    return items + [(k, v) for k, v in attributes.items() if k not in named or named[k] is not v]


def _children(x: Any) -> Parts | None:
    """None for something that is no model and no container."""
    if is_keras_model(x) or is_instance(x, "keras", "Layer"):
        optimizer = getattr(x, "optimizer", None)
        return [*enumerate(x.weights), *([("optimizer", optimizer)] if optimizer else [])]
    if is_instance(x, "keras", "Optimizer"):
        return list(enumerate(x.variables))
    if is_instance(x, "flax.linen", "Module"):
        return [] if x.scope is None else list(x.variables.items())
    if callable(getattr(x, "state_dict", None)):
        x = x.state_dict()
    if isinstance(x, Mapping):
        return _with_attributes(x, list(x.items())) if isinstance(x, dict) else list(x.items())
    if isinstance(x, list | tuple | collections.deque):
        return _with_attributes(x, list(enumerate(x)))
    if dataclasses.is_dataclass(x) and not is_nnx_node(x):
        fields = dataclasses.fields(x)
        static = [field.name for field in fields if is_static(field)]
        held = _with_attributes(x, [(field.name, getattr(x, field.name)) for field in fields])
        return [(key, value) for key, value in held if key not in static or is_array(value)]
    if jax := sys.modules.get("jax"):
        below = jax.tree_util.tree_flatten_with_path(x, is_leaf=lambda node: node is not x)[0]
        if all(path for path, _ in below):
            return [(_key_in_pytree(path[0]), node) for path, node in below]
    return None


def _code_parts(code: types.CodeType) -> list[Any]:
    constants = [_code_parts(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return [code.co_code, *code.co_names, *constants]


def _function_parts(f: Any) -> Parts:
    """A lambda or a closure shares its name with others, so its code and its cells count too."""
    name = getattr(f, "__qualname__", "")
    if getattr(sys.modules.get(getattr(f, "__module__", "")), name, None) is f:
        return [(OWN, f"{f.__module__}.{name}")]
    if not isinstance(f, types.FunctionType):
        return [(OWN, f.__wrapped__)]
    cells = zip(f.__code__.co_freevars, f.__closure__ or (), strict=True)
    return [
        (OWN, f"{f.__module__}.{name}"),
        ("__code__", _code_parts(f.__code__)),
        ("__defaults__", [f.__defaults__, f.__kwdefaults__]),
        *((name, cell.cell_contents) for name, cell in cells),
    ]


def _holds_bytes(x: object) -> bool:
    items = x if isinstance(x, list | tuple) else [x]
    return any(isinstance(item, bytes | bytearray) for item in items)


def _spelled(name: str, x: Tensor) -> Tensor:
    data, type_name = x
    if data.dtype.hasobject:
        raise TypeError(f"{name!r} is an array of Python objects, which have no bits to compare")
    if data.dtype.kind in _SIZED_KINDS:
        stem, size = _SIZED_KINDS[data.dtype.kind]
        type_name = f"{stem}{data.itemsize // size}"
    return Tensor(data, "longdouble" if type_name == "float128" else type_name)


def _encodable(text: str) -> str:
    """A file's name that is not UTF-8 comes to Python with lone surrogates."""
    return text.encode(errors="backslashreplace").decode()


def _same_bits(a: Tensor, b: Tensor) -> bool:
    same_form = (a.type, a.data.shape) == (b.type, b.data.shape)
    return same_form and a.data.tobytes() == b.data.tobytes()


class State:
    """Holds the memory that `checkpoint` refers to."""

    def __init__(self, is_wanted: Callable[[str], bool], *, of_settings: bool = False) -> None:
        self.tensors: list[tuple[str, Tensor]] = []
        self.values: list[tuple[str, str]] = []
        self.packed_values: list[str] = []
        """The names of bytes in objects, which may be how those keep their arrays."""
        self.models: dict[str, Any] = {}
        self._settings: dict[tuple[Keys, str], Settings] = {}
        self._is_wanted = is_wanted
        self._of_settings = of_settings
        self._open: set[int] = set()

    def add_root(self, root: Any) -> None:
        # NumPy would round a large integer that has a float beside it.
        if _only_numbers(root):
            array = np.asarray(root)
            if array.dtype.kind in "biu" or tensor_of(root).type != "object":
                root = array
        self._walk((), root, in_object=False)
        is_one_value = not self.tensors and [name for name, _ in self.values] == [""]
        if is_one_value and not isinstance(root, list | tuple | Mapping):
            raise TypeError(
                "expected a path, an array, a model, or dicts and lists of those, "
                f"not {type(root).__name__}"
            )

    def note_settings(self, keys: Keys, x: Any) -> None:
        if (settings := settings_of(x)) is None:
            return
        if self._of_settings:
            self._add_parts(keys, list(settings.get().items()), in_object=True)
        else:
            self._settings[keys, settings.kind] = settings
        if settings.kind in _MODELS:
            self.models[".".join(keys)] = x

    def note_keras_config(self, get: Callable[[], Any]) -> None:
        self._settings[(), "config.json"] = Settings("config.json", lambda: {"__config__": get()})

    def models_unlike(self, other: "State") -> list[str]:
        """Where the other has only weights, or a model of another kind."""
        places = self._settings.keys() - other._settings.keys()
        return sorted(".".join(keys) for keys, kind in places if kind in _MODELS)

    def is_empty(self) -> bool:
        return not self.tensors and not self.values

    def _walk(self, keys: Keys, x: Any, *, in_object: bool) -> None:
        if id(x) in self._open:  # An object may refer back to what holds it.
            return
        if len(self._open) > _DEEPEST:
            raise ValueError(f"{'.'.join(keys[:3])!r} is nested more than {_DEEPEST} deep")
        self._open.add(id(x))
        try:
            self._add(keys, x, in_object=in_object)
        finally:
            self._open.remove(id(x))

    def _add(self, keys: Keys, x: Any, *, in_object: bool) -> None:
        name = ".".join(keys)
        if isinstance(x, Objects):
            x = self._digests(keys, x)
        if isinstance(x, Tensor):
            self.tensors.append((name, _spelled(name, x)))
            return
        # A model may keep its labels or its trees in an array of objects.
        if in_object and type(x) is np.ndarray and x.dtype == object:
            self._add_object(keys, x)
            self.packed_values.remove(".".join((*keys, "2")))  # NumPy's placeholder for the type
        elif is_bare(x):
            self._add_array(keys, x, in_object=in_object)
        elif (text := plain_text(x) or (_text(x) if isinstance(x, tuple) else None)) is not None:
            self.values.append((name, text))
            if in_object and _holds_bytes(x):
                self.packed_values.append(name)
            if hasattr(x, "_fields"):
                self.note_settings(keys, x)
        elif self._enter(keys, x):
            self._look_into(keys, x, in_object=in_object)

    def _enter(self, keys: Keys, x: Any) -> bool:
        """Whether `x` is still to be looked into."""
        self.note_settings(keys, x)
        return True

    def _look_into(self, keys: Keys, x: Any, *, in_object: bool) -> None:
        if (held := held_by(x)) is not x:
            self._walk(keys, held, in_object=in_object)
        elif self._add_array(keys, x, in_object=in_object):
            return
        elif self._of_settings and is_function(x):
            self._add_parts(keys, _function_parts(x), in_object=True)
        elif (parts := _children(x)) is not None:
            if self._of_settings and not parts and isinstance(x, dict):
                self.values.append((".".join(keys), "{}"))
            self._add_parts(keys, parts, in_object=in_object)
        else:
            self._add_object(keys, x)

    def _add_array(self, keys: Keys, x: Any, *, in_object: bool) -> bool:
        """False if `x` is no array and no data frame."""
        try:
            parts = array_parts(x)
            values = stored_form(cells_of(x).data) if parts is None and is_array(x) else None
        except TypeError as failure:
            if not self._is_wanted(name := ".".join(keys)):
                return True
            raise TypeError(f"{name!r}: {failure}") from None
        if values is not None:
            self._add_wrapper(keys, x, values)
        self._add_parts(keys, parts or [], in_object=in_object)
        return parts is not None or values is not None

    def _add_parts(self, keys: Keys, parts: Parts, *, in_object: bool) -> None:
        for position, (key, child) in enumerate(parts):
            if key is OWN:
                self._walk(keys, child, in_object=in_object)
                continue
            text = _key_text(key)
            below = (*keys, str(position) if text is None else text)
            self._walk(below, child, in_object=in_object)
            if text is None:
                self._note_key(below, key)

    def _note_key(self, keys: Keys, key: object) -> None:
        """An item is numbered if its key has no text, as where a tensor is the key."""
        if self._of_settings:
            self._walk((*keys, "__key__"), key, in_object=True)
        else:
            self._settings[keys, "key"] = Settings("key", lambda: {"__key__": key})

    def _add_wrapper(self, keys: Keys, x: Any, values: Tensor) -> None:
        """For a class of unknown kind: the array that it gives, and all else that it holds."""
        name, start, packed = ".".join(keys), len(self.tensors), len(self.packed_values)
        self._add_object(keys, x, remedy="compare numpy.asarray of it, or ")
        del self.packed_values[packed:]
        values = _spelled(name, values)
        inner = range(start, len(self.tensors))
        if (twin := next((i for i in inner if _same_bits(self.tensors[i][1], values)), -1)) >= 0:
            del self.tensors[twin]
        self.tensors.append((name, values))

    def _add_object(self, keys: Keys, x: Any, remedy: str = "") -> None:
        name = ".".join(keys)
        try:
            recipe = recipe_of(x)
        except OpaqueError as failure:
            if not self._is_wanted(name):
                return
            raise TypeError(
                f"{name!r} is a {type(x).__name__}, whose state cannot be read; "
                f"{remedy}leave it out with ignore="
            ) from failure.__cause__
        if (text := call_text(recipe)) is not None:
            self.values.append((name, text))
            arguments = recipe.arguments if isinstance(recipe, Recipe) else ()
            if _holds_bytes(arguments) and not text.startswith("datetime."):
                self.packed_values.append(name)
        elif isinstance(recipe, Recipe):
            if recipe.state is None and len(recipe.arguments) == 1 and not recipe.items:
                self._walk(keys, recipe.arguments[0], in_object=True)
                return
            self._add_parts(keys, [*enumerate(recipe.arguments), *recipe.items], in_object=True)
            if recipe.state is not None:
                self._walk(keys, recipe.state, in_object=True)

    def _digests(self, keys: Keys, column: Objects) -> Tensor:
        """One for each cell, so that a difference has a row, and one long text costs no memory."""
        found = bytearray()
        for cell in column.cells.flat:
            if isinstance(cell, str):
                held = b"text " + cell.encode(errors="surrogatepass")
            else:
                inner = State(lambda _: self._is_wanted(".".join(keys)), of_settings=True)
                inner._walk(keys, cell, in_object=True)
                cut = len(".".join(keys))
                forms = [(n[cut:].lstrip("."), t.type, t.data.shape) for n, t in inner.tensors]
                texts = sorted((n[cut:].lstrip("."), text) for n, text in inner.values)
                held = ascii((forms, texts)).encode()
                held += b"".join(t.data.tobytes() for _, t in inner.tensors)
            found += hashlib.blake2b(held, digest_size=16).digest()
        return stored_form(np.frombuffer(found, "V16").reshape(column.cells.shape))

    def checkpoint(self, label: str) -> _native.Checkpoint:
        views = [
            (_encodable(name), type_name, data.shape, data.strides, data.ctypes.data)
            for name, (data, type_name) in self.tensors
        ]
        values = [(_encodable(name), _encodable(text)) for name, text in self.values]
        return _native.in_memory(label, views, values)


class Rest(State):
    """All that the objects of `state` hold besides, where `other` has one of the same kind."""

    def __init__(self, state: State, other: State) -> None:
        super().__init__(state._is_wanted, of_settings=True)
        self.scripts: dict[str, Any] = {}
        self.unread: list[str] = []
        self._compared = {name for name, _ in state.tensors}
        # An object is kept, so that no other gets its id.
        self._first: dict[int, tuple[str, Any]] = {}
        for keys, kind in sorted(state._settings.keys() & other._settings.keys()):
            if kind in ("module", "script"):
                self._walk(keys, state.models[".".join(keys)], in_object=True)
            else:
                parts = state._settings[keys, kind].get().items()
                self._add_parts(keys, list(parts), in_object=True)
        self.tensors = [each for each in self.tensors if self._is_wanted(each[0])]
        self.values = [each for each in self.values if self._is_wanted(each[0])]

    def _add(self, keys: Keys, x: Any, *, in_object: bool) -> None:
        name = ".".join(keys)
        if name in self._compared and library_of(x):
            self.note_settings(keys, x)
            return
        if is_bare(x) and hasattr(x, "_is_buffer"):
            x = x.detach()  # `nn.Buffer` leaves its marks on it.
        try:
            if isinstance(x, Unreadable):
                raise x
            super()._add(keys, x, in_object=in_object)
        except (Unreadable, TypeError, ValueError, RuntimeError):
            self.values.append((name, f"({type(x).__name__}, not read)"))
            if self._is_wanted(name):
                self.unread.append(name)

    def _enter(self, keys: Keys, x: Any) -> bool:
        name = ".".join(keys)
        # Trainers, layers and configurations point at each other in endless ways.
        if hasattr(x, "__dict__") and not is_array(x) and not isinstance(x, Mapping):
            if id(x) in self._first:
                self.values.append((name, f"(the same as {self._first[id(x)][0]!r})"))
                return False
            self._first[id(x)] = name, x
        if is_script(x):
            self.scripts[name] = x
            self.values.append((name, "(TorchScript)"))
        self.note_settings(keys, x)
        return (settings := settings_of(x)) is None or not settings.is_all
