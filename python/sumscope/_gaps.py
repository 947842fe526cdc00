"""The parts of a function's output, and how far apart two outputs are."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ._arrays import SHORT_NAMES, Array, Tensor, doubles_of, tensor_of
from ._containers import is_array
from ._environment import default_environment
from ._placing import bits_of

Output = dict[str, Tensor]
"""Its parts, by their paths in the result. A lone array has the empty name."""

Index = tuple[slice, ...]


def _leaves(
    x: Any, name: str, is_listed: bool, above: tuple[int, ...]
) -> Iterator[tuple[str, Any]]:
    """Inside an object that is no container, such as a cache, only arrays count."""
    is_floats = isinstance(x, list | tuple) and x and all(isinstance(each, float) for each in x)
    if x is None or id(x) in above:
        return
    if is_array(x) or (is_listed and (is_floats or isinstance(x, int | float | complex))):
        yield name, x
        return
    above += (id(x),)
    if isinstance(x, Mapping) or hasattr(x, "_fields"):
        items = x.items() if isinstance(x, Mapping) else zip(x._fields, x, strict=True)
        for key, each in items:
            path = f"{name}.{key}".lstrip(".") if isinstance(key, str) else f"{name}[{key!r}]"
            yield from _leaves(each, path, is_listed, above)
    elif isinstance(x, list | tuple):
        for at, each in enumerate(x):
            yield from _leaves(each, f"{name}[{at}]", is_listed, above)
    else:
        is_record = dataclasses.is_dataclass(x) and not isinstance(x, type)
        fields = {f.name: getattr(x, f.name) for f in dataclasses.fields(x)} if is_record else {}
        if not is_record and not callable(x) and not isinstance(x, ModuleType) and len(above) < 9:
            fields = getattr(x, "__dict__", {})
        inside = list(_leaves(dict(fields), name, is_listed and is_record, above))
        yield from inside or ([(name, x)] if is_listed else [])


def arrays_in(x: Any) -> list[Any]:
    return [each for _, each in _leaves(x, "", False, ())]


def parts_of(result: Any) -> tuple[dict[str, Any], list[str]]:
    """The arrays and numbers in a result, by name; and what else there is, with its type."""
    parts: dict[str, Any] = {}
    others = []
    for name, x in _leaves(result, "", True, ()):
        if is_array(x) or isinstance(x, int | float | complex | list | tuple):
            while name in parts:  # The key "a.b" and the path a.b.
                name += "'"
            parts[name] = x
        elif name:
            others.append(f"{name} ({type(x).__name__})")
        else:
            raise TypeError(f"f must return numbers or arrays, not {type(x).__name__}")
    return parts, others


def _copy_of(x: Any) -> Tensor:
    data, name = tensor_of(np.asarray(x) if isinstance(x, int) else x)
    if data.dtype.kind == "c":
        data = np.stack([data.real, data.imag], axis=-1)
        name = data.dtype.name
    if data.dtype.kind not in "biuf" or data.itemsize > 8:
        raise TypeError(f"f returned {name}, which cannot be compared")
    return Tensor(data.copy(), name)


def output_of(parts: dict[str, Any]) -> Output:
    return {name: _copy_of(x) for name, x in parts.items()}


class Gap(NamedTuple):
    counts: dict[str, int]
    """How many elements differ, in each part that was compared."""
    apart: dict[str, Array]
    """The absolute difference of each element, flat."""

    @property
    def differing(self) -> int:
        return sum(self.counts.values())


def _apart(first: Tensor, second: Tensor | None) -> tuple[int, Array]:
    if second is None or (first.type, first.data.shape) != (second.type, second.data.shape):
        return max(first.data.size, 1), np.full(first.data.size, math.inf)
    apart = np.zeros(first.data.size)
    moved = np.flatnonzero(bits_of(first) != bits_of(second))
    x, y = (doubles_of(Tensor(each.data.ravel()[moved], each.type)) for each in (first, second))
    are_nans = np.isnan(x) & np.isnan(y)
    with np.errstate(all="ignore"):
        sizes = np.abs(x - y)
    if first.type not in SHORT_NAMES:
        sizes = np.maximum(sizes, 1)  # large integers may be equal as doubles
    apart[moved] = np.where(are_nans, 0, np.where(np.isnan(sizes), math.inf, sizes))
    return moved.size - int(are_nans.sum()), apart


@default_environment()
def gap_between(a: Output, b: Output) -> Gap:
    """If `b` has parts that `a` lacks, everything differs."""
    is_alike = b.keys() <= a.keys()
    found = {name: _apart(part, b.get(name) if is_alike else None) for name, part in a.items()}
    return Gap({k: each[0] for k, each in found.items()}, {k: each[1] for k, each in found.items()})


class Cut(NamedTuple):
    """Of `total` rows or positions, `size` from `start` on."""

    total: int
    start: int
    size: int


def index_of(whole: tuple[int, ...], part: tuple[int, ...], cuts: list[Cut]) -> Index | None:
    """Where the output for some rows, or for some positions of one, lies in the whole output."""
    rows = cuts[0]
    # squeeze() takes the batch axis from a batch of one.
    if len(part) < len(whole) and rows.size == 1 and whole[0] == rows.total:
        sizes = [size for size in part if size != 1]
        part = (1, *(size if size == 1 or not sizes else sizes.pop(0) for size in whole[1:]))
    if len(part) != len(whole):
        return None
    index, has_rows = [], rows.total == rows.size
    for sizes_now in zip(whole, part, strict=True):
        # A length can be that of the rows too, and then the rows come first.
        choices = cuts[::-1] if has_rows else cuts
        cut = next((each for each in choices if (each.total, each.size) == sizes_now), None)
        if sizes_now[0] != sizes_now[1] and not cut:
            return None
        has_rows |= cut is rows
        index.append(slice(cut.start, cut.start + cut.size) if cut else slice(None))
    return tuple(index) if has_rows else None


def continuation_of(whole: tuple[int, ...], part: tuple[int, ...], cuts: list[Cut]) -> Index | None:
    """The same for tokens that were generated after a prompt with padding on its left."""
    if len(cuts) != 2 or len(whole) != 2 or len(part) != 2:
        return None
    rows, prompt = cuts
    end = prompt.start + part[1]
    fits = (whole[0], part[0]) == (rows.total, 1) and prompt.start + prompt.size == prompt.total
    if not fits or not prompt.total < end <= whole[1]:
        return None
    return slice(rows.start, rows.start + 1), slice(prompt.start, end)


class Changes:
    """The gaps from one output at many settings, in the memory of one."""

    def __init__(self, first: Output) -> None:
        self.tried: dict[str, list[str]] = {name: [] for name in first}
        self.changed: dict[str, list[str]] = {name: [] for name in first}
        self.shares = dict.fromkeys(first, 0.0)
        self.apart = {name: np.zeros(part.data.size) for name, part in first.items()}
        self.settings: dict[str, bool] = {}
        """Whether each changed any part."""
        self.differing = 0.0
        self._first = first

    def add(self, setting: str, gap: Gap, places: dict[str, Index] | None = None) -> None:
        """The gap may be that of some places of some parts only."""
        self.settings[setting] = bool(gap.differing)
        size = sum(each.size for each in gap.apart.values())
        self.differing = max(self.differing, gap.differing / max(size, gap.differing, 1))
        for name, count in gap.counts.items():
            self.tried[name].append(setting)
            if count:
                self.changed[name].append(setting)
                self.shares[name] = max(self.shares[name], count / max(gap.apart[name].size, 1))
                widest = self.apart[name].reshape(self._first[name].data.shape)
                widest = widest[places[name]] if places and places[name] else widest
                np.maximum(widest, gap.apart[name].reshape(widest.shape), out=widest)
