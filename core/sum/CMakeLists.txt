set(kernels bin_kernel.cpp bounded_kernel.cpp elementary_kernel.cpp exact_kernel.cpp fixed_kernel.cpp
  moving_kernel.cpp product_kernel.cpp matrix/kernels.cpp)
sumscope_library(sum SOURCES ${kernels} simd.cpp)
sumscope_kernel_sources(${kernels})
sumscope_sources(sumscope_sum FULL *.cpp matrix/*.cpp)
target_link_libraries(sumscope_sum PRIVATE hwy::hwy Threads::Threads)
target_include_directories(sumscope_sum INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(sumscope_sum PROPERTIES EXPORT_NAME sum)
add_library(sumscope::sum ALIAS sumscope_sum)
