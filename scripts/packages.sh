# shellcheck shell=bash
# Sourced by the other scripts: installs missing Debian or Ubuntu packages, saying so first.

library_packages=(libhwy-dev libboost-dev libcli11-dev libfast-float-dev libfmt-dev
  nlohmann-json3-dev libzip-dev libdeflate-dev libxxhash-dev)
build_packages=(g++ cmake ninja-build ccache pkg-config "${library_packages[@]}" libhdf5-dev)
test_packages=(groff-base libeigen3-dev libgtest-dev python3-pytest python3-numpy time)
bench_packages=(libbenchmark-dev libeigen3-dev libtbb-dev libmpfr-dev libopenblas-pthread-dev)
gui_packages=(qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev fonts-dejavu-core)
mpi_packages=(libopenmpi-dev openmpi-bin)
python_packages=(python3-dev python3-venv)
sanitize_packages=(clang-22 libclang-rt-22-dev)
lint_packages=(git clang-format-19 clang-tidy-22 shellcheck python3-venv)
deb_packages=(dpkg-dev file)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user python3)

# install_missing GROUP...   where each group names one of the lists above
install_missing() {
  local wanted=() missing=() group package
  for group in "$@"; do
    case $group in
      build) wanted+=("${build_packages[@]}") ;;
      test) wanted+=("${test_packages[@]}") ;;
      bench) wanted+=("${bench_packages[@]}") ;;
      gui) wanted+=("${gui_packages[@]}") ;;
      mpi) wanted+=("${mpi_packages[@]}") ;;
      python) wanted+=("${python_packages[@]}") ;;
      sanitize) wanted+=("${sanitize_packages[@]}") ;;
      lint) wanted+=("${lint_packages[@]}") ;;
      deb) wanted+=("${deb_packages[@]}") ;;
      aarch64) wanted+=("${aarch64_packages[@]}") ;;
    esac
  done
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. If CMake misses something, install the equivalent of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local as_root=()
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      exit 2
    fi
    as_root=(sudo)
  fi
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
