"""Writes a process's stream: a line for each operation, with the digests of its tensors."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from . import settings
from .memory import Memory, view_of
from .operations import (
    Operation,
    argument,
    as_received,
    numbers_of,
    outputs_of,
    plain_values,
    values_of,
)
from .places import Place, is_called_by_torch
from .samples import Call, Keeper
from .tensors import digest_of, form_of, tensors_in, text_digest
from .trace import NOTHING, ORIGIN, UNKNOWN, UNSEEN, Form, Site
from .watcher import COMPILED, Watcher

_LINES_HELD = 512
# An update by hand is known to be over only when the next pass starts.
_LINES_HELD_IN_AN_UPDATE = 20_000
# Shapes may never repeat, so their numbers are used again.
_MAX_FORMS = 4096
# A mapped data set is not read just because it was wrapped.
_MAX_ENTRY_BYTES = 1 << 28


class Unseen:
    """Names what was not traced, once for each line. Any thread or process may add to the file."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / UNSEEN
        self._named: set[tuple[Any, ...]] = set()

    def add(self, what: str, op: str, place: Place) -> None:
        if (key := (what, place.file, place.line)) not in self._named:
            self._named.add(key)
            entry = {"what": what, "op": op, "file": place.file, "line": place.line}
            with self._path.open("a", encoding="ascii") as file:
                file.write(json.dumps(entry) + "\n")


class _Read(NamedTuple):
    forms: tuple[Any, ...]
    digests: list[str]
    storages: list[str]


def _joined(items: list[str]) -> str:
    return ",".join(items) or NOTHING


