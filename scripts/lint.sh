#!/usr/bin/env bash
# Runs clang-format, shellcheck, ruff, mypy and clang-tidy on the source and the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

install_missing build test bench lint
tools=build/lint-tools
if [[ ! -x $tools/bin/mypy ]]; then
  echo "Installing ruff and mypy into $tools" >&2
  /usr/bin/python3 -m venv "$tools"
  "$tools/bin/pip" install -q ruff==0.17.8 mypy==2.5.0
fi

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck -x
"$tools/bin/ruff" check .
"$tools/bin/ruff" format --check .
files '*.py' ':!tests' | xargs -0r "$tools/bin/mypy" --strict

cmake --preset strict -DSUMSCOPE_TESTS=ON -DSUMSCOPE_BENCHMARKS=ON >/dev/null
"$tools/bin/python" scripts/tidy.py build/strict
