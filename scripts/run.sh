#!/usr/bin/env bash
# Installs what is missing, builds sumscope, analyses a sample, and opens the app where there is a
# display. With arguments, runs the command line with those instead.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
bin=$root/build/release/bin

build() {
  (cd "$root" && cmake --preset release && cmake --build --preset release --target "$1" -j "$(nproc)") >&2
}

shows_app=
if (($# == 0)) && [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then shows_app=yes; fi
install_missing build ${shows_app:+gui}
build sumscope
if (($#)); then exec "$bin/sumscope" "$@"; fi

"$bin/sumscope" analyze "$root/data/tensorflow_normal.npy"
[[ $shows_app ]] || exit 0
if ! build sumscope-gui; then
  echo "The app was not built: it needs Qt 6.4 or later. The command line is $bin/sumscope." >&2
  exit 0
fi
exec "$bin/sumscope-gui"
