set(sources api.cpp fixed/launch.cu)
list(APPEND sources exact/launch.cpp exact/long_sums.cu exact/short_sums.cu)
list(APPEND sources keyed/api.cpp keyed/exact_keyed.cu)

sumscope_cuda_library(gpu SOURCES ${sources})
set_target_properties(sumscope_gpu PROPERTIES EXPORT_NAME gpu)
add_library(sumscope::gpu ALIAS sumscope_gpu)
set(libraries sumscope_gpu)
if(sumscope_with_tests)
  sumscope_ptx_library(gpu_ptx SOURCES ${sources})
  list(APPEND libraries sumscope_gpu_ptx)
endif()

foreach(library IN LISTS libraries)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # A parent project's --use_fast_math must not flush these kernels' subnormals.
  target_compile_options(${library} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-ftz=false>)
endforeach()

if(SUMSCOPE_TOOLS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/common/CMakeLists.txt)
  add_subdirectory(common)
endif()
