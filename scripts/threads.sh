#!/usr/bin/env bash
# Runs each piece of code that starts threads under ThreadSanitizer. It needs two cores or more.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

install_missing build test gui sanitize
cmake --preset threads -DSUMSCOPE_TESTS=ON -DSUMSCOPE_GUI=ON
cmake --build --preset threads -j "$(nproc)" --target sumscope test_gui

bin=$PWD/build/threads/bin
# Without one, a report names no functions.
symbolizer=$(command -v llvm-symbolizer || command -v addr2line)
export TSAN_OPTIONS="halt_on_error=1 external_symbolizer_path=$symbolizer"

# expect STATUS ARGUMENT...   A race gives the status 66.
expect() {
  local status=0
  echo "sumscope ${*:2}"
  "$bin/sumscope" "${@:2}" >/dev/null || status=$?
  ((status == $1)) || { echo "The status was $status, not $1" >&2; exit 1; }
}

# A thread is started only for half a mebibyte or more.
long=gen:normal,n=6e5
tall=gen:normal,shape=40000x15
flat=gen:normal,shape=600x1000
kernels=(--strategy exact --strategy fixed --strategy threads-static --strategy threads-atomic --at threads=3)
for input in "$long" "$tall --axis 0" "$flat --axis 0" "$flat --axis 1"; do
  read -ra words <<<"$input"
  expect 0 sum "${words[@]}" "${kernels[@]}"
  expect 0 sum "${words[@]}" "${kernels[@]}" --op var
  expect 0 sum "${words[@]}" "${kernels[@]}" --op dot --with "${words[0]},seed=2"
done
expect 0 sum "$long" --strategy exact --strategy fixed --at threads=3
expect 0 sweep gen:normal,n=1e5 --strategy gpu-block-atomic --strategy threads-atomic --over run=0..199 \
  --backend model
expect 1 explain gen:normal,n=3000 --value 0.123456
expect 0 drift --steps 3

# Ctrl-C: the console's thread against one that is writing a file.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
for command in "generate normal,n=1e10 -o $folder/x.npy" "sweep $long --over shuffle=0..9999 -o $folder/x.json"; do
  echo "sumscope $command, interrupted"
  read -ra words <<<"$command"
  timeout --preserve-status --signal INT 2 "$bin/sumscope" "${words[@]}" >/dev/null || (($? == 130))
done

export QT_QPA_PLATFORM=offscreen QT_NO_GLIB=1
TSAN_OPTIONS+=" suppressions=$PWD/scripts/threads.supp"
"$bin/test_gui" window newerRequestWins stopsAndClosesMidRun badFileSaysWhyAndRecovers
# Not the tests that start a process: the sanitizer aborts in the clone() that QProcess makes.
"$bin/test_gui" views opensOnTheSample barSelectsItsRun explainsThePublishedMeans driftStopsWithFixed
echo "No races were found."
