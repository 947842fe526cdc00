if(NOT sumscope_with_cuda)
  return()
endif()

sumscope_library(ptx LINK Boost::headers fmt::fmt Threads::Threads)
sumscope_sources(sumscope_ptx LIGHT api_*.cpp
  assemble.cpp module.cpp registers.cpp runtime.cpp statement.cpp tokens.cpp)
sumscope_sources(sumscope_ptx FULL memory.cpp ops_*.cpp races.cpp scheduler.cpp)
target_include_directories(sumscope_ptx PUBLIC
  ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/core ${PROJECT_SOURCE_DIR}/core/include)
target_include_directories(sumscope_ptx SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# Every kernel test waits for the interpreter, so it is optimised whatever the build type.
target_compile_options(sumscope_ptx PRIVATE -O2)

# The tests' kernels are apart from their checks, since nvcc would parse GoogleTest twice a file.
sumscope_ptx_library(ptx_samples SOURCES samples/arithmetic.cu samples/cub.cu samples/threads.cu)
sumscope_test(ptx SOURCES arithmetic_test.cpp runtime_test.cpp threads_test.cpp
  LINK sumscope_ptx_samples)
