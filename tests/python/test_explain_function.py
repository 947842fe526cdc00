import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from oracle import document, run, saved, spread

import sumscope

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
import explain_rates

X = spread(2000)


def libraries(report):
    return {match.strategy.partition(":")[0] for match in report.matches if match.library}


def test_it_is_the_commands(tmp_path):
    printed = f"{X.mean():.9g}"
    report = sumscope.explain(X, printed, op="mean")
    arguments = ("explain", saved(tmp_path, X), "--op=mean", f"--value={printed}")
    assert report.to_dict() == document(*arguments)
    assert str(report).startswith(run(*arguments).stdout.rstrip().replace("--json", "to_dict()"))
    assert report.verdict == "library"
    assert "numpy" in libraries(report)
    assert 0 < report.chance <= 1


def test_several_arrays_or_slices_narrow_it_down():
    rows = torch.tensor(spread((5, 2000)))
    arrays = {f"<row {i}>": row for i, row in enumerate(rows)}
    report = sumscope.explain(arrays, {key: arrays[key].sum() for key in reversed(arrays)})
    assert libraries(report) == {"torch"}
    page = ElementTree.fromstring(report._repr_html_())
    assert "PyTorch" in [cell.text for cell in page.iter("td")]
    assert libraries(sumscope.explain(rows, rows.numpy().sum(1), axis=1)) == {"numpy", "pandas"}


def test_a_transposed_array_is_taken_as_it_lies():
    x = spread((3, 2000)).T
    assert "numpy" in libraries(sumscope.explain(x, x.sum(0), axis=0))
    assert "numpy" in libraries(sumscope.explain(x, x.sum()))


def test_a_float_is_matched_to_the_bit_unless_it_can_only_be_digits():
    x = [0.1, 0.2, 0.3]
    assert np.sum(x) != 0.6
    assert "numpy" not in libraries(sumscope.explain(x, 0.6))
    assert "numpy" in libraries(sumscope.explain(x, float(np.sum(x))))
    assert "numpy" in libraries(sumscope.explain(x, "0.6"))
    assert "numpy" in libraries(sumscope.explain(X, float(f"{X.sum():.6g}"), "numpy"))
    assert not sumscope.explain(np.float32([0.5, 0.01]), 0.5).matches


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_pythons_sum_over_an_array_is_a_library(dtype):
    x = np.random.default_rng(1).standard_normal(2000).astype(dtype)
    found = {match.library: match for match in sumscope.explain(x, sum(x)).matches}
    assert found["Python's sum over a NumPy 2 array"].unconfirmed is None


def test_the_kind_of_program_is_named():
    assert sumscope.explain(np.ones(6000, np.float16), 2048).cause == "plain_loop"
    assert sumscope.explain([np.inf, 10], np.nan).cause == "compensated_loop"
    assert sumscope.explain(X, X.sum(), "numpy").cause is None
    x = np.float32([10_000.1, 10_000.8, 10_001.5])
    for zero in 0, 0.0, np.float32(0):
        assert sumscope.explain(x, zero, op="var").cause == "one_pass_variance"
    assert not sumscope.explain([1e-20], 0.0).matches


def test_no_verdict_on_values_of_known_cause_is_wrong():
    trials = [each for each in explain_rates.trials(0, most_inputs=8) if each[0] != "hint"]
    assert [case for _, _, outcome, case in trials if outcome == "wrong"] == []
    clear = (explain_rates.BUG, explain_rates.FORMULA, explain_rates.UNRELATED)
    assert {outcome for truth, _, outcome, _ in trials if truth in clear} == {"right"}


@pytest.mark.parametrize(
    ("error", "verdict"), [(1e6, "different_data"), (1, "too_far"), (1e-3, "rounding_size")]
)
def test_what_nothing_gives(error, verdict):
    report = sumscope.explain(X, float(sumscope.sum(X)) + error * np.pi / 3)
    assert (report.verdict, report.matches) == (verdict, [])


@pytest.mark.parametrize(
    ("x", "value", "error", "message"),
    [
        (X, [1, 2], ValueError, "one value"),
        (X, None, TypeError, "as printed"),
        (X, "six", ValueError, "six"),
        ({"a": X}, {"b": 1}, ValueError, "same keys"),
    ],
)
def test_bad_arguments(x, value, error, message):
    with pytest.raises(error, match=message):
        sumscope.explain(x, value)