class Recorder:
    def __init__(
        self,
        watcher: Watcher,
        file: int,
        unseen: Unseen,
        keeper: Keeper,
        before: Callable[[Operation, Place, list[Any]], None],
    ) -> None:
        """`before` hears of each computation, and may end the step or the run."""
        self._watcher, self._file, self._unseen = watcher, file, unseen
        self._keeper, self._before = keeper, before
        self.memory = Memory()
        self.optimizer: str | None = None
        self.count = 0
        self._lines: list[str] = []
        self._update_end: int | None = None
        self._ends_update = False
        self._sites: dict[tuple[Any, ...], tuple[int, Site]] = {}
        self._forms: dict[tuple[Any, ...], int] = {}
        self._untouched: dict[str, str] = {}
        self._facts: dict[str, Any] = {}

    def event(self, **fields: Any) -> None:
        self._lines.append(json.dumps(fields) + "\n")

    def start(self, facts: dict[str, Any], untouched: dict[str, str]) -> None:
        self._facts, self._untouched = facts, untouched
        self.event(facts=facts)

    def extend_update(self) -> None:
        """The operation that comes next belongs to the step that is ending."""
        self._ends_update = True

    @property
    def is_updating(self) -> bool:
        return self._update_end is not None

    def end_step(self, end: str | None = None) -> None:
        """After the last operation of an update by hand, if there was one and the run goes on."""
        at = len(self._lines) if self._update_end is None or end == "finished" else self._update_end
        rest, self._lines[at:], self._update_end = self._lines[at:], [], None
        if "GPU" not in self._facts and (gpu := settings.gpu_facts()):
            self._facts |= gpu
            self.event(facts=self._facts)
        states = settings.outside_generators().items()
        used = {name: state for name, state in states if state != self._untouched[name]}
        self.event(generators=used, **({"end": end} if end else {}))
        self.flush()
        self._lines = rest

    def flush(self) -> None:
        text = memoryview("".join(self._lines).encode())
        self._lines.clear()
        self._update_end = self._update_end and 0
        while text:
            text = text[os.write(self._file, text) :]

    def _site(self, name: str, kind: str, place: Place) -> tuple[int, Site]:
        optimizer = None if place.module is not None or torch.is_grad_enabled() else self.optimizer
        if known := self._sites.get(key := (name, kind, place, optimizer)):
            return known
        same = text_digest(repr((name, kind, place.phase, place.module, place.calls)))
        site = Site(same, name, kind, *place[:6], optimizer)
        self.event(site=len(self._sites), **site._asdict())
        return self._sites.setdefault(key, (len(self._sites), site))

    def _form(self, key: tuple[Any, ...]) -> int:
        if (number := self._forms.get(key)) is None:
            if len(self._forms) == _MAX_FORMS:
                self._forms.clear()
            number = self._forms[key] = len(self._forms)
            form = Form(key[0], key[1], dict(zip(settings.NAMES, key[2], strict=True)))
            self.event(form=number, **form._asdict())
        return number

    def _write(self, site: int, form: int, *fields: str) -> None:
        self._lines.append(f"{site} {form} {' '.join(fields)}\n")
        self.count += 1
        if self._ends_update:
            self._update_end, self._ends_update = len(self._lines), False
        if len(self._lines) > (_LINES_HELD_IN_AN_UPDATE if self.is_updating else _LINES_HELD):
            self.flush()

    def _origin(self, op: Operation, kind: str, place: Place) -> str:
        return f"{ORIGIN}{self._site(op.name, kind, place)[0]}"

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        place = self._watcher.places.here()
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            self._unseen.add("opaque", "a CUDA graph", place)  # Nothing may be copied out of it.
            result = function(*args, **kwargs)
        elif op.name == "data_ptr" and not self.memory.mark_of(args[0][0]).is_entry:
            # Libraries compare addresses all the time, and a difference that an operation made
            # counts whether or not it is saved through one.
            result = function(*args, **kwargs)
        elif op.kind == "empty":
            result = function(*args, **kwargs)
            # PyTorch's own C++ writes lengths and sizes straight into new memory.
            is_own = not result.is_floating_point() or is_called_by_torch()
            self.memory.allocated(result, self._origin(op, op.kind, place), is_own)
        elif op.kind == "storage":
            # No line is written, since a loader's batches arrive in any order.
            result = function(*args, **kwargs)
            if not self.memory.is_marked(result):
                kind = "loader" if place.loader else op.kind
                self.memory.mark_of(result).origin = self._origin(op, kind, place)
        elif op.kind == "pick":
            result = function(*args, **kwargs)
            numbers = text_digest(repr(args[1:]))
            site, serial = (
                self._site(op.name, op.kind, place)[0],
                self.memory.mark_of(args[0]).serial,
            )
            form = self._form(((), (), settings.NO_SETTINGS))
            self._write(site, form, numbers, NOTHING, numbers, NOTHING, serial, NOTHING)
        elif op.kind == "entry":
            result = function(*args, **kwargs)
            self._enter(op, place, result)
            self.memory.mark_of(result).is_entry = True
        else:
            result = self._compute(as_received(op, args), place, function, args, kwargs)
        return result

    def _enter(self, op: Operation, place: Place, x: Any) -> None:
        if x.numel() * x.element_size() > _MAX_ENTRY_BYTES:
            self.memory.mark_of(x).origin = self._origin(op, op.kind, place)
            return
        form, digest = form_of(x), digest_of(x)
        storage = self.memory.written(x, form, digest, True, False)
        self.memory.mark_of(x).is_shared = True
        site = self._site(op.name, op.kind, place)[0]
        number = self._form(((), (form,), settings.NO_SETTINGS))
        self._write(site, number, NOTHING, NOTHING, digest, NOTHING, storage, NOTHING)

    def _read(self, op: Operation, place: Place, inputs: list[Any], skips_first: bool) -> _Read:
        read = _Read(tuple(map(form_of, inputs)), [], [])
        for x, form in zip(inputs, read.forms, strict=True):
            mark = self.memory.mark_of(x)
            if skips_first and not read.digests:
                digest = UNKNOWN
            else:
                digest = digest_of(x)
                if mark.has_changed(view_of(x, form), digest) and not mark.is_shared:
                    self._unseen.add("changed", op.name, place)
            is_filled = op.fills and skips_first and not read.digests
            if mark.is_blank and not is_filled and x.numel() and not x.is_meta:
                if not mark.is_own:
                    self._unseen.add("unwritten", op.name, place)
                mark.is_blank = False
            mark.is_shared |= op.name == "numpy"
            read.digests.append(digest)
            read.storages.append(mark.serial + mark.origin)
        return read

    def _compute(self, op: Operation, place: Place, function: Any, args: Any, kwargs: Any) -> Any:
        inputs = tensors_in(values_of(op.read, args, kwargs))
        written = tensors_in(values_of(op.written, args, kwargs)) if op.written else []
        if op.kind == "opaque" or "::" in op.name:  # Nothing says which arguments it only writes.
            could_write = inputs if op.kind == "opaque" else written
            blank = {id(x): x for x in could_write if self.memory.mark_of(x).is_blank}
            inputs = [x for x in inputs if id(x) not in blank]
            written = written or list(blank.values())
        first = self.memory.mark_of(inputs[0]) if inputs else None
        if op.kind == "copy" and first and first.is_blank:
            result = function(*args, **kwargs)  # as when a model is moved before it is filled
            self.memory.allocated(result, first.origin, first.is_own)
            return result
        if op.kind in ("compute", "opaque"):
            self._before(op, place, inputs)
        if op.kind == "opaque":
            self._unseen.add("compiled" if op is COMPILED else "opaque", op.name, place)
        is_unwritten = bool(first and first.unwritten > 0)
        fills = op.fills and is_unwritten and not argument(function, "accumulate", args, kwargs)
        is_blank_exit = op.kind == "exit" and bool(first and first.is_blank)
        read = self._read(op, place, inputs, fills or op.gathers or is_blank_exit)
        numbers = text_digest(numbers_of(op, args, kwargs))
        site_number, site = self._site(
            op.name, "seed" if place.loader == "seed" else op.kind, place
        )
        in_force = settings.current(self._watcher.cure)
        generator = settings.generator_for(args, kwargs) if op.draws else None
        state = generator and generator.get_state()
        call = Call(op, function, args, kwargs, inputs, read.forms, in_force, site, state)
        self._keeper.before(call, written)

        result = function(*args, **kwargs)

        drawn = NOTHING
        if generator and settings.has_moved(generator, state):
            whose = "own" if settings.is_passed(args, kwargs) else "global"
            drawn = f"{whose},{generator.initial_seed()},{digest_of(state)}"
        if op.kind == "opaque":
            pairs = zip(inputs, read.digests, strict=True)
            written += [x for x, before in pairs if digest_of(x) != before]
        outputs = outputs_of(op, result, written)
        forms = tuple(map(form_of, outputs))
        taken = _joined(read.digests)
        if op.kind == "exit" or (op.kind == "opaque" and not outputs):
            digests, storages = [text_digest(taken + repr(plain_values([result])))], []
        elif fills or op.kind == "collective":
            # The rest of the buffer is garbage, or the result has not arrived yet.
            digests = [text_digest(taken + numbers)] * max(len(outputs), 1)
            storages = [self._unread(op, place, x) for x in outputs]
        else:
            digests = list(map(digest_of, outputs))
            before = dict(zip(map(id, inputs), read.digests, strict=True)) if written else {}
            storages = [
                self.memory.written(x, form, digest, op.overwrites, before.get(id(x)) != digest)
                for x, form, digest in zip(outputs, forms, digests, strict=True)
            ]
        given = _joined(digests)
        if not fills:
            self._keeper.after(call, self.count, (site.key, numbers, taken, drawn), outputs, given)
        form = self._form((read.forms, forms, in_force))
        fields = numbers, taken, given, _joined(read.storages), _joined(storages), drawn
        self._write(site_number, form, *fields)
        return result

    def _unread(self, op: Operation, place: Place, x: Any) -> str:
        storage = self.memory.written(x, None, UNKNOWN, op.overwrites, True)
        if op.kind == "collective":
            mark = self.memory.mark_of(x)
            mark.origin, mark.is_shared = self._origin(op, op.kind, place), True
        return storage
