#!/usr/bin/env bash
# Packs tests/card/prove.py and all that it runs, for a machine with a card and no network, and
# prints the tarball's path. The argument is a configured build folder; without one it makes its own.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
# shellcheck source=scripts/bundle.sh
source scripts/bundle.sh

build=${1:-build/release}
if (($# == 0)); then
  install_missing build test
  cmake --preset release -DSUMSCOPE_CUDA=ON -DSUMSCOPE_TESTS=ON >&2
fi
cmake --build "$build" --target card_programs -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2

name=sumscope-card
stage=$build/$name
rm -rf "$stage"
mkdir -p "$stage"/{bin,lib}
for program in "$build"/{bin/sumscope,tests/*/*_card,tests/card/{test_replay,*.so}}; do
  strip -o "$stage/bin/$(basename "$program")" "$program"
done
cp LICENSE tests/card/*.py "$stage"
mapfile -t libraries < <(libraries_of "$stage"/bin/*)
cp -L "${libraries[@]}" "$stage/lib"
copy_notices "$build" "$stage/licenses" "${libraries[@]}"

tar -C "$build" --owner=0 --group=0 -czf "$stage.tar.gz" "$name"
echo "On the card's machine: tar xf $name.tar.gz && $name/prove.py" >&2
realpath "$stage.tar.gz"
