"""Makes saved calls again, to find what moves their bits and what holds them still."""

import contextlib
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import torch

from . import settings
from .mailbox import post, take
from .samples import Sample, load
from .tensors import copy_of, digest_of
from .trace import SCATTERS
from .truth import errors_of


class _Effort(NamedTuple):
    """Replays end at `most`, or once there have been `least` and the seconds are spent."""

    least: int
    most: int
    seconds: float


_ONCE = _Effort(1, 1, 0)
_GLANCE = _Effort(3, 12, 0.05)  # for each of the hundreds of calls that may have been hidden
_SEARCH = _Effort(8, 200, 1.0)


class _Conditions(NamedTuple):
    settings: dict[str, Any]
    forms: list[Any]

    def with_settings(self, **changes: Any) -> "_Conditions":
        return _Conditions(self.settings | changes, self.forms)


class _Replays(NamedTuple):
    results: dict[str, list[Any]]
    """The outputs by their digests. It stops at the second."""
    calls: int

    @property
    def vary(self) -> bool:
        return len(self.results) > 1

    @property
    def digests(self) -> str:
        return next(iter(self.results))


def _lists(forms: list[Any]) -> list[Any]:
    return [[list(each) if isinstance(each, tuple) else each for each in form] for form in forms]


class _Study:
    def __init__(self, order: dict[str, Any], is_own_process: bool) -> None:
        self.order, self.is_own_process = order, is_own_process
        self.sample = Sample(load(order["sample"]))
        saved = self.sample.saved
        self.own = _Conditions(saved["settings"], _lists(saved["forms"]))
        self.is_witness = "digests" in order
        # On one machine, a call can only be replayed on the devices that it has.
        forms = zip(order["forms"] or self.own.forms, self.own.forms, strict=True)
        self.other = _Conditions(
            self.own.settings | order["settings"], [[*form[:4], own[4]] for form, own in forms]
        )

    def _key(self, outputs: list[Any]) -> str:
        """A forward call's further outputs may be scratch, unless the runs have shown otherwise."""
        is_trusted = self.is_witness or self.sample.saved["phase"] == "backward"
        is_trusted |= bool(self.sample.op.written)
        return ",".join(map(digest_of, outputs if is_trusted else outputs[:1]))

    def _is_own(self, digests: str) -> bool:
        return bool(self.sample.saved["digests"].startswith(digests))

    def replay(self, conditions: _Conditions, effort: _Effort, seed: int | None = None) -> _Replays:
        results: dict[str, list[Any]] = {}
        count, deadline = 0, time.monotonic() + effort.seconds
        inputs: list[Any] = []
        while count < effort.least or (count < effort.most and time.monotonic() < deadline):
            if not inputs or self.sample.op.written:
                inputs = self.sample.placed(conditions.forms)
            args, kwargs = self.sample.arguments(inputs)
            if (state := self.sample.saved["generator"]) is not None:
                generator = settings.generator_for(args, kwargs)
                generator.set_state(state) if seed is None else generator.manual_seed(seed)
            with settings.applied(conditions.settings):
                outputs = self.sample.call(args, kwargs)
            results.setdefault(self._key(outputs), list(map(copy_of, outputs)))
            count += 1
            if len(results) > 1:
                break
        return _Replays(results, count)

    def _is_parallel(self) -> bool:
        return self.own.settings["threads"] > 1 or any(f[4] != "cpu" for f in self.own.forms)

    def _changes(self) -> dict[str, _Conditions]:
        """Each way in which the other run's conditions differ, alone, and then all together."""
        changes = {
            name: self.own.with_settings(**{name: value})
            for name, value in self.other.settings.items()
            if value != self.own.settings.get(name)
        }
        if self.other.forms != self.own.forms:
            changes["layout"] = _Conditions(self.own.settings, self.other.forms)
        if len(changes) > 1:
            changes[" and ".join(changes)] = self.other
        return changes

    def of_generator(self) -> dict[str, Any]:
        again = self.replay(self.own, _ONCE)
        return {
            "cause": "random" if self._is_own(again.digests) else None,
            "cures": {"seed": not self.replay(self.own, _Effort(2, 2, 0), seed=0).vary},
        }

    def of_variation(self) -> dict[str, Any]:
        may_race = self.sample.op.name in SCATTERS and self._is_parallel()
        effort = _SEARCH if self.is_witness or may_race else _GLANCE
        changes = self._changes()
        here = self.replay(self.own, _GLANCE if changes else effort)
        found: dict[str, Any] = {"replays": here.calls, "gives_own": self._is_own(here.digests)}
        # With nothing changed, the run's own call counts as one more replay.
        is_again = self.is_own_process and self.is_witness and not changes and self._is_parallel()
        if here.vary or (is_again and not found["gives_own"]):
            return found | self._race(self.own, here)
        moved = {}
        for name, conditions in changes.items():
            there = self.replay(conditions, _GLANCE)
            if there.vary:
                return found | self._race(conditions, there)
            if there.digests != here.digests:
                moved[name] = there
        wanted = self.order.get("digests")
        exact = [name for name, there in moved.items() if there.digests == wanted]
        if self.is_witness and not exact:
            threads = self.own.settings["threads"]
            # Where cores are scarce, threads may take turns in one order for a long time.
            crowded = self.own.with_settings(threads=4 * threads if threads > 1 else 1)
            for conditions in (self.other, crowded) if changes else (crowded,):
                if (there := self.replay(conditions, effort)).vary:
                    return found | self._race(conditions, there)
        if not moved:
            return found | {"cause": None} | (self._errors([]) if self.is_witness else {})
        name = next(iter(exact or moved))
        cures = self._cures_of_change(name, changes[name])
        found |= {"cause": name, "gives_other": bool(exact), "cures": cures}
        replayed = [*here.results.values(), *moved[name].results.values()]
        return found | self._errors(replayed, bool(exact))

    def elsewhere(self) -> dict[str, Any]:
        """In a process with the other run's variables."""
        there = self.replay(self.other, _GLANCE)
        if there.vary or self._is_own(there.digests):
            return {"cause": None}
        is_exact = there.digests == self.order.get("digests")
        found = {"cause": "machine", "gives_other": is_exact, "cured": self._cured(self.other)}
        return found | self._errors(there.results.values(), is_exact)

    def _steady(self, conditions: _Conditions, effort: _Effort) -> str | None:
        """The digests that it always gives. A cure may also be refused."""
        try:
            replays = self.replay(conditions, effort)
        except Exception:
            return None
        return None if replays.vary else replays.digests

    def _cured(self, conditions: _Conditions, effort: _Effort = _GLANCE) -> str | None:
        return self._steady(conditions.with_settings(invariant="exact"), effort)

    def _race(self, conditions: _Conditions, shown: _Replays) -> dict[str, Any]:
        # Many times what it took to show the race.
        effort = _Effort(min(max(20, 10 * shown.calls), 400), 400, 0.0)
        tried = {"deterministic": conditions.with_settings(deterministic=True)}
        if conditions.settings["threads"] > 1:
            tried["one thread"] = conditions.with_settings(threads=1)
        tried["invariant"] = conditions.with_settings(invariant="exact")
        # A race that replay did not show cannot be seen to go away.
        cures = {
            name: bool(self._steady(each, effort)) for name, each in tried.items() if shown.vary
        }
        found = {"cause": "race", "replays": shown.calls, "cures": cures, "varied": shown.vary}
        found |= {"threads": conditions.settings["threads"], "cure_replays": effort.least}
        return found | self._errors(shown.results.values())

    def _cures_of_change(self, name: str, changed: _Conditions) -> dict[str, bool]:
        # Both counts, or both settings, have just been seen to repeat.
        cures = {"pin": True}
        if name == "layout":
            fresh = [
                _Conditions(each.settings, [_packed(form) for form in each.forms])
                for each in (self.own, changed)
            ]
            cures = {"copy": self._agree([self._steady(each, _GLANCE) for each in fresh])}
        cures["invariant"] = self._agree([self._cured(self.own), self._cured(changed)])
        return cures

    @staticmethod
    def _agree(digests: list[str | None]) -> bool:
        return digests[0] is not None and digests[0] == digests[1]

    def _errors(self, replayed: Any, gives_other: bool = False) -> dict[str, Any]:
        """Of each run's own output where that is to be had, and otherwise of a replay's."""
        results = {}
        own, kept = self.sample.saved["outputs"], self.order.get("kept")
        others = [each for each in replayed if not self._is_own(self._key(each))]
        if kept and (other := load(kept))["digests"] == self.order["digests"] and other["outputs"]:
            results["first"] = other["outputs"]
        elif others:
            results["first" if gives_other else "replay"] = others[0]
        if not (own := own or next((x for x in replayed if self._is_own(self._key(x))), None)):
            return {}
        results["second"] = own
        with contextlib.suppress(Exception):  # Not every operation takes f64.
            return {"error": errors_of(self.sample, results, Path(self.order["terms"]))}
        return {}

    def run(self) -> dict[str, Any]:
        if self.order["task"] == "generator":
            return self.of_generator()
        if self.order["task"] == "elsewhere":
            return self.elsewhere()
        found = self.of_variation()
        if self.order.get("cure") and not found["cause"]:
            found["cured"] = self._cured(self.own)
        return found


def _packed(form: list[Any]) -> list[Any]:
    strides = form[2] and torch.empty(form[1], device="meta").stride()
    return [form[0], form[1], strides, 0, form[4]]


def studies_of(orders: list[dict[str, Any]], is_own_process: bool) -> list[dict[str, Any]]:
    """A result for each order. Once one call on a line has varied, the others are passed over."""
    results, varied = [], set[str]()
    for order in orders:
        found: dict[str, Any] = {}
        try:
            if order["kind"] not in varied:
                with warnings.catch_warnings(), torch.no_grad():
                    warnings.simplefilter("ignore")
                    found = _Study(order, is_own_process).run()
            if found.get("cause"):
                varied.add(order["kind"])
        except Exception as failure:
            found["failure"] = f"{type(failure).__name__}: {failure}".partition("\n")[0]
        results.append(found)
    return results


def main(orders: str, results: str) -> None:
    """For a new interpreter: answers the orders in one file with the results in another."""
    post(Path(results), studies_of(take(Path(orders)), is_own_process=False))
