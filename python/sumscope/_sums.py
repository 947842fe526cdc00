"""The reductions."""

import math
from typing import Any

import numpy as np

from . import _native
from ._accumulator import exact_total
from ._arrays import (
    LONG_NAMES,
    Array,
    Tensor,
    as_floats,
    check_factors,
    default_accumulator,
    factors_as_floats,
    float_type,
    numbers_and_nulls,
)
from ._integers import (
    is_whole,
    needs_integers,
    reduce_exactly,
    signs_of,
    whole_sums,
    with_special_values,
)
from ._layout import in_memory_order, packed
from ._missing import (
    Mask,
    Skip,
    count_of,
    either,
    kernel_skips_nans,
    nans_of,
    skip_rule,
    tell_of,
    with_gaps,
    with_zeros,
)
from ._models import SKIPPED_VALUES, follows_memory, is_model, needs_copy, warn_of, warn_of_doubt
from ._question import (
    OPERATIONS,
    Backend,
    Conditions,
    Operation,
    check_strategy,
    question,
    with_threads,
)
from ._slices import Axis, axes_of, shape_after, slices_in_c_order, slices_of

_PLAIN = ("exact", 1, False, False, "auto")


def run(slices: Array, dtype: str, asked: _native.Question, skip: Skip = "nothing") -> Array:
    """One result for each slice along the middle axis of three."""
    return np.frombuffer(*_native.reduce(slices, dtype, asked, skip))


def _reduce(
    name: str,
    x: Any,
    y: Any,
    strategy: str,
    axis: Axis,
    threads: int,
    keepdims: bool,
    skipna: bool,
    accumulate: object,
    round_to: object,
    at: Conditions,
    backend: Backend,
    ddof: int = 0,
) -> Any:
    check_strategy(strategy)
    op = OPERATIONS[name]
    if (
        type(x) is np.ndarray
        and op.terms == "values"
        and axis is None
        and accumulate is round_to is at is None
        and type(threads) is int
        and (strategy, threads, keepdims, skipna, backend) == _PLAIN
        and (found := _native.plain_result(x, op.is_mean))
    ):
        return np.frombuffer(found, x.dtype)[0]
    seen, missing = numbers_and_nulls(x)
    other, lacking = numbers_and_nulls(y) if op.takes_two else (None, None)
    asked = question(
        (strategy,),
        name,
        ddof=ddof,
        accumulate=accumulate,
        round_to=round_to,
        at=with_threads(at, threads),
        backend=backend,
    )
    any_order = strategy == "exact"
    if other:
        check_factors(seen, other)
        missing = either(missing, lacking)
    nans = skipna and op.takes_groups and kernel_skips_nans(seen, strategy)
    if not skipna:
        tell_of(count_of(missing))
    elif not nans:
        missing = either(either(missing, nans_of(seen)), nans_of(other) if other else None)
    if seen.type not in LONG_NAMES or (other and other.type not in LONG_NAMES):
        seen, other = with_zeros(seen, missing), with_zeros(other, missing) if other else None
        if any_order and needs_integers(op, seen, other):
            result = accumulate if round_to is None else round_to
            return _with_integers(op, seen, other, missing, axis, keepdims, ddof, result, asked)
        seen, other = factors_as_floats(seen, other) if other else (as_floats(seen), None)
    data, dtype = with_gaps(seen, missing)
    skip = skip_rule(missing, nans)
    model = not any_order and is_model(strategy)
    if not op.takes_two and axis is None and not keepdims and not model:
        data = in_memory_order(data) if any_order else data
        plain = any_order and op.terms == "values" and at is None and backend == "auto"
        if plain and skip == "nothing" and not data.flags.c_contiguous:
            result = accumulate if round_to is None else round_to
            return _exact_in_pieces(op, data, dtype, threads, result)
        return run(packed(data).reshape(1, data.size, 1), dtype, asked, skip)[0]
    axes = axes_of(axis, data.ndim)
    any_order = any_order or follows_memory(strategy)
    if other:
        factor = other.data
        # The two are cut alike only if they lie alike.
        if factor.strides != data.strides:
            data, factor = packed(data), packed(factor)
        asked = _native.with_factor(asked, slices_of(factor, axes, any_order=any_order).data, dtype)
    slices = slices_of(data, axes, any_order=any_order)
    if model and missing is not None:
        warn_of(strategy, SKIPPED_VALUES)
    elif model:
        asked = _native.with_form(asked, [data.shape[each] for each in axes], needs_copy(x))
        warn_of_doubt(
            strategy, x if type(x) is np.ndarray else seen.data, axes, slices.data, dtype, asked
        )
    results = slices.arranged(run(slices.data, dtype, asked, skip), data.shape)
    return results.reshape(shape_after(data.shape, axes, keepdims))[()]


def _with_integers(
    op: Operation,
    x: Tensor,
    y: Tensor | None,
    missing: Mask,
    axis: Axis,
    keepdims: bool,
    ddof: int,
    round_to: object,
    asked: _native.Question,
) -> Any:
    factors = [x] if y is None else [x, y]
    run(np.empty((0, 0, 0)), "f64", asked)  # Bad options are refused as they are for floats.
    axes = axes_of(axis, x.data.ndim)
    result = None if round_to is None else float_type(round_to)
    length = np.asarray(math.prod(x.data.shape[each] for each in axes))
    count = length if missing is None else np.asarray(length - missing.sum(axes))
    found = reduce_exactly(op, x, y, lambda v: whole_sums(v, axes), lambda: count, ddof, result)
    if not all(map(is_whole, factors)):
        signs = [with_gaps(Tensor(signs_of(each), "f64"), missing) for each in factors]
        cuts = [slices_in_c_order(each.data, axes).data for each in signs]
        plain = question(("exact",), op.name)
        plain = _native.with_factor(plain, cuts[1], "f64") if y else plain
        rough = run(cuts[0], "f64", plain, skip_rule(missing, False))
        found = with_special_values(found, rough.reshape(found.shape))
    found = found.reshape(shape_after(x.data.shape, axes, keepdims))
    return found.item() if found.ndim == 0 and found.dtype.kind != "f" else found[()]


