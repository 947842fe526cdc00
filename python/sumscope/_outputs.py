"""The operations that have many outputs along an axis: prefix, window and keyed ones."""

import operator
from typing import Any, Literal, NamedTuple, SupportsIndex, TypeAlias

from ._arrays import Array, Tensor, float_type, numbers_and_nulls, numbers_of
from ._containers import columns_of, held_by, without_stored_index
from ._keys import index_of, keys_of
from ._missing import Mask, count_of, tell_of
from ._output_task import Task, compute
from ._question import (
    OPERATIONS,
    Backend,
    Conditions,
    check_strategy,
    question,
    window_length,
    with_threads,
)
from ._slices import axis_of
from ._tables import as_numpy, check_lost_labels, column_names, is_frame, labelled, table_library

Statistic: TypeAlias = Literal["sum", "mean", "var", "std"]


class Grouped(NamedTuple):
    """What `grouped` returns for a plain array."""

    keys: Any
    """An array of the sorted keys, or a tuple of one for each column of keys."""
    values: Array
    """With a row for each key."""


def _task(
    op: str,
    strategy: str,
    threads: int,
    skipna: bool,
    accumulate: object,
    round_to: object,
    at: Conditions,
    backend: Backend,
    *,
    ddof: int = 0,
    window: int = 0,
    keyed: bool = False,
) -> Task:
    check_strategy(strategy)
    if (window or keyed) and not (op in OPERATIONS and OPERATIONS[op].takes_groups):
        names = ", ".join(name for name, row in OPERATIONS.items() if row.takes_groups)
        raise ValueError(f"op must be one of {names}, not {op!r}; the strategy comes after it")
    asked = question(
        (strategy,),
        op,
        ddof=ddof,
        window=window,
        keyed=keyed,
        accumulate=accumulate,
        round_to=round_to,
        at=with_threads(at, threads),
        backend=backend,
    )
    chosen = accumulate if round_to is None else round_to
    result = None if chosen is None else float_type(chosen)
    return Task(OPERATIONS[op], strategy, asked, ddof, result, skipna, window)


def _of_array(task: Task, x: Any, axis: SupportsIndex | None, initial: Any = None) -> Array:
    seen, missing = numbers_and_nulls(x)
    if axis is None:
        seen, axis = Tensor(seen.data.reshape(-1), seen.type), 0
        missing = None if missing is None else missing.reshape(-1)
    old = None if initial is None else numbers_of(initial)
    found = compute(task, seen, missing, axis_of(axis, seen.data.ndim), old)
    tell_of(0 if task.skipna else count_of(missing))
    return found


def _numbers_in(name: Any, column: Any) -> tuple[Tensor, Mask]:
    try:
        return numbers_and_nulls(column)
    except TypeError as failure:
        raise TypeError(f"column {name!r}: {failure}. Pass only the columns to add") from None


def _old_columns(x: Any, initial: Any) -> list[Tensor]:
    names = list(column_names(x))
    if is_frame(initial):
        if list(column_names(initial)) != names:
            raise ValueError(f"initial must have the columns of x, which are {names}")
        return [numbers_of(column) for _, column in columns_of(initial) or []]
    data, dtype = numbers_of(initial)
    if data.shape[1:] != (len(names),):
        raise ValueError(f"initial has shape {data.shape}, and x has {len(names)} columns")
    return [Tensor(column, dtype) for column in data.T]


def _of_columns(task: Task, x: Any, initial: Any = None) -> list[Array]:
    """Down a column, or each column of a frame in its own type and where it lies."""
    if not is_frame(x):
        return [_of_array(task, x, 0, initial)]
    olds = None if initial is None else _old_columns(x, initial)
    found, skipped = [], 0
    for place, (name, column) in enumerate(columns_of(x) or []):
        seen, missing = _numbers_in(name, column)
        found.append(compute(task, seen, missing, 0, olds[place] if olds else None))
        skipped += count_of(missing)
    tell_of(0 if task.skipna else skipped)
    return found


def _in_order(task: Task, x: Any, axis: SupportsIndex | None, usual: int | None) -> Any:
    x = without_stored_index(x)
    if not table_library(x):
        return _of_array(task, x, usual if axis is None else axis)
    lost = max(task.window - 1, 0)
    if axis is None or axis_of(axis, 2 if is_frame(x) else 1) == 0:
        check_lost_labels(x, lost)
        return labelled(x, _of_columns(task, x), first_row=lost)
    return labelled(x, list(_of_array(task, x, 1).T), first_row=0, first_column=lost)


