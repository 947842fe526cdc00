"""Prints the tables of a times.json in Markdown. Usage: tables.py FILE"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Trial = dict[str, Any]


def table(
    trials: list[Trial],
    heading: str,
    label: Callable[[Trial], str],
    peer: str,
    kernels: list[str],
    types: tuple[str, ...] = ("bf16", "f32", "f64"),
) -> str:
    """For each type, the peer's time in microseconds, and each kernel's time over it."""
    micros = {
        (label(t), t["dtype"], t["kernel"]): t["ns_per_element"] * t["count"] / 1e3
        for t in trials
        if "accumulate" not in t
    }
    head = [heading]
    for dtype in types:
        head += [f"{dtype}: `{peer}`, µs", *(f"`{kernel}`" for kernel in kernels)]
    rows = [head, ["---"] * len(head)]
    for name in dict.fromkeys(map(label, trials)):
        rows.append([name])
        for dtype in types:
            base = micros.get((name, dtype, peer))
            times = [micros.get((name, dtype, kernel)) for kernel in kernels]
            rows[-1].append(f"{base:.1f}" if base else "")
            rows[-1] += [f"{time / base:.2f}" if time and base else "" for time in times]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def tables(trials: list[Trial]) -> list[str]:
    def size(trial: Trial) -> str:
        return f"2^{trial['count'].bit_length() - 1}"

    def width(trial: Trial) -> str:
        return f"{trial['shape'][1]:,}"

    def keys(trial: Trial) -> str:
        return f"{trial['shape'][0]:,} by {width(trial)}; {trial['keys']}"

    whole = [t for t in trials if "shape" not in t]
    rows, columns = ([t for t in trials if t.get("axis") == axis] for axis in (1, 0))
    keyed = [t for t in trials if "keys" in t]
    cures = ["fixed", "exact"]
    common = ["gpu-atomic", "gpu-block-atomic", "gpu-two-pass", "gpu-single-pass", "gpu-kahan"]
    return [
        table(whole, "Elements", size, "cub", cures),
        table(whole, "Elements", size, "cub", ["torch.sum", *common], ("f32",)),
        table(rows, "Row length", width, "torch.sum", cures),
        table(rows, "Row length", width, "torch.sum", ["cub-segmented"], ("f32", "f64")),
        table(columns, "Columns", width, "torch.sum", cures),
        table(keyed, "Terms; keys", keys, "atomic-keyed", ["exact-keyed", "torch.index_add_"]),
    ]


if __name__ == "__main__":
    card = json.loads(Path(sys.argv[1]).read_text())["gpu"]
    print(f"{card['name']}, PyTorch {card['torch']}. A kernel's time is over its peer's.\n")
    print(*tables(card["trials"]), sep="\n", end="")
