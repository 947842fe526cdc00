import json
from fractions import Fraction

import numpy as np
import pytest
from harness import document, exactly, lines, run, saved, spacing, strategies, true_sum

NORMAL = "gen:normal,n=5000"
# With no GPU, or with one that is not asked, nothing is timed and the outcome is certain.
UNTIMED = ("--backend", "model")


def advised(*args, **options):
    (only,) = document("advise", *args, **options)["inputs"]
    return only


def said(advice):
    return {f["topic"]: " ".join([f["text"], *f["details"]]) for f in advice["findings"]}


def names(entry):
    return {r["strategy"].split(":")[0] for r in entry["results"]}


def candidate(entry, name, accumulate="f32"):
    every = entry["advice"]["candidates"]
    return next(c for c in every if (c["strategy"], c["accumulate"]) == (name, accumulate))


def benchmarks(folder, times):
    runs = [{"run_name": f"{name}/cuda/manual_time", "ns_per_element": t} for name, t in times]
    path = folder / "card.json"
    path.write_text(json.dumps({"context": {"gpu": "Made-up card"}, "benchmarks": runs}))
    return path


def test_results_meet_the_demands_and_the_best_is_first(tmp_path):
    x = np.random.default_rng(1).standard_normal(5000).astype(np.float32)
    entry = advised(saved(tmp_path, x), "--same-across", "threads,simd", "--max-ulp", 2)
    truth = true_sum(x)
    for r in entry["results"]:
        assert abs(exactly(r["hex"]) - truth) <= 2 * spacing(truth, "f32")
        assert (r["round_to"], r["backend"]) == ("f32", "cpu")
        assert r["ns_per_element"] > 0
    assert not names(entry) & {"simd", "threads-static", "threads-atomic"}
    every = entry["advice"]["candidates"]
    passed = [c for c in every if c["qualifies"]]
    assert [c["strategy"] for c in passed] == [r["strategy"] for r in entry["results"]]
    assert entry["advice"]["recommended"] == passed[0]["strategy"]
    best, fastest = (
        passed[0]["cpu"],
        min((c["cpu"] for c in passed), key=lambda t: t["ns_per_element"]),
    )
    noise = max(best["noise"] + fastest["noise"], 0.25 * fastest["ns_per_element"])
    assert best["ns_per_element"] - fastest["ns_per_element"] <= noise
    assert candidate(entry, "naive")["verdict"].startswith("over budget")


@pytest.mark.parametrize(
    ("demands", "expected"),
    [
        ("--same-across shuffle", {"exact", "sorted"}),
        ("--same-across ranks", {"exact"}),
        (
            "--same-across batch",
            {"exact", "fixed", "sorted", "naive", "pairwise", "kahan", "neumaier"},
        ),
        ("--target gpu --same-across batch", {"exact", "fixed"}),
        ("--target both", {"exact", "fixed"}),
        ("--target gpu --same-across grid", {"exact", "fixed", "cub"}),
        ("--target gpu --same-across grid --same-across sms", {"exact", "fixed"}),
        (
            "--target gpu --same-across threads",
            {"exact", "fixed", "cub", "gpu-two-pass", "gpu-single-pass", "gpu-kahan"},
        ),
    ],
)
def test_selects_on_guarantees_although_every_order_agrees(demands, expected):
    assert names(advised("gen:constant,value=1,n=2000", *demands.split(), *UNTIMED)) == expected


def test_two_threads_cannot_race_only_if_they_are_held_at_two():
    asked = (NORMAL, "--same-across", "run", *strategies("threads-atomic"), *UNTIMED)
    assert names(advised(*asked, "--at", "threads=2")) == {"threads-atomic"}
    assert advised(*asked, status=1)["results"] == []


def test_a_lucky_order_does_not_count_unless_it_is_fixed(tmp_path):
    x = np.repeat(np.random.default_rng(2).standard_normal(1000).astype(np.float32), 2)
    x[1::2] *= -1
    asked = (saved(tmp_path, x), "--max-ulp", 1e9, "--accumulate", "f32", *strategies("naive"))
    refused = advised(*asked, status=1)
    assert "shuffle" in candidate(refused, "naive")["verdict"]
    assert "Use --max-error" in said(refused["advice"])["relax"]
    assert advised(*asked, "--at", "shuffle=0")["results"][0]["value"] == "0"