def _exact_in_pieces(op: Operation, data: Array, dtype: str, threads: int, round_to: object) -> Any:
    result = default_accumulator(dtype) if round_to is None else float_type(round_to)
    return np.frombuffer(*exact_total(data, dtype, threads).round(result, op.is_mean))[0]


def sum(
    x: Any,
    strategy: str = "exact",
    axis: Axis = None,
    threads: int = 1,
    *,
    keepdims: bool = False,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The sum, correctly rounded unless another strategy is named.

    Args:
        x: An array of NumPy, PyTorch or JAX in float16, bfloat16, float32, float64 or any
            integer type, a column, a data frame, or a list. Null and masked values are skipped.
        strategy: `name` or `name:key=value,...`, as `sumscope list` shows them.
        axis: An axis, several, or None for all, as in NumPy. Terms are taken in C order, except
            by the models of NumPy and PyTorch, which follow memory as those do.
        threads: The most threads to use; 0 means one for each core.
        keepdims: Whether the summed axes stay, with a size of one.
        skipna: Whether to skip NaNs too, and to skip with no warning.
        accumulate: The accumulator's type. Mostly float32 for 16-bit data, and else that of `x`.
        round_to: The result's type; by default the accumulator's.
        at: Other conditions, such as `{"simd": 128, "offset": 3}`.
        backend: `auto` simulates what this CPU cannot run, such as a GPU's order; `cpu` refuses to.

    Returns:
        A NumPy scalar, or an array if some axes remain. A bfloat16 result comes in the float32
        that holds it. The exact sum of integers is a Python `int`, or an array of int64, or of
        Python's integers if one does not fit.

    Warns:
        MissingValuesWarning: With the number of null or masked values, unless `skipna` is set.
        UserWarning: If a library's model is unconfirmed for this layout, type or operation.

    >>> float(sum([1e100, 1.0, -1e100]))
    1.0
    >>> sum([2**64, 1])
    18446744073709551617
    """
    how = (strategy, axis, threads, keepdims, skipna, accumulate, round_to, at, backend)
    return _reduce("sum", x, None, *how)


def mean(
    x: Any,
    strategy: str = "exact",
    axis: Axis = None,
    threads: int = 1,
    *,
    keepdims: bool = False,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The mean, with the arguments of `sum`. `exact` divides the true sum and rounds once.

    >>> float(mean([0.1, 0.1, 0.1]))
    0.1
    """
    how = (strategy, axis, threads, keepdims, skipna, accumulate, round_to, at, backend)
    return _reduce("mean", x, None, *how)


def var(
    x: Any,
    strategy: str = "exact",
    axis: Axis = None,
    threads: int = 1,
    *,
    ddof: int = 0,
    keepdims: bool = False,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The variance, dividing by n - `ddof`, with the arguments of `sum`.

    `exact` rounds the true variance once. Any other strategy takes its own mean, and then sums the
    rounded squares of the differences.

    >>> float(var([1e9 + 1, 1e9 + 2, 1e9 + 3], ddof=1))
    1.0
    """
    how = (strategy, axis, threads, keepdims, skipna, accumulate, round_to, at, backend)
    return _reduce("var", x, None, *how, ddof)


def std(
    x: Any,
    strategy: str = "exact",
    axis: Axis = None,
    threads: int = 1,
    *,
    ddof: int = 0,
    keepdims: bool = False,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The standard deviation, with the arguments of `var`. `exact` rounds the true root once."""
    how = (strategy, axis, threads, keepdims, skipna, accumulate, round_to, at, backend)
    return _reduce("std", x, None, *how, ddof)


def dot(
    x: Any,
    y: Any,
    strategy: str = "exact",
    axis: Axis = None,
    threads: int = 1,
    *,
    keepdims: bool = False,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The sum of `x * y`, with the arguments of `sum`. For matrices, see `matmul`.

    `x` and `y` have one shape, and one type unless either holds integers. `exact` rounds no
    product, and `fused` is one chain of fused multiply-adds. A strategy for sums rounds each
    product to the accumulator's type.

    >>> float(dot([1 + 2**-30, 1.0], [1 - 2**-30, -1.0])) == -(2**-60)
    True
    """
    how = (strategy, axis, threads, keepdims, skipna, accumulate, round_to, at, backend)
    return _reduce("dot", x, y, *how)


def norm(
    x: Any,
    strategy: str = "exact",
    axis: Axis = None,
    threads: int = 1,
    *,
    keepdims: bool = False,
    skipna: bool = False,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> Any:
    """The root of the sum of the squares, with the arguments of `sum`.

    `exact` rounds the true root once, and nothing overflows or underflows on the way. Any other
    strategy rounds each square, and sums those.

    >>> float(norm([3 * 2.0**900, 4 * 2.0**900])) / 2**900
    5.0
    """
    how = (strategy, axis, threads, keepdims, skipna, accumulate, round_to, at, backend)
    return _reduce("norm", x, None, *how)
