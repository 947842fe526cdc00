"""Which output each of the values that `explain` is given stands for, by its labels."""

import datetime
import math
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._containers import columns_of, held_by, is_array, without_stored_index
from ._keys import Keys
from ._tables import as_numpy, column_names, is_frame, table_library


class Outputs(NamedTuple):
    x: Any
    """As it was given, less any columns of keys."""
    keys: Keys | None
    shape: tuple[int, ...] | None
    """That of `x`, if the operation goes down its rows."""
    window: int


def _plain(key: Any) -> Any:
    """Equal for one key in the types of any library."""
    if key is None or key is getattr(sys.modules.get("pandas"), "NA", None) or key != key:
        return None
    if hasattr(key, "to_datetime64"):
        key = key.to_datetime64()
    elif isinstance(key, datetime.datetime) and key.tzinfo:
        key = key.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    if isinstance(key, datetime.date | np.datetime64):
        return datetime.date, np.datetime_as_string(np.array([key], "datetime64"), "auto")[0]
    return key


def _labels(columns: list[Any]) -> list[tuple[Any, ...]]:
    plain = [
        [None if cell is np.ma.masked else _plain(cell) for cell in as_numpy(column)]
        for column in columns
    ]
    return list(zip(*plain, strict=True))


def _in_order_of(x: Any, value: Any) -> Any:
    """The columns of a frame, as `x` has them."""
    if not is_frame(x) or not is_frame(value):
        return value
    names = list(column_names(x))
    if lacking := [name for name in names if name not in column_names(value)]:
        raise ValueError(f"value has no column {lacking[0]!r}, which x has")
    if names == list(column_names(value)):
        return value
    return value.select(names) if table_library(value) == "pyarrow" else value[names]


def _rows_by_key(value: Any, of: Outputs, keys: Keys) -> list[tuple[tuple[Any, ...], Any]] | None:
    """None if the value has no keys."""
    width = len(keys.labels)
    columns = columns_of(value) or []
    names = [name for name, _ in keys.labels]
    if all(name is not None and name in dict(columns) for name in names):
        labels = _labels([dict(columns)[name] for name in names])
        columns = [(name, column) for name, column in columns if name not in names]
    elif table_library(value) == "pandas":
        levels = map(value.index.get_level_values, range(value.index.nlevels))
        labels = _labels([level.to_series() for level in levels])
    elif isinstance(value, Mapping):
        several = [key if width > 1 and isinstance(key, tuple) else (key,) for key in value]
        return list(zip([tuple(map(_plain, key)) for key in several], value.values(), strict=True))
    else:
        return None
    if is_frame(of.x) and is_frame(value):
        columns = columns_of(_in_order_of(of.x, value)) or []
    cells = [as_numpy(column) for _, column in columns or [(None, value)]]
    return [(label, [each[row] for each in cells]) for row, label in enumerate(labels)]


def placed(value: Any, of: Outputs) -> tuple[Any, dict[int, Any] | None]:
    """The values in the order of the outputs; or, where they have keys, each key's by the number of
    its first output."""
    value = without_stored_index(value)
    if of.shape is None:
        return _in_order_of(of.x, value), None
    if of.keys is None:
        lost = max(of.window - 1, 0)
        # pandas and Polars give a null for each row before the first window ends.
        if lost and is_array(held_by(value)) and np.shape(value)[:1] == of.shape[:1]:
            value = value.iloc[lost:] if table_library(value) == "pandas" else value[lost:]
        have_indexes = table_library(of.x) == table_library(value) == "pandas"
        if have_indexes and not value.index.equals(of.x.index[lost:]):
            raise ValueError("value and x have different indexes: align them, or pass an array")
        return _in_order_of(of.x, value), None
    rows = _rows_by_key(value, of, of.keys)
    if rows is None:
        return _in_order_of(of.x, value), None
    known = {label: k for k, label in enumerate(_labels([cells for _, cells in of.keys.labels]))}
    stray = [label for label, _ in rows if label not in known]
    if stray and isinstance(value, Mapping):
        return value, None  # They may be spelled as on the command line.
    if stray:
        raise ValueError(f"value has the label {stray[0]}, which is no key; or pass an array")
    width = math.prod(of.shape[1:])
    if any(np.size(row) != width for _, row in rows):
        raise ValueError(f"value must have {width} for each key, as x has in a row")
    return value, {known[label] * width: row for label, row in rows}
