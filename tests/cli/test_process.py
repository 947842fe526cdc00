"""Ctrl-C, progress and memory."""

import os
import pty
import select
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM
from processes import PIPE, in_namespace, started, wait_until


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


def with_memory(folder, words, free_kb, group_files):
    """Runs the program where the kernel's files say how much memory there is."""
    (folder / "meminfo").write_text(f"MemTotal: 99999999 kB\nMemAvailable: {free_kb} kB\n")
    (folder / "groups/memory").mkdir(parents=True)
    for name, text in group_files.items():
        (folder / "groups" / name).write_text(text)
    mounts = f"cd {shlex.quote(str(folder))} && mount --bind meminfo /proc/meminfo"
    mounts += " && mount --bind groups /sys/fs/cgroup"
    command = in_namespace(mounts, shlex.join([str(PROGRAM), *words.split()]))
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("command", ["analyze", "sweep", "sum --strategy sorted"])
def test_what_would_not_fit_in_memory_is_refused(command, tmp_path):
    with open(tmp_path / "x.f32", "wb") as file:
        file.truncate(80_000_000)
    done = with_memory(tmp_path, f"{command} x.f32 --dtype f32", 50_000, {})
    assert done.returncode == 2
    assert "not enough memory for 20000000 f32 values: they take 0.08 GB, and 0.05" in done.stderr


# The files of cgroups 1 and 2, for a limit of which 30 MB are in use and the rest holds files.
def limited_to(size):
    return {
        "memory/memory.limit_in_bytes": f"{size}\n",
        "memory/memory.stat": f"rss 1\ntotal_cache {size}\ntotal_rss 30000000\n",
        "memory.max": f"{size}\n",
        "memory.stat": f"anon 30000000\nfile {size}\n",
    }


@pytest.mark.parametrize(
    ("group", "status"),
    [(limited_to(10**8), 2), (limited_to(12 * 10**7), 0), ({"memory.max": "max"}, 0)],
)
def test_a_containers_limit_counts(group, status, tmp_path):
    done = with_memory(tmp_path, "sum gen:constant,n=2e7 --strategy simd", 10**7, group)
    assert done.returncode == status, done.stderr
