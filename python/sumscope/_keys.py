"""From keys of any kind to their numbers in sorted order, with null last, and their labels."""

import importlib
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, numbers_of, stored_form
from ._containers import Cells, cells_of, columns_of, held_by, is_array, is_instance, objects_of
from ._environment import default_environment
from ._tables import (
    Labels,
    cells_at,
    check_same_rows,
    column_names,
    is_frame,
    masked,
    name_of,
    table_library,
    without,
)


class Ranks(NamedTuple):
    numbers: Array
    """For each row, the place of its key among the keys, as int64."""
    rows: Array
    """For each key, a row that has it."""


class Keys(NamedTuple):
    numbers: Array
    size: int
    labels: list[Labels]


def _rows_of(numbers: Array, size: int) -> Array:
    rows = np.full(size, -1, np.int64)
    _native.find_rows(numbers, rows)
    return rows


def _rank_by_sorting(x: Array) -> Ranks:
    with default_environment():  # subnormal keys differ
        distinct, numbers = np.unique(x, return_inverse=True)
    numbers = numbers.astype(np.int64, copy=False)
    return Ranks(numbers, _rows_of(numbers, len(distinct)))


def _rank_integers(x: Array) -> Ranks:
    low, high = (int(x.min()), int(x.max())) if len(x) else (0, 0)
    # A table over the keys' range takes a tenth of the time of sorting, while it is no larger.
    most = 2 * len(x) + 1024
    low = 0 if low >= 0 and high < most else low
    if high - low >= most or high >= 2**63:
        return _rank_by_sorting(x)
    numbers = np.ascontiguousarray(x, np.int64)
    numbers = numbers - low if low else numbers
    rows = _rows_of(numbers, high - low + 1)
    used = rows >= 0
    if used.all():
        return Ranks(numbers, rows)
    return Ranks((np.cumsum(used, dtype=np.int64) - 1).take(numbers), rows[used])


def _rank_objects(items: list[Any]) -> Ranks:
    null = getattr(sys.modules.get("pandas"), "NA", None)
    try:
        places = dict.fromkeys(items, 0)
        present = sorted(
            key for key in places if key is not None and key is not null and key == key
        )
    except TypeError as failure:
        raise TypeError(f"the keys cannot be sorted: {failure}") from None
    places = dict.fromkeys(places, len(present)) | {key: i for i, key in enumerate(present)}
    return _rank_integers(np.fromiter(map(places.__getitem__, items), np.int64, len(items)))


def _as_codes(column: Any) -> Any:
    """Text and categories as integers in the same order, which their library finds faster."""
    library = table_library(column)
    if library == "pandas" and (not isinstance(column.dtype, np.dtype) or column.dtype == object):
        codes, distinct = sys.modules["pandas"].factorize(column, sort=True)
        codes[codes < 0] = len(distinct)
        return codes
    if library == "polars":
        polars = sys.modules["polars"]
        if column.dtype in (polars.String, polars.Categorical):
            column = column.cast(polars.String)
            column = column.cast(polars.Enum(column.unique().drop_nulls().sort()))
        return column.to_physical() if column.dtype == polars.Enum else column
    if library == "pyarrow":
        arrow, compute = sys.modules["pyarrow"], importlib.import_module("pyarrow.compute")
        if arrow.types.is_dictionary(column.type):
            if column.type.ordered:
                chunked = is_instance(column, library, "ChunkedArray")
                return (column.combine_chunks() if chunked else column).indices
            column = column.cast(column.type.value_type)
        if column.type in (arrow.string(), arrow.large_string()):
            return compute.index_in(column, column.unique().drop_null().sort())
    return column


def _plain_cells(column: Any) -> Cells:
    cells, missing = cells_of(column)
    data, name = stored_form(cells)
    if name != data.dtype.name:
        raise TypeError(f"keys cannot be {name}; convert them to a type of NumPy's own")
    return Cells(data, missing)


def _rank(column: Any) -> Ranks:
    data, missing = _plain_cells(_as_codes(column))
    if data.ndim != 1:
        raise ValueError(f"a column of keys has one axis, and this has shape {data.shape}")
    if data.dtype.kind in "biu":
        ranks = _rank_integers(data)
    else:
        ranks = _rank_by_sorting(data) if data.dtype.kind in "fmM" else _rank_objects(data.tolist())
    if missing is None:
        return ranks
    return _rank_integers(np.where(missing, len(ranks.rows), ranks.numbers))


