"""The base of every report: the command line's JSON and text."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from . import _html
from ._environment import default_environment


class Report:
    """Prints as the command of the same name does, and shows as tables in Jupyter."""

    @default_environment()
    def __init__(self, page: tuple[str, str, list[_html.Part]], notes: Sequence[str] = ()) -> None:
        self._json, self._text, self._shown = page
        if notes:
            document = self.to_dict()
            document["notes"] = [*notes, *document.get("notes", [])]
            self._json = json.dumps(document, indent=2, ensure_ascii=False) + "\n"

    def to_json(self) -> str:
        """What the command prints with `--json`."""
        return self._json

    @default_environment()
    def to_dict(self) -> dict[str, Any]:
        """That JSON, parsed."""
        parsed: dict[str, Any] = json.loads(self._json)
        return parsed

    @property
    def notes(self) -> list[str]:
        """What to know about the run, a sentence each."""
        return list(self._document.get("notes", []))

    @cached_property
    def _document(self) -> dict[str, Any]:
        return self.to_dict()

    def __repr__(self) -> str:
        return "".join([self._text, *(f"note: {note}\n" for note in self.notes)]).rstrip("\n")

    def _repr_html_(self) -> str:
        notes = _html.bullets(f"Note: {note}" for note in self.notes)
        return f"<div>{_html.document(self._shown)}{notes}</div>"


def sentences(findings: list[dict[str, Any]]) -> list[str]:
    return [" ".join([each["text"], *each["details"]]) for each in findings]
