# shellcheck shell=bash
# Sourced by the scripts that put the system's libraries beside the programs.

# cached BUILD NAME   prints a variable of CMake's cache
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

# hdf5_of BUILD   prints the path of the HDF5 library, if the programs use it. They load it on first
# use, so ldd does not list it.
hdf5_of() {
  local library
  library=$(cached "$1" hdf5_library)
  [[ -f $library && $(cached "$1" SUMSCOPE_HDF5) != OFF ]] || return 0
  library=$(realpath "$library")
  echo "$(dirname "$library")/$(objdump -p "$library" | sed -n 's/^ *SONAME *//p')"
}

# libraries_of FILE...   prints the libraries that the files load, bar glibc's
libraries_of() {
  ldd "$@" | sed -n 's/.* => \(.*\) (0x.*/\1/p; s/^\t\(.*\) => not found/\1/p' |
    grep -Ev '/(ld-linux[^/]*|lib(c|m|mvec|dl|rt|pthread|resolv)\.so[^/]*)$' | sort -u
}

# copy_notices BUILD FOLDER LIBRARY...   gathers the notices of the libraries and of the code that
# is compiled in
copy_notices() {
  local folder=$2 library paths=() package
  mkdir -p "$folder"
  cp "$1/copyright" "$folder/sumscope"
  shift 2
  command -v dpkg-query >/dev/null || return 0
  # dpkg may know a file under /lib by its path under /usr/lib, or the other way round.
  for library in "$@"; do paths+=("${library#/usr}" "/usr${library#/usr}"); done
  for package in $(dpkg-query -S "${paths[@]}" 2>/dev/null | sed 's/[:,].*//' | sort -u); do
    if [[ -f /usr/share/doc/$package/copyright ]]; then
      cp -L "/usr/share/doc/$package/copyright" "$folder/$package"
    fi
  done
}
