"""Starts the program in the background, under limits, or among mounts of its own."""

import contextlib
import resource
import subprocess
import time

import pytest
from harness import PROGRAM

PIPE = subprocess.PIPE


@contextlib.contextmanager
def started(*args, **options):
    with subprocess.Popen([PROGRAM, *map(str, args)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def limited(which, size):
    return lambda: resource.setrlimit(which, (size, size))


def in_namespace(mounts, script):
    """The command that runs a script after mounts that no other process sees."""
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*shell, mounts], capture_output=True).returncode != 0:
        pytest.skip("mounting is not allowed here")
    return [*shell, f"{mounts} && {{ {script}; }}"]
