"""Matrix products."""

from typing import Any

import numpy as np

from . import _native, _sums
from ._arrays import HELD_IN, LONG_NAMES, Array, Tensor, as_floats, doubles_of, numbers_of
from ._models import warn_of
from ._question import Backend, Conditions, check_strategy, question, with_threads


def _beside(first: Tensor, operand: Any) -> Tensor:
    """A number of Python's has no type, and takes that of the first factor if it loses nothing."""
    if type(operand) in (int, float) and first.type in LONG_NAMES:
        rounded = np.asarray(_sums.sum([operand], round_to=first.type))
        if rounded.item() == operand:
            bits = (
                (rounded.view(np.uint32) >> 16).astype(np.uint16)
                if first.type == "bf16"
                else rounded
            )
            return Tensor(np.asarray(bits), first.type)
    return numbers_of(operand)


def in_one_type(named: dict[str, Any]) -> list[Tensor]:
    """The operands of a matrix product. If any holds integers, all become f64."""
    first, *others = named.values()
    found = [numbers_of(first)]
    found += [_beside(found[0], each) for each in others]
    types = {name: x.type for name, x in zip(named, found, strict=True) if x.type in LONG_NAMES}
    if len(set(types.values())) > 1:
        kinds = " and ".join(f"{name} is {kind}" for name, kind in types.items())
        raise TypeError(f"{kinds}; convert them to one type first")
    if len(types) == len(found):
        return found
    return [Tensor(doubles_of(as_floats(each)), "f64") for each in found]


def _by_elements(x: Array) -> Array:
    """A field of a structured array can step by part of an element."""
    return x.copy() if any(stride % x.itemsize for stride in x.strides) else x


def matmul(
    a: Any,
    b: Any,
    strategy: str = "exact",
    threads: int = 1,
    *,
    bias: Any = None,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """`a @ b + bias`, with the shapes and the broadcasting of `numpy.matmul`.

    With `exact` each entry is the true value, rounded once. With `fused` it is one chain of fused
    multiply-adds that starts from the bias, at the speed of a BLAS. Either way an entry's bits
    depend on its row and its column alone. Any other strategy is simulated, and slow.

    Args:
        a, b: Arrays of one type, with any strides. Integers are taken as float64.
        bias: Of that type too, or a number that it holds. It is broadcast to the result's shape.

    The other arguments, and the type of the result, are as for `sum`.

    >>> matmul([[1e100, 1.0, -1e100]], [[1.0], [1.0], [1.0]]).tolist()
    [[1.0]]
    """
    check_strategy(strategy)
    operands = in_one_type({"a": a, "b": b} | ({} if bias is None else {"bias": bias}))
    left, right, *rest = (_by_elements(each.data) for each in operands)
    dtype = operands[0].type
    asked = question(
        (strategy,),
        "matmul",
        accumulate=accumulate,
        round_to=round_to,
        at=with_threads(at, threads),
        backend=backend,
    )
    result = _native.result_type(dtype, asked)
    shape = _native.product_shape(left.shape, right.shape)
    out: Array = np.empty(shape, np.uint16 if result == "bf16" else HELD_IN[result])
    if doubt := _native.write_product(left, right, rest[0] if rest else None, dtype, asked, out):
        warn_of(strategy, doubt)
    if result == "bf16":
        out = np.asarray(np.left_shift(out, 16, dtype=np.uint32)).view(np.float32)
    return out[()]
