# Finds the system's libraries. Nothing is vendored or downloaded.

# Notes a library as missing unless the variable `found` is true, so that one message names them all.
macro(sumscope_require found title debian_package)
  if(NOT ${found})
    list(APPEND sumscope_missing_titles "${title}")
    list(APPEND sumscope_missing_packages ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
# A parent project may have its own.
if(NOT TARGET hwy::hwy)
  find_package(hwy 1.0.3 QUIET)
  sumscope_require(hwy_FOUND "Highway 1.0.3 or later" libhwy-dev)
endif()

if(SUMSCOPE_TOOLS)
  find_package(Boost 1.74 CONFIG QUIET)
  sumscope_require(Boost_FOUND "Boost 1.74 or later" libboost-dev)
  find_package(CLI11 2.1 QUIET)
  sumscope_require(CLI11_FOUND "CLI11 2.1 or later" libcli11-dev)
  find_package(FastFloat QUIET)
  sumscope_require(FastFloat_FOUND "fast_float" libfast-float-dev)
  find_package(fmt 8 QUIET)
  sumscope_require(fmt_FOUND "fmt 8 or later" libfmt-dev)
  find_package(Iconv QUIET)
  sumscope_require(Iconv_FOUND "iconv" libc6-dev)
  find_package(nlohmann_json 3.10 QUIET)
  sumscope_require(nlohmann_json_FOUND "nlohmann/json 3.10 or later" nlohmann-json3-dev)
  find_package(PkgConfig QUIET)
  sumscope_require(PKG_CONFIG_FOUND "pkg-config" pkg-config)
  if(PKG_CONFIG_FOUND)
    # Debian 12 ships a broken CMake package for libzip.
    pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip)
    pkg_check_modules(libdeflate QUIET IMPORTED_TARGET libdeflate)
    pkg_check_modules(xxhash QUIET IMPORTED_TARGET libxxhash)
  endif()
  sumscope_require(libzip_FOUND "libzip" libzip-dev)
  sumscope_require(libdeflate_FOUND "libdeflate" libdeflate-dev)
  sumscope_require(xxhash_FOUND "xxHash" libxxhash-dev)
  include(${CMAKE_CURRENT_LIST_DIR}/python.cmake)
endif()

if(sumscope_missing_packages)
  list(JOIN sumscope_missing_titles ", " titles)
  list(JOIN sumscope_missing_packages " " packages)
  message(FATAL_ERROR "sumscope cannot find: ${titles}.\n"
    "On Debian or Ubuntu, run:\n  sudo apt-get install ${packages}\n"
    "Elsewhere install their development packages, or add their folder to CMAKE_PREFIX_PATH.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)

if(SUMSCOPE_MPI)
  include(${CMAKE_CURRENT_LIST_DIR}/sumscope-find-mpi.cmake)
endif()
sumscope_optional_part(mpi FOUND MPI_FOUND NEEDS "MPI 3.0, such as Open MPI or MPICH")

if(SUMSCOPE_TOOLS)
  sumscope_optional_part(python FOUND Python_FOUND nanobind_FOUND
    NEEDS "Python 3.10 with its headers, and nanobind")

  pkg_check_modules(hdf5 QUIET hdf5>=1.10.3)
  find_library(hdf5_library ${CMAKE_SHARED_LIBRARY_PREFIX}hdf5${CMAKE_SHARED_LIBRARY_SUFFIX}
    HINTS ${hdf5_LIBRARY_DIRS})
  sumscope_optional_part(hdf5 FOUND hdf5_FOUND hdf5_library
    NEEDS "HDF5 1.10.3, to read Keras, netCDF-4 and .h5 files")
  include(${CMAKE_CURRENT_LIST_DIR}/arrow.cmake)

  if(SUMSCOPE_GUI)
    find_package(Qt6 6.4 QUIET COMPONENTS Widgets Svg Test)
  endif()
  sumscope_optional_part(gui FOUND Qt6_FOUND NEEDS "Qt 6.4 with its Widgets, Svg and Test modules")

  find_package(GTest QUIET)
  sumscope_optional_part(tests FOUND GTest_FOUND NEEDS "GoogleTest")

  find_package(benchmark QUIET)
  find_package(Eigen3 QUIET NO_MODULE)
  find_package(TBB QUIET)
  pkg_check_modules(mpfr QUIET IMPORTED_TARGET mpfr)
  pkg_check_modules(openblas QUIET IMPORTED_TARGET openblas)
  sumscope_optional_part(benchmarks FOUND benchmark_FOUND Eigen3_FOUND TBB_FOUND mpfr_FOUND
    NEEDS "Google Benchmark, Eigen, oneTBB and MPFR")
endif()
