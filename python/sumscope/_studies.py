"""The command line's studies, on an array in memory."""

import math
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

from . import _native
from ._arrays import (
    LONG_NAMES,
    Array,
    Tensor,
    as_floats,
    check_factors,
    doubles_of,
    numbers_and_nulls,
)
from ._containers import columns_of, without_stored_index
from ._keys import Keys, keys_of
from ._labelled_values import Outputs
from ._layout import axes_in_memory, packed
from ._missing import Mask, count_of, either, with_gaps, with_zeros
from ._models import needs_copy
from ._products import in_one_type
from ._question import (
    OPERATIONS,
    Backend,
    Conditions,
    Names,
    has_many_outputs,
    names_of,
    question,
    window_length,
)
from ._slices import axis_of
from ._study_reports import Advice, Analysis, Sweep
from ._tables import as_numpy, is_frame

# When a study takes an array as it lies in memory: if that leaves each slice and their order as
# they are, or also if there is no axis, which changes the order of the terms.
Follow: TypeAlias = Literal["never", "same_slices", "whole_too"]


class Subject(NamedTuple):
    input: _native.Input
    asked: _native.Question
    type: str
    notes: list[str]
    outputs: Outputs


def _turned(
    x: Array, name: str, axis: int | None, follow: Follow
) -> tuple[list[int], str, list[str]]:
    """The order to take the axes in, the name of the array that gives, and what to say of it.

    A library adds in the order of memory, and a study sees C order. Transposing reconciles them.
    """
    plain, order = list(range(x.ndim)), axes_in_memory(x)
    if x.flags.c_contiguous or sum(size > 1 for size in x.shape) < 2:
        return plain, name, []
    kept = [each for each in order if each != axis]
    free = follow == "whole_too" if axis is None else follow != "never" and kept == sorted(kept)
    shown, notes = _native.printable(name), []
    if order != plain and free:
        turn = ".T" if order == plain[::-1] else f".transpose{tuple(order)}"
        where = (
            "" if axis is None else f", whose axis {order.index(axis)} is axis {axis} of {shown}"
        )
        notes.append(f"{shown} was taken as it lies in memory, as {shown}{turn}{where}")
        name += turn
    else:
        order = plain
    if not x.transpose(order).flags.c_contiguous:
        notes.append(
            f"{_native.printable(name)} was copied into C order. A library adds in the order of "
            "memory, so its model may not have its bits here"
        )
    return order, name, notes


def _beside_integers(x: Tensor, missing: Mask) -> Tensor:
    """A study takes an array of integers as it takes a file of them, which is as f64."""
    if x.type == "integers" and x.data.dtype != object and missing is None:
        return Tensor(x.data, x.data.dtype.name)
    return Tensor(doubles_of(as_floats(with_zeros(x, missing))), "f64")


def _key_columns(keys: Keys) -> list[tuple[str, bool, list[str | None]]]:
    columns = []
    for name, cells in keys.labels:
        labels = as_numpy(cells)
        # `tolist` would turn nanoseconds into integers.
        items = (labels.astype(str) if labels.dtype.kind in "fmM" else labels).tolist()
        integers = all(each is None or type(each) is int for each in items)
        texts = [None if each is None else str(each) for each in items]
        columns.append(("key" if name is None else str(name), integers, texts))
    return columns


def _check_one_type(frame: Any) -> None:
    """Each column is computed in its own type, and a study has but one."""
    types = {}
    for name, column in columns_of(frame) or []:
        found = numbers_and_nulls(column)[0].type
        types[found if found in LONG_NAMES else "f64"] = name
    if len(types) > 1:
        kinds = " and ".join(f"{name!r} in {kind}" for kind, name in types.items())
        raise TypeError(f"the frame computes {kinds}: study the columns of one type at a time")


def _product(x: Any, y: Any, bias: Any, name: str, asked: _native.Question) -> Subject:
    first, second, *rest = in_one_type({"x": x, "y": y} | ({} if bias is None else {"bias": bias}))
    asked = _native.with_factor(asked, packed(second.data), second.type)
    for each in rest:
        asked = _native.with_bias(asked, packed(each.data), each.type)
    made = _native.study_input(packed(first.data), first.type, name, 0)
    return Subject(made, asked, first.type, [], Outputs(None, None, None, 0))


