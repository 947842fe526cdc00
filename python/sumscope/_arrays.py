"""From any library's array to a NumPy view of the same bits. No framework is imported here."""

import itertools
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._containers import (
    cells_of,
    columns_of,
    is_array,
    is_bare,
    is_instance,
    is_pandas_like,
    library_of,
    unit_of,
    without_stored_index,
)
from ._environment import default_environment

Array: TypeAlias = NDArray[Any]
# Where it is a list, each array that can have a mask adds that, or None. Otherwise one is refused.
_Masks: TypeAlias = list[Array | None] | None

SHORT_NAMES = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
LONG_NAMES = {short: long for long, short in SHORT_NAMES.items()}
PRECISION = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}
HELD_IN = {"f16": np.float16, "bf16": np.float32, "f32": np.float32, "f64": np.float64}
"""The NumPy type of a result."""

_NATIVE = {np.dtype(np.float16): "f16", np.dtype(np.float32): "f32", np.dtype(np.float64): "f64"}
_INTEGERS = (int, np.integer, np.bool_)
_SCALARS = (int, float, complex, str, np.generic)


class Tensor(NamedTuple):
    """An array, and the name of its type. A type that NumPy lacks is held as unsigned integers."""

    data: Array
    type: str


def type_name(dtype: object) -> str:
    """NumPy's name for a type of NumPy, ml_dtypes, PyTorch, JAX or PaddlePaddle."""
    if isinstance(dtype, type):
        return str(np.dtype(dtype).name)
    return str(getattr(dtype, "name", dtype)).rpartition(".")[2].lower()


def float_type(dtype: object) -> str:
    """`f16`, `bf16`, `f32` or `f64`."""
    name = type_name(dtype)
    name = SHORT_NAMES.get(name, name)
    if name not in LONG_NAMES:
        raise ValueError(f"the type must be f16, bf16, f32 or f64, not {dtype!r}")
    return name


def default_accumulator(dtype: str) -> str:
    return "f64" if dtype == "f64" else "f32"


def _from_torch(x: Any) -> Tensor:
    torch = sys.modules["torch"]
    if x.layout != torch.strided or x.is_nested or x.is_quantized or x.is_meta:
        raise TypeError(
            "a sparse, nested, quantized or meta tensor has no plain values; "
            "try .to_dense(), .values() or .dequantize()"
        )
    if type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(
            f"a {type(x).__name__} has no plain values; try .full_tensor() or .dequantize()"
        )
    x = x.detach().cpu().resolve_conj().resolve_neg()
    if x.data_ptr() % x.element_size():
        x = x.clone()  # It was mapped from a file.
    name = type_name(x.dtype)
    if name.startswith(("bfloat", "float8", "float4")):
        bits = x.view(torch.int16 if x.element_size() == 2 else torch.uint8).numpy()
        return Tensor(bits.view(f"u{bits.itemsize}"), name)
    return Tensor(x.numpy(), name)


def _from_paddle(x: Any) -> Tensor:
    if x.is_sparse():
        raise TypeError("a sparse tensor has no plain values; try .to_dense()")
    # Its bfloat16 arrives as uint16.
    return Tensor(x.numpy(), type_name(x.dtype).replace("fp", "float").replace("bf16", "bfloat16"))


def _from_numpy(x: Array) -> Tensor:
    name = x.dtype.name
    if not x.dtype.isnative:
        x = x.byteswap().view(x.dtype.newbyteorder("="))
    if x.dtype.type.__module__.startswith("ml_dtypes"):
        x = x.view(f"u{x.itemsize}")
    return Tensor(x if x.flags.aligned else x.copy(), name)


def stored_form(x: Any) -> Tensor:
    """For the data of `Cells`: in its own type, in native byte order and aligned."""
    library = None if type(x) is np.ndarray else library_of(x)
    if library == "torch":
        return _from_torch(x)
    return _from_paddle(x) if library == "paddle" else _from_numpy(np.asarray(x))


def _python_number(item: Any) -> int | float:
    if isinstance(item, _INTEGERS) and not isinstance(item, np.timedelta64):
        return int(item)
    if isinstance(item, float) or (isinstance(item, np.generic) and item.dtype.name in SHORT_NAMES):
        return float(item)
    raise TypeError(f"expected numbers, and found {item!r} of type {type(item).__name__}")


def _from_python_numbers(items: list[Any]) -> Tensor:
    """As int64 or float64 if that holds them all, and otherwise as they are."""
    kinds = set(map(type, items))
    if not kinds <= {int, bool, float}:
        items = list(map(_python_number, items))
        kinds = set(map(type, items))
    try:
        x = np.array(items, np.float64 if float in kinds or not kinds else np.int64)
        # Python compares an integer with a float exactly.
        large = np.flatnonzero(np.abs(x) >= 2.0**53).tolist() if float in kinds else []
        if all(items[i] == float(items[i]) for i in large):
            return Tensor(x, x.dtype.name)
    except OverflowError:
        pass
    return Tensor(np.array([+each for each in items], object), "object")


