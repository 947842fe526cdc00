"""The README and docs/ against the program and the tree."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands_on(page):
    """Each command in a block of shell, with the output that is shown for it."""
    for language, block in FENCED.findall(page.read_text()):
        block = block.replace("\\\n", "")
        if block.startswith("$ "):
            for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                yield part.partition("\n")[::2]
        elif language == "sh":
            yield from ((line, None) for line in block.splitlines())


def arguments_in(line):
    """Those of `sumscope`, where the line runs it."""
    if not (found := re.search(r"(?:^|\| )sumscope (.*)", line)):
        return None
    words = shlex.split(found[1], comments=True)
    return words[: next((i for i, w in enumerate(words) if w in ("--", "|", ">")), None)]


@each_page
def test_the_commands_parse(page):
    for line, _ in commands_on(page):
        if words := arguments_in(line):
            # The parser lists every word that it cannot place, and then nothing is run.
            assert "was not expected: --stop;" in run(*words, "--stop", status=2).stderr, line


@each_page
def test_output_that_is_the_same_on_any_machine_is_as_shown(page, tmp_path):
    for folder in ("data", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    for line, shown in commands_on(page):
        if shown is None or not re.match(r"printf |sumscope (sum|explain) ", line):
            continue
        done = subprocess.run(
            line,
            shell=True,
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert shown in (done.stdout, done.stderr + done.stdout), line


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_and_the_paths_exist(page):
    text = FENCED.sub("", page.read_text())
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
    folders = "bench|cli|cmake|core|data|examples|gpu_kernels|gui|scripts|tests"
    for name in re.findall(rf"`((?:{folders})/[\w/.*-]+)[` ]", text):
        assert list(ROOT.glob(name.rstrip("/"))), name
