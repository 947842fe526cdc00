"""What `check` returns."""

import math
import textwrap
from dataclasses import dataclass, field

from . import _html, _native
from ._culprits import Culprit
from ._locate.report import table
from ._locate.sentences import place

_MAX_LISTED = 6


def _some(names: list[str]) -> str:
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")


@dataclass(frozen=True, kw_only=True)
class Variation:
    """What one factor did to the output."""

    tried: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    """The settings among `tried` that changed the bits."""
    differing: float = 0.0
    """The greatest share of the output's elements that one setting changed."""
    max_error: float = 0.0
    """The greatest absolute difference."""
    rounding_limit: float = 0.0
    """The difference up to which a change counts as of rounding size, at the worst element."""
    skipped: str | None = None
    """Why the factor could not be tried."""
    refused: tuple[str, ...] = ()
    """The settings at which `f` raised an exception, or returned nothing."""
    outputs: dict[str, "Variation"] = field(default_factory=dict, repr=False)
    """The same for each part of the output, by its path in the result, if it has several."""
    _undecided: bool = field(default=False, repr=False)
    _size: str = field(default="", repr=False)

    @property
    def rounding_sized(self) -> bool | None:
        """None if nothing changed, or if it cannot be told. A small bug can be of that size too."""
        if not self.changed or self._undecided:
            return None
        return self.max_error <= self.rounding_limit

    def __str__(self) -> str:
        return self._effect() + (f"; f failed at {', '.join(self.refused)}" if self.refused else "")

    def _by_output(self) -> list[str]:
        """The worst first."""
        parts = self.outputs.items()
        changed = [(name, each) for name, each in parts if each.changed]
        changed.sort(key=lambda pair: {False: 0, None: 1, True: 2}[pair[1].rounding_sized])
        lines = [
            f"{name}: {each.differing * 100:.3g}%, by up to {each.max_error:.2g}; {each._size}"
            for name, each in changed[:_MAX_LISTED]
        ]
        rest = len(changed) - _MAX_LISTED
        lines += [f"... and {rest} more that change"] if rest > 0 else []
        same = [name for name, each in parts if each.tried and not each.changed]
        lines += [f"same bits: {_some(same)}"] if same and changed else []
        left_out = [name for name, each in parts if each.skipped]
        return lines + ([f"not compared: {_some(left_out)}"] if left_out else [])

    def _effect(self) -> str:
        if self.skipped:
            return f"not tried: {self.skipped}"
        if not self.changed:
            return f"same bits at {', '.join(self.tried)}"
        return (
            f"CHANGES the bits at {', '.join(self.changed)} ({len(self.changed)} of "
            f"{len(self.tried)} tried): up to {self.differing * 100:.3g}% of the output, by up to "
            f"{self.max_error:.2g}; {self._size}"
        )


@dataclass(frozen=True, kw_only=True)
class Check:
    """What `check` returns. `report["threads"]` is one of its `factors`."""

    label: str
    factors: dict[str, Variation]
    notes: list[str]
    culprits: list[Culprit] = field(default_factory=list)
    """The operations of PyTorch's that made the changes, by factor and then earliest first."""

    @property
    def changed_by(self) -> list[str]:
        """The factors that changed the bits."""
        return [name for name, factor in self.factors.items() if factor.changed]

    @property
    def invariant(self) -> bool:
        """Whether nothing that was tried changed the bits."""
        return not self.changed_by

    @property
    def rounding_sized(self) -> bool:
        """Whether every change, if there was any, is known to be of rounding size."""
        return all(self.factors[name].rounding_sized for name in self.changed_by)

    def __getitem__(self, factor: str) -> Variation:
        return self.factors[factor]

    # Python would otherwise iterate by calling __getitem__ with 0.
    __iter__ = None

    def _heading(self) -> str:
        if self.invariant:
            untried = ", ".join(name for name, each in self.factors.items() if each.skipped)
            rest = f"; not tried: {untried}" if untried else ""
            return f"{self.label}: the same bits in everything tried{rest}"
        return f"{self.label}: the bits change with {', '.join(self.changed_by)}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = {name: str(factor) for name, factor in self.factors.items()}
        if not self["run"].changed:
            repeats = len(self["run"].tried)
            # Above this rate, so many repeats would all agree less than one time in twenty.
            rate = math.ceil(1000 * (1 - 0.05 ** (1 / repeats))) / 10
            rows["run"] = (
                f"same bits in {repeats + 1} runs, which could miss a race in up to {rate:g}% of "
                "calls (95% confidence)"
            )
        return list(rows.items())

    def _culprit_rows(self) -> list[list[str]]:
        rows = [["culprit", "pass", "cause", "change", "line", "module"]]
        for each in self.culprits:
            more = f" (+{len(each.modules) - 1})" if len(each.modules) > 1 else ""
            rows.append(
                [
                    each.op,
                    each.phase,
                    each.cause,
                    f"{each.relative:.1g}",
                    place(vars(each)),
                    (each.module or "") + more,
                ]
            )
        return rows

    def __repr__(self) -> str:
        lines, indent = [_native.printable(self._heading())], " " * 9
        for name, text in self._rows():
            lines += textwrap.wrap(text, 100, initial_indent=f"{name:9}", subsequent_indent=indent)
            for part in map(_native.printable, self[name]._by_output()):
                lines += textwrap.wrap(
                    part, 100, initial_indent=indent + "- ", subsequent_indent=indent + "  "
                )
        lines += table(self._culprit_rows(), "") if self.culprits else []
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        rows = []
        for name, text in self._rows():
            rows += [(name, text), *(("", part) for part in self[name]._by_output())]
        titles, *culprits = self._culprit_rows()
        tables = _html.table(["factor", "effect"], rows) + _html.table(titles, culprits)
        return f"<div>{_html.title(self._heading())}{tables}{_html.bullets(self.notes)}</div>"
