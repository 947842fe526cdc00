"""Runs clang-tidy on every C++ and CUDA file of a build, skipping those that passed unchanged.

Usage: tidy.py BUILD_FOLDER [FILE...]

The files of a unity source are checked as one.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Earlier versions also search the system's headers, and take three times as long.
TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sumscope-tidy"


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: list[str]

    def files(self) -> set[Path]:
        if not is_unity(self.source):
            return {self.source}
        return {Path(name).resolve() for name in re.findall(r'"(.+)"', self.source.read_text())}


def is_unity(source: Path) -> bool:
    return source.parent.name == "Unity"


def search_flags(command: str, folder: Path) -> list[str]:
    """The include folders and macros of a command line: the flags that nvcc and clang share."""
    words = shlex.split(command)
    for index, word in enumerate(words):
        if word == "--options-file":
            words += shlex.split((folder / words[index + 1]).read_text())
    flags = ["-std=c++20"]
    for index, word in enumerate(words):
        if word.startswith(("-I", "-D")):
            flags.append(word)
        elif word.startswith("-isystem"):
            flags += ["-isystem", word.removeprefix("-isystem").lstrip("=") or words[index + 1]]
    return flags


def cuda_flags(nvcc: str, build: Path) -> list[str]:
    toolkit = Path(shutil.which(nvcc) or nvcc).resolve().parent.parent
    # Clang includes this header, which CUDA 13 no longer has.
    stubs = build / "tidy-stubs"
    stubs.mkdir(exist_ok=True)
    (stubs / "texture_fetch_functions.h").touch()
    return [
        *("-x", "cuda", "--cuda-host-only", "--cuda-gpu-arch=sm_80", f"--cuda-path={toolkit}"),
        *("-Wno-unknown-cuda-version", f"-isystem{stubs}", f"-isystem{toolkit}/include/cccl"),
    ]


def units(build: Path) -> list[Unit]:
    found: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        flags = search_flags(entry["command"], Path(entry["directory"]))
        if source.suffix == ".cu":
            flags += cuda_flags(shlex.split(entry["command"])[0], build)
        if build not in source.parents or is_unity(source):
            found.setdefault(source, Unit(source, flags))
    # The tests build these in a project of their own.
    for example, library in (
        ("main.cpp", "core/sum/simd.cpp"),
        ("gpu_main.cpp", "gpu_kernels/api.cpp"),
        ("mpi_main.cpp", "core/mpi/api.cpp"),
    ):
        if ROOT / library in found:
            source = ROOT / "tests/package/consumer" / example
            found[source] = Unit(source, found[ROOT / library].flags)
    return list(found.values())


def fingerprint(unit: Unit) -> str:
    """Covers the checks, the flags, and the text of the file and of the project's headers in it."""
    flags = [flag for flag in unit.flags if flag.startswith(("-I", "-D", "-std"))]
    listing = subprocess.run(
        ["g++", "-x", "c++", *flags, "-MM", "-MG", str(unit.source)],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    digest = hashlib.sha256()
    digest.update(TIDY.encode())
    for folder in sorted({folder for file in unit.files() for folder in file.parents}):
        if folder.is_relative_to(ROOT) and (folder / ".clang-tidy").exists():
            digest.update((folder / ".clang-tidy").read_bytes())
    digest.update(" ".join(unit.flags).replace(str(ROOT), "").encode())
    for name in shlex.split(listing.replace("\\\n", " "))[1:]:
        if Path(name).is_file():
            digest.update((name.encode() + Path(name).read_bytes()).replace(bytes(ROOT), b""))
    return digest.hexdigest()


def passes(unit: Unit) -> bool:
    stamp = PASSED / fingerprint(unit)
    if stamp.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", str(unit.source), "--", *unit.flags], capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    chosen = {Path(name).resolve() for name in sys.argv[2:]}
    work = [u for u in units(Path(sys.argv[1]).resolve()) if not chosen or u.files() & chosen]
    # The longest first, so that no core idles at the end.
    work.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.files()))
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, work)).count(False)
    files = sum(len(unit.files()) for unit in work)
    print(f"clang-tidy: {files} files in {len(work)} units, {failures} units with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
