cmake_minimum_required(VERSION 3.22)
project(sumscope VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Analyse floating-point sums, and make them exact or reproducible")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(options)
include(targets)
include(dependencies)

add_subdirectory(core)
if(SUMSCOPE_TOOLS)
  add_subdirectory(cli)
endif()
if(sumscope_with_benchmarks)
  add_subdirectory(bench)
endif()
if(sumscope_with_tests)
  enable_testing()
  add_subdirectory(tests)
endif()

include(install)
sumscope_print_parts()
