"""Digests and layouts of PyTorch's tensors, on any device."""

from collections.abc import Iterable
from typing import Any

import torch

from .. import _native
from .trace import UNKNOWN

_ALIGNMENT = 64  # the widest vector, and what PyTorch's allocator gives
_TYPE_NAMES: dict[Any, str] = {}
_PLAIN = torch.Tensor.__torch_dispatch__
_address_of = torch._C.TensorBase.data_ptr  # The method of `Tensor` is hooked.


def tensors_in(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


def text_digest(text: str) -> str:
    return f"{_native.text_digest(text.encode(errors='backslashreplace')):x}"


def type_name(dtype: Any) -> str:
    return _TYPE_NAMES.get(dtype) or _TYPE_NAMES.setdefault(dtype, str(dtype).partition(".")[2])


def is_dense(x: Any) -> bool:
    return x.layout is torch.strided and not x.is_nested and not x.is_quantized


def parts_of(x: Any) -> list[Any]:
    """The dense tensors that hold one that is not. The values come first."""
    if x.is_nested:
        return [x.values(), x._nested_tensor_size()]
    if x.is_quantized:
        return [x.dequantize()]
    if x.layout is torch.sparse_coo:
        return [x._values(), x._indices()]
    if x.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [x.values(), x.crow_indices(), x.col_indices()]
    if x.layout in (torch.sparse_csc, torch.sparse_bsc):
        return [x.values(), x.ccol_indices(), x.row_indices()]
    return [x.to_dense()]


def digest_of(x: Any) -> str:
    """Of the type, the shape and the values' bits, whatever the layout and the device."""
    if type(x).__torch_dispatch__ is not _PLAIN:
        return UNKNOWN
    if not is_dense(x):
        return text_digest(" ".join(map(digest_of, parts_of(x))))
    if not x.is_cpu:
        if x.is_meta:
            return text_digest(f"{x.dtype} {x.shape}")
        x = x.cpu()
    if x.is_conj() or x.is_neg() or x._is_zerotensor():
        x = x.clone()
    address = _address_of(x)
    if not address and x.numel():
        return UNKNOWN
    bits = _native.strided_digest(
        address, x.shape, x.stride(), x.element_size(), type_name(x.dtype)
    )
    return f"{bits:x}"


def form_of(x: Any) -> tuple[Any, ...]:
    device = "cpu" if x.is_cpu else x.device.type
    if is_dense(x) and type(x).__torch_dispatch__ is _PLAIN:
        return type_name(x.dtype), x.shape, x.stride(), _address_of(x) % _ALIGNMENT, device
    return type_name(x.dtype), () if x.is_nested else x.shape, None, 0, device


def copy_of(x: Any) -> Any:
    """In the host's memory, and with no more of it than the values take."""
    x = x.detach()
    if not is_dense(x):
        return x.to("cpu", copy=True)
    return torch.empty(x.shape, dtype=x.dtype, device="cpu").copy_(x)


def placed(values: Any, form: Any) -> Any:
    """A copy with the strides, alignment and device of `form`."""
    _, shape, strides, offset, device = form
    if strides is None or not values.numel():
        return values.to(device, copy=True)
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    start = offset // values.element_size()
    room = torch.zeros(start + span, dtype=values.dtype, device=device)
    copy = room.as_strided(shape, strides, start)
    # A broadcast axis has one place for all its elements.
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    copy[distinct] = values[distinct]
    return copy
