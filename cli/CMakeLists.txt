add_library(sumscope_commands STATIC
  advise.cpp advise_text.cpp
  explain.cpp
  analyze.cpp console.cpp doctor.cpp generate.cpp layout.cpp list.cpp options.cpp
  diff.cpp diff_text.cpp fingerprint.cpp repeat.cpp
  parser.cpp plots.cpp report_text.cpp sum.cpp sweep.cpp sweep_plots.cpp sweep_text.cpp)
sumscope_configure(sumscope_commands)
# A library, so that the Python package prints reports as the commands do.
target_link_libraries(sumscope_commands PUBLIC sumscope_study PRIVATE CLI11::CLI11 Threads::Threads)
target_sources(sumscope_commands PRIVATE drift.cpp)

add_executable(sumscope main.cpp)
sumscope_configure(sumscope)
target_link_libraries(sumscope PRIVATE sumscope_commands)
set_target_properties(sumscope PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# CLI11 runs for a fraction of a millisecond, and takes several times as long to build optimised.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(sumscope_with_mpi)
  add_subdirectory(mpi)
endif()
