"""Ctrl-C, progress, failed writes and memory."""

import contextlib
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import PROGRAM, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and /dev/full")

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
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def status_field(process, name):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(name + ":")[1].split()[0])


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=5) == 130


def test_ctrl_c_while_blocked_on_standard_input():
    with started("sum", "-", stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        wait_until(lambda: status_field(process, "Threads") > 1)
        interrupt(process)
        assert process.communicate() == (b"", b"")


def test_ctrl_c_leaves_no_half_written_file(tmp_path):
    (tmp_path / "x.txt").write_text("old")
    with started("generate", "normal,n=1e9", "-o", tmp_path / "x.txt") as process:
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        interrupt(process)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_terminal_sees_progress_and_ctrl_c_clears_it_inside_a_long_kernel():
    ours, theirs = pty.openpty()
    args = ["sum", "gen:normal,shape=2e7x1", "--axis", "1", "--strategy", "reference"]
    with started(*args, stdout=PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        shown = b""
        while b"gen:normal" not in shown:
            assert select.select([ours], [], [], 60)[0]
            shown += os.read(ours, 4096)
        interrupt(process)
        while select.select([ours], [], [], 0.2)[0]:
            shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert shown.endswith(b"\r\x1b[K")
    assert b"\n" not in shown


def test_a_closed_pipe_is_an_error():
    with started("generate", "normal,n=1e7", stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert process.wait(timeout=60) == 2
        assert b"cannot write standard output" in process.stderr.read()


@pytest.mark.parametrize("args", ["sum gen:normal,n=9", "analyze gen:normal,n=9 --json", "--help"])
def test_a_full_disk_is_an_error(args):
    with (
        open("/dev/full", "w") as full,
        started(*args.split(), stdout=full, stderr=PIPE) as process,
    ):
        assert process.wait(timeout=60) == 2
        assert b"No space left" in process.stderr.read()


def test_a_file_that_cannot_be_finished_is_not_left(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    done = run("generate", "normal,n=1e5", "-o", tmp_path / "x.npy", status=2, preexec_fn=limit)
    assert "cannot write" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_named_pipe_is_written_directly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with started("generate", "constant,value=2,n=2", "-o", tmp_path / "pipe"):
        assert (tmp_path / "pipe").read_text() == "2\n2\n"
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("name", ["exact", "fixed", "naive"])
def test_text_is_summed_in_bounded_memory(name, tmp_path):
    options = {"ASAN_OPTIONS": "quarantine_size_mb=1", "TMPDIR": str(tmp_path)}
    args = ["sum", "-", "--strategy", name]
    with started(*args, stdin=PIPE, stdout=PIPE, env=os.environ | options) as process:
        peaks = []
        for millions in 4, 6:
            process.stdin.write(b"1\n" * (millions * 1_000_000))
            process.stdin.flush()
            peaks.append(status_field(process, "VmHWM"))
        assert not list(tmp_path.iterdir())
        assert process.communicate()[0] == b"10000000\n"
    # Keeping the six million doubles would take 47,000 kB.
    assert peaks[1] - peaks[0] < 16_000
