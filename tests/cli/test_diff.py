import gzip
import math
from fractions import Fraction

import numpy as np
import pytest
from harness import document, run, saved


def weights(seed, dtype=np.float32):
    random = np.random.default_rng(seed)
    return {
        "fc1.weight": random.normal(size=(64, 32)).astype(dtype),
        "fc2.weight": random.uniform(size=(10, 64)).astype(dtype),
        "fc1.bias": np.zeros(64, dtype),
        "step": np.array(3),
    }


def nudged(x, every=7):
    y = x.copy()
    y.flat[::every] = np.nextafter(y.flat[::every], x.dtype.type(np.inf))
    return y


def noisy(x, size, seed=9):
    return (x + size * np.random.default_rng(seed).normal(size=x.shape)).astype(x.dtype)


def store(path, arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(arrays, dict):
        np.savez(path.with_suffix(".npz"), **arrays)
        return path.with_suffix(".npz")
    return saved(path.parent, arrays, path.name + ".npy")


def judged(a, b, verdict, *options):
    status = int(verdict != "identical")
    report = document("diff", a, b, *options, status=status)
    assert report["verdict"] == verdict, report["evidence"]
    assert run("diff", a, b, *options, status=status).stdout.startswith(verdict + ": ")
    assert verdict == "identical" or report["try_next"]
    return report


@pytest.fixture
def compare(tmp_path):
    return lambda a, b, *rest: judged(store(tmp_path / "a", a), store(tmp_path / "b", b), *rest)


def tensor(report, name):
    return next(t for t in report["tensors"] if t["name"] == name)


def words(report):
    return " ".join([report["headline"], *report["evidence"], *report["try_next"]])


def test_layout_and_file_names_do_not_matter(compare):
    x = weights(1)["fc1.weight"]
    assert compare(x, x.astype(">f4", order="F"), "identical")["count"] == x.size
    compare(x, {"only": x}, "identical")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_distances_agree_with_whole_number_arithmetic(tmp_path, dtype):
    bits = 8 * np.dtype(dtype).itemsize
    random = np.random.default_rng(bits)
    a = random.integers(0, 256, 1500 * bits // 8, np.uint8).view(dtype).reshape(30, 50)
    b = np.where(random.random(a.shape) < 0.5, a, a[::-1])
    report = document("diff", store(tmp_path / "a", a), store(tmp_path / "b", b), status=1)
    (found,) = report["tensors"]
    codes_a, codes_b = (x.view(f"u{bits // 8}").ravel() for x in (a, b))
    finite = (np.isfinite(a) & np.isfinite(b)).ravel()

    def rank(code):
        return int(code) if int(code) < 2 ** (bits - 1) else 2 ** (bits - 1) - int(code)

    changed = np.flatnonzero(codes_a != codes_b)
    ulps = [abs(rank(codes_a[i]) - rank(codes_b[i])) for i in changed if finite[i]]
    assert (found["differing"], found["share"]) == (len(changed), len(changed) / a.size)
    assert found["first"]["coordinates"] == list(divmod(changed[0], 50))
    assert found["max_ulps"] == max(ulps)
    assert found["ulp_histogram"] == np.bincount([u.bit_length() for u in ulps]).tolist()
    x, y = (np.array([Fraction(v) for v in z.ravel()[finite].tolist()]) for z in (a, b))
    exact = sum((x - y) ** 2) / max(sum(x**2), sum(y**2))
    assert found["relative"] == pytest.approx(math.sqrt(exact), rel=1e-12)


def test_correlation_survives_a_large_mean(compare):
    random = np.random.default_rng(2)
    x, y = random.normal(size=(2, 5000))
    report = compare(1e9 + x, 1e9 + x + y, "inconclusive")
    assert report["tensors"][0]["correlation"] == pytest.approx(np.corrcoef(x, x + y)[0, 1])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_three_sizes(compare, dtype):
    a = weights(1, dtype)
    w = a["fc1.weight"]
    report = compare(a, a | {"fc1.weight": nudged(w)}, "rounding-sized")
    assert "caused by" not in words(report)
    assert "Without the starting weights" in words(report)
    assert tensor(report, "fc2.weight")["status"] == "identical"
    compare(a, a | {"fc1.weight": noisy(w, 0.01)}, "inconclusive")
    compare(a, weights(2, dtype), "unrelated")


def test_frozen_tensors_do_not_hide_a_small_one(compare):
    frozen = {"body": np.full(100000, 1000, np.float32)}
    head = weights(1)["fc2.weight"]
    compare(frozen | {"head": head}, frozen | {"head": noisy(head, 1e-4)}, "inconclusive")
    compare(frozen | {"head": head}, frozen | {"head": weights(2)["fc2.weight"]}, "unrelated")


def test_one_wrong_element_is_not_rounding(compare):
    a = np.ones(4_000_000, np.float32)
    b = a.copy()
    b[-1] = 1.002
    assert compare(a, b, "inconclusive")["tensors"][0]["first"]["index"] == a.size - 1


def test_noise_in_a_zero_bias_is_not_another_seed(compare):
    a = weights(1)
    b = a | {"fc1.weight": nudged(a["fc1.weight"]), "fc1.bias": noisy(a["fc1.bias"], 1e-9, 1)}
    a["fc1.bias"] = noisy(a["fc1.bias"], 1e-9, 2)
    assert tensor(compare(a, b, "rounding-sized"), "fc1.bias")["size"] == "negligible"


def test_a_lone_outlier_is_named_and_not_blamed_on_the_data(compare):
    a = {name: weights(seed)["fc1.weight"] for seed, name in enumerate(["u", "v", "w", "bias"])}
    b = {name: nudged(x) for name, x in a.items()} | {"bias": noisy(a["bias"], 0.01)}
    report = compare(a, b, "inconclusive")
    assert report["headline"].endswith("every tensor but 'bias'.")
    assert "--ignore" in report["try_next"][0]
    assert "loader" not in words(report)
    compare(a, b, "rounding-sized", "--ignore", "bias")


def test_it_says_where_the_differing_tensors_lie(compare):
    w = weights(1)["fc2.weight"]
    a = {f"encoder.layer.{i}.{part}": w for i in (3, 30) for part in ("query.w", "key.w")}
    b = a | {name: nudged(w) for name in a if ".3." in name}
    assert (
        "Only tensors in 'encoder.layer.3' differ." in compare(a, b, "rounding-sized")["evidence"]
    )
    b["encoder.layer.30.key.w"] = nudged(w)
    assert "Only tensors" not in words(compare(a, b, "rounding-sized"))


def test_a_step_counter_does_not_make_a_gap_look_small(compare):
    w = weights(1)["fc2.weight"]
    counters = {f"step{i}": np.float32(1e6) for i in range(4)}
    report = compare(counters | {"w": w}, counters | {"w": noisy(w, 0.01)}, "inconclusive")
    assert report["relative"] == tensor(report, "w")["relative"]
    assert tensor(report, "w")["size"] == "larger"


def test_rearranged_values_are_not_another_seed(compare):
    w = weights(1)["fc1.weight"][:32]
    assert "same values" in compare(w, w.T, "inconclusive")["headline"]
    swapped = compare({"a": w[0], "b": w[1]}, {"a": w[1], "b": w[0]}, "inconclusive")
    assert "same values" in swapped["headline"]


def test_zeros_nans_and_infinities(compare):
    x = np.array([0, 1, np.nan, np.inf], np.float32)
    assert "NaN" in words(compare(x, x, "identical"))
    y = x.copy()
    y[0], y[2] = -0.0, -y[2]
    report = compare(x, y, "rounding-sized")
    assert (report["differing"], report["max_ulps"], report["nan_payloads"]) == (2, 0, 1)
    assert compare(x, x[[0, 2, 2, 1]], "inconclusive")["non_finite"] == 2


def test_other_types(compare):
    big = np.array([5, 2**62], np.int64)
    first = compare(big, big + np.arange(2), "inconclusive")["tensors"][0]["first"]
    assert (first["a"], first["b"]) == (str(2**62), str(2**62 + 1))
    compare(*(np.random.default_rng(s).permutation(500) for s in (1, 2)), "unrelated")
    assert compare(np.array(["ab", "cd"]), np.array(["ab", "xy"]), "inconclusive")["differing"] == 1
    z = np.ones(6, np.float32)
    report = compare(z.view("c8"), nudged(z, 1).view("c8"), "rounding-sized")
    assert (report["differing"], report["max_ulps"]) == (3, 1)
    a = weights(1)
    compare(a, a | {"fc1.weight": nudged(a["fc1.weight"]), "step": np.array(4)}, "inconclusive")


def test_structure(compare):
    a = weights(1)
    b = {
        "fc1.weight": a["fc1.weight"].T,
        "fc2.weight": a["fc2.weight"].astype("f2"),
        "x": a["step"],
    }
    report = compare(a, b | {"step": a["step"]}, "structural")
    statuses = ["only-in-a", "reshaped", "retyped", "identical", "only-in-b"]
    assert [t["status"] for t in report["tensors"]] == statuses
    assert 1e-4 < tensor(report, "fc2.weight")["relative"] < 1e-3
    assert "'module.'" in words(compare(a, {f"module.{k}": a[k] for k in a}, "structural"))
    compare(a, a | {"extra": a["step"]}, "identical", "--ignore", "ex*")


def test_what_cannot_be_read_is_not_called_identical(tmp_path, compare):
    compare(*({"x": np.ones(2), "o": np.array([{"k": k}])} for k in (1, 2)), "inconclusive")
    judged(tmp_path / "a.npz", tmp_path / "a.npz", "identical")


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ("x,y\n1.0,2\n3,4\n", "x,y\r\n1.00,2\r\n3,4\r\n", "identical"),
        ("id,y\ncat,2\ndog,4\n", "id,y\ncat,2\nowl,4\n", "inconclusive"),
        ("0.1\n0.30000001\n", "0.1\n0.30000004\n", "rounding-sized"),
        ("0.1\n", "1.000000000000000056e-01\n", "identical"),
        ("1.0\n", "1.00000000000000000001\n", "inconclusive"),
        ("id,token\n1, the\n2,a\n", "id,token\n1,the\n2,a\n", "inconclusive"),
        ('n,code\n1,"if x:\n  a\n  b"\n', 'n,code\n1,"if x:\n  a\nb"\n', "inconclusive"),
        ("n\tu\tv\n1\tthe cat\tsat\n", "n\tu\tv\n1\tthe\tcat sat\n", "inconclusive"),
        ("id,y\ncat,007\n", "id,y\ncat,7\n", "inconclusive"),
        ("lr: 1\n  wd: 2\nn: 4\n", "lr: 1\nwd: 2\nn: 4\n", "inconclusive"),
        ("1.5 # one\n2\n", "1.5 # two\n2\n", "inconclusive"),
        ("1.5\n# one\n2\n", "1.5\n# two\n2\n", "inconclusive"),
        ("# seed 1\nx y\n1 2\n", "# seed 2\nx y\n1 2\n", "inconclusive"),
        ("85713690.98\n", "85713790.98\n", "inconclusive"),
        ("85713690.98\n", "85713690.99\n", "rounding-sized"),
        ("1000000.0\n0.1\n", "1000000.1\n0.9\n", "inconclusive"),
        ("name,x\nsum,1000000.0\nacc,0.1\n", "name,x\nsum,1000000.1\nacc,0.9\n", "inconclusive"),
        ("85713690\n", "85713691\n", "inconclusive"),
        ("t,x\n1767000000.25,1.5\n", "t,x\n1767000003.75,1.5\n", "inconclusive"),
        ("0.3\n", "0.30000000000000004\n", "rounding-sized"),
        ("0.30000001192092896\n", "0.30000004172325134\n", "rounding-sized"),
        ("0.30000001234567891\n", "0.30000004567891234\n", "inconclusive"),
        (
            "go\nloss 1000000.0, acc 0.1; ok\nend\n",
            "go\nloss 1000000.1, acc 0.9; ok\nend\n",
            "inconclusive",
        ),
        ("started\nall well\n", "started\nall ill\n", "inconclusive"),
    ],
)
def test_text(tmp_path, a, b, verdict):
    (tmp_path / "a.txt").write_bytes(a.encode())
    (tmp_path / "b.txt").write_bytes(b.encode())
    judged(tmp_path / "a.txt", tmp_path / "b.txt", verdict)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1798722397.5, 1798722407.25),
        (1798722397.001, 1798722397.002),
        (1798722397001.5, 1798722397002.5),
        (12345678.0, 12345679.0),
    ],
)
@pytest.mark.parametrize("rows", [1, 40])
def test_a_clock_or_a_count_is_not_offered_as_rounding(tmp_path, compare, a, b, rows):
    for name, value in [("a.csv", a), ("b.csv", b)]:
        (tmp_path / name).write_text("loss,t\n" + f"2.5,{value}\n" * rows + "2.4,0.5\n")
    table = judged(tmp_path / "a.csv", tmp_path / "b.csv", "inconclusive")
    stored = compare(*(weights(1) | {"t": np.array(t)} for t in (a, b)), "inconclusive")
    for report in (table, stored):
        assert "times or counts" in report["headline"]
        assert "rounding" not in " ".join(report["evidence"])
        assert "leave out 't' with --ignore" in report["try_next"][0]


