import numpy as np
import pytest
from harness import document, run, saved

MATRIX = np.random.default_rng(5).standard_normal((7, 3))
ROWS = [",".join(map(repr, row)) for row in MATRIX.tolist()]
TABLES = {
    "bare": "\n".join(ROWS),
    "spaced": "\n".join(ROWS).replace(",", " "),
    "named": "\n".join(["a,b,c", *ROWS]),
    "pandas": "\n".join([",0,1,2", *(f"{i},{row}" for i, row in enumerate(ROWS))]),
    "labelled": "\n".join(["run,a,b,c", *(f"r{i},{row}" for i, row in enumerate(ROWS))]),
}


def bits(*args, **options):
    (only,) = document(*args, **options)["inputs"]
    return only["shape"], [r["hex"] for r in only["results"]]


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("table", TABLES)
def test_a_table_along_an_axis_is_the_matrix(tmp_path, table, axis):
    options = ["--axis", axis, "--strategy", "naive", "--strategy", "exact"]
    expected = bits("sum", saved(tmp_path, MATRIX), *options)
    assert bits("sum", "-", *options, stdin=TABLES[table]) == expected


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize(
    "command", [["analyze"], ["sweep", "--no-timing"], ["advise"], ["sum", "--op", "var"]]
)
def test_every_command_takes_the_matrix(tmp_path, command, axis):
    (tmp_path / "x.csv").write_text(TABLES["pandas"])
    found = document(command[0], tmp_path / "x.csv", *command[1:], "--axis", axis)
    assert [(i["shape"], i["axis"]) for i in found["inputs"]] == [([7, 3], axis % 2)]


def test_the_other_factor_is_a_matrix_too(tmp_path):
    (tmp_path / "y.csv").write_text(TABLES["named"])
    x = saved(tmp_path, MATRIX)
    options = ["--op", "dot", "--axis", -1, "--with"]
    assert bits("sum", x, *options, tmp_path / "y.csv") == bits("sum", x, *options, x)


def test_the_reading_options_reach_the_other_factor(tmp_path):
    for name in "xy":
        (tmp_path / f"{name}.csv").write_text("k,Größe\na,1\n!b,5\nc,2\nTotal,9\n", "utf-16")
    args = ["sum", tmp_path / "x.csv", "--op", "dot", "--with", tmp_path / "y.csv"]
    assert "--encoding" in run(*args, status=2).stderr
    assert run(*args, "--encoding", "utf-16", "--comment", "!", "--totals", "drop").stdout == "5\n"


def test_a_blank_line_in_a_lone_column_keeps_its_place_among_pairs(tmp_path):
    (tmp_path / "y.csv").write_text("1\n2\n\n4\n\n")
    done = run("sum", "-", "--op", "dot", "--with", tmp_path / "y.csv", stdin="1\n\n3\n4\n")
    assert done.stdout == "17\n"


def test_a_leading_zero_is_in_doubt_only_where_it_would_count():
    assert run("sum", "-", stdin="0\n1.5\n2.25\n").stdout == "3.75\n"
    assert "--header" in run("sum", "-", "--op", "mean", stdin="0\n1.5\n2.25\n", status=2).stderr
