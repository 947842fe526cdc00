"""diff on two tables of text whose rows are in different orders."""

import math
import random

import pytest
from harness import document, run

TOWNS = ["Oslo", "Bern", "New York", "Lima", "Pune", "Graz"]


def group_sums():
    draw = random.Random(1)
    return [[t, y, draw.randrange(100), draw.gauss(0, 1)] for t in TOWNS for y in (1, 20, 300)]


def shuffled(rows):
    return random.Random(2).sample(rows, len(rows))


def text_of(rows, header="town,year,n,total"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


@pytest.fixture
def diff(tmp_path):
    def judged(a, b, verdict, *options):
        paths = tmp_path / "a.csv", tmp_path / "b.csv"
        for path, table in zip(paths, (a, b), strict=True):
            path.write_text(table if isinstance(table, str) else text_of(table))
        if verdict is None:
            return run("diff", *paths, *options, status=2).stderr
        status = int(verdict != "identical")
        report = document("diff", *paths, *options, status=status)
        assert report["verdict"] == verdict, report["headline"]
        return {**report, "shown": run("diff", *paths, *options, status=status).stdout}

    return judged


KEYS = ("--key", "town", "--key", "year")


def test_the_same_rows_in_another_order(diff):
    rows = group_sums()
    report = diff(rows, shuffled(rows), "inconclusive")
    assert report["headline"] == "Both hold the same rows, but in another order."
    assert report["reordered"]
    assert "--key 'town' --key 'year'." in report["try_next"][0]
    report = diff(rows, shuffled(rows), "identical", *KEYS)
    assert "Set aside: the order of the rows" in report["headline"]
    assert report["rows"] == {
        "key": ["town", "year"],
        "paired": 18,
        "only_in_a": [],
        "only_in_b": [],
    }
    assert diff(rows, rows, "identical", *KEYS)["headline"] == "Every bit is the same."


def test_another_order_and_last_bits(diff):
    rows = group_sums()
    other = [list(row) for row in rows]
    for row in other[4::5]:
        row[3] = math.nextafter(row[3], math.inf)
    report = diff(rows, shuffled(other), "inconclusive")
    assert report["headline"].startswith("The rows are in another order by 'town' and 'year'")
    assert "seed" not in report["shown"]
    report = diff(rows, shuffled(other), "rounding-sized", *KEYS)
    (total,) = (t for t in report["tensors"] if t["status"] != "identical")
    assert (total["name"], total["differing"], total["max_ulps"]) == ("total", 3, 1)
    first = total["first"]
    assert (first["key"], first["index"]) == ("('Bern', 20)", 4)
    assert (float(first["a"]).hex(), float(first["b"]).hex()) == (
        rows[4][3].hex(),
        other[4][3].hex(),
    )
    assert "('Bern', 20): " in report["shown"]


def test_rows_are_not_called_the_same_when_only_their_columns_are(diff):
    rows = group_sums()
    mixed = [[*row[:3], other[3]] for row, other in zip(rows, shuffled(rows), strict=True)]
    assert not diff(rows, mixed, "inconclusive")["reordered"]
    assert "some of their other cells differ" in diff(rows, mixed[::-1], "inconclusive")["headline"]


def test_rows_with_no_key(diff):
    rows = [[row[3], row[3] / 3] for row in group_sums()]
    report = diff(text_of(rows, "x,y"), text_of(rows[::-1], "x,y"), "inconclusive")
    assert report["headline"] == "Both hold the same rows, but in another order."
    assert "--key, on columns that tell them apart" in report["try_next"][0]


def test_rows_on_one_side_only(diff):
    rows = group_sums()
    other = shuffled([*rows[2:], ["", 7, 1, 0.5]])
    assert "--key 'town' --key 'year'" in diff(rows, other, "structural")["try_next"][0]
    report = diff(rows, other, "structural", *KEYS)
    assert report["rows"]["only_in_a"] == ["('Oslo', 1)", "('Oslo', 20)"]
    assert report["rows"]["only_in_b"] == ["(no key, 7)"]
    assert (report["rows"]["paired"], report["differing"]) == (16, 0)
    assert "2 rows only in the first: ('Oslo', 1) and ('Oslo', 20)." in report["evidence"]
    assert diff("k,x\n7,1\n", "k,x\n007,1\n", "structural", "--key", "k")["rows"]["paired"] == 0


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("cat", "owl"),
        ("", "0"),
        ("9007199254740993", "9007199254740992"),
        ("0.10000000000000000000001", "0.1"),
    ],
)
def test_what_floats_do_not_hold_is_compared(diff, a, b):
    rest = "dog" if a == "cat" else "5"
    tables = f"k,v,x\np,{a},1.5\nq,{rest},2\n", f"k,v,x\nq,{rest},2\np,{b},1.5000000000000002\n"
    report = diff(*tables, "inconclusive", "--key", "k")
    assert [value["name"] for value in report["values"]] == ["v at 'p'"]
    diff(*tables, "rounding-sized", "--key", "k", "--ignore", "v")


