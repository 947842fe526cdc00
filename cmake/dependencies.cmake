# Finds the system's libraries. Nothing is vendored or downloaded.

find_package(Threads REQUIRED)
find_package(hwy 1.0.3 REQUIRED)
include(cuda)

if(SUMSCOPE_TOOLS)
  find_package(Boost 1.74 CONFIG REQUIRED)
  find_package(CLI11 2.1 REQUIRED)
  find_package(FastFloat REQUIRED)
  find_package(fmt 8 REQUIRED)
  find_package(nlohmann_json 3.10 REQUIRED)
  # Debian 12 ships a broken CMake package for libzip.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

  find_package(GTest QUIET)
  sumscope_optional_part(tests FOUND GTest_FOUND NEEDS "GoogleTest")

  find_package(benchmark QUIET)
  find_package(Eigen3 QUIET NO_MODULE)
  find_package(TBB QUIET)
  pkg_check_modules(mpfr QUIET IMPORTED_TARGET mpfr)
  sumscope_optional_part(benchmarks FOUND benchmark_FOUND Eigen3_FOUND TBB_FOUND mpfr_FOUND
    NEEDS "Google Benchmark, Eigen, oneTBB and MPFR")
endif()
