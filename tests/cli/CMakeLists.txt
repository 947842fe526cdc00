# The first Python on the path may be a virtual environment that lacks the system's packages.
foreach(python IN ITEMS python3 /usr/bin/python3 "")
  if(python STREQUAL "")
    message(STATUS "Skipping the command-line tests: no python3 can import pytest and numpy")
    return()
  endif()
  execute_process(COMMAND ${python} -c "import pytest, numpy, sys; print(sys.executable)"
    RESULT_VARIABLE failed OUTPUT_VARIABLE interpreter ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT failed)
    break()
  endif()
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REPLACE "test_" "cli." name ${name})
  add_test(NAME ${name} COMMAND ${interpreter} -B -m pytest -q -rs -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SUMSCOPE=$<TARGET_FILE:sumscope>)
endforeach()

if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME cli.huge COMMAND ${interpreter} -B -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/huge.py::test_a_pipe)
  set_tests_properties(cli.huge PROPERTIES ENVIRONMENT SUMSCOPE=$<TARGET_FILE:sumscope>)
endif()

# On a simulated card small enough for short inputs to fill.
if(sumscope_with_cuda)
  add_test(NAME cli.cuda_backend COMMAND ${interpreter} -B -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/cuda_backend.py)
  set_tests_properties(cli.cuda_backend PROPERTIES ENVIRONMENT
    "SUMSCOPE=$<TARGET_FILE:sumscope_interpreted>;SUMSCOPE_PTX_SMS=2;SUMSCOPE_PTX_L2=65536")
  add_test(NAME cli.card_command COMMAND ${interpreter} -B -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/card_command.py)
  set_tests_properties(cli.card_command PROPERTIES ENVIRONMENT SUMSCOPE=$<TARGET_FILE:sumscope>)
endif()

if(sumscope_mpi_environment)
  add_test(NAME cli.mpi COMMAND ${interpreter} -B -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/mpi_program.py)
  set(programs SUMSCOPE=$<TARGET_FILE:sumscope> SUMSCOPE_MPI=$<TARGET_FILE:sumscope-mpi>
    MPIEXEC=${MPIEXEC_EXECUTABLE})
  set_tests_properties(cli.mpi PROPERTIES ENVIRONMENT "${programs};${sumscope_mpi_environment}")
endif()
