"""Calls that are saved with their inputs, so that they can be made again."""

import collections
import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from . import settings
from .operations import Operation, operation_of, outputs_of, values_of
from .tensors import copy_of, form_of, placed, tensors_in
from .trace import NOTHING, SCATTERS, Site, Stream, lines_of, sample_path

# For each reason to save a call: the bytes and the files that it may take.
_ALLOWANCES = {"witness": (2 << 30, 500), "kind": (1 << 30, 2000), "output": (1 << 28, 500)}
_MAX_SHAPES = 32  # of one operation on one line
_WINDOW = 20_000  # operations of the other run, ahead and behind


@dataclass(slots=True)
class Call:
    op: Operation
    function: Any
    args: Any
    kwargs: Any
    inputs: list[Any]
    forms: tuple[Any, ...]
    settings: tuple[Any, ...]
    site: Site
    generator_state: Any
    overwritten: dict[int, Any] = field(default_factory=dict)
    """Copies of the inputs that it changes, by their ids."""


class _OtherRun:
    """What the first run got from the same inputs, near the same place in its stream."""

    def __init__(self, path: Path) -> None:
        self._ops = Stream(lines_of(path)).ops
        self._keys: collections.deque[tuple[int, int]] = collections.deque()
        self._outputs: dict[int, tuple[int, int | None]] = {}
        self._read = -1

    def outputs(self, number: int, key: tuple[str, ...]) -> tuple[int, int | None] | None:
        """A call's number, and the hash of its outputs or None if several calls disagree."""
        while self._read < number + _WINDOW and (op := next(self._ops, None)):
            self._read, given = op.number, hash(op.outputs)
            known = hash((op.site.key, op.arguments, op.inputs, op.generator))
            agrees = self._outputs.get(known, (0, given))[1] == given
            self._outputs[known] = op.number, given if agrees else None
            self._keys.append((op.number, known))
            if len(self._keys) > 2 * _WINDOW:
                old, known = self._keys.popleft()
                if self._outputs[known][0] == old:
                    del self._outputs[known]
        return self._outputs.get(hash(key))


class Keeper:
    """Chooses the calls to save.

    Against a first run, those are the witnesses, which give other bits from the same inputs. Once
    the inputs differ no comparison can show more of them, so one call of each kind is saved too.
    """

    def __init__(self, folder: Path, process: str, keeps: str | None, other: Path | None) -> None:
        """`keeps` is `kinds` for a trace with tensors, or `outputs` for the first of live runs."""
        self._folder, self._process, self._keeps = folder, process, keeps
        self._other = _OtherRun(other) if other else None
        self._left = {reason: list(amounts) for reason, amounts in _ALLOWANCES.items()}
        self._witnessed: set[str] = set()
        self._shapes: dict[tuple[Any, ...], set[Any]] = collections.defaultdict(set)
        self.skipped: set[str] = set()
        """Operations of which some kind of call was not saved."""

    def before(self, call: Call, written: list[Any]) -> None:
        if written and not call.op.overwrites and (self._other or self._keeps == "kinds"):
            read = set(map(id, call.inputs))
            call.overwritten = {id(x): copy_of(x) for x in written if id(x) in read}

    def after(
        self, call: Call, number: int, key: tuple[str, ...], outputs: list[Any], digests: str
    ) -> None:
        op, site = call.op, call.site
        if (
            site.kind not in ("compute", "copy")
            or op.gathers
            or not hasattr(call.function, "_schema")
        ):
            return
        if any(x.is_meta for x in outputs):
            return
        if self._keeps == "outputs":
            # No replay would give the first run's outputs of a race again.
            if op.name in SCATTERS or "::" in op.name:
                self._save("output", call, number, outputs, digests)
            return
        found = self._other and self._other.outputs(number, key)
        if found and found[1] != hash(digests):
            if site.key not in self._witnessed:
                self._witnessed.add(site.key)
                self._save("witness", call, number, outputs, digests)
        elif (
            (self._other or self._keeps)
            and op.kind == "compute"
            and (not found or op.name in SCATTERS)
        ):
            draws = key[-1] != NOTHING
            shapes = self._shapes[op.name, site.phase, site.file, site.line]
            if (kind := number if draws else tuple(f[:3] for f in call.forms)) in shapes:
                return
            if len(shapes) == _MAX_SHAPES:
                self.skipped.update([] if draws else [op.name])
                return
            shapes.add(kind)
            self._save("kind", call, number, outputs if self._keeps and not draws else [], digests)

    def _save(self, reason: str, call: Call, number: int, outputs: list[Any], digests: str) -> None:
        inputs = [] if reason == "output" else call.inputs
        left, path = self._left[reason], sample_path(self._folder, self._process, number)
        size = sum(x.element_size() * (x._nnz() if x.is_sparse else x.numel()) for x in inputs)
        size += sum(x.element_size() * x.numel() for x in outputs if not x.is_sparse)
        if size <= left[0] and left[1]:
            # A full disk, or a kind of tensor or argument that cannot be saved.
            with contextlib.suppress(Exception):
                saved = {"outputs": list(map(copy_of, outputs)), "digests": digests}
                torch.save(saved if reason == "output" else saved | _described(call), path)
                left[:] = left[0] - size, left[1] - 1
                return
            path.unlink(missing_ok=True)
        self.skipped.add(call.op.name)


