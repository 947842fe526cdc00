#!/usr/bin/env bash
# Builds a wheel that carries its libraries into build/wheels, and prints its path. It is for the
# Python that PYTHON names, by default the system's. Arguments go to `pip wheel`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh
# shellcheck source=scripts/bundle.sh
source scripts/bundle.sh
install_missing build python

build=build/wheel
work=$PWD/build/wheel-work
rm -rf "$work"
"${PYTHON:-/usr/bin/python3}" -m venv "$work/tools"
PATH=$work/tools/bin:$PATH
pip install -q 'auditwheel>=6' patchelf wheel >&2
pip wheel --no-deps -w "$work/plain" --config-settings=build-dir="$build" \
  --config-settings=cmake.define.SUMSCOPE_ARROW=OFF "$@" . >&2
wheel unpack -d "$work/open" "$work"/plain/*.whl >&2
open=$(echo "$work"/open/*)

# auditwheel would move the program too, but its launcher misses it after `pip install --user`.
script=$(echo "$open"/*.data/scripts/sumscope)
install -D "$script" "$open/sumscope/bin/sumscope"
install python/launcher.py "$script"
if [[ -f $script-hdf5 ]]; then mv "$script-hdf5" "$open/sumscope/bin"; fi

# In the folder that auditwheel fills and makes the programs search. It adds what HDF5 needs.
mapfile -t hdf5 < <(hdf5_of "$build")
for library in "${hdf5[@]}"; do install -D -t "$open/sumscope.libs" "$library"; done

mapfile -t libraries < <(libraries_of "$open"/sumscope/{bin/*,*.so} "${hdf5[@]}")
copy_notices "$build" "$(echo "$open"/*.dist-info)/licenses/bundled" "${hdf5[@]}" "${libraries[@]}"
wheel pack -d "$work" "$open" >&2
auditwheel repair -w "$work/repaired" "$work"/*.whl >&2

mkdir -p build/wheels
wheel=$(basename "$work"/repaired/*.whl)
mv "$work/repaired/$wheel" build/wheels
rm -rf "$work"
echo "$PWD/build/wheels/$wheel"
