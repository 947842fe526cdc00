# The installed library carries the sanitizers' symbols, so the consumer takes the same flags.
add_test(NAME package.installs_and_is_found
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS} -Dhwy_DIR=${hwy_DIR}
    -DGENERATOR=${CMAKE_GENERATOR} -DWITH_CUDA=${sumscope_with_cuda}
    -DMPIEXEC=$<$<BOOL:${sumscope_with_mpi}>:${MPIEXEC_EXECUTABLE}>
    -P ${CMAKE_CURRENT_SOURCE_DIR}/install_and_use.cmake)
set_tests_properties(package.installs_and_is_found PROPERTIES
  ENVIRONMENT "${sumscope_mpi_environment}")

add_test(NAME package.leaves_a_parent_project_alone
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/parent
    -DCOMPILER=${CMAKE_CXX_COMPILER} -Dhwy_DIR=${hwy_DIR} -DGENERATOR=${CMAKE_GENERATOR}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/take_as_subproject.cmake)
