"""What the studies leave out on a large input, and that they say so."""

import math
import re

import numpy as np
import pytest
from harness import document, exactly, findings, row, run, saved, strategies

COUNT = 2**22 + 1


@pytest.fixture(scope="module")
def data():
    return np.random.default_rng(3).standard_normal(COUNT, np.float32)


@pytest.fixture(scope="module")
def path(tmp_path_factory, data):
    return saved(tmp_path_factory.mktemp("large"), data)


def left_out(report):
    return " ".join(note for note in report["notes"] if "--thorough" in note)


def test_analyze_names_what_it_leaves_out(path, data):
    report = document("analyze", path)
    (entry,) = report["inputs"]
    assert not {"sorted", "reference"} & {r["strategy"] for r in entry["results"]}
    assert "conditions" not in findings(entry)
    for part in ["sorted and reference", "other conditions", "stalls"]:
        assert part in left_out(report)
    # The rest is of all the values.
    assert exactly(row(entry, "naive")["hex"]) == float(np.cumsum(data)[-1])
    assert float(entry["exact"]) == pytest.approx(math.fsum(data.tolist()), rel=1e-15)


def test_a_thorough_analysis_leaves_nothing_out(path):
    report = document("analyze", path, "--thorough", *strategies("simd"))
    assert left_out(report) == ""
    assert "shuffle" in findings(report["inputs"][0])["conditions"]


def test_a_stall_is_still_found(tmp_path):
    x = np.ones(COUNT, np.float32)
    x[0] = 2**24 - 1000
    (entry,) = document("analyze", saved(tmp_path, x))["inputs"]
    assert "16777216" in findings(entry)["stall"]


def test_advise_names_what_it_leaves_out(path):
    done = run("advise", path, "--max-ulp", 2)
    text = " ".join(done.stdout.split())
    assert re.search(r"Left out naive, .*?threads-atomic: [^.]*--thorough", text)
    assert "harder data of only 1000000 values" in text
    assert "same size" not in text
    for part in ["shuffles", "tolerance", "--thorough"]:
        assert part in done.stderr


def test_thorough_advice_leaves_nothing_out(path):
    done = run("advise", path, "--thorough", *strategies("fixed"))
    assert "--thorough" not in done.stdout + done.stderr
    assert "harder data of the same size" in done.stdout
    assert "empirical" in done.stdout


def test_a_default_sweep_takes_fewer_shuffles(path):
    report = document("sweep", path, *strategies("fixed"))
    rows = report["inputs"][0]["results"]
    assert [r["conditions"]["shuffle"] for r in rows] == list(range(8))
    assert [r.get("ns_per_element") is not None for r in rows] == [True] + [False] * 7
    assert re.search("timed only shuffle=0.*--over shuffle=0..31", report["notes"][0])
