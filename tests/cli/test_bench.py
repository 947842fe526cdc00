"""The benchmark program's rows and tables. No test looks at how long anything took."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SUMSCOPE = Path(os.environ["SUMSCOPE"])
BENCH = SUMSCOPE.with_name("sumscope-bench")
QUICK = ["--benchmark_repetitions=1", "--benchmark_min_time=0.001"]

pytestmark = pytest.mark.skipif(not BENCH.exists(), reason="the benchmarks are not built")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_rows_carry_the_error_that_analyze_reports():
    rows = json.loads(
        output(
            BENCH, *QUICK, "--benchmark_filter=/f32/normal/n=4096/real", "--benchmark_format=json"
        )
    )["benchmarks"]
    by_subject = {row["name"].split("/")[0]: row for row in rows}
    analysis = json.loads(output(SUMSCOPE, "analyze", "gen:normal,n=4096", "--json"))
    compared = [r for r in analysis["inputs"][0]["results"] if r["strategy"] in by_subject]
    assert {"naive", "fixed", "exact"} <= {r["strategy"] for r in compared}
    for result in compared:
        row = by_subject[result["strategy"]]
        assert row["error_ulp"] == pytest.approx(abs(result["error_ulp"]), rel=0.05)
        assert row["distinct"] == 1
        assert row["bytes_per_second"] == pytest.approx(4 * 4096 / row["real_time"] * 1e9)
    assert by_subject["mpfr"]["error_ulp"] == by_subject["exact"]["error_ulp"] <= 0.5


def test_the_price_is_a_ratio_of_two_rows_and_respects_guarantees(tmp_path):
    stored = tmp_path / "rows.json"
    wanted = "--benchmark_filter=^(eigen|simd.*|naive|exact)/f32/normal/n=65536/real"
    text = output(BENCH, *QUICK, wanted, f"--benchmark_out={stored}")
    rows = json.loads(stored.read_text())["benchmarks"]
    times = {row["name"].split("/")[0]: row["real_time"] for row in rows}
    assert f"| in any order | {times['exact'] / times['eigen']:.2f} exact |" in text
    anywhere = next(line for line in text.splitlines() if line.startswith("| at any address"))
    assert "simd" not in anywhere


def test_the_text_rate_is_that_of_its_row(tmp_path):
    stored = tmp_path / "rows.json"
    text = output(BENCH, *QUICK, "--benchmark_filter=^text/integers", f"--benchmark_out={stored}")
    (row,) = json.loads(stored.read_text())["benchmarks"]
    assert f"| integers | {row['bytes_per_second'] / 1e6:.0f} (" in text


def test_bad_flags_and_files_exit_2():
    for flag in ["--frobnicate", "--weights=absent.safetensors", "--benchmark_filter=^nothing$"]:
        assert subprocess.run([BENCH, flag], capture_output=True).returncode == 2
