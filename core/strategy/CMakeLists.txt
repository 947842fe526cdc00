sumscope_library(strategy SOURCES compensated_kernel.cpp cpu_kernels.cpp tree_kernels.cpp
  LINK sumscope_model sumscope_sum hwy::hwy)
sumscope_kernel_sources(compensated_kernel.cpp cpu_kernels.cpp tree_kernels.cpp)
sumscope_batch(sumscope_strategy jobs device_job.cpp job.cpp statistic_bound.cpp statistic_job.cpp)
sumscope_batch(sumscope_strategy table LIGHT
  conditions.cpp cpu_strategies.cpp cuda_plan.cpp gpu_strategies.cpp library.cpp
  library_strategies.cpp plan.cpp statistic.cpp strategy.cpp torch_cuda_strategies.cpp)
target_include_directories(sumscope_strategy PUBLIC ${PROJECT_SOURCE_DIR})

# The device layer is chosen when a program is linked. One with the property
# SUMSCOPE_ON_INTERPRETER gets the PTX interpreter's, so the same objects serve a test and a user.
if(sumscope_with_cuda)
  target_link_libraries(sumscope_strategy INTERFACE
    $<IF:$<BOOL:$<TARGET_PROPERTY:SUMSCOPE_ON_INTERPRETER>>,sumscope_device_ptx,sumscope_device>)
else()
  target_sources(sumscope_strategy PRIVATE ${PROJECT_SOURCE_DIR}/gpu_kernels/common/no_device.cpp)
endif()
