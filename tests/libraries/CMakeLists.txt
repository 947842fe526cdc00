sumscope_test(libraries SOURCES library_test.cpp torch_cuda_test.cpp LINK sumscope_strategy)
# It makes half a billion values, so it is optimised, unlike the tests.
add_library(torch_cuda_recording STATIC torch_cuda_recording.cpp)
sumscope_configure(torch_cuda_recording)
target_include_directories(torch_cuda_recording PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(torch_cuda_recording PUBLIC sumscope_base)
target_link_libraries(test_libraries PRIVATE torch_cuda_recording)

# The real Eigen, once for each instruction set. Each is a shared library that hides its symbols,
# since the linker would otherwise pick one copy of every inline function for all of them.
find_package(Eigen3 3.4 QUIET NO_MODULE)
if(NOT Eigen3_FOUND OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(STATUS "The models of Eigen are not tested: that needs Eigen 3.4 on x86-64")
  return()
endif()
target_sources(test_libraries PRIVATE eigen_test.cpp)
foreach(isa sse2 avx2 avx512f avx512dq)
  add_library(real_eigen_${isa} SHARED real_eigen.cpp)
  sumscope_configure(real_eigen_${isa})
  set_target_properties(real_eigen_${isa} PROPERTIES CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(real_eigen_${isa} PRIVATE REAL_EIGEN=eigen_with_${isa})
  # Eigen's AVX-512 needs FMA, and GCC 12 warns about its own intrinsics when Eigen inlines them.
  target_compile_options(real_eigen_${isa} PRIVATE -O1 -m${isa} -fno-sanitize=all -w
    $<$<NOT:$<STREQUAL:${isa},sse2>>:-mfma>)
  target_link_libraries(real_eigen_${isa} PRIVATE Eigen3::Eigen)
  target_link_libraries(test_libraries PRIVATE real_eigen_${isa})
endforeach()
