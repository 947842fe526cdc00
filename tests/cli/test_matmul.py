"""--op matmul, and the strategies for products, against Python's fractions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from harness import (
    analysis,
    document,
    exactly,
    findings,
    nearest,
    row,
    run,
    saved,
    strategies,
)


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def products(x, y):
    return [Fraction(a) * Fraction(b) for a, b in zip(x.tolist(), y.tolist(), strict=True)]


def chain(terms, start=Fraction(0), dtype="f32"):
    for term in terms:
        start = nearest(start + term, dtype)
    return start


def in_lanes(terms, count):
    lanes = [chain(terms[i::count]) for i in range(count)]
    while len(lanes) > 1:
        half = len(lanes) // 2
        lanes = [nearest(a + b, "f32") for a, b in zip(lanes[:half], lanes[half:], strict=True)]
    return lanes[0]


def in_parts(terms, length, store="f32"):
    return [nearest(chain(terms[i : i + length]), store) for i in range(0, len(terms), length)]


ORDERS = {
    "exact": lambda terms, bias: nearest(sum(terms) + bias, "f32"),
    "reference": lambda terms, bias: nearest(sum(terms) + bias, "f32"),
    "fused": chain,
    "naive": lambda terms, bias: chain([nearest(t, "f32") for t in terms], bias),
    "dot-lanes:lanes=4": lambda terms, bias: chain([in_lanes(terms, 4)], bias),
    "dot-lanes:fma=no": lambda terms, bias: chain(
        [in_lanes([nearest(t, "f32") for t in terms], 8)], bias
    ),
    "k-blocks:length=16": lambda terms, bias: chain(in_parts(terms, 16), bias),
    "split-k:parts=3": lambda terms, bias: chain(in_parts(terms, 13), bias),
    "split-k:parts=3,store=bf16,join=f32": lambda terms, bias: chain(
        in_parts(terms, 13, "bf16"), bias
    ),
    "split-k:parts=3,store=f16": lambda terms, bias: chain(
        in_parts(terms, 13, "f16"), nearest(bias, "f16"), "f16"
    ),
}


def matmul(folder, a, b):
    return saved(folder, a, "a.npy"), "--op", "matmul", "--with", saved(folder, b, "b.npy")


@pytest.fixture
def layer(tmp_path):
    """A batch of inputs, weights with a row for each output, a bias, and the words for them."""
    x, w, bias = normal(1, 2, 3, 37), normal(2, 4, 37), normal(3, 4)
    words = [*matmul(tmp_path, x, w), "--with-transposed", "--bias", saved(tmp_path, bias)]
    return x.reshape(6, 37), w, bias, words


def test_each_strategy_has_its_documented_order_and_keeps_its_bound(layer):
    x, w, bias, words = layer
    summed = document("sum", *words, *strategies(*ORDERS))["inputs"][0]
    studied = analysis(*words, *strategies(*ORDERS))
    assert summed["output_shape"] == studied["output_shape"] == [2, 3, 4]
    for order, plain, result in zip(
        ORDERS.values(), summed["results"], studied["results"], strict=True
    ):
        expected = [
            order(products(x[i], w[j]), Fraction(float(bias[j])))
            for i, j in itertools.product(range(6), range(4))
        ]
        assert list(map(exactly, plain["hex"])) == expected, plain["strategy"]
        assert result["hex"] == plain["hex"]
        assert abs(float(result["error"])) <= result["bound"]


def test_a_race_joins_the_same_parts_in_some_order(tmp_path):
    x, y = normal(4, 64), normal(5, 64)
    parts = in_parts(products(x, y), 16, "bf16")
    possible = {chain(order, dtype="bf16") for order in itertools.permutations(parts)}
    racing = strategies("split-k-atomic:store=bf16")
    done = document("sweep", *matmul(tmp_path, x, y), *racing, "--over", "run=0..40")
    found = {exactly(r["hex"][0]) for r in done["inputs"][0]["results"]}
    assert len(found) > 1
    assert found <= possible


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [("away", [1025, 1026]), ("even", [1024, 1026]), ("zero", [1024, 1025])],
)
def test_tf32_rounds_its_ties_as_asked(tmp_path, rounding, expected):
    words = matmul(tmp_path, np.float32([[1024.5], [1025.5]]), np.float32([1]))
    done = run("sum", *words, "--strategy", f"tf32:round={rounding}")
    assert list(map(float, done.stdout.split())) == expected


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 1, 3, 5), (4, 5, 2)),
        ((3, 0), (0, 2)),
        ((0, 3), (3, 2)),
    ],
)
def test_the_saved_product_has_numpys_shape(tmp_path, a, b):
    x, y = (np.round(9 * normal(seed, *shape)) for seed, shape in enumerate((a, b)))
    run("sum", *matmul(tmp_path, x, y), "-o", tmp_path / "c.npy")
    found = np.load(tmp_path / "c.npy")
    assert found.shape == (x @ y).shape
    assert (found + np.float32(0)).tobytes() == np.float32(x.astype(int) @ y.astype(int)).tobytes()


def test_tables_of_text_are_matrices(tmp_path):
    (tmp_path / "a.csv").write_text("u,v\n1,2\n3,4\n5,6\n")
    (tmp_path / "b.csv").write_text("p,q\n1e100,1\n0,0.5\n-1e100,0.25\n")
    words = [tmp_path / "a.csv", "--op", "matmul", "--with", tmp_path / "b.csv", "--transposed"]
    found = document("sum", *words)["inputs"][0]
    assert found["output_shape"] == [2, 2]
    assert list(map(float, found["results"][0]["value"])) == [-4e100, 3.75, -4e100, 5.5]


def test_a_large_product_is_studied_in_part_and_with_its_worst_entry(tmp_path):
    a, b = normal(6, 150, 8), normal(7, 8, 130)
    a[77] = [2**24, 1, -(2**24), 0, 0, 0, 0, 0]
    b[:3, 99] = 1
    done = document("analyze", *matmul(tmp_path, a, b), *strategies("fused", "exact"))
    found = done["inputs"][0]
    assert done["notes"][0].startswith(f"studied {len(found['entries'])} of the 19500 entries")
    place = found["entries"].index(77 * 130 + 99)
    assert [float(r["value"][place]) for r in found["results"]] == [0, 1]
    assert all(r["ns_per_element"] > 0 for r in found["results"])


def test_analyze_times_only_real_products_and_says_what_moves_them(layer):
    found = analysis(*layer[3])
    timed = [r["strategy"] for r in found["results"] if r["ns_per_element"]]
    assert timed == ["fused", "exact"]
    assert row(found, "split-k")["backend"] == "model"
    assert "changes with its batch" in findings(found)["kernels"]
    assert "from rounding the factors to TF32" in findings(found)["split"]


def test_a_nan_is_placed_in_its_own_factor(tmp_path):
    b = normal(8, 4, 5)
    b[2, 3] = np.nan
    found = analysis(*matmul(tmp_path, normal(9, 3, 4), b))
    assert found["diagnosis"]["non_finite"]["coordinates"] == [2, 3]
    assert "'b' holds 1 value that is not finite; the first is nan, at [2, 3]" in str(
        findings(found)
    )


def test_advise_offers_the_two_products(layer):
    words = ["advise", *layer[3], "--same-across", "batch,threads"]
    text = run(*words, "--max-ulp", "0.5").stdout
    assert "sumscope::exact_matmul(a, b, out" in text
    text = run(*words, "--strategy", "fused", "--accumulate", "f32", "--code", "python").stdout
    assert 'sumscope.matmul(x, y, "fused", bias=bias)' in text


def test_a_budget_is_not_proved_from_a_sample(tmp_path):
    a, b = normal(1, 200, 2), normal(2, 2, 200)
    # One entry is so large that its rounding alone is over the budget, and fused rounds it well.
    a[117], b[:, 31] = [4097, 0], [4097, 0]
    a[np.arange(200) != 117], b[:, np.arange(200) != 31] = a[0] / 64, b[:, :1] / 64
    words = ["advise", *matmul(tmp_path, a, b), "--max-error"]
    said = run(*words, "0.9", status=1).stdout
    assert "Nothing meets" in said
    assert "the worst entry, [117, 31]" in said
    assert "only observed" in run(*words, "1.1").stdout


def test_the_diagnosis_says_which_strategies_it_speaks_for(tmp_path):
    a, b = np.float16([[60000, 60000, -60000]] * 2), np.ones((3, 2), "f2")
    said = findings(analysis(*matmul(tmp_path, a, b)))
    assert "overflows the narrower type in split-k:parts=2,store=f16" in said["narrow"]
    a, b = normal(1, 4, 300).astype("f2"), normal(2, 300, 4).astype("f2")
    said = findings(analysis(*matmul(tmp_path, a, b)))
    assert "leaving out the strategies with other types" in said["conditions"]


def explained(*words, status=0):
    found = document("explain", *words, status=status)["explanations"][0]
    return found, " ".join(f["text"] for f in found["findings"])


@pytest.mark.parametrize(("parts", "value"), [(2, "-0.09375"), (4, "-0.0625"), (8, "-0.15625")])
def test_explain_names_split_k(tmp_path, parts, value):
    i = np.arange(4096)
    x, y = ((31 * i * i + 17 * i) % 251 - 125) / 128, ((13 * i * i + 101 * i + 1) % 241 - 120) / 128
    words = [saved(tmp_path, x), "--op", "dot", "--with", saved(tmp_path, y, "y.npy")]
    found, said = explained(*words, "--convert", "bf16", "--value", value)
    assert found["matches"][0]["strategy"] == f"split-k:parts={parts},store=bf16"
    assert "as split-K does" in said


def test_explain_names_tf32_even_in_an_order_that_has_no_model(tmp_path):
    i = np.arange(64)
    words = matmul(tmp_path, np.float32(37 * i % 101 / 7 + 0.3), np.float32(53 * i % 89 / 9 - 4.1))
    assert explained(*words, "--value", "485.03613")[0]["cause"] == "tf32_factors"
    assert (
        "fits the factors rounded to TF32" in explained(*words, "--value", "485.03601", status=1)[1]
    )


def test_explain_tells_fused_from_separate_rounding(tmp_path):
    words = matmul(tmp_path, [0.1, 0.7, -0.3], [0.7, 0.2, 0.7])
    assert explained(*words, "--value", "1.3e-17")[0]["cause"] == "fused_rounding"
    found, said = explained(*words, "--value", "-2.8e-17")
    assert found["cause"] == "plain_loop"
    assert "only if it rounds each product" in said
    assert "1.3322676295501878e-17" in said


def test_explain_says_which_order_prints_most_entries(tmp_path):
    a, b = normal(3, 5, 200), normal(4, 200, 1)
    values = [float(chain(products(each, b[:, 0]))) for each in a]
    values[4] += 0.5
    words = [f"--value={i},0={value.hex()}" for i, value in enumerate(values)]
    said = explained(*matmul(tmp_path, a, b), *words, status=1)[1]
    assert "No order prints more of them than fused, with 4" in said
    assert "last bits" not in said


def test_a_16_bit_result_is_not_called_a_split(tmp_path):
    a, b = (np.random.default_rng(n).integers(-99, 99, (n, 70)).astype("f2") / 8 for n in (3, 4))
    product = (a.astype("f8") @ b.astype("f8").T).astype("f2")
    values = [f"--value={i},{j}={float(v).hex()}" for (i, j), v in np.ndenumerate(product)]
    files = saved(tmp_path, a, "a.npy"), "--with", saved(tmp_path, b.T.copy(), "b.npy")
    found, said = explained(*files, "--op", "matmul", *values)
    assert found["matches"][0]["strategy"] == "fused"
    assert not any(match.get("library") for match in found["matches"])
    assert found.get("cause") != "narrow_split_k"
    assert "changes with the batch" not in said
    assert "last bits" not in said


def test_explain_finds_one_order_for_several_entries(layer):
    x, w, bias, words = layer
    order = ORDERS["split-k:parts=3"]
    values = []
    for i, j in itertools.product(range(3), range(4)):
        value = order(products(x[3 + i], w[j]), Fraction(float(bias[j])))
        values += ["--value", f"1,{i},{j}={float(value).hex()}"]
    found, _ = explained(*words, *values)
    assert {m["strategy"] for m in found["matches"]} == {
        "split-k:parts=3",
        "split-k-atomic:parts=3",
    }


def test_what_does_not_fit_is_refused_by_name(tmp_path, layer):
    def message(*words):
        return run(*words, status=2).stderr

    plain = layer[3][:5]
    assert "(2, 3, 37) and (4, 37)" in message("sum", *plain)
    assert "add --with-transposed" in message("analyze", *plain)
    wrong = saved(tmp_path, normal(0, 5), "c.npy")
    assert "its bias has shape (5,)" in message("sum", *layer[3][:6], "--bias", wrong)
    assert "takes no --axis" in message("sum", *layer[3], "--axis", "0")
    assert "--bias is for --op matmul" in message("sum", wrong, "--bias", wrong)
    assert "only for dot and matmul" in message("sum", wrong, "--strategy", "fused")
    assert "none is '2,0,0'" in message("explain", *layer[3], "--value", "2,0,0=1")
    assert "f64 cannot hold" in message("sum", *matmul(tmp_path, [2**53 + 1], [1]))
    gappy = matmul(tmp_path, [1.0, -999], [1.0, 1])
    assert "1 missing value" in message("sum", *gappy, "--missing", "-999")
