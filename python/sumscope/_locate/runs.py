"""Starts the user's command with the tracer in it, follows its streams, and ends it."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from .mailbox import ENDED, ORDERS, PLAN, PROBLEM, RESULTS, STOP, WHO, identity, post, take
from .trace import STREAM, LocateError, processes_in

_Answer = TypeVar("_Answer")

_PAUSE = 0.005
_GRACE = 10  # seconds for the other processes to stop, once one has
_RUN_FOLDER = "{run-folder}"


@dataclass
class Run:
    label: str
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)
    """From --env."""
    is_live: bool = True
    """Or else it is a trace from a file."""

    def notice(self, process: str, suffix: str) -> dict[str, Any]:
        path = self.folder / (process + suffix)
        found: dict[str, Any] = take(path) if self.is_live and path.exists() else {}
        return found

    @property
    def environment(self) -> dict[str, str]:
        output = str(self.folder / "output")
        given = {name: text.replace(_RUN_FOLDER, output) for name, text in self.variables.items()}
        return {**os.environ, **given, "SUMSCOPE_RUN_FOLDER": output}


class Launch:
    """The command while it runs. It reads nothing, and what it prints goes to standard error."""

    def __init__(self, run: Run, command: list[str], title: str, **plan: Any) -> None:
        self._run, self._title = run, title
        self._is_over = False
        (run.folder / "output").mkdir(parents=True)
        defaults = dict.fromkeys(("steps", "seconds", "keeps", "against"))
        post(run.folder / PLAN, defaults | plan | {"pid": os.getpid()})
        environment = run.environment | {"SUMSCOPE_LOCATE": str(run.folder)}
        path = [str(Path(__file__).with_name("boot")), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, path))
        words = [word.replace(_RUN_FOLDER, str(run.folder / "output")) for word in command]
        try:
            self._child = subprocess.Popen(
                words,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                start_new_session=True,
            )
        except OSError as failure:
            is_line = " " in command[0] or "=" in command[0]
            hint = "; no shell is used, so give each word apart, or use sh -c" if is_line else ""
            raise LocateError(f"cannot run '{command[0]}': {failure.strerror}{hint}") from None

    def _is_alive(self, process: str) -> bool:
        who = self._run.notice(process, WHO)
        return not self._is_over and identity(who["pid"]).get("started") == who["started"]

    def lines(self, process: str) -> Iterator[str]:
        """Of a stream, as they are written."""
        with (self._run.folder / (process + STREAM)).open(encoding="ascii") as file:
            begun, is_last_look = "", False
            while True:
                for line in iter(file.readline, ""):
                    if line[-1] == "\n":
                        yield begun + line
                    begun = "" if line[-1] == "\n" else begun + line
                if is_last_look:
                    return
                is_last_look = not self._is_alive(process)
                time.sleep(_PAUSE)

    def ask_to_stop(self) -> None:
        (self._run.folder / STOP).touch()

    def _awaited(self, process: str, suffix: str) -> bool:
        path = self._run.folder / (process + suffix)
        while not path.exists() and self._is_alive(process):
            time.sleep(_PAUSE)
        return path.exists()

    def await_end(self, process: str) -> None:
        self._awaited(process, ENDED)

    def ask(self, process: str, orders: list[Any]) -> list[Any] | None:
        """Has a process that has ended its stream make replays. None if it is gone."""
        post(self._run.folder / (process + ORDERS), orders)
        if not self._awaited(process, RESULTS):
            return None
        results: list[Any] = take(self._run.folder / (process + RESULTS))
        return results

    def _known(self) -> list[str]:
        return sorted(path.stem for path in self._run.folder.glob(f"*{WHO}"))

    def _signal(self, number: int) -> None:
        """Launchers such as torchrun give each rank a group of its own."""
        groups = {self._child.pid} if self._child.returncode is None else set()
        for process in self._known():
            who = self._run.notice(process, WHO)
            if (now := identity(who["pid"])).get("started") == who["started"]:
                groups.add(now["group"])
        for group in sorted(groups - {os.getpgrp()}, key=lambda each: each != self._child.pid):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, number)

    def _follow(self, start: Callable[[str], Future[Any]], jobs: dict[str, Future[Any]]) -> bool:
        """Until the command has exited, or has stopped as it was asked to. True for the latter."""
        first_stop = None
        while True:
            has_exited = self._child.poll() is not None
            jobs |= {name: start(name) for name in self._known() if name not in jobs}
            if has_exited:
                return False
            for job in jobs.values():
                if job.done():
                    job.result()
            ends = {name: self._run.notice(name, ENDED).get("end") for name in jobs}
            if stopped := [name for name, end in ends.items() if end == "stopped"]:
                first_stop = first_stop or time.monotonic()
                parents = {self._run.notice(name, WHO)["parent"] for name in stopped}
                awaited = [
                    name
                    for name, end in ends.items()
                    if not end and self._run.notice(name, WHO)["pid"] not in parents
                ]
                is_late = time.monotonic() > first_stop + _GRACE
                are_served = all(jobs[name].done() for name, end in ends.items() if end)
                if are_served and (is_late or not any(map(self._is_alive, awaited))):
                    return True
            time.sleep(4 * _PAUSE)

    def finish(self, serve: Callable[[str], _Answer]) -> dict[str, _Answer]:
        """Calls `serve` in a thread for each process that computes, and returns the answers."""
        jobs: dict[str, Future[_Answer]] = {}
        with ThreadPoolExecutor(4096) as pool:
            try:
                if was_stopped := self._follow(lambda name: pool.submit(serve, name), jobs):
                    self._signal(signal.SIGKILL)
            except BaseException:
                self._signal(signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(2)
                self._signal(signal.SIGKILL)
                raise
            finally:
                self._is_over = True
                status = self._child.wait()
        if (self._run.folder / PROBLEM).exists():
            raise LocateError((self._run.folder / PROBLEM).read_text())
        if status and not was_stopped:
            raise LocateError(f"{self._title} failed: the command {_failure(status)}")
        if not processes_in(self._run.folder):
            raise LocateError(
                f"{self._title} made no operation of PyTorch's that could be seen. The command "
                "must run Python on this machine, without -I, -E or -S, keep PYTHONPATH, and "
                "import torch in the thread that computes"
            )
        return {name: job.result() for name, job in jobs.items()}


def _failure(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def replayed_afresh(run: Run, process: str, variables: dict[str, str], orders: list[Any]) -> Any:
    """In a new interpreter like that of `run`. None if that fails."""
    asked, answered = (run.folder / f"{process}.afresh{each}" for each in (ORDERS, RESULTS))
    post(asked, orders)
    answered.unlink(missing_ok=True)
    # As the command line does, it keeps the user's files from standing in for modules.
    program = "import sys; sys.path[:] = filter(None, sys.path)\n"
    program += "from sumscope._locate.replay import main; main(*sys.argv[1:])"
    subprocess.run(
        [run.notice(process, WHO).get("python", sys.executable), "-c", program, asked, answered],
        env=run.environment | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return take(answered) if answered.exists() else None
