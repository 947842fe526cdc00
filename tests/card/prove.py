#!/usr/bin/env python3
"""Checks, records and times sumscope's kernels on the first card.

Each step has its own time limit, and leaves its log and its results in the output folder whatever
becomes of the others. A check that is skipped has failed. The exit status is 1 if any step failed.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
FOUND_BY_SANITIZER = 86
# GoogleTest's words, and those of `sumscope doctor`.
SKIPPED = re.compile(r"^\[  SKIPPED \].*|^\[  PASSED  \] 0 tests.*|^.* is not checked on .*", re.M)


@dataclass
class Step:
    name: str
    stage: int  # the steps of a stage run side by side, after those of the stage before
    seconds: float
    command: list[str]
    prints: str | None = None  # the file that gets its standard output
    status: int = 0
    environment: dict[str, str] = field(default_factory=dict)


def all_steps(folder: Path, out: Path, interpreted: bool) -> list[Step]:
    def program(name: str) -> str:
        if interpreted and name != "test_replay":
            name = name.removesuffix("_card") + "_interpreted"
        return str(next(folder.glob(f"tests/*/{name}"), folder / name))

    def tests(name: str, chosen: str) -> list[str]:
        return [program(f"test_{name}_card"), f"--gtest_filter={chosen}"]

    def sanitized(tool: str, command: list[str]) -> list[str]:
        flags = [f"--tool={tool}", f"--error-exitcode={FOUND_BY_SANITIZER}", "--print-limit=10"]
        # The tests check what the run time's calls return, and make some fail.
        return ["compute-sanitizer", *flags, "--report-api-errors=no", *command]

    def script(name: str, *arguments: Path | str) -> list[str]:
        return [sys.executable, "-u", str(HERE / name), *map(str, arguments)]

    # Other people's vectors are not ours to put in a bundle.
    library = tests("gpu", "-*.public_vectors")
    doctor = [program("sumscope"), "doctor", "--gpu", "--json"]
    fresh = {"SUMSCOPE_TEST_RECORDING": str(out / "bits.json")}
    # Other work on the card would change the times and how races end, so those steps are alone.
    # The longest limits of the stages add up to less than ten minutes.
    steps = [
        Step("record", 1, 45, [program("record_card")], prints="bits.json"),
        Step("replay", 3, 60, [program("test_replay")], environment=fresh),
        Step("library", 3, 180, library),
        Step("backend", 3, 180, tests("backend", "*")),
        Step("races", 3, 180, tests("stress", "races.*:planted.*")),
        Step("shapes", 3, 180, tests("stress", "shapes.*")),
        Step("huge", 3, 180, tests("stress", "*huge.*")),
        Step("doctor", 4, 90, doctor, prints="doctor.json"),
    ]
    if interpreted:
        return steps
    small = {"SUMSCOPE_TEST_SMALL": "1"}
    stress = tests("stress", "shapes.*:races.none*:*huge.*/bf16")
    planted = [*tests("stress", "*a_missing_barrier"), "--gtest_also_run_disabled_tests"]
    return [
        *steps,
        Step("times", 2, 90, script("times.py", program("libtimed_kernels.so"), out)),
        Step("tables", 3, 10, script("tables.py", out / "times.json"), prints="times.md"),
        Step("torch", 3, 180, script("record_torch.py", out / "torch.txt")),
        *(Step(tool, 5, 180, sanitized(tool, stress), environment=small) for tool in SANITIZERS),
        # These tests leave memory unwritten, and end each array where its allocation ends.
        Step("memcheck-library", 5, 180, sanitized("memcheck", library)),
        Step("initcheck-library", 5, 180, sanitized("initcheck", library)),
        Step("racecheck-keyed", 5, 180, sanitized("racecheck", tests("gpu", "gpu_keyed.*"))),
        Step(
            "racecheck-planted", 5, 60, sanitized("racecheck", planted), status=FOUND_BY_SANITIZER
        ),
    ]


# Each is the leader of a process group, since compute-sanitizer starts a program of its own.
running: set[int] = set()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def give_up(number: int, _frame: object) -> None:
    for leader in running.copy():
        kill_group(leader)
    os._exit(128 + number)


def fault_of(step: Step, out: Path) -> str | None:
    """Runs the step, and says why it failed if it did."""
    log = out / f"{step.name}.log"
    environment = os.environ | step.environment
    # Python and PyTorch need the system's C++ library, not the bundle's.
    if step.command[0] != sys.executable and (HERE / "lib").is_dir():
        folders = [str(HERE / "lib"), *filter(None, [environment.get("LD_LIBRARY_PATH")])]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(folders)
    with (
        log.open("w") as errors,
        (out / step.prints).open("w") if step.prints else nullcontext(errors) as output,
    ):
        try:
            child = subprocess.Popen(
                step.command, stdout=output, stderr=errors, env=environment, start_new_session=True
            )
        except OSError as failure:
            return f"cannot start {step.command[0]}: {failure.strerror}"
        running.add(child.pid)
        try:
            status = child.wait(step.seconds)
        except subprocess.TimeoutExpired:
            kill_group(child.pid)
            child.wait()
            return f"not done after {step.seconds:g} s"
        finally:
            running.remove(child.pid)
    if status != step.status:
        return f"exit status {status}, not {step.status}"
    skipped = SKIPPED.search(log.read_text(errors="replace"))
    return f"skipped a check: {skipped[0]}" if skipped else None


def run(steps: list[Step], out: Path) -> bool:
    out.mkdir(parents=True, exist_ok=True)

    def passes(step: Step) -> bool:
        start = time.monotonic()
        fault = fault_of(step, out)
        seconds = round(time.monotonic() - start, 1)
        verdict = {"step": step.name, "seconds": seconds, "fault": fault}
        with (out / "steps.jsonl").open("a") as verdicts:
            verdicts.write(json.dumps(verdict) + "\n")
        words = f"FAILED: {fault}" if fault else "passed"
        print(f"{step.name:<18} {seconds:6} s  {words}\n", end="", flush=True)
        return fault is None

    passed: list[bool] = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for stage in sorted({step.stage for step in steps}):
            passed += pool.map(passes, [step for step in steps if step.stage == stage])
    print(f"{sum(passed)} of {len(passed)} steps passed. Their logs and results are in {out}")
    return all(passed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help="run only these")
    parser.add_argument("-o", "--output", type=Path, default=Path("card-results"), metavar="FOLDER")
    parser.add_argument("--list", action="store_true", help="print the steps and their limits")
    parser.add_argument("--time-factor", type=float, default=1, help="multiplies each limit")
    parser.add_argument(
        "--interpreter",
        type=Path,
        metavar="BUILD",
        help="rehearse with this build's programs for the PTX interpreter, in the steps it can do",
    )
    asked = parser.parse_args()
    out = asked.output.resolve()
    steps = all_steps(asked.interpreter or HERE / "bin", out, asked.interpreter is not None)
    names = [step.name for step in steps]
    for name in asked.steps:
        if name not in names:
            parser.error(f"there is no step {name}: choose from {', '.join(names)}")
    steps = [step for step in steps if step.name in (asked.steps or names)]
    for step in steps:
        step.seconds *= asked.time_factor
    if asked.list:
        for step in sorted(steps, key=lambda step: step.stage):
            print(f"{step.name:<18} stage {step.stage}, at most {step.seconds:g} s")
        return 0
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, give_up)
    return 0 if run(steps, out) else 1


if __name__ == "__main__":
    sys.exit(main())
