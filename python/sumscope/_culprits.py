"""The operations of PyTorch's that `check` blames."""

import contextlib
import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from ._arrays import SHORT_NAMES
from ._gaps import Cut


@dataclass(frozen=True, kw_only=True)
class Culprit:
    """An operation that gives other bits from the same inputs, at one line of the user's code."""

    op: str
    phase: str
    """`forward` or `backward`."""
    cause: str
    module: str | None
    """The path of the module in which it first did so."""
    modules: tuple[str, ...]
    """Those of all such modules."""
    file: str | None
    line: int | None
    """For a backward operation, that of the forward call."""
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[str, ...]
    """Of its inputs."""
    relative: float
    """Its greatest change over the largest value of that result; NaN if none could be compared."""


class Setting(NamedTuple):
    """How to make a call: its arrays, and what must be in force."""

    make: Callable[[], list[Any]]
    context: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext


class Step(NamedTuple):
    """From one call to another that differs in one way."""

    cause: str
    before: Setting
    after: Setting
    cut: Cut | None = None


def culprits_of(
    call: Callable[..., list[Any]], steps: list[Step], known: list[Culprit]
) -> list[Culprit]:
    """`known` and more. `call` takes arrays and `is_cut`, and gives what changed."""
    splice = importlib.import_module("._locate.splice", __package__)
    found = {(each.op, each.phase, each.cause, each.file, each.line): each for each in known}
    first = before = None
    for step in steps:
        is_cut = step.cut is not None
        if step.before is not before:
            first, before = None, step.before  # It holds every result, so there is one at a time.
            with before.context():
                first = splice.first_call(partial(call, before.make(), is_cut), is_cut)
        cut = step.cut and splice.Cut(*step.cut, step.cause == "padding")
        with step.after.context():
            blamed = splice.blamed_in(first, step.after.make, partial(call, is_cut=is_cut), cut)
        for each in blamed:
            place = each.place
            new = Culprit(
                op=each.op,
                phase=place.phase,
                cause=each.cause or step.cause,
                module=place.module,
                modules=(),
                file=place.file,
                line=place.line,
                shapes=each.shapes,
                dtypes=tuple(SHORT_NAMES.get(name, name) for name in each.dtypes),
                relative=each.relative,
            )
            old = found.setdefault(key := (new.op, new.phase, new.cause, new.file, new.line), new)
            paths = dict.fromkeys(x for x in (*old.modules, place.module) if x is not None)
            found[key] = replace(
                old, modules=tuple(paths), relative=max(old.relative, new.relative)
            )
    return list(found.values())
