"""What changes the bits of a user's function."""

import math
import operator
import textwrap
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from . import _html, _native
from ._arrays import Tensor
from ._gaps import Changes, Gap, Output, gap_between, output_of
from ._placing import Placer, on_threads, thread_pools
from ._question import Names, label_of, names_of
from ._rounding import Response, nudged, responses_of, spacing_at_one, worst_of
from ._side_effects import buffers_kept, generator_states, modules_of
from ._workers import why_unreached

FACTORS = ("run", "offset", "layout", "threads", "batch")
_OFFSETS = (1, 2, 3, 4, 5, 7, 8, 16)
_RACES = "the output does not even repeat"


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
    """The difference up to which a change counts as of rounding size, at the worst element."""
    skipped: str | None = None
    """Why the factor could not be tried."""
    refused: tuple[str, ...] = ()
    """The settings at which `f` raised an exception, or returned nothing."""
    _undecided: bool = field(default=False, repr=False)
    _size: str = field(default="", repr=False)

    @property
    def rounding_sized(self) -> bool | None:
        """None if nothing changed, or if it cannot be told. A small bug can be of that size too."""
        if not self.changed or self._undecided:
            return None
        return self.max_error <= self.rounding_limit

    def __str__(self) -> str:
        return self._effect() + (f"; f failed at {', '.join(self.refused)}" if self.refused else "")

    def _effect(self) -> str:
        if self.skipped:
            return f"not tried: {self.skipped}"
        if not self.changed:
            return f"same bits at {', '.join(self.tried)}"
        return (
            f"CHANGES the bits at {', '.join(self.changed)} ({len(self.changed)} of "
            f"{len(self.tried)} tried): up to {self.differing * 100:.3g}% of the output, by up to "
            f"{self.max_error:.2g}; {self._size}"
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
        """Whether every change, if there was any, is known to be of rounding size."""
        return all(self.factors[name].rounding_sized for name in self.changed_by)

    def __getitem__(self, factor: str) -> Variation:
        return self.factors[factor]

    # Python would otherwise iterate by calling __getitem__ with 0.
    __iter__ = None

    def _heading(self) -> str:
        if self.invariant:
            untried = ", ".join(name for name, each in self.factors.items() if each.skipped)
            rest = f"; not tried: {untried}" if untried else ""
            return f"{self.label}: the same bits in everything tried{rest}"
        return f"{self.label}: the bits change with {', '.join(self.changed_by)}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = {name: str(factor) for name, factor in self.factors.items()}
        if not self["run"].changed:
            repeats = len(self["run"].tried)
            # Above this rate, so many repeats would all agree less than one time in twenty.
            rate = math.ceil(1000 * (1 - 0.05 ** (1 / repeats))) / 10
            rows["run"] = (
                f"same bits in {repeats + 1} runs, which could miss a race in up to {rate:g}% of "
                "calls (95% confidence)"
            )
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
    """Each method named in FACTORS tries its settings, and returns what they changed."""

    def __init__(
        self,
        f: Callable[[Any], Any],
        x: Any,
        threads: list[int],
        runs: int,
        set_threads: Callable[[int], object] | None,
    ) -> None:
        self.f, self.thread_counts, self.runs, self.set_threads = f, threads, runs, set_threads
        self.placer = Placer(x)
        self.x = self.placer.x
        self.notes: list[str] = []
        self._refused: list[str] = []
        # The caller's count cannot be read, so the last one serves for all the other factors.
        if set_threads:
            set_threads(threads[-1])
        self.first = self._call()
        if not self.first:
            raise ValueError("f returned nothing to compare; have it return its result")
        self.repeats = Changes(self.first)
        """Between two calls that were alike."""
        self.generators: list[str] = []
        """The libraries whose random generator advances from call to call."""

    @property
    def races(self) -> bool:
        return bool(self.repeats.changed)

    def _call(self) -> Output:
        return output_of(self.f(self.placer.packed(self.x)))

    def _on_other_values(self, x: Any) -> Output | None:
        """`f` need not accept them."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return output_of(self.f(x))
        except Exception:
            return None

    @cached_property
    def _ignores_x(self) -> bool:
        def ignores(x: Any) -> bool:
            found = self._on_other_values(x)
            return found is not None and not gap_between(self.first, found).differing

        seen = self.placer.seen
        # Nearby values first, since `f` is likeliest to work on those.
        if spacing := spacing_at_one(seen):
            near = nudged(seen, round(1 / 64 / spacing), np.random.default_rng(0))
            if not ignores(self.placer.with_bits(near)):
                return False
        return ignores(self.placer.with_values(self.x == 0))

    def _attempt(self, setting: str, make: Callable[[], Any]) -> Output | None:
        x = make()
        try:
            if found := output_of(self.f(x)):
                return found
            self.notes.append(f"f returned nothing at {setting}")
        except Exception as failure:  # f may insist on contiguous data, or on its batch size
            reason = _native.printable(str(failure).partition("\n")[0])
            self.notes.append(f"f raised {type(failure).__name__} at {setting}: {reason}")
        self._refused.append(setting)
        return None

    def _gap(
        self, setting: str, call: Callable[[], Output | None], wanted: Output, row: int = 0
    ) -> Gap | None:
        """None if `f` fails. A change must come twice, or a rare race would pass for its cause."""
        if (found := call()) is None:
            return None
        shaped = found
        fits = [p.data.size for p in found] == [p.data.size for p in wanted]
        if wanted is not self.first:
            if not fits:
                raise _SkippedError("the output's first axis does not follow the input's")
            # squeeze() takes the batch axis from a batch of one.
            pairs = zip(found, wanted, strict=True)
            shaped = [Tensor(p.data.reshape(like.data.shape), p.type) for p, like in pairs]
        gap = gap_between(wanted, shaped)
        if gap.differing:
            again = call()
            if again and (between := gap_between(found, again)).differing:
                self.repeats.add(f"a repeat with {setting}", between if fits else gap, row)
                raise _SkippedError(_RACES)
        return gap

    def _placed(self, factor: str, places: dict[str, Callable[[], Any]]) -> Changes:
        if self.placer.library == "jax":
            raise _SkippedError("JAX places and lays out its own arrays")
        changes = Changes(self.first)
        for name, make in places.items():
            setting = f"{factor} {name}"
            if gap := self._gap(setting, partial(self._attempt, setting, make), self.first):
                changes.add(name, gap)
        if not changes.changed and self._ignores_x:
            raise _SkippedError("f gives the same output for other values, so it may not read x")
        return changes

    def run(self) -> Changes:
        # Taken after a call, the states do not move for a function that seeds itself.
        before = generator_states()
        for repeat in range(2, self.runs + 1):
            self.repeats.add(f"run {repeat}", gap_between(self.first, self._call()))
        after = generator_states()
        self.generators = [name for name, state in before.items() if state != after[name]]
        return self.repeats

    def offset(self) -> Changes:
        places = {str(each): partial(self.placer.packed, self.x, each) for each in _OFFSETS}
        return self._placed("offset", dict(places))

    def layout(self) -> Changes:
        places = {each: partial(self.placer.laid_out, each) for each in self.placer.layouts()}
        return self._placed("layout", dict(places))

    def threads(self) -> Changes:
        pools = thread_pools()
        if self.set_threads:
            pools.append(("the pool of set_threads", self.thread_counts[-1]))
        if self.placer.library == "jax" and not self.set_threads:
            raise _SkippedError("JAX sizes its pool once; compare two processes instead")
        changes, make = Changes(self.first), partial(self.placer.packed, self.x)
        try:
            for count in self.thread_counts:
                with on_threads(count):
                    if self.set_threads:
                        self.set_threads(count)
                    gap = self._gap(f"threads {count}", self._call, self.first)
                if gap:
                    changes.add(str(count), gap)
        finally:
            if self.set_threads:
                self.set_threads(self.thread_counts[-1])
        if not changes.changed:
            for name, size in pools:
                if set(self.thread_counts) == {size}:
                    raise _SkippedError(f"{name} was at {size} already; list another count")
            most = max(self.thread_counts)
            if not self.set_threads and (reason := why_unreached(self.f, make, most)):
                raise _SkippedError(reason)
        self.notes.append(f"thread counts were set for {', '.join(dict(pools))}")
        return changes

    def _rows(self) -> int:
        """The batch size, or 0 if the output does not have a row for each row of the input."""
        lead = tuple(self.x.shape[:1])
        return lead[0] if lead and all(p.data.shape[:1] == lead for p in self.first) else 0

    def batch(self) -> Changes:
        rows = self._rows()
        if rows < 2:
            raise _SkippedError("it needs two rows or more, and a row of output for each")
        alone = sorted({0, 1, rows // 2, rows - 1})
        sizes = sorted({3, rows - 1, *(2**k for k in range(1, rows.bit_length()))})
        parts = [(row, 1) for row in alone] + [(0, size) for size in sizes if 1 < size < rows]
        changes = Changes(self.first)
        for start, size in parts:
            setting = f"row {start} alone" if size == 1 else f"size {size}"
            make = partial(self.placer.packed, self.x[start : start + size])
            wanted = [Tensor(p.data[start : start + size], p.type) for p in self.first]
            if gap := self._gap(setting, partial(self._attempt, setting, make), wanted, start):
                changes.add(setting, gap, start)
        return changes

    @cached_property
    def _responses(self) -> list[Response]:
        return responses_of(self._on_other_values, self.placer, self.first, not self.races)

    def variation(self, factor: str) -> Variation:
        self._refused = []
        try:
            changes: Changes = getattr(self, factor)()
        except _SkippedError as reason:
            return Variation(skipped=str(reason))
        return replace(self.judged(changes), refused=tuple(self._refused))

    def judged(self, changes: Changes) -> Variation:
        if not changes.tried:
            return Variation(skipped="no other setting applies, or f refused them all")
        if not changes.changed:
            return Variation(tried=tuple(changes.tried))
        seen = self.placer.seen
        # Integers, such as tokens, say nothing of how much is added inside.
        terms = max(seen.data.size // max(self._rows(), 1), 256 if spacing_at_one(seen) else 4096)
        worst = worst_of(self.first, changes.apart, self._responses, terms)
        max_error = max(worst.error, *(float(part.max(initial=0)) for part in changes.apart))
        limit = f"the limit is {worst.limit:.2g}"
        if worst.error < max_error:
            limit = f"by {worst.error:.2g} where {limit}"
        is_random = changes is self.repeats and bool(self.generators)
        if worst.is_beyond:
            size = f"BEYOND rounding size ({limit})"
        elif is_random:
            size = f"size undecided ({limit}, but f draws random numbers)"
        elif worst.is_over:
            size = f"size undecided ({limit}, but how f rounds inside could not be measured)"
        else:
            size = f"of rounding size ({limit})"
        if is_random:
            self.notes += [
                f"{name}'s random generator advances with each call; seed it inside f"
                for name in self.generators
            ]
        return Variation(
            tried=tuple(changes.tried),
            changed=tuple(changes.changed),
            differing=changes.differing,
            max_error=max_error,
            rounding_limit=worst.limit,
            _undecided=not worst.is_beyond and (worst.is_over or is_random),
            _size=size,
        )


def check(
    f: Callable[[Any], Any],
    x: Any,
    across: Names = None,
    *,
    threads: Iterable[int] = (1, 2, 3, 4, 8),
    runs: int = 8,
    label: str | None = None,
    set_threads: Callable[[int], object] | None = None,
) -> Check:
    """Calls `f` on copies of `x` again and again, and reports what changes the bits of its output.

    Args:
        f: Takes one array like `x`. Returns a number, an array, or tuples, lists and dicts of them.
            The buffers of PyTorch modules that it is, holds or names are restored afterwards.
        x: An array of NumPy, PyTorch or JAX. A list is handed to `f` as a NumPy array.
        across: Some of `run`, `offset`, `layout`, `threads` and `batch`; by default all. `run` is
            always tried, since nothing else can be judged if the output does not repeat. For
            `batch`, the first axis of the input and of the output is the batch.
        threads: The counts to set for PyTorch, OpenMP and BLAS. They are restored afterwards.
        runs: How many times the same call is made.
        label: What the report calls `f`.
        set_threads: Sets the count for any other pool that `f` uses, such as a database's. It is
            taken at its word, and the pool is left at the last of `threads`.
    """
    wanted = [part for each in names_of(across, "across") for part in each.split(",")]
    for name in wanted:
        if name not in FACTORS:
            raise ValueError(f"unknown factor {name!r}: the factors are {', '.join(FACTORS)}")
    counts = [operator.index(count) for count in threads]
    if operator.index(runs) < 2 or min(counts, default=0) < 1:
        raise ValueError("runs must be 2 or more, and threads must list counts of 1 or more")

    modules = modules_of(f)
    with buffers_kept(modules) as restored:
        trials = _Trials(f, x, counts, runs, set_threads)
        factors = {"run": trials.variation("run")}
        for name in FACTORS[1:]:
            if across is not None and name not in wanted:
                continue
            factors[name] = Variation(skipped=_RACES) if trials.races else trials.variation(name)
        if trials.races:  # It may have shown only at another factor's setting.
            factors["run"] = trials.judged(trials.repeats)

    notes = trials.notes
    if not trials.placer.is_contiguous:
        notes.append("x is not contiguous; every factor starts from a contiguous copy")
    if restored:
        notes.append(f"f changed the buffers of {', '.join(sorted(restored))}; they were restored")
    # Modules are made in training mode, and for most it makes no difference.
    if restored or any(each.changed and not each.rounding_sized for each in factors.values()):
        for module in modules:
            if training := [each for each in module.modules() if getattr(each, "training", False)]:
                name = type(training[0]).__name__
                notes.append(f"{name} is in training mode; for inference, call .eval() first")
    return Check(
        label=label_of(f) if label is None else label,
        factors=factors,
        notes=list(dict.fromkeys(notes)),
    )
