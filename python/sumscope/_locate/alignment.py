"""Pairs the operations of two runs, even if one of them makes extra calls."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from .trace import NOTHING, Op, Stream, items_of

_MAX_GAP = 1 << 17
# Different calls in one module may share a key, but seldom three in a row.
_RUN = 3


class Gap(NamedTuple):
    """Operations that only one run made."""

    first: list[Op]
    second: list[Op]
    is_closed: bool
    """Whether the runs are in step again after it."""


def _work_of(op: Op) -> object:
    """An optimiser's operation on lists has its tensors in the order of the weights."""
    if op.site.op.startswith(("_foreach_", "_fused_")):
        return op.site.key, *(tuple(sorted(items_of(each))) for each in (op.inputs, op.outputs))
    return op.site.key, op.arguments, op.inputs, op.outputs


class _Side:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.ahead: deque[Op] = deque()
        self._work: tuple[int, set[object]] = 0, set()

    def twin_of(self, op: Op) -> Op | None:
        """Takes the same work from anywhere in the rest of its step."""
        if self._work[0] != op.step:
            self._work = op.step, set(map(_work_of, self.window(op.step, _MAX_GAP)[0]))
        if (work := _work_of(op)) in self._work[1]:
            for at, each in enumerate(self.ahead):
                if each.step == op.step and each.site.key == op.site.key and _work_of(each) == work:
                    del self.ahead[at]
                    return each._replace(outputs=op.outputs)
        return None

    def window(self, step: int, size: int) -> tuple[list[Op], bool]:
        """The next operations of that step, and whether they are all that it has left."""
        while len(self.ahead) <= size and (not self.ahead or self.ahead[-1].step <= step):
            if not (op := next(self.stream.ops, None)):
                break
            self.ahead.append(op)
        ops = [op for op in islice(self.ahead, size + 1) if op.step <= step]
        return ops[:size], len(ops) <= size

    def take(self, count: int) -> list[Op]:
        return [self.ahead.popleft() for _ in range(count)]


def _anchors(ops: list[Op], is_all: bool) -> Iterator[tuple[object, int]]:
    """What would show that the other run is at the same place, for each place."""
    keys = [op.site.key for op in ops] + ["end"] * (_RUN if is_all else 0)
    for at in range(len(ops) + is_all):
        if at + _RUN <= len(keys):
            yield tuple(keys[at : at + _RUN]), at
        if at < len(ops):
            yield f"{keys[at]} {ops[at].inputs} {ops[at].outputs}", at


def _gap(first: _Side, second: _Side) -> Gap:
    """The shortest after which the runs are in step again. The end of a step is such a place."""
    step = min(side.ahead[0].step for side in (first, second) if side.ahead)
    size = 16
    while True:
        a, b = first.window(step, size), second.window(step, size)
        places: dict[object, int] = {}
        for anchor, at in _anchors(*b):
            places.setdefault(anchor, at)
        found = [(at + places[x], at, places[x]) for x, at in _anchors(*a) if x in places]
        # A shorter one could lie just outside the window.
        if found and (min(found)[0] <= size or (a[1] and b[1]) or size >= _MAX_GAP):
            _, i, j = min(found)
            return Gap(first.take(i), second.take(j), True)
        if size >= _MAX_GAP:
            return Gap(first.take(len(a[0])), second.take(len(b[0])), False)
        size *= 2


def aligned(first: Stream, second: Stream) -> Iterator[tuple[Op, Op] | Gap]:
    """It ends with the shorter run, if that was cut short."""
    left, right = _Side(first), _Side(second)
    while True:
        a = left.ahead.popleft() if left.ahead else next(first.ops, None)
        if not a and first.end != "finished":
            return
        b = right.ahead.popleft() if right.ahead else next(second.ops, None)
        if not b and (not a or second.end != "finished"):
            return
        if a and b and b.site.optimizer and (a.site.key, a.outputs) != (b.site.key, b.outputs):
            # Groups of weights that are made from sets are updated in any order, to the same end.
            left.ahead.appendleft(a)
            a = left.twin_of(b) or left.ahead.popleft()
        if a and b and (a.site.key == b.site.key or _is_same_work(a, b)):
            yield a, b
            continue
        left.ahead.extendleft([a] if a else [])
        right.ahead.extendleft([b] if b else [])
        yield _gap(left, right)


def _is_same_work(a: Op, b: Op) -> bool:
    """As on a line that was edited between two recordings."""
    is_same = (a.site.op, a.inputs, a.outputs) == (b.site.op, b.inputs, b.outputs)
    return is_same and (a.inputs != NOTHING or a.site.line == b.site.line)
