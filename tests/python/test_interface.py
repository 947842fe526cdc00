"""What users' code relies on. Anything may be added here, and nothing removed or renamed."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import sumscope

MANUAL = "".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))

TYPES = "accumulate=None, round_to=None"
REDUCING = "strategy='exact', axis=None, threads=1, *"
OPTIONS = f"skipna=False, {TYPES}, at=None, backend='auto'"
HOW = f"keepdims=False, {OPTIONS}"
ASKED = f"op='sum', ddof=0, y=None, bias=None, window=None, by=None, axis=None, {TYPES}, at=None"
TRIALS = "kwargs=None, mask=None, gradients=False, threads=(1, 2, 3, 4, 8), runs=8"
SIGNATURES = {
    "sum": f"x, {REDUCING}, {HOW}",
    "mean": f"x, {REDUCING}, {HOW}",
    "var": f"x, {REDUCING}, ddof=0, {HOW}",
    "std": f"x, {REDUCING}, ddof=0, {HOW}",
    "norm": f"x, {REDUCING}, {HOW}",
    "matmul": f"a, b, strategy='exact', threads=1, *, bias=None, {TYPES}, at=None, backend='auto'",
    "dot": f"x, y, {REDUCING}, {HOW}",
    "cumsum": f"x, {REDUCING}, {OPTIONS}",
    "rolling": f"x, window, op='sum', {REDUCING}, ddof=0, {OPTIONS}",
    "segment_sum": f"x, index, size=None, strategy='exact', threads=1, *, initial=None, {OPTIONS}",
    "grouped": f"x, keys, op='sum', strategy='exact', threads=1, *, ddof=0, {OPTIONS}",
    "analyze": f"x, strategies=None, *, {ASKED}, backend='auto', thorough=False, name='x'",
    "sweep": f"x, over=None, strategies=None, *, {ASKED}, backend='auto', timing_seconds=10,"
    " name='x'",
    "advise": "x, same_across=None, *, max_ulp=None, max_error=None, target='cpu', code=None,"
    f" timings=None, strategies=None, {ASKED}, backend='auto', thorough=False, name='x'",
    "explain": f"x, value, strategies=None, *, {ASKED}, exhaustive=False, name='x'",
    "fingerprint": "source, *, select=None, ignore=None",
    "diff": "a, b, *, select=None, ignore=None, key=None",
    "probe": "f, n, dtype='f32', *, array=None, label=None",
    "check": f"f, x, across=None, *, {TRIALS}, label=None, set_threads=None",
    "testing.assert_invariant": f"f, x, across=None, *, allow_rounding=False, {TRIALS},"
    " set_threads=None",
    "testing.assert_close_to_exact": "actual, x, *, op='sum', axis=None, orders='shallow',"
    f" rigorous=False, {TYPES}",
    "ExactAccumulator": "x=None",
    "ExactAccumulator.add": "self, x, *, threads=1",
    "ExactAccumulator.remove": "self, x, *, threads=1",
    "ExactAccumulator.merge": "self, other",
    "ExactAccumulator.sum": "self, round_to=None",
    "ExactAccumulator.mean": "self, round_to='f64'",
    "ExactAccumulator.from_bytes": "data",
    "Tree.save": "self, path",
}

REPORT = "to_json to_dict notes"
STUDY = f"{REPORT} exact entries results"
ATTRIBUTES = {
    "ExactAccumulator": "add remove merge count sum mean to_bytes from_bytes",
    "Grouped": "keys values",
    "MissingValuesWarning": "count",
    "Analysis": f"{STUDY} condition_number findings recommended",
    "Sweep": f"{STUDY} distinct moved_by",
    "Advice": f"{STUDY} best code",
    "Result": "strategy conditions backend accumulate round_to value error error_ulp"
    " correctly_rounded bound ns_per_element overall keys",
    "Overall": "relative_l2 max_error correctly_rounded",
    "Explanation": f"{REPORT} verdict matches cause chance",
    "Match": "strategy library unconfirmed accumulate round_to conditions",
    "Fingerprint": f"{REPORT} digest tensors",
    "TensorFingerprint": "digest dtype shape exact",
    "Diff": f"{REPORT} verdict identical relative tensors",
    "TensorDiff": "status share max_ulps relative first",
    "Probe": "label n dtype kind summary tree precision conditions calls verified accumulate"
    " matches",
    "Tree": "label count dtype accumulate additions height to_json save",
    "Check": "label factors notes changed_by invariant rounding_sized culprits",
    "Culprit": "op phase cause module modules file line shapes dtypes relative",
    "Variation": "tried changed differing max_error rounding_limit skipped refused rounding_sized"
    " outputs",
}


def public(thing):
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else []
    return {name for name in [*dir(thing), *(f.name for f in fields)] if not name.startswith("_")}


def test_the_modules_have_these_names_and_no_others():
    names = {name.partition(".")[0] for name in [*SIGNATURES, *ATTRIBUTES]}
    # `torch` is an attribute only once it has been used.
    assert public(sumscope) - {"torch"} == set(sumscope.__all__) == names
    assertions = {name.partition(".")[2] for name in SIGNATURES if name.startswith("testing.")}
    assert public(sumscope.testing) == set(sumscope.testing.__all__) == assertions


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    function = sumscope
    for part in name.split("."):
        function = getattr(function, part)
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    assert str(bare) == f"({SIGNATURES[name]})"


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_attributes(name):
    thing = getattr(sumscope, name)
    builtin = next(each for each in thing.__mro__ if each.__module__ == "builtins")
    assert public(thing) - public(builtin) == set(ATTRIBUTES[name].split())


def test_every_name_is_in_the_manual():
    names = {*sumscope.__all__, *sumscope.testing.__all__, *" ".join(ATTRIBUTES.values()).split()}
    assert {name for name in names if not re.search(rf"[`.]{name}\b", MANUAL)} == set()


def test_a_result_promises_no_order_of_its_fields():
    classes = [getattr(sumscope, name) for name in ATTRIBUTES]
    records = [each for each in classes if dataclasses.is_dataclass(each)]
    assert records
    assert all(field.kw_only for each in records for field in dataclasses.fields(each))