def test_bad_input(tmp_path):
    good = store(tmp_path / "a", weights(1))
    (tmp_path / "cut.npz").write_bytes(good.read_bytes()[:500])
    (tmp_path / "empty").mkdir()
    assert "cannot open" in run("diff", good, tmp_path / "none", status=2).stderr
    assert "truncated" in run("diff", good, tmp_path / "cut.npz", status=2).stderr
    assert "no tensor matches" in run("diff", good, good, "--select", "nope", status=2).stderr
    assert "nothing" in run("diff", good, good, "--ignore", "*", status=2).stderr
    assert "nothing" in run("diff", tmp_path / "empty", tmp_path / "empty", status=2).stderr


def growing_runs(tmp_path, name_a, name_b):
    for step in range(12):
        w = noisy(weights(1)["fc1.weight"], 0.01 * step, 3)
        other = w if step < 2 else nudged(w) if step == 2 else noisy(w, 10.0 ** (step - 10))
        store(tmp_path / "a" / name_a.format(step), {"w": w})
        store(tmp_path / "b" / name_b.format(step), {"w": other})
    return tmp_path / "a", tmp_path / "b"


@pytest.mark.parametrize(
    "names",
    [
        ("step{}", "step{}"),
        ("one_{}", "two_{:03}"),
        ("checkpoint-{}/model", "checkpoint-{}/model"),
        ("v0/saved/e{}", "v0/saved/e{}"),
    ],
)
def test_folders_are_judged_by_the_first_step_that_differs(tmp_path, names):
    a, b = growing_runs(tmp_path, *names)
    store(a / "best", weights(1))
    store(b / "best", weights(2))
    report = judged(a, b, "rounding-sized")
    assert report["first_step"] == 2
    assert [s["a"].removesuffix(".npz") for s in report["steps"]] == [
        *(names[0].format(i).removesuffix("/model") for i in range(12)),
        "best",
    ]
    gaps = [s["relative"] for s in report["steps"][3:12]]
    assert gaps == sorted(gaps)


