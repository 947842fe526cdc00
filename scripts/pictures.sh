#!/usr/bin/env bash
# Makes the pictures in docs/pictures with the app. It needs no display.
# Usage: scripts/pictures.sh [PATH/TO/sumscope-gui]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
app=${1:-$root/build/release/bin/sumscope-gui}
# Nobody's recent files belong in a picture.
XDG_CONFIG_HOME=$(mktemp -d)
export XDG_CONFIG_HOME
trap 'rm -rf "$XDG_CONFIG_HOME"' EXIT
mkdir -p "$root/docs/pictures"

picture() {
  "$app" --screenshot "$root/docs/pictures/$1.png" "${@:2}"
}

picture variance --example race --theme light
picture start --theme light
picture overview --view overview --theme light
picture outputs gen:normal,shape=96x256 --op matmul --with gen:uniform,shape=256x128 --view outputs --theme light
picture launch --example launch --theme light
picture trace --example stall --view trace --theme dark
picture drift --example training --theme light
