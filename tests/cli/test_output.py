"""Every way of writing, against a full disk, a closed pipe, an unwritable path and an interrupt."""

import os
import resource
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, run
from processes import PIPE, in_namespace, limited, started, wait_until

DATA = "gen:normal,n=9"
APP = Path(PROGRAM).with_name("sumscope-gui")

PRINTERS = [
    "--help",
    f"sum {DATA}",
    f"analyze {DATA} --strategy naive --json",
    f"sweep {DATA} --no-timing --csv",
    f"advise {DATA} --strategy exact",
    f"explain {DATA} --strategy naive --value 1",
    f"fingerprint {DATA}",
    f"diff {DATA} {DATA}",
    "repeat -- echo 1",
    "drift --steps 1 --hidden 2 --batch 2",
    "generate normal,n=9",
    "list",
    "doctor",
]

# Each writes over 16 KiB to this file in the folder `out`.
WRITERS = {
    "x.npy": "generate normal,n=1e4 -o out/x.npy",
    "x.json": f"sweep {DATA} --no-timing -o out/x.json",
    "x.csv": f"sweep {DATA} --no-timing --csv out/x.csv",
    "first.safetensors": "drift --steps 1 --batch 2 --save out",
    "x.png": f"{DATA} --view trace --screenshot out/x.png",
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("out")


def files(folder="."):
    return {str(p): p.read_text() for p in Path(folder).rglob("*") if p.is_file()}


def failure(command, **options):
    options = {"stdout": subprocess.DEVNULL} | options
    done = subprocess.run(command, stderr=PIPE, text=True, timeout=300, **options)
    assert done.returncode == 2, done.stderr
    return done.stderr


def app():
    if not APP.exists():
        pytest.skip("the app is not built")
    return APP


def writer(name):
    return [app() if name == "x.png" else PROGRAM, *WRITERS[name].split()]


@pytest.fixture
def closed_pipe():
    outlet, inlet = os.pipe()
    os.close(outlet)
    yield inlet
    os.close(inlet)


def on_a_small_disk(kibibytes, script):
    """Runs the script with `out` on a disk of that size, and copies the disk to `after`."""
    mount = f"mount -t tmpfs -o size={kibibytes}k none out"
    return failure(in_namespace(mount, f"{script}; status=$?; cp -a out after; exit $status"))


@pytest.mark.parametrize("words", PRINTERS)
def test_standard_output_is_full(words):
    with open("/dev/full", "w") as full:
        message = failure([PROGRAM, *words.split()], stdout=full)
    assert "cannot write standard output: No space left" in message


@pytest.mark.parametrize("words", [f"sum {DATA}", "generate normal,n=1e7"])
def test_standard_output_is_a_closed_pipe(words, closed_pipe):
    message = failure([PROGRAM, *words.split()], stdout=closed_pipe)
    assert "cannot write standard output: Broken pipe" in message


def test_the_apps_standard_output(closed_pipe):
    assert "standard output: Broken pipe" in failure([app(), "--help"], stdout=closed_pipe)


def test_a_closed_pipe_does_not_cost_the_file(closed_pipe):
    failure(writer("x.csv"), stdout=closed_pipe)
    assert Path("out/x.csv").read_text().endswith("\n")


def test_a_file_does_not_take_the_place_of_a_closed_stream():
    Path("data.csv").write_text("x\n1\nNA\n2\n")
    words = ["sweep", "data.csv", "--no-timing", "-o"]
    assert "note: " in run(*words, "right.csv").stderr
    run(*words, "closed.csv", preexec_fn=lambda: os.close(2))
    assert Path("closed.csv").read_text() == Path("right.csv").read_text()
    assert "standard output" in failure([PROGRAM, "list"], preexec_fn=lambda: os.close(1))


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_grows_too_large(name):
    Path("out", name).write_text("old")
    message = failure(writer(name), preexec_fn=limited(resource.RLIMIT_FSIZE, 4096))
    assert f"cannot write 'out/{name}': File too large" in message
    assert files() == {f"out/{name}": "old"}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk(name):
    message = on_a_small_disk(12, f"printf old > out/{name}; {shlex.join(map(str, writer(name)))}")
    assert f"cannot write 'out/{name}': No space left" in message
    assert files("after") == {f"after/{name}": "old"}


def test_drift_saves_all_of_its_runs_or_none():
    run(*WRITERS["first.safetensors"].split())
    room = os.path.getsize("out/first.safetensors") * 3 // 2 // 1024
    command = shlex.join(map(str, writer("first.safetensors")))
    assert "second.safetensors': No space left" in on_a_small_disk(room, command)
    assert not os.listdir("after")


@pytest.mark.parametrize("name", WRITERS)
def test_a_folder_is_in_the_way(name):
    Path("out", name).mkdir()
    assert f"cannot write 'out/{name}': Is a directory" in failure(writer(name))
    assert not files()


@pytest.mark.parametrize("path", ["missing/x.npy", "missing/", ""])
def test_a_missing_folder(path):
    message = failure([PROGRAM, "generate", "normal,n=1e12", "-o", path])
    assert f"cannot write '{path}': No such file" in message


@pytest.mark.parametrize("protected", ["out", "out/x.npy"])
def test_no_permission(protected):
    Path("out/x.npy").write_text("old")
    os.chmod(protected, 0o555)
    without_privilege = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    message = failure(without_privilege + writer("x.npy"))
    os.chmod(protected, 0o755)
    assert "cannot write 'out/x.npy'" in message
    assert "Permission denied" in message
    assert files() == {"out/x.npy": "old"}


def open_in(process, folder):
    """The files in the folder, named or not, that the process has written to."""
    found = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            if link.readlink().parent == Path(folder).resolve() and link.stat().st_size:
                found.append(link.readlink())
        except FileNotFoundError:
            continue
    return found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_half_written_file(number):
    Path("out/x.txt").write_text("old")
    with started("generate", "normal,n=1e9", "-o", "out/x.txt") as process:
        (temporary,) = wait_until(lambda: open_in(process, "out"))
        if number == signal.SIGKILL and temporary.exists():
            pytest.skip("this file system has no unnamed files")
        process.send_signal(number)
        assert process.wait(timeout=60) == (-number if number == signal.SIGKILL else 128 + number)
    assert files() == {"out/x.txt": "old"}


def test_a_named_pipe_is_written_directly():
    os.mkfifo("pipe")
    with started("generate", "constant,value=2,n=2", "-o", "pipe"):
        assert Path("pipe").read_text() == "2\n2\n"
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("words", ["sum - --strategy naive", "fingerprint -"])
def test_no_room_for_a_temporary_copy(words, monkeypatch):
    options = {"input": "1\n" * 1_300_000, "preexec_fn": limited(resource.RLIMIT_FSIZE, 4096)}
    for folder, cause in ("out", "File too large"), ("missing", "No such file"):
        monkeypatch.setenv("TMPDIR", folder)
        message = failure([PROGRAM, *words.split()], **options)
        assert f"'{folder}': {cause}" in message
        assert "TMPDIR" in message
    assert not files()


def repeat(options, script):
    return f"{shlex.quote(str(PROGRAM))} repeat {options} -- sh -c {shlex.quote(script)}"


def test_repeat_does_not_compare_what_a_full_disk_cut_short():
    message = on_a_small_disk(64, repeat("--keep out/k", "seq 9000; true"))
    assert "cannot write 'out/k/run-2/stdout.txt': No space left" in message
    assert files("after") == {
        "after/k/run-1/stdout.txt": "".join(f"{i + 1}\n" for i in range(9000))
    }


def test_repeat_has_no_room_to_keep_a_run():
    message = on_a_small_disk(12, repeat("--watch m --keep out", "mkdir m; seq 9000 > m/x"))
    assert "cannot write 'out/run-1/m/x': No space left" in message
    assert not os.listdir("after")
    assert Path("m/x").read_text() == "".join(f"{i + 1}\n" for i in range(9000))


def test_repeat_cannot_make_its_folder():
    Path("file").write_text("old")
    message = failure([PROGRAM, "repeat", "--keep", "file/k", "--", "echo", "1"])
    assert "'file/k': Not a directory" in message


@pytest.mark.parametrize("target", ["/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_by_name_keeps_its_place_in_a_file(tmp_path, target):
    (tmp_path / "link").symlink_to("/dev/stdout")
    command = shlex.join([str(PROGRAM), "generate", "normal,n=3", "-o", target])
    subprocess.run(f"(echo a; {command}; echo b) > both", shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "both").read_text() == f"a\n{run('generate', 'normal,n=3').stdout}b\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(tmp_path):
    path = tmp_path / "x.txt"
    path.write_text("old")
    os.chown(path, 1234, 4321)
    run("generate", "normal,n=3", "-o", path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 4321)
    assert path.read_text() != "old"
