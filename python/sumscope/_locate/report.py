"""The findings as a page of text."""

import textwrap

from .. import _native
from .sentences import Facts, analysis_of, counted, listed, place, short_path

_WIDTH = 100
_MAX_ROWS = 12
_MAX_TENSORS = 6
_HEADLINES = {
    "race": "it races",
    "threads": "its bits follow the thread count",
    "layout": "its bits follow the layout of its inputs",
    "machine": "its bits follow the machine or a setting",
    "random": "it draws other random numbers",
    "input": "different data comes in there",
    "control": "the runs call different operations",
    "unknown": "the cause was not found",
}
_UNSEEN = {
    "compiled": "what is inside the {op} at {place}; TORCHDYNAMO_DISABLE=1 shows it uncompiled",
    "opaque": "what is inside {op}, at {place}",
    "unwritten": "what wrote the new memory that {op} read at {place}: an extension, or nothing",
    "changed": "what changed an input of {op} at {place} in place, such as an extension",
    "thread": "operations in another thread, such as {op} at {place}",
    "pool": "operations in a pool's worker, such as {op} at {place}",
    "process": "the process {process}, which computed in only some of the runs",
    "end": "the end of the process {process}, which was killed",
}


def printable(text: str) -> str:
    return _native.printable(text.encode(errors="backslashreplace").decode())


def _wrapped(text: str, lead: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: list[list[str]], indent: str = "  ") -> list[str]:
    """The first row is the titles. A column with nothing in it is left out."""
    shown = [list(map(printable, row)) for row in rows[: _MAX_ROWS + 1]]
    widths = [max(map(len, each)) if any(each[1:]) else 0 for each in zip(*shown, strict=True)]
    lines = [
        indent + "  ".join(cell.ljust(w) for cell, w in zip(row, widths, strict=True) if w).rstrip()
        for row in shown
    ]
    rest = len(rows) - len(shown)
    return lines + ([f"{indent}... and {rest} more"] if rest else [])


def module_of(found: Facts) -> str:
    return str(found["module"] or found["module_type"] or found.get("optimizer") or "")


def _op(culprit: Facts) -> str:
    """Some of PyTorch's names would mean nothing to the author of the line."""
    names = {"lift_fresh": "a new tensor (lift_fresh)", "set_": "a received tensor (set_)"}
    return names.get(culprit["op"], str(culprit["op"]))


def _tensors(tensors: list[Facts]) -> str:
    shown = [f"{each['dtype']}[{','.join(map(str, each['shape']))}]" for each in tensors]
    rest = len(shown) - _MAX_TENSORS
    return " ".join(shown[:_MAX_TENSORS]) + (f" and {rest} more" if rest > 0 else "")


def _details(culprit: Facts, findings: Facts) -> list[str]:
    where = place(culprit)
    if culprit["module"]:
        where += f", in {culprit['module']} ({culprit['module_type']})"
    elif culprit["module_type"]:
        where += f", in {culprit['module_type']}"
    where += f", by way of {short_path(culprit['via'])}" if culprit["via"] else ""
    part = "the backward pass of " if culprit["phase"] == "backward" else ""
    part = f"{culprit['optimizer']}'s update in " if culprit["optimizer"] else part
    when = f"{part}step {culprit['step']}"
    when += (
        f", in {listed(culprit['processes'])}" if len(findings["covered"]["processes"]) > 1 else ""
    )
    when += f"; {culprit['calls']:,} of its calls there differ" if culprit["calls"] > 1 else ""
    shapes = " -> ".join(filter(None, map(_tensors, (culprit["inputs"], culprit["outputs"]))))
    rows = [("where", where), ("when", when), ("tensors", shapes)]
    rows.append(("cause", f"{culprit['cause']}. {culprit['explanation']}"))
    lines = [line for name, text in rows for line in _wrapped(text, f"  {name:9}")]
    if error := culprit["error"]:
        lines += _wrapped(error["text"], f"  {'error':9}")
        lines += [f"  {'terms':9}{printable(analysis_of(error))}"] if error.get("file") else []
    for each in sorted(culprit["cures"], key=lambda each: not each["works"]):
        label, fate = ("cure", "worked") if each["works"] else ("no cure", "failed")
        lines += _wrapped(f"{each['text']} ({fate} in replay)", f"  {label:9}")
    return lines


