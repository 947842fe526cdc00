#!/usr/bin/env bash
# Makes the pictures in docs/pictures with the app. It needs no display.
# Usage: scripts/pictures.sh [PATH/TO/sumscope-gui]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
app=${1:-$root/build/release/bin/sumscope-gui}
mkdir -p "$root/docs/pictures"

picture() {
  "$app" --screenshot "$root/docs/pictures/$1.png" "${@:2}"
}

picture variance --example race --theme light
picture overview --theme light
picture launch --example launch --theme light
picture trace --view trace --theme dark
picture drift --example training --theme light