def subject(
    x: Any,
    name: str,
    strategies: Names,
    op: str,
    axis: SupportsIndex | None,
    y: Any,
    follow: Follow,
    thorough: bool = False,
    *,
    window: SupportsIndex | None,
    by: Any,
    bias: Any = None,
    **options: Any,
) -> Subject:
    paired = [name for name, row in OPERATIONS.items() if row.takes_two]
    if (op in paired) != (y is not None):
        names = " or ".join(f"op={name!r}" for name in paired)
        raise ValueError(f"{names} needs y, its other factor, and nothing else takes one")
    if bias is not None and op != "matmul":
        raise ValueError("bias is for op='matmul'")
    if op == "matmul":
        options |= {"window": 0 if window is None else window_length(window)}
        index = None if axis is None else operator.index(axis)
        names_given = names_of(strategies, "strategies")
        asked = question(names_given, op, axis=index, keyed=by is not None, **options)
        return _product(x, y, bias, name, _native.thorough(asked) if thorough else asked)
    keys, table = None, None
    if has_many_outputs(op, window, by):
        x, follow = without_stored_index(x), "never"
        if by is not None:
            x, keys = keys_of(x, by, "by")
        table = x
        if is_frame(x) and (axis is None or axis_of(axis, 2) == 0):
            _check_one_type(x)
        if is_frame(x) and axis is None:
            columns = columns_of(x) or []
            x, axis = (columns[0][1], None) if len(columns) == 1 else (x, 0)
    seen = [numbers_and_nulls(each) for each in ([x] if y is None else [x, y])]
    factors = [factor for factor, _ in seen]
    check_factors(factors[0], factors[-1])
    missing = either(seen[0][1], seen[-1][1])
    if any(each.type not in LONG_NAMES for each in factors):
        factors = [_beside_integers(each, missing) for each in factors]
    data, dtype = with_gaps(factors[0], missing)
    index = None if axis is None else axis_of(axis, data.ndim)
    order, name, notes = _turned(data, name, index, follow)
    index = None if index is None else order.index(index)
    options |= {"window": 0 if window is None else window_length(window), "keyed": bool(keys)}
    asked = question(names_of(strategies, "strategies"), op, axis=index, **options)
    for factor, its_type in factors[1:]:
        asked = _native.with_factor(asked, packed(factor.transpose(order)), its_type)
    if thorough:
        asked = _native.thorough(asked)
    stored = f">{dtype}" if needs_copy(x) else dtype
    made = _native.study_input(packed(data.transpose(order)), stored, name, count_of(missing))
    if keys:
        _native.set_keys(made, keys.numbers, _key_columns(keys))
    along = index if index is not None else 0 if keys or data.ndim == 1 else None
    outputs = Outputs(table, keys, data.shape if along == 0 else None, options["window"])
    return Subject(made, asked, dtype if dtype in LONG_NAMES else "f64", notes, outputs)


def _amount(value: float, argument: str) -> float:
    if not (math.isfinite(value) and value >= 0):
        raise ValueError(f"{argument} must be a number, 0 or more, not {value!r}")
    return float(value)


def analyze(
    x: Any,
    strategies: Names = None,
    *,
    op: str = "sum",
    ddof: int = 0,
    y: Any = None,
    bias: Any = None,
    window: SupportsIndex | None = None,
    by: Any = None,
    axis: SupportsIndex | None = None,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
    thorough: bool = False,
    name: str = "x",
) -> Analysis:
    """Each strategy's error, bound and speed on `x`, a diagnosis, and what to use.

    Args:
        strategies: One or several; by default all.
        op: What to compute. `var` and `std` take `ddof`, and `dot` takes its other factor as `y`.
            `matmul` studies `x @ y + bias`, and `cumsum` the prefix sums.
        window: Studies `op` for each run of so many values, as `rolling` gives it.
        by: Studies `op` for each key, as `grouped` gives it.
        axis: One axis. None is the whole array, or the axis that `rolling`, `grouped` or `cumsum`
            would take.
        thorough: Leave nothing out to save time on a large array.
        name: What the report calls `x`.

    The other arguments are those of `sum`.
    """
    what: dict[str, Any] = {"ddof": ddof, "window": window, "by": by, "bias": bias}
    how: dict[str, Any] = dict(accumulate=accumulate, round_to=round_to, at=at, backend=backend)
    data, asked, _, notes, _ = subject(
        x, name, strategies, op, axis, y, "same_slices", thorough, **what, **how
    )
    return Analysis(_native.analyze(data, asked), notes)


