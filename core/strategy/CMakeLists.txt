sumscope_library(strategy SOURCES compensated_kernel.cpp cpu_kernels.cpp tree_kernels.cpp
  LINK sumscope_operation hwy::hwy)
sumscope_kernel_sources(compensated_kernel.cpp cpu_kernels.cpp tree_kernels.cpp)
sumscope_sources(sumscope_strategy FULL *job.cpp statistic_bound.cpp)
sumscope_sources(sumscope_strategy LIGHT *.cpp)
target_include_directories(sumscope_strategy PUBLIC ${PROJECT_SOURCE_DIR})

# The device layer is chosen when a program is linked. One with the property
# SUMSCOPE_ON_INTERPRETER gets the PTX interpreter's, so the same objects serve a test and a user.
if(sumscope_with_cuda)
  target_link_libraries(sumscope_strategy INTERFACE
    $<IF:$<BOOL:$<TARGET_PROPERTY:SUMSCOPE_ON_INTERPRETER>>,sumscope_device_ptx,sumscope_device>)
else()
  target_sources(sumscope_strategy PRIVATE ${PROJECT_SOURCE_DIR}/gpu_kernels/common/no_device.cpp)
endif()
