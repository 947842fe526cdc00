"""Prints what the compiler made of the main loops of the GPU sums, as a Markdown table.

Usage: gpu_instructions.py [ARCHITECTURE]     (sm_90 by default)

Needs nvcc and nvdisasm on PATH, and no GPU. Exits 1 if a loop is over its budget, has fewer than
four loads in flight, or uses local memory.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TYPES = {"sumscope::f16": ("f16", 2), "sumscope::bf16": ("bf16", 2)}
TYPES |= {"float": ("f32", 4), "double": ("f64", 8)}
# An H100 issues 132 * 128 * 1.755e9 instructions a second, and reads 3e12 bytes.
INSTRUCTIONS_PER_BYTE = 132 * 128 * 1.755e9 / 3e12
# These share the integer pipe, which takes half as many a cycle as can be issued.
INTEGER_PIPE = ("LOP3", "SHF", "IADD3", "ISETP", "SEL", "LEA", "PRMT", "VIMNMX", "VIADD", "IMNMX")


@dataclass(frozen=True)
class Kernel:
    strategy: str
    dtype: str
    element_bytes: int
    registers: int
    lines: list[str]  # instructions and labels


def run(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout)
    return result.stdout


def kernels(strategy: str, architecture: str) -> list[Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "kernels.cubin"
        log = run(
            *("nvcc", "-std=c++20", "-fmad=false", f"-arch={architecture}", "-cubin", "-Xptxas=-v"),
            *(f"-I{ROOT / path}" for path in (".", "core", "core/include")),
            *(ROOT / "gpu_kernels" / f"{strategy}.cu", "-o", cubin),
        )
        listing = run("nvdisasm", "--print-code", cubin)
    registers = dict(re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", log, re.S))
    found = []
    for section in re.split(r"^\s*\.section\s+\.text\.", listing, flags=re.M)[1:]:
        symbol = section.partition(",")[0]
        name = re.search(
            r"(?:fixed_tiles|exact_rows)<([\w:]+)(?:, (\w+))?>", run("c++filt", symbol)
        )
        if name is None or (name[2] == "double" and name[1] != "double"):
            continue
        pairs = re.findall(r"/\*[0-9a-f]+\*/\s+(.*?)\s*;|^(\.L\w+):", section, re.M)
        lines = [instruction or label for instruction, label in pairs]
        found.append(Kernel(strategy, *TYPES[name[1]], int(registers[symbol]), lines))
    return sorted(found, key=lambda kernel: (kernel.element_bytes, kernel.dtype))


def is_wide_load(line: str) -> bool:
    return re.search(r"\bLDG\S*\.128", line) is not None


def main_loop(lines: list[str]) -> list[str]:
    """The shortest loop with several 16-byte loads, less the branches that call out for a NaN."""
    labels = {line: index for index, line in enumerate(lines) if line.startswith(".L")}
    jumps = [
        (index, labels[target[1]])
        for index, line in enumerate(lines)
        if (target := re.search(r"\bBRA\b.*`\((\.L\w+)\)", line))
    ]
    loops = [range(to, at + 1) for at, to in jumps if sum(map(is_wide_load, lines[to:at])) > 1]
    shortest = min(loops, key=len)
    body = set(shortest)
    for at, to in jumps:
        skipped = lines[at + 1 : to]
        if sum("CALL" in line for line in skipped) == 1 and not any("STS" in x for x in skipped):
            body -= set(range(at + 1, to))
    return [lines[index] for index in sorted(body) if not lines[index].startswith(".L")]


def loads_in_flight(loop: list[str]) -> int:
    """The most 16-byte loads that are issued and whose registers nothing has yet touched."""
    waiting: list[set[int]] = []
    most = 0
    for line in loop:
        registers = [int(number) for number in re.findall(r"\bR(\d+)", line)]
        waiting = [load for load in waiting if load.isdisjoint(registers)]
        if is_wide_load(line):
            waiting.append(set(range(registers[0], registers[0] + 4)))
            most = max(most, len(waiting))
    return most


def opcode(line: str) -> str:
    return re.sub(r"^@\S+\s+", "", line).split()[0]


def report(kernel: Kernel) -> bool:
    loop = main_loop(kernel.lines)
    elements = sum(map(is_wide_load, loop)) * 16 / kernel.element_bytes
    each = len(loop) / elements
    integer = sum(opcode(line).startswith(INTEGER_PIPE) for line in loop) / elements
    budget = INSTRUCTIONS_PER_BYTE * kernel.element_bytes
    local = sum(opcode(line).startswith(("LDL", "STL")) for line in kernel.lines)
    in_flight = loads_in_flight(loop)
    print(
        f"| {kernel.strategy} | {kernel.dtype} | {in_flight} | {kernel.registers} | {local} "
        f"| {each:.1f} of {budget:.1f} | {integer:.1f} of {budget / 2:.1f} |"
    )
    return each <= budget and integer <= budget / 2 and local == 0 and in_flight >= 4


def main() -> int:
    for tool in ("nvcc", "nvdisasm", "c++filt"):
        if shutil.which(tool) is None:
            print(f"{tool} is not on PATH", file=sys.stderr)
            return 2
    architecture = sys.argv[1] if len(sys.argv) > 1 else "sm_90"
    print(
        "| Sum | Input | 16-byte loads in flight | Registers | Local accesses "
        "| Instructions an element | On the integer pipe |"
    )
    print("| --- " * 7 + "|")
    verdicts = [report(k) for name in ("fixed", "exact") for k in kernels(name, architecture)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