def test_says_how_sure_the_budget_is_and_exposes_the_double_accumulator():
    entry = advised(NORMAL, "--max-ulp", 200, *strategies("fixed", "exact"))
    kinds = [("fixed", "f32"), ("fixed", "f64"), ("exact", "f32")]
    assert [candidate(entry, *k)["assurance"] for k in kinds] == [
        "observed",
        "proved",
        "guaranteed",
    ]
    assert not candidate(entry, "fixed", "f64")["harder"]["cancelling"]["within_budget"]
    assert all(h["within_budget"] for h in candidate(entry, "exact")["harder"].values())
    assert "looks reproducible and is not" in said(entry["advice"])["f64"]


def test_harder_inputs_match_the_scale_of_an_absolute_budget():
    entry = advised("gen:normal,n=4096,sigma=2^-40", "--max-error", 1e-9, *strategies("fixed"))
    biased = next(h for h in entry["advice"]["harder"] if h["name"] == "biased")
    assert biased["scale"] == -37  # the mean magnitude is 0.8 * 2^-40, and the generator's 0.1
    assert all(h["within_budget"] for h in candidate(entry, "fixed")["harder"].values())


def test_an_absolute_budget_goes_by_the_slice_that_is_furthest_off(tmp_path):
    # The first row is worse in ulps, and the second is off by 1.
    x = np.array([[1, 2**-24, 2**-24, 2**-24], [2**25, 1, 0, 0]], np.float32)
    asked = (saved(tmp_path, x), "--axis", 1, *strategies("naive"), "--accumulate", "f32")
    entry = advised(*asked, "--max-error", 0.5, status=1)
    assert candidate(entry, "naive")["worst"]["error"] == "-1"
    assert len(advised(*asked, "--max-error", 1)["results"][0]["value"]) == 2


@pytest.mark.parametrize("option", ["--max-ulp", "--max-error"])
def test_the_relaxed_demand_is_met(option):
    entry = advised(NORMAL, option, 0, *UNTIMED, status=1)
    assert entry["results"] == []
    limit = said(entry["advice"])["relax"].split(f"Raise {option} to ")[1].split(",")[0]
    assert "exact" in names(advised(NORMAL, option, limit, *UNTIMED))


@pytest.mark.parametrize(
    ("demands", "remedy"),
    [
        ("--strategy simd --same-across offset,threads", "Drop offset from --same-across"),
        ("--strategy simd --same-across batch,simd,sms", "Drop batch and simd from --same-across"),
        ("--strategy fixed --same-across ranks,simd", "Drop ranks from --same-across"),
        ("--op var --same-across ranks", "only for one sum or mean"),
        ("--target gpu --same-across ranks", "there is no CUDA code for shards"),
        ("--strategy cub", "Change --target"),
        ("--target gpu --op mean --same-across shuffle", "Use --op sum"),
    ],
)
def test_names_the_demand_to_relax(demands, remedy):
    text = run("advise", NORMAL, *demands.split(), *UNTIMED, status=1).stdout
    assert remedy in " ".join(text.split())


