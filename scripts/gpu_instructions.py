"""Prints what the compiler made of the main loops of the GPU sums, as a Markdown table.

Usage: gpu_instructions.py [ARCHITECTURE]     (sm_90 by default)

A cell has the instructions for each element, and the share that they take of what an H100 can issue
while its memory delivers the element. Needs nvcc and nvdisasm on PATH, and no GPU. Exits 1 if a
loop is over that budget, has fewer than four loads in flight, or uses local memory.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ("fixed/launch.cu", "exact/long_sums.cu", "exact/short_sums.cu")
TYPES = {"f16": 2, "bf16": 2, "float": 4, "double": 8}
# The start of each kernel's name, without spaces, casts or its input and accumulator types.
KERNELS = {
    "`fixed`, long rows": r"fixed_long_rows<tile_share<1,8,",
    "`fixed`, a few long rows": r"fixed_long_rows<tile_share<1,32,",
    "`fixed`, rows of 512": r"fixed_short_rows<tile_share<2,",
    "`fixed`, rows of 128": r"fixed_short_rows<tile_share<4,",
    "`fixed`, long columns": r"fixed_columns<[248],tile_share<1,",
    "`fixed`, columns of 512": r"fixed_columns<[248],tile_share<2,",
    "`fixed`, columns of 128": r"fixed_columns<[248],tile_share<8,",
    "`fixed`, misaligned columns": r"fixed_columns<1,tile_share<8,",
    "`fixed`, narrow misaligned columns": r"fixed_columns<1,tile_share<1,",
    "`exact`, long rows": r"exact_rows_in_bins<",
    "`exact`, short rows": r"exact_rows_by_teams<false",
    "`exact`, long columns": r"exact_columns_in_bins<",
    "`exact`, short columns": r"exact_columns_by_teams<[248]",
}
# An H100 issues 132 * 128 * 1.755e9 instructions a second, and reads 3.35e12 bytes.
INSTRUCTIONS_PER_BYTE = 132 * 128 * 1.755e9 / 3.35e12
# These share the integer pipe, which takes half as many a cycle as can be issued.
INTEGER_PIPE = ("LOP3", "SHF.", "IADD3", "ISETP", "SEL", "LEA", "PRMT", "VIMNMX", "VIADD", "IMNMX")
# A loop inside a main loop is a fold over a team, and no such team has more than 128 threads.
MAX_FOLD_STEPS = 7


@dataclass(frozen=True)
class Cost:
    instructions: float  # for each element
    share: float  # of the tighter budget
    loads_in_flight: int
    uses_local_memory: bool

    def is_good(self) -> bool:
        return self.share <= 1 and self.loads_in_flight >= 4 and not self.uses_local_memory


def run(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout)
    return result.stdout


def disassemble(source: str, architecture: str) -> dict[tuple[str, str], list[str]]:
    """The instructions and labels of each kernel with the usual accumulator, by name and input."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "kernels.cubin"
        run(
            *("nvcc", "-std=c++20", "-fmad=false", f"-arch={architecture}", "-cubin"),
            *(f"-I{ROOT / path}" for path in (".", "core", "core/include")),
            *(ROOT / "gpu_kernels" / source, "-o", cubin),
        )
        listing = run("nvdisasm", "--print-code", cubin)
    found = {}
    for section in re.split(r"^\s*\.section\s+\.text\.", listing, flags=re.M)[1:]:
        signature = run("c++filt", section.partition(",")[0])
        plain = re.sub(r"^void |(\w+|\(anonymous namespace\))::|(?<=\d)u| ", "", signature)
        name = re.match(r"(\w+<)(\w+),?(?:(float|double),)?(.*)", plain)
        if name is None or (name[3] == "double" and name[2] != "double"):
            continue
        pairs = re.findall(r"/\*[0-9a-f]+\*/\s+(.*?)\s*;|^(\.L\w+):", section, re.M)
        found[name[1] + name[4], name[2]] = [instruction or label for instruction, label in pairs]
    return found


def opcode(line: str) -> str:
    return re.sub(r"^@\S+\s+", "", line).split()[0]


