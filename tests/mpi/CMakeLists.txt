if(NOT sumscope_mpi_environment)
  return()
endif()

add_executable(test_mpi column_kernel_test.cpp main.cpp sum_test.cpp vectors_test.cpp)
sumscope_configure(test_mpi)
sumscope_skip_mpi_bindings(test_mpi)
target_include_directories(test_mpi PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(test_mpi PRIVATE -O1)
target_link_libraries(test_mpi PRIVATE sumscope_mpi sumscope_model GTest::gtest)

function(add_mpi_test name ranks filter)
  add_test(NAME mpi.${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:test_mpi> --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(mpi.${name} PROPERTIES ENVIRONMENT "${sumscope_mpi_environment}" TIMEOUT 300)
endfunction()

add_mpi_test(column_kernel 1 column_kernel.*)
foreach(ranks 1 2 3 7)
  add_mpi_test(ranks_${ranks} ${ranks} sum.*:vectors.*)
endforeach()
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_mpi_test(long_vectors 2 long_vectors.*)
endif()
