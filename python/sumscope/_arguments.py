"""The arguments of a function under `check`: which are arrays, and which of those are a batch."""

import contextlib
import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, doubles_of, tensor_of
from ._containers import is_array
from ._gaps import arrays_in
from ._placing import Placer

Arrays = list[Any]


class _Slot(NamedTuple):
    at: int


class Padding(NamedTuple):
    length: int
    spans: dict[int, tuple[int, int]]
    """The start and the length of what is real, for each row that has padding."""
    guess: str | None


def _is_data(x: Any) -> bool:
    return is_array(x) and not isinstance(x, np.generic)


def _parameters(f: Any) -> inspect.Signature | None:
    torch = sys.modules.get("torch")
    try:
        return inspect.signature(f.forward if torch and isinstance(f, torch.nn.Module) else f)
    except (TypeError, ValueError):
        return None


def _fits(signature: inspect.Signature | None, args: Any, kwargs: Any) -> bool:
    try:
        return signature is None or bool(signature.bind(*args, **kwargs))
    except TypeError:
        return False


class Arguments:
    """Makes the arguments afresh for each call, from a flat list of their arrays."""

    def __init__(self, f: Any, x: Any, kwargs: Mapping[str, Any] | None) -> None:
        self.placers: list[Placer] = []
        self.names: list[str] = []
        signature, keywords = _parameters(f), dict(kwargs or {})
        if isinstance(x, list) and not _fits(signature, (x,), keywords):  # a data loader's batch
            x = tuple(x)
        args: tuple[Any, ...] = (x,)
        is_several = isinstance(x, Mapping) or (isinstance(x, tuple) and not _is_numbers(x))
        if isinstance(x, Mapping) and all(isinstance(name, str) for name in x):
            if _fits(signature, (), {**x, **keywords}):
                args, keywords = (), {**x, **keywords}
        elif is_several and isinstance(x, tuple) and _fits(signature, x, keywords):
            args = x
        names = [
            each.name
            for each in (signature.parameters.values() if signature else ())
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        ]
        names += [f"argument {at}" for at in range(len(names), len(args))]
        take = self._taken if is_several else self._array
        self._args = [take(each, name) for each, name in zip(args, names, strict=False)]
        self._kwargs = {name: self._taken(each, name) for name, each in keywords.items()}
        if not self.placers:
            raise TypeError("x holds no array; from a tokenizer, ask for return_tensors='pt'")
        self.arrays: Arrays = [each.x for each in self.placers]
        self.rows = next((int(x.shape[0]) for x in self.arrays if len(x.shape)), 0)

    def _array(self, x: Any, name: str) -> _Slot:
        self.placers.append(Placer(x))
        self.names.append(name)
        return _Slot(len(self.names) - 1)

    def _taken(self, x: Any, name: str) -> Any:
        """With a slot in place of each array."""
        if _is_data(x) and not getattr(x, "is_sparse", False):
            return self._array(x, name)
        return _mapped(x, lambda key, each: self._taken(each, key if type(key) is str else name))

    def filled(self, arrays: Arrays) -> tuple[list[Any], dict[str, Any]]:
        def fill(_: Any, x: Any) -> Any:
            if isinstance(x, _Slot):
                return arrays[x.at]
            if (mapped := _mapped(x, fill)) is not x or callable(x) or _is_data(x):
                return mapped
            if arrays_in(x):  # such as a cache, which each call would add to
                with contextlib.suppress(RuntimeError):
                    return copy.deepcopy(x)
            return x

        return _mapped(self._args, fill), _mapped(self._kwargs, fill)

    def packed(self, arrays: Arrays | None = None, offset: int = 0) -> Arrays:
        pairs = zip(self.placers, self.arrays if arrays is None else arrays, strict=True)
        return [placer.packed(x, offset) for placer, x in pairs]

    def with_one(self, at: int, x: Any) -> Arrays:
        return [x if k == at else each.packed(each.x) for k, each in enumerate(self.placers)]

    def layouts(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.placers for name in each.layouts()))

    def laid_out(self, layout: str) -> Arrays:
        return [
            p.laid_out(layout) if layout in p.layouts() else p.packed(p.x) for p in self.placers
        ]

    def of_rows(self, start: int, count: int) -> Arrays:
        is_batch = [tuple(x.shape[:1]) == (self.rows,) for x in self.arrays]
        pairs = zip(self.arrays, is_batch, strict=True)
        return self.packed([x[start : start + count] if cut else x for x, cut in pairs])

    def trimmed(self, row: int, padding: Padding) -> Arrays:
        start, count = padding.spans[row]
        arrays = self.of_rows(row, 1)
        for at, (name, x) in enumerate(zip(self.names, self.arrays, strict=True)):
            is_sequence = tuple(x.shape[:2]) == (self.rows, padding.length)
            if is_sequence and not name.startswith("decoder_"):
                arrays[at] = arrays[at][:, start : start + count]
        return self.packed(arrays)

    def _tables(self) -> Iterator[tuple[str, Array, bool]]:
        """Each array that has a value for each position of each row, and whether it is integers."""
        for name, each in zip(self.names, self.placers, strict=True):
            if each.seen.data.ndim == 2 and len(each.seen.data) == self.rows:
                yield (
                    name,
                    doubles_of(each.seen),
                    "int" in each.seen.type or each.seen.type == "bool",
                )

    def padding(self, mask: Any, pad_tokens: set[int]) -> Padding | None:
        """By the mask that is given or passed, or else by the tokens. None if there is neither."""
        if mask is not None:
            real = doubles_of(tensor_of(mask))
            if not any(tuple(x.shape[:2]) == real.shape for x in self.arrays) or real.ndim != 2:
                raise ValueError(f"mask has shape {real.shape}, and no array of x starts with that")
            if not (found := _padding_of(real)):
                raise ValueError("mask must hold 0 and 1, with one run of ones in each row")
            return found
        tables = [each for each in self._tables() if not each[0].startswith("decoder_")]
        for name, values, _ in tables:
            if "mask" in name:
                # PyTorch's own layers mark the padding, where all others mark what is real.
                ways = [values != 0, values == 0][:: -1 if "padding" in name else 1]
                if found := _padding_of(ways[0]) or _padding_of(ways[1]):
                    return found
        for name, values, is_whole in tables if len(self.arrays) > 1 else ():
            is_mask = is_whole and name != "token_type_ids"
            if is_mask and (found := _padding_of(values)):
                return found
        for name, values, is_whole in tables[:1]:
            for token in [*sorted(pad_tokens), 0] if is_whole else ():
                found = _padding_of(values != token)
                # A lone 0 at the end of a row may be any token.
                least = 1 if token in pad_tokens else 2
                if found and any(found.length - n >= least for _, n in found.spans.values()):
                    guess = (
                        f"no mask was given, so the token {token} in {name} was taken for padding"
                    )
                    return found._replace(guess=guess)
        return None


