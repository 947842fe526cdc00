"""What changes the bits of a user's function."""

import math
import operator
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _html, _native
from ._arrays import SHORT_NAMES, Tensor
from ._gaps import Gap, Output, gap_between, nudged, output_of, rounding_limits, spacing_at_one
from ._placing import LAYOUTS, Placer, on_threads, thread_pools
from ._question import Names, label_of, names_of

FACTORS = ("run", "offset", "layout", "threads", "batch")
_OFFSETS = (1, 2, 3, 4, 5, 7, 8, 16)


@dataclass(frozen=True, kw_only=True)
class Variation:
    """What one factor did to the output."""

    tried: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    """The settings among `tried` that changed the bits."""
    differing: float = 0.0
    """The greatest share of the output's elements that one setting changed."""
    max_error: float = 0.0
    """The greatest absolute difference."""
    rounding_limit: float = 0.0
    """The difference up to which a change counts as of rounding size."""
    skipped: str | None = None
    """Why the factor could not be tried."""
    refused: tuple[str, ...] = ()
    """The settings at which `f` raised an exception, or returned nothing."""

    @property
    def rounding_sized(self) -> bool | None:
        """None if nothing changed. A small bug can be of rounding size too."""
        return self.max_error <= self.rounding_limit if self.changed else None

    def __str__(self) -> str:
        return self._effect() + (f"; f failed at {', '.join(self.refused)}" if self.refused else "")

    def _effect(self) -> str:
        if self.skipped:
            return f"not tried: {self.skipped}"
        if not self.changed:
            return f"same bits at {', '.join(self.tried)}"
        size = "of rounding size" if self.rounding_sized else "BEYOND rounding size"
        return (
            f"CHANGES the bits at {', '.join(self.changed)} ({len(self.changed)} of "
            f"{len(self.tried)} tried): up to {self.differing * 100:.3g}% of the output, by up to "
            f"{self.max_error:.2g}; {size} (the limit is {self.rounding_limit:.2g})"
        )


@dataclass(frozen=True, kw_only=True)
class Check:
    """What `check` returns. `report["threads"]` is one of its `factors`."""

    label: str
    factors: dict[str, Variation]
    notes: list[str]

    @property
    def changed_by(self) -> list[str]:
        """The factors that changed the bits."""
        return [name for name, factor in self.factors.items() if factor.changed]

    @property
    def invariant(self) -> bool:
        """Whether nothing that was tried changed the bits."""
        return not self.changed_by

    @property
    def rounding_sized(self) -> bool:
        """Whether every change, if there was any, is of rounding size."""
        return all(self.factors[name].rounding_sized for name in self.changed_by)

    def __getitem__(self, factor: str) -> Variation:
        return self.factors[factor]

    # Python would otherwise iterate by calling __getitem__ with 0.
    __iter__ = None

    def _heading(self) -> str:
        if self.invariant:
            return f"{self.label}: the same bits in everything tried"
        return f"{self.label}: the bits change with {', '.join(self.changed_by)}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = {name: str(factor) for name, factor in self.factors.items()}
        if not self["run"].changed:
            rows["run"] = f"same bits in {len(self['run'].tried) + 1} runs"
        return list(rows.items())

    def __repr__(self) -> str:
        lines = [_native.printable(self._heading())]
        for name, text in self._rows():
            lines += textwrap.wrap(text, 100, initial_indent=f"{name:9}", subsequent_indent=" " * 9)
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        table = _html.table(["factor", "effect"], self._rows())
        return f"<div>{_html.title(self._heading())}{table}{_html.bullets(self.notes)}</div>"


class _SkippedError(Exception):
    pass


