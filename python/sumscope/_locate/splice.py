"""The operations that change the bits of one call under one setting, for `check`.

The call is made twice. In the second, each operation's result is compared with the matching part
of the first's, and then replaced by it. So every operation gets the inputs that it had before, and
each one that still differs is a culprit in its own right.

A result that is far off may only have its rows in another order, as with experts or packed
sequences. It is left alone, and if no later result matches again, the call is made once more with
that operation's results replaced too.
"""

import bisect
import functools
import itertools
import math
import re
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from . import settings
from .hooks import hooks
from .operations import Operation, argument, numbers_of, outputs_of, values_of
from .places import Place
from .tensors import digest_of, is_dense, parts_of, tensors_in, type_name
from .watcher import Watcher

# A loop over rows or positions makes one call many times. A result this near is taken for its own.
_NEAR = 2**-6
_MAX_CANDIDATES = 64
_MAX_CALLS = 8
_ADDS = re.compile("mm|mv|dot|conv|attention|transformer|rnn|sum|mean|var|norm|softmax|pool|_add")
_SIGN_OF_ZERO = 1e-300  # the distance between equal values with other bits


class Cut(NamedTuple):
    """The second call has `size` of the first's `total` rows or positions, from `start`."""

    total: int
    start: int
    size: int
    is_sequence: bool


@dataclass(eq=False)
class Blamed:
    op: str
    place: Place
    cause: str | None
    """None for the factor that was changed."""
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[str, ...]
    number: int
    relative: float = math.nan

    @property
    def line(self) -> tuple[Any, ...]:
        """The same in each layer."""
        return self.op, self.place.calls, self.place.via


class _Result(NamedTuple):
    number: int
    taken: str
    """Digests of the inputs, and the other arguments."""
    outputs: list[Any]


@dataclass
class _Flow:
    """What has gone into a storage."""

    blamed: set[Blamed] = field(default_factory=set)
    unmatched: set[Blamed] = field(default_factory=set)
    """Calls whose results the first call has nothing to compare with."""
    far: set[Blamed] = field(default_factory=set)
    """Those of them that began a run of results that are far from the first call's."""
    is_unwritten: bool = False


def _likeliest(unmatched: set[Blamed]) -> set[Blamed]:
    """Those that add, or else the first."""
    sums = {each for each in unmatched if _ADDS.search(each.op)}
    return sums or set(sorted(unmatched, key=lambda each: each.number)[:1])


def _key(op: Operation, place: Place) -> tuple[Any, ...]:
    return op.name, place.phase, place.module, place.calls, place.via


def _taken(op: Operation, inputs: list[Any], args: Any, kwargs: Any) -> str:
    # A batch norm's statistics move with each call.
    written = (
        set()
        if op.written[:1] == op.read[:1]
        else set(map(id, values_of(op.written, args, kwargs)))
    )
    digests = [digest_of(x) for x in inputs if id(x) not in written]
    return repr((digests, numbers_of(op, args, kwargs)))


def _computes(op: Operation) -> bool:
    return op.kind in ("compute", "opaque", "entry")


class First(Watcher):
    """Keeps every result."""

    def __init__(self, is_cut: bool) -> None:
        super().__init__()
        self.is_cut = is_cut
        self.results: dict[tuple[Any, ...], list[_Result]] = {}
        self._numbers = itertools.count()

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        place = self.places.here()
        if not _computes(op):
            return function(*args, **kwargs)
        inputs = tensors_in(values_of(op.read, args, kwargs))
        taken = "" if self.is_cut else _taken(op, inputs, args, kwargs)
        result = function(*args, **kwargs)
        outputs = [x.clone() for x in _outputs(op, result, args, kwargs)]
        self.results.setdefault(_key(op, place), []).append(
            _Result(next(self._numbers), taken, outputs)
        )
        return result


def _outputs(op: Operation, result: Any, args: Any, kwargs: Any) -> list[Any]:
    written = tensors_in(values_of(op.written, args, kwargs)) if result is None else []
    return outputs_of(op, result, written)