def test_folders_with_logs_and_missing_steps(tmp_path):
    for side in "ab":
        for name in ["checkpoint-1/model", "checkpoint-1/optimizer", "init"]:
            store(tmp_path / side / name, weights(1))
        (tmp_path / side / "train.log").write_text(f"run {side}\n")
    a, b = tmp_path / "a", tmp_path / "b"
    report = judged(a, b, "identical")
    assert [s["a"] for s in report["steps"]] == ["init.npz", "checkpoint-1"]
    assert "train.log" in words(report)
    store(b / "checkpoint-2/model", weights(1))
    assert judged(a, b, "structural")["steps_only_in_b"] == ["checkpoint-2"]
    store(b / "checkpoint-1/optimizer", weights(2))
    assert tensor(judged(a, b, "unrelated"), "optimizer.npz:fc1.weight")["status"] == "differs"


def folders_with(tmp_path, names_a, names_b):
    for side, names in [("a", names_a), ("b", names_b)]:
        for name in names.split():
            store(tmp_path / side / name, np.ones(3))
    return tmp_path / "a", tmp_path / "b"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("epoch2-loss0.31 epoch3-loss0.22", "epoch2-loss0.22 epoch3-loss0.31"),
        ("w.9-0.5 w.10-1e-05", "w.9-0.4 w.10-0.5"),
        ("step9_acc80 step10_acc70", "step9_acc70 step10_acc80"),
        ("m_9_1700000001 m_10_1700000002", "m_9_1700000002 m_10_1700000003"),
        ("2025-01-31_10-00-00 2025-01-31_10-05-00", "2025-02-01_09-00-00 2025-02-01_09-05-00"),
        ("run1_9_gpu0 run1_10_gpu0", "run2_9_gpu0 run2_10_gpu0"),
        ("epoch1_step5 epoch2_step0", "epoch1_step5 epoch2_step0"),
        ("run1/step1 run1/step2", "run2/step1 run2/step2"),
    ],
)
def test_other_numbers_in_a_name_are_not_its_step(tmp_path, a, b):
    steps = judged(*folders_with(tmp_path, a, b), "identical")["steps"]
    for side, names in [("a", a), ("b", b)]:
        assert [s[side].removesuffix(".npy") for s in steps] == names.split()