def cumsum(
    x: Any,
    strategy: str = "exact",
    axis: SupportsIndex | None = None,
    threads: int = 1,
    *,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The prefix sums, each correctly rounded unless another strategy is named.

    Args:
        axis: None flattens an array, as in NumPy, and goes down the rows of a frame.

    The other arguments are those of `sum`. A column or a frame of pandas, Polars or Arrow gives
    another, with its labels. Anything else gives a NumPy array.

    >>> cumsum([1e100, 1.0, -1e100]).tolist()
    [1e+100, 1e+100, 1.0]
    """
    task = _task("cumsum", strategy, threads, skipna, accumulate, round_to, at, backend)
    return _in_order(task, x, axis, None)


def rolling(
    x: Any,
    window: SupportsIndex,
    op: Statistic = "sum",
    strategy: str = "exact",
    axis: SupportsIndex | None = None,
    threads: int = 1,
    *,
    ddof: int = 0,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The sum, mean, var or std of each run of `window` values: n - window + 1 outputs, or none.

    With `exact`, each output is that of its own window, whatever came before it.

    Args:
        axis: By default the last of an array, and down the rows of a frame.

    The other arguments are those of `var`, and the result is as for `cumsum`. In pandas, a window
    has the label of its last value.

    >>> rolling([1e100, 1.0, 2.0, 4.0], 2, "mean").tolist()
    [5e+99, 1.5, 3.0]
    """
    options = (strategy, threads, skipna, accumulate, round_to, at, backend)
    return _in_order(_task(op, *options, ddof=ddof, window=window_length(window)), x, axis, -1)


def segment_sum(
    x: Any,
    index: Any,
    size: SupportsIndex | None = None,
    strategy: str = "exact",
    threads: int = 1,
    *,
    initial: Any = None,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """Row k of the result is the sum of the rows of `x` whose index is k, or 0 if there are none.

    With `exact`, the order of the rows changes no bits.

    Args:
        index: An integer from 0 to size - 1 for each row, or the name of such a column of `x`.
        size: The result's rows. By default those of `initial`, or else the largest index plus one.
        initial: Values to add onto, in the result's shape. Each is one more term, the first, of
            its sum. It is not changed.

    The other arguments are those of `sum`, and the result is as for `cumsum`.

    >>> segment_sum([1e100, 5.0, 1.0, -1e100], [0, 2, 0, 0]).tolist()
    [1.0, 0.0, 5.0]
    """
    task = _task("sum", strategy, threads, skipna, accumulate, round_to, at, backend, keyed=True)
    x, numbers = index_of(without_stored_index(x), index)
    if table_library(initial) == "pandas" and list(initial.index) != list(range(len(initial))):
        raise ValueError("initial's index must be 0, 1, 2 and so on: sort it, or pass its values")
    if size is None and initial is not None:
        initial = held_by(initial)
        size = len(initial) if hasattr(initial, "__len__") else None
    count = int(numbers.max(initial=-1)) + 1 if size is None else operator.index(size)
    if count < 0:
        raise ValueError(f"size must be 0 or more, not {size}")
    task = task._replace(keys=numbers, key_count=count)
    if table_library(x):
        return labelled(x, _of_columns(task, x, initial))
    return _of_array(task, x, 0, initial)


def grouped(
    x: Any,
    keys: Any,
    op: Statistic = "sum",
    strategy: str = "exact",
    threads: int = 1,
    *,
    ddof: int = 0,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The sum, mean, var or std of the rows with each key, sorted by key, with a null key last.

    With `exact`, the order of the rows changes no bits.

    Args:
        keys: A column with a key of any kind for each row or, if `x` is a frame, the name of one.
            Several come as a list, a tuple, a dict or a frame.

    The other arguments are those of `var`.

    Returns:
        For pandas, a Series or a frame that the keys index. For Polars and Arrow, a frame whose
        first columns are the keys. For anything else, a `Grouped` pair of NumPy arrays.

    >>> keys, totals = grouped([1e100, 5.0, 1.0, -1e100], ["b", "a", "b", "b"])
    >>> keys.tolist(), totals.tolist()
    (['a', 'b'], [5.0, 1.0])
    """
    options = (strategy, threads, skipna, accumulate, round_to, at, backend)
    task = _task(op, *options, ddof=ddof, keyed=True)
    x, found = keys_of(without_stored_index(x), keys, "keys")
    task = task._replace(keys=found.numbers, key_count=found.size)
    if table_library(x):
        return labelled(x, _of_columns(task, x), keys=found.labels)
    labels = tuple(as_numpy(cells) for _, cells in found.labels)
    return Grouped(labels[0] if len(labels) == 1 else labels, _of_array(task, x, 0))