def _pieces(x: Any, axis: int, size: int, cut: Cut) -> Iterator[Any]:
    """Each part of `x` that could be the cut, along an axis into which others may be folded."""
    whole = x.shape[axis]
    if whole % cut.total == 0 and whole // cut.total * cut.size == size:
        folded = whole // cut.total
        for outer in (each for each in range(1, folded + 1) if folded % each == 0):
            apart = x.unflatten(axis, (outer, cut.total, folded // outer))
            yield apart.narrow(axis + 1, cut.start, cut.size).flatten(axis, axis + 2)
    elif cut.is_sequence and size < whole:  # as after a stride, or with a token put in front
        yield x.narrow(axis, whole - size if cut.start else 0, size)


def _matches(x: Any, like: Any, cut: Cut | None, axis: int = 0) -> Iterator[Any]:
    if x.dtype != like.dtype or x.ndim != like.ndim or not (is_dense(x) and is_dense(like)):
        return
    if axis == x.ndim:
        yield x
    elif x.shape[axis] == like.shape[axis]:
        yield from _matches(x, like, cut, axis + 1)
    elif cut:
        for piece in _pieces(x, axis, like.shape[axis], cut):
            yield from _matches(piece, like, cut, axis + 1)


def _distance(x: Any, y: Any) -> float:
    """Relative to the largest value, and 0 only for the same bits."""
    if digest_of(x) == digest_of(y):
        return 0.0
    x, y = (each.to(torch.cdouble if x.is_complex() else torch.double) for each in (x, y))
    apart = torch.where(x == y, 0, (x - y).abs()).nan_to_num(math.inf, math.inf).max()
    largest = x.abs().nan_to_num(0, 0).max()
    return max(
        float((apart / largest).nan_to_num(math.inf, math.inf)) if apart else 0.0, _SIGN_OF_ZERO
    )


def _rounding_limit(outputs: list[Any]) -> float:
    """A real difference can thin out below `_NEAR`, but seldom to this."""
    return _NEAR if any(x.element_size() < 4 for x in outputs) else 2**-16


class _Second(Watcher):
    def __init__(self, first: First, cut: Cut | None, is_sure: Callable[[Blamed], bool]) -> None:
        """`is_sure` tells the calls whose results are rightly matched, however far they are."""
        super().__init__()
        self._first, self._cut, self._is_sure = first, cut, is_sure
        self._flows: weakref.WeakKeyDictionary[Any, _Flow] = weakref.WeakKeyDictionary()
        self._last, self._numbers = -1, itertools.count()
        self.left = _Flow()
        """What has left PyTorch."""

    def flow_of(self, x: Any) -> _Flow:
        held = x if is_dense(x) or x.is_quantized else parts_of(x)[0]
        return self._flows.setdefault(held.untyped_storage(), _Flow())

    def _match(self, key: tuple[Any, ...], outputs: list[Any]) -> tuple[Any, list[Any], float]:
        """The first call's result, its parts for these outputs, and how far they are."""
        results = self._first.results.get(key, [])
        start = bisect.bisect_right(results, self._last, key=lambda each: each.number)
        # Indices rightly differ in a smaller batch, and another's could be out of range.
        wanted = [not self._cut or x.is_floating_point() or x.is_complex() for x in outputs]
        best: tuple[Any, list[Any], float] = None, [], math.inf
        for result in results[start : start + (_MAX_CANDIDATES if self._cut else 1)]:
            if len(result.outputs) != len(outputs):
                continue
            parts, furthest = [], 0.0
            for x, old, is_wanted in zip(outputs, result.outputs, wanted, strict=True):
                found = [(_distance(x, y), y) for y in _matches(old, x, self._cut) if is_wanted]
                distance, part = min(found, key=lambda each: each[0], default=(0.0, None))
                parts.append(part)
                furthest = max(furthest, distance)
            if any(each is not None for each in parts) and (not best[0] or furthest < _NEAR):
                best = result, parts, furthest
                if furthest < _NEAR:
                    break
        return best

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        place = self.places.here()
        if op.kind in ("pick", "storage"):
            return function(*args, **kwargs)
        inputs = tensors_in(values_of(op.read, args, kwargs))
        flows = list(map(self.flow_of, inputs))
        blamed = set[Blamed]().union(*(each.blamed for each in flows))
        unmatched = set[Blamed]().union(*(each.unmatched for each in flows))
        far = set[Blamed]().union(*(each.far for each in flows))
        taken = _taken(op, inputs, args, kwargs) if _computes(op) and not self._cut else ""
        shapes = tuple(() if x.is_nested else tuple(x.shape) for x in inputs)
        types = tuple(type_name(x.dtype) for x in inputs)
        this = Blamed(op.name, place, None, shapes, types, next(self._numbers))
        has_values = any(x.is_floating_point() and x.numel() > 1 for x in inputs)
        generator = settings.generator_for(args, kwargs) if op.draws else None
        state = generator and generator.get_state()
        result = function(*args, **kwargs)
        outputs = _outputs(op, result, args, kwargs)
        is_garbage = op.fills and flows[0].is_unwritten
        if _computes(op) and not (
            is_garbage and not argument(function, "accumulate", args, kwargs)
        ):
            old, parts, distance = self._match(_key(op, place), outputs)
            self._last = old.number if old else self._last
            limit = _rounding_limit(outputs) if far else _NEAR
            if old and distance >= limit and not self._is_sure(this):
                old, far = None, far or {this}
            if not old:
                computes = has_values and any(x.is_floating_point() for x in outputs)
                unmatched |= {this} if computes and not op.gathers else set()
            else:
                if distance:
                    if generator and settings.has_moved(generator, state):
                        this.cause = "random"
                    elif op.kind == "entry" or old.taken != taken:
                        this.cause = "input"
                    for each in _likeliest(unmatched) or {this}:
                        each.relative = distance
                        blamed.add(each)
                    self._replace(op, outputs, parts)
                    result = parts[0].clone() if op.kind == "entry" else result
                    outputs = [result] if op.kind == "entry" else outputs
                unmatched, far = set(), set()
        for flow in [self.left] if op.kind == "exit" else map(self.flow_of, outputs):
            flow.blamed |= blamed
            flow.unmatched |= unmatched
            flow.far |= far
            flow.is_unwritten |= op.kind == "empty"
        return result

    @staticmethod
    def _replace(op: Operation, outputs: list[Any], parts: list[Any]) -> None:
        # What has just come from NumPy is still the user's memory.
        for x, part in zip(outputs, parts, strict=True) if op.kind != "entry" else ():
            if part is not None and 0 not in x.stride():
                x.copy_(part)


def _watched(watcher: Watcher, call: Callable[[], Any]) -> Any:
    with hooks():
        watcher.start()
        try:
            return call()
        finally:
            watcher.stop()


def first_call(call: Callable[[], Any], is_cut: bool) -> First:
    first = First(is_cut)
    _watched(first, call)
    return first


def blamed_in(
    first: First, make: Callable[[], Any], call: Callable[[Any], list[Any]], cut: Cut | None
) -> list[Blamed]:
    """Those whose results flow into the outputs of `call(make())`, earliest first."""
    sure: set[tuple[Any, ...]] = set()
    for count in range(1, _MAX_CALLS + 1):
        is_last = not cut or count == _MAX_CALLS
        second = _Second(first, cut, (lambda _: True) if is_last else lambda x: x.line in sure)
        outputs = _watched(second, functools.partial(call, make()))
        flows = [second.flow_of(x) if isinstance(x, torch.Tensor) else second.left for x in outputs]
        if not (far := [each for flow in flows for each in flow.far]):
            break
        sure.add(min(far, key=lambda each: each.number).line)
    found = set[Blamed]().union(*(each.blamed for each in flows))
    if not found:
        found = _likeliest(found.union(*(each.unmatched for each in flows)))
        for each in found:
            each.cause = "control"
    return sorted(found, key=lambda each: each.number)