def _is_numbers(x: tuple[Any, ...]) -> bool:
    return all(
        _is_numbers(tuple(each)) if isinstance(each, list | tuple) else np.isscalar(each)
        for each in x
    )


def _mapped(x: Any, change: Callable[[Any, Any], Any]) -> Any:
    """A container of the same kind, or `x` itself if it is none."""
    if isinstance(x, Mapping):
        items = {key: change(key, each) for key, each in x.items()}
        with contextlib.suppress(Exception):
            return type(x)(items)  # type: ignore[call-arg]
        return items
    if isinstance(x, list | tuple):
        values = [change(at, each) for at, each in enumerate(x)]
        return getattr(type(x), "_make", type(x))(values)
    return x


def _padding_of(real: Array) -> Padding | None:
    """None unless each row is one run of ones, which starts or ends the row."""
    spans = {}
    for row, values in enumerate(real):
        places = np.flatnonzero(values)
        if not places.size or places[-1] - places[0] >= places.size or (values[places] != 1).any():
            return None
        if not (values[0] or values[-1]):
            return None
        if places.size < values.size:
            spans[row] = int(places[0]), places.size
    return Padding(real.shape[1], spans, None)


def pad_tokens_of(modules: list[Any]) -> set[int]:
    """Those that the modules declare. GPT-2 has none, and is padded with its last token."""
    found = []
    for each in (inner for module in modules for inner in module.modules()):
        config = getattr(each, "config", None)
        token = getattr(config, "pad_token_id", None)
        found.append(getattr(config, "eos_token_id", None) if token is None else token)
        found.append(getattr(each, "padding_idx", None))
    return {each for each in found if type(each) is int}