def test_gpu_times_are_borrowed_or_absent(tmp_path):
    asked = (NORMAL, "--target", "gpu", "--same-across", "run", "--max-ulp", 200, *UNTIMED)
    entry = advised(*asked)
    assert entry["results"][0]["strategy"] == "exact"
    assert "no GPU timing" in said(entry["advice"])["speed"]
    assert all(c["gpu"] is None for c in entry["advice"]["candidates"])

    times = [
        ("gpu-block-atomic/f32/normal/n=8192/grid=528,block=256", 1),
        ("gpu-two-pass/f32/normal/n=8192/grid=528,block=256", 9),
        ("gpu-two-pass/f32/normal/n=8192/grid=132,block=128", 2),
        ("exact/f32/normal/n=8192", 3),
        ("fixed/f64/normal/n=8192", 0.1),
        ("fixed/f32/normal/n=67108864", 0.1),
        ("exact/f32/normal/n=67108864", 0.2),
    ]
    entry = advised(*asked, "--timings", benchmarks(tmp_path, times))
    assert [r["strategy"] for r in entry["results"][:2]] == ["gpu-two-pass", "exact"]
    assert all(r["ns_per_element"] is None for r in entry["results"])
    words = said(entry["advice"])
    assert "Made-up card, on 8192 f32 values" in words["speed"]
    assert "holds only for this data" in words["harder"]
    assert "holds regardless is exact" in words["harder"]
    assert "grid = 132, block = 128" in entry["advice"]["code"][0]["text"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-ulp 1 --max-error 1", "not both"),
        ("--max-ulp -1", "--max-ulp must be"),
        ("--max-error nan", "--max-error must be"),
        ("--same-across cores", "unknown condition"),
        ("--target tpu", "cpu, gpu or both"),
        ("--code rust", "cpp, cuda or python"),
        ("--backend cuda", "--target gpu"),
        ("--target gpu --timings missing.json", "missing.json"),
        ("--target gpu --timings cpu.json", "no GPU times"),
        ("--timings cpu.json", "--target gpu"),
    ],
)
def test_bad_usage(tmp_path, options, message):
    (tmp_path / "cpu.json").write_text(run("sum", NORMAL, "--json").stdout)
    assert message in run("advise", NORMAL, *options.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("x", [[], [1.5], [1, np.nan] * 1000, [np.inf, 1] * 1000])
def test_data_that_proves_nothing_gets_the_strongest_guarantee(tmp_path, x):
    entry = advised(saved(tmp_path, np.array(x, np.float32)), "--max-ulp", 1)
    assert entry["results"][0]["strategy"] == "exact"
    assert entry["advice"]["tolerance"]["tolerances"] == []


def test_a_result_that_overflows_meets_no_budget():
    asked = ("advise", "-", "--dtype", "f32", "--max-ulp", 1)
    assert "--round-to f64" in run(*asked, stdin=lines([3e38, 3e38]), status=1).stdout
    run(*asked, "--round-to", "f64", stdin=lines([3e38, 3e38]))


def test_one_strategy_serves_all_tensors_and_names_stay_out_of_code(tmp_path):
    hostile = '*/ """\x1b[2J\nimport os' + "x" * 120
    easy, hard = np.ones(3000, np.float32), np.array([1e30, 1, -1e30, 1e15, -1e15] * 300)
    np.savez(tmp_path / "m.npz", **{"easy": easy, hostile: hard})
    asked = ("advise", tmp_path / "m.npz", "--max-ulp", 1, *strategies("fixed", "exact"))
    done = document(*asked)
    assert [names(entry) for entry in done["inputs"]] == [{"fixed", "exact"}, {"exact"}]
    assert done["advice"]["recommended"] == "exact"
    assert len(done["advice"]["code"]) == 2
    assert "import os" not in json.dumps(done["advice"]["code"])
    text = run(*asked).stdout
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    "options", ["--max-ulp 1", "--max-error 1e-6 --op mean --axis 0", "--target gpu --max-ulp 3"]
)
def test_the_page_fits(options):
    text = run("advise", "gen:normal,shape=500x8", *options.split()).stdout
    assert max(map(len, text.splitlines())) <= 100
    assert all(part in text for part in ["verdict", "harder data", "tolerance", "to paste"])


def test_the_tree_tolerance_catches_what_the_any_order_bound_cannot(tmp_path):
    x = np.random.default_rng(4).standard_normal(50_000).astype(np.float32)
    found = advised(saved(tmp_path, x), *strategies("exact"))["advice"]["tolerance"]
    table = {(t["kind"], t["orders"]): t for t in found["tolerances"]}
    bound = 2 * 49_999 * true_sum(abs(x)) * Fraction(1, 2**24)
    assert bound <= table["rigorous", "any"]["atol"] <= bound * 1.1
    assert table["rigorous", "any"]["share"] == 0
    assert table["rigorous", "shallow"]["share"] > 0.5
    assert table["empirical", "shallow"]["share"] > 0.99
    assert abs(x.sum() - x[::-1].copy().sum()) <= table["empirical", "shallow"]["atol"]


def test_gpu_times_come_from_doctors_trials(tmp_path):
    trials = [
        {"kernel": name, "dtype": "f32", "conditions": {}, "count": 2**28, "ns_per_element": ns}
        for name, ns in [("fixed", 0.001), ("exact", 0.005), ("cub-gpu-to-gpu", 0.0001)]
    ]
    path = tmp_path / "doctor.json"
    card = {"name": "Made-up card", "trials": trials}
    path.write_text(json.dumps({"schema": 1, "machine": {}, "gpu": card}))
    entry = advised(NORMAL, "--target", "gpu", "--same-across", "grid", "--timings", path)
    assert entry["results"][0]["strategy"] == "fixed"
    assert "Made-up card" in " ".join(said(entry["advice"]).values())


