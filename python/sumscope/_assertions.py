"""The assertions of `sumscope.testing`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from . import _native
from ._arrays import default_accumulator, doubles_of, float_type, floats_of
from ._check import check
from ._containers import is_array
from ._environment import default_environment
from ._layout import packed
from ._question import Names, names_of, question
from ._slices import Axis, axes_of, shape_after, slices_in_c_order
from ._workers import OWN_POOL


def assert_invariant(
    f: Callable[..., Any],
    x: Any,
    across: Names = None,
    *,
    allow_rounding: bool = False,
    kwargs: Mapping[str, Any] | None = None,
    mask: Any = None,
    gradients: bool = False,
    threads: Iterable[int] = (1, 2, 3, 4, 8),
    runs: int = 8,
    set_threads: Callable[[int], object] | None = None,
) -> None:
    """Fails, with the report of `sumscope.check`, if a factor changes the bits of `f(x)`.

    Args:
        across: The factors. One that is named here fails the test if it cannot be tried, or if `f`
            raises at any of its settings. `threads` fails unnamed too, if `f` is seen to use a pool
            that was not set.
        allow_rounding: Whether changes of rounding size pass.

    The other arguments are those of `sumscope.check`.
    """
    __tracebackhide__ = True
    if across is not None and not (across := names_of(across, "across")):
        raise ValueError("across names no factor; leave it out to try them all")
    report = check(
        f,
        x,
        across,
        kwargs=kwargs,
        mask=mask,
        gradients=gradients,
        threads=threads,
        runs=runs,
        set_threads=set_threads,
    )
    if not (report.rounding_sized if allow_rounding else report.invariant):
        raise AssertionError(str(report))
    untried = [
        name
        for name, factor in report.factors.items()
        if factor.skipped and (across is not None or factor.skipped == OWN_POOL)
    ]
    if untried:
        raise AssertionError(f"{', '.join(untried)} could not be tried\n{report}")
    refused = [name for name, factor in report.factors.items() if factor.refused]
    if across is not None and refused:
        raise AssertionError(f"f failed when {', '.join(refused)} changed\n{report}")


def assert_close_to_exact(
    actual: Any,
    x: Any,
    *,
    op: Literal["sum", "mean"] = "sum",
    axis: Axis = None,
    orders: Literal["shallow", "any"] = "shallow",
    rigorous: bool = False,
    accumulate: object = None,
    round_to: object = None,
) -> None:
    """Fails unless `actual` is as near the true sum of `x` as rounding accounts for.

    The tolerance is derived from `x`, as that of `sumscope.advise` is.

    Args:
        actual: The result under test, with or without the summed axes.
        orders: `shallow` allows trees such as those of NumPy, PyTorch and CUB. `any` also allows
            loops and atomics.
        rigorous: Whether to use a proved bound, which no correct sum fails. The default, twice the
            range of many real orders on `x`, is far tighter and so catches more bugs.
        accumulate: The type that the sum should have been made in: by default f32, or f64 for
            f64 data.
        round_to: The type that it was rounded to: by default that of `actual`, or the
            accumulator's if `actual` is a Python float.
    """
    __tracebackhide__ = True
    if op not in ("sum", "mean") or orders not in ("shallow", "any"):
        raise ValueError("op must be 'sum' or 'mean', and orders must be 'shallow' or 'any'")
    data, dtype = floats_of(x)
    found = floats_of(actual)
    axes = axes_of(axis, data.ndim)
    shape = shape_after(data.shape, axes, keepdims=False)
    if found.data.shape not in (shape, shape_after(data.shape, axes, keepdims=True)):
        raise AssertionError(f"the {op} should have shape {shape}, and has {found.data.shape}")
    accumulate = default_accumulator(dtype) if accumulate is None else float_type(accumulate)
    if round_to is None:
        round_to = found.type if is_array(actual) else accumulate

    values = packed(doubles_of(found).reshape(shape))
    failing, index, truth, error, tolerance = _native.closeness(
        slices_in_c_order(data, axes).data,
        dtype,
        values,
        question((), op, accumulate=accumulate, round_to=round_to),
        orders == "shallow",
        rigorous,
    )
    if not failing:
        return
    lines = [f"not close to the exact {op}"]
    if shape:
        place = [int(each) for each in np.unravel_index(index, shape)]
        lines[0] += f" in {failing} of {values.size} results; the worst is at {place}"
    covered = "shallow trees" if orders == "shallow" else "any order"
    with default_environment():
        shown, allowed = repr(float(values.flat[index])), f"{tolerance:.3g}"
    lines += [
        f"  actual:    {shown}",
        f"  exact:     {truth}",
        f"  error:     {error}",
        f"  tolerance: {allowed} ({'rigorous' if rigorous else 'empirical'}, for {covered} "
        f"in {accumulate})",
    ]
    if orders == "shallow":
        lines.append("If it comes from a loop or from atomics, pass orders='any'.")
    raise AssertionError("\n".join(lines))