def _as_column(keys: Any) -> Any:
    """One that `cells_at` takes."""
    keys = held_by(keys)
    extension = is_instance(keys, "pandas.api.extensions", "ExtensionArray")
    if extension or is_instance(keys, "pandas", "Index"):
        return sys.modules["pandas"].Series(keys)
    if is_instance(keys, "pyarrow", "Array", "ChunkedArray") and str(keys.type) == "string_view":
        return keys.cast("large_string")  # Arrow can neither sort views nor pick from them
    if table_library(keys) or isinstance(keys, np.ndarray):
        return keys
    if is_array(keys):
        return masked(*_plain_cells(keys))
    if isinstance(keys, Set) or not (_is_column(keys) or isinstance(keys, tuple)):
        raise TypeError(f"keys must be a column, or the name of one if x is a frame, not {keys!r}")
    items = list(keys)
    return (
        numbers_of(items).data if set(map(type, items)) in ({int}, {float}) else objects_of(items)
    )


def _is_column(x: Any) -> bool:
    return not isinstance(x, str | bytes | tuple | np.generic) and (
        is_array(x) or isinstance(x, Iterable)
    )


def _named_columns(x: Any, keys: Any, argument: str) -> tuple[Any, list[tuple[Any, Any]]]:
    """The values, less any columns that are keys; and each column of keys with its name."""
    keys = held_by(keys)
    if isinstance(keys, Mapping):
        return x, list(keys.items())
    if is_instance(keys, "pandas", "MultiIndex"):
        return x, [(name, keys.get_level_values(i)) for i, name in enumerate(keys.names)]
    if is_frame(keys):
        return x, columns_of(keys) or []
    several = isinstance(keys, list | tuple)
    if is_frame(x) and (several or not _is_column(keys)):
        held, known = columns_of(x) or [], list(column_names(x))
        # Columns of several levels have tuples for names.
        is_name = not several or (not any(map(_is_column, keys)) and keys in known)
        given = [keys] if is_name else list(keys)
        stray = next((i for i, k in enumerate(given) if not (_is_column(k) or k in known)), None)
        if stray is None:
            names = [each for each in given if not _is_column(each)]
            if twice := [name for name in names if known.count(name) > 1]:
                raise ValueError(f"{argument}: x has several columns named {twice[0]!r}")
            return without(x, names), [
                (name_of(each), each) if _is_column(each) else held[known.index(each)]
                for each in given
            ]
        # As in pandas, a list with a key for each row is no list of names.
        if not several or len(given) != len(x):
            raise ValueError(f"{argument}: x has no column {given[stray]!r}; it has {known}")
    columns = keys if several and keys and all(map(_is_column, keys)) else [keys]
    return x, [(name_of(each), each) for each in columns]


def keys_of(x: Any, keys: Any, argument: str) -> tuple[Any, Keys]:
    """Also gives `x` without the columns that `keys` names."""
    x, named = _named_columns(x, keys, argument)
    if not named:
        raise ValueError(f"{argument} has no columns")
    for _, column in named:
        check_same_rows(x, column, argument)
    indexes = [column.index for _, column in named if table_library(column) == "pandas"]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError(f"the columns of {argument} have different indexes: align them first")
    columns = [_as_column(column) for _, column in named]
    ranks = _rank(columns[0])
    for column in columns[1:]:
        finer = _rank(column)
        if len(finer.numbers) != len(ranks.numbers):
            lengths = f"{len(ranks.numbers)} and {len(finer.numbers)}"
            raise ValueError(f"the columns of {argument} differ in length: {lengths}")
        ranks = _rank_integers(ranks.numbers * len(finer.rows) + finer.numbers)
    labels = [
        Labels(name, cells_at(column, ranks.rows))
        for (name, _), column in zip(named, columns, strict=True)
    ]
    return x, Keys(ranks.numbers, len(ranks.rows), labels)


def index_of(x: Any, index: Any) -> tuple[Any, Array]:
    """The same for the integers of `segment_sum`, which come as int64."""
    if is_frame(x) and isinstance(index, str):
        x, [(_, index)] = _named_columns(x, index, "index")
    check_same_rows(x, index, "index")
    data, kind = numbers_of(index)
    if data.size and (kind != "integers" or data.dtype == bool):
        raise TypeError("index must hold integers; grouped takes keys of any kind")
    if data.ndim != 1:
        raise ValueError(f"index has one axis, and this has shape {data.shape}")
    if data.size and not np.can_cast(data.dtype, np.int64):
        farthest = max(int(data.min()), int(data.max()), key=abs)
        if abs(farthest) >= 2**63:
            raise ValueError(f"index {farthest} is out of range")
    return x, np.require(data, np.int64, "C")
