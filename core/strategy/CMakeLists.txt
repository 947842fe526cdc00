sumscope_library(strategy
  SOURCES compensated_kernel.cpp conditions.cpp cpu_kernels.cpp cpu_strategies.cpp cuda_plan.cpp
    device_job.cpp gpu_strategies.cpp job.cpp plan.cpp strategy.cpp tree_kernels.cpp
  LINK sumscope_model sumscope_sum hwy::hwy)
target_sources(sumscope_strategy PRIVATE statistic.cpp statistic_bound.cpp statistic_job.cpp)
sumscope_kernel_sources(compensated_kernel.cpp cpu_kernels.cpp tree_kernels.cpp)
target_sources(sumscope_strategy PRIVATE library.cpp library_strategies.cpp)
set_source_files_properties(library.cpp library_strategies.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_include_directories(sumscope_strategy PUBLIC ${PROJECT_SOURCE_DIR})

# The device layer is chosen when a program is linked. One with the property
# SUMSCOPE_ON_INTERPRETER gets the PTX interpreter's, so the same objects serve a test and a user.
if(sumscope_with_cuda)
  target_link_libraries(sumscope_strategy INTERFACE
    $<IF:$<BOOL:$<TARGET_PROPERTY:SUMSCOPE_ON_INTERPRETER>>,sumscope_device_ptx,sumscope_device>)
else()
  target_sources(sumscope_strategy PRIVATE ${PROJECT_SOURCE_DIR}/gpu_kernels/common/no_device.cpp)
endif()
