#!/usr/bin/env bash
# Installs what is missing, builds everything, analyses a sample and runs the tests.
# Usage: scripts/test.sh [release|strict|sanitize [CTEST_ARGUMENT...]]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
preset=${1:-release}

install_missing build test bench gui mpi
[[ $preset != sanitize ]] || install_missing sanitize
cmake --preset "$preset" -DSUMSCOPE_TESTS=ON -DSUMSCOPE_GUI=ON -DSUMSCOPE_MPI=ON
cmake --build --preset "$preset" -j "$(nproc)"
"build/$preset/bin/sumscope" analyze data/tensorflow_normal.npy
ctest --preset "$preset" -j "$(nproc)" --no-tests=error "${@:2}"
