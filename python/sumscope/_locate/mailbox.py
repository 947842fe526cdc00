"""The files through which `locate` and the processes that it traces speak."""

import json
from pathlib import Path
from typing import Any

PLAN, STOP, STOP_AT, PROBLEM = "plan", "stop", "stop-at", "problem"
"""For a whole run."""
WHO, ENDED, ORDERS, RESULTS = ".who", ".ended", ".orders", ".results"
"""After a process's name."""


def post(path: Path, message: Any) -> None:
    """It appears whole."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(json.dumps(message))
    draft.replace(path)


def take(path: Path) -> Any:
    return json.loads(path.read_text())


def identity(pid: int) -> dict[str, int]:
    """Empty for a process that has ended. Its start tells it from the next one with its id."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return {}
    parent, group, started = int(fields[1]), int(fields[2]), int(fields[19])
    found = {"pid": pid, "parent": parent, "group": group, "started": started}
    return {} if fields[0] == b"Z" else found
