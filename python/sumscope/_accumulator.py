"""An exact sum that is built in pieces."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Tensor, float_type, numbers_and_nulls
from ._environment import default_environment
from ._integers import digits_of, is_whole, split, whole_sums
from ._layout import in_memory_order, pieces
from ._missing import count_of, tell_of
from ._question import thread_count


def exact_total(data: Array, dtype: str, threads: int) -> _native.Accumulator:
    """For any strides, in bounded memory."""
    total = _native.Accumulator()
    count = thread_count(threads)
    for piece in pieces(in_memory_order(data)):
        total.add(piece, dtype, count)
    return total


def _whole_total(data: Array) -> _native.Accumulator:
    total, value = _native.Accumulator(), int(whole_sums(data, tuple(range(data.ndim))))
    total.add_integers(value < 0, digits_of(value), data.size)
    return total


def _total_of(x: Any, threads: int) -> tuple[_native.Accumulator, bool]:
    """Also whether there are floats in it."""
    seen, missing = numbers_and_nulls(x)
    if missing is not None:
        tell_of(count_of(missing))
        seen = Tensor(seen.data[~missing], seen.type)
    if is_whole(seen):
        return _whole_total(seen.data), False
    if seen.type != "mixed":
        return exact_total(*seen, threads), seen.data.size > 0
    wholes, floats = split(seen)
    total = _whole_total(wholes)
    total.merge(exact_total(floats, "f64", threads))
    return total, floats.size > 0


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
    __slots__ = ("_has_floats", "_total")
    # NumPy would otherwise take `array + accumulator` for itself.
    __array_ufunc__ = None

    def __init__(self, x: Any = None) -> None:
        """Starts empty, or with the elements of `x`."""
        self._total = _native.Accumulator()
        self._has_floats = False
        if x is not None:
            self.add(x)

    def add(self, x: Any, *, threads: int = 1) -> "ExactAccumulator":
        """Adds a number, or every element of an array or a list but nulls. Returns `self`."""
        part, has_floats = _total_of(x, threads)
        if has_floats:
            self._has_floats = True
        self._total.merge(part)
        return self

    def remove(self, x: Any, *, threads: int = 1) -> "ExactAccumulator":
        """Takes back terms that were added, infinities and NaNs too. Returns `self`.

        Raises `ValueError`, and changes nothing, where they plainly were not added. An infinity or
        a NaN that came through `from_bytes`, a pickle or a copy cannot be taken back.

        >>> float(ExactAccumulator([1e100, float("inf"), 1.0]).remove([float("inf"), 1e100]))
        1.0
        """
        part, has_floats = _total_of(x, threads)
        self._total.remove(part)
        if has_floats or not self.count:
            self._has_floats = self.count > 0
        return self

    def merge(self, other: "ExactAccumulator") -> "ExactAccumulator":
        """Adds the terms of `other`, which is left as it was. Returns `self`."""
        if not isinstance(other, ExactAccumulator):
            raise TypeError(f"merge takes an ExactAccumulator, not {type(other).__name__}; see add")
        if other._has_floats:
            self._has_floats = True
        self._total.merge(other._total)
        return self

    @property
    def count(self) -> int:
        """The number of terms."""
        return self._total.count()

    def sum(self, round_to: object = None) -> Any:
        """The sum: an `int` if only integers were added, and otherwise rounded once to f64.

        With `round_to` it is rounded to that. A `bf16` comes in the float32 that holds it.
        """
        if round_to is None and self._is_whole():
            return int(self)
        return self._rounded("f64" if round_to is None else round_to, mean=False)

    def mean(self, round_to: object = "f64") -> np.floating[Any]:
        """The sum over the count, rounded once. NaN if there are no terms."""
        return self._rounded(round_to, mean=True)

    def to_bytes(self) -> bytes:
        """The C++ library's serialised form, which any later release reads on any machine."""
        return self._total.save()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ExactAccumulator":
        """Raises `ValueError`, naming the fault, for bytes that `to_bytes` did not write.

        The bytes do not say whether the terms were integers: `int()` gives such a sum in full.
        """
        restored = cls()
        restored._total.load(bytes(memoryview(data)))
        restored._has_floats = restored.count > 0
        return restored

    def _is_whole(self) -> bool:
        return self.count > 0 and not self._has_floats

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
        return float(self.sum("f64"))

    def __int__(self) -> int:
        if not self._total.is_finite():
            return int(float(self))
        negative, digits = self._total.whole_part()
        size = sum(digit << 32 * place for place, digit in enumerate(digits))
        return -size if negative else size

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),), "integers" if self._is_whole() else None

    def __setstate__(self, terms: str) -> None:
        self._has_floats = terms != "integers"

    @default_environment()
    def __repr__(self) -> str:
        total = int(self) if self._is_whole() else float(self)
        return f"<ExactAccumulator: count {self.count}, sum {total!r}>"
