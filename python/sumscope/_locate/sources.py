"""Follows each difference between two runs from where it began, to tell causes from effects.

A storage is *tainted* once an operation has written other bits to it than in the other run. An
input that differs and is not tainted is where a difference came in. What may never matter, such as
a tensor from NumPy or the results of extra calls, is only *suspect* until it changes the output of
an operation that both runs made.
"""

from collections import Counter
from dataclasses import dataclass, field

from .alignment import Gap, aligned
from .trace import (
    CHANGED,
    IN_PLACE,
    NOTHING,
    ORIGIN,
    SCATTERS,
    UNKNOWN,
    WHOLE,
    Op,
    Site,
    Stream,
    items_of,
    serial_of,
)

# A script that takes no steps is compared this far past a difference that has been used.
_MAX_DIFFERING = 50_000
_MAX_SCATTERS = 64  # calls at one site, among which are those that were saved
_MAX_SUSPECTS = 100_000
_GENERATOR = "generator"

_Storage = tuple[int, str]
"""The run, and the serial number in it."""


@dataclass(eq=False)
class Source:
    """Where a difference began."""

    kind: str
    """`witness` for other bits from the same inputs, `generator`, `control`, or how data got in."""
    site: Site
    first: Op | None
    second: Op | None
    follows: bool
    """Whether an earlier difference had reached Python, from where it could have caused this."""
    calls: int = 1
    is_active: bool = False
    """Whether it has changed an operation's output."""
    is_used: bool = False
    """Whether it has reached a module, a gradient or Python."""
    ends: set[_Storage] = field(default_factory=set)
    """Until then, the storages that hold it and have not passed it on."""
    first_use: Op | None = None
    extra: tuple[int, int] = (0, 0)
    """For `control`, how many operations each run made alone."""

    @property
    def op(self) -> Op:
        found = self.second or self.first
        assert found
        return found

    @property
    def counts(self) -> bool:
        """Weights that are drawn at random and then loaded from a file do not."""
        return self.is_active and (self.is_used or bool(self.ends))


def _shapes(op: Op) -> list[object]:
    return [form[1] for form in op.form.inputs + op.form.outputs]


