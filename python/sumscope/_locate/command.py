"""`sumscope locate`, once the command line has read its options and handed over to Python."""

import functools
import json
import os
import signal
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from .._files import write_whole
from .causes import Facts, Inquiry
from .findings import findings_of, finished
from .report import printable, report_of
from .runs import Launch, Run
from .sentences import with_sentences
from .sources import Comparison
from .trace import (
    STREAM,
    LocateError,
    Stream,
    lines_of,
    pack,
    processes_in,
    schema_of,
    unpack,
    unseen_in,
)

# The runs never overlap, since they could not share a port, a GPU's memory or an output folder. So
# the first must be cut short blindly, and all are made again for longer if they agree that far.
_FIRST_SECONDS = 10
_GROWTH = 10


@dataclass
class _Request:
    command: list[str]
    options: dict[str, str] = field(default_factory=dict)
    traces: list[str] = field(default_factory=list)
    variables: dict[str, list[str]] = field(default_factory=dict)

    @property
    def steps(self) -> int | None:
        return int(self.options["steps"]) if "steps" in self.options else None

    def run(self, index: int, label: str, folder: Path) -> Run:
        given = {name: each[index % len(each)] for name, each in self.variables.items()}
        return Run(label, folder, given)


def _read(words: list[str]) -> _Request:
    mark = words.index("--")
    request = _Request(words[mark + 1 :])
    for key, _, value in (word.partition("=") for word in words[:mark]):
        if key == "TRACE":
            request.traces.append(value)
        elif key == "env":
            name, _, value = value.partition("=")
            request.variables.setdefault(name, []).append(value)
        else:
            request.options[key] = value
    return request


def _check(request: _Request) -> None:
    options, traces = request.options, request.traces
    if len(traces) + bool(request.command) != 2 and (traces or not request.command):
        raise LocateError(
            "give a command after --, as in: locate -- python train.py; or two traces; or one each"
        )
    for name in traces:
        if not os.path.exists(name):
            raise LocateError(f"'{name}': No such file; a command to run goes after --")
    if "tensors" in options and "record" not in options:
        raise LocateError("--tensors goes with --record")
    if "record" in options and (traces or "json" in options or "keep" in options):
        raise LocateError("--record takes a command, and no trace, --json or --keep")
    if request.variables and not request.command:
        raise LocateError("--env needs a command to run")
    several = "runs-given" in options or any(len(each) > 1 for each in request.variables.values())
    if several and (traces or "record" in options):
        raise LocateError("with a trace there is one run at most: no --runs, one value for --env")
    if "keep" in options:
        keep = Path(options["keep"])
        if keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
            raise LocateError(f"--keep needs a new or empty folder, and '{keep}' is not")
        _check_writable(keep / "terms", next(filter(Path.exists, [keep, *keep.absolute().parents])))
    if "record" in options:
        path = Path(options["record"])
        if path.is_dir() or (path.is_file() and path.stat().st_size and schema_of(path) is None):
            raise LocateError(f"--record would replace '{path}', which is not a trace")
        _check_writable(path, path.parent)


def _check_writable(path: Path, folder: Path) -> None:
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise LocateError(f"cannot write '{path}': '{folder}' is no folder that can be written")


def _note(sentence: str) -> None:
    print(f"note: {printable(sentence)}", file=sys.stderr, flush=True)


def _launch(request: _Request, run: Run, title: str, **plan: Any) -> Launch:
    setting = " ".join(f"{name}={value}" for name, value in run.variables.items())
    title += f" with {setting}" if setting else ""
    _note(f"starting {title}")
    return Launch(run, request.command, title, steps=request.steps, **plan)


def _stream(run: Run, process: str) -> Stream:
    return Stream(lines_of(run.folder / (process + STREAM)))


def _against(request: _Request, first: Run, run: Run, title: str, scratch: Path) -> list[Inquiry]:
    """Makes a run, and compares it with the first as it goes."""
    launch = _launch(request, run, title, against=str(first.folder))

    def serve(process: str) -> Inquiry | None:
        if process not in processes_in(first.folder):
            launch.await_end(process)
            launch.ask(process, [])
            return None
        comparison = Comparison(_stream(first, process), Stream(launch.lines(process)))
        comparison.run()
        if comparison.second.end is None and (
            comparison.is_cut or comparison.first.end == "stopped"
        ):
            launch.ask_to_stop()
        launch.await_end(process)
        inquiry = Inquiry(process, (first, run), comparison, scratch)
        inquiry.take(launch.ask(process, inquiry.plan()))
        return inquiry

    return list(filter(None, launch.finish(serve).values()))


