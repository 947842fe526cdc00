"""How a black-box function adds."""

import itertools
import operator
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _experiments, _html, _native
from ._arrays import PRECISION, Array, float_type
from ._black_box import BlackBox, stored
from ._question import conditions_text, label_of, question
from ._sums import run
from ._tree import ACCUMULATORS, Tree, replay, rounded

Kind: TypeAlias = Literal[
    "tree", "exact", "compensated", "racing", "sorting", "mixed-precision", "unknown"
]

_TRIALS = 48
_SETTINGS = {"simd": (128, 256, 512), "threads": tuple(range(1, 17)), "ranks": (2, 4, 8, 16)}


@dataclass(frozen=True, kw_only=True)
class Probe:
    """What `probe` returns."""

    label: str
    n: int
    dtype: str
    kind: Kind
    summary: str
    """The finding and its evidence, in a sentence whose wording may change."""
    tree: Tree | None
    """None unless it gave the function's bits on every trial."""
    precision: int | None
    """The significant bits of a tree's accumulator."""
    conditions: dict[str, list[dict[str, int]]]
    """For each of `matches`, the conditions that it matched under."""
    calls: int

    @property
    def verified(self) -> bool:
        """Whether the function is a plain tree of additions, which `tree` then holds."""
        return self.tree is not None

    @property
    def accumulate(self) -> str | None:
        """The type of a tree's accumulator."""
        return self.tree.accumulate if self.tree else None

    @property
    def matches(self) -> list[str]:
        """The known strategies that gave the function's bits on every trial, libraries first."""
        return list(self.conditions)

    def _heading(self) -> str:
        return f"{self.label} on {self.n} {self.dtype} values: {self.kind}"

    def _rows(self) -> list[tuple[str, str]]:
        return [(name, _settings_text(found)) for name, found in self.conditions.items()]

    def __repr__(self) -> str:
        lines = [_native.printable(self._heading()), *textwrap.wrap(self.summary, 100)]
        if self.tree and self.n <= 32:
            lines.append(str(self.tree))
        if self.kind != "racing":
            lines.append("Same bits as:" if self.matches else "No known strategy has its bits.")
        lines += [f"  {name}{' at ' if at else ''}{at}" for name, at in self._rows()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        order = _html.code(str(self.tree)) if self.tree and self.n <= 32 else ""
        table = _html.table(["same bits as", "at"], self._rows())
        words = _html.title(self._heading()) + _html.paragraph(self.summary)
        return f"<div>{words}{order}{table}</div>"


def _is_pytorchs(thing: object) -> bool:
    return str(getattr(thing, "__module__", None)).partition(".")[0] == "torch"


def _same(a: Array, b: Array) -> Array:
    return np.asarray((a == b) | (np.isnan(a) & np.isnan(b)))


def _settings_text(settings: list[dict[str, int]]) -> str:
    more = f" and {len(settings) - 2} more settings" if len(settings) > 2 else ""
    return " or ".join(map(conditions_text, settings[:2])) + more


class _Finding(NamedTuple):
    kind: Kind
    summary: str
    additions: _experiments.Additions | None = None
    precision: int | None = None


class _Inquiry:
    def __init__(self, box: BlackBox) -> None:
        self.box = box
        self.random = np.random.default_rng(0)
        self.rows = box.trials(_TRIALS, self.random)
        self.inputs = stored(self.rows, box.dtype)
        self.outputs = self._call(self.inputs)
        # Not the type that `f` returns, since .item() and float() hide that.
        self.result_type = next(
            dtype
            for dtype in sorted(PRECISION, key=PRECISION.__getitem__)
            if _same(rounded(self.outputs, dtype), self.outputs).all()
        )

    def _call(self, inputs: Array) -> Array:
        return np.array([self.box(x) for x in inputs])

    def _race(self, repeats: int) -> _Finding | None:
        for _ in range(repeats):
            if moved := int(np.sum(~_same(self._call(self.inputs), self.outputs))):
                evidence = f"{moved} of {_TRIALS} inputs gave other bits when they were repeated"
                return _Finding("racing", f"It has no one order: {evidence}.")
        return None

    def reproduces(
        self, strategy: str, at: dict[str, int], accumulate: str | None, round_to: str | None = None
    ) -> bool:
        round_to = round_to or self.result_type
        asked = question((strategy,), "sum", accumulate=accumulate, round_to=round_to, at=at)
        try:
            return all(
                _same(run(x.reshape(1, -1, 1), self.box.dtype, asked), output).all()
                for x, output in zip(self.inputs, self.outputs, strict=True)
            )
        except ValueError:  # the strategy does not take these types
            return False

    def _replayed(self, additions: _experiments.Additions, precision: int) -> int:
        found = rounded(replay(additions, self.rows, ACCUMULATORS[precision]), self.result_type)
        return int(_same(found, self.outputs).sum())

    def _exact_summary(self) -> str:
        # A result type shows only where some sum had to be rounded to it.
        shown = self.result_type == "f64" or not self.reproduces("exact", {}, None, "f64")
        rounding = f", rounded once to {self.result_type}," if shown else ""
        summary = f"It gave the true sum{rounding} for all {_TRIALS} random inputs"
        if not self.box.sees_only_f16:
            return f"{summary}, so no order shows."
        advice = ": probe with f32 or f64 data" if self.box.dtype == "f16" else ""
        return f"{summary}. But f16 data cannot tell an exact sum from a tree in f64{advice}."

    def finding(self) -> _Finding:
        if racing := self._race(2):
            return racing
        if self.reproduces("exact", {}, None):
            return _Finding("exact", self._exact_summary())
        additions = _experiments.recover(self.box, 2 ** PRECISION[self.result_type], self.random)
        bits = _experiments.precisions(self.box, additions, self.random) if additions else set()
        replayed = 0
        if additions:
            # The range of f16 is too small to show more than 40 bits.
            candidates = bits & ACCUMULATORS.keys() if bits else {53}
            replayed, precision = max(
                ((self._replayed(additions, each), each) for each in candidates), default=(0, 0)
            )
            if replayed == _TRIALS:
                return _Finding("tree", "", additions, precision)
        return self._race(8) or self._other_kind(additions, bits, replayed)

    def _other_kind(
        self, additions: _experiments.Additions | None, bits: set[int], replayed: int
    ) -> _Finding:
        if _same(self._call(self.random.permuted(self.inputs, axis=1)), self.outputs).all():
            return _Finding(
                "sorting",
                "It is not exact, yet shuffling the input changed no result: the values set its "
                "order, as when it sorts them or adds them in fixed point.",
            )
        if len(bits) > 1 and bits <= ACCUMULATORS.keys():
            types = " and ".join(ACCUMULATORS[each] for each in sorted(bits))
            return _Finding("mixed-precision", f"Its additions keep the digits of {types}.")
        # Kahan's correction lends an addition a bit or two beyond its type.
        plain = max((each for each in ACCUMULATORS if each <= min(bits, default=0)), default=0)
        if _experiments.keeps_small_terms(self.box, self.random) or (
            additions and plain and _experiments.gathers_small_terms(self.box, additions, plain)
        ):
            return _Finding(
                "compensated",
                "It keeps small terms that a plain tree of additions would lose, and is not exact.",
            )
        why = "its answers fit no tree"
        if additions:
            why = f"the only tree that fits gave its bits for {replayed} of {_TRIALS} random inputs"
        return _Finding("unknown", f"It repeats, but is not a plain tree of additions: {why}.")

    def matches(self, accumulators: list[str | None]) -> dict[str, list[dict[str, int]]]:
        found: dict[str, list[dict[str, int]]] = {}
        for strategy, at in _candidates():
            if any(self.reproduces(strategy, at, each) for each in accumulators):
                found.setdefault(strategy, []).append(at)
        return found


def _candidates() -> Iterator[tuple[str, dict[str, int]]]:
    """Those that do not race, libraries first."""
    for strategy, depends_on, is_library in sorted(_native.strategies(), key=lambda s: not s[2]):
        if "run" in depends_on:
            continue
        varied = [name for name in depends_on if name in _SETTINGS]
        for values in itertools.product(*(_SETTINGS[name] for name in varied)):
            at = dict(zip(varied, values, strict=True))
            # On one thread, a strategy that is about threads is `naive` by another name.
            if is_library or at.get("threads") != 1:
                yield strategy, at


def probe(
    f: Callable[[Any], Any],
    n: int,
    dtype: object = "f32",
    *,
    array: Literal["numpy", "torch", "jax", "list"] | None = None,
    label: str | None = None,
) -> Probe:
    """Finds out how `f` adds `n` numbers, by calling it about n log2(n) / 2 times.

    A tree is reported only once it has given the bits of `f` on random inputs. An exact,
    compensated, racing or sorting function is reported as that.

    Args:
        f: Takes a one-dimensional array, and returns its sum.
        n: The length, from 3. Orders change with it.
        dtype: f16, bf16, f32 or f64, by any library's name.
        array: What `f` takes. By default a tensor if `f` or `dtype` is PyTorch's, and otherwise a
            NumPy array. It starts at a 256-byte boundary.
        label: What the report and the tree's file call `f`.

    Raises:
        ValueError: If `f` does not compute a sum.

    >>> print(probe(np.sum, 8).tree)
    (((0+1)+(2+3))+((4+5)+(6+7)))
    """
    n, name = operator.index(n), float_type(dtype)
    if n < 3:
        raise ValueError(f"n must be 3 or more, not {n}: fewer terms have only one order")
    if array is None:
        owner = getattr(f, "__objclass__", f)  # for a method such as torch.Tensor.sum
        array = "torch" if _is_pytorchs(owner) or _is_pytorchs(type(dtype)) else "numpy"
    if array not in ("numpy", "torch", "jax", "list"):
        raise ValueError(f"array must be 'numpy', 'torch', 'jax' or 'list', not {array!r}")
    label = label_of(f) if label is None else label

    # The experiments overflow and underflow on purpose.
    with np.errstate(all="ignore"):
        box = BlackBox(f, n, name, array)
        inquiry = _Inquiry(box)
        kind, summary, additions, precision = inquiry.finding()
        tree = None
        if additions and precision:
            tree = Tree(
                label=label,
                count=n,
                dtype=name,
                accumulate=ACCUMULATORS[precision],
                additions=additions,
            )
            summary = (
                f"It is a tree of height {tree.height} that adds in {tree.accumulate} ({precision} "
                f"bits). Replayed, the tree gave its bits for all {_TRIALS} random inputs."
            )
        # Each strategy is tried with its own accumulator, and with the one that `f` may have.
        other = tree.accumulate if tree else None if kind == "exact" else "f64"
        accumulators = [None, *([other] if other in PRECISION else [])]
        matches = {} if kind == "racing" else inquiry.matches(accumulators)
    return Probe(
        label=label,
        n=n,
        dtype=name,
        kind=kind,
        summary=summary,
        tree=tree,
        precision=precision,
        conditions=matches,
        calls=box.calls,
    )
