"""An exact sum that is built in pieces."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, float_type, floats_of, in_memory_order, pieces
from ._question import thread_count


def exact_total(data: Array, dtype: str, threads: int) -> _native.Accumulator:
    """For any strides, in bounded memory."""
    total = _native.Accumulator()
    count = thread_count(threads)
    for piece in pieces(in_memory_order(data)):
        total.add(piece, dtype, count)
    return total


class ExactAccumulator:
    """The exact sum of any mix of types, and the number of terms.

    The order of `add` and `merge` calls never shows in a result or in the bytes. It can be pickled
    and copied, and several threads may add to one at once.

    >>> total = ExactAccumulator([1e100, 1.0]) + ExactAccumulator([-1e100])
    >>> float(total), total.count
    (1.0, 3)
    """

    # Pickles name the class by this, and must outlive any change to the private modules.
    __module__ = "sumscope"
    __slots__ = ("_total",)
    # NumPy would otherwise take `array + accumulator` for itself.
    __array_ufunc__ = None

    def __init__(self, x: Any = None) -> None:
        """Starts empty, or with the elements of `x`."""
        self._total = _native.Accumulator()
        if x is not None:
            self.add(x)

    def add(self, x: Any, *, threads: int = 1) -> "ExactAccumulator":
        """Adds a number, or every element of an array or a list. Returns `self`."""
        self._total.merge(exact_total(*floats_of(x), threads))
        return self

    def merge(self, other: "ExactAccumulator") -> "ExactAccumulator":
        """Adds the terms of `other`, which is left as it was. Returns `self`."""
        if not isinstance(other, ExactAccumulator):
            raise TypeError(f"merge takes an ExactAccumulator, not {type(other).__name__}; see add")
        self._total.merge(other._total)
        return self

    @property
    def count(self) -> int:
        """The number of terms."""
        return self._total.count()

    def sum(self, round_to: object = "f64") -> np.floating[Any]:
        """The sum, rounded once. A `bf16` comes in the float32 that holds it."""
        return self._rounded(round_to, mean=False)

    def mean(self, round_to: object = "f64") -> np.floating[Any]:
        """The sum over the count, rounded once. NaN if there are no terms."""
        return self._rounded(round_to, mean=True)

    def to_bytes(self) -> bytes:
        """The C++ library's serialised form, which any later release reads on any machine."""
        return self._total.save()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ExactAccumulator":
        """Raises `ValueError`, naming the fault, for bytes that `to_bytes` did not write."""
        restored = cls()
        restored._total.load(bytes(memoryview(data)))
        return restored

    def _rounded(self, round_to: object, *, mean: bool) -> np.floating[Any]:
        value: np.floating[Any] = np.frombuffer(*self._total.round(float_type(round_to), mean))[0]
        return value

    def __add__(self, other: "ExactAccumulator") -> "ExactAccumulator":
        if not isinstance(other, ExactAccumulator):
            return NotImplemented
        return type(self)().merge(self).merge(other)

    def __iadd__(self, other: "ExactAccumulator") -> "ExactAccumulator":
        return self.merge(other) if isinstance(other, ExactAccumulator) else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ExactAccumulator):
            return NotImplemented
        return self.to_bytes() == other.to_bytes()

    def __float__(self) -> float:
        return float(self.sum())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<ExactAccumulator: count {self.count}, sum {float(self)!r}>"
