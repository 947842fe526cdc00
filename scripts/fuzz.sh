#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: scripts/fuzz.sh [SECONDS] [TARGET...]     by default, a minute for each of all the targets
# The corpus, the log and any finding of each target stay in build/fuzz/runs/TARGET.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

seconds=60
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi

install_missing build test gui sanitize
cmake --preset sanitize -B build/fuzz -DCMAKE_CXX_FLAGS= -DSUMSCOPE_LIBFUZZER=ON -DSUMSCOPE_TESTS=ON \
  -DSUMSCOPE_GUI=ON -DSUMSCOPE_MPI=OFF -DSUMSCOPE_PYTHON=OFF -DSUMSCOPE_{ARROW,HDF5}=OFF >/dev/null
cmake --build build/fuzz --target sumscope-fuzz -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
program=build/fuzz/tests/fuzz/sumscope-fuzz

targets=("$@")
(($#)) || read -ra targets < <("$program" --list)
# For the names in a stack trace, where llvm-symbolizer is not installed.
export ASAN_OPTIONS=allow_addr2line=1${ASAN_OPTIONS:+:$ASAN_OPTIONS}
status=0
for target in "${targets[@]}"; do
  folder=build/fuzz/runs/$target
  "$program" --seed="$target" "$folder/corpus"
  dictionary=tests/fuzz/dictionaries/${target/legacy_pytorch/pickle}.dict
  [[ -f $dictionary ]] || dictionary=tests/fuzz/dictionaries/words.dict
  # A small file may take 256 MiB to list (docs/input.md), and the sanitizer multiplies that.
  if "$program" --target="$target" -max_total_time="$seconds" -max_len=8192 -timeout=120 \
    -rss_limit_mb=3000 -malloc_limit_mb=1024 -print_funcs=0 -dict="$dictionary" \
    -artifact_prefix="$folder/" "$folder/corpus" >"$folder/log" 2>&1; then
    awk -v name="$target" '$2 == "DONE" { print name ": " substr($1, 2) " runs, " $4 " edges" }' \
      "$folder/log"
  else
    echo "$target: failed; see $folder/log"
    status=1
  fi
done
exit $status
