"""Which known orders give a number that the user saw."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, SupportsIndex, TypeAlias

from . import _html, _native
from ._arrays import doubles_of, floats_of, is_array
from ._question import Conditions, Names, Operation
from ._reports import Report, sentences, settings_text
from ._studies import subject

Verdict: TypeAlias = Literal["library", "order", "rounding_size", "too_far", "different_data"]


@dataclass(frozen=True)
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

    def _parts(self) -> list[str]:
        rows = [
            [m.strategy, m.library, m.accumulate, settings_text(m.conditions), m.unconfirmed]
            for m in self.matches
        ]
        titles = ["simulated order", "library", "adds in", "conditions", "unconfirmed"]
        return [
            _html.title(self._found["headline"]),
            _html.table(titles, rows, most=16),
            _html.bullets(sentences(self._found["findings"])),
        ]


def _printed(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for each in value for text in _printed(each)]
    if is_array(value):
        # A result that was never printed is known to the last bit.
        return [f"{each:#.17g}" for each in doubles_of(floats_of(value)).flat]
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError(f"value must be a number, or its text as printed, not {value!r}")
    return [str(value)]


def explain(
    x: Any,
    value: Any,
    strategies: Names = None,
    *,
    op: Operation = "sum",
    ddof: int = 0,
    y: Any = None,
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
        value: The number as it was printed, best as a string, so that no digit is lost; or the
            result itself. For a dict, a dict with the same keys. With an axis, one for each slice.
        exhaustive: Whether to try the rare orders too, however long the input.

    The other arguments are those of `analyze`, and narrow the search.
    """
    arrays = x if isinstance(x, Mapping) else {name: x}
    if isinstance(x, Mapping):
        if not x or not isinstance(value, Mapping) or set(value) != set(x):
            raise ValueError("a dict of arrays needs a dict of values with the same keys")
        value = [value[key] for key in x]
    values = _printed(value)
    if not isinstance(x, Mapping) and axis is None and len(values) != 1:
        raise ValueError(f"one array takes one value, not {len(values)}; explain each in turn")
    options = {"ddof": ddof, "accumulate": accumulate, "round_to": round_to, "at": at}
    subjects = [
        subject(array, str(key), strategies, op, axis, y, **options)
        for key, array in arrays.items()
    ]
    inputs = [(data, dtype, key) for data, dtype, key, _ in subjects]
    return Explanation(_native.explain(inputs, subjects[0][3], values, exhaustive))
