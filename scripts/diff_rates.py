"""Measures `diff` and `repeat` as classifiers, on pairs of trainings whose cause is known.

    python scripts/diff_rates.py build/release/bin/sumscope FIRST_SEED END_SEED [--held-out]

Each seed draws a recipe from training_pairs.py, which is trained once for each change. Every pair
is then shown to `diff` in several ways. docs/comparing-runs.md has the results.
"""

import argparse
import collections
import filecmp
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from training_pairs import SAVED_STEPS, Recipe, train

# For each cause: the changes that the rules were written with, and those held out.
CAUSES = {
    "rounding": (["order", "threads", "autocast"], ["order", "threads"]),
    "seed": (["initial seed", "batches", "dropout"], ["batches", "wrong labels", "input noise"]),
    "rate": (["rate"], ["rate"]),
    "bug": (
        ["gradient rows", "bias gradient", "bias gradient and order"],
        ["frozen layer", "flipped sign and order"],
    ),
}
# `beyond-rounding` names no cause, and `unrelated` points to a seed or the data.
RIGHT = {
    "same bits": {"identical"},
    "rounding": {"rounding-sized"},
    "autocast": {"rounding-sized"},
    "seed": {"unrelated", "beyond-rounding"},
    "rate": {"beyond-rounding"},
    "bug": {"beyond-rounding", "structural"},  # a frozen layer has no optimizer state
}
# The name that each saved step goes by. A view of one file is compared as a file.
VIEWS = {
    "every step": {step: f"step{step}.pt" for step in SAVED_STEPS},
    "every tenth step": {step: f"step{step}.pt" for step in (0, 10, 20)},
    "epochs": {0: "epoch0.pt", 20: "epoch1.pt"},
    "step 3 alone": {3: "model.pt"},
    "step 20 alone": {20: "model.pt"},
}
OUTCOMES = ("right", "wrong", "undecided", "caveat")


def ask(program: str, *words: object) -> dict[str, Any]:
    command = [program, str(words[0]), "--json", *map(str, words[1:])]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    return dict(json.loads(done.stdout))


def grade(report: dict[str, Any], cause: str) -> str:
    verdict = report["verdict"]
    if verdict in RIGHT[cause]:
        return "right"
    if verdict == "inconclusive":
        return "undecided"
    warned = any("Without the starting weights" in line for line in report["evidence"])
    return "caveat" if verdict == "rounding-sized" and warned else "wrong"


def shown(run: Path, names: dict[int, str], folder: Path) -> Path:
    folder.mkdir(parents=True)
    for step, name in names.items():
        (folder / name).symlink_to(run / f"step{step}.pt")
    return folder if len(names) > 1 else folder / name


def replayed(program: str, a: Path, b: Path, races: bool, folder: Path) -> dict[str, Any]:
    """`repeat` on a command that copies b on two threads: always, or only in the last run."""
    script = (
        'echo >> "$3"; from=$1; [ $OMP_NUM_THREADS = 2 ] && [ $(wc -l < "$3") -ge $4 ] && from=$2; '
        'cp "$from"/step[0-3].pt "$SUMSCOPE_RUN_FOLDER"'
    )
    options = ["--runs", 4, "--env", "OMP_NUM_THREADS=1,2", "--keep", folder / "kept"]
    words = ["sh", "-c", script, "sh", a, b, folder / "count", 4 if races else 0]
    report = ask(program, "repeat", *options, "--", *words)
    said = "=2 differ among themselves; those with" if races else "follows the setting"
    if report["verdict"] != "identical" and said not in report["evidence"][0]:
        report["verdict"] = "the wrong setting"
    return report


def reports(
    program: str, a: Path, b: Path, races: bool
) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
    """For each view, the report and the files that it is of."""
    with tempfile.TemporaryDirectory() as scratch:
        for view, names in VIEWS.items():
            pair = (shown(run, names, Path(scratch, view, run.name)) for run in (a, b))
            yield view, ask(program, "diff", *pair), [f"step{step}.pt" for step in names]
        report = replayed(program, a, b, races, Path(scratch))
        yield "repeat", report, [f"step{step}.pt" for step in range(4)]
    yield "printed losses", ask(program, "diff", a / "loss.txt", b / "loss.txt"), ["loss.txt"]


def true_cause(recipe: Recipe, change: str, cause: str, run: Path, files: list[str]) -> str:
    """A change that left no trace in `files` is no cause. Equal tensors save as equal bytes."""

    def same_as(other: str) -> bool:
        return all(filecmp.cmp(run / f, run.parent / other / f, shallow=False) for f in files)

    if same_as("none"):
        return "same bits"
    if cause != "rounding" and not same_as("order"):
        return cause
    return "autocast" if "autocast" in (change, recipe.precision) else "rounding"


def trained(recipe: Recipe, change: str, folder: Path) -> Path:
    if not (folder / change / "loss.txt").exists():
        train(recipe, change, folder / change)
    return folder / change


def cases(recipe: Recipe, held_out: bool) -> Iterator[tuple[str, str]]:
    for cause, changes in CAUSES.items():
        for change in changes[held_out]:
            if (change, recipe.precision) != ("autocast", "bf16"):
                yield change, cause


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("seeds", type=int, nargs=2)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the runs, which later calls reuse")
    asked = parser.parse_args()
    counts: dict[tuple[str, str], collections.Counter[str]] = collections.defaultdict(
        collections.Counter
    )
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(*asked.seeds):
            recipe = Recipe.draw(seed, asked.held_out)
            folder = Path(asked.keep or scratch, f"{recipe.model} {seed}").resolve()
            base = trained(recipe, "none", folder)
            for change, cause in cases(recipe, asked.held_out):
                other = trained(recipe, change, folder)
                for view, report, files in reports(asked.program, base, other, seed % 2 == 1):
                    truth = true_cause(recipe, change, cause, other, files)
                    outcome = grade(report, truth)
                    counts[view, truth][outcome] += 1
                    if outcome != "right":
                        print(
                            f"{outcome}: {view}: {change}: {recipe}: {report['headline']}",
                            flush=True,
                        )
    print("| Shown | Cause | Cases | Right | Wrong | Undecided | Caveat |")
    for (view, row), count in sorted(counts.items()):
        print(f"| {view} | {row} | {count.total()} |", *(f"{count[o]} |" for o in OUTCOMES))


if __name__ == "__main__":
    main()
