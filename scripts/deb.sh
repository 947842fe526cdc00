#!/usr/bin/env bash
# Builds the Debian packages into build/debs, and prints their paths. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
groups=(build deb)
[[ " $* " == *" -DSUMSCOPE_GUI=OFF "* ]] || groups+=(gui)
[[ " $* " == *" -DSUMSCOPE_MPI=OFF "* ]] || groups+=(mpi)
install_missing "${groups[@]}"

build=build/deb
cmake --preset release -B "$build" -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_SKIP_INSTALL_RPATH=ON \
  -UCMAKE_CUDA_ARCHITECTURES -DSUMSCOPE_CUDA_EVERY_CARD=ON \
  -DSUMSCOPE_{GUI,HDF5,MPI}=ON -DSUMSCOPE_{ARROW,BENCHMARKS,PYTHON,TESTS}=OFF "$@" >&2
cmake --build "$build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
rm -rf build/debs
cpack --config "$build/CPackConfig.cmake" -B "$PWD/build/debs" >&2
rm -rf build/debs/_CPack_Packages
ls "$PWD"/build/debs/*.deb
