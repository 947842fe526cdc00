import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, run

# Sets n to the number of this run.
COUNT = "echo >> count; n=$(wc -l < count); "


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def repeat(options, script, status=0):
    done = run("repeat", "--json", *options.split(), "--", "sh", "-c", script, status=status)
    return done.stderr if status == 2 else json.loads(done.stdout)


def kept(report, name=""):
    return [Path(r["output"], name).read_text() for r in report["runs"]]


def write(name, text="precious\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def test_each_runs_file_is_kept_and_the_last_stays_in_place():
    report = repeat("--runs 3 --watch out.txt", "test ! -e out.txt && echo 1.5 > out.txt; echo hi")
    assert (report["verdict"], kept(report)) == ("identical", ["1.5\n"] * 3)
    assert Path("out.txt").read_text() == "1.5\n"


def test_arrays_are_judged_as_diff_does():
    x = np.linspace(1, 2, 100, dtype=np.float32)
    for n, array in enumerate([x, np.nextafter(x, 3), x, np.nextafter(x, 3)], 1):
        np.save(f"{n}.npy", array)
    report = repeat("--runs 4 --watch out.npy", COUNT + "cp $n.npy out.npy", 1)
    assert (report["verdict"], report["max_ulps"], report["compared"]) == ("rounding-sized", 1, 1)
    assert [r["same_as"] for r in report["runs"]] == [0, 1, 0, 1]


def test_a_file_in_no_known_format_is_compared_as_bytes():
    assert repeat("--watch same.bin", r"printf '\0\1\2' > same.bin")["verdict"] == "identical"
    report = repeat("--watch out.bin", COUNT + r"printf '\0\1%s' $n > out.bin", 1)
    assert report["values"] == [{"name": "byte 2", "a": "31", "b": "32"}]


def test_standard_output():
    assert kept(repeat("", "echo loss 0.5; echo $$ >&2")) == ["loss 0.5\n"] * 2
    loss = COUNT + "echo start; [ $n = 1 ] && echo loss=0.5 || echo loss=0.50000006"
    report = repeat("", loss, 1)
    assert report["verdict"] == "rounding-sized"
    assert report["values"] == [{"name": "line 2", "a": "loss=0.5", "b": "loss=0.50000006"}]
    Path("count").unlink()
    report = repeat("", loss + "; echo acc 0.$((8 * n - 7))", 1)
    assert (report["verdict"], report["values"][1]["b"]) == ("inconclusive", "acc 0.9")
    assert "line 3" in report["headline"]
    assert repeat("", COUNT + "echo time 170000000$n", 1)["verdict"] == "inconclusive"
    assert "printed nothing" in repeat("", "true", 2)


def test_no_shell_and_no_input():
    words = ["$HOME", "a b", "*", "--runs", "--", ";", ""]
    show = "import sys; print(sys.argv[1:], sys.stdin.read())"
    done = run("repeat", "--keep", "k", "--", sys.executable, "-c", show, *words, stdin="data")
    assert done.stdout.startswith("identical")
    assert Path("k/run-2/stdout.txt").read_text() == f"{words} \n"


def test_values_of_an_environment_variable(monkeypatch):
    monkeypatch.setenv("V", "outer")
    report = repeat(r"--env V=1,0\,1, --env W=w", 'echo "[$V]$W"', 1)
    assert kept(report) == ["[1]w\n", "[0,1]w\n", "[]w\n"]
    assert "No setting ran twice" in report["evidence"][0]
    assert "follows the setting" in repeat("--runs 4 --env V=1,2", "echo $V", 1)["evidence"][0]


def test_the_setting_that_races_is_named_and_shown():
    script = COUNT + "[ $n = 4 ] && echo 0.50000006 || echo 0.5"
    report = repeat("--runs 4 --env OMP_NUM_THREADS=1,2", script, 1)
    words = "OMP_NUM_THREADS=2 differ among themselves; those with OMP_NUM_THREADS=1 agree"
    assert words in report["evidence"][0]
    assert (report["compared_with"], report["compared"]) == (1, 3)
    assert report["verdict"] == "rounding-sized"
    assert "OMP_NUM_THREADS" not in " ".join(report["try_next"])


def test_a_slight_race_does_not_hide_a_large_gap_between_settings():
    script = COUNT + "case $n in 2) echo 0.5;; 4) echo 0.50000006;; *) echo 0.9;; esac"
    report = repeat("--runs 4 --env V=1,2", script, 1)
    assert report["headline"].endswith("run 2 against run 1 is inconclusive.")


@pytest.mark.parametrize(("far", "pair"), [(5, (0, 4)), (6, (1, 5))])
def test_the_worst_pair_within_a_setting_is_shown(far, pair):
    script = COUNT + f"case $n in 4) echo 0.50000006;; {far}) echo 0.9;; *) echo 0.5;; esac"
    report = repeat("--runs 8 --env V=1,2", script, 1)
    assert (report["compared_with"], report["compared"]) == pair
    assert report["verdict"] == "inconclusive"
    assert "within one setting" not in report["headline"]


@pytest.mark.parametrize("line", ["start 1798722397.00$n", "start 179872239$n.25", "n 1234567$n.0"])
def test_a_clock_or_a_count_is_not_offered_as_rounding(line):
    report = repeat("", COUNT + f"echo {line}; echo loss 2.302585", 1)
    assert report["verdict"] == "inconclusive"
    assert "times or counts" in report["headline"]
    assert "rounding" not in " ".join(report["evidence"])
    assert "Keep times" in report["try_next"][0]


def test_a_clock_after_a_rounded_loss_and_before_a_far_one():
    loss = "[ $n = 1 ] && echo loss 0.5 || echo loss 0.50000006; "
    clock = "echo at 1798722397.00$n; "
    report = repeat("", COUNT + loss + clock, 1)
    assert (report["verdict"], report["values"][1]["name"]) == ("inconclusive", "line 2")
    assert "grow" not in " ".join(report["evidence"])
    assert repeat("", COUNT + clock + "echo acc 0.$n", 1)["values"][1]["name"] == "line 2"


def snapshot(*paths):
    return [(p.read_bytes(), p.stat().st_ino, p.stat().st_ctime_ns) for p in paths]


# Opens a file for update and writes back what it read, as HDF5 does with its header.
UPDATE = "head -c 2 {0} > start; cat start 1<> {0}"


@pytest.mark.parametrize(
    "script",
    [
        "true",
        "chmod 600 out.txt",
        "ln out.txt other",
        "touch out.txt",
        ": >> out.txt",
        UPDATE.format("out.txt"),
        "cp out.txt copy; mv copy out.txt",
    ],
)
def test_a_stale_file_is_neither_compared_nor_removed(script):
    stale = write("out.txt")
    message = repeat("--watch out.txt", script, 2)
    assert "run 1 of 2 failed: the command did not write" in message
    assert "earlier output may be in its way" in message
    assert stale.read_text() == "precious\n"
    assert not list(Path().glob("sumscope-runs-*"))


@pytest.mark.parametrize(
    "script",
    [
        "echo precious > out",
        "echo precious > out; cat out",
        "rm out; echo precious > out",
        "echo precious > new; mv new out",
        "cp -p source out",
    ],
)
def test_a_file_that_is_written_again_with_the_same_bytes(script):
    stamp = write("source").stat().st_mtime_ns
    os.utime(write("out"), ns=(stamp, stamp))
    assert kept(repeat("--runs 3 --watch out", script)) == ["precious\n"] * 3


@pytest.mark.parametrize("use", ["touch out/input", UPDATE.format("out/input")])
def test_an_input_that_is_opened_for_update_stays_whole(use):
    mine = write("out/input")
    report = repeat("--runs 3 --watch out", f"{use}; cat out/input > out/result")
    assert kept(report, "result") == [mine.read_text()] * 3 == ["precious\n"] * 3


def test_a_file_that_is_changed_in_place_is_compared():
    write("out/state", "0\n")
    script = "n=$(cat out/state); echo $((n + 1)) 1<> out/state; echo 1 > out/done"
    assert kept(repeat("--watch out", script, 1), "state") == ["1\n", "2\n"]


@pytest.mark.parametrize("then", ["true", "touch out/result", UPDATE.format("out/result")])
def test_a_run_that_skips_its_work_does_not_pass(then):
    write("out/notes")
    script = f"if [ -e out/result ]; then {then}; else echo 15 > out/result; fi; echo 1 > out/done"
    report = repeat("--watch out", script, 1)
    assert "found 'result' in place, and did not write it" in " ".join(report["evidence"])
    assert "{run-folder}" in report["try_next"][0]
    assert Path("out/result").read_text() == "15\n"


@pytest.mark.parametrize("options", ["--watch out", ""])
def test_a_run_that_fails_on_earlier_output_is_told_why(options):
    write("out/notes")
    message = repeat(options, "mkdir out/run && echo 1 | tee out/run/result", 2)
    assert "run 2 of 2 failed: the command exited with status 1" in message
    assert "in its way" in message
    assert "{run-folder}" in message


def test_what_the_user_does_meanwhile_is_not_undone(tmp_path, monkeypatch):
    write("work/train.py", "old\n")
    write("work/scrap")
    write("work/.git/refs/main", "first\n")
    monkeypatch.chdir("work")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    user = "echo new > train.py; echo idea > notes; rm scrap; echo second > .git/refs/main"
    report = repeat("--runs 3 --watch .", f"[ -e notes ] || {{ {user}; }}; echo 1 > result", 1)
    found = {str(p): p.read_text() for p in Path().rglob("*") if p.is_file()}
    assert found == {
        "train.py": "new\n",
        "notes": "idea\n",
        ".git/refs/main": "second\n",
        "result": "1\n",
    }
    assert sorted(os.listdir(report["runs"][0]["output"])) == ["notes", "result", "train.py"]


def test_a_commit_and_pythons_cache_are_not_output():
    write("work/.git/index")
    script = "echo $$ > work/.git/index; mkdir work/__pycache__ && echo > work/__pycache__/m.pyc"
    assert repeat("--watch work", script + "; echo 1 > work/result")["verdict"] == "identical"


@pytest.mark.parametrize("exists", [False, True])
def test_an_absent_or_empty_folder_is_cleared_by_moving(exists):
    if exists:
        os.mkdir("out")
    script = COUNT + "ls -A out >> seen; mkdir -p out/a; echo 1 | tee out/a/b out/.metadata"
    report = repeat("--runs 3 --watch out", script + "; [ $n != 1 ] || echo idea > out/notes", 1)
    assert Path("seen").read_text() == ""
    assert kept(report, "a/b") == kept(report, ".metadata") == ["1\n"] * 3
    assert Path("sumscope-runs-1/run-1/out/notes").read_text() == "idea\n"
    assert report["notes"][-1].startswith("'notes' appeared during a run and was moved away")
    assert Path("out/a/b").read_text() == "1\n"


@pytest.mark.parametrize("watch", ["out", "held", "{run-folder}"])
def test_copies_keep_their_permissions(watch):
    write("held/notes")
    script = f"mkdir -p {watch}/a; cd {watch}; echo 1 | tee a/b c; chmod 750 a c; chmod 600 a/b"
    for each in repeat(f"--watch {watch}", script)["runs"]:
        modes = [Path(each["output"], p).stat().st_mode & 0o777 for p in ("..", "a", "a/b", "c")]
        assert modes == [0o700, 0o750, 0o600, 0o750]


@pytest.mark.parametrize(
    ("options", "folder"),
    [("", "{run-folder}"), ("", "$SUMSCOPE_RUN_FOLDER"), ("--env OUT={run-folder}", "$OUT")],
)
def test_each_run_has_a_fresh_folder(options, folder):
    script = f"cd /; mkdir {folder}/new && echo {folder} > {folder}/new/settings && echo $$"
    report = repeat(f"--runs 3 {options}", script)
    assert len(set(kept(report, "new/settings"))) == 1
    assert sorted(os.listdir(report["kept"])) == ["run-1", "run-2", "run-3"]
    assert len(set(kept(repeat(options, f"echo $$ > {folder}/a; echo same", 1), "a"))) == 2
    assert "wrote nothing" in repeat(options, COUNT + f"[ $n = 2 ] || echo 1 > {folder}/a", 2)


def test_the_fresh_folder_with_watch():
    script = "echo 1 | tee {run-folder}/a out; echo $$ > {run-folder}/time"
    assert kept(repeat("--watch {run-folder}/a", script)) == ["1\n"] * 2
    assert "did not write {run-folder}/b" in repeat("--watch {run-folder}/b", script, 2)
    os.remove("out")
    assert kept(repeat("--watch out", script, 1), "out") == ["1\n"] * 2


def test_a_new_log_does_not_stand_in_for_a_stale_checkpoint():
    write("out/.cache/old.pt")
    assert repeat("--watch out", "echo 1 > out/log.txt")["verdict"] == "identical"
    stale = write("out/model.pt")
    assert "holds 'model.pt' from before" in repeat("--watch out", "echo 1 > out/log.txt", 2)
    assert stale.read_text() == "precious\n"


@pytest.mark.parametrize("watch", ["out", "out/m.pt"])
@pytest.mark.parametrize("start", ["", r"PK\3\4\0\0"])
def test_a_damaged_checkpoint_does_not_pass(watch, start):
    assert "m.pt" in repeat(f"--watch {watch}", f"mkdir -p out; printf '{start}' > out/m.pt", 2)


def test_the_headline_names_a_checkpoint_that_the_runs_may_have_resumed():
    Path("out").mkdir()
    np.save("out/step9.npy", np.ones(2))
    report = repeat("--watch out", "cat out/step9.npy > out/final.npy", 0)
    assert "only resumed from 'step9.npy'" in report["headline"]


def test_the_first_runs_file_does_not_stand_in_for_the_seconds():
    message = repeat("--watch out.txt", COUNT + "[ $n = 2 ] || echo 1 > out.txt", 2)
    assert "run 2 of 2 failed" in message
    assert Path("sumscope-runs-1/run-1/out.txt").read_text() == "1\n"


@pytest.mark.parametrize("script", ["echo new >> out", "(cat out; echo new) > t; mv t out"])
def test_a_run_that_appends_does_not_pass(script):
    write("out")
    report = repeat("--watch out", script, 1)
    assert kept(report) == ["precious\nnew\n", "precious\nnew\nnew\n"]
    assert "appends" in report["try_next"][0]


def test_a_folder_with_the_users_files_in_it():
    mine = [write("out/notes.txt"), write("out/old/step9.npy"), write("out/.hidden")]
    Path("out/empty").mkdir()
    before = snapshot(*mine)
    np.save("x.npy", np.ones(3))
    report = repeat("--watch out", "mkdir -p out/new && cp x.npy out/new/step1.npy")
    assert [s["a"] for s in report["steps"]] == ["new/step1.npy"]
    assert "Left out '.hidden' and 2 other files" in " ".join(report["evidence"])
    assert snapshot(*mine) == before
    assert Path("out/empty").is_dir()
    assert sorted(os.listdir(report["kept"])) == ["run-1", "run-2"]
    assert "did not write" in repeat("--watch out", "mv out/notes.txt out/renamed.txt", 2)


def test_a_command_that_clears_its_folder():
    write("out/notes.txt")
    report = repeat("--watch out/", "rm -r out; mkdir out; echo 1 > out/a.txt")
    assert kept(report, "a.txt") == ["1\n"] * 2


def test_watching_the_current_folder(tmp_path, monkeypatch):
    write("work/train.sh")
    monkeypatch.chdir("work")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with open("log", "w") as log:
        command = [PROGRAM, "repeat", "--watch", ".", "--", "sh", "-c", "echo $$; echo 1 > a"]
        subprocess.run(command, stdout=log, stderr=log, check=True)
    assert sorted(os.listdir()) == ["a", "log", "train.sh"]
    assert "All 2 runs agree" in Path("log").read_text()


def test_links_that_were_there_stay_links():
    Path("far").mkdir()
    Path("out").symlink_to("far")
    Path("dangling").symlink_to("far/made")
    assert kept(repeat("--watch out", COUNT + "echo $n > out/a", 1), "a") == ["1\n", "2\n"]
    assert kept(repeat("--watch dangling", "echo 5 >> dangling")) == ["5\n"] * 2
    assert Path("out").is_symlink()
    assert Path("dangling").is_symlink()


def test_links_that_the_command_makes():
    old = write("old/a")
    assert "did not write" in repeat("--watch one", "ln -s old/a one", 2)
    assert "did not write" in repeat("--watch two", "ln -s old two", 2)
    report = repeat("--watch latest", COUNT + "mkdir r$n; echo $n > r$n/a; ln -s r$n latest", 1)
    assert kept(report, "a") == [Path(f"r{n}/a").read_text() for n in (1, 2)] == ["1\n", "2\n"]
    repeat("--watch out", "mkdir out; ln -s ../old out/data; ln -s ../old/a out/b; echo 1 > out/c")
    assert old.read_text() == "precious\n"


def test_what_is_written_behind_a_link_to_a_folder_is_compared():
    data = write("scratch/data")
    os.mkdir("out")
    for name, target in ("saved", "../scratch"), ("up", ".."), ("here", "."):
        Path("out", name).symlink_to(target)
    Path("scratch/loop").symlink_to("../scratch")
    before = snapshot(data)
    report = repeat("--watch out", COUNT + "echo $n > out/saved/a; echo 1 > out/b", 1)
    assert kept(report, "saved/a") == ["1\n", "2\n"]
    assert (snapshot(data), Path("scratch/a").read_text()) == (before, "2\n")


def test_a_link_to_an_earlier_runs_file_does_not_pass():
    script = "[ -e cache ] || echo 1 > cache; mkdir out; ln -s ../cache out/a; echo 1 > out/b"
    assert repeat("--watch out", script, 1)["verdict"] == "structural"


def test_a_hard_link_does_not_make_two_runs_one():
    report = repeat("--watch out", COUNT + "echo $n > real; ln real out", 1)
    assert kept(report) == ["1\n", "2\n"]


@pytest.mark.parametrize(
    ("ending", "message"), [("exit 3", "status 3"), ("kill -9 $$", "killed by signal 9")]
)
def test_a_failed_run_is_a_failure_even_with_the_same_output(ending, message):
    script = COUNT + f"echo 1 > out; [ $n = 1 ] || {ending}"
    assert message in repeat("--runs 3 --watch out", script, 2)
    assert Path("count").read_text() == "\n\n"
    assert Path("out").read_text() == "1\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--watch out", "after --"),
        ("-- ./no-such-program", "cannot run"),
        ("--runs 1 -- true", "--runs must be"),
        ("--runs 2 --env V=1,2,3 -- true", "every value"),
        ("--env V -- true", "--env must be"),
        ("--watch /dev/null -- true", "cannot watch"),
        ("--keep full -- true", "new or empty"),
        ("--watch full --keep full/k -- true", "within each other"),
    ],
)
def test_bad_usage_leaves_nothing_behind(words, message):
    write("full/file")
    assert message in run("repeat", *words.split(), status=2).stderr
    assert sorted(map(str, Path().rglob("*"))) == ["full", "full/file"]


@pytest.mark.parametrize(
    ("number", "start"), [(signal.SIGINT, ""), (signal.SIGTERM, "trap '' TERM; ")]
)
def test_an_interrupt_ends_the_command_and_its_children(number, start):
    write("out", "1\n")
    script = start + COUNT + "[ $n = 1 ] && echo 1 > out && exit; sleep 200 & : > ready; wait"
    command = [PROGRAM, "repeat", "--watch", "out", "--", "sh", "-c", script]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while not Path("ready").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    # The sleep holds standard error open for as long as it lives.
    printed, told = process.communicate(timeout=100)
    assert (printed, told.splitlines()[-1]) == (
        b"",
        b"note: the output so far is in sumscope-runs-1",
    )
    assert process.returncode == 128 + number
    assert Path("out").read_text() == Path("sumscope-runs-1/run-1/out").read_text() == "1\n"