def _described(call: Call) -> dict[str, Any]:
    places = {id(x): at for at, x in enumerate(call.inputs)}

    def plain(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            if id(value) in places:
                return {"input": places[id(value)]}
            return {"blank": form_of(value)}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
            return {"constant": str(value).partition(".")[2]}
        if isinstance(value, torch.device):
            return {"device": value.type}
        if isinstance(value, torch._C.Generator):
            return {"generator": value.device.type}
        if not isinstance(value, bool | int | float | complex | str | None):
            raise TypeError(type(value))
        return value

    schema = call.function._schema
    return {
        "phase": call.site.phase,
        "op": [*schema.name.split("::"), schema.overload_name or "default"],
        "args": plain(call.args),
        "kwargs": {name: plain(value) for name, value in call.kwargs.items()},
        "inputs": [
            call.overwritten[id(x)] if id(x) in call.overwritten else copy_of(x)
            for x in call.inputs
        ],
        "forms": list(call.forms),
        "settings": dict(zip(settings.NAMES, call.settings, strict=True)),
        "generator": call.generator_state,
    }


def load(path: str | Path) -> dict[str, Any]:
    """It may come from anyone's trace, so it is read as data only."""
    saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    return saved


class Sample:
    """A saved call."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self.saved = saved
        space, name, overload = saved["op"]
        self.function = getattr(getattr(getattr(torch.ops, space), name), overload)
        self.op = operation_of(self.function)
        # TorchScript's built-in functions, which can write files, share the names.
        is_kernel = torch._C._dispatch_has_kernel(self.function.name())
        if not is_kernel or self.op.kind not in ("compute", "copy") or name == "from_file":
            raise ValueError(f"{space}::{name} is no operation to replay")

    def arguments(self, inputs: list[Any]) -> tuple[list[Any], dict[str, Any]]:
        def real(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(real, value))
            if not isinstance(value, dict):
                return value
            ((kind, detail),) = value.items()
            if kind == "input":
                return inputs[detail]
            if kind == "blank":
                return placed(torch.zeros(detail[1], dtype=getattr(torch, detail[0])), detail)
            if kind == "constant":
                return getattr(torch, detail)
            return torch.device(detail) if kind == "device" else torch.Generator(detail)

        return real(self.saved["args"]), {k: real(v) for k, v in self.saved["kwargs"].items()}

    def placed(self, forms: list[Any]) -> list[Any]:
        return [placed(x, form) for x, form in zip(self.saved["inputs"], forms, strict=True)]

    def call(self, args: Any, kwargs: Any) -> list[Any]:
        result = self.function(*args, **kwargs)
        return outputs_of(self.op, result, tensors_in(values_of(self.op.written, args, kwargs)))
