#!/usr/bin/env bash
# On x86-64 Debian: cross-compiles for AArch64, runs the core's tests under qemu, and checks that the
# program gives the bits of this machine's build.
# Usage: scripts/aarch64.sh [NATIVE_SUMSCOPE]     by default it builds the release preset's
set -euo pipefail
native=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
install_missing build aarch64
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
build=build/aarch64
sysroot=$PWD/$build/sysroot

# apt gets a state of its own, so the system learns of no second architecture.
make_sysroot() {
  local state=$PWD/$build/apt package
  rm -rf "$state" "$sysroot" "$sysroot.part"
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "${library_packages[@]}" libgtest-dev
  for package in "$state"/archives/*.deb; do dpkg-deb -x "$package" "$sysroot.part"; done
  # Since Debian 13 no package that is needed here brings /lib, where the loader is looked for.
  [[ -e $sysroot.part/lib ]] || ln -s usr/lib "$sysroot.part/lib"
  mv "$sysroot.part" "$sysroot"
  rm -rf "$state"
}
[[ -d $sysroot ]] || make_sysroot

cmake --preset strict -B "$build" --toolchain "$PWD/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$sysroot" \
  -DSUMSCOPE_TESTS=ON -DSUMSCOPE_{BENCHMARKS,CUDA,GUI,HDF5,MPI,PYTHON}=OFF
cmake --build "$build" -j "$jobs" --target test_{number,sum,strategy,io} sumscope
if [[ -z $native ]]; then
  cmake --preset release
  cmake --build --preset release -j "$jobs" --target sumscope
  native=build/release/bin/sumscope
fi

# This core has NEON and no SVE, and qemu runs it faster than its default one.
qemu=(qemu-aarch64 -cpu neoverse-n1 -L "$sysroot")
suite() { "${qemu[@]}" "$build/tests/$1/test_$1" --gtest_brief=1 --gtest_filter="${2:-*}"; }
suite number
suite sum
# That one searches the portable models for counter-examples, which takes minutes under qemu.
suite strategy '-guarantees.are_exactly_as_declared'
suite io 'generators.*'
"${qemu[@]}" "$build/bin/sumscope" doctor
python3 scripts/same_bits.py "$native" "${qemu[@]}" "$build/bin/sumscope"