class _Trials:
    """Each method named in FACTORS yields its settings, with their gaps from the first output."""

    def __init__(self, f: Callable[[Any], Any], x: Any, threads: list[int], runs: int) -> None:
        self.f, self.thread_counts, self.runs = f, threads, runs
        self.placer = Placer(x)
        self.x = self.placer.x
        self.notes: list[str] = []
        self._refused: list[str] = []
        self.first = self._call(self.x)
        if not self.first:
            raise ValueError("f returned nothing to compare; have it return its result")
        self.repeats = True
        self._limits: list[float] = []

    def _call(self, x: Any, offset: int = 0) -> Output:
        return output_of(self.f(self.placer.packed(x, offset)))

    def _own_buffers(self) -> None:
        if self.placer.library == "jax":
            raise _SkippedError("JAX places and lays out its own arrays")

    def _attempt(self, setting: str, x: Any) -> Output | None:
        try:
            if found := output_of(self.f(x)):
                return found
            self.notes.append(f"f returned nothing at {setting}")
        except Exception as failure:  # f may insist on contiguous data, or on its batch size
            reason = _native.printable(str(failure).partition("\n")[0])
            self.notes.append(f"f raised {type(failure).__name__} at {setting}: {reason}")
        self._refused.append(setting)
        return None

    def run(self) -> Iterator[tuple[str, Gap]]:
        for repeat in range(2, self.runs + 1):
            gap = gap_between(self.first, self._call(self.x))
            self.repeats = self.repeats and not gap.differing
            yield f"run {repeat}", gap

    def offset(self) -> Iterator[tuple[str, Gap]]:
        self._own_buffers()
        for offset in _OFFSETS:
            if found := self._attempt(f"offset {offset}", self.placer.packed(self.x, offset)):
                yield str(offset), gap_between(self.first, found)

    def layout(self) -> Iterator[tuple[str, Gap]]:
        self._own_buffers()
        for layout in LAYOUTS:
            x = self.placer.laid_out(layout)
            if x is not None and (found := self._attempt(f"layout {layout}", x)):
                yield layout, gap_between(self.first, found)

    def threads(self) -> Iterator[tuple[str, Gap]]:
        if self.placer.library == "jax":
            raise _SkippedError("JAX sizes its pool once; compare two processes instead")
        if not (pools := thread_pools()):
            raise _SkippedError("no thread pool that can be resized is loaded")
        self.notes.append(f"thread counts were set for {', '.join(pools)}")
        for count in self.thread_counts:
            with on_threads(count):
                found = self._call(self.x)
            yield str(count), gap_between(self.first, found)

    def _rows(self) -> int:
        """The batch size, or 0 if the output does not have a row for each row of the input."""
        lead = tuple(self.x.shape[:1])
        return lead[0] if lead and all(p.data.shape[:1] == lead for p in self.first) else 0

    def batch(self) -> Iterator[tuple[str, Gap]]:
        rows = self._rows()
        if rows < 2:
            raise _SkippedError("it needs two rows or more, and a row of output for each")
        alone = sorted({0, 1, rows // 2, rows - 1})
        sizes = sorted({3, rows - 1, *(2**k for k in range(1, rows.bit_length()))})
        parts = [(row, 1) for row in alone] + [(0, size) for size in sizes if 1 < size < rows]
        gaps = []
        for start, size in parts:
            setting = f"row {start} alone" if size == 1 else f"size {size}"
            found = self._attempt(setting, self.placer.packed(self.x[start : start + size]))
            if found is None:
                continue
            # squeeze() takes the batch axis from a batch of one.
            wanted = [Tensor(p.data[start : start + size], p.type) for p in self.first]
            if [p.data.size for p in found] != [p.data.size for p in wanted]:
                raise _SkippedError("the output's first axis does not follow the input's")
            pairs = zip(found, wanted, strict=True)
            found = [Tensor(p.data.reshape(like.data.shape), p.type) for p, like in pairs]
            gaps.append((setting, gap_between(wanted, found)))
        yield from gaps

    def limits(self) -> list[float]:
        if not self._limits:
            seen, random = self.placer.seen, np.random.default_rng(0)
            # If f does not repeat, its own noise would pass for its response to a small step.
            ulps = 1 if self.repeats else round((spacing_at_one(seen) or 1) ** -0.5 * 2)
            responses = []
            for _ in range(5 if seen.type in SHORT_NAMES else 0):
                moved = self.placer.with_bits(nudged(seen, ulps, random))
                if found := self._attempt("a change to the input's last bits", moved):
                    responses.append([gap / ulps for gap in gap_between(self.first, found).widest])
            terms = seen.data.size // max(self._rows(), 1)
            self._limits = rounding_limits(seen, self.first, responses, terms)
        return self._limits

    def variation(self, factor: str) -> Variation:
        self._refused = []
        try:
            gaps: dict[str, Gap] = dict(getattr(self, factor)())
        except _SkippedError as reason:
            return Variation(skipped=str(reason))
        # Taken now, since finding the limits calls `f` on other values.
        refused = tuple(self._refused)
        return replace(self._judged(gaps), refused=refused)

    def _judged(self, gaps: dict[str, Gap]) -> Variation:
        if not gaps:
            return Variation(skipped="no other setting applies, or f refused them all")
        changed = {setting: gap for setting, gap in gaps.items() if gap.differing}
        if not changed:
            return Variation(tried=tuple(gaps))
        # The part of the output that is furthest beyond its limit speaks for all.
        widest = np.max([gap.widest for gap in changed.values()], axis=0).tolist()
        error, limit = max(
            zip(widest, self.limits(), strict=True),
            key=lambda pair: pair[0] / pair[1] if pair[1] else math.inf if pair[0] else 0,
        )
        share = max(gap.differing / gap.size for gap in changed.values())
        return Variation(
            tried=tuple(gaps),
            changed=tuple(changed),
            differing=share,
            max_error=error,
            rounding_limit=limit,
        )


def check(
    f: Callable[[Any], Any],
    x: Any,
    across: Names = None,
    *,
    threads: Iterable[int] = (1, 2, 3, 4, 8),
    runs: int = 8,
    label: str | None = None,
) -> Check:
    """Calls `f` on copies of `x` again and again, and reports what changes the bits of its output.

    Args:
        f: Takes one array like `x`. Returns a number, an array, or tuples, lists and dicts of them.
        x: An array of NumPy, PyTorch or JAX. A list is handed to `f` as a NumPy array.
        across: Some of `run`, `offset`, `layout`, `threads` and `batch`; by default all. `run` is
            always tried, since nothing else can be judged if the output does not repeat. For
            `batch`, the first axis of the input and of the output is the batch.
        threads: The counts to set for PyTorch, OpenMP and BLAS. They are restored afterwards.
        runs: How many times the same call is made.
        label: What the report calls `f`.
    """
    wanted = [part for each in names_of(across, "across") for part in each.split(",")]
    for name in wanted:
        if name not in FACTORS:
            raise ValueError(f"unknown factor {name!r}: the factors are {', '.join(FACTORS)}")
    counts = [operator.index(count) for count in threads]
    if operator.index(runs) < 2 or min(counts, default=0) < 1:
        raise ValueError("runs must be 2 or more, and threads must list counts of 1 or more")

    trials = _Trials(f, x, counts, runs)
    factors = {"run": trials.variation("run")}
    for name in FACTORS[1:]:
        if across is not None and name not in wanted:
            continue
        if factors["run"].changed:
            factors[name] = Variation(skipped="the output does not even repeat")
        else:
            factors[name] = trials.variation(name)
    return Check(
        label=label_of(f) if label is None else label,
        factors=factors,
        notes=list(dict.fromkeys(trials.notes)),
    )
