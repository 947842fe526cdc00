"""The same values in other places and layouts, and under other thread counts."""

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import threadpoolctl

from ._arrays import Array, Tensor, tensor_of
from ._containers import library_of
from ._layout import aligned_empty


class Placer:
    """Makes fresh copies of an array, in its own library and on its own device."""

    def __init__(self, x: Any) -> None:
        self.library = library_of(x) or "numpy"
        if self.library == "paddle":
            raise TypeError("pass x.numpy(), and have f call paddle.to_tensor on it")
        self.seen = tensor_of(x)
        self._wants_gradient = self.library == "torch" and x.requires_grad
        if self.library == "torch":
            x = x.detach()
        elif self.library == "numpy":
            if self.seen.type == "object":
                raise TypeError("x must be an array of one type that holds all its values")
            keeps_type = isinstance(getattr(x, "dtype", None), np.dtype)
            x = np.asarray(x) if keeps_type else self.seen.data
        self.x = x

    def _flat(self, count: int, offset: int, like: Any) -> Any:
        if self.library == "numpy":
            return aligned_empty(count, like.dtype, offset)
        size = like.element_size()
        room = like.new_zeros(count + offset + 256 // size)
        start = -room.data_ptr() % 256 // size + offset
        return room[start : start + count]

    def _filled(self, copy: Any, x: Any) -> Any:
        copy[...] = x
        return copy.requires_grad_() if self._wants_gradient else copy

    def packed(self, x: Any, offset: int = 0) -> Any:
        """In C order, `offset` elements past a 256-byte boundary. JAX places its own."""
        if self.library == "jax":
            return x.copy()
        copy = self._flat(math.prod(x.shape), offset, x).reshape(x.shape)
        return self._filled(copy, x)

    def with_values(self, values: Any) -> Any:
        return self._filled(self._zeros(tuple(self.x.shape)), values)

    def _orders(self) -> dict[str, list[int]]:
        """Orders of the axes in memory, outermost first, that differ from C's and each other."""
        shape = self.x.shape
        axes = list(range(len(shape)))
        orders = {"contiguous": axes, "column-major": axes[::-1]}
        if name := {4: "channels_last", 5: "channels_last_3d"}.get(len(axes)):
            orders[name] = [0, *axes[2:], 1]
        if self.library != "jax":
            strides = self.x.stride() if self.library == "torch" else self.x.strides
            orders["the order of x"] = sorted(axes, key=lambda axis: -abs(strides[axis]))
        names: dict[tuple[int, ...], str] = {}
        for name, order in orders.items():
            names.setdefault(tuple(axis for axis in order if shape[axis] > 1), name)
        return {name: orders[name] for name in names.values() if name != "contiguous"}

    @property
    def is_contiguous(self) -> bool:
        if self.library == "torch":
            return bool(self.x.is_contiguous())
        return self.library == "jax" or bool(self.x.flags.c_contiguous)

    def layouts(self) -> list[str]:
        """Those that the library and the shape have."""
        wide = sum(size > 1 for size in self.x.shape)
        least = {"strided": 1, "padded rows": 2}
        least |= {"reversed": 1} if self.library == "numpy" else {}
        return [*self._orders(), *(layout for layout, axes in least.items() if wide >= axes)]

    def laid_out(self, layout: str) -> Any:
        x, shape = self.x, tuple(self.x.shape)
        if order := self._orders().get(layout):
            copy = self._zeros(tuple(shape[axis] for axis in order))
            axes = np.argsort(order).tolist()
            copy = copy.permute(axes) if self.library == "torch" else copy.transpose(axes)
        elif layout == "strided":
            copy = self._zeros((*shape, 2))[..., 0]
        elif layout == "padded rows":
            copy = self._zeros((*shape[:-1], shape[-1] + 1))[..., :-1]
        else:
            copy = np.flip(self._zeros(shape))
        return self._filled(copy, x)

    def _zeros(self, shape: tuple[int, ...]) -> Any:
        return self._flat(math.prod(shape), 0, self.x).reshape(shape)

    def with_bits(self, bits: Array) -> Any:
        """An array like `x`, from unsigned integers of the same size."""
        if self.library == "torch":
            signed = sys.modules["torch"].from_numpy(bits.view(f"i{bits.itemsize}"))
            return self.packed(signed.view(self.x.dtype).to(self.x.device))
        values = bits.view(self.x.dtype.newbyteorder("="))
        if self.library == "jax":
            return sys.modules["jax"].device_put(values, self.x.sharding)
        return self.packed(values)


def bits_of(x: Tensor) -> Array:
    return x.data.view(f"u{x.data.itemsize}")


def thread_pools() -> list[tuple[str, int]]:
    """Those in this process whose size can be set, with their sizes."""
    found = {(p["internal_api"], p["num_threads"]) for p in threadpoolctl.threadpool_info()}
    if torch := sys.modules.get("torch"):
        found.add(("torch", torch.get_num_threads()))
    return sorted(found)


@contextlib.contextmanager
def on_threads(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # PyTorch reads its count from OpenMP, so it is asked first and restored last.
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.enter_context(threadpoolctl.threadpool_limits(count))
        if torch:
            torch.set_num_threads(count)
        yield
