"""A traced process from its import of PyTorch to its end: who it is, its steps, and when it stops.

It speaks with `runs.py` through files in the run's folder.
"""

import atexit
import contextlib
import functools
import itertools
import multiprocessing.process
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch.optim import optimizer as optimizers
from torch.utils._python_dispatch import _disable_current_modes

from . import settings
from .hooks import hooks
from .mailbox import ENDED, ORDERS, PLAN, RESULTS, STOP, STOP_AT, WHO, identity, post, take
from .operations import Operation
from .places import Place
from .recorder import Recorder, Unseen
from .samples import Keeper
from .trace import STREAM
from .watcher import Watcher

Observer = Callable[[Operation, Any, Any, Any], Any]

# A first run that is cut short has at least this much, so that an optimiser's state is in it.
_MIN_STEPS = 3
_POOLS = ("multiprocessing.pool", "multiprocess.pool", "concurrent.futures.process")
# A thread that loads weights or batches only moves values, which are compared where they are used.
_MOVES = ("cat", "stack", "lift_fresh", "zeros", "zeros_like", "zero_")


def _unobserved(op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
    return function(*args, **kwargs)


class _Bystander(Watcher):
    """For work whose order differs from run to run, which can only be named."""

    def __init__(self, unseen: Unseen, what: str) -> None:
        super().__init__()
        self._unseen, self._what = unseen, what

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        if op.kind in ("compute", "opaque") and not op.gathers and op.name not in _MOVES:
            self._unseen.add(self._what, op.name, self.places.here())
        return function(*args, **kwargs)


class _Process(Watcher):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._plan = folder, take(folder / PLAN)
        self.unseen = Unseen(folder)
        self._facts = settings.machine_facts()
        self._keys = (
            torch._C._dispatch_tls_local_include_set(),
            torch._C._dispatch_tls_local_exclude_set(),
        )
        self._optimizers = 0
        self.begin()

    def begin(self) -> None:
        """Also in a forked child, which must not write its parent's stream."""
        self._untouched = settings.outside_generators()
        self._observer: Observer | None = None
        self._recorder: Recorder | None = None
        self._step, self._depth, self._next_look = 1, 0, 0
        self._has_gradients = self._is_stepped = self._trains = False
        self._started: float | None = None

    def observe(self, op: Operation, function: Any, args: Any, kwargs: Any) -> Any:
        if not self._observer:
            # A spawned child is not yet what it will be.
            is_starting = getattr(multiprocessing.current_process(), "_inheriting", False)
            if is_starting:
                return function(*args, **kwargs)
            self._observer = self._choose_observer()
        return self._observer(op, function, args, kwargs)

    def _choose_observer(self) -> Observer:
        process: Any = multiprocessing.current_process()
        if not process._identity and "multiprocess" in sys.modules:  # which `datasets` uses
            process = sys.modules["multiprocess"].current_process()
        target = getattr(getattr(process, "_target", None), "__module__", None) or ""
        if target.startswith("torch.utils.data") or "compile_worker" in "".join(sys.argv[:1]):
            return _unobserved
        if target in _POOLS or "loky" in type(process).__module__:
            return _Bystander(self.unseen, "pool").observe
        rank = os.environ.get("RANK", "")
        parts = [f"rank{rank}"] if rank.isdecimal() else []
        name = "-".join(parts + [f"process{each}" for each in process._identity]) or "main"
        for count in itertools.count(1):
            self._name = name if count == 1 else f"{name}-{count}"
            with contextlib.suppress(FileExistsError):
                file = os.open(self._path(STREAM), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                break
        post(self._path(WHO), identity(os.getpid()) | {"python": sys.executable})
        self._keeper = Keeper(self._folder, self._name, self._plan["keeps"], self._other_stream())
        self._recorder = Recorder(self, file, self.unseen, self._keeper, self._before)
        facts = {**self._facts, "string hash": f"{hash('sumscope'):x}"}
        self._recorder.start(facts, self._untouched)
        return self._recorder.observe

    def _path(self, suffix: str) -> Path:
        return self._folder / f"{self._name}{suffix}"

    def _other_stream(self) -> Path | None:
        if not self._plan["against"]:
            return None
        path = Path(self._plan["against"], self._name + STREAM)
        return path if path.exists() else None

    def flush(self) -> None:
        """Before it starts a child, after which it may only wait."""
        if self._recorder and threading.current_thread() is threading.main_thread():
            self._recorder.flush()

    def note_optimizer(self) -> None:
        self._optimizers += 1

    def before_update(self, optimizer: Any, *_: Any) -> None:
        if not torch.compiler.is_compiling() and self._recorder:
            self._depth += 1
            self._recorder.optimizer = self._recorder.optimizer or type(optimizer).__name__

    def after_update(self, *_: Any) -> None:
        if torch.compiler.is_compiling() or not self._recorder or not self._depth:
            return
        self._depth -= 1
        if not self._depth:
            self._recorder.optimizer = None
            self._is_stepped |= self._has_gradients
            # With several optimisers, the step goes on until something else is computed.
            if self._is_stepped and self._optimizers < 2:
                self._end_step(self._recorder)

    def _before(self, op: Operation, place: Place, inputs: list[Any]) -> None:
        """The run may stop here, where the script is least likely to be writing a file."""
        recorder: Any = self._recorder
        if self._started is None and (place.module is not None or recorder.count > 10_000):
            self._started = time.monotonic()
        if torch._C._current_autograd_node() is not None:
            self._has_gradients = self._trains = True
        elif self._is_stepped and not self._depth:
            self._end_step(recorder)
        elif not self._optimizers:
            self._watch_weights(recorder, place, inputs)
        if not self._trains and self._is_due(recorder):
            self._stop(recorder)

    def _watch_weights(self, recorder: Recorder, place: Place, inputs: list[Any]) -> None:
        """With no optimiser, the update is what touches the weights after a backward pass."""
        marks = list(map(recorder.memory.mark_of, inputs))
        if torch.is_grad_enabled() and any(x.requires_grad for x in inputs):
            for x, mark in zip(inputs, marks, strict=True):
                base = x if x._base is None else x._base
                mark.is_weight |= base.requires_grad and base.is_leaf
            if recorder.is_updating:
                self._end_step(recorder)
        elif self._has_gradients and place.module is None and any(m.is_weight for m in marks):
            recorder.extend_update()

    def _is_out_of_time(self) -> bool:
        seconds = self._plan["seconds"]
        return bool(seconds and self._started and time.monotonic() - self._started > seconds)

    def _is_due(self, recorder: Recorder) -> bool:
        if recorder.count < self._next_look:
            return False
        self._next_look = recorder.count + 64
        return self._is_out_of_time() or (self._folder / STOP).exists()

    def _is_last_step(self) -> bool:
        if self._step == self._plan["steps"]:
            return True
        if not (self._folder / STOP).exists():
            if self._step < _MIN_STEPS or not self._is_out_of_time():
                return False
            (self._folder / STOP).touch()
        if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
            return True
        # Another rank may have begun the next step, and would wait for this one for ever.
        with contextlib.suppress(FileExistsError):
            os.symlink(str(self._step + 1), self._folder / STOP_AT)
        return self._step >= int(os.readlink(self._folder / STOP_AT))

    def _end_step(self, recorder: Recorder) -> None:
        self._has_gradients = self._is_stepped = False
        if self._is_last_step():
            self._stop(recorder)
        recorder.end_step()
        self._step += 1

    def _stop(self, recorder: Recorder) -> NoReturn:
        """It waits to be killed. An exception would run the script's handlers, which may save."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        self.finish("stopped")
        for _ in self._while_wanted():
            pass
        os._exit(0)

    def _while_wanted(self) -> Iterator[None]:
        with contextlib.suppress(ProcessLookupError):
            while self._folder.exists():
                os.kill(self._plan["pid"], 0)
                yield
                time.sleep(0.005)

    def finish(self, end: str = "finished") -> None:
        recorder, self._recorder, self._observer = self._recorder, None, _unobserved
        if not recorder:
            return
        recorder.end_step(end)
        post(self._path(ENDED), {"end": end, "skipped": sorted(self._keeper.skipped)})
        for _ in self._while_wanted() if self._plan["against"] else ():
            if self._path(ORDERS).exists():
                post(self._path(RESULTS), self._replay(take(self._path(ORDERS))))
                return

    def _replay(self, orders: list[Any]) -> list[Any]:
        """Here, where the script's own operations and its device are set up."""
        if not orders:
            return []
        with (
            _disable_current_modes(),
            torch.inference_mode(False),
            torch._C._ForceDispatchKeyGuard(*self._keys),
            torch._C.DisableTorchFunction(),
        ):
            from .replay import studies_of

            return studies_of(orders, is_own_process=True)


def _then(owner: Any, name: str, first: Callable[..., object]) -> None:
    """Has `first` called before `owner.name`, with the first argument."""
    then = getattr(owner, name)

    @functools.wraps(then)
    def both(*args: Any, **kwargs: Any) -> Any:
        first(*args[:1])
        return then(*args, **kwargs)

    setattr(owner, name, both)


def _watch_thread(unseen: Unseen, thread: Any) -> None:
    run = thread.run

    def watched() -> None:
        bystander = _Bystander(unseen, "thread")
        bystander.start()
        try:
            run()
        finally:
            bystander.stop()

    thread.run = watched


_kept = contextlib.ExitStack()


def attach(folder: str) -> None:
    """Traces this thread from now on."""
    process = _Process(Path(folder))
    _kept.enter_context(hooks())
    optimizers.register_optimizer_step_pre_hook(process.before_update)
    optimizers.register_optimizer_step_post_hook(process.after_update)
    _then(optimizers.Optimizer, "__init__", lambda _: process.note_optimizer())
    _then(threading.Thread, "start", functools.partial(_watch_thread, process.unseen))
    _then(multiprocessing.process.BaseProcess, "start", lambda _: process.flush())
    _then(subprocess.Popen, "__init__", lambda _: process.flush())
    _then(os, "_exit", lambda *_: process.finish())
    os.register_at_fork(after_in_child=process.begin)
    atexit.register(_kept.close)
    atexit.register(process.stop)
    atexit.register(process.finish)
    process.start()
