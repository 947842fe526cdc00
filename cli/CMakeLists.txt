# A library, so that the Python package prints reports as the commands do.
sumscope_library(commands SOURCES parser.cpp LINK sumscope_study)
target_link_libraries(sumscope_commands PRIVATE CLI11::CLI11 Threads::Threads)
# CLI11 runs for a fraction of a millisecond, and takes several times as long to build optimised.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
sumscope_batch(sumscope_commands commands LIGHT
  advise.cpp analyze.cpp diff.cpp doctor.cpp drift.cpp explain.cpp fingerprint.cpp generate.cpp
  list.cpp options.cpp repeat.cpp sum.cpp sweep.cpp)
sumscope_batch(sumscope_commands text LIGHT
  advise_text.cpp analyze_text.cpp console.cpp diff_text.cpp drift_text.cpp explain_text.cpp
  fingerprint_text.cpp help.cpp layout.cpp plots.cpp report_text.cpp sweep_plots.cpp sweep_text.cpp)

add_executable(sumscope main.cpp)
sumscope_configure(sumscope)
target_link_libraries(sumscope PRIVATE sumscope_commands)
set_target_properties(sumscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(sumscope_with_mpi)
  add_subdirectory(mpi)
endif()
