"""What changes the bits of a user's function."""

import contextlib
import operator
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from . import _native
from ._arguments import Arguments, Arrays, Padding, pad_tokens_of
from ._arrays import Tensor
from ._check_report import Check, Variation
from ._culprits import Culprit, Setting, Step, culprits_of
from ._gaps import (
    Changes,
    Cut,
    Index,
    Output,
    continuation_of,
    gap_between,
    index_of,
    output_of,
    parts_of,
)
from ._gradients import gradients_of
from ._placing import on_threads, thread_pools
from ._question import Names, label_of, names_of
from ._rounding import Response, Size, nudged, responses_of, size_of, spacing_at_one
from ._side_effects import (
    buffers_kept,
    generator_states,
    gradients_kept,
    modules_of,
    training_notes,
)
from ._workers import why_unreached

FACTORS = ("run", "offset", "layout", "threads", "batch", "padding")
_OFFSETS = (1, 2, 3, 4, 5, 7, 8, 16)
_RACES = "the output does not even repeat"
_MAX_PADDED_ROWS = 8
_MAX_TRACED = 3  # settings of one factor


class _SkippedError(Exception):
    pass


class _Function:
    """`f`, as a function of a list of arrays that gives the parts of its result."""

    def __init__(
        self, f: Any, arguments: Arguments, reset: Callable[[], None], modules: list[Any] | None
    ) -> None:
        """The gradients of `modules` are among the parts, unless that is None."""
        self._f, self._arguments, self._reset, self._modules = f, arguments, reset, modules
        self.others: list[str] = []
        """What it has returned that holds no numbers."""

    def __call__(self, arrays: Arrays, is_cut: bool = False) -> dict[str, Any]:
        self._reset()
        args, kwargs = self._arguments.filled(arrays)
        wants_gradients = self._modules is not None and "torch" in sys.modules
        with sys.modules["torch"].enable_grad() if wants_gradients else contextlib.nullcontext():
            parts, others = parts_of(self._f(*args, **kwargs))
        self.others = self.others or others
        if self._modules is None:
            return parts
        # A weight's gradient is a sum over all rows, so part of a batch has nothing to compare.
        inputs = dict(zip(self._arguments.names, arrays, strict=True))
        gradients = {} if is_cut else gradients_of(parts, self._modules, inputs)
        return {name or "output": x for name, x in parts.items()} | gradients