@pytest.mark.parametrize(
    ("a", "b", "alone"),
    [
        ("step1", "step2", ("step1", "step2")),
        ("m0 m1 m100", "m0 m2 m100", ("m1", "m2")),
        ("step0 step1-loss0.5", "step0 step2-loss0.5", ("step1-loss0.5", "step2-loss0.5")),
        ("loss0.2 loss0.3", "loss0.3 loss0.4", ("loss0.2", "loss0.4")),
    ],
)
def test_different_steps_stay_unpaired(tmp_path, a, b, alone):
    report = judged(*folders_with(tmp_path, a, b), "structural")
    assert all(s["a"] == s["b"] for s in report["steps"])
    assert report["steps_only_in_a"] + report["steps_only_in_b"] == [f"{n}.npy" for n in alone]


def test_the_files_of_one_step_are_judged_together(tmp_path):
    a, b = growing_runs(tmp_path, "resnet50_{}", "resnet50_{}")
    for seed, side in enumerate([a, b]):
        for step in (1, 2, 100):
            store(side / f"ema_{step}", weights(seed if step == 100 else 5))
    report = judged(a, b, "rounding-sized")
    assert report["steps"][report["first_step"]]["a"] == "ema_2.npz + resnet50_2.npz"
    assert "distance moved since" in words(report)
    assert "Without the starting weights" not in words(report)


