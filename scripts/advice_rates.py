#!/usr/bin/env python3
"""Measures the verdicts of analyze, advise and sweep against replays in NumPy and PyTorch.

    pip install . torch ml_dtypes
    scripts/advice_rates.py [FIRST_SEED [END_SEED]]

Prints the table of docs/advise.md and each wrong verdict, and exits 1 if there is one.
"""

import math
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import ml_dtypes
import numpy as np
import torch

import sumscope

Array = Any
Order = Callable[[Array], Array]  # sums the last axis in its own type
Verdict = tuple[str, bool | None, str]  # its kind; right, wrong or undecided; the evidence

TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
DROPS = 200
understated: list[float] = []


def generated(rng: np.random.Generator) -> Iterator[tuple[str, Array]]:
    def shape() -> tuple[int, int]:
        return int(rng.choice([3, 16, 50])), int(rng.choice([5, 96, 768]))

    yield "normal", rng.standard_normal(shape())
    yield "uniform", rng.random(shape())
    yield "constant", np.full(shape(), rng.random())
    yield "heavy tails", rng.standard_t(2, shape())
    yield "shifted", 1 + rng.standard_normal(shape()) / 100
    yield "integers", rng.integers(0, 9, shape()).astype(float)
    x = rng.standard_normal(shape())
    yield "sorted", np.sort(x, axis=None).reshape(x.shape)
    yield "cancelling", np.hstack([x, rng.standard_normal(x.shape) / 1000 - x])


def trained(seed: int) -> Iterator[tuple[str, Array]]:
    """Tensors from the twentieth step of a small transformer that learns to shift its tokens."""
    torch.manual_seed(seed)
    embed, head = torch.nn.Embedding(50, 64), torch.nn.Linear(64, 50)
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, dropout=0, batch_first=True)
    adam = torch.optim.Adam(torch.nn.ModuleList([embed, layer, head]).parameters(), 3e-3)
    for _ in range(20):
        tokens = torch.randint(50, (16, 24))
        hidden = layer(embed(tokens))
        logits = head(hidden).flatten(0, 1)
        targets = (tokens.flatten() + 1) % 50
        losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        adam.zero_grad()
        losses.mean().backward()
        adam.step()
    tensors: dict[str, Any] = {
        "weights": layer.linear1.weight,
        "gradients": layer.self_attn.in_proj_weight.grad,
        "normalised": hidden.flatten(0, 1),
        "relu": layer.linear1(hidden).relu().flatten(0, 1),
        "softmax": logits.softmax(-1),
        "losses": losses.view(16, 24),
    }
    for name, tensor in tensors.items():
        yield "torch " + name, tensor.detach().double().numpy()


def true_sum(x: Array) -> Fraction:
    terms, total = x.astype(float).ravel().tolist(), Fraction(0)
    while part := math.fsum(terms):
        terms.append(-part)
        total += Fraction(part)
    return total


def spacing(x: Fraction, name: str) -> Fraction:
    info = ml_dtypes.finfo(TYPES[name])
    exponent = abs(x.numerator).bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    return Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))


def nearest(x: Fraction, name: str) -> Fraction:
    return round(x / spacing(x, name)) * spacing(x, name)


def chain(x: Array) -> Array:
    return np.cumsum(x, axis=-1, dtype=x.dtype)[..., -1]


def tree(x: Array, leaf: int) -> Array:
    def grouped(y: Array, size: int) -> Array:
        y = np.concatenate([y, np.zeros((*y.shape[:-1], -y.shape[-1] % size), y.dtype)], -1)
        return chain(y.reshape(*y.shape[:-1], -1, size))

    x = grouped(x, leaf)
    while x.shape[-1] > 1:
        x = grouped(x, 2)
    return x[..., 0]


def in_pieces(x: Array, pieces: int, add: Order = chain) -> Array:
    parts = [part for part in np.array_split(x, pieces, axis=-1) if part.size]
    return chain(np.stack([np.asarray(add(part), x.dtype) for part in parts], -1))


def orders_of(kind: str, rng: np.random.Generator) -> list[Order]:
    shallow: list[Order] = [
        *(partial(tree, leaf=leaf) for leaf in (2, *rng.integers(3, 27, 3))),
        lambda x: np.ascontiguousarray(x).sum(-1),
        lambda x: torch.from_numpy(x.copy()).sum(-1).numpy(),
    ]
    loops = [partial(in_pieces, pieces=pieces) for pieces in (1, 2, *rng.integers(3, 65, 2))]
    return shallow if kind == "shallow" else [*shallow, *loops]


