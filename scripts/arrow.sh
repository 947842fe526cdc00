#!/usr/bin/env bash
# Fetches Apache Arrow's libraries, which Debian does not package, so that the next build reads
# Parquet and Arrow files. They come in Arrow's own wheel, pyarrow, which checkouts share in the
# user's cache folder. CMake finds it through the link build/pyarrow.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

pinned=$(grep '^pyarrow==' tests/python/requirements.txt)
home=${XDG_CACHE_HOME:-$HOME/.cache}/sumscope/${pinned/==/-}
mkdir -p "$home" build
(
  flock 9
  if [[ ! -e $home/complete ]]; then
    install_missing python
    echo "Installing $pinned into $home" >&2
    /usr/bin/python3 -m venv "$home/tools"
    "$home/tools/bin/pip" install -q --no-compile --no-deps --only-binary :all: --upgrade \
      --target "$home/site" "$pinned"
    rm -rf "$home/tools"
    touch "$home/complete"
  fi
) 9>"$home/lock"
ln -sfn "$home/site/pyarrow" build/pyarrow
# A build that is already configured looks again.
for cache in build/*/CMakeCache.txt; do [[ ! -e $cache ]] || touch "$cache"; done
