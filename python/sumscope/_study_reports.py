"""What `analyze`, `sweep` and `advise` return."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ._arrays import Array
from ._environment import default_environment
from ._report import Report, sentences


@dataclass(frozen=True, kw_only=True)
class Overall:
    """The errors of one result over all its slices."""

    relative_l2: float | None
    """The 2-norm of the errors over that of the true results; None if those are all zero."""
    max_error: float
    correctly_rounded: float
    """The share of the slices, from 0 to 1."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """One strategy under one set of conditions. With an axis, the errors are its worst slice's."""

    strategy: str
    """Spelled out in full."""
    conditions: dict[str, int]
    backend: str
    """`cpu` or `cuda` if it ran, and `model` if it was simulated."""
    accumulate: str
    round_to: str
    value: float | Array
    """An array of float64 if there is an axis, a window or keys, and for `cumsum`."""
    error: float | None
    """The value less the truth."""
    error_ulp: float | None
    """In ulps of `round_to`. None where the truth is zero, or either is not finite."""
    correctly_rounded: bool | None
    bound: float | None
    """A rigorous bound on the size of the error."""
    ns_per_element: float | None
    """Measured; None for a model."""
    overall: Overall | None = None
    """From `analyze`, with several outputs."""
    keys: list[Any] | None = None
    """With `by`, the key of each row of `value`: an integer, text or None, or a list of those."""


class Study(Report):
    """A report on one array."""

    @property
    def exact(self) -> str | None:
        """The true result to 17 or 34 digits; with an axis, that of the worst slice."""
        truth: str | None = self._input.get("exact")
        return truth

    @property
    def entries(self) -> list[int] | None:
        """Where only some entries of a matrix product were studied, their numbers in C order."""
        studied: list[int] | None = self._input.get("entries")
        return studied

    @cached_property
    def results(self) -> list[Result]:
        """`pandas.DataFrame` takes this list as it is."""
        return [self._result(row) for row in self._input["results"]]

    def __getitem__(self, strategy: str) -> Result:
        """The first result of a strategy, by its bare name or in full."""
        for result in self.results:
            if strategy in (result.strategy, result.strategy.partition(":")[0]):
                return result
        raise KeyError(strategy)

    # Python would otherwise iterate by calling __getitem__ with 0.
    __iter__ = None

    @property
    def _input(self) -> dict[str, Any]:
        first: dict[str, Any] = self._document["inputs"][0]
        return first

    @default_environment()
    def _result(self, row: dict[str, Any]) -> Result:
        value: float | Array
        if isinstance(row["hex"], str):
            value = float.fromhex(row["hex"])
        else:
            kept = [n for axis, n in enumerate(self._input["shape"]) if axis != self._input["axis"]]
            shape = -1 if "entries" in self._input else self._input.get("output_shape", kept)
            value = np.array([float.fromhex(each) for each in row["hex"]]).reshape(shape)
        overall = None
        if found := row.get("compared", {}).get("overall"):
            overall = Overall(
                relative_l2=found["relative_l2"] and float(found["relative_l2"]),
                max_error=float(found["max_error"]),
                correctly_rounded=found["correctly_rounded"],
            )
        return Result(
            strategy=row["strategy"],
            conditions=dict(row["conditions"]),
            backend=row["backend"],
            accumulate=row["accumulate"],
            round_to=row["round_to"],
            value=value,
            error=float(row["error"]) if "error" in row else None,
            error_ulp=row.get("error_ulp"),
            correctly_rounded=row.get("correctly_rounded"),
            bound=row.get("bound"),
            ns_per_element=row.get("ns_per_element"),
            overall=overall,
            keys=row.get("keys"),
        )


class Analysis(Study):
    """What `analyze` returns."""

    @property
    def condition_number(self) -> float | None:
        """The sum of magnitudes over the sum's magnitude; None for prefixes, windows and keys."""
        text = self._diagnosis.get("condition_number")
        return None if text is None else float(text)

    @property
    def findings(self) -> list[str]:
        """The diagnosis, a paragraph each. The wording may change."""
        return sentences(self._diagnosis.get("findings", []))

    @property
    def recommended(self) -> list[str]:
        """Strategies, best first."""
        return list(self._diagnosis.get("recommended", []))

    @property
    def _diagnosis(self) -> dict[str, Any]:
        return self._input.get("diagnosis") or {}


class Sweep(Study):
    """What `sweep` returns. `results` go by strategy, and then by cell."""

    @property
    def distinct(self) -> dict[str, int]:
        """For each strategy, how many different results it gave."""
        return {row["strategy"]: row["distinct"] for row in self._input["summary"]}

    @property
    def moved_by(self) -> dict[str, list[str]]:
        """For each strategy, the conditions that changed its bits."""
        return {row["strategy"]: list(row["moved_by"]) for row in self._input["summary"]}


class Advice(Study):
    """What `advise` returns. `results` are the strategies that qualify, best first."""

    @property
    def best(self) -> Result | None:
        """None if nothing meets the demands; the text then says what to relax."""
        return self.results[0] if self.results else None

    @property
    def code(self) -> str | None:
        """Code to paste that has the bits of `best`."""
        return "\n".join(each["text"] for each in self._input["advice"]["code"]) or None
