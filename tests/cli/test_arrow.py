"""Small Parquet and Arrow files. tests/python/test_arrow_writers.py has the libraries' own."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, document, run

SAMPLES = Path(__file__).parents[1] / "io/samples"
FILES = [SAMPLES / f"sales.{ending}" for ending in ("parquet", "feather", "arrows")]

each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.suffix)
needs_arrow = pytest.mark.skipif(
    not Path(PROGRAM).resolve().with_name("sumscope-arrow").exists(), reason="built without Arrow"
)


@needs_arrow
@each_file
def test_nulls_are_skipped_whatever_the_name(path, tmp_path):
    for name, total in (("amount", "9.75"), ("id", str(2**54 + 2)), ("pair", "17")):
        assert run("sum", path, "--select", name).stdout.split() == [total]
    assert run("sum", path, "--select", "amount", "--op", "mean").stdout.split() == ["3.25"]
    assert "'town' (strings) and 'day' (dates)" in run("sum", path).stderr
    assert run("sum", shutil.copy(path, tmp_path / "x.bin")).stdout == run("sum", path).stdout
    command = [PROGRAM, "sum", "-", "--select", "amount"]
    assert subprocess.check_output(command, input=path.read_bytes()).split() == [b"9.75"]


@needs_arrow
@each_file
def test_the_container_does_not_count(path):
    assert document("diff", FILES[0], path)["headline"] == "Every bit is the same."
    assert document("fingerprint", path)["digest"] == document("fingerprint", FILES[0])["digest"]


@needs_arrow
def test_against_text_by_key(tmp_path):
    text = tmp_path / "sales.csv"
    rows = "day,town,amount\n2023-12-31,Oslo,8\n2023-12-31,,0.25\n2024-01-05,Oslo,1.5\n"
    options = ("--key", "town", "--key", "day", "--select", "amount")
    text.write_text(rows + "2024-01-05,Bern,\n")
    assert document("diff", FILES[0], text, *options)["rows"]["paired"] == 4
    text.write_text(rows + "2024-01-05,Bern,0\n")
    assert document("diff", FILES[0], text, *options, status=1)["values"] == [
        {"name": "amount at ('Bern', '2024-01-05')", "a": "(missing)", "b": "(a number)"}
    ]


@needs_arrow
@each_file
def test_a_file_that_is_cut_short_is_an_error(path, tmp_path):
    cut = tmp_path / path.name
    for length in (40, 700, path.stat().st_size - 11):
        cut.write_bytes(path.read_bytes()[:length])
        assert "cannot read it as Parquet or Arrow" in run("sum", cut, status=2).stderr
    run("diff", cut, cut, status=2)
    cut.write_bytes(b"")
    assert "the file is empty" in run("diff", tmp_path, tmp_path, status=2).stderr


@each_file
def test_without_the_helper(path, tmp_path):
    alone = shutil.copy(PROGRAM, tmp_path)
    done = subprocess.run([alone, "sum", path], capture_output=True, text=True)
    assert done.returncode == 2
    assert "built without Apache Arrow" in done.stderr
    assert "scripts/arrow.sh" in done.stderr
    done = subprocess.run([alone, "diff", path, path], capture_output=True, text=True)
    assert done.returncode == 0
    assert "only the bytes were compared" in done.stderr


def test_raw_integers_are_not_taken_for_a_stream(tmp_path):
    numbers = np.array([-1, 64, 16, *[0] * 40, 5], np.int32)
    numbers.tofile(tmp_path / "x.bin")
    assert run("sum", tmp_path / "x.bin", "--dtype", "i32").stdout.split() == ["84"]


def test_a_partitioned_folder_is_refused_with_advice(tmp_path):
    (tmp_path / "year=2024").mkdir()
    shutil.copy(FILES[0], tmp_path / "year=2024/part-0.parquet")
    assert (
        "give one file, such as 'year=2024/part-0.parquet'" in run("sum", tmp_path, status=2).stderr
    )
