#!/usr/bin/env bash
# Installs what is missing, builds sumscope and analyses a sample. With arguments, runs sumscope with
# those instead.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

install_missing build
(cd "$root" && cmake --preset release && cmake --build --preset release --target sumscope -j "$(nproc)") >&2

(($#)) || set -- analyze "$root/data/tensorflow_normal.npy"
exec "$root/build/release/bin/sumscope" "$@"