@dataclass
class Case:
    x: Array
    dtype: str
    op: Any
    axis: int | None
    round_to: str | None
    rng: np.random.Generator

    @property
    def accumulator(self) -> str:
        return "f64" if self.dtype == "f64" else "f32"

    @property
    def options(self) -> dict[str, Any]:
        return {"op": self.op, "axis": self.axis, "round_to": self.round_to}

    @cached_property
    def rows(self) -> Array:
        return self.x.reshape(1, -1) if self.axis is None else np.moveaxis(self.x, self.axis, -1)

    @cached_property
    def divisor(self) -> int:
        return int(self.rows.shape[1]) if self.op == "mean" else 1

    @cached_property
    def truths(self) -> list[Fraction]:
        return [true_sum(row) / self.divisor for row in self.rows]

    def finish(self, sums: Array) -> Array:
        result = TYPES[self.round_to or self.accumulator]
        return np.asarray(sums / sums.dtype.type(self.divisor)).astype(result).astype(float)

    def pick(self, choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]


def tolerances(case: Case) -> Iterator[Verdict]:
    advice = sumscope.advise(case.x, strategies="exact", backend="model", **case.options)
    offered = advice.to_dict()["inputs"][0]["advice"]["tolerance"]["tolerances"]
    rows = case.rows.astype(TYPES[case.accumulator])
    # A result that is out of range has no tolerance, and needs none.
    if np.isfinite(case.finish(chain(rows))).all():
        for kind in ("rigorous", "empirical"):
            for _ in range(2 - sum(t["kind"] == kind for t in offered)):
                yield f"the {kind} tolerance passes every order", None, "none was offered"
    for t in offered:
        orders = orders_of(t["orders"], case.rng)
        layouts = [rows, rows[:, ::-1], *(case.rng.permuted(rows, axis=1) for _ in range(3))]
        if t["kind"] == "rigorous":
            layouts.append(np.sort(rows))
        results = np.array([case.finish(add(x)) for x in layouts for add in orders])
        gap = np.ptp(results, axis=0).max()
        yield f"the {t['kind']} tolerance passes every order", gap <= t["atol"], f"{gap} {t}"

        caught, escaped = 0, 0
        for _ in range(DROPS):
            row, column = (case.rng.integers(size) for size in rows.shape)
            faulty = case.finish(case.pick(orders)(np.delete(rows[row], column)[None]))[0]
            fails = not abs(faulty - case.pick(results)[row]) <= t["atol"]
            caught += fails
            escaped += not fails and abs(rows[row, column]) > t["catches_above"]
        share = t["share"]
        # Chance would give so few less than once in 10,000 trials.
        luck = sum(
            math.comb(DROPS, k) * share**k * (1 - share) ** (DROPS - k) for k in range(caught + 1)
        )
        understated.append(caught / DROPS - share)
        evidence = f"caught {caught / DROPS}, and {escaped} large ones escaped: {t}"
        yield "it catches the drops that it says", luck > 1e-4 and escaped == 0, evidence


def on_ranks(reduce: Any, shards: list[Array]) -> list[float]:
    """What each rank gets, where each sees only its own shard and what the others send."""
    sent: list[bytes] = []

    def send(part: bytes) -> list[bytes]:
        sent.append(part)
        return [part]

    for shard in shards:
        reduce(shard, send)
    return [reduce(shard, lambda _: sent) for shard in shards]


def recommendation(case: Case) -> Iterator[Verdict]:
    demand = case.pick(["ranks", "batch", "shuffle", "offset"])
    # With only a few rivals, each strategy gets its turn to be the fastest.
    rivals = ["naive", "pairwise", "kahan:lanes=64", "threads-static", "threads-atomic", "fixed"]
    named = ["exact", *map(str, case.rng.choice(rivals, 2, replace=False))]
    advice = sumscope.advise(case.x, demand, strategies=named, **case.options)
    kind = f"the code has the same bits across `{demand}`"
    if advice.best is None or advice.code is None:
        yield kind, None, "nothing qualifies"
        return
    scope: dict[str, Any] = {}
    exec(advice.code, scope)
    reduce, rows = scope[f"reduce_{case.op}"], np.ascontiguousarray(case.rows)
    slice_number = case.rng.integers(len(rows))
    row = rows[slice_number]
    found = [np.ravel(advice.best.value)[slice_number]]
    for count in (1, 2, 3, 5, 8):
        if demand == "ranks":
            found += on_ranks(reduce, np.array_split(row, count))
        elif demand == "batch":
            batch = np.stack([*(case.pick(rows) for _ in range(count - 1)), row])
            found += [reduce(batch, axis=1)[-1], reduce(batch.T.copy(), axis=0)[-1]]
        elif demand == "shuffle":
            found.append(reduce(case.rng.permutation(row)))
        else:
            found.append(reduce(np.concatenate([np.zeros(count, row.dtype), row])[count:]))
    yield kind, len({float(each).hex() for each in found}) == 1, f"{advice.best.strategy} {found}"