def _of_runs(request: _Request, scratch: Path) -> Facts:
    count = int(request.options["runs"])
    seconds = None if request.steps else _FIRST_SECONDS
    while True:
        with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
            runs = [request.run(i, f"run {i + 1}", Path(folder, str(i))) for i in range(count)]
            launch = _launch(
                request, runs[0], f"run 1 of {count}", seconds=seconds, keeps="outputs"
            )
            launch.finish(str)
            inquiries = [
                inquiry
                for run in runs[1:]
                for inquiry in _against(request, runs[0], run, f"{run.label} of {count}", scratch)
            ]
            findings = _concluded(runs, inquiries)
        was_cut = any(each.comparison.first.end == "stopped" for each in inquiries)
        if findings["verdict"] == "differ" or not seconds or not was_cut:
            return findings
        seconds *= _GROWTH
        steps = findings["covered"]["steps"]
        _note(
            f"no difference {f'in {steps} steps' if steps else 'so far'}; starting again, to go "
            f"{_GROWTH} times as far (--steps N sets a limit)"
        )


def _concluded(runs: list[Run], inquiries: list[Inquiry]) -> Facts:
    for inquiry in inquiries:
        inquiry.complete()
    return findings_of(runs, inquiries)


def _of_traces(request: _Request, scratch: Path) -> Facts:
    runs = [Run(path, scratch / str(i), is_live=False) for i, path in enumerate(request.traces)]
    for run in runs:
        unpack(Path(run.label), run.folder)
    try:
        if request.command:
            runs.append(request.run(0, "this run", scratch / "live"))
            return _concluded(runs, _against(request, runs[0], runs[1], "the run", scratch))
        inquiries = []
        for process in sorted(set.intersection(*(set(processes_in(r.folder)) for r in runs))):
            comparison = Comparison(
                _stream(runs[0], process), _stream(runs[1], process), request.steps
            )
            comparison.run()
            inquiries.append(Inquiry(process, (runs[0], runs[1]), comparison, scratch))
            inquiries[-1].plan()
        return _concluded(runs, inquiries)
    except (ValueError, LookupError, TypeError, AttributeError) as failure:
        raise LocateError(f"{' or '.join(request.traces)} is damaged: {failure!r}") from None


def _record(request: _Request, scratch: Path) -> None:
    run, path = request.run(0, "the run", scratch / "run"), request.options["record"]
    keeps = "kinds" if "tensors" in request.options else None
    _launch(request, run, "the run", keeps=keeps).finish(str)
    write_whole(path, functools.partial(pack, run.folder))
    count = sum(1 for name in processes_in(run.folder) for _ in _stream(run, name).ops)
    holds = "and the tensors of one call of each kind" if keeps else "and no tensors"
    _note(f"{path} holds the digests of {count:,} operations, {holds}")
    if unseen_in(run.folder):
        _note("part of the work could not be seen; a comparison will name it")


def _answer(request: _Request) -> int:
    _check(request)
    with tempfile.TemporaryDirectory(prefix="sumscope-locate-", ignore_cleanup_errors=True) as name:
        if "record" in request.options:
            _record(request, Path(name))
            return 0
        findings = (_of_traces if request.traces else _of_runs)(request, Path(name))
        keep = request.options.get("keep")
        findings = with_sentences(finished(findings, Path(keep) if keep else None))
    text = json.dumps(findings, indent=2) if "json" in request.options else report_of(findings)
    print(text, flush=True)
    return int(findings["verdict"] != "agree")


def _on_signal(number: int, frame: object) -> NoReturn:
    raise SystemExit(128 + number)


def main(words: list[str]) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _on_signal)
    try:
        return _answer(_read(words))
    except LocateError as failure:
        problem = str(failure)
    except OSError as failure:
        place = f"'{failure.filename}': " if failure.filename else ""
        problem = f"{place}{failure.strerror or failure}"
    except Exception:  # Python's own status would say that the runs differ.
        traceback.print_exc()
        problem = "locate failed, as shown above"
    print(f"sumscope: {printable(problem)}", file=sys.stderr)
    return 2