class _Trials:
    """Each method named in FACTORS tries its settings, and returns what they changed."""

    def __init__(
        self,
        f: _Function,
        arguments: Arguments,
        threads: list[int],
        runs: int,
        set_threads: Callable[[int], object] | None,
    ) -> None:
        self.f, self.thread_counts, self.runs, self.set_threads = f, threads, runs, set_threads
        self.arguments = arguments
        self.is_jax = any(each.library == "jax" for each in arguments.placers)
        self.padded: Padding | None = None
        self.notes: list[str] = []
        self.culprits: list[Culprit] = []
        self._refused: list[str] = []
        self._usual = Setting(arguments.packed)
        self._steps: dict[str, list[Step]] = {}
        """How each setting of the factor in hand is reached from the usual call."""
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
        return any(self.repeats.settings.values())

    def _call(self) -> Output:
        return output_of(self.f(self.arguments.packed()))

    def _on_other_values(self, arrays: Arrays) -> Output | None:
        """`f` need not accept them."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return output_of(self.f(arrays))
        except Exception:
            return None

    def _ignores(self, at: int) -> bool:
        def ignores(x: Any) -> bool:
            found = self._on_other_values(self.arguments.with_one(at, x))
            return found is not None and not gap_between(self.first, found).differing

        placer = self.arguments.placers[at]
        # Nearby values first, since `f` is likeliest to work on those.
        if spacing := spacing_at_one(placer.seen):
            near = nudged(placer.seen, round(1 / 64 / spacing), np.random.default_rng(0))
            if not ignores(placer.with_bits(near)):
                return False
        return ignores(placer.with_values(placer.x == 0))

    @cached_property
    def _ignores_x(self) -> bool:
        return all(map(self._ignores, range(len(self.arguments.placers))))

    def _attempt(self, setting: str, make: Callable[[], Arrays], is_cut: bool) -> Output | None:
        arrays = make()
        try:
            if found := output_of(self.f(arrays, is_cut)):
                return found
            self.notes.append(f"f returned nothing at {setting}")
        except Exception as failure:  # f may insist on contiguous data, or on its batch size
            reason = _native.printable(str(failure).partition("\n")[0])
            self.notes.append(f"f raised {type(failure).__name__} at {setting}: {reason}")
        self._refused.append(setting)
        return None

    def _places(self, found: Output, cuts: list[Cut]) -> dict[str, Index]:
        """Where each part of the output for some rows lies in the whole output."""
        places = {}
        for name in (name for name in self.first if name in found):
            whole, part = self.first[name].data, found[name].data
            index = index_of(whole.shape, part.shape, cuts)
            if index is None and whole.dtype.kind == "i":
                index = continuation_of(whole.shape, part.shape, cuts)
            if index is not None and whole[index].size == part.size:
                places[name] = index
        if not places and len(cuts) > 1:
            raise _SkippedError("no output's positions could be matched with a trimmed row's")
        if not places:
            raise _SkippedError("no axis of the output follows the input's first")
        return places

    def _try(
        self,
        changes: Changes,
        setting: str,
        call: Callable[[], Output | None],
        cuts: list[Cut] | None = None,
        factor: str = "",
    ) -> None:
        """A change must come twice, or a rare race would pass for its cause."""
        if (found := call()) is None:
            return
        wanted, places = self.first, self._places(found, cuts) if cuts else None
        if places:
            wanted = {
                k: Tensor(self.first[k].data[at], self.first[k].type) for k, at in places.items()
            }

        def shaped(output: Output) -> Output:
            if not places:
                return output
            fits = (k for k in places if k in output and output[k].data.size == wanted[k].data.size)
            return {
                k: Tensor(output[k].data.reshape(wanted[k].data.shape), output[k].type)
                for k in fits
            }

        gap = gap_between(wanted, shaped(found))
        if gap.differing and (again := call()):
            between = gap_between(shaped(found), shaped(again))
            if between.differing:
                sizes = [{k: x.size for k, x in each.apart.items()} for each in (between, gap)]
                name = f"a repeat with {factor} {setting}".replace("  ", " ")
                self.repeats.add(name, between if sizes[0] == sizes[1] else gap, places)
                self._steps = {name: self._steps[setting]}
                raise _SkippedError(_RACES)
        changes.add(setting, gap, places)

    def _placed(self, factor: str, places: Mapping[str, Callable[[], Arrays]]) -> Changes:
        if self.is_jax:
            raise _SkippedError("JAX places and lays out its own arrays")
        changes = Changes(self.first)
        for name, make in places.items():
            self._steps[name] = [Step("layout", self._usual, Setting(make))]
            call = partial(self._attempt, f"{factor} {name}", make, False)
            self._try(changes, name, call, factor=factor)
        if not any(changes.settings.values()) and self._ignores_x:
            raise _SkippedError("f gives the same output for other values, so it may not read x")
        return changes

    def run(self) -> Changes:
        # Taken after a call, the states do not move for a function that seeds itself.
        before = generator_states()
        for repeat in range(2, self.runs + 1):
            self._steps[f"run {repeat}"] = [Step("race", self._usual, self._usual)]
            self.repeats.add(f"run {repeat}", gap_between(self.first, self._call()))
        after = generator_states()
        self.generators = [name for name, state in before.items() if state != after[name]]
        return self.repeats

    def offset(self) -> Changes:
        places = {str(each): partial(self.arguments.packed, offset=each) for each in _OFFSETS}
        return self._placed("offset", places)

    def layout(self) -> Changes:
        places = {each: partial(self.arguments.laid_out, each) for each in self.arguments.layouts()}
        return self._placed("layout", places)

    @contextlib.contextmanager
    def _on_threads(self, count: int) -> Iterator[None]:
        try:
            with on_threads(count):
                if self.set_threads:
                    self.set_threads(count)
                yield
        finally:
            if self.set_threads:
                self.set_threads(self.thread_counts[-1])

    def threads(self) -> Changes:
        pools = thread_pools()
        if self.set_threads:
            pools.append(("the pool of set_threads", self.thread_counts[-1]))
        if self.is_jax and not self.set_threads:
            raise _SkippedError("JAX sizes its pool once; compare two processes instead")
        changes = Changes(self.first)
        for count in self.thread_counts:
            setting = Setting(self.arguments.packed, partial(self._on_threads, count))
            self._steps[str(count)] = [Step("threads", self._usual, setting)]
            with setting.context():
                self._try(changes, str(count), self._call, factor="threads")
        if not any(changes.settings.values()):
            for name, size in pools:
                if set(self.thread_counts) == {size}:
                    raise _SkippedError(f"{name} was at {size} already; list another count")
            most, make = max(self.thread_counts), self.arguments.packed
            if not self.set_threads and (reason := why_unreached(self.f, make, most)):
                raise _SkippedError(reason)
        self.notes.append(f"thread counts were set for {', '.join(dict(pools))}")
        return changes

    def _rows(self) -> int:
        """The batch size, or 0 if no part of the output has a row for each row of the input."""
        rows = self.arguments.rows
        return rows if any(rows in part.data.shape for part in self.first.values()) else 0

    def _to_rows(self, start: int, count: int) -> Step:
        some = Setting(partial(self.arguments.of_rows, start, count))
        return Step("batch", self._usual, some, Cut(self.arguments.rows, start, count))

    def _cut(self, changes: Changes, setting: str, steps: list[Step]) -> None:
        self._steps[setting] = steps
        call = partial(self._attempt, setting, steps[-1].after.make, True)
        self._try(changes, setting, call, [each.cut for each in steps if each.cut])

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
            self._cut(changes, setting, [self._to_rows(start, size)])
        return changes

    def padding(self) -> Changes:
        if not (padded := self.padded):
            raise _SkippedError("x has no mask and no padded tokens; pass mask=")
        if not padded.spans:
            raise _SkippedError("no row has padding")
        self.notes += [padded.guess] if padded.guess else []
        # One row of each length, from the shortest to the longest.
        spans = sorted({span: row for row, span in reversed(padded.spans.items())}.items())
        chosen = np.linspace(0, len(spans) - 1, min(len(spans), _MAX_PADDED_ROWS)).round()
        changes = Changes(self.first)
        for span, row in (spans[int(at)] for at in chosen):
            alone = self._to_rows(row, 1)
            trimmed = Setting(partial(self.arguments.trimmed, row, padded))
            steps = [alone, Step("padding", alone.after, trimmed, Cut(padded.length, *span))]
            self._cut(changes, f"row {row} trimmed to {span[1]}", steps)
        return changes

    @cached_property
    def _responses(self) -> list[Response]:
        return responses_of(self._on_other_values, self.arguments, self.first, not self.races)

    def variation(self, factor: str) -> Variation:
        self._refused, self._steps = [], {}
        try:
            changes: Changes = getattr(self, factor)()
        except _SkippedError as reason:
            return Variation(skipped=str(reason))
        return replace(self.judged(changes), refused=tuple(self._refused))

    def _blame(self, changes: Changes) -> None:
        """Traces a few of the settings that changed the bits."""
        changed = [name for name, has_changed in changes.settings.items() if has_changed]
        chosen = np.linspace(0, len(changed) - 1, min(len(changed), _MAX_TRACED)).round()
        steps = [step for at in chosen for step in self._steps.get(changed[int(at)], ())]
        if changes is self.repeats:  # It may have shown at another factor's setting.
            steps = [Step("race", each.after, each.after) for each in steps[-_MAX_TRACED:]]
        # Those from the usual call first, since it is traced once for them all.
        steps.sort(key=lambda each: each.before is not self._usual)

        def call(arrays: Arrays, is_cut: bool) -> list[Any]:
            parts = self.f(arrays, is_cut).items()
            return [x for name, x in parts if changes.changed.get(name)]

        try:
            self.culprits = culprits_of(call, steps, self.culprits)
        except Exception as failure:
            reason = _native.printable(str(failure).partition("\n")[0])
            self.notes.append(
                f"culprits are missing, as tracing raised {type(failure).__name__}: {reason}"
            )

    def _sized(self, changes: Changes, names: list[str], worst: Size) -> Variation:
        max_error = max(worst.error, *(float(changes.apart[k].max(initial=0)) for k in names))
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
        return Variation(
            max_error=max_error,
            rounding_limit=worst.limit,
            _undecided=not worst.is_beyond and (worst.is_over or is_random),
            _size=size,
        )

    def judged(self, changes: Changes) -> Variation:
        if not changes.settings:
            return Variation(skipped="no other setting applies, or f refused them all")
        seen = [each.seen for each in self.arguments.placers]
        # Integers, such as tokens, say nothing of how much is added inside.
        terms = max(
            max(x.data.size // max(self._rows(), 1), 256 if spacing_at_one(x) else 4096)
            for x in seen
        )
        outputs, sizes = {}, {}
        for name, part in self.first.items():
            found = Variation(skipped=None if changes.tried[name] else "it has no row for each row")
            if changes.changed[name]:
                sizes[name] = size_of(name, part, changes.apart[name], self._responses, terms)
                found = self._sized(changes, [name], sizes[name])
            tried, changed = tuple(changes.tried[name]), tuple(changes.changed[name])
            outputs[name] = replace(
                found, tried=tried, changed=changed, differing=changes.shares[name]
            )
        whole = self._sized(changes, list(sizes), max(sizes.values())) if sizes else Variation()
        if sizes and "torch" in sys.modules and not self.is_jax:
            self._blame(changes)
        if sizes and changes is self.repeats:
            self.notes += [
                f"{name}'s random generator advances with each call; seed it inside f"
                for name in self.generators
            ]
        return replace(
            whole,
            tried=tuple(changes.settings),
            changed=tuple(name for name, has_changed in changes.settings.items() if has_changed),
            differing=changes.differing,
            outputs=outputs if list(outputs) != [""] else {},
        )


def check(
    f: Callable[..., Any],
    x: Any,
    across: Names = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    mask: Any = None,
    gradients: bool = False,
    threads: Iterable[int] = (1, 2, 3, 4, 8),
    runs: int = 8,
    label: str | None = None,
    set_threads: Callable[[int], object] | None = None,
) -> Check:
    """Calls `f` on copies of `x` again and again, and reports what changes the bits of its output.

    Args:
        f: Returns a number, an array, or tuples, lists, dicts and objects that hold them. The
            buffers and gradients of PyTorch modules that it is, holds or names are restored.
        x: An array of NumPy, PyTorch or JAX; a list is handed to `f` as a NumPy array. A tuple is
            several arguments, and a dict or a tokenizer's output is keyword arguments, unless `f`
            can only take it whole.
        across: Some of `run`, `offset`, `layout`, `threads`, `batch` and `padding`; by default all,
            but `padding` only where there is a mask or a pad token. `run` is always tried, since
            nothing else can be judged if the output does not repeat. The batch is the first axis
            of the first array, and of every other that is as long.
        kwargs: More keyword arguments. Their arrays are treated as those of `x` are.
        mask: For `padding`, if `f` is not given one: 1 for each real position of each row, else 0.
        gradients: Whether to compare the gradients of PyTorch's parameters too, and of inputs that
            require one.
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

    modules, arguments = modules_of(f), Arguments(f, x, kwargs)
    padded = arguments.padding(mask, pad_tokens_of(modules))
    if across is None:
        wanted = [name for name in FACTORS if name != "padding" or padded]
    with buffers_kept(modules) as restored, gradients_kept(modules) as reset:
        function = _Function(f, arguments, reset, modules if gradients else None)
        trials = _Trials(function, arguments, counts, runs, set_threads)
        trials.padded = padded
        factors = {"run": trials.variation("run")}
        for name in (name for name in FACTORS[1:] if name in wanted):
            factors[name] = Variation(skipped=_RACES) if trials.races else trials.variation(name)
        if trials.races and not factors["run"].changed:  # It showed at another factor's setting.
            factors["run"] = trials.judged(trials.repeats)

    notes = trials.notes
    if not all(each.is_contiguous for each in arguments.placers):
        notes.append("x is not contiguous; every factor starts from a contiguous copy")
    if function.others:
        notes.append(_native.printable(f"not compared: {', '.join(function.others)}"))
    if restored:
        notes.append(f"f changed the buffers of {', '.join(sorted(restored))}; they were restored")
    # Modules are made in training mode, and for most it makes no difference.
    if restored or any(each.changed and not each.rounding_sized for each in factors.values()):
        notes += training_notes(modules)
    return Check(
        label=label_of(f) if label is None else label,
        factors=factors,
        notes=list(dict.fromkeys(notes)),
        culprits=trials.culprits,
    )