@pytest.mark.parametrize("stem", ["ck-", ""])
def test_a_ranks_file_belongs_to_its_folders_step(tmp_path, stem):
    files = ["model", "rng_state_0", "rng_state_1"]
    names = " ".join(f"{stem}{step}/{file}" for step in (0, 1) for file in files)
    steps = judged(*folders_with(tmp_path, names, names), "identical")["steps"]
    assert [(s["a"], s["tensors"]) for s in steps] == [(f"{stem}0", 3), (f"{stem}1", 3)]


@pytest.mark.parametrize("name", ["m.pt", "m.npz", "m.safetensors", "pytorch_model.bin"])
def test_equally_damaged_checkpoints_are_an_error(tmp_path, name):
    whole = store(tmp_path / "whole", weights(1)).read_bytes()
    a, b = folders_with(tmp_path, "step0", "step0")
    for damaged in (b"", whole[:2], whole[:500], bytes(500)):
        for side in (a, b):
            (side / name).write_bytes(damaged)
        assert name in run("diff", a, b, status=2).stderr


def test_a_format_without_a_reader_is_compared_as_bytes(tmp_path):
    a, b = folders_with(tmp_path, "step0", "step0")
    for side in (a, b):
        (side / "m.pt").write_bytes(gzip.compress(bytes(range(50)), mtime=0))
    assert "only the bytes" in " ".join(judged(a, b, "identical")["notes"])


def test_every_file_of_a_folder_counts_but_for_logs(tmp_path):
    a, b = folders_with(tmp_path, "epoch1-loss0.3/w", "epoch1-loss0.4/w")
    for side in (a, b):
        (next(side.iterdir()) / "config.json").write_text("{}")
        (side / "predictions.csv").write_text("id,p\ncat,0.25\n")
        (side / "train.log").write_text("the same")
    report = judged(a, b, "identical")
    assert (report["headline"], len(report["steps"])) == ("Every bit is the same.", 1)
    (a / "events.out.tfevents.1.host").write_text("x")
    (b / "train.log").write_text("another")
    assert "logs that differ" in judged(a, b, "identical")["headline"]
    for text, verdict in [("cat,0.25000003", "rounding-sized"), ("dog,0.25", "inconclusive")]:
        (b / "predictions.csv").write_text(f"id,p\n{text}\n")
        report = judged(a, b, verdict)
        assert report["steps"][report["first_step"]]["a"] == "predictions.csv"
        judged(a, b, verdict, "--ignore", "config.json")
        judged(a, b, "identical", "--ignore", "*.csv")
    (b / "predictions.csv").unlink()
    assert judged(a, b, "structural")["steps_only_in_a"] == ["predictions.csv"]