def bytes_loaded(line: str) -> int:
    if not opcode(line).startswith("LDG"):
        return 0
    bits = re.search(r"\.[US]?(8|16|64|128)\b", opcode(line))
    return int(bits[1]) // 8 if bits else 4


def widest_loads(lines: list[str]) -> list[int]:
    """Leaves out the narrower loads for the ends of a row."""
    sizes = [size for size in map(bytes_loaded, lines) if size != 0]
    return [size for size in sizes if size == max(sizes)]


def main_loop(lines: list[str]) -> list[str]:
    """The shortest of the loops that load most, less the branches that call out for a NaN."""
    labels = {line: index for index, line in enumerate(lines) if line.startswith(".L")}
    jumps = [
        (index, labels[target[1]])
        for index, line in enumerate(lines)
        if (target := re.search(r"\bBRA\b.*`\((\.L\w+)\)", line))
    ]
    loops = [range(to, at + 1) for at, to in jumps if to < at]
    loads = {loop: widest_loads(lines[loop.start : loop.stop]) for loop in loops}
    batches = [loop for loop in loops if len(loads[loop]) > 1]
    innermost = [
        loop
        for loop in batches
        if not any(other != loop and other[0] in loop and other[-1] in loop for other in batches)
    ]
    main = max(innermost, key=lambda loop: (sum(loads[loop]), -len(loop)))
    body = list(main)
    for inner in loops:
        if inner[0] > main[0] and inner[-1] < main[-1]:
            body += list(inner) * (MAX_FOLD_STEPS - 1)
    for at, to in jumps:
        skipped = lines[at + 1 : to]
        calls = sum("CALL" in line for line in skipped)
        if calls == 1 and not any("STS" in line or "LDG" in line for line in skipped):
            body = [index for index in body if not at < index < to]
    return [lines[index] for index in body if not lines[index].startswith(".L")]


def loads_in_flight(loop: list[str]) -> int:
    """The most of the widest loads that are issued and whose registers nothing has yet touched."""
    size = widest_loads(loop)[0]
    waiting: list[set[int]] = []
    most = 0
    for line in loop:
        registers = [int(number) for number in re.findall(r"\bR(\d+)", line)]
        waiting = [load for load in waiting if load.isdisjoint(registers)]
        if bytes_loaded(line) == size:
            waiting.append(set(range(registers[0], registers[0] + max(size // 4, 1))))
            most = max(most, len(waiting))
    return most


def cost_of(lines: list[str], element_bytes: int) -> Cost:
    loop = main_loop(lines)
    loaded = sum(widest_loads(loop))
    integer = sum(opcode(line).startswith(INTEGER_PIPE) for line in loop)
    return Cost(
        len(loop) * element_bytes / loaded,
        max(len(loop), 2 * integer) / (INSTRUCTIONS_PER_BYTE * loaded),
        loads_in_flight(loop),
        any(opcode(line).startswith(("LDL", "STL")) for line in loop),
    )


def main() -> int:
    for tool in ("nvcc", "nvdisasm", "c++filt"):
        if shutil.which(tool) is None:
            print(f"{tool} is not on PATH", file=sys.stderr)
            return 2
    architecture = sys.argv[1] if len(sys.argv) > 1 else "sm_90"
    code: dict[tuple[str, str], list[str]] = {}
    for source in SOURCES:
        code |= disassemble(source, architecture)
    print("| Kernel | f16 | bf16 | f32 | f64 | Loads in flight |")
    print("| --- " * 6 + "|")
    good = True
    for title, pattern in KERNELS.items():
        named = {dtype: lines for (name, dtype), lines in code.items() if re.match(pattern, name)}
        if named.keys() != TYPES.keys():
            sys.exit(f"no kernel for each type matches {pattern}")
        costs = [cost_of(named[dtype], size) for dtype, size in TYPES.items()]
        cells = [
            f"{cost.instructions:.1f} ({cost.share:.0%}{', spills' * cost.uses_local_memory})"
            for cost in costs
        ]
        print(f"| {title} | {' | '.join(cells)} | {min(c.loads_in_flight for c in costs)} |")
        good &= all(cost.is_good() for cost in costs)
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
