"""Reports for Jupyter. Every function takes plain text and escapes it."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from typing import TypeAlias

from . import _native

Part: TypeAlias = tuple[str, str, list[list[str]]]
"""Of a document: its kind, its text, and a table's titles and rows."""


def _safe(text: object) -> str:
    # MathJax would set the text between two dollar signs as a formula.
    return escape(_native.printable(str(text))).replace("$", "<span>$</span>")


def title(text: str) -> str:
    return f"<p><strong>{_safe(text)}</strong></p>"


def paragraph(text: str) -> str:
    return f"<p>{_safe(text)}</p>"


def bullets(items: Iterable[str]) -> str:
    listed = "".join(f"<li>{_safe(item)}</li>" for item in items)
    return f"<ul>{listed}</ul>" if listed else ""


def code(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def cell_text(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def table(columns: Sequence[str], rows: Sequence[Sequence[object]], most: int = 200) -> str:
    """Floats are shown to three digits, and None as a dash."""

    def line(tag: str, cells: Sequence[object]) -> str:
        start = f'<{tag} style="text-align: left">'
        return "<tr>" + "".join(f"{start}{_safe(cell_text(c))}</{tag}>" for c in cells) + "</tr>"

    if not rows:
        return ""
    body = "".join(line("td", row) for row in rows[:most])
    rest = paragraph(f"... and {len(rows) - most} more") if len(rows) > most else ""
    return f"<table><thead>{line('th', columns)}</thead><tbody>{body}</tbody></table>{rest}"


def document(parts: Iterable[Part]) -> str:
    simple = {"title": title, "paragraph": paragraph, "code": code}
    pieces: list[str] = []
    for kind, run in groupby(parts, lambda part: part[0]):
        if kind == "item":
            pieces.append(bullets(text for _, text, _ in run))
        elif kind == "table":
            pieces += [table(lines[0], lines[1:]) for _, _, lines in run]
        else:
            pieces += [simple[kind](text) for _, text, _ in run]
    return "".join(pieces)
