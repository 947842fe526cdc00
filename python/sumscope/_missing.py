"""Missing values: a mask in Python, and for the kernels a NaN with a payload of its own, a gap."""

from typing import Literal, TypeAlias

import numpy as np

from . import _native
from ._arrays import LONG_NAMES, Array, Tensor
from ._notes import MissingValuesWarning, warn

Mask: TypeAlias = Array | None
"""True where a value is missing. None if none is."""
Skip: TypeAlias = Literal["nothing", "gaps", "nans"]


def either(a: Mask, b: Mask) -> Mask:
    return b if a is None else a if b is None else a | b


def count_of(missing: Mask) -> int:
    return 0 if missing is None else int(np.count_nonzero(missing))


def tell_of(count: int) -> None:
    if count:
        warn(MissingValuesWarning(count))


def nans_of(x: Tensor) -> Mask:
    if x.type == "integers":
        return None
    found = np.asarray((x.data & 0x7FFF) > 0x7F80 if x.type == "bf16" else x.data != x.data, bool)
    return found if found.any() else None


def with_zeros(x: Tensor, missing: Mask) -> Tensor:
    if missing is None:
        return x
    data = x.data.copy(order="K")
    data[missing] = 0
    return Tensor(data, x.type)


def with_gaps(x: Tensor, missing: Mask) -> Tensor:
    """For floats."""
    if missing is None:
        return x
    bits = x.data.view(f"u{x.data.itemsize}").copy(order="K")
    gap = bits.dtype.type(_native.gap_bits(x.type))
    bits[bits == gap] = gap ^ bits.dtype.type(1)  # a NaN of the user's stays a value
    bits[missing] = gap
    return Tensor(bits.view(x.data.dtype), x.type)


def kernel_skips_nans(x: Tensor, strategy: str) -> bool:
    """Whether `skipna` needs neither a mask nor a copy."""
    return strategy == "exact" and x.type in LONG_NAMES


def skip_rule(missing: Mask, nans: bool) -> Skip:
    return "nans" if nans else "nothing" if missing is None else "gaps"