@default_environment()
def _from_scalars(items: list[Any], kinds: set[type]) -> Tensor:
    # NumPy rounds a large integer without a word if there is a float, or a larger one, beside it.
    if kinds == {bool} or (len(kinds) == 1 and not isinstance(items[0], int)):
        x = np.asarray(items)
    elif any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        x = np.array(items, complex)
    elif kinds and not any(issubclass(kind, _INTEGERS) for kind in kinds):
        x = np.asarray(items)
    else:
        return _from_python_numbers(items)
    return _from_python_numbers(items) if x.dtype == object else _from_numpy(x)


@default_environment()
def _joined(parts: list[Tensor], join: Callable[[list[Array]], Array] = np.stack) -> Tensor:
    """In a type that holds them all."""
    types = {part.type for part in parts}
    if len(types) == 1:
        return Tensor(join([part.data for part in parts]), parts[0].type)
    parts = [_as_numbers(part) for part in parts]
    if all(part.type == "integers" for part in parts):
        common = np.result_type(*{part.data.dtype for part in parts})
        common = np.dtype(object) if common.kind == "f" else common
        return Tensor(join([p.data.astype(common, copy=False) for p in parts]), common.name)
    if all(map(fits_doubles, parts)):
        common = np.dtype("f4" if types <= {"float16", "bfloat16", "float32"} else "f8")
        columns = [doubles_of(part).astype(common, copy=False) for part in parts]
        return Tensor(join(columns), common.name)
    columns = [doubles_of(part) if part.type in LONG_NAMES else part.data for part in parts]
    return Tensor(join([column.astype(object) for column in columns]), "object")


def concatenated(*parts: Tensor) -> Tensor:
    """For the results of `numbers_of`, in a type that holds them all."""
    named = [Tensor(data, LONG_NAMES.get(name, data.dtype.name)) for data, name in parts]
    return _as_numbers(_joined(named, np.concatenate))


def _stacked(items: list[Any], depth: int, masks: _Masks = None) -> Tensor:
    if depth > 64:
        raise ValueError("the lists are nested more than 64 deep")
    are_bare = is_bare(items[0]) and len(set(map(type, items))) == 1
    if are_bare and len({item.dtype for item in items}) == 1:
        if isinstance(items[0], np.ndarray):
            return _from_numpy(np.array(items))
        return _from_torch(sys.modules["torch"].stack(items))
    if len({unit_of(item) for item in items}) > 1:
        raise TypeError("the quantities have different units; convert them to one")
    return _joined([_tensor_of(item, depth + 1, masks) for item in items])


def _from_list(items: list[Any], depth: int) -> Tensor:
    if floats := _native.packed_floats(items):
        return Tensor(np.frombuffer(floats), "float64")
    kinds = set(map(type, items))
    if all(issubclass(kind, _SCALARS) for kind in kinds):
        return _from_scalars(items, kinds)
    if kinds <= {list, tuple} and len(set(map(len, items))) == 1 and depth < 64:
        data, name = _from_list(list(itertools.chain.from_iterable(items)), depth + 1)
        return Tensor(data.reshape(len(items), len(items[0]), *data.shape[1:]), name)
    return _stacked(items, depth)


def _from_columns(columns: list[Any], depth: int, masks: _Masks) -> Tensor:
    found: _Masks = None if masks is None else []
    # With each column in one piece, as the libraries lay them out for NumPy.
    data, name = _stacked(columns, depth, found)
    if masks is not None and found and any(each is not None for each in found):
        none = np.zeros(data.shape[1:], bool)
        masks.append(np.moveaxis(np.stack([none if m is None else m for m in found]), 0, 1))
    return Tensor(np.moveaxis(data, 0, 1), name)


def _tensor_of(x: Any, depth: int, masks: _Masks = None) -> Tensor:
    if is_bare(x):
        return stored_form(x)
    if type(x) is float:
        return Tensor(np.array(x), "float64")
    x = without_stored_index(x)
    if isinstance(x, str | bytes | bytearray | Mapping) or x is None:
        raise TypeError(f"expected an array or a list of numbers, not {type(x).__name__}")
    if (
        is_pandas_like(x)
        and x.ndim == 2
        and len(types := set(x.dtypes)) == 1
        and types <= set(_NATIVE)
    ):
        return _from_numpy(x.to_numpy())  # often with no copy
    if (columns := columns_of(x)) == []:
        return Tensor(np.empty((len(x), 0)), "float64")
    if columns:
        return _from_columns([column for _, column in columns], depth, masks)
    if hasattr(type(x), "todense"):
        raise TypeError("a sparse array has no plain values; try .todense()")
    if isinstance(x, int):
        data, name = _from_python_numbers([x])
        return Tensor(data.reshape(()), name)
    if isinstance(x, Iterable) and not is_array(x) and not _has_buffer(x):
        return _from_list(x if type(x) is list else list(x), depth)
    data, missing = cells_of(x)
    if missing is not None and masks is None:
        raise TypeError(
            f"the {type(x).__name__} has masked or null values; drop or fill them first, as with "
            "x.compressed(), x.dropna(), x.drop_nulls() or numpy.ma.filled(x[...], 0)"
        )
    found = stored_form(data)
    # Libraries keep quantised weights as integers, and their scales as attributes.
    if is_instance(data, "torch", "Tensor") and "int" in found.type and _has_attributes(data):
        raise TypeError(
            f"the integers of a {type(data).__name__} may stand for other values; dequantize it, "
            "or to sum them as they are, pass x.as_subclass(torch.Tensor)"
        )
    if masks is not None:
        if missing is not None:
            # A null in a column of rows is a whole row.
            by_rows = missing.reshape(missing.shape + (1,) * (found.data.ndim - missing.ndim))
            missing = np.broadcast_to(by_rows, found.data.shape)
        masks.append(missing)
    return found


