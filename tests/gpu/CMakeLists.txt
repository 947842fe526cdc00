if(NOT sumscope_with_cuda)
  return()
endif()

# The same tests run on the PTX interpreter, and on a card where there is one.
set(oracles sumscope_model sumscope_sum nlohmann_json::nlohmann_json)
add_library(gpu_checks OBJECT)
sumscope_sources(gpu_checks FULL exact_test.cpp fixed_test.cpp keyed_test.cpp library_test.cpp)
sumscope_configure(gpu_checks)
target_compile_options(gpu_checks PRIVATE -O0)
target_include_directories(gpu_checks PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests
  ${PROJECT_SOURCE_DIR}/gpu_kernels/include)
target_include_directories(gpu_checks SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpu_checks PUBLIC GTest::gtest ${oracles})

sumscope_test(gpu_interpreted SOURCES interpreter_only_test.cpp keyed_schedules_test.cpp
  LINK gpu_checks sumscope_device_ptx)
sumscope_test(gpu_card LINK gpu_checks sumscope_device)
