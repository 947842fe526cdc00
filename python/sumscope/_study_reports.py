"""What `analyze`, `sweep` and `advise` return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import _html
from ._arrays import Array
from ._environment import default_environment
from ._question import conditions_text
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
    """An array of float64 if there is an axis."""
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
    """From `analyze`, with several slices."""


class Study(Report):
    """A report on one array."""

    @property
    def exact(self) -> str | None:
        """The true result to 17 or 34 digits; with an axis, that of the worst slice."""
        truth: str | None = self._input.get("exact")
        return truth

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
            shape = [
                n for axis, n in enumerate(self._input["shape"]) if axis != self._input["axis"]
            ]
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
        )

    def _heading(self) -> str:
        it = self._input
        text = f"{it['name']}: {it['count']} {it['dtype']} values"
        where = ""
        if it["axis"] is not None:
            text += f", along axis {it['axis']}"
            where = f" of the worst slice, number {it.get('slice')}"
        truth = _html.paragraph(f"True {it['op']}{where}: {self.exact}") if self.exact else ""
        return _html.title(text) + truth

    def _table(self, titles: list[str], cells: Callable[[dict[str, Any]], list[Any]]) -> str:
        """A row for each result, with `cells` between its names and its time."""
        return _html.table(
            ["strategy", "conditions", "adds in", *titles, "ns/value"],
            [
                [
                    row["strategy"],
                    conditions_text(row["conditions"]),
                    row["accumulate"],
                    *(cells(row) if "error" in row else [None] * len(titles)),
                    "simulated" if row["backend"] == "model" else row.get("ns_per_element"),
                ]
                for row in self._input["results"]
            ],
        )

    def _shown_value(self, row: dict[str, Any]) -> Any:
        return row["value"][self._input["slice"]] if "slice" in self._input else row["value"]


class Analysis(Study):
    """What `analyze` returns."""

    @property
    def condition_number(self) -> float | None:
        """The sum of the magnitudes over the magnitude of the sum."""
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

    def _parts(self) -> list[str]:
        def in_slice(row: dict[str, Any]) -> list[Any]:
            it = row["compared"]
            error, bound = float(it["error"]), it["bound"]
            return [self._shown_value(row), error, bound, it["error_ulp"], it["bound_ulp"]]

        def overall(row: dict[str, Any]) -> list[Any]:
            it = row["compared"]["overall"]
            l2, share = it["relative_l2"], f"{it['correctly_rounded']:.1%}"
            return [l2 and float(l2), float(it["max_error"]), it["max_error_ulp"], share]

        ulps = f"{self._input.get('ulp_type', '')} ulps"
        titles = ["value", "error", "bound", f"error, {ulps}", f"bound, {ulps}"]
        parts = [self._heading(), self._table(titles, in_slice)]
        if any(result.overall for result in self.results):
            titles = ["relative L2", "max error", f"max {ulps}", "correctly rounded"]
            parts += [_html.title("Over all slices"), self._table(titles, overall)]
        advice = sentences(self._diagnosis.get("advice", []))
        for title, items in (("Diagnosis", self.findings), ("What to use", advice)):
            parts += [_html.title(title), _html.bullets(items)] if items else []
        return parts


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

    def _parts(self) -> list[str]:
        keys = ["strategy", "runs", "simulated_runs", "distinct", "range_ulp", "stable"]
        keys += ["worst_error_ulp", "ns_per_element", "verdict"]
        titles = ["strategy", "runs", "simulated", "distinct", "range, ulps", "stable digits"]
        titles += ["worst, ulps", "ns/value", "verdict"]
        rows = [[(row | row["compared"])[key] for key in keys] for row in self._input["summary"]]
        each = self._table(["value"], lambda row: [self._shown_value(row)])
        details = f"<details><summary>Each result</summary>{each}</details>"
        return [self._heading(), _html.table(titles, rows), details]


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

    def _parts(self) -> list[str]:
        advice = self._input["advice"]
        candidates = [
            [
                row["strategy"],
                row["accumulate"],
                (row["cpu"] or {}).get("ns_per_element"),
                (row["gpu"] or {}).get("ns_per_element"),
                (row["worst"] or {}).get("error_ulp"),
                row["verdict"],
            ]
            for row in advice["candidates"]
        ]
        titles = ["strategy", "adds in", "CPU ns/value", "GPU ns/value", "worst ulps", "verdict"]
        tolerances = [
            [row["kind"], row["orders"], row["atol"], row["catches_above"], f"{row['share']:.1%}"]
            for row in (advice["tolerance"] or {}).get("tolerances", [])
        ]
        return [
            self._heading(),
            _html.bullets(sentences(advice["findings"])),
            _html.table(titles, candidates),
            _html.table(
                ["test tolerance", "orders", "atol", "sure to catch above", "drops caught"],
                tolerances,
            ),
            _html.code(self.code) if self.code else "",
        ]
