"""All that an array-like object holds besides its values: masks, labels, units, scales."""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ._arrays import Array, stored_form
from ._containers import (
    cells_of,
    columns_of,
    is_bare,
    is_instance,
    is_pandas_like,
    library_of,
    unit_of,
)

OWN = object()
"""The key of a part that takes the name of the whole."""

Parts: TypeAlias = list[tuple[object, Any]]

# Their arrays keep only handles besides the values.
_BARE_ARRAYS = ("cupy", "mlx", "tensorflow")


@dataclass(frozen=True)
class Objects:
    """The cells of a column that holds text or other objects."""

    cells: Array


@dataclass(frozen=True)
class _Column:
    """Without the index that it shares with its frame."""

    column: Any


def _cell_parts(x: Any) -> Parts:
    data, missing = cells_of(x)
    holds_objects = isinstance(data, np.ndarray) and data.dtype.hasobject
    parts: Parts = [(OWN, Objects(data) if holds_objects else stored_form(data))]
    return parts if missing is None else [*parts, ("__mask__", missing)]


def _text(key: str, text: object) -> Parts:
    """As an array, so that a digest covers it."""
    return [(key, np.array(str(text)))]


def _column_parts(x: Any) -> Parts:
    parts = _cell_parts(x)
    kind = x.type if is_instance(x, "pyarrow", "Array", "ChunkedArray") else x.dtype
    if is_instance(kind, "pandas", "CategoricalDtype"):
        parts.append(("__categories__", kind.categories))
        return parts + _text("__type__", "ordered category" if kind.ordered else "category")
    data = parts[0][1]
    if isinstance(data, Objects):
        # Text has many storages, and the cells of an object column show their own types.
        is_implied = str(kind).lower().startswith(("object", "str", "large_string"))
    else:
        zone = getattr(kind, "tz", None) or getattr(kind, "time_zone", None)
        is_implied = zone is None and not str(kind).startswith("dictionary")
    return parts if is_implied else parts + _text("__type__", kind)


def _index_parts(index: Any) -> Parts:
    if not is_instance(index, "pandas", "MultiIndex"):
        return _column_parts(index)
    return [(level, index.get_level_values(level)) for level in range(index.nlevels)]


def _pandas_labels(x: Any) -> Parts:
    index = x.index
    only_counts = str(index.dtype) == "int64" and np.array_equal(index, np.arange(len(index)))
    return [("attrs", x.attrs), *([] if only_counts else [("__index__", index)])]


def _xarray_parts(x: Any) -> Parts:
    if is_instance(x, "xarray", "DataTree"):
        return [(OWN, x.to_dataset(inherit=False)), *x.children.items()]
    if is_instance(x, "xarray", "Dataset"):
        return [*x.variables.items(), ("attrs", x.attrs)]
    if is_instance(x, "xarray", "DataArray"):
        return [(OWN, x.variable), *x.coords.variables.items()]
    data = x.data
    parts = _cell_parts(data) if type(data) is np.ndarray else [(OWN, data)]
    if x.dims != tuple(f"dim_{axis}" for axis in range(x.ndim)):
        parts += _text("__dims__", x.dims)
    return [*parts, ("attrs", x.attrs)]


