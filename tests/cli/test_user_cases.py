"""Problems reduced from public bug reports, each with what its author needed to be told."""

from fractions import Fraction

import numpy as np
from harness import analysis, findings, lines, row, saved, strategies


def test_f32_ones_stall_along_the_first_axis():
    entry = analysis("gen:constant,value=1,shape=20000000x2", "--axis", 0, *strategies("naive"))
    assert entry["exact"] == "20000000"
    assert row(entry, "naive")["value"] == ["16777216", "16777216"]
    (stall,) = entry["diagnosis"]["stalls"]
    assert (stall["index"], stall["swallowed"]) == (2**24, 20_000_000 - 2**24)
    assert all(word in findings(entry)["stall"] for word in ("index 16777216", "3222784", "NumPy"))


def test_numpy_chains_over_the_first_axis():
    entry = analysis("gen:constant,value=0.1,shape=100000x2", "--axis", 0, *strategies("numpy"))
    x = np.full((100_000, 2), 0.1, "f4")
    assert f"NumPy gives {x.sum(axis=0)[0]!s} over this axis" in findings(entry)["numpy"]
    assert "numpy" not in findings(analysis("gen:constant,value=0.1,shape=2x100000", "--axis", 1))


def test_f16_ones_depend_on_the_accumulator_type(tmp_path):
    entry = analysis(saved(tmp_path, np.ones((6000, 2), "f2")), "--axis", 0)
    assert row(entry, "naive")["value"] == ["6000", "6000"]
    narrow = entry["diagnosis"]["storage_type"]
    assert (narrow["naive"], narrow["stall"]["index"]) == ("2048", 2048)
    assert "in f16 instead of f32, the sum would be 2048" in findings(entry)["accumulator"]
    assert (row(entry, "numpy")["value"], row(entry, "numpy")["accumulate"]) == (
        ["2048"] * 2,
        "f16",
    )
    assert "NumPy gives 2048 over this axis" in findings(entry)["numpy"]
    assert "pairwise in f32 and gives 6000" in findings(entry)["numpy"]


def test_bf16_ones_are_already_correctly_rounded():
    for options, topic in ([], "storage"), (["--round-to", "bf16"], "split"):
        entry = analysis("gen:constant,value=1,n=1828", "--dtype", "bf16", *options)
        assert (entry["exact"], entry["diagnosis"]["storage_type"]["rounded"]) == ("1828", "1824")
        assert "already correctly rounded" in findings(entry)[topic]
        assert "only a wider result type helps" in findings(entry)[topic]


def test_a_short_input_is_shown_step_by_step():
    terms = [1.0] + [2.0**-11] * 7
    first = analysis("-", "--dtype", "f16", stdin=lines(terms))
    assert first["exact"] == "1.00341796875"
    assert findings(first)["steps"].count("1 + 0.00048828125 rounds to 1 (the term is lost)") == 7
    last = findings(analysis("-", "--dtype", "f16", stdin=lines(terms[::-1])))["steps"]
    assert "index 7: 0.00341796875 + 1 rounds to 1.00390625" in last
    assert last.count("index") == 1


def test_the_thread_count_picks_the_result_of_a_sum_that_cancels(tmp_path):
    x = (np.arange(4_096_000) - 2_048_000 + 0.5).astype("f4")
    entry = analysis(saved(tmp_path, x), *strategies("threads-static", "exact"))
    assert (entry["exact"], entry["diagnosis"]["condition_number"]) == ("0", "inf")
    assert row(entry, "threads-static")["error_ulp"] is None
    trial = next(s for s in entry["diagnosis"]["sensitivity"] if s["condition"] == "threads")
    for threads, value in zip(trial["settings"], trial["values"], strict=True):
        pieces = np.array([np.cumsum(piece)[-1] for piece in np.array_split(x, threads)])
        assert np.float32(value) == np.cumsum(pieces)[-1]
    assert "infinite" in findings(entry)["condition"]
    assert ", ".join(trial["values"]) in findings(entry)["conditions"]


def test_pytorch_gives_the_reported_sums_by_thread_count(tmp_path):
    x = (np.arange(4_096_000) - 2_048_000 + 0.5).astype("f4")
    entry = analysis(saved(tmp_path, x), *strategies("torch"))
    settings, values = findings(entry)["torch"].split("threads=")[1].split(" gives ")
    sums = dict(zip(settings.split(","), values.split(", "), strict=True))
    assert (sums["1"], sums["2"], sums["6"]) == ("0", "131072", "-16384")


def test_compensation_keeps_an_infinity():
    entry = analysis("-", stdin="inf\n10\n")
    assert entry["exact"] == row(entry, "kahan")["value"] == "inf"
    assert "must not turn inf into nan" in findings(entry)["compensation"]


def test_some_orders_overflow_although_the_sum_is_finite():
    entry = analysis("-", stdin=lines([1.5e308, 1.5e308, -1.5e308, -1e308]))
    assert (row(entry, "exact")["value"], row(entry, "naive")["value"]) == ("5e+307", "inf")
    assert entry["diagnosis"]["overflow"]["index"] == 1
    assert "Some orders overflow although the sum is finite" in findings(entry)["overflow"]


def test_typed_decimals_differ_from_the_stored_doubles():
    entry = analysis("-", stdin="2.5392\n0.4608\n-3.0\n")
    assert (row(entry, "exact")["value"], entry["source_sum"]) == ("1.1102230246251565e-16", "0")
    assert float(entry["diagnosis"]["error_split"]["input"]) == 2.0**-53
    assert "As typed the sum is 0," in findings(entry)["input"]
    assert "reading decimals into binary, not from adding" in findings(entry)["input"]


def test_fast_math_removes_compensation():
    entry = analysis("gen:constant,value=0.1,n=1e7", *strategies("exact"))
    assert entry["exact"].startswith("1000000.0149")
    assert "Kahan loop returns 1087937" in findings(entry)["drift"]
    assert "-ffast-math" in findings(entry)["drift"]


def test_a_variance_inherits_the_error_of_its_mean(tmp_path):
    x = np.tile(np.array([100, -100], "f4"), (1_000_000, 1))
    entry = analysis(saved(tmp_path, x), "--axis", 0, "--op", "mean", *strategies("naive"))
    assert "at least 1.32" in findings(entry)["variance"]


def test_a_ring_is_a_chain_in_the_wire_type():
    for options in [], ["--at", "ranks=512"]:
        entry = analysis("gen:uniform,low=1,high=2,n=512", "--dtype", "bf16", *options)
        assert "on 512 ranks: allreduce-ring gives 512," in findings(entry)["all_reduce"]
    assert row(entry, "allreduce-ring")["value"] == "512"
    assert abs(Fraction(row(entry, "allreduce-tree")["value"]) - Fraction(entry["exact"])) < 8


def test_the_bound_follows_the_order():
    entry = analysis("gen:normal,n=1e6", *strategies("naive", "pairwise:leaf=1"))
    assert 47_000 < row(entry, "naive")["bound"] < 48_000
    assert 0.94 < row(entry, "pairwise")["bound"] < 0.96
