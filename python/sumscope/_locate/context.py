"""The operations around a culprit, in order."""

from collections import deque
from typing import Any

from .alignment import Gap, aligned
from .runs import Run
from .trace import STREAM, Op, Stream, lines_of

_BEFORE, _AFTER = 60, 20


def _listed(other: Op | None, op: Op) -> dict[str, Any]:
    place = {name: getattr(op.site, name) for name in ("op", "phase", "module", "file", "line")}
    return place | {
        "step": op.step,
        "same_inputs": other and other.inputs == op.inputs,
        "same_outputs": other and other.outputs == op.outputs,
    }


def operations_around(runs: tuple[Run, Run], process: str, number: int) -> list[dict[str, Any]]:
    """Those of the second run, in which the culprit has that number."""
    kept: deque[tuple[Op | None, Op]] = deque(maxlen=_BEFORE + 1 + _AFTER)
    for each in aligned(*(Stream(lines_of(run.folder / (process + STREAM))) for run in runs)):
        pairs = [(None, op) for op in each.second] if isinstance(each, Gap) else [each]
        kept.extend(pair for pair in pairs if pair[1].number <= number + _AFTER)
        if pairs and pairs[-1][1].number >= number + _AFTER:
            break
    return [_listed(*pair) for pair in kept]