def test_a_relaxation_names_all_that_keeps_exact_out():
    demands = ("--target", "gpu", "--same-across", "shuffle", "--strategy", "fixed")
    text = run("advise", NORMAL, "--round-to", "bf16", *demands, *UNTIMED, status=1).stdout
    assert "Leave out --round-to, with no --strategy" in " ".join(text.split())


def test_two_threads_are_not_said_to_race():
    entry = advised(
        NORMAL, "--strategy", "threads-atomic", "--at", "threads=2", "--same-across", "run"
    )
    words = " ".join(said(entry["advice"]).values())
    assert "change with threads" in words
    assert "threads and run" not in words


def test_the_answer_is_no_when_each_column_needs_another_strategy():
    # Left to right, b loses its ones. Sorted, a loses its one.
    table = "a,b\n1e16,1e16\n-1e16,1\n1,1\n"
    demands = ["--max-ulp", 0.5, "--at", "shuffle=0", *strategies("naive", "sorted")]
    done = document("advise", "-", *demands, stdin=table, status=1)
    assert [each["advice"]["recommended"] for each in done["inputs"]] == ["naive", "sorted"]
    assert done["advice"]["recommended"] is None


@pytest.mark.parametrize(
    ("scale", "options"),
    [(1, "--round-to f16"), (1, "--round-to f16 --op mean"), (1e-3, "--round-to f16"), (1e-3, "")],
)
def test_a_tolerance_counts_the_results_rounding_and_the_drops_that_it_catches(
    tmp_path, scale, options
):
    rng = np.random.default_rng(5)
    x = (rng.random(20_000) if scale == 1 else rng.standard_normal(20_000) / 7).astype("f2")
    entry = advised(saved(tmp_path, x), *options.split(), *strategies("exact"), *UNTIMED)
    result = "f16" if options else "f32"
    total = x.sum(dtype="f8")
    divisor = x.size if "mean" in options else 1
    good, *dropped = (np.append(total, total - x.astype("f8")) / divisor).astype(
        f"f{2 if options else 4}"
    )
    assert len(entry["advice"]["tolerance"]["tolerances"]) == 4
    for t in entry["advice"]["tolerance"]["tolerances"]:
        assert t["atol"] >= spacing(Fraction(total) / divisor, result)
        caught = np.mean(abs(np.float64(dropped) - float(good)) > t["atol"])
        assert caught - 0.02 <= t["share"] <= caught
        assert scale != 1 or t["share"] == 0


def test_bf16_results_catch_no_drop_among_many_small_terms():
    asked = ("gen:uniform,n=50000", "--dtype", "bf16", "--round-to", "bf16", *strategies("exact"))
    for t in advised(*asked, *UNTIMED)["advice"]["tolerance"]["tolerances"]:
        assert (t["atol"] >= 128, t["share"]) == (True, 0)


@pytest.mark.parametrize("length", [10, 66, 69, 120])
def test_with_many_tensors_the_answer_comes_first_and_no_title_is_broken(tmp_path, length):
    np.savez(tmp_path / "m.npz", **{f"{i:0{length}}": np.ones((3, 4), "f4") for i in range(104)})
    text = run("advise", tmp_path / "m.npz", *strategies("fixed", "exact"), *UNTIMED).stdout
    assert text.splitlines()[3] == "Use exact."
    titles, first = text[text.index("Each tensor alone") :].splitlines()[1:3]
    assert titles.endswith("worst ulps")
    assert first.startswith("0" * min(length, 100))


def test_only_the_trials_that_were_made_are_claimed():
    entry = advised(NORMAL, *strategies("simd"), "--at", "shuffle=0", *UNTIMED)
    trials = candidate(entry, "simd:unroll=4")["worst"]["trials"]
    assert said(entry["advice"])["accuracy"].endswith(f" in {trials} trials.")


def test_an_infinity_in_one_slice_is_not_why_times_do_not_count(tmp_path):
    entry = advised(saved(tmp_path, np.array([[1, np.inf], [2, 3]], "f4")), "--axis", 1)
    assert said(entry["advice"])["speed"].startswith("So few values")


def test_advice_for_mixed_tensors_hides_neither_a_type_nor_a_nan(tmp_path):
    np.savez(tmp_path / "m.npz", a=np.ones(3, "f2"), b=np.array([1, np.nan]))
    text = run("advise", tmp_path / "m.npz", *strategies("fixed"), *UNTIMED).stdout
    assert "holds NaNs" in text
    assert ["fixed", "f32/f64"] in [line.split()[:2] for line in text.splitlines()]
