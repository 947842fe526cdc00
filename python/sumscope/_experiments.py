"""The experiments that show how a black box adds.

A huge term and its negative swallow every small term that meets either before they cancel. The
small terms that are left in the result are those outside the lowest addition that holds both.
"""

import bisect
from collections import defaultdict

import numpy as np

from ._black_box import BlackBox

Additions = tuple[tuple[int, int], ...]


class _NotATreeError(Exception):
    pass


def _siblings(box: BlackBox, pivot: int, others: list[int], capacity: int) -> list[list[int]]:
    """The terms of each subtree that joins the pivot on its way to the root, the last first.

    The result type counts exactly only up to `capacity`, so what lies deeper is asked about again,
    with zeros in place of the terms that are already placed.
    """
    unit = 2.0**box.scale.unit
    huge = 1.5 * 2.0**box.scale.top
    one, minus_huge = box.element(unit), box.element(-huge)
    found: list[list[int]] = []
    while len(others) > 1:
        x = box.zeros()
        x[others] = one
        x[pivot] = box.element(huge)
        by_count: defaultdict[float, list[int]] = defaultdict(list)
        for other in others:
            x[other] = minus_huge
            by_count[box(x) / unit].append(other)
            x[other] = one
        above = 0
        while above < capacity and above in by_count:
            found.append(by_count.pop(above))
            above += len(found[-1])
        if by_count and not all(count >= capacity for count in (above, *by_count)):
            raise _NotATreeError
        others = sorted(other for group in by_count.values() for other in group)
    return [*found, others] if others else found


def recover(box: BlackBox, capacity: int, random: np.random.Generator) -> Additions | None:
    """The only tree that `box` could be, or None. A compensated sum can give one too."""
    n = box.n
    # A random pivot, as in quicksort, keeps any tree to about n log n calls.
    most_calls = box.calls + 8 * n * (n.bit_length() + n // capacity)
    operands: list[list[int]] = []
    root = [0]
    waiting = [(list(range(n)), root, 0)]
    while waiting:
        terms, parent, side = waiting.pop()
        pivot = terms.pop(int(random.integers(len(terms))))
        try:
            groups = _siblings(box, pivot, terms, capacity)
        except _NotATreeError:
            return None
        if box.calls > most_calls:
            return None
        for group in groups:
            parent[side] = n + len(operands)
            parent, side = [0, 0], 0
            operands.append(parent)
            waiting.append((group, parent, 1))
        parent[side] = pivot
    return _in_order(operands, n)


def _in_order(operands: list[list[int]], n: int) -> Additions:
    """From parents before children, to the order of a left-to-right evaluation."""
    least = list(range(n)) + [0] * len(operands)
    for k in reversed(range(len(operands))):
        operands[k].sort(key=least.__getitem__)
        least[n + k] = least[operands[k][0]]
    backwards, waiting = [], [n]
    while waiting:
        backwards.append(waiting.pop())
        waiting += [node for node in operands[backwards[-1] - n] if node >= n]
    renamed = {node: n + k for k, node in enumerate(reversed(backwards))}
    pairs = (operands[node - n] for node in reversed(backwards))
    return tuple((renamed.get(left, left), renamed.get(right, right)) for left, right in pairs)


def _first_terms(additions: Additions, n: int) -> list[int]:
    """A term below each node."""
    first = list(range(n))
    for left, _ in additions:
        first.append(first[left])
    return first


def precisions(box: BlackBox, additions: Additions, random: np.random.Generator) -> set[int]:
    """The significant bits that a sample of the additions keep, as far as the range shows."""
    n, (top, unit, _) = box.n, box.scale
    first = _first_terms(additions, n)
    inner = [(a, b) for pair in additions for a, b in (pair, pair[::-1]) if a >= n]
    # A wider type, if there is one, is used near the root.
    sample = inner[-8:] + [inner[k] for k in random.integers(len(inner), size=24)]
    big, shifts = 2.0**top, range(1, min(top - unit, 126) + 1)

    def bits_at(node: int, sibling: int) -> int:
        left, right = additions[node - n]

        def loses(shift: int) -> bool:
            small: float = big / 2**shift
            return (
                box.sparse({first[left]: big, first[right]: small, first[sibling]: -big}) != small
            )

        return bisect.bisect_left(shifts, True, key=loses) + 1

    return {bits_at(*each) for each in sample} - {len(shifts) + 1}


def keeps_small_terms(box: BlackBox, random: np.random.Generator) -> bool:
    """A tree keeps a small term beside two that cancel only if it joins those two first."""
    unit, huge = 2.0**box.scale.unit, 1.5 * 2.0**box.scale.top
    for _ in range(32):
        a, b, c = random.choice(box.n, 3, replace=False).tolist()
        turns = ((a, b, c), (b, c, a), (c, a, b))
        if sum(box.sparse({i: huge, j: -huge, k: unit}) == unit for i, j, k in turns) > 1:
            return True
    return False


def gathers_small_terms(box: BlackBox, additions: Additions, precision: int) -> bool:
    """Whether terms that the additions on the tree's longest path would each drop add up."""
    n, big = box.n, 2.0**box.scale.top
    first = _first_terms(additions, n)
    heights = [0] * n
    for pair in additions:
        heights.append(max(heights[node] for node in pair) + 1)
    node, beside = 2 * n - 2, []
    while node >= n:
        other, node = sorted(additions[node - n], key=heights.__getitem__)
        beside.append(first[other])
    ulp = big / 2 ** (precision - 1)
    # Three in a row, since a library may compensate only between its blocks.
    return any(
        box.sparse({node: big, **dict.fromkeys(beside[k : k + 3], 0.375 * ulp)}) == big + ulp
        for k in range(min(len(beside) - 1, 256))
    )