def hexes(result: dict[str, Any]) -> list[float]:
    return [float.fromhex(each) for each in np.ravel(result["hex"])]


def diagnosis(case: Case) -> Iterator[Verdict]:
    entry = sumscope.analyze(case.x, backend="model", **case.options).to_dict()["inputs"][0]
    at = entry.get("slice", 0)
    truth, split = case.truths[at], entry["diagnosis"]["error_split"]
    said = " ".join(f["text"] for f in entry["diagnosis"]["findings"] if f["topic"] == "split")
    finite = [r for r in entry["results"] if np.isfinite(hexes(r)).all()]
    errors = {
        r["strategy"]: abs(Fraction(hexes(r)[at]) - truth)
        for r in entry["results"]
        if math.isfinite(hexes(r)[at])
    }
    if finite:
        largest = max(errors.values())
        right = split and errors[split["strategy"]] == largest
        told = split and (split["strategy"] in said or largest == errors["exact"])
        yield "the diagnosis names the largest error", right and told, f"{split} {said}"

    faults = []
    for r in finite:
        shown = r["compared"]
        gaps = [Fraction(v) - t for v, t in zip(hexes(r), case.truths, strict=True)]
        pairs = [(float(shown["error"]), gaps[at])]
        if truth:
            ulp = spacing(truth, entry["ulp_type"])
            pairs.append((shown["error_ulp"], gaps[at] / ulp))
            if shown["bound"] is not None:
                pairs.append(
                    (shown["bound_ulp"], max(Fraction(shown["bound"]), abs(gaps[at])) / ulp)
                )
        if (overall := shown.get("overall")) and any(case.truths):
            ratio = sum(g * g for g in gaps) / sum(t * t for t in case.truths)
            rounded = [nearest(t, r["round_to"]) - t for t in case.truths]
            share = Fraction(sum(a == b for a, b in zip(gaps, rounded, strict=True)), len(gaps))
            pairs += [(float(overall["relative_l2"]) ** 2, ratio)]
            pairs += [(float(overall["max_error"]), max(map(abs, gaps)))]
            pairs += [(overall["correctly_rounded"], share)]
        faults += [(r["strategy"], a, float(b)) for a, b in pairs if not math.isclose(a, b)]
    yield "the table's figures are for the same outputs, in one unit", not faults, f"{faults[:3]}"


def cause(case: Case) -> Iterator[Verdict]:
    named = ["exact", *case.pick([["naive"], ["allreduce-ring"], ["naive", "allreduce-ring"]])]
    entry = sumscope.analyze(case.x, named, **case.options).to_dict()["inputs"][0]
    at = entry.get("slice", 0)
    row, truth = case.rows[at], case.truths[at]
    result = case.round_to or case.accumulator
    parts = {"exact": (Fraction(0), nearest(truth, result) - truth)}
    for name, held, rounded in [
        ("naive", chain(row.astype(TYPES[case.accumulator])), result),
        ("allreduce-ring", in_pieces(row, 8), case.round_to or case.dtype),
    ]:
        if name in named and math.isfinite(held):
            mean = Fraction(float(held)) / case.divisor
            parts[name] = (mean - truth, nearest(mean, rounded) - mean)
    if abs(truth) > float(ml_dtypes.finfo(TYPES[result]).max):
        return
    split = entry["diagnosis"]["error_split"]
    right = split and (
        abs(sum(blamed := parts[split["strategy"]])) == max(abs(sum(p)) for p in parts.values())
        and math.isclose(float(split["accumulation"]), blamed[0])
        and math.isclose(float(split["result_rounding"]), blamed[1])
    )
    yield "it splits that error into its true causes", right, f"{split} {parts}"


