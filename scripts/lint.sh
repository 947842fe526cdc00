#!/usr/bin/env bash
# Runs clang-format, shellcheck, ruff, mypy and clang-tidy on the source and the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

install_missing build test bench gui mpi python lint
tools=build/lint-tools
if ! "$tools/bin/python" -c 'import mypy, nanobind, numpy, pytest' 2>/dev/null; then
  echo "Installing ruff, mypy, and the headers and types that they need into $tools" >&2
  /usr/bin/python3 -m venv "$tools"
  "$tools/bin/pip" install -q ruff==0.17.8 mypy==2.5.0 -c tests/python/requirements.txt \
    nanobind numpy pytest
fi

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck -x
"$tools/bin/ruff" check .
"$tools/bin/ruff" format --check .
files '*.py' '*.pyi' ':!tests' | xargs -0r "$tools/bin/mypy" --strict

cmake --preset strict -DSUMSCOPE_TESTS=ON -DSUMSCOPE_BENCHMARKS=ON -DSUMSCOPE_GUI=ON >/dev/null
"$tools/bin/python" scripts/tidy.py build/strict
# The extension is configured apart, so that the strict tree need not build it.
cmake --preset strict -B build/lint-python -DSUMSCOPE_PYTHON=ON -DSUMSCOPE_CUDA=OFF -DSUMSCOPE_GUI=OFF \
  -DSUMSCOPE_TESTS=OFF -DSUMSCOPE_BENCHMARKS=OFF -DPython_EXECUTABLE="$PWD/$tools/bin/python" >/dev/null
"$tools/bin/python" scripts/tidy.py build/lint-python python/native/*.cpp
