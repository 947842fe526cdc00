#!/usr/bin/env bash
# Installs the Python package with pip, then runs tests/python, which also runs the examples.
# Usage: scripts/test_python.sh [PYTEST_ARGUMENT...]
#
# The pinned libraries take several gigabytes, so checkouts share one virtual environment in the
# user's cache folder. SUMSCOPE_VENV names another that has them. The package is never installed
# into it.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
install_missing build python

requirements=tests/python/requirements.txt
venv=${SUMSCOPE_VENV:-}
if [[ -z $venv ]]; then
  key=$({ /usr/bin/python3 --version && cat "$requirements"; } | sha256sum | cut -c1-16)
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/sumscope/venv-$key
  mkdir -p "$venv"
  (
    flock 9
    if [[ ! -e $venv/complete ]]; then
      echo "Installing $requirements into $venv" >&2
      /usr/bin/python3 -m venv "$venv"
      "$venv/bin/pip" install -q --no-compile --no-cache-dir -r "$requirements"
      touch "$venv/complete"
    fi
  ) 9>"$venv/lock"
fi

# With the strict preset's compiler and flags, in a folder as deep as its own, ccache already has
# all but the extension.
site=$PWD/build/python-site
rm -rf "$site"
CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
  "$venv/bin/pip" install -q --no-build-isolation --no-deps --target "$site" . \
  --config-settings=build-dir=build/python --config-settings=cmake.define.SUMSCOPE_WERROR=ON \
  --config-settings=cmake.define.SUMSCOPE_ARROW=ON

(($#)) || set -- tests/python
# Many tests start a process, in which compiling PyTorch's source again would take seconds.
PYTHONPATH=$site SUMSCOPE=$site/bin/sumscope JAX_PLATFORMS=cpu \
  PYTHONDONTWRITEBYTECODE='' PYTHONPYCACHEPREFIX=$PWD/build/pycache \
  "$venv/bin/python" -m pytest -q -rs -p no:cacheprovider "$@"
