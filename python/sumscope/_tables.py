"""The columns and frames of pandas, Polars and Arrow, and results that carry their labels."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, stored_form
from ._containers import cells_of, is_instance, objects_of

_CLASSES = {
    "pandas": (["DataFrame"], ["Series"]),
    "polars": (["DataFrame"], ["Series"]),
    "pyarrow": (["Table", "RecordBatch"], ["Array", "ChunkedArray"]),
}


class Labels(NamedTuple):
    name: Any
    cells: Any
    """A column of any library, or a NumPy array, with a cell for each key."""


def table_library(x: object) -> str | None:
    """That of a frame or a column."""
    for library, (frames, columns) in _CLASSES.items():
        if is_instance(x, library, *frames, *columns):
            return library
    return None


def is_frame(x: object) -> bool:
    return any(is_instance(x, library, *frames) for library, (frames, _) in _CLASSES.items())


def column_names(frame: Any) -> Any:
    return frame.schema.names if table_library(frame) == "pyarrow" else frame.columns


def name_of(column: Any) -> Any:
    """None if it has none."""
    named = table_library(column) or is_instance(column, "pandas", "Index")
    name = getattr(column, "name", None) if named else None
    return None if name == "" else name


def without(frame: Any, names: list[Any]) -> Any:
    library = table_library(frame)
    if library == "pyarrow":
        return frame.select([i for i, n in enumerate(frame.schema.names) if n not in names])
    return frame.drop(columns=names) if library == "pandas" else frame.drop(names)


def check_same_rows(x: Any, other: Any, argument: str) -> None:
    """pandas would pair the rows by label, and its users expect that."""
    if table_library(x) == table_library(other) == "pandas" and not x.index.equals(other.index):
        raise ValueError(
            f"x and {argument} have different indexes: align them first, or pass "
            f"{argument}.to_numpy() to pair the rows by position"
        )


def check_lost_labels(x: Any, lost: int) -> None:
    """Assigned back, a result would fill the first rows too, if later ones have their labels."""
    if table_library(x) != "pandas" or x.index.is_unique:
        return
    if x.index[lost:].is_unique and x.index[:lost].isin(x.index[lost:]).any():
        raise ValueError(
            "the index of x repeats labels, so pandas would put windows in the wrong rows: "
            "use x.reset_index(drop=True) or x.to_numpy()"
        )


def cells_at(column: Any, rows: Array) -> Any:
    """In the column's own type."""
    library = table_library(column)
    if library == "polars":
        return column.gather(rows)
    return column.take(rows) if library else column[rows]


def masked(data: Array, missing: Array | None) -> Array:
    make: Any = np.ma.MaskedArray  # which older NumPy leaves untyped
    found: Array = data if missing is None else make(data, missing)
    return found


def as_numpy(column: Any) -> Array:
    """Masked where it is null."""
    if isinstance(column, np.ndarray):
        return column
    kind = getattr(column, "type" if table_library(column) == "pyarrow" else "dtype", None)
    if getattr(kind, "tz", None) or getattr(kind, "time_zone", None):  # NumPy's times have no zone
        times = column.to_pylist() if table_library(column) == "pyarrow" else column.to_list()
        return objects_of([each if each == each else None for each in times])
    data, missing = cells_of(column)
    data = stored_form(data).data
    return masked(data, missing)


def _column(library: str, cells: Any) -> Any:
    module = sys.modules[library]
    if table_library(cells) == library:
        return cells
    cells = as_numpy(cells)
    if np.ma.is_masked(cells) or cells.dtype == object:
        cells = cells.tolist()
        if library == "pandas":
            # Only pandas' own arrays hold a null among integers.
            return module.array(cells) if {int, type(None)} == set(map(type, cells)) else cells
        if any(type(each) is int and not -(2**63) <= each < 2**63 for each in cells):
            if library == "polars":
                return module.Series(cells, dtype=module.Int128)
            return module.array(cells, module.decimal128(38))
    if library == "pandas":
        return cells
    return module.Series(cells) if library == "polars" else module.array(cells)


def _pandas_like(x: Any, names: Any, columns: list[Array], index: Any) -> Any:
    pandas = sys.modules["pandas"]
    # Without a type, pandas would look among Python's integers for one that it prefers.
    made = [pandas.Series(each, index, each.dtype, copy=False) for each in columns]
    if not is_frame(x):
        made[0].name = x.name
        return made[0]
    frame = pandas.DataFrame(dict(enumerate(made)), index, copy=False)
    frame.columns = names
    return frame


def _pandas_index(keys: Sequence[Labels]) -> Any:
    pandas = sys.modules["pandas"]
    levels = [pandas.Index(_column("pandas", cells), tupleize_cols=False) for _, cells in keys]
    index = levels[0] if len(keys) == 1 else pandas.MultiIndex.from_arrays(levels)
    return index.set_names([name for name, _ in keys])


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def labelled(
    x: Any,
    columns: list[Array],
    *,
    first_row: int | None = None,
    first_column: int = 0,
    keys: Sequence[Labels] = (),
) -> Any:
    """The results for a frame or a column `x`, in its library and with its names.

    The rows have the `keys`, or else the index of `x` from `first_row` on, or else numbers.
    """
    library = str(table_library(x))
    module = sys.modules[library]
    names = column_names(x)[first_column:] if is_frame(x) else [name_of(x) or "value"]
    if library == "pandas":
        index = None if first_row is None else x.index[first_row:]
        return _pandas_like(x, names, columns, _pandas_index(keys) if keys else index)
    made = [_column(library, each) for each in [*(cells for _, cells in keys), *columns]]
    if not keys and not is_frame(x):
        return made[0].alias(x.name) if library == "polars" else made[0]
    if keys:
        names = _distinct([*("key" if name is None else str(name) for name, _ in keys), *names])
    if library == "polars":
        return module.DataFrame(dict(zip(names, made, strict=True)))
    table = module.table(made, names=names)
    if not is_instance(x, library, "RecordBatch"):
        return table
    return module.record_batch([each.combine_chunks() for each in table.columns], names=names)