def _dimension(name: str, values: Iterable[int] | int | str) -> str:
    if isinstance(values, str):
        return f"{name}={values}"
    # Not spelled out, so that one too long to run is refused before it fills the memory.
    if isinstance(values, range) and values and values.step > 0:
        return f"{name}={values[0]}..{values[-1]}:{values.step}"
    listed = values if isinstance(values, Iterable) else [values]
    return f"{name}={','.join(str(operator.index(value)) for value in listed)}"


def sweep(
    x: Any,
    over: Mapping[str, Iterable[int] | int | str] | Names = None,
    strategies: Names = None,
    *,
    op: str = "sum",
    ddof: int = 0,
    y: Any = None,
    bias: Any = None,
    window: SupportsIndex | None = None,
    by: Any = None,
    axis: SupportsIndex | None = None,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
    timing_seconds: float = 10,
    name: str = "x",
) -> Sweep:
    """Crosses strategies with conditions: what moves the bits, and how far.

    Args:
        over: `{"offset": range(16), "simd": [128, 256]}`, or the command line's `"offset=0..15"`,
            alone or in a list. By default 32 shuffles, or 8 of a large array.
        strategies: By default those that depend on what is swept, and `fixed` and `exact`.
        timing_seconds: About the most that the timings may take. 0 takes none.

    The other arguments are those of `analyze`.
    """
    if isinstance(over, Mapping):
        dimensions = [_dimension(*each) for each in over.items()]
    else:
        dimensions = list(names_of(over, "over"))
    what: dict[str, Any] = {"ddof": ddof, "window": window, "by": by, "bias": bias}
    how: dict[str, Any] = dict(accumulate=accumulate, round_to=round_to, at=at, backend=backend)
    data, asked, _, notes, _ = subject(
        x, name, strategies, op, axis, y, "same_slices", **what, **how
    )
    seconds = _amount(timing_seconds, "timing_seconds")
    return Sweep(_native.sweep(data, asked, dimensions, seconds), notes)


def advise(
    x: Any,
    same_across: Names = None,
    *,
    max_ulp: float | None = None,
    max_error: float | None = None,
    target: Literal["cpu", "gpu", "both"] = "cpu",
    code: Literal["python", "cpp", "cuda"] | None = None,
    timings: str | os.PathLike[str] | None = None,
    strategies: Names = None,
    op: str = "sum",
    ddof: int = 0,
    y: Any = None,
    bias: Any = None,
    window: SupportsIndex | None = None,
    by: Any = None,
    axis: SupportsIndex | None = None,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
    thorough: bool = False,
    name: str = "x",
) -> Advice:
    """The fastest strategy that meets your demands on `x`, with its code and a test tolerance.

    Args:
        same_across: Conditions that must not change the bits, such as `["threads", "simd"]`.
        max_ulp: The error budget, in ulps of the result.
        max_error: The error budget, as an absolute error.
        target: Where it must run; `both` means with the same bits.
        code: The language of the code; by default Python for a CPU, and otherwise CUDA.
        timings: A file of GPU times, such as that of `sumscope doctor --gpu --json`.

    The other arguments are those of `analyze`.
    """
    if max_ulp is not None and max_error is not None:
        raise ValueError("give max_ulp or max_error, not both")
    budget = None
    if max_ulp is not None:
        budget = _amount(max_ulp, "max_ulp")
    if max_error is not None:
        budget = _amount(max_error, "max_error")
    steady = names_of(same_across, "same_across")
    what: dict[str, Any] = {"ddof": ddof, "window": window, "by": by, "bias": bias}
    how: dict[str, Any] = dict(accumulate=accumulate, round_to=round_to, at=at, backend=backend)
    # Its code must name the caller's own axis.
    data, asked, _, notes, _ = subject(
        x, name, strategies, op, axis, y, "never", thorough, **what, **how
    )
    page = _native.advise(
        data,
        asked,
        steady,
        budget,
        max_error is not None,
        target,
        code or ("python" if target == "cpu" else "cuda"),
        None if timings is None else os.fspath(timings),
    )
    return Advice(page, notes)
