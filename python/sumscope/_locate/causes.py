"""From the sources of one process's differences, and replays of its calls, to culprits."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._arrays import SHORT_NAMES
from .mailbox import ENDED
from .runs import Run, replayed_afresh
from .sources import Comparison, Source
from .trace import NOTHING, SCATTERS, Op, Site, items_of, sample_path, samples_in

Facts = dict[str, Any]

_MAX_GENERATORS = 8  # An unseeded model has a source for each layer, and they are all alike.
_CAUSES = {"generator": "random", "control": "control", "collective": "unknown"}
_files = itertools.count()


def place_of(site: Site) -> Facts:
    names = ("op", "phase", "module", "module_type", "file", "line", "via", "optimizer")
    return {name: getattr(site, name) for name in names}


def tensors_of(forms: list[Any]) -> list[Facts]:
    return [{"dtype": SHORT_NAMES.get(form[0], form[0]), "shape": list(form[1])} for form in forms]


def _kind_of(site: Site) -> str:
    return repr((site.op, site.phase, site.file, site.line))


def _differences(a: Facts, b: Facts) -> dict[str, list[Any]]:
    return {name: [a.get(name), b.get(name)] for name in a | b if a.get(name) != b.get(name)}


def _has_same_shapes(a: Op, b: Op) -> bool:
    return [form[:2] for form in a.form.inputs] == [form[:2] for form in b.form.inputs]


@dataclass
class Inquiry:
    """Into one process, in the first run and in another."""

    process: str
    runs: tuple[Run, Run]
    comparison: Comparison
    scratch: Path
    orders: dict[int, Facts] = field(default_factory=dict)
    """By the operation's number in the second run."""
    results: dict[int, Facts] = field(default_factory=dict)
    is_answered: bool = False

    @property
    def machine(self) -> dict[str, list[Any]]:
        """How the machines differ. Thread counts are known for each operation."""
        found = _differences(self.comparison.first.facts, self.comparison.second.facts)
        return {k: v for k, v in found.items() if k not in ("string hash", "OMP_NUM_THREADS")}

    def _new_file(self) -> str:
        return str(self.scratch / f"{next(_files)}.npy")

    def _order(self, task: str, a: Op, b: Op, **more: Any) -> None:
        path = sample_path(self.runs[1].folder, self.process, b.number)
        if path.exists() and b.number not in self.orders:
            self.orders[b.number] = {
                "task": task,
                "sample": str(path),
                "kind": _kind_of(b.site),
                "settings": a.form.settings,
                "forms": a.form.inputs if _has_same_shapes(a, b) else None,
                "cure": bool(self.machine),
                "terms": self._new_file(),
            } | more

    def plan(self) -> list[Facts]:
        """The replays to make: of each witness and generator, then of whatever they may hide."""
        found = self.comparison.found
        pairs = [(s.kind, s.first, s.second) for s in found if s.first and s.second]
        for _, a, b in _first_of_each([each for each in pairs if each[0] == "witness"]):
            kept = sample_path(self.runs[0].folder, self.process, a.number)
            kept_path = str(kept) if kept.exists() else None
            self._order("variation", a, b, digests=a.outputs, kept=kept_path, cure=True)
        drawn = _first_of_each([each for each in pairs if each[0] == "generator"])
        for _, a, b in drawn[:_MAX_GENERATORS]:
            self._order("generator", a, b)
        witnessed = {order["kind"] for order in self.orders.values()}
        for path in samples_in(self.runs[1].folder, self.process):
            pair = self.comparison.pairs.get(int(path.suffixes[-2][1:]))
            if pair and not found and pair[1].site.op not in SCATTERS:
                continue
            if pair and pair[1].generator == NOTHING and _kind_of(pair[1].site) not in witnessed:
                self._order("variation", *pair)
        return list(self.orders.values())

    def take(self, results: list[Facts] | None) -> None:
        if results is not None:
            self.results, self.is_answered = dict(zip(self.orders, results, strict=True)), True

    def _afresh(self, run: int, orders: list[Facts]) -> Any:
        facts = (self.comparison.first, self.comparison.second)[run].facts
        # A script may set these itself, before it imports PyTorch.
        own = {k: v for k, v in facts.items() if "_" in k} if self.runs[run].is_live else {}
        return replayed_afresh(self.runs[run], self.process, own, orders)

    def complete(self) -> None:
        """Makes the replays that the second run's own process could not."""
        if self.orders and not self.is_answered:
            self.take(self._afresh(1, list(self.orders.values())))
        steady = [n for n, found in self.results.items() if found.get("gives_own")]
        steady = [n for n in steady if not self.results[n]["cause"] or self._is_unexplained(n)]
        if not self.runs[0].is_live or not steady:
            return
        is_open = any(map(self._is_unexplained, steady))
        if self.machine or (is_open and self.runs[0].variables != self.runs[1].variables):
            orders = [
                self.orders[n] | {"task": "elsewhere", "terms": self._new_file()} for n in steady
            ]
            for n, there in zip(steady, self._afresh(0, orders) or (), strict=False):
                if there.get("cause") and (there["gives_other"] or "digests" not in self.orders[n]):
                    cured = self.results[n].get("cured")
                    cures = {"invariant": cured == there["cured"]} if cured else {}
                    self.results[n] |= there | {"cures": {"pin": True} | cures}

    def _is_unexplained(self, number: int) -> bool:
        found = self.results[number]
        is_explained = found["cause"] == "race" or found.get("gives_other")
        return "digests" in self.orders[number] and not is_explained

    def _culprit(self, site: Site, op: Op, how: str, cause: str, **more: Any) -> Facts:
        return place_of(site) | {
            "cause": cause,
            "how": how,
            "step": op.step,
            "processes": [self.process],
            "runs": [run.label for run in self.runs],
            "inputs": tensors_of(op.form.inputs),
            "outputs": tensors_of(op.form.outputs),
            "replayed": False,
            "calls": 1,
            "cures": {},
            "error": None,
            "_order": (op.step, op.number),
            **more,
        }

    def _varied(self, a: Op, b: Op, how: str) -> Facts:
        """An operation that gives other bits from the same inputs."""
        found = self.results.get(b.number, {})
        settings = _differences(a.form.settings, b.form.settings)
        layouts = [[form[2:4] for form in op.form.inputs] for op in (a, b)]
        if _has_same_shapes(a, b) and layouts[0] != layouts[1]:
            settings["layout"] = layouts
        devices = [sorted({form[4] for form in op.form.outputs}) for op in (a, b)]
        machine = self.machine | ({"device": devices} if devices[0] != devices[1] else {})
        shown = found.get("cause")
        is_exact = bool(found.get("gives_own") and found.get("gives_other"))
        # On another machine than the trace's, a setting that moves the bits may not be the cause.
        if shown not in (None, "race") and how == "witness" and machine and not is_exact:
            shown = None
        if shown == "machine":
            variables = _differences(self.runs[0].variables, self.runs[1].variables)
            differences = machine or variables
            cause = "threads" if all(k.endswith("_THREADS") for k in differences) else "machine"
        elif shown and shown != "race":
            differences = {name: settings[name] for name in shown.split(" and ")}
            cause = next((each for each in ("threads", "layout") if each in differences), "machine")
        else:
            differences = {} if shown else machine | settings
            likeliest = next((each for each in ("threads", "layout") if each in settings), None)
            is_machine = machine or (settings and not likeliest)
            # What replay has just cleared is no suspect.
            is_cleared = found.get("gives_own") and not machine
            cause = shown or (
                "unknown" if is_cleared else "machine" if is_machine else likeliest or "unknown"
            )
        evidence = ("replays", "varied", "threads", "cure_replays", "gives_own", "failure")
        return self._culprit(
            b.site,
            b,
            how,
            cause,
            replayed=bool(shown),
            differences=differences,
            replay={name: found[name] for name in evidence if name in found} | {"exact": is_exact},
            cures=found.get("cures", {}) if shown else {},
            error=found.get("error"),
            is_opaque=b.site.kind == "opaque",
            agreed=a.outputs == b.outputs,
        )

    def _hints(self, source: Source) -> Facts:
        """What is known of the randomness outside PyTorch."""
        streams = self.comparison.first, self.comparison.second
        first, second = (stream.generators_after(source.op.step) for stream in streams)
        hashes = {stream.facts.get("string hash") for stream in streams}
        return {
            "generators": None
            if first is None or second is None
            else sorted(_differences(first, second)),
            "variables": sorted(_differences(self.runs[0].variables, self.runs[1].variables)),
            "worker_seed": self.comparison.worker_seeds_differ,
            "string_hash": len(hashes) > 1,
        }

    def described(self, source: Source) -> Facts:
        a, b = source.first, source.second
        if source.kind == "witness" and a and b:
            return self._varied(a, b, "witness") | {"calls": source.calls}
        more: Facts = {"calls": source.calls}
        if source.first_use:
            use = source.first_use
            more["first_use"] = place_of(use.site) | {"inputs": tensors_of(use.form.inputs)}
        if source.kind == "generator" and a and b:
            drawn = [items_of(op.generator) for op in (a, b)]
            found = self.results.get(b.number, {})
            more |= {
                "seeds": [int(each[1]) if each else None for each in drawn],
                "generator": next(each[0] for each in drawn if each),
                "replayed": found.get("cause") == "random",
                "cures": found.get("cures", {}),
            }
        elif source.counts:
            more["hints"] = self._hints(source)
        if source.kind == "control":
            more["called"] = [op and place_of(op.site) for op in (a, b)]
            more["extra"] = list(source.extra)
        cause = _CAUSES.get(source.kind, "input")
        return self._culprit(source.site, source.op, source.kind, cause, **more)

    def hidden(self) -> list[Facts]:
        """Those that only replay could show, since their inputs differed between the runs."""
        return [
            self._varied(*self.comparison.pairs[number], "hidden")
            for number, found in self.results.items()
            if found.get("cause") and self.orders[number]["task"] == "variation"
            if "digests" not in self.orders[number]
        ]

    def not_replayed(self) -> list[str]:
        """The operations that could be hiding a culprit."""
        failed = [n for n in self.orders if "failure" in self.results.get(n, {"failure": ""})]
        names = {self.comparison.pairs[n][1].site.op for n in failed if n in self.comparison.pairs}
        return sorted(names | set(self.runs[1].notice(self.process, ENDED).get("skipped", ())))


def _first_of_each(pairs: list[tuple[str, Op, Op]]) -> list[tuple[str, Op, Op]]:
    kept: dict[str, tuple[str, Op, Op]] = {}
    for each in pairs:
        kept.setdefault(_kind_of(each[2].site), each)
    return list(kept.values())


def merged(culprits: list[Facts], key: Callable[[Facts], object]) -> list[Facts]:
    """Earliest first, and one for each key."""
    kept: dict[object, Facts] = {}
    for each in sorted(culprits, key=lambda each: each["_order"]):
        first = kept.setdefault(key(each), each)
        if first is not each and first["runs"] == each["runs"]:
            first["calls"] += each["calls"] if first["processes"][:1] == each["processes"] else 0
            first["processes"] = list(dict.fromkeys(first["processes"] + each["processes"]))
    return list(kept.values())