def test_links_to_folders_count(tmp_path):
    a, b = folders_with(tmp_path, "step0/w step1/w", "step0/w step1/w")
    for side in (a, b):
        (side / "latest").symlink_to(side / "step1")
        (side / "around").symlink_to("..")
        (side / "scratch").symlink_to(store(tmp_path / f"{side.name}_far/x", np.ones(2)).parent)
    assert len(judged(a, b, "identical")["steps"]) == 3
    store(tmp_path / "b_far/x", np.zeros(2))
    judged(a, b, "inconclusive")
    (b / "latest").unlink()
    (b / "latest").symlink_to("step0")
    (link,) = judged(a, b, "inconclusive", "--ignore", "scratch/*")["values"]
    assert link == {"name": "latest", "a": "a link to step1", "b": "a link to step0"}


def test_words_count_in_a_pipe_and_against_arrays(tmp_path):
    (tmp_path / "a.csv").write_text("id,y\ncat,2\ndog,4\n")
    run("diff", tmp_path / "a.csv", "-", stdin="id,y\ncat,2\ndog,4\n")
    run("diff", tmp_path / "a.csv", "-", stdin="id,y\ncat,2\nowl,4\n", status=1)
    arrays = store(tmp_path / "b", {"y": np.array([2.0, 4])})
    judged(tmp_path / "a.csv", arrays, "inconclusive")
    judged(tmp_path / "a.csv", arrays, "identical", "--select", "y")


def test_leaving_out_a_column_leaves_the_other_cells_in(tmp_path):
    def table(name, rows):
        (tmp_path / name).write_text("time\tid\tx\ty\n" + rows.replace(" ", "\t"))
        return tmp_path / name

    a = table("a.tsv", "10:01 cat 1.5 9007199254740993\n10:02 dog  2\n10:03 owl 3.5 2\n")
    b = table("b.tsv", "11:01 cat 1.5 9007199254740993\n11:02 dog  2\n11:03 owl 3.5 2\n")
    judged(a, b, "inconclusive")
    judged(a, b, "identical", "--ignore", "time")
    b = table("b.tsv", "11:01 cat 1.5 9007199254740992\n11:02 dog 3.5 2\n11:03 bat  2\n")
    judged(a, b, "inconclusive", "--ignore", "time", "--ignore", "x", "--ignore", "y")
    judged(a, b, "inconclusive", "--select", "id")
    judged(a, b, "inconclusive", "--select", "x")
    judged(a, b, "inconclusive", "--select", "y")


def network(seed, size):
    """Two layers, or a move of them."""
    shapes = {"w1": (64, 32), "w2": (32, 64), "w3": (32, 32), "b1": 64, "b2": 32, "b3": 32}
    random = np.random.default_rng(seed)
    return {k: (size * random.normal(size=shape)).astype(np.float32) for k, shape in shapes.items()}


START = network(0, 0.05)


def moved(move, times=1):
    return {k: START[k] + np.float32(times) * move[k] for k in START}


def in_last_bits(arrays):
    return {k: nudged(x, 50) for k, x in arrays.items()}


def two_runs(tmp_path, first, second, names=("step0", "step1", "step2")):
    for side, steps in [("a", first), ("b", second)]:
        for name, arrays in zip(names, [START, *steps], strict=False):
            store(tmp_path / side / name, arrays)
    return tmp_path / "a", tmp_path / "b"


@pytest.mark.parametrize(
    ("names", "counts_steps"),
    [
        (("step0", "step1"), True),
        (("init", "iter_1"), True),
        (("checkpoint-7/model", "checkpoint-8/model"), True),
        (("epoch2_step7", "epoch2_step8"), True),
        (("epoch0", "epoch1"), False),
        (("init", "epoch0"), False),
        (("epoch1_step0", "epoch2_step1"), False),
        (("ckpt_0", "ckpt_1"), False),
        (("step0", "step500"), False),
    ],
)
def test_a_large_gap_cannot_grow_in_one_step_but_can_in_an_epoch(tmp_path, names, counts_steps):
    a, b = two_runs(tmp_path, [moved(network(1, 0.008))], [moved(network(2, 0.008))], names)
    report = judged(a, b, "unrelated" if counts_steps else "inconclusive")
    assert report["relative"] > 0.13
    assert report["headline"].startswith("One step after identical weights") == counts_steps
    assert ("last-bit" in words(report)) != counts_steps


