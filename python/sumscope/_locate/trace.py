"""The trace: a folder, or a zip of one, with a stream of lines for each process.

docs/locate.md defines the format. Reading it needs no PyTorch.
"""

import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

SCHEMA = 1
MANIFEST, UNSEEN, STREAM, SAMPLE = "trace.json", "unseen.jsonl", ".ops", ".pt"
NOTHING = "-"
UNKNOWN = "?"
"""In place of a digest that was not taken, or after a storage that no operation made."""
WHOLE, IN_PLACE, CHANGED, ORIGIN = "!", "+", "~", "@"
"""After a storage: written in full; updated; changed by no operation; then the site of its data."""
_SCATTERS = "index_put _index_put_impl index_add index_copy index_reduce put scatter scatter_add"
SCATTERS = frozenset(
    name + end for name in [*_SCATTERS.split(), "scatter_reduce"] for end in ("", "_")
)
"""Where a race is likeliest. They are replayed even if the runs agree, which may be by chance."""
_REMEMBERED_STEPS = 4096


class LocateError(Exception):
    """What the user can mend."""


class Site(NamedTuple):
    """An operation at a place in the script."""

    key: str
    """Equal for the same call in another run, even if lines have been added to the script."""
    op: str
    kind: str
    phase: str
    module: str | None
    module_type: str | None
    file: str | None
    line: int | None
    via: str | None
    optimizer: str | None


class Form(NamedTuple):
    """Each tensor's type, shape, strides, address modulo 64 and device; and PyTorch's settings."""

    inputs: list[Any]
    outputs: list[Any]
    settings: dict[str, Any]


class Op(NamedTuple):
    """One call. Lists stay joined by commas, since most are only compared."""

    number: int
    step: int
    site: Site
    form: Form
    arguments: str
    inputs: str
    outputs: str
    reads: str
    writes: str
    generator: str


def items_of(joined: str) -> list[str]:
    return [] if joined == NOTHING else joined.split(",")


def serial_of(storage: str) -> str:
    return storage.partition(ORIGIN)[0].rstrip(WHOLE + IN_PLACE + CHANGED + UNKNOWN)


class Stream:
    """The operations of one process, read once. The attributes hold what has been passed."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.facts: dict[str, Any] = {}
        self.sites: dict[str, Site] = {}
        self.generators: dict[int, dict[str, str]] = {}
        """The states of those outside PyTorch that have been used, at the end of recent steps."""
        self.step = 1
        self.end: str | None = None
        """`finished` or `stopped`; None for a process that was killed."""
        self._forms: dict[str, Form] = {}
        self._has_backward = False
        self.ops = self._read(lines)

    def _read(self, lines: Iterable[str]) -> Iterator[Op]:
        sites, forms, number = self.sites, self._forms, 0
        for line in lines:
            if line[-1] != "\n":
                return
            if line[0] == "{":
                self._take(json.loads(line))
                if self.end:
                    return
                continue
            site, form, *digests = line.split()
            yield Op(number, self.step, sites[site], forms[form], *digests)
            number += 1

    def generators_after(self, step: int) -> dict[str, str] | None:
        """It reads on to the end of that step."""
        while self.step <= step and next(self.ops, None):
            pass
        return self.generators.get(step)

    def _take(self, event: dict[str, Any]) -> None:
        if "site" in event:
            self.sites[str(event["site"])] = Site(*(event[name] for name in Site._fields))
            self._has_backward |= event["phase"] == "backward"
        elif "form" in event:
            self._forms[str(event["form"])] = Form(*(event[name] for name in Form._fields))
        elif "facts" in event:
            self.facts = event["facts"]
        elif "generators" in event:
            # Inference is stopped wherever it is, so its states have none to be compared with.
            if event.get("end") != "stopped" or self._has_backward:
                self.generators[self.step] = event["generators"]
            self.generators.pop(self.step - _REMEMBERED_STEPS, None)
            self.end = event.get("end")
            self.step += not self.end


def lines_of(path: Path) -> Iterator[str]:
    with path.open(encoding="ascii") as file:
        yield from file


def processes_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob(f"*{STREAM}"))


def sample_path(folder: Path, process: str, number: int) -> Path:
    return folder / f"{process}.{number}{SAMPLE}"


def samples_in(folder: Path, process: str) -> list[Path]:
    found = folder.glob(f"{process}.*{SAMPLE}")
    return sorted(found, key=lambda path: int(path.suffixes[-2][1:]))


def unseen_in(folder: Path) -> list[dict[str, Any]]:
    path = folder / UNSEEN
    return [json.loads(line) for line in lines_of(path)] if path.exists() else []


def pack(folder: Path, file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps({"schema": SCHEMA, "kind": "trace"}))
        for path in sorted(folder.iterdir()):
            if path.suffix == STREAM or path.name == UNSEEN:
                archive.write(path, path.name)
            elif path.suffix == SAMPLE:
                archive.write(path, path.name, zipfile.ZIP_STORED)


def schema_of(path: Path) -> object:
    """None for a file that is no trace."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
        return manifest["schema"] if manifest["kind"] == "trace" else None
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError):
        return None


def unpack(path: Path, folder: Path) -> None:
    schema = schema_of(path)
    if schema is None:
        raise LocateError(
            f"'{path}' is not a whole trace from --record; a command to run goes after --"
        )
    if schema != SCHEMA:
        raise LocateError(f"'{path}' has schema {schema}, and this sumscope reads {SCHEMA}")
    try:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    except Exception as failure:  # zipfile lets those of each decompressor through.
        raise LocateError(f"cannot unpack '{path}': {failure}") from None
    if not processes_in(folder):
        raise LocateError(f"'{path}' holds no operations")