def tensor_of(x: Any) -> Tensor:
    """`x` in a type that holds all its values exactly; a view wherever that can be."""
    return _tensor_of(x, 0)


def _has_attributes(tensor: Any) -> bool:
    return type(tensor) is not sys.modules["torch"].Tensor and bool(vars(tensor))


def _has_buffer(x: Any) -> bool:
    try:
        memoryview(x).release()
    except TypeError:
        return False
    return True


def _as_numbers(x: Tensor) -> Tensor:
    data, name = x
    if name == "object":
        with default_environment():
            flat, name = _from_python_numbers(data.ravel().tolist())
        data = flat.reshape(data.shape)
    if name in SHORT_NAMES:
        return Tensor(data, SHORT_NAMES[name])
    if name == "object":
        return Tensor(data, "mixed" if float in set(map(type, data.flat)) else "integers")
    if narrow := re.fullmatch(r"(u?int)([124])", name):
        spare = 8 - int(narrow[2])
        data = np.asarray(data.view(f"{narrow[1]}8") << spare >> spare)
    if name == "bool" or re.fullmatch(r"u?int\d+", name):
        return Tensor(data, "integers")
    if name.startswith("complex"):
        remedy = "pass x.real and x.imag one at a time"
    elif name.startswith("void"):
        remedy = "pass one field, or for untagged bfloat16, x.view(ml_dtypes.bfloat16)"
    else:
        remedy = "convert it first, as with x.astype('float64') or x.double()"
    raise TypeError(
        f"sumscope takes integers, f16, bf16, f32 and f64, and never converts {name}: {remedy}"
    )


def numbers_of(x: Any) -> Tensor:
    """As `tensor_of`. The type is `f16`, `bf16`, `f32`, `f64`, `integers`, which may be Python's,
    or `mixed`, for Python's floats and integers. Anything else is refused."""
    if type(x) is np.ndarray and (known := _NATIVE.get(x.dtype)) and x.flags.aligned:
        return Tensor(x, known)
    return _as_numbers(tensor_of(x))


def numbers_and_nulls(x: Any) -> tuple[Tensor, Array | None]:
    """As `numbers_of`, with where it is null or masked, if anywhere. Any value may lie there."""
    if type(x) is np.ndarray:
        return numbers_of(x), None
    masks: list[Array | None] = []
    return _as_numbers(_tensor_of(x, 0, masks)), masks[0] if masks else None


def _unheld(x: Tensor) -> int | None:
    """An integer in `x` that a float64 cannot hold."""
    if x.type in LONG_NAMES or x.data.itemsize < 8:
        return None
    flat = x.data.ravel()
    if x.data.dtype != object:
        flat = flat[(flat > 2**53) | (flat < -(2**53))]
    wholes = (each for each in flat.tolist() if type(each) is int)
    return next((n for n in wholes if n.bit_length() > 1023 or float(n) != n), None)


def fits_doubles(x: Tensor) -> bool:
    return _unheld(x) is None


def as_floats(x: Tensor) -> Tensor:
    """Integers become f64, for the strategies and studies that add floats."""
    if x.type in LONG_NAMES:
        return x
    if (whole := _unheld(x)) is not None:
        shown = whole if whole.bit_length() < 200 else f"of {whole.bit_length()} bits"
        raise ValueError(
            f"a float64 cannot hold the integer {shown}, which only an exact reduction takes; "
            "to round it, use float() or .astype(float)"
        )
    return Tensor(doubles_of(x), "f64")


def floats_of(x: Any) -> Tensor:
    return as_floats(numbers_of(x))


def check_factors(x: Tensor, y: Tensor) -> None:
    """Those of a dot product. Integers go with any type."""
    if x.type != y.type and x.type in LONG_NAMES and y.type in LONG_NAMES:
        raise TypeError(f"x is {x.type} and y is {y.type}; convert one of them first")
    if x.data.shape != y.data.shape:
        raise ValueError(f"x has shape {x.data.shape} and y has {y.data.shape}; they must be equal")


def factors_as_floats(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Both as f64, where one holds integers."""
    first, second = (Tensor(doubles_of(as_floats(each)), "f64") for each in (x, y))
    return first, second


@default_environment()
def doubles_of(x: Tensor) -> Array:
    """The values as float64."""
    if x.type in ("bf16", "bfloat16"):
        return np.asarray(x.data.astype(np.uint32) << np.uint32(16)).view(np.float32).astype(float)
    return x.data.astype(np.float64, copy=False)
