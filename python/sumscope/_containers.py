"""What `numpy.asarray` would lose: a mask, and each column's own type. No library is imported."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Cells(NamedTuple):
    data: Any
    """An array of NumPy or of a framework, with no mask."""
    missing: NDArray[np.bool_] | None = None
    """None unless a value is missing."""


def is_instance(x: object, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(x, tuple(getattr(loaded, c, ()) for c in classes))


def library_of(x: object) -> str | None:
    """`torch`, `jax` or `paddle`, if `x` is one of its arrays."""
    for library, name in (("torch", "Tensor"), ("jax", "Array"), ("paddle", "Tensor")):
        if isinstance(x, getattr(sys.modules.get(library), name, ())):
            return library
    return None


def is_array(x: object) -> bool:
    return hasattr(x, "__array__") or hasattr(x, "__dlpack__")


def is_bare(x: Any) -> bool:
    """Whether it is one of the commonest arrays, and has nothing to hold a mask or a label in."""
    return type(x) is np.ndarray or type(x) is getattr(sys.modules.get("torch"), "Tensor", None)


def is_pandas_like(x: object) -> bool:
    return hasattr(type(x), "iloc") and hasattr(type(x), "isna")


def held_by(x: Any) -> Any:
    """What a Dask collection computes, or a variable of Keras or Flax holds; otherwise `x`."""
    if hasattr(type(x), "__dask_graph__") and x.__dask_graph__() is not None:
        return x.compute()
    if is_instance(x, "keras", "Variable"):
        return x.value
    if is_instance(x, "flax.nnx", "Variable"):
        return x.get_value() if hasattr(type(x), "get_value") else x.value
    return x


def columns_of(x: Any) -> list[tuple[Any, Any]] | None:
    """The labels and columns of a data frame; None for anything else."""
    if is_pandas_like(x) and hasattr(type(x), "columns"):
        return list(x.items())
    if is_instance(x, "polars", "DataFrame"):
        return [(column.name, column) for column in x.get_columns()]
    if is_instance(x, "pyarrow", "Table", "RecordBatch"):
        return list(zip(x.schema.names, x.columns, strict=True))
    if is_instance(x, "astropy.table", "Table"):
        return list(x.columns.items())
    return None


def without_stored_index(x: Any) -> Any:
    """`held_by`, less the columns in which an Arrow table keeps an index of pandas with no name."""
    x = held_by(x)
    if not is_instance(x, "pyarrow", "Table", "RecordBatch"):
        return x
    names = enumerate(x.schema.names)
    return x.select([i for i, name in names if not name.startswith("__index_level_")])


def unit_of(x: object) -> str | None:
    """That of a quantity of astropy or Pint."""
    if is_instance(x, "astropy.units", "Quantity") or is_instance(x, "astropy.table", "Column"):
        return None if (unit := getattr(x, "unit", None)) is None else str(unit)
    return str(getattr(x, "units", None)) if is_instance(x, "pint", "Quantity") else None


def objects_of(items: Any) -> NDArray[np.object_]:
    """One element for each item, even if the items are lists."""
    return np.fromiter(items, object, len(items))


def _with_mask(data: Any, mask: Any) -> Cells:
    missing = np.asarray(mask, bool)
    return Cells(data, missing if missing.any() else None)


def _spread_out(present: NDArray[Any], mask: Any) -> Cells:
    """Nulls go through NumPy as NaNs, and take a column of integers to floats with them."""
    missing = np.asarray(mask, bool)
    if not missing.any():
        return Cells(present)
    data = np.zeros((len(missing), *present.shape[1:]), present.dtype)
    data[~missing] = present
    return Cells(data, missing)


def _from_pandas(x: Any) -> Cells:
    if isinstance(x.dtype, np.dtype):
        return Cells(x.to_numpy())
    if hasattr(x.dtype, "pyarrow_dtype") and getattr(x.dtype, "tz", None) is None:
        return _from_arrow(sys.modules["pyarrow"].array(x))
    missing = np.asarray(x.isna())
    if missing.any() and x.dtype.kind in "iuf" and hasattr(x.dtype, "numpy_dtype"):
        return Cells(x.to_numpy(x.dtype.numpy_dtype, na_value=0), missing)
    present = x[~missing] if missing.any() else x
    if getattr(x.dtype, "tz", None) is not None:
        return _spread_out(present.to_numpy(f"datetime64[{x.dtype.unit}]"), missing)
    return _spread_out(np.asarray(present), missing)


def _from_arrow(x: Any) -> Cells:
    types = sys.modules["pyarrow"].types
    if x.null_count and (types.is_integer(x.type) or str(x.type) in ("float", "double")):
        return Cells(np.asarray(x.fill_null(0)), np.asarray(x.is_null()))
    present = x.drop_null()
    is_flat = types.is_primitive(x.type)
    data = np.asarray(present) if is_flat else objects_of(present.to_pylist())
    return _spread_out(data, x.is_null() if x.null_count else False)


def _from_polars(x: Any) -> Cells:
    if (x.dtype.is_integer() or x.dtype.is_float()) and "128" not in str(x.dtype):
        if not x.has_nulls():
            return Cells(x.to_numpy())
        return Cells(x.fill_null(strategy="zero").to_numpy(), x.is_null().to_numpy())
    polars, present = sys.modules["polars"], x.drop_nulls()
    if x.dtype == polars.Array and len(present) and not present.reshape((-1,)).has_nulls():
        data = _from_polars(present.reshape((-1,))).data.reshape(-1, *x.dtype.shape)
    elif x.dtype.is_nested() or x.dtype == polars.Time or "128" in str(x.dtype):
        # Python's own types of time have no nanoseconds.
        if "Time" in str(x.dtype) or "'ns'" in str(x.dtype):
            raise TypeError(f"a column of {x.dtype} has no exact form; use .to_physical()")
        data = objects_of(present.to_list())
    else:
        data = present.to_numpy()
    return _spread_out(data, x.is_null().to_numpy())


def cells_of(x: Any) -> Cells:
    """The values of an array or a column, and which of them are missing."""
    x = held_by(x)
    if is_instance(x, "torch.masked", "MaskedTensor"):
        return _with_mask(x.get_data(), ~x.get_mask().to_dense().cpu().numpy())
    if library_of(x):
        return Cells(x)
    if is_instance(x, "xarray", "DataArray", "Variable"):
        return cells_of(x.data)
    if is_pandas_like(x) or is_instance(x, "pandas", "Index"):
        return _from_pandas(x)
    if is_instance(x, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(sys.modules["pandas"].Series(x))
    if is_instance(x, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(x)
    if is_instance(x, "polars", "Series"):
        return _from_polars(x)
    only_dlpack = hasattr(x, "__dlpack__") and not hasattr(x, "__array__")
    array = np.from_dlpack(x) if only_dlpack else np.asanyarray(x)
    # The mask may be on the array that is handed over, on the object, or on an array that it wraps.
    inner = () if array is x else getattr(x, "__dict__", {}).values()
    wrapped = (a for a in inner if isinstance(a, np.ndarray) and a.size == array.size)
    for holder in () if array.dtype.names else (array, x, *wrapped):
        if isinstance(mask := getattr(holder, "mask", None), np.ndarray | np.bool_):
            return _with_mask(np.asarray(array), mask)
    return Cells(np.asarray(array))
