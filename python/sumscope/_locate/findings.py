"""All that the inquiries found, as the JSON that docs/locate.md describes."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from .causes import Facts, Inquiry, merged
from .context import operations_around
from .runs import Run
from .trace import processes_in, unseen_in


def _line(culprit: Facts) -> tuple[Any, ...]:
    # One call of a kind is replayed, and stands for the others on its line.
    how = "varies" if culprit["how"] in ("witness", "hidden") else culprit["how"]
    return culprit["op"], culprit["phase"], culprit["file"], culprit["line"], how


def _unseen(runs: list[Run], inquiries: list[Inquiry]) -> list[Facts]:
    found = [each for run in runs for each in unseen_in(run.folder)]
    names = [set(processes_in(run.folder)) for run in runs]
    lone = set.union(*names) - set.intersection(*names)
    compared = [each.comparison for each in inquiries]
    if any(c.is_cut or "stopped" in (c.first.end, c.second.end) for c in compared):
        lone &= names[0]  # A run that is stopped later may have started more processes.
    else:
        killed = [i for i in inquiries if None in (i.comparison.first.end, i.comparison.second.end)]
        found += [{"what": "end", "process": each.process} for each in killed]
    found += [{"what": "process", "process": name} for name in sorted(lone)]
    return list({repr(each): each for each in found}.values())


def _coverage(inquiries: list[Inquiry], runs: list[Run]) -> Facts:
    """Of the pair of runs that was compared the least far."""
    by_run = [[i for i in inquiries if i.runs[1] is run] for run in runs[1:]]
    least = min(by_run, key=lambda some: sum(sum(i.comparison.compared.values()) for i in some))
    compared = [each.comparison for each in least]
    threads = [sorted({n for i in inquiries for n in i.comparison.threads[0]})]
    threads += [sorted({n for i in some for n in i.comparison.threads[1]}) for some in by_run]
    sites = [site for each in compared for site in each.second.sites.values()]
    return {
        **{k: sum(c.compared[k] for c in compared) for k in ("forward", "backward", "optimizer")},
        "steps": max((each.trained_steps for each in compared), default=0),
        "to_the_end": all(
            c.first.end == c.second.end == "finished" and not c.is_cut for c in compared
        ),
        "processes": sorted(each.process for each in least),
        "threads": threads,
        "loader_workers": any(site.kind == "loader" for site in sites),
        "replayed_calls": sum(
            bool(found) and "failure" not in found
            for i in inquiries
            for found in i.results.values()
        ),
        "not_replayed": sorted({op for i in inquiries if i.orders for op in i.not_replayed()}),
    }


def _context(culprit: Facts, inquiries: list[Inquiry]) -> list[Facts]:
    where = culprit["processes"][0], culprit["runs"]
    own = next((i for i in inquiries if (i.process, [r.label for r in i.runs]) == where), None)
    return operations_around(own.runs, own.process, culprit["_order"][1]) if own else []


def _keep_terms(culprits: list[Facts], keep: Path | None) -> None:
    for number, culprit in enumerate(culprits, 1):
        if (error := culprit["error"]) and error.get("file"):
            keep = keep or Path(tempfile.mkdtemp(prefix="sumscope-terms-"))
            keep.mkdir(parents=True, exist_ok=True)
            name = f"{number}-{culprit['op'].strip('_')}.npy"
            error["file"] = str(shutil.move(error["file"], keep / name))


def findings_of(runs: list[Run], inquiries: list[Inquiry]) -> Facts:
    first: list[Facts] = []
    later: list[Facts] = []
    harmless: list[Facts] = []
    for inquiry in inquiries:
        others = [i for i in inquiries if i is not inquiry and i.runs[1] is inquiry.runs[1]]
        began_elsewhere = any(s.kind != "collective" for i in others for s in i.comparison.found)
        for source in inquiry.comparison.sources.values():
            if source.kind == "collective" and began_elsewhere:
                continue
            if source.kind == "empty" and not source.counts:
                continue
            kept = harmless if not source.counts else later if source.follows else first
            kept.append(
                inquiry.described(source)
                | ({} if source.counts else {"overwritten": source.is_active})
            )
        first += inquiry.hidden()
    culprits = merged(first or later, _line)
    # A call's backward formula is given the same numbers.
    given = {_line(x)[2:] for x in culprits if (x["phase"], x["how"]) == ("forward", "number")}
    culprits = [x for x in culprits if x["phase"] == "forward" or _line(x)[2:] not in given]
    # What the runs themselves showed comes before what only replay did.
    if shown := next((each for each in culprits if each["how"] != "hidden"), None):
        culprits.sort(key=lambda each: each is not shown)
    named = set(map(_line, culprits))
    later = [each for each in merged(later, _line) if _line(each) not in named]
    unseen = _unseen(runs, inquiries)
    steps = [i.comparison.gradients_differ_at for i in inquiries]
    differ_at = min(filter(None, steps), default=None)
    return {
        "schema": 1,
        "kind": "locate",
        "verdict": "differ" if culprits or differ_at else "incomplete" if unseen else "agree",
        "runs": [{"label": run.label, "env": run.variables} for run in runs],
        "culprits": culprits,
        "operations": _context(culprits[0], inquiries) if culprits else [],
        "later": later,
        "harmless": merged(harmless, _line),
        "unseen": unseen,
        "gradients_differ_at": differ_at,
        "covered": _coverage(inquiries, runs),
    }


def finished(findings: Facts, keep: Path | None) -> Facts:
    """With the files that it names in their place."""
    _keep_terms(findings["culprits"], keep)
    for each in findings["culprits"] + findings["later"] + findings["harmless"]:
        del each["_order"]
        if each["error"] and not any(each is kept for kept in findings["culprits"]):
            each["error"] = None
    return findings
