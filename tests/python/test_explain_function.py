from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from oracle import document, run, saved, spread

import sumscope

X = spread(2000)


def libraries(report):
    return {match.strategy.partition(":")[0] for match in report.matches if match.library}


def test_it_is_the_commands(tmp_path):
    printed = f"{X.mean():.9g}"
    report = sumscope.explain(X, printed, op="mean")
    arguments = ("explain", saved(tmp_path, X), "--op=mean", f"--value={printed}")
    assert report.to_dict() == document(*arguments)
    assert str(report).startswith(run(*arguments).stdout.rstrip())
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
    assert libraries(sumscope.explain(rows, rows.numpy().sum(1), axis=1)) == {"numpy"}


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