def test_numbers_that_may_count_epochs_are_said_to_be_taken_for_steps(tmp_path):
    runs = [moved(network(1, 1e-3))], [moved(network(2, 1e-3))]
    assert "If they count epochs" in words(
        judged(*two_runs(tmp_path / "bare", *runs, ("m0", "m1")), "unrelated")
    )
    judged(*two_runs(tmp_path / "named", *runs, ("epoch0", "epoch1")), "inconclusive")


@pytest.mark.parametrize(("size", "times"), [(0.01, 2), (1e-3, 1.01), (3e-8, 0.5)])
def test_another_rate_is_measured(tmp_path, size, times):
    move = network(1, size)
    report = judged(*two_runs(tmp_path, [moved(move)], [moved(move, times)]), "beyond-rounding")
    assert float(report["headline"].split(" times")[0].split()[-1]) == pytest.approx(times, 0.01)
    assert "learning rate" in report["try_next"][0]


@pytest.mark.parametrize("name", ["w2", "b2"])
@pytest.mark.parametrize("wrong", [network(2, 1e-3), network(2, 0)], ids=["other", "frozen"])
def test_one_tensor_that_took_another_step_is_named(tmp_path, name, wrong):
    move = network(1, 1e-3)
    runs = two_runs(tmp_path, [moved(move)], [moved(move | {name: wrong[name]})])
    assert f"moved '{name}' too differently" in judged(*runs, "beyond-rounding")["headline"]


def test_a_small_share_of_one_step_is_not_put_down_to_growth(tmp_path):
    first = moved(network(1, 1e-3))
    second = {k: noisy(x, 2e-5) for k, x in first.items()}
    report = judged(*two_runs(tmp_path, [first], [second]), "inconclusive")
    assert "16-bit" in words(report)
    assert "grow" not in words(report)


@pytest.mark.parametrize("size", [0.1, 10])
@pytest.mark.parametrize("state", ["w1", "b1"])
def test_nor_is_a_gap_in_a_step_that_moved_no_weight(tmp_path, state, size):
    first = START | {"state": network(1, 1)[state]}
    second = first | {"state": noisy(first["state"], size)}
    report = document("diff", *two_runs(tmp_path, [first], [second]), status=1)
    assert "One step after identical weights" in words(report)
    assert "last-bit" not in words(report)
    assert "Save " not in words(report)
    assert "same batches" in report["try_next"][0]


@pytest.mark.parametrize(("rest", "named"), [(0.15, False), (0.01, True)])
def test_a_tensor_is_named_only_if_it_stands_apart(tmp_path, rest, named):
    first = moved(network(1, 1e-3))
    second = {k: noisy(x, 1e-3 * (0.23 if k == "w2" else rest)) for k, x in first.items()}
    report = judged(*two_runs(tmp_path, [first], [second]), "beyond-rounding")
    assert ("'w2'" in words(report)) == named
    assert ("same batches" in words(report)) != named


def test_a_tensor_just_over_its_limit_is_no_outlier(compare):
    second = {k: noisy(x, 7e-6 if k == "w2" else 5e-6) for k, x in START.items()}
    assert "'w2'" not in compare(START, second, "inconclusive")["headline"]


@pytest.mark.parametrize("size", [1e-9, 1e-5])
def test_a_bias_that_one_run_left_at_zero_is_not_noise(compare, size):
    frozen = START | {"b2": np.zeros(32, np.float32)}
    report = compare(in_last_bits(START) | {"b2": network(1, size)["b2"]}, frozen, "inconclusive")
    assert "left 'b2' at zero" in report["headline"]
    assert "Rounding does that" not in words(report)


@pytest.mark.parametrize("times", [0, 0.5])
def test_a_lone_bias_under_warm_up_is_not_put_down_to_autocast(tmp_path, times):
    move = network(1, 1e-7)
    for side, bias in [("a", move["b2"]), ("b", np.float32(times) * move["b2"])]:
        store(tmp_path / side / "step0", START | {"b2": np.zeros(32, np.float32)})
        store(tmp_path / side / "step1", moved(move) | {"b2": noisy(bias, times * 1e-6)})
    report = judged(tmp_path / "a", tmp_path / "b", "inconclusive")
    assert "'b2' apart" in report["try_next"][0]
    assert "autocast" not in words(report)


