#!/usr/bin/env python3
"""How often `explain` is right, wrong and undecided about values whose cause is known.

    scripts/explain_rates.py FIRST_SEED END_SEED

Needs the Python package, PyTorch, JAX and pandas. Prints each wrong verdict, and then a table.
"""

import argparse
import importlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import sumscope

torch, jax, pandas = map(importlib.import_module, ["torch", "jax", "pandas"])

Array = Any
Outcome = Literal["right", "wrong", "undecided"]

LIBRARY = "a library"
LOOP = "a plain loop"
FORMULA = "a one-pass variance, or Kahan's loop on an infinity"
UNMODELLED = "an order with no model"
BUG = "a bug"
UNRELATED = "other data"
SMALL_BUG = "a bug within rounding"

# Accurate orders agree on about half of all inputs, so it takes many to tell them apart.
INPUTS = {LIBRARY: (1, 8, 32), LOOP: (1, 8), UNMODELLED: (1, 8)}


@dataclass(frozen=True)
class Source:
    name: str
    truth: str
    compute: Callable[[Array], Any]
    answer: str = ""  # the strategy that must match, the cause, or words of the right hint
    op: Literal["sum", "mean", "var"] = "sum"
    change: Callable[[Array], Array] = lambda x: x  # makes the data from a sample


def loop(x: Array) -> Any:
    total = x.dtype.type(0)
    for term in x:
        total += term
    return total


def kahan(x: Array) -> Any:
    total = lost = x.dtype.type(0)
    for term in x:
        larger = total + (term - lost)
        total, lost = larger, (larger - total) - (term - lost)
    return total


def one_pass(x: Any) -> Any:
    return (x * x).mean() - x.mean() ** 2


def rolling_variance(x: Array) -> Any:
    return pandas.Series(x).rolling(x.size).var(ddof=0).iloc[-1]


def far_from_zero(x: Array) -> Array:
    return x + x.std() * x.dtype.type(300 if x.itemsize == 4 else 1e6)


def halves(x: Array) -> Array:
    return (x / np.abs(x).max()).astype(np.float16)


def by_jax(op: str) -> Callable[[Array], Any]:
    def compute(x: Array) -> Any:
        with jax.enable_x64(True):
            return np.asarray(getattr(jax.numpy, op)(x))[()]

    return compute


def by_torch(f: Callable[[Any], Any]) -> Callable[[Array], Any]:
    return lambda x: f(torch.from_numpy(x)).numpy()[()]


