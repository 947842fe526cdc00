"""From any library's array to a NumPy view of the same bits. No framework is imported here."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

Array: TypeAlias = NDArray[Any]

SHORT_NAMES = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
LONG_NAMES = {short: long for long, short in SHORT_NAMES.items()}
PRECISION = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}

_NATIVE = {np.dtype(np.float16): "f16", np.dtype(np.float32): "f32", np.dtype(np.float64): "f64"}
_PIECE = 1 << 18
_SCALARS = (int, float, str, np.generic)


class Tensor(NamedTuple):
    """An array, and the name of its type. A type that NumPy lacks is held as unsigned integers."""

    data: Array
    type: str


def library_of(x: object) -> str | None:
    """`torch`, `jax` or `paddle`, if `x` is one of its arrays."""
    for library, name in (("torch", "Tensor"), ("jax", "Array"), ("paddle", "Tensor")):
        if isinstance(x, getattr(sys.modules.get(library), name, ())):
            return library
    return None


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
    x = x.detach().cpu().resolve_conj().resolve_neg()
    name = type_name(x.dtype)
    if name.startswith(("bfloat", "float8", "float4")):
        bits = x.view(torch.int16 if x.element_size() == 2 else torch.uint8).numpy()
        return Tensor(bits.view(f"u{bits.itemsize}"), name)
    return Tensor(x.numpy(), name)


def _from_numpy(x: Array) -> Tensor:
    name = x.dtype.name
    if not x.dtype.isnative:
        x = x.byteswap().view(x.dtype.newbyteorder("="))
    if x.dtype.type.__module__.startswith("ml_dtypes"):
        x = x.view(f"u{x.itemsize}")
    return Tensor(x if x.flags.aligned else x.copy(), name)


def _exact_doubles(items: Array) -> Array:
    for item in items.flat:
        if isinstance(item, float):
            continue
        if not isinstance(item, int | np.integer | np.bool_ | np.float16 | np.float32):
            raise TypeError(f"expected floats, and found {item!r} of type {type(item).__name__}")
        whole = int(item) if isinstance(item, int | np.integer) else 0
        if whole.bit_length() > 1023 or float(whole) != whole:
            raise ValueError(
                f"a float64 cannot hold the integer {whole}; apply float() to it to round it"
            )
    return items.astype(np.float64)


def _arrays_among(items: Sequence[Any], depth: int = 0) -> Iterator[Any]:
    if depth > 64:
        raise ValueError("the lists are nested more than 64 deep")
    if all(issubclass(kind, _SCALARS) for kind in set(map(type, items))):
        return
    for item in items:
        if isinstance(item, _SCALARS):
            continue
        if is_array(item) or _has_buffer(item):
            yield item
        elif isinstance(item, Sequence):
            yield from _arrays_among(item, depth + 1)


def _from_list(items: list[Any], floats_only: bool) -> Array:
    if floats := _native.packed_floats(items):
        return np.frombuffer(floats)
    # NumPy would drop a mask, or convert integers, where the array alone is refused.
    for array in _arrays_among(items):
        (floats_of if floats_only else tensor_of)(array)
    x = np.asarray(items)
    # NumPy rounds a large integer without a word if there is a float beside it.
    if x.dtype.kind in "iub" or x.dtype == np.float64:
        doubles = x.astype(np.float64, copy=False)
        large = np.abs(doubles) >= 2.0**53
        if large.any():
            _exact_doubles(np.array(items, dtype=object)[large])
        return doubles
    return _exact_doubles(x) if x.dtype.kind == "O" else x


def _stacked(tensors: Any) -> Any:
    if len({getattr(t, "dtype", None) for t in tensors}) > 1:
        raise TypeError("the tensors in a list must all have one type")
    return sys.modules["torch"].stack(list(tensors))


def is_array(x: object) -> bool:
    return hasattr(x, "__array__") or hasattr(x, "__dlpack__")


def tensor_of(x: Any, *, floats_only: bool = False) -> Tensor:
    """`x` in its own type, in native byte order and aligned; a view wherever that can be."""
    if isinstance(x, str | bytes | bytearray | Mapping) or x is None:
        raise TypeError(f"expected an array or a list of numbers, not {type(x).__name__}")
    if isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError("the mask would be ignored; pass x.compressed() or x.filled(0)")
    if isinstance(x, int):
        x = _exact_doubles(np.array(x, dtype=object))
    elif isinstance(x, Iterable) and not is_array(x) and not _has_buffer(x):
        items = x if type(x) is list else list(x)
        of_tensors = items and library_of(items[0]) == "torch"
        x = _stacked(items) if of_tensors else _from_list(items, floats_only)
    # A Keras variable on PyTorch cannot hand bfloat16 to NumPy itself.
    if type(x).__module__.startswith("keras") and hasattr(x, "value"):
        x = x.value
    library = library_of(x)
    if library == "torch":
        return _from_torch(x)
    if library == "paddle":
        # Its bfloat16 arrives as uint16.
        return Tensor(
            x.numpy(), type_name(x.dtype).replace("fp", "float").replace("bf16", "bfloat16")
        )
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        x = np.from_dlpack(x)
    return _from_numpy(np.asarray(x))


def _has_buffer(x: Any) -> bool:
    try:
        memoryview(x).release()
    except TypeError:
        return False
    return True


def floats_of(x: Any) -> Tensor:
    """As `tensor_of`, with the type as `f16`, `bf16`, `f32` or `f64`. Any other is refused."""
    if type(x) is np.ndarray and (known := _NATIVE.get(x.dtype)) and x.flags.aligned:
        return Tensor(x, known)
    data, name = tensor_of(x, floats_only=True)
    if name in SHORT_NAMES:
        return Tensor(data, SHORT_NAMES[name])
    if name.startswith("complex"):
        remedy = "pass x.real and x.imag one at a time"
    elif name.startswith("void"):
        remedy = "pass one field, or for untagged bfloat16, x.view(ml_dtypes.bfloat16)"
    else:
        remedy = "convert it first, as with x.astype('float64') or x.double()"
    raise TypeError(f"sumscope takes f16, bf16, f32 and f64, and never converts {name}: {remedy}")


def factor_of(y: Any, x: Tensor) -> Array:
    """The other factor of a dot product with `x`."""
    data, dtype = floats_of(y)
    if dtype != x.type:
        raise TypeError(f"x is {x.type} and y is {dtype}; convert one of them first")
    if data.shape != x.data.shape:
        raise ValueError(f"x has shape {x.data.shape} and y has {data.shape}; they must be equal")
    return data


def packed(x: Array) -> Array:
    """In C order, with the same shape."""
    return x if x.flags.c_contiguous else x.copy(order="C")


def pieces(x: Array) -> Iterator[Array]:
    """The elements in C order, as packed arrays. Copies are small."""
    if x.flags.c_contiguous or x.size <= _PIECE:
        yield packed(x)
    elif len(x) == 1:
        yield from pieces(x[0])
    else:
        step = max(1, _PIECE * len(x) // x.size)
        for first in range(0, len(x), step):
            yield from pieces(x[first : first + step])


def axes_in_memory(x: Array) -> list[int]:
    """The outermost first. An axis that takes no step through memory keeps its place."""
    stepping = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.strides[axis]]
    ordered = iter(sorted(stepping, key=lambda axis: -abs(x.strides[axis])))
    return [next(ordered) if axis in stepping else axis for axis in range(x.ndim)]


def in_memory_order(x: Array) -> Array:
    """The same elements, turned so that a transposed or reversed array is packed."""
    if x.flags.c_contiguous:
        return x
    x = x[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in x.strides)]
    return x.transpose(sorted(range(x.ndim), key=lambda axis: -x.strides[axis]))


def doubles_of(x: Tensor) -> Array:
    """The values as float64."""
    if x.type in ("bf16", "bfloat16"):
        return np.asarray(x.data.astype(np.uint32) << np.uint32(16)).view(np.float32).astype(float)
    return x.data.astype(np.float64)


def aligned_empty(count: int, dtype: Any, offset: int = 0) -> Array:
    """Memory that starts `offset` elements past a 256-byte boundary."""
    size = np.dtype(dtype).itemsize
    raw = np.zeros((count + offset) * size + 256, np.uint8)
    start = -raw.ctypes.data % 256 + offset * size
    return np.asarray(raw[start : start + count * size].view(dtype))