def test_a_bias_that_only_weight_decay_moves_is_not_blamed(tmp_path):
    first = moved(network(1, 1e-3)) | {"b2": START["b2"]}
    decayed = {k: x * np.float32(1 - 2e-5) for k, x in first.items()}
    assert "'b2'" not in words(judged(*two_runs(tmp_path, [first], [decayed]), "inconclusive"))


def test_slight_noise_in_a_bias_is_set_aside_but_not_in_a_matrix(tmp_path, compare):
    first = moved(network(1, 1e-3))
    second = in_last_bits(first) | {"b2": noisy(first["b2"], 1e-5)}
    assert tensor(compare(first, second, "rounding-sized"), "b2")["size"] == "negligible"
    assert "'b2'" in words(judged(*two_runs(tmp_path, [first], [second]), "rounding-sized"))
    compare(first, first | {"b2": second["b2"]}, "inconclusive")
    compare(first, second | {"w2": noisy(first["w2"], 1e-5)}, "inconclusive")
    compare(first, second | {"b2": noisy(first["b2"], 1e-3)}, "inconclusive")


@pytest.mark.parametrize(("spread", "verdict"), [(0, "rounding-sized"), (1e-6, "inconclusive")])
def test_a_whole_step_of_noise_is_told_from_a_bug_by_the_next_step(tmp_path, spread, verdict):
    first = [moved(network(1, 1e-3), times) for times in (1, 2)]
    second = [in_last_bits(step) | {"b2": noisy(step["b2"], 1e-3)} for step in first]
    report = judged(*two_runs(tmp_path, first[:1], second[:1]), "inconclusive")
    assert "first few steps" in words(report)
    second[1] = {k: noisy(x, spread) for k, x in second[1].items()}
    report = judged(*two_runs(tmp_path, first, second), verdict)
    assert report["steps"][report["first_step"]]["verdict"] == verdict


def test_a_whole_step_can_be_of_rounding_size_in_16_bits(tmp_path, compare):
    start, a, b = (
        {k: x.astype(np.float16) for k, x in moved(network(seed, size)).items()}
        for seed, size in [(0, 0), (1, 1e-6), (2, 1e-6)]
    )
    assert "Without the starting weights" in words(compare(a, b, "inconclusive"))
    for side, end in [("a", a), ("b", b)]:
        store(tmp_path / side / "step0", start)
        store(tmp_path / side / "step1", end)
    judged(tmp_path / "a", tmp_path / "b", "unrelated")


def test_16_bit_weights_that_have_not_moved_show_no_cause(tmp_path):
    start = {k: x.astype(np.float16) for k, x in START.items()}
    for side, end in [("a", start), ("b", start | {"b1": nudged(start["b1"], 64)})]:
        store(tmp_path / side / "step0", start)
        store(tmp_path / side / "step1", end)
    assert "wider type" in words(judged(tmp_path / "a", tmp_path / "b", "inconclusive"))


def test_steps_of_a_few_ulps(tmp_path):
    first = moved(network(1, 2e-8))
    noise = first | {"b2": moved(network(2, 2e-8))["b2"]}
    judged(*two_runs(tmp_path / "noise", [first], [noise]), "inconclusive")
    first = moved(network(1, 1e-6))
    other_data = {k: noisy(x, 5e-8) for k, x in first.items()}
    judged(*two_runs(tmp_path / "data", [first], [other_data]), "inconclusive")
    # At a higher rate, more elements move at all.
    move = network(1, 1e-8)
    a, b = ({k: x * (abs(x) > least) for k, x in move.items()} for least in (1.5e-8, 1e-8))
    judged(*two_runs(tmp_path / "rate", [moved(a)], [moved(b)]), "beyond-rounding")


@pytest.mark.parametrize(
    ("last_row", "verdict"),
    [("c,2.25,7", "rounding-sized"), ("X,2.25,7", "inconclusive")],
)
def test_words_count_beside_numbers_that_differ_by_rounding(tmp_path, last_row, verdict):
    (tmp_path / "a.csv").write_text("k,v,w\na,0.30000000000000004,1\nb,1.5,2\nc,2.25,7\n")
    (tmp_path / "b.csv").write_text(f"k,v,w\na,0.3,1\nb,1.5,2\n{last_row}\n")
    report = document("diff", "a.csv", "b.csv", cwd=tmp_path, status=1)
    assert report["verdict"] == verdict
    assert (verdict == "inconclusive") == ("line 4" in [v["name"] for v in report["values"]])