class Comparison:
    def __init__(self, first: Stream, second: Stream, steps: int | None = None) -> None:
        self.first, self.second, self._last_step = first, second, steps
        self.sources: dict[tuple[str, str], Source] = {}
        self.compared = {"forward": 0, "backward": 0, "optimizer": 0}
        self.step = 1
        self.differing = 0
        self.gradients_differ_at: int | None = None
        self.worker_seeds_differ = False
        self.is_cut = False
        """Whether it ended before the streams did."""
        self.trained_steps = 0
        self.threads: tuple[set[int], set[int]] = set(), set()
        self.pairs: dict[int, tuple[Op, Op]] = {}
        """Those whose outputs differ, or may do so in another run, by the number of the second."""
        self._tainted: dict[_Storage, set[Source]] = {}
        """With the sources in it that are not yet used."""
        self._suspects: dict[_Storage, Source] = {}
        self._has_escaped = self._is_used = self._shapes_differ = False

    @property
    def found(self) -> list[Source]:
        return sorted((s for s in self.sources.values() if s.counts), key=lambda s: s.op.number)

    def run(self) -> None:
        """To the end of the step in which a difference reaches the gradients."""
        counts, scatters = self.compared, Counter[str]()
        for each in aligned(self.first, self.second):
            if isinstance(each, Gap):
                step = (each.second or each.first)[0].step
            else:
                a, b = each
                step = b.step
            if step != self.step:
                if self._last_step and step > self._last_step:
                    self.is_cut = True
                    return
                self.step = max(step, self.step)
            if isinstance(each, Gap):
                self._gap(each)
                if not each.is_closed:
                    self.is_cut = True
                    return
                continue
            site = b.site
            counts["optimizer" if site.optimizer else site.phase] += site.kind != "pick"
            if site.phase == "backward":
                self.trained_steps = step
            if site.kind == "compute":
                self.threads[0].add(a.form.settings["threads"])
                self.threads[1].add(b.form.settings["threads"])
            if a.outputs != b.outputs:
                self._differ(a, b)
                if self._is_used and self.differing > _MAX_DIFFERING:
                    self.is_cut = True
                    return
                continue
            if site.op in SCATTERS and scatters[site.key] < _MAX_SCATTERS:
                scatters[site.key] += 1
                self.pairs[b.number] = a, b
            if WHOLE in b.writes and (self._tainted or self._suspects):
                self._overwrite(a, b)

    def _stop_after(self, step: int) -> None:
        self._last_step = min(self._last_step or step, step)

    def _source(self, kind: str, site: Site, a: Op | None, b: Op | None) -> Source:
        # Inputs that are equal to the bit owe nothing to what came before.
        follows = self._has_escaped and kind != "witness"
        known = self.sources.get((kind, site.key))
        if known and (known.is_active or kind == "control"):
            known.calls += 1
            return known
        # One that has done nothing so far gives way, so that the step is that of the harm.
        return self._add(Source(kind, site, a, b, follows, 1 + (known.calls if known else 0)))

    def _add(self, source: Source) -> Source:
        self.sources[source.kind, source.site.key] = source
        return source

    def _activate(self, source: Source) -> Source:
        known = self.sources[source.kind, source.site.key]
        source = known if known.is_active else self._add(source)
        source.is_active = True
        if source.kind in ("control", "collective"):
            source.is_used = self._is_used = self._has_escaped = True
        return source

    def _suspect(self, storages: list[_Storage], source: Source) -> None:
        self._suspects.update(dict.fromkeys(storages, source))
        if len(self._suspects) > _MAX_SUSPECTS:
            self._suspects = dict(list(self._suspects.items())[_MAX_SUSPECTS // 2 :])

    def _overwrite(self, a: Op, b: Op) -> None:
        for run, op in enumerate((a, b)):
            for written in items_of(op.writes):
                if WHOLE in written:
                    storage = run, serial_of(written)
                    self._suspects.pop(storage, None)
                    for source in self._tainted.pop(storage, ()):
                        source.ends.discard(storage)

    def _came_in(self, a: Op, b: Op, read: tuple[str, str]) -> Source:
        """The source of an input that differs and is not tainted."""
        for run, storage in enumerate(read):
            if suspect := self._suspects.get((run, serial_of(storage))):
                return suspect
        for stream, storage in ((self.second, read[1]), (self.first, read[0])):
            if ORIGIN in storage:
                site = stream.sites[storage.partition(ORIGIN)[2]]
                return self._source(site.kind, site, a, b)
        kind = "changed" if CHANGED in "".join(read) else "made" if UNKNOWN in read[1] else "chosen"
        return self._source(kind, b.site, a, b)

    def _differing_inputs(self, a: Op, b: Op) -> list[tuple[str, str]]:
        digests, reads = (
            (items_of(a.inputs), items_of(b.inputs)),
            (items_of(a.reads), items_of(b.reads)),
        )
        if len(digests[0]) != len(digests[1]):
            shared = set(digests[0]) & set(digests[1])
            pairs = [zip(*each, strict=True) for each in zip(digests, reads, strict=True)]
            return [
                (storage, NOTHING) if run == 0 else (NOTHING, storage)
                for run, each in enumerate(pairs)
                for digest, storage in each
                if digest not in shared
            ]
        found = []
        for x, y, *read in zip(*digests, *reads, strict=True):
            # One that has no digest differs if it is tainted, or if nothing else explains the call.
            is_tainted = y == UNKNOWN and (1, serial_of(read[1])) in self._tainted
            if x != y or is_tainted:
                found.append((read[0], read[1]))
        if not found and UNKNOWN in digests[1] and a.arguments == b.arguments:
            at = digests[1].index(UNKNOWN)
            found.append((reads[0][at], reads[1][at]))
        return found

    def _drawn(self, a: Op, b: Op, has_other_inputs: bool) -> list[Source]:
        """The sources of a generator's state."""
        if NOTHING in (a.generator, b.generator):
            return []
        (_, seed, state), (whose, other_seed, other_state) = (
            items_of(a.generator),
            items_of(b.generator),
        )
        storage = 1, f"{_GENERATOR} {other_seed}"
        if seed == other_seed:
            is_explained = storage in self._tainted
            if has_other_inputs:  # It may have drawn another number of values.
                self._tainted[storage] = set()
            if state == other_state or is_explained:
                return []
            if suspect := self._suspects.get(storage):
                return [suspect]
        source = self._source("generator", b.site, a, b)
        if whose == "global" and seed != other_seed and not source.is_active:
            source.follows = False
        return [source]

    def _differ(self, a: Op, b: Op) -> None:
        site, self.differing = b.site, self.differing + 1
        writes = [
            [(run, serial_of(each)) for each in items_of(op.writes)]
            for run, op in enumerate((a, b))
        ]
        if site.kind == "seed":
            self.worker_seeds_differ = True
            return
        if site.kind in ("pick", "entry"):
            self._suspect(writes[0] + writes[1], self._source(site.kind, site, a, b))
            return
        if len(self.pairs) < _MAX_DIFFERING:
            self.pairs[b.number] = a, b
        inputs = self._differing_inputs(a, b)
        carried: set[Source] = set()
        new = self._drawn(a, b, bool(inputs) or a.arguments != b.arguments)
        passed: list[_Storage] = []
        for read in inputs:
            storages = [(run, serial_of(each)) for run, each in enumerate(read)]
            tainted = [each for each in storages if each in self._tainted]
            carried.update(*(self._tainted[each] for each in tainted))
            passed += tainted
            if not tainted:
                new.append(self._came_in(a, b, read))
        # Once shapes differ, so do the sizes that the script works out from them.
        is_resized = self._shapes_differ and _shapes(a) != _shapes(b)
        if a.arguments != b.arguments:
            new += [] if is_resized else [self._source("number", site, a, b)]
        elif not inputs and len(a.form.inputs) != len(b.form.inputs):
            new.append(self._source("chosen", site, a, b))

        digests = items_of(a.outputs), items_of(b.outputs)
        changed = writes[0] + writes[1]
        if len(digests[0]) == len(digests[1]) == len(writes[0]) == len(writes[1]):
            moved = [at for at, pair in enumerate(zip(*digests, strict=True)) if pair[0] != pair[1]]
            changed = [each[at] for each in writes for at in moved]
        is_alike = not inputs and not new and a.arguments == b.arguments
        if is_alike and a.generator == b.generator:
            witness = self._source("witness", site, a, b)
            # What a forward call keeps for the backward pass may be partly garbage.
            if (
                site.phase == "forward"
                and digests[0][:1] == digests[1][:1]
                and IN_PLACE not in b.writes
            ):
                self._suspect(changed, witness)
                return
            new.append(witness)
        elif is_alike and NOTHING in (a.generator, b.generator):
            new.append(self._source("generator", site, a, b))
        elif site.kind == "copy" and not passed and [each.kind for each in new] == ["empty"]:
            self._suspect(changed, new[0])  # The garbage may be written over yet.
            return
        for source in map(self._activate, new):
            if source.site is not site and not source.first_use:
                source.first_use = b
            carried.add(source)
        self._spread(a, b, carried, passed, changed)
        # A shape is a number in Python, as much as what item() returns.
        self._shapes_differ |= _shapes(a) != _shapes(b)
        self._has_escaped |= self._shapes_differ

    def _spread(
        self, a: Op, b: Op, carried: set[Source], passed: list[_Storage], changed: list[_Storage]
    ) -> None:
        site = b.site
        trains = site.phase == "backward" or bool(site.optimizer)
        leaves = site.kind in ("exit", "collective")
        is_use = trains or leaves or site.module is not None
        self._overwrite(a, b)
        self._has_escaped |= leaves and site.op not in ("print", "pickle")
        self._is_used |= is_use
        unused = set() if is_use else {each for each in carried if not each.is_used}
        for source in carried:
            source.is_used |= is_use
        for source in unused:
            source.ends.difference_update(passed)
            source.ends.update(changed)
        for storage in changed:
            self._tainted.setdefault(storage, set()).update(unused)
        if trains:
            self.gradients_differ_at = self.gradients_differ_at or b.step
            self._stop_after(b.step)

    def _gap(self, gap: Gap) -> None:
        real = [[op for op in ops if op.site.kind not in ("pick", "entry")] for ops in gap[:2]]
        heads = [next(iter(ops), None) for ops in (real if any(real) else gap[:2])]
        head = heads[1] or heads[0]
        assert head
        source = self._source("control", head.site, *heads)
        source.extra = source.extra if any(source.extra) else (len(real[0]), len(real[1]))
        # Calls that one run alone made may only look, as a log that goes by the clock does.
        matters = all(real) or not gap.is_closed
        for run, ops in enumerate(gap[:2]):
            made: set[str] = set()
            for op in ops:
                written = items_of(op.writes)
                made.update(serial_of(each) for each in written if IN_PLACE not in each)
                matters |= op.site.phase == "backward" or bool(op.site.optimizer)
                matters |= any(IN_PLACE in each and serial_of(each) not in made for each in written)
                storages = [(run, serial_of(each)) for each in written]
                if op.generator != NOTHING:
                    storages.append((1, f"{_GENERATOR} {items_of(op.generator)[1]}"))
                self._suspect(storages, source)
                # What the extra calls read may be tainted, and they may print it or pass it on.
                for read in items_of(op.reads):
                    for earlier in self._tainted.get((run, serial_of(read)), ()):
                        earlier.is_used = True
        if matters:
            self._activate(source)
            if any(op.site.phase == "backward" for ops in real for op in ops):
                self._stop_after(head.step)
