# What sumscope and sumscope-mpi share.
sumscope_library(cli SOURCES parser.cpp LINK sumscope_command)
target_link_libraries(sumscope_cli PRIVATE CLI11::CLI11 Threads::Threads)
# CLI11 runs for a fraction of a millisecond, and takes several times as long to build optimised.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
sumscope_sources(sumscope_cli LIGHT console.cpp help.cpp)

add_executable(sumscope main.cpp)
sumscope_configure(sumscope)
target_link_libraries(sumscope PRIVATE sumscope_cli)
set_target_properties(sumscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The wheel has no place for a manual, and a cross build cannot run its writer.
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  add_executable(write_manual)
  sumscope_sources(write_manual -O0 manual.cpp)
  sumscope_configure(write_manual)
  target_link_libraries(write_manual PRIVATE sumscope_cli)
  add_custom_command(TARGET write_manual POST_BUILD COMMAND write_manual ${PROJECT_BINARY_DIR}/manual)
endif()

if(sumscope_with_mpi)
  add_subdirectory(mpi)
endif()
