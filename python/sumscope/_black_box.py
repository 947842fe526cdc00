"""A function under probing, and the inputs that it is given."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._arrays import LONG_NAMES, Array, doubles_of, tensor_of
from ._layout import aligned_empty
from ._tree import rounded


class Scale(NamedTuple):
    """The powers of two that the experiments use."""

    top: int
    unit: int
    widest_trial: tuple[int, int]


# A function may cast its input to a narrower type, so each type also tries the later ones.
_SCALES = {
    "f64": Scale(1000, 0, (-60, 60)),
    "f32": Scale(126, 0, (-60, 60)),
    "f16": Scale(15, -24, (-14, 7)),
}


def stored(values: Array, dtype: str) -> Array:
    """`values`, which the type must hold, as a `Tensor` keeps them."""
    if dtype == "bf16":
        return np.asarray(values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(LONG_NAMES[dtype])


def _handing_over(buffer: Array, dtype: str, array: str) -> Callable[[], Any]:
    if array == "torch":
        torch = importlib.import_module("torch")
        tensor = torch.from_numpy(buffer.view(np.int16) if dtype == "bf16" else buffer)
        tensor = tensor.view(getattr(torch, LONG_NAMES[dtype]))
        return lambda: tensor
    if array == "list":
        if dtype == "bf16":
            return lambda: (buffer.astype(np.uint32) << 16).view(np.float32).tolist()
        return buffer.tolist
    if dtype == "bf16":
        try:
            buffer = buffer.view(importlib.import_module("ml_dtypes").bfloat16)
        except ImportError:
            raise ValueError(
                "NumPy has no bfloat16: install ml_dtypes, or pass array='torch'"
            ) from None
    if array == "jax":
        as_jax = importlib.import_module("jax.numpy").array
        return lambda: as_jax(buffer)
    return lambda: buffer


class BlackBox:
    """Calls `f` on one buffer, so that its address cannot change the order."""

    def __init__(self, f: Callable[[Any], Any], n: int, dtype: str, array: str) -> None:
        self.n = n
        self.dtype = dtype
        self.calls = 0
        self._f = f
        self._buffer = aligned_empty(n, self.element(0).dtype)
        self._argument = _handing_over(self._buffer, dtype, array)
        self.scale = self._find_scale()

    @property
    def sees_only_f16(self) -> bool:
        """Whether the inputs span so few bits that f64 holds their sums."""
        return self.scale == _SCALES["f16"]

    def element(self, value: float) -> Array:
        return stored(np.array(value, float), self.dtype)

    def __call__(self, x: Array) -> float:
        # Afresh each time, since `f` may sort or scan its argument in place.
        self._buffer[:] = x
        self.calls += 1
        result = self._f(self._argument())
        if isinstance(result, float | np.floating):
            return float(result)
        found = tensor_of(result)
        if found.data.size != 1:
            raise ValueError(f"f must return one number, and returned {found.data.size}")
        return float(doubles_of(found).item())

    def zeros(self) -> Array:
        return np.zeros_like(self._buffer)

    def sparse(self, terms: Mapping[int, float]) -> float:
        """The result for zeros with these terms among them."""
        x = self.zeros()
        x[list(terms)] = stored(np.array(list(terms.values())), self.dtype)
        return self(x)

    def _find_scale(self) -> Scale:
        for place in (0, self.n // 2, self.n - 1):
            for term in (1.0, -2.0):
                if (found := self.sparse({place: term})) != term:
                    raise ValueError(
                        f"f is not a sum: for {term} at index {place} among zeros, it gave {found}"
                    )
        names = list(_SCALES)
        for name in names[names.index("f32" if self.dtype == "bf16" else self.dtype) :]:
            large = 1.5 * 2.0 ** _SCALES[name].top
            if self.sparse({0: large}) == large:
                break
        return _SCALES[name]

    def trials(self, count: int, random: np.random.Generator) -> Array:
        """Rows of float64 that the input type holds.

        Most are pairs that cancel, around a few small terms. What is left of those is nearly all
        rounding error, so a change of order shows even in a 16-bit result or a wide accumulator.
        """
        low, high = self.scale.widest_trial
        rows = random.standard_normal((count, self.n))
        pairs = (self.n - 1) // 2
        for index, row in enumerate(rows):
            reach = (1, 0.25, 0, 0.5, 0.1, 1)[index % 6]
            if reach == 0:
                continue
            least, most = round(low * reach), round(high * reach)
            exponents = random.integers(least, most + 1, pairs)
            exponents[0] = most
            # So that the sums of a long input stay within float16.
            if high < 15:
                exponents[64:] = np.minimum(exponents[64:], 2)
            row[:pairs] = np.ldexp(row[:pairs], exponents)
            row[pairs : 2 * pairs] = -row[:pairs]
            row[2 * pairs :] *= 2.0**least
            random.shuffle(row)
        return rounded(rows, self.dtype).astype(float)
