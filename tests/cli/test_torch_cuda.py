"""PyTorch on CUDA, as the commands show it. tests/libraries holds its bits to PyTorch's."""

import numpy as np
import pytest
from harness import document, run, saved

SHORT = [f"gen:ill,n=5000,cond=1e5,seed={seed}" for seed in (1, 2)]


def printed(source, strategy, *options):
    (result,) = document("sum", source, "--strategy", strategy, *options)["inputs"][0]["results"]
    return result["hex"]


def explained(sources, strategy, at=(), narrowed=()):
    """The explanation of what `strategy` prints for each source."""
    values = [f"--value={printed(source, strategy, *at)}" for source in sources]
    (only,) = document("explain", *sources, *values, *narrowed)["explanations"]
    return only


def test_explain_names_the_version_and_no_card_where_every_card_adds_alike():
    found = explained(SHORT, "torch-cuda:version=2.9")
    assert found["headline"] == "PyTorch 2.5 to 2.9 on a GPU prints both values."
    assert found["matches"][0]["unconfirmed"] is None


@pytest.mark.parametrize(
    ("n", "arch", "sms", "card"),
    [
        ("4e6", "sm_80", 108, "an A100"),
        ("7e5", "sm_80", 108, "an H100 or 10 other cards"),
        ("7e5", "sm_80", 7, "a GPU of 7 multiprocessors"),
    ],
)
def test_explain_names_the_cards_that_add_so(n, arch, sms, card):
    sources = [f"gen:ill,n={n},cond=1e7"]
    at = ["--at", f"sms={sms}"]
    narrowed = ["--strategy", "torch-cuda:version=2.9", *(at if sms == 7 else [])]
    found = explained(sources, f"torch-cuda:version=2.9,arch={arch}", at, narrowed)
    assert found["matches"][0]["library"] == f"PyTorch 2.5 to 2.9 on {card}"


def test_explain_names_another_function_only_where_no_sum_matches(tmp_path):
    found = explained(SHORT, "torch-cuda-cumsum-det")
    assert found["headline"].startswith("PyTorch's deterministic cumsum for CUDA 13 on a GPU")

    # Down a column NumPy's sum is the same chain as a scan.
    x = np.random.default_rng(2).standard_normal((5000, 3)).astype("f4")
    values = [f"--value={float(v).hex()}" for v in x.sum(0)]
    (found,) = document("explain", saved(tmp_path, x), "--axis", 0, *values)["explanations"]
    assert "cumsum" not in found["headline"]
    kinds = ["cumsum" in m["strategy"] for m in found["matches"] if m["library"]]
    assert kinds[0] is False
    assert True in kinds


def test_explain_tries_a_race_only_by_name():
    race = "torch-cuda-index-add"
    found = explained(SHORT, race, ["--at", "run=3"], ["--strategy", race])
    assert found["matches"][0]["conditions"] == [{"sms": 132, "run": 3}]
    assert "never run" in found["matches"][0]["unconfirmed"]
    anything = document("explain", "gen:constant,n=5000,value=1", "--value=5000")
    names = {m["strategy"].split(":")[0] for m in anything["explanations"][0]["matches"]}
    assert race not in names
    assert f"{race}-det" in names


def test_a_row_alone_and_in_a_batch_differ(tmp_path):
    x = np.random.default_rng(3).standard_normal((16, 2048)).astype("f4")
    together = printed(saved(tmp_path, x), "torch-cuda", "--axis", 1)
    assert together[:4] != [printed(saved(tmp_path, row), "torch-cuda") for row in x[:4]]


def test_a_sweep_over_the_offset_shows_it():
    results = document("sweep", SHORT[0], "--over", "offset=0..4")["inputs"][0]["results"]
    bits = [r["hex"] for r in results if r["strategy"].startswith("torch-cuda")]
    assert bits[0] == bits[4]
    assert len(set(bits)) > 1


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("torch-cuda:version=2.4", "version must be 2.5 or later"),
        ("torch-cuda:arch=gfx90a", "arch must be sm_70"),
        ("torch-cuda-cumsum-det:version=2.5", "version must be 2.6 or later"),
    ],
)
def test_what_has_no_model_is_refused(strategy, message):
    assert message in run("sum", SHORT[0], "--strategy", strategy, status=2).stderr


def test_explain_tries_and_names_the_cards_for_prefixes():
    source, scan = "gen:normal,n=1000000,seed=3", "torch-cuda-cumsum-det"
    last = {sms: printed(source, scan, "--at", f"sms={sms}") for sms in (132, 108, 58)}
    assert last[132] == last[108] != last[58]
    for words in [], ["--op", "cumsum"]:
        named = "-1=" if words else ""
        for sms, cards in (58, "an L4"), (132, "an H100 or 9 other cards"):
            value = f"--value={named}{last[sms]}"
            report = document("explain", source, *words, "--strategy", scan, value)
            assert report["explanations"][0]["matches"][0]["library"].endswith(f" on {cards}")


def test_a_race_names_no_card():
    race = "torch-cuda-index-add"
    found = explained(["gen:normal,n=200000"], race, ["--at", "run=3"], ["--strategy", race])
    assert found["matches"][0]["library"].endswith(" on a GPU")


@pytest.mark.parametrize(
    ("source", "words", "guarantee"),
    [
        ("n=4000", ["torch-cuda"], "in this shape, at offset=0 sms=132"),
        ("n=4000", ["torch-cuda-index-add-det"], "in this shape"),
        ("n=10", ["torch-cuda-index-add"], "in this shape, at sms=132"),
        ("n=17", ["torch-cuda-index-add"], "no: a race"),
        ("shape=2x9000", ["torch-cuda-cumsum", "--axis", 1, "--op", "cumsum"], "in this shape"),
        ("n=9000", ["torch-cuda-cumsum", "--op", "cumsum"], "no: a race"),
    ],
)
def test_the_guarantee_is_for_one_shape(source, words, guarantee):
    shown = run("analyze", f"gen:normal,{source}", "--strategy", *words).stdout
    assert guarantee in " ".join(shown.split())


@pytest.mark.parametrize(
    ("shape", "axis", "kind"), [("50x6", 1, "row"), ("50x6", 0, "column"), ("4x50x6", 1, "axis")]
)
def test_advise_names_the_function_for_the_axis(shape, axis, kind):
    words = ["--axis", axis, "--target", "gpu", "--strategy", "exact"]
    assert f"exact_{kind}_sums" in run("advise", f"gen:normal,shape={shape}", *words).stdout


def test_the_version_as_pytorch_prints_it():
    plain, built = (printed(SHORT[0], f"torch-cuda:version=2.9.1{end}") for end in ("", "+cu128"))
    assert plain == built
