"""Whether the thread pools that can be resized are those that a function works on."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._placing import on_threads

OWN_POOL = "f uses threads that check cannot set; pass set_threads"
_ONE_THREAD = "f ran on one thread whatever the count; use a larger x, or pass set_threads"
_UNKNOWN = "cannot tell which threads work for f; pass set_threads"
_TASKS = Path("/proc/self/task")


class _UnclearError(Exception):
    pass


def _others_run() -> bool:
    for task in _TASKS.iterdir():
        with contextlib.suppress(OSError):  # It has ended.
            state = (task / "stat").read_bytes().rpartition(b")")[2].split()[:1]
            if state == [b"R"] and int(task.name) != threading.get_native_id():
                return True
    return False


def _time_of_others() -> float:
    """The CPU seconds of all other threads, once they sleep: idle workers spin for a while."""
    deadline = time.monotonic() + 2
    if not _TASKS.is_dir():
        raise _UnclearError
    while _others_run():
        if time.monotonic() > deadline:
            raise _UnclearError
        time.sleep(0.002)
    # An interrupt between the two clocks can only lower the difference.
    return max(time.process_time() - time.thread_time() for _ in range(3))


def why_unreached(f: Callable[[Any], object], make: Callable[[], Any], most: int) -> str | None:
    """None if `f(make())` works alone at a count of 1, and never does at `most`."""
    wall = own = 0.0

    def is_helped() -> bool:
        nonlocal wall, own
        x = make()  # Copying a tensor puts PyTorch's threads to work too.
        others = _time_of_others()
        wall, own = -time.monotonic(), -time.thread_time()
        f(x)
        wall, own = wall + time.monotonic(), own + time.thread_time()
        # Less than this is the clocks' jitter, or a timer such as a notebook's.
        return _time_of_others() - others > max(1e-5, own / 100)

    try:
        with on_threads(1):
            helped = sum(is_helped() for _ in range(4))
            if helped > 1:
                # Threads that work as hard without a call are not the function's.
                others, pause = _time_of_others(), max(wall, 0.05)
                time.sleep(pause)
                is_busy = (_time_of_others() - others) / pause > own / wall / 200
                return _UNKNOWN if is_busy else OWN_POOL
            if helped and any(is_helped() for _ in range(4)):
                return _UNKNOWN
        with on_threads(max(most, 2)):
            return None if all(is_helped() for _ in range(4)) else _ONE_THREAD
    except _UnclearError:
        return _UNKNOWN
