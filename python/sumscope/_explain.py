"""Which known orders give a number that the user saw."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from . import _native
from ._arrays import as_floats, doubles_of, float_type, numbers_of
from ._containers import is_array
from ._environment import default_environment
from ._labelled_values import placed
from ._outputs import Grouped
from ._question import Conditions, Names, has_many_outputs
from ._report import Report
from ._studies import Follow, subject

Verdict: TypeAlias = Literal["library", "order", "rounding_size", "too_far", "different_data"]
Cause: TypeAlias = Literal[
    "plain_loop",
    "accurate_sum",
    "compensated_loop",
    "one_pass_variance",
    "fused_rounding",
    "narrow_split_k",
    "tf32_factors",
]
_MAX_ENTRIES = 12


@dataclass(frozen=True, kw_only=True)
class Match:
    """A simulated order that gives the value."""

    strategy: str
    library: str | None
    """Such as `NumPy before 2.3`; None unless it models a real library."""
    unconfirmed: str | None
    """Why the model may not have that library's bits here."""
    accumulate: str
    round_to: str
    conditions: list[dict[str, int]]
    """Each setting that matched, the most usual first."""


class Explanation(Report):
    """What `explain` returns."""

    @property
    def verdict(self) -> Verdict:
        """What matched or, if nothing did, how far off the value is."""
        found: Verdict = self._found["verdict"]
        return found

    @property
    def cause(self) -> Cause | None:
        """The kind of program that gives the value, where the evidence singles one out."""
        found: Cause | None = self._found["cause"]
        return found

    @cached_property
    def matches(self) -> list[Match]:
        """Real libraries first."""
        fields = Match.__dataclass_fields__
        return [Match(**{name: row[name] for name in fields}) for row in self._found["matches"]]

    @property
    def chance(self) -> float | None:
        """Roughly how often luck alone gives a match that ranks as high as the best."""
        found: float | None = self._found["chance"]
        return found

    @property
    def _found(self) -> dict[str, Any]:
        only: dict[str, Any] = self._document["explanations"][0]
        return only


def _was_typed(value: float, result_type: str) -> bool:
    """Whether it is no result, but a few digits of one, as 6.2065 is for f32 data."""
    with np.errstate(all="ignore"):
        held = result_type == "f64" or float(np.float32(value)) == value
    return not held and float(f"{value:.15g}") == value


def _in_full(value: float) -> str:
    return f"{value:#.17g}" if value else "0"


@default_environment()
def _printed(value: Any, result_type: str) -> list[str]:
    if isinstance(value, Grouped):
        value = value.values
    if isinstance(value, Mapping):
        return [f"{k}={text}" for k, each in value.items() for text in _printed(each, result_type)]
    if isinstance(value, list | tuple):
        return [text for each in value for text in _printed(each, result_type)]
    if is_array(value):
        # A result that was never printed is known to the last bit.
        found = numbers_of(value)
        if found.type == "integers":
            return [str(int(each)) for each in found.data.flat]
        return [_in_full(each) for each in doubles_of(as_floats(found)).flat]
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError(f"value must be a number, or its text as printed, not {value!r}")
    if isinstance(value, str) or abs(value) > sys.float_info.max or _was_typed(value, result_type):
        return [str(value)]
    return [_in_full(value)]


def _entries(value: Any, shape: list[int], notes: list[str]) -> Any:
    """Those of a product, by their places. A few settle the order as well as all would."""
    if isinstance(value, Mapping):
        return {",".join(map(str, np.ravel(place))): each for place, each in value.items()}
    if not is_array(value):
        return np.ravel(np.array(value, object)).tolist() if isinstance(value, list) else value
    found = doubles_of(as_floats(numbers_of(value)))
    if found.shape != tuple(shape):
        raise ValueError(f"the product has shape {tuple(shape)}, and value has {found.shape}")
    places = np.random.default_rng(0).choice(found.size, min(found.size, _MAX_ENTRIES), False)
    if len(places) < found.size:
        notes.append(f"took {len(places)} of the {found.size} entries, chosen at random")
    return {place: np.asarray(found.flat[place]) for place in sorted(places)}


def explain(
    x: Any,
    value: Any,
    strategies: Names = None,
    *,
    op: str = "sum",
    ddof: int = 0,
    y: Any = None,
    bias: Any = None,
    window: SupportsIndex | None = None,
    by: Any = None,
    axis: SupportsIndex | None = None,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    exhaustive: bool = False,
    name: str = "x",
) -> Explanation:
    """Searches the library models, strategies and conditions for those that give `value`.

    Args:
        x: An array, or a dict of several. One order must then give all their values, which rules
            out most chance matches.
        value: A string, which matches all that prints so, or the result itself, which is matched
            to the bit. A short float that the result's type cannot hold counts as a string. For a
            dict, a dict with the same keys. With an axis, one for each slice. With `cumsum`, a
            window or keys, all the outputs, or a dict of some by their place or key. With `matmul`,
            the product, or a dict of some entries, as in `{(3, 17): "0.25"}`.
        exhaustive: Whether to try the rare orders too, however long the input.

    The other arguments are those of `analyze`, and narrow the search.
    """
    arrays = x if isinstance(x, Mapping) else {name: x}
    given = value if isinstance(x, Mapping) else {name: value}
    if not arrays or not isinstance(given, Mapping) or set(given) != set(arrays):
        raise ValueError("a dict of arrays needs a dict of values with the same keys")
    many = has_many_outputs(op, window, by)
    whole = many or op == "matmul"
    if whole and len(arrays) > 1:
        raise ValueError("products, prefixes, windows and keys are explained one array at a time")
    options: dict[str, Any] = {
        "ddof": ddof,
        "window": window,
        "by": by,
        "bias": bias,
        "accumulate": accumulate,
        "round_to": round_to,
        "at": at,
    }
    result_type = accumulate if round_to is None else round_to
    # Several arrays share one `y`, so they cannot each be turned their own way.
    follow: Follow = "whole_too" if y is None or len(arrays) == 1 else "never"
    inputs, values, notes, questions = [], [], [], []
    for key, array in arrays.items():
        data, asked, dtype, said, outputs = subject(
            array, str(key), strategies, op, axis, y, follow, **options
        )
        inputs.append(data)
        questions.append(asked)
        notes += said
        kind = dtype if result_type is None else float_type(result_type)
        seen, rows = placed(given[key], outputs) if many else (given[key], None)
        if op == "matmul":
            seen = _entries(seen, _native.product_shape(np.shape(array), np.shape(y)), notes)
        if rows is None:
            values += _printed(seen, kind)
        for first, row in (rows or {}).items():
            values += [f"{place}={text}" for place, text in enumerate(_printed(row, kind), first)]
    if not isinstance(x, Mapping) and axis is None and not whole and len(values) != 1:
        raise ValueError(f"one array takes one value, not {len(values)}; explain each in turn")
    return Explanation(
        _native.explain(inputs, questions[0], values, exhaustive, rows is not None), notes
    )
