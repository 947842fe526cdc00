"""`check` as a classifier, on functions whose cause is known.

Run as a script with a number of seeds, it prints the table in docs/probe-and-check.md.
"""

import itertools
import sys
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from torch import nn

import sumscope
from sumscope.testing import assert_invariant


def loop(x):
    return np.cumsum(x, axis=-1)[..., -1]


def in_pieces(x, count):
    return loop(np.array([loop(piece) for piece in np.array_split(x.ravel(), count)]))


class Database:
    """Like DuckDB, it has a pool of its own, and gives each worker a share of a sum."""

    def __init__(self, threads=3):
        self.set_threads(threads)

    def set_threads(self, count):
        self.count, self.pool = count, ThreadPoolExecutor(count)

    def sum(self, x):
        return loop(np.array(list(self.pool.map(loop, np.array_split(x.ravel(), self.count)))))


class LanguageModel(nn.Module):
    def __init__(self, dtype=torch.float32, sharpness=8):
        super().__init__()
        self.embed = nn.Embedding(300, 128)
        self.block = nn.TransformerEncoderLayer(128, 4, 1024, batch_first=True)
        self.head = nn.Linear(128, 300)
        self.sharpness = sharpness
        self.to(dtype).eval()

    @torch.no_grad()
    def forward(self, tokens, leak=0.0):
        hidden = self.block(self.embed(tokens))[:, -1]
        hidden = hidden + leak * hidden.mean(0)
        return (self.sharpness * self.head(hidden)).float().softmax(-1)


def reordered(x):
    """The sum of each row, which is added backwards if it is alone."""
    return loop(x if len(x) > 1 else x[..., ::-1])


