#!/usr/bin/env bash
# Packs sumscope and sumscope-bench, with every library but glibc, into a tarball that runs from any
# folder, and prints its path. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
# shellcheck source=scripts/bundle.sh
source scripts/bundle.sh
install_missing build bench

# Eigen, a peer in the benchmarks, is otherwise built for this machine's CPU.
machine=$(uname -m)
peer_arch=x86-64-v3
[[ $machine == aarch64 ]] && peer_arch=armv8-a

# An RPATH, unlike a RUNPATH, also serves the libraries' own dependencies. CMake's own
# build-time one ends in an empty entry, which would search the working folder.
build=build/pack
# shellcheck disable=SC2016
cmake --preset release -B "$build" -DSUMSCOPE_BENCHMARKS=ON \
  -DSUMSCOPE_{ARROW,GUI,MPI,PYTHON,TESTS}=OFF \
  -DSUMSCOPE_PEER_ARCH="$peer_arch" -DCMAKE_INSTALL_RPATH='$ORIGIN/../lib' \
  -UCMAKE_CUDA_ARCHITECTURES -DSUMSCOPE_CUDA_EVERY_CARD=ON \
  -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags "$@" >&2
cmake --build "$build" --target sumscope sumscope-bench \
  -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2

name=sumscope-$(cached "$build" CMAKE_PROJECT_VERSION)-linux-$machine
stage=$build/$name
rm -rf "$stage"
mkdir -p "$stage"/{bin,lib}
cp LICENSE "$stage"
for program in sumscope sumscope-bench sumscope-hdf5; do
  [[ $program != *-hdf5 || -f $build/bin/$program ]] || continue
  strip -o "$stage/bin/$program" "$build/bin/$program"
done

mapfile -t libraries < <(hdf5_of "$build")
mapfile -t -O "${#libraries[@]}" libraries < <(libraries_of "$stage"/bin/* "${libraries[@]}")
cp -L "${libraries[@]}" "$stage/lib"
copy_notices "$build" "$stage/licenses" "${libraries[@]}"

if strays=$(libraries_of "$stage"/bin/* | grep -Fv "$name/bin/../lib/"); then
  echo "These would come from the system, not from the tarball: $strays" >&2
  exit 1
fi

glibc=$(objdump -T "$stage"/bin/* "$stage"/lib/* | grep -o 'GLIBC_[0-9][0-9.]*' | sort -V | tail -1)
tar -C "$build" --owner=0 --group=0 -czf "build/$name.tar.gz" "$name"
if [[ -f $(cached "$build" CMAKE_CUDA_COMPILER) && $(cached "$build" SUMSCOPE_CUDA) != OFF ]]; then
  echo "It needs glibc ${glibc#GLIBC_} or later and, to use a GPU, NVIDIA's driver." >&2
else
  echo "It needs glibc ${glibc#GLIBC_} or later. Built without CUDA, it can only simulate a GPU." >&2
fi
echo "$PWD/build/$name.tar.gz"