def _rows(culprits: list[Facts]) -> list[list[str]]:
    """One for each operation and cause."""
    groups: dict[tuple[str, ...], list[Facts]] = {}
    for each in culprits:
        groups.setdefault((_op(each), each["phase"], each["cause"]), []).append(each)
    rows = [["operation", "pass", "cause", "line", "module", ""]]
    for key, (first, *others) in groups.items():
        more = f" (+{len(others)})" if others else ""
        is_bug = any(
            (each["error"] or {}).get("verdict") in ("bug", "suspect") for each in (first, *others)
        )
        rows.append([*key, place(first) + more, module_of(first), "BEYOND rounding" * is_bug])
    return rows


def _harmless(each: Facts) -> str:
    if each["how"] == "control":
        run, op = next(pair for pair in zip(each["runs"], each["called"], strict=True) if pair[1])
        return (
            f"{run} made extra calls, such as {op['op']} at {place(op)}, which changed nothing else"
        )
    fate = "was overwritten before it was used" if each["overwritten"] else "changed no other"
    return f"the result of {_op(each)} at {place(each)} differs, but {fate}"


def _coverage(findings: Facts) -> str:
    covered = findings["covered"]
    parts = [f"{covered[name]:,} {name}" for name in ("forward", "backward") if covered[name]]
    parts += [f"{covered['optimizer']:,} of the optimiser"] if covered["optimizer"] else []
    total = covered["forward"] + covered["backward"] + covered["optimizer"]
    text = f"Compared {counted(total, 'operation')}" + (f" ({', '.join(parts)})" if parts else "")
    text += f" in {counted(covered['steps'], 'step')}" if covered["steps"] else ""
    text += f" of {listed(covered['processes'])}" if len(covered["processes"]) > 1 else ""
    text += ", to the end of the script." if covered["to_the_end"] else ", and none after that."
    if findings["verdict"] == "differ":
        if covered["backward"] and not findings["gradients_differ_at"]:
            text += " The gradients that were compared are the same."
        if covered["replayed_calls"]:
            text += f" Replayed {counted(covered['replayed_calls'], 'saved call')}"
            text += ", to find what the first difference hides."
        else:
            text += " No call was replayed, so the first difference may hide others."
        if covered["not_replayed"]:
            text += f" Some calls of {listed(covered['not_replayed'])} could not be replayed."
        return text
    outside = "Data loaders' workers and other code" if covered["loader_workers"] else "Code"
    text += f" {outside} outside PyTorch showed only in the tensors that it handed over."
    counts = [listed(list(map(str, each))) for each in covered["threads"] if each]
    if len(set(counts)) == 1:
        text += f" Every run had {counts[0]} thread{'s' * (counts[0] != '1')}; another count or"
    else:
        text += f" The runs had {listed(counts)} threads; another" if counts else " Another"
    return text + " machine may give other bits, and a rare race may not have shown."


def _headline(findings: Facts) -> str:
    if findings["culprits"]:
        first = findings["culprits"][0]
        if first.get("agreed"):
            return f"The runs agreed at {_op(first)} by chance: {_HEADLINES[first['cause']]}."
        is_guess = (
            first["how"] == "witness" and not first["replayed"] and first["cause"] != "unknown"
        )
        text = ("probably " if is_guess else "") + _HEADLINES[first["cause"]]
        return f"The runs part at {_op(first)}: {text}."
    if findings["verdict"] == "differ":
        return "The runs' gradients differ, and no operation was found to blame."
    if findings["verdict"] == "incomplete":
        return "No difference was found, but part of the work could not be seen."
    return "The runs agree."


def report_of(findings: Facts) -> str:
    sections = [_wrapped(_headline(findings))]
    if culprits := findings["culprits"]:
        sections[0] += _details(culprits[0], findings)
    if culprits[1:]:
        sections.append(
            ["Other culprits, each with a cause of its own:", *table(_rows(culprits[1:]))]
        )
    if findings["later"]:
        title = "Later differences, which may have come from those by way of Python:"
        sections.append([title, *table(_rows(findings["later"]))])
    for title, lines in (
        ("Not seen:", [_UNSEEN[x["what"]].format(place=place(x), **x) for x in findings["unseen"]]),
        ("Not counted:", list(dict.fromkeys(map(_harmless, findings["harmless"])))),
    ):
        if lines:
            rest = [f"  ... and {len(lines) - 5} more"] if len(lines) > 5 else []
            sections.append(
                [title, *(x for line in lines[:5] for x in _wrapped(line, "- ")), *rest]
            )
    sections.append(_wrapped(_coverage(findings)))
    return "\n\n".join("\n".join(lines) for lines in sections)
