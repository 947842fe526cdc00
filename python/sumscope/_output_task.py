"""Prefix, window and keyed operations on one array."""

import functools
import math
from typing import NamedTuple

import numpy as np

from . import _native
from ._arrays import HELD_IN, LONG_NAMES, Array, Tensor, as_floats, concatenated
from ._integers import (
    is_whole,
    needs_integers,
    reduce_exactly,
    signs_of,
    whole_outputs,
    with_special_values,
)
from ._layout import axes_in_memory, packed
from ._missing import (
    Mask,
    Skip,
    either,
    kernel_skips_nans,
    nans_of,
    skip_rule,
    with_gaps,
    with_zeros,
)
from ._models import SKIPPED_VALUES, is_model, warn_of
from ._question import Operation


class Task(NamedTuple):
    op: Operation
    strategy: str
    asked: _native.Question
    ddof: int
    result: str | None
    """The type that the caller chose."""
    skipna: bool
    window: int = 0
    keys: Array | None = None
    key_count: int = 0

    def length_after(self, length: int) -> int:
        if self.keys is not None:
            return self.key_count
        return max(length - max(self.window, 1) + 1, 0)


def compute(task: Task, x: Tensor, missing: Mask, axis: int, initial: Tensor | None) -> Array:
    """Keys and `initial` are for axis 0."""
    if task.keys is not None and len(task.keys) != len(x.data):
        raise ValueError(f"the keys have length {len(task.keys)}, and x has length {len(x.data)}")
    if initial and initial.data.shape != (shape := (task.key_count, *x.data.shape[1:])):
        raise ValueError(f"initial has shape {initial.data.shape}, and the result has {shape}")
    direct = kernel_skips_nans(x, task.strategy)
    if initial:
        direct = direct and initial.type == _native.result_type(x.type, task.asked) != "bf16"
    if task.skipna and not direct:
        missing = either(missing, nans_of(x))
    if initial and not direct:
        return _after_old_values(task, x, missing, initial)
    if x.type not in LONG_NAMES:
        x = with_zeros(x, missing)
        if task.strategy == "exact" and needs_integers(task.op, x, None):
            return _with_integers(task, x, missing, axis)
        x = as_floats(x)
    if missing is not None and task.strategy != "exact":
        return _run(*_without_missing(task, x, missing), axis, "nothing")
    skip = skip_rule(missing, task.skipna and direct)
    return _run(task, with_gaps(x, missing), axis, skip, initial)


def _run(task: Task, x: Tensor, axis: int, skip: Skip, onto: Tensor | None = None) -> Array:
    """For floats."""
    # No layout changes an exact result, so the array is taken as it lies.
    as_it_lies = task.strategy == "exact" and not onto
    order = axes_in_memory(x.data) if as_it_lies else list(range(x.data.ndim))
    data, axis = packed(x.data.transpose(order)), order.index(axis)
    before, length, after = data.shape[:axis], data.shape[axis], data.shape[axis + 1 :]
    cut = data.reshape(math.prod(before), length, math.prod(after))
    held = HELD_IN[_native.result_type(x.type, task.asked)]
    count = task.length_after(length)
    out = onto.data.copy(order="C") if onto else np.empty((*before, count, *after), held)
    into = out.reshape(cut.shape[0], count, cut.shape[2])
    _native.write_outputs(cut, x.type, task.asked, task.keys, skip, bool(onto), into)
    if is_model(task.strategy):
        formed = _native.with_form(task.asked, list(data.shape), False)
        warn_of(task.strategy, _native.doubt(cut, x.type, formed))
    return out.transpose(np.argsort(order)) if order != sorted(order) else out


def _without_missing(task: Task, x: Tensor, missing: Array) -> tuple[Task, Tensor]:
    """The same true outputs for a strategy that cannot skip, as the command line has them."""
    if task.keys is not None and x.data.ndim == 1:
        _native.check_index(task.keys, task.key_count)
        task, x = task._replace(keys=task.keys[~missing]), Tensor(x.data[~missing], x.type)
    elif task.op.is_mean or task.op.terms != "values":
        raise ValueError(
            f"x has missing values, and only exact leaves those out of this {task.op.name}"
        )
    else:
        x = with_zeros(x, missing)
    if is_model(task.strategy):
        warn_of(task.strategy, SKIPPED_VALUES)
    return task, x


def _after_old_values(task: Task, x: Tensor, missing: Mask, old: Tensor) -> Array:
    """Each old value becomes the first row of its key, which any strategy and type can take."""
    assert task.keys is not None
    _native.check_index(task.keys, task.key_count)
    keys = np.concatenate([np.arange(task.key_count, dtype=np.int64), task.keys])
    if missing is not None:
        missing = np.concatenate([np.zeros(old.data.shape, bool), missing])
    return compute(task._replace(keys=keys, skipna=False), concatenated(old, x), missing, 0, None)


def _with_integers(task: Task, x: Tensor, missing: Mask, axis: int) -> Array:
    _native.result_type("f64", task.asked)  # Bad options are refused as they are for floats.
    if task.keys is not None:
        _native.check_index(task.keys, task.key_count)
    add = functools.partial(
        whole_outputs, axis=axis, window=task.window, keys=task.keys, size=task.key_count
    )
    present = np.broadcast_to(True, x.data.shape) if missing is None else ~missing
    found = reduce_exactly(task.op, x, None, add, lambda: add(present), task.ddof, task.result)
    if is_whole(x):
        return found
    signs = with_gaps(Tensor(signs_of(x), "f64"), missing)
    return with_special_values(found, _run(task, signs, axis, skip_rule(missing, False)))
