sumscope_library(sum
  SOURCES api.cpp exact.cpp exact_kernel.cpp exact_slices.cpp exponent_bins.cpp fixed.cpp
    fixed_kernel.cpp gather.cpp serialize.cpp simd.cpp threads.cpp transpose.cpp)
target_sources(sumscope_sum PRIVATE bin_kernel.cpp exact_products.cpp exact_squares.cpp pairs.cpp
  product_kernel.cpp statistics_api.cpp wide_adder.cpp)
sumscope_kernel_sources(bin_kernel.cpp exact_kernel.cpp fixed_kernel.cpp product_kernel.cpp)
target_link_libraries(sumscope_sum PRIVATE hwy::hwy Threads::Threads)
target_include_directories(sumscope_sum INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(sumscope_sum PROPERTIES EXPORT_NAME sum)
add_library(sumscope::sum ALIAS sumscope_sum)