def planted(case: Case) -> Iterator[Verdict]:
    x = case.x.ravel().astype(TYPES[case.accumulator])
    fault = case.pick(["none", "stall", "overflow", "non_finite"])
    if fault == "stall":
        x = np.concatenate([[np.abs(x).max() * 8 / np.finfo(x.dtype).eps], np.abs(x), np.abs(x)])
        x = x.astype(TYPES[case.accumulator])
    elif fault == "overflow":
        x[:3] = np.finfo(x.dtype).max * np.array([0.7, 0.7, -0.7], x.dtype)
    elif fault == "non_finite":
        x[case.rng.integers(x.size)] = case.pick([np.nan, np.inf])
    entry = sumscope.analyze(x, ["naive", "exact"]).to_dict()["inputs"][0]
    said = {f["topic"] for f in entry["diagnosis"]["findings"]} & {
        "stall",
        "overflow",
        "non_finite",
    }
    if fault == "stall" and abs(Fraction(float(chain(x))) - true_sum(x)) <= np.spacing(x[0]):
        return  # too few terms to matter
    yield (
        "it names a planted stall, overflow or NaN, and no other",
        said == {fault} - {"none"},
        fault,
    )


def sweep(case: Case) -> Iterator[Verdict]:
    wide = case.rows.astype(TYPES[case.accumulator])
    counts = [1, 2, 3, 5, 8]

    def merged(count: int) -> Array:
        def total(row: Array) -> float:
            parts = map(sumscope.ExactAccumulator, np.array_split(row, count))
            whole = sum(parts, sumscope.ExactAccumulator())
            return float(whole.sum(case.accumulator))

        return np.array([total(row) for row in wide])

    def fixed(x: Array, threads: int = 1) -> Array:
        return sumscope.sum(x, "fixed", axis=1, threads=threads)

    programs: dict[tuple[str, str], Callable[[int], Array]] = {
        ("threads", "threads-static"): lambda count: in_pieces(wide, count),
        ("threads", "fixed"): lambda count: fixed(wide, count),
        ("ranks", "allreduce-ring"): lambda count: in_pieces(case.rows, count),
        ("ranks", "fixed"): lambda count: in_pieces(wide, count, fixed),
        ("ranks", "exact"): merged,
    }
    for (condition, name), program in programs.items():
        report = sumscope.sweep(case.x, {condition: counts}, name, axis=case.axis, timing_seconds=0)
        effect = report.to_dict()["inputs"][0]["summary"][0]["effects"][condition]
        moves = len({(program(count) + 0).tobytes() for count in counts}) > 1
        # No guarantee is no verdict on data whose shards happen to agree.
        right = (moves or None) if effect == "not_sharded" else moves == (effect == "moved")
        yield "`sweep` says what moves the bits", right, f"{name} {condition} {effect}"


def verdicts(seed: int) -> Iterator[Verdict]:
    rng = np.random.default_rng(seed)
    for name, x in [*generated(rng), *trained(seed)]:
        for dtype, kind in TYPES.items():
            op, axis = str(rng.choice(["sum", "sum", "mean"])), [None, None, 0, 1][rng.integers(4)]
            narrow = dtype if dtype in ("f16", "bf16") and rng.random() < 0.5 else None
            case = Case(x.astype(kind), dtype, op, axis, narrow, rng)
            for study in (tolerances, recommendation, diagnosis, cause, planted, sweep):
                for what, right, evidence in study(case):
                    about = f"seed {seed}, {name}, {dtype} {x.shape} {case.options}"
                    yield what, right, f"{about}: {evidence}"


def main() -> int:
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    end = int(sys.argv[2]) if len(sys.argv) > 2 else first + 1
    torch.set_num_threads(1)
    np.seterr(all="ignore")
    tally: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for seed in range(first, end):
        for what, right, evidence in verdicts(seed):
            tally[what][None if right is None else bool(right)] += 1
            if right is not None and not right:
                print(f"WRONG: {what}: {evidence}", flush=True)
    tally["all"] = sum(tally.values(), Counter())
    print("| Verdict | Cases | Right | Wrong | Undecided |\n| --- | ---: | ---: | ---: | ---: |")
    for what, counts in tally.items():
        shares = (
            f"{counts[k] / counts.total():.1%}" if counts[k] else "0" for k in (True, False, None)
        )
        print(f"| {what} | {counts.total()} | {' | '.join(shares)} |")
    cuts = statistics.quantiles(understated, n=20)
    print(f"Drops caught, less the share given: median {cuts[9]:.1%}, 95th centile {cuts[18]:.1%}")
    return 1 if tally["all"][False] else 0


if __name__ == "__main__":
    sys.exit(main())