def test_columns_are_matched_by_name(diff):
    diff("k,w,x\n1,a,2.50\nA,b,7\n", "x;k;w\n7;A;b\n2.5;1;a\n", "identical", "--key", "k")
    diff("k,w\np,a\nq,b\n", "k,w\nq,b\np,a\n", "identical", "--key", "k", "--header")
    report = diff("k,w,x\np,a,1\n", "k,x\np,1\n", "inconclusive", "--key", "k")
    assert report["values"] == [{"name": "w", "a": "1 row of text", "b": None}]


def test_an_index_with_no_name_is_set_aside_and_a_total_is_not(diff):
    a, b = ",k,x\n0,p,1.5\n1,q,2\n", ",k,x\n0,q,2\n1,p,1.5\n"
    assert diff(a, b, "inconclusive")["reordered"]
    assert "the index" in diff(a, b, "identical", "--key", "k")["headline"]
    a, b = "k,x\np,10.5\nq,20\nTotal,30.5\n", "k,x\nq,20\np,10.5\nTotal,30.6\n"
    assert diff(a, b, "inconclusive", "--key", "k")["tensors"][0]["first"]["key"] == "'Total'"


def test_keys_that_cannot_pair(diff, tmp_path):
    rows = group_sums()
    said = diff(rows, rows, None, "--key", "town")
    assert "a.csv: rows 1 and 2 of the data both have the key 'Oslo', and 12 rows in all" in said
    assert "b.csv: rows 3 and 19" in diff(rows, [*rows, rows[2]], None, *KEYS)
    assert "--key 'twon' is not a column; it has 'town'" in diff(rows, rows, None, "--key", "twon")
    assert "this is not one" in diff("[1, 2]", "[1, 2]", None, "--key", "k")
    assert "not folders" in run("diff", tmp_path, tmp_path, *KEYS, status=2).stderr


def test_standard_input_and_folders(tmp_path):
    rows = group_sums()
    for name, table in (("a", rows), ("b", shuffled(rows))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "sums.csv").write_text(text_of(table))
    piped = document("diff", tmp_path / "a/sums.csv", "-", *KEYS, stdin=text_of(rows[::-1]))
    assert piped["verdict"] == "identical"
    assert document("diff", tmp_path / "a", tmp_path / "b", status=1)["reordered"]


@pytest.mark.parametrize("options", [(), ("--key", "k")])
def test_a_large_row_does_not_excuse_a_small_one(diff, options):
    def table(seventh, near_zero):
        rows = [[f"c{i}", 100.25 + i] for i in range(40)]
        rows[0][1], rows[7][1], rows[9][1] = 250000000.57, seventh, near_zero
        return text_of(rows, "k,total")

    report = diff(table(367.45, 1e-5), table(667.45, 1e-5), "inconclusive", *options)
    assert "weights" not in report["shown"] or not options
    diff(table(367.45, 1e-5), table(367.45, 1.1e-5), "rounding-sized", *options)


def test_keys_pair_however_their_writers_spell_times_and_booleans(diff):
    ours = [["2024-01-01", "True", 1.5], ["2024-01-01 10:00:00.5", "False", 2.5]]
    theirs = [["2024-01-01T10:00:00.500", "false", 2.5], ["2024-01-01 00:00:00.000", "true", 1.5]]
    tables = (text_of(rows, "day,paid,total") for rows in (ours, theirs))
    assert diff(*tables, "identical", "--key", "day", "--key", "paid")["rows"]["paired"] == 2