def _torch_parts(x: Any) -> Parts:
    """Named as the reader of `.pt` files names them."""
    layout = str(x.layout)
    if is_instance(x, "torch.masked", "MaskedTensor"):
        return _cell_parts(x)
    if layout.startswith("torch.sparse"):
        if layout.endswith("coo"):
            stored = {"indices": x._indices(), "values": x._values()}
        else:
            by_row = layout.endswith("r")
            stored = {
                "compressed_indices": x.crow_indices() if by_row else x.ccol_indices(),
                "plain_indices": x.col_indices() if by_row else x.row_indices(),
                "values": x.values(),
            }
        return [*stored.items(), ("size", x.shape), ("layout", x.layout)]
    if x.is_quantized and (codes := x.int_repr()).shape == x.shape:
        if "per_tensor" in str(x.qscheme()):
            factors = {"scale": np.float64(x.q_scale()), "zero_point": np.int64(x.q_zero_point())}
            return [(OWN, codes), *factors.items()]
        return [
            (OWN, codes),
            ("scale", x.q_per_channel_scales()),
            ("zero_point", x.q_per_channel_zero_points()),
            ("axis", np.int64(x.q_per_channel_axis())),
        ]
    # Frameworks hang their bookkeeping on parameters.
    is_parameter = type(x).__name__ == "Parameter"
    attributes = [(k, v) for k, v in vars(x).items() if not is_parameter or library_of(v)]
    return [(OWN, stored_form(x)), *attributes]


def _numpy_parts(x: Any) -> Parts:
    if x.dtype.names:
        parts: Parts = [(field, x[field]) for field in x.dtype.names]
    elif type(x) is np.ndarray:
        return [(OWN, stored_form(x))]
    else:
        parts = _cell_parts(x)
    package = type(x).__module__.partition(".")[0]
    if package == "astropy":  # The rest of its attributes lead to the table that holds it.
        return [*parts, ("meta", getattr(x, "meta", {}))]
    if package == "numpy":
        is_masked = any(key == "__mask__" for key, _ in parts)
        return [*parts, ("fill_value", x.fill_value.item())] if is_masked else parts
    inherited = {"_mask", "_sharedmask", "_unit", "_baseclass", "_basedict", "_optinfo", "_mmap"}
    return [*parts, *((k, v) for k, v in getattr(x, "__dict__", {}).items() if k not in inherited)]


def _unlabelled_parts(x: Any) -> Parts | None:
    if library_of(x) == "torch":
        return _torch_parts(x)
    if library_of(x) == "jax" and str(x.dtype).startswith("key"):
        return [(OWN, sys.modules["jax"].random.key_data(x))]
    if isinstance(x, np.generic):
        return [(OWN, np.asarray(x))]
    if isinstance(x, np.ndarray):
        return _numpy_parts(x)
    if library_of(x) or type(x).__module__.partition(".")[0] in _BARE_ARRAYS:
        return _cell_parts(x)
    if is_instance(x, "pint", "Quantity"):
        return [(OWN, x.magnitude)]
    if is_instance(x, "netCDF4", "Variable"):
        return [(OWN, x[...]), ("attrs", {name: x.getncattr(name) for name in x.ncattrs()})]
    if is_instance(x, "h5py", "Dataset") or is_instance(x, "zarr", "Array"):
        return [(OWN, np.asarray(x)), ("attrs", dict(x.attrs))]
    return None


def array_parts(x: Any) -> Parts | None:
    """None for what is no array or data frame of a known library. The values end as `Tensor`s."""
    if is_bare(x):
        return _unlabelled_parts(x)
    if (columns := columns_of(x)) is not None:
        if is_instance(x, "astropy.table", "Table"):
            return [*columns, ("meta", x.meta)]
        parts: Parts = [(label, _Column(column)) for label, column in columns]
        return parts + _pandas_labels(x) if is_pandas_like(x) else parts
    if is_pandas_like(x):
        return _column_parts(x) + _pandas_labels(x)
    if is_instance(x, "pandas", "Index"):
        return _index_parts(x)
    if isinstance(x, _Column):
        return _column_parts(x.column)
    if (
        is_instance(x, "pandas.api.extensions", "ExtensionArray")
        or is_instance(x, "pyarrow", "Array", "ChunkedArray")
        or is_instance(x, "polars", "Series")
    ):
        return _column_parts(x)
    if is_instance(x, "xarray", "DataTree", "Dataset", "DataArray", "Variable"):
        return _xarray_parts(x)
    found = _unlabelled_parts(x)
    unit = unit_of(x)
    return found if found is None or unit is None else found + _text("__unit__", unit)