def by_offset(x):
    return in_pieces(x, 1 + x.ctypes.data % 32 // x.itemsize)


def split_product(t, weights):
    """As a GPU's kernels do, it splits the inner axis further for a small batch."""
    parts = 4 if len(t) < 4 else 1
    pairs = zip(t.chunk(parts, -1), weights.chunk(parts), strict=True)
    return sum(a @ b for a, b in pairs)


def cases(seed):
    """(the right verdict, name, factor, f, x[, set_threads])"""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    x = random.standard_normal((6, int(random.integers(500, 3000))), np.float32)
    t, wide, half = torch.tensor(x), x * np.float64(1.1), x.astype(ml_dtypes.bfloat16)
    long = torch.randn(int(random.integers(200_000, 400_000)))
    tokens, rows = torch.randint(300, (6, 8)), torch.randn(6, 512)
    square = random.integers(-9, 9, (200, 200)).astype(float)
    model, model16 = LanguageModel(), LanguageModel(torch.bfloat16, 2)
    weights, embed = torch.randn(512, 64) / 8, torch.randn(300, 512)
    weights16, embed16 = weights.bfloat16(), embed.bfloat16()
    threads, calls, db = torch.get_num_threads, itertools.count(), Database()

    def numpy_model(ids):
        logits = reordered(embed.numpy()[ids[:, 0], None] * weights.numpy().T * np.float32(4))
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def jax_model(ids, dtype=jnp.float32):
        hidden = jnp.asarray(embed.numpy(), dtype)[ids[:, 0]]
        return jax.nn.softmax(4 * jnp.float32(halves(hidden)))

    def halves(v):
        w = weights.numpy().astype(v.dtype)
        return v @ w if len(v) > 1 else v[:, :256] @ w[:256] + v[:, 256:] @ w[256:]

    def narrow_inside(v):
        return halves(np.tanh(v).astype(np.float16)).astype(np.float32) / np.float32(3)

    def by_thread(v):
        return sum(piece.sum() for piece in v.chunk(50 * threads()))

    def autocast(v):
        with torch.autocast("cpu"):
            return split_product(v, weights).float()

    def same_twice(v):
        return loop(v) * (1 + (next(calls) == 9))

    def beside_torch(v):
        return db.sum((v * 2).numpy())

    for name, factor, f, data, *setter in [
        ("loop", "run", loop, x),
        ("loop", "offset", loop, x),
        ("loop", "layout", loop, wide),
        ("loop", "batch", loop, half),
        ("fixed", "layout", lambda v: sumscope.sum(v, "fixed", -1), x),
        ("relu", "offset", torch.relu, t),
        ("argmax", "layout", lambda v: v.argmax(-1), t),
        ("embedding", "batch", model.embed, tokens),
        ("doubling", "threads", lambda v: v * 2, long),
        ("exact product", "threads", lambda v: v @ v, square),
        ("exact database", "threads", db.sum, square, db.set_threads),
    ]:
        yield "same", name, factor, f, data, *setter
    for name, factor, f, data, *setter in [
        ("shuffled", "run", lambda v: loop(random.permutation(v.ravel())), x),
        ("shuffled float", "run", lambda v: float(loop(random.permutation(abs(v).ravel()))), x),
        ("shuffled torch", "run", lambda v: v[random.permutation(len(v))].sum().item(), long.abs()),
        ("peeled", "offset", by_offset, x),
        ("peeled f64", "offset", by_offset, wide),
        ("peeled float", "offset", lambda v: float(by_offset(v)) / 3, abs(x)),
        ("np.sum", "layout", lambda v: v.sum(-1), x),
        ("np.sum f64", "layout", lambda v: v.sum(-1), wide),
        ("np.var list", "layout", lambda v: v.var(-1).tolist(), x),
        ("cast inside", "layout", lambda v: v.astype("f4").sum(-1).astype(float) / 3, wide),
        ("torch.sum", "layout", lambda v: v.sum(-1), t),
        ("torch.sum", "threads", torch.sum, long),
        ("item", "threads", lambda v: v.sum().item(), long),
        ("positive item", "threads", lambda v: by_thread(v).item(), long.abs()),
        ("scaled item", "threads", lambda v: by_thread(v.square()).item() / 7, long),
        ("f64 to item", "threads", lambda v: by_thread(v.float()).item() / 7, long.double().exp()),
        ("bf16 item", "threads", lambda v: v.sum().item(), long.bfloat16()),
        ("database", "threads", db.sum, x, db.set_threads),
        ("reordered", "batch", reordered, x),
        ("Linear", "batch", nn.Linear(512, 300), rows),
        ("autocast", "batch", autocast, rows),
        ("language model", "batch", model, tokens),
        ("bf16 language model", "batch", model16, tokens),
        ("tokens", "batch", lambda v: split_product(embed[v[:, 0]], weights).softmax(-1), tokens),
        (
            "bf16 tokens",
            "batch",
            lambda v: split_product(embed16[v[:, 0]], weights16).float().softmax(-1),
            tokens,
        ),
        ("JAX tokens", "batch", jax_model, jnp.asarray(tokens)),
        ("bf16 JAX tokens", "batch", partial(jax_model, dtype=jnp.bfloat16), jnp.asarray(tokens)),
        ("f16 inside", "batch", narrow_inside, rows.numpy()),
        ("NumPy tokens", "batch", numpy_model, tokens.numpy()),
    ]:
        yield "rounding", name, factor, f, data, *setter
    for name, factor, f, data, *setter in [
        ("dropout", "run", nn.Dropout(0.1), t),
        ("dropout in a model", "run", LanguageModel().train(), tokens),
        ("lost update", "run", lambda v: float(v.ravel()[random.integers(99) :].sum()), abs(x)),
        ("rare race", "offset", same_twice, x),
        ("head dropped", "offset", lambda v: float(v[0, v.ctypes.data % 32 // 4 :].sum()), x),
        ("strides ignored", "layout", lambda v: v.ravel("K")[:99].sum(), x),
        ("tail dropped", "threads", lambda v: v[: len(v) - 9 * threads()].sum().item(), long),
        ("count", "threads", lambda v: float((v > 0).sum() + threads()), long),
        ("mean of means", "threads", lambda v: in_pieces(v, threads()) / threads(), x),
        ("BatchNorm", "batch", nn.BatchNorm1d(512), rows),
        ("centred", "batch", lambda v: v - v.mean(0), half),
        (
            "f32 when alone",
            "batch",
            lambda v: loop(v if len(v) > 1 else np.float64(np.float32(v))),
            wide,
        ),
        ("softmax on axis 0", "batch", lambda v: (v @ weights).softmax(0), rows),
        ("1% leak", "batch", partial(model, leak=0.01), tokens),
        ("bf16 leak", "batch", partial(model16, leak=0.5), tokens),
        (
            "NumPy leak",
            "batch",
            lambda v: numpy_model(v) * 0.9 + numpy_model(v[:1]) * 0.1,
            tokens.numpy(),
        ),
        ("centred integers", "batch", lambda v: v - v.mean(0), tokens.numpy()),
    ]:
        yield "beyond", name, factor, f, data, *setter
    for name, factor, f, data in [
        ("database", "threads", db.sum, x),
        ("database beside PyTorch", "threads", beside_torch, long),
        ("new pool each call", "threads", lambda v: Database().sum(v), x),
        ("np.sum", "threads", np.sum, x),
        ("small torch.sum", "threads", torch.sum, t),
        ("stored table", "offset", lambda _: db.sum(x), x),
        ("stored table", "layout", lambda _: db.sum(x), tokens),
        ("no batch", "batch", np.sum, x),
    ]:
        yield "not tried", name, factor, f, data


def outcomes(seed):
    for truth, name, factor, f, x, *setter in cases(seed):
        report = sumscope.check(
            f, x, factor, threads=(1, 2, 3), set_threads=next(iter(setter), None)
        )
        cause = "run" if name == "rare race" else factor
        found = report[cause]
        size = {True: "rounding", False: "beyond", None: "undecided"}[found.rounding_sized]
        verdict = "not tried" if found.skipped else size if found.changed else "same"
        if set(report.changed_by) - {cause}:
            outcome = "wrong"
        elif verdict == truth:
            outcome = "right"
        elif verdict in ("undecided", "not tried"):
            outcome = "undecided"
        else:
            # Two orders may round alike, and a library's orders depend on the processor.
            outcome = "unchanged" if (truth, verdict) == ("rounding", "same") else "wrong"
        yield truth, outcome, f"seed {seed}, {name}: {report}"


def test_no_verdict_is_wrong_and_few_are_undecided():
    found = list(outcomes(0))
    assert not [text for _, outcome, text in found if outcome == "wrong"]
    counts = Counter(outcome for _, outcome, _ in found)
    assert counts["undecided"] < len(found) / 10
    assert counts["unchanged"] < len(found) / 10


X = np.random.default_rng(1).standard_normal((6, 5000), np.float32)


def test_a_pool_that_was_not_set_passes_no_assertion():
    db = Database()
    report = sumscope.check(db.sum, X)
    assert not report["threads"].tried
    assert "not tried: threads" in str(report).splitlines()[0]
    assert "were set" not in str(report)
    for across in ("threads", None):
        with pytest.raises(AssertionError, match=r"(?s)threads could not be tried.*set_threads"):
            assert_invariant(db.sum, X, across)
    with pytest.raises(AssertionError, match="change with threads\n"):
        assert_invariant(db.sum, X, set_threads=db.set_threads)
    assert db.count == 8
    assert_invariant(db.sum, X.round(), "threads", set_threads=db.set_threads)


def test_a_thread_that_works_for_something_else_is_not_taken_for_a_pool():
    done = threading.Event()

    def work():
        while not done.wait(0.001):
            np.sort(X)

    other = threading.Thread(target=work)
    other.start()
    try:
        assert sumscope.check(loop, X, "threads")["threads"].skipped
        assert_invariant(loop, X)
    finally:
        done.set()
        other.join()


@pytest.mark.parametrize(("runs", "rate"), [(2, "95"), (8, "34.9"), (300, "1")])
def test_the_rate_of_a_race_that_could_be_missed(runs, rate):
    assert (1 - float(rate) / 100) ** (runs - 1) == pytest.approx(0.05, abs=0.001)
    assert f"up to {rate}% of calls" in str(sumscope.check(loop, X, "run", runs=runs))


def test_a_race_that_needs_many_threads_is_a_race():
    calls = itertools.count()
    report = sumscope.check(
        lambda v: loop(v) + (torch.get_num_threads() == 77) * next(calls), X, threads=(1, 77)
    )
    assert (report.changed_by, report["run"].changed) == (["run"], ("a repeat with threads 77",))


def test_a_softmax_magnifies_the_rounding_of_large_logits():
    torch.manual_seed(0)
    # Logits near 500, whose differences are small.
    embed, head = torch.randn(50, 512) + 1, torch.randn(512, 300) / 16 + 1

    def next_token(tokens):
        return split_product(embed[tokens], head).softmax(-1)

    tokens = torch.arange(6)
    batch = sumscope.check(next_token, tokens, "batch")["batch"]
    assert batch.max_error > 100 * 2.0**-23 * next_token(tokens).max()
    assert batch.rounding_sized
    on_numpy = sumscope.check(lambda v: next_token(torch.tensor(v)), tokens.numpy(), "batch")
    assert on_numpy.rounding_sized


def test_an_undecided_size_is_neither_rounding_nor_beyond_it():
    def f(tokens):
        return np.float32(tokens + 1) * np.float32(1.001 if len(tokens) == 1 else 1)

    report = sumscope.check(f, np.arange(6), "batch")
    assert (report["batch"].rounding_sized, report.rounding_sized) == (None, False)
    with pytest.raises(AssertionError, match="undecided"):
        assert_invariant(f, np.arange(6), allow_rounding=True)


if __name__ == "__main__":
    table = defaultdict(Counter)
    for seed in range(*map(int, sys.argv[1:])):
        for truth, outcome, text in outcomes(seed):
            table[truth][outcome] += 1
            if outcome in ("wrong", "undecided"):
                print(outcome, text)
    for truth, counts in table.items():
        print(truth, counts.total(), dict(counts))