def as_matrix(x: Array) -> Array:
    """Large enough for the model of JAX to be confirmed."""
    return np.resize(x, (max(x.size // 70, 60), 70))


SOURCES = [
    Source("np.sum", LIBRARY, np.sum, "numpy"),
    Source("np.mean", LIBRARY, np.mean, "numpy", "mean"),
    Source("np.var", LIBRARY, np.var, "numpy", "var"),
    Source("torch.sum", LIBRARY, by_torch(torch.sum), "torch"),
    Source("torch.mean", LIBRARY, by_torch(torch.mean), "torch", "mean"),
    Source("jnp.sum", LIBRARY, by_jax("sum"), "jax"),
    Source("jnp.mean of a matrix", LIBRARY, by_jax("mean"), "jax", "mean", as_matrix),
    Source("pandas' sum", LIBRARY, lambda x: pandas.Series(x).sum(), "numpy"),
    Source("a loop", LOOP, loop, "naive"),
    Source("a loop in f16", LOOP, loop, "naive", change=halves),
    Source("np.mean over axis 0", LOOP, lambda x: np.stack([x, x], 1).mean(0)[0], "naive", "mean"),
    Source("one pass in NumPy", FORMULA, one_pass, "one_pass_variance", "var", far_from_zero),
    Source(
        "one pass in PyTorch",
        FORMULA,
        by_torch(one_pass),
        "one_pass_variance",
        "var",
        far_from_zero,
    ),
    Source("Kahan", FORMULA, kahan, "compensated_loop", change=lambda x: np.insert(x, 9, np.inf)),
    Source("a loop from the end", UNMODELLED, lambda x: loop(x[::-1]), "plain_loop"),
    Source("the same in f16", UNMODELLED, lambda x: loop(x[::-1]), "plain_loop", change=halves),
    Source("torch.var", UNMODELLED, by_torch(lambda x: x.var(correction=0)), "accurate_sum", "var"),
    Source(
        "pandas' rolling variance",
        UNMODELLED,
        rolling_variance,
        "accurate_sum",
        "var",
        lambda x: far_from_zero(x.astype(float)),
    ),
    Source("np.einsum", UNMODELLED, lambda x: np.einsum("i->", x)),
    Source("BLAS", UNMODELLED, lambda x: x @ np.ones_like(x)),
    Source("seven pieces", UNMODELLED, lambda x: sum(map(np.sum, np.array_split(x, 7)))),
    Source("the last dropped", BUG, lambda x: x[:-1].sum(), "the last value"),
    Source("one dropped", BUG, lambda x: np.delete(x, 77).sum(), "index 77,"),
    Source("one added twice", BUG, lambda x: x.sum() + x[77]),
    Source("a tail dropped", BUG, lambda x: x[: (x.size - 2) // 32 * 32].sum()),
    Source("a mean over n - 1", BUG, lambda x: x.sum() / (x.size - 1), op="mean"),
    Source("another ddof", BUG, lambda x: x.var(ddof=1), "ddof=1", "var"),
    Source("data in f16", BUG, lambda x: x.astype("f2").astype(x.dtype).sum(), "--convert f16"),
    Source("another sample", UNRELATED, lambda x: np.resize(x[::2], x.size).sum()),
]


def sample(random: np.random.Generator, kind: int, size: int) -> Array:
    if kind == 0:
        return random.standard_normal(size)
    if kind == 1:
        return random.random(size)
    if kind == 2:
        return random.lognormal(0, 1.5, size) * random.choice([-1, 1, 1], size)
    return np.round(random.normal(20, 5, size), 2)  # such as prices or readings


def beyond_rounding(source: Source, x: Array, value: Any) -> bool:
    """Whether it errs by over √n ulps of Σ|x|, as a loop with random errors all but never does."""
    terms = x.astype(float)
    terms = (terms - terms.mean()) ** 2 if source.op == "var" else terms
    scale = 1 if source.op == "sum" else x.size
    limit = math.sqrt(x.size) * float(np.finfo(x.dtype).eps) * math.fsum(np.abs(terms))
    return abs(float(value) * scale - math.fsum(terms)) > limit


def judge(source: Source, report: sumscope.Explanation) -> Outcome:
    orders = report.to_dict()["explanations"][0]["orders"]
    matched = report.verdict in ("library", "order")
    most = 2 * orders["matched"] > orders["tried"]
    sure = report.cause is not None or (matched and (report.chance or 0) < 0.05 and not most)
    if source.truth in (LIBRARY, LOOP):
        if source.answer not in [match.strategy.partition(":")[0] for match in report.matches]:
            return "wrong"
        causes: list[str | None] = ["plain_loop"] if source.truth == LOOP else [None]
        # JAX compensates.
        causes += ["accurate_sum"] * (source.answer == "jax")
        return "undecided" if not sure else "right" if report.cause in causes else "wrong"
    if sure:
        return "right" if report.cause == source.answer else "wrong"
    if matched:
        return "undecided"
    rounding = report.verdict == "rounding_size"
    if source.truth == UNMODELLED:
        return "right" if rounding or "adds in 16 bits" in str(report) else "wrong"
    if source.truth == FORMULA:
        return "undecided" if rounding or "one-pass" in str(report) else "wrong"
    return "undecided" if rounding else "right"


def hints_in(source: Source, report: sumscope.Explanation) -> Iterator[Outcome]:
    for finding in report.to_dict()["explanations"][0]["findings"]:
        if finding["topic"] == "slip":
            yield "right" if source.answer and source.answer in finding["text"] else "wrong"


def trials(seed: int, most_inputs: int = 32) -> Iterator[tuple[str, int, Outcome, str]]:
    """The truth, the count of inputs, the outcome and the case. A hint has the truth `hint`."""
    for index, source in enumerate(SOURCES):
        random = np.random.default_rng([seed, index])
        kind, dtype = int(random.integers(4)), random.choice(["f4", "f4", "f8"])
        size = round(10 ** random.uniform(2.3, 3.8))
        counts = [count for count in INPUTS.get(source.truth, (1,)) if count <= most_inputs]
        data = [source.change(sample(random, kind, size).astype(dtype)) for _ in range(counts[-1])]
        with np.errstate(all="ignore"):
            values = [source.compute(x) for x in data]
        for count in counts:
            arrays = {f"x{i}": x for i, x in enumerate(data[:count])}
            printed = {name: str(value) for name, value in zip(arrays, values, strict=False)}
            report = sumscope.explain(arrays, printed, op=source.op)
            truth = source.truth
            if truth == BUG and not beyond_rounding(source, data[0], values[0]):
                truth = SMALL_BUG
            case = f"seed {seed}, {source.name}, {size} {data[0].dtype} of kind {kind}\n{report}"
            yield truth, count, judge(source, report), case
            for outcome in hints_in(source, report) if count == 1 else ():
                yield "hint", count, outcome, case


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure explain on values whose cause is known.")
    parser.add_argument("seeds", type=int, nargs=2)
    parser.add_argument("--undecided", action="store_true", help="print those verdicts too")
    options = parser.parse_args()
    table: dict[tuple[str, int], Counter[Outcome]] = defaultdict(Counter)
    for seed in range(*options.seeds):
        for truth, count, outcome, case in trials(seed):
            table[truth, count][outcome] += 1
            if outcome == "wrong" or (options.undecided and outcome == "undecided"):
                print(f"{outcome}: {truth}, {count} inputs, {case}\n", flush=True)
    print("| Truth | Inputs | Verdicts | Right | Wrong | Undecided |")
    for (truth, count), found in sorted(table.items()):
        cells = [truth, count, found.total(), found["right"], found["wrong"], found["undecided"]]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
