"""What pickle would save of an object, spelled as the reader of `.pt` files spells it.

Nothing is pickled: an object is only asked for its parts.
"""

import copyreg
import sys
import types
from dataclasses import dataclass
from typing import Any

from ._environment import default_environment

_PROTOCOL = 2  # that of torch.save


class OpaqueError(Exception):
    """An object does not give up its state."""


@dataclass(frozen=True)
class Recipe:
    """The call that makes an object, and what is then put into it."""

    function: str
    arguments: tuple[Any, ...]
    state: Any
    items: list[tuple[Any, Any]]


def _global_name(x: Any, name: str | None = None) -> str:
    module = getattr(x, "__module__", None) or type(x).__module__
    name = name or getattr(x, "__qualname__", type(x).__qualname__)
    return f"{'__builtin__' if module == 'builtins' else module}.{name}"


def recipe_of(x: Any) -> Recipe | str:
    """A string is the name by which `x` is imported."""
    if isinstance(x, types.ModuleType):
        return x.__name__
    if isinstance(x, type):
        return _global_name(x)
    if isinstance(x, types.FunctionType):
        if "<" in x.__qualname__:  # Lambdas and closures share their names.
            raise OpaqueError
        return _global_name(x)
    try:
        reducer = copyreg.dispatch_table.get(type(x))
        parts = reducer(x) if reducer else x.__reduce_ex__(_PROTOCOL)
        if isinstance(parts, str):
            return _global_name(x, parts)
        function, arguments = parts[:2]
        state, items, pairs = (*parts[2:], None, None, None)[:3]
        if getattr(function, "__name__", "") == "__newobj__":
            function, *arguments = arguments
        held = [*enumerate(items or ()), *(pairs or ())]
    except Exception as failure:  # An object may refuse with any error.
        raise OpaqueError from failure
    return Recipe(_global_name(function), tuple(arguments), state, held)


def _quoted(text: str, among_others: bool) -> str:
    """Among other items, a quotation mark must not pass for the end of its string."""
    return "'" + (text.replace("\\", "\\\\").replace("'", "\\'") if among_others else text) + "'"


def _scalar_text(x: object, *, among_others: bool = False) -> str | None:
    if type(x) is int and not -(2**63) <= x < 2**63:
        sign, size = ("~", ~x) if x < 0 else ("", x)
        return f"{sign}0x{size.to_bytes(size.bit_length() // 8 + 1, 'big').hex()}"
    if type(x) is float:
        with default_environment():
            return repr(x)
    if x is None or type(x) in (bool, int):
        return repr(x)
    if type(x) is str:
        return _quoted(x, among_others)
    if isinstance(x, bytes | bytearray) and type(x) in (bytes, bytearray):
        try:
            return "b" + _quoted(x.decode(), among_others)
        except UnicodeDecodeError:
            return f"bytes.fromhex('{x.hex()}')"
    torch = sys.modules.get("torch")
    is_dtype = torch is not None and isinstance(x, torch.dtype)
    if is_dtype or isinstance(x, type | types.FunctionType | types.BuiltinFunctionType):
        try:
            name = recipe_of(x)
        except OpaqueError:
            return None
        return name if isinstance(name, str) else None
    return None


def _joined(items: Any, *, in_order: bool = True) -> str | None:
    texts = []
    for item in items:
        if (text := _scalar_text(item, among_others=True)) is None:
            return None
        texts.append(text)
    return ", ".join(texts if in_order else sorted(texts))


def plain_text(x: object) -> str | None:
    """For a scalar, or a list or set of scalars."""
    if isinstance(x, list | tuple | set | frozenset) and getattr(x, "__dict__", None):
        return None
    if isinstance(x, list | tuple) and not hasattr(x, "_fields"):
        return None if (text := _joined(x)) is None else f"[{text}]"
    if isinstance(x, set | frozenset):
        return None if (text := _joined(x, in_order=False)) is None else f"{{{text}}}"
    return _scalar_text(x)


def call_text(recipe: Recipe | str) -> str | None:
    """For an object that a call on scalars makes, such as `torch.device('cpu')`."""
    if isinstance(recipe, str):
        return recipe
    if recipe.state is not None or recipe.items or (text := _joined(recipe.arguments)) is None:
        return None
    return f"{recipe.function}({text})"
