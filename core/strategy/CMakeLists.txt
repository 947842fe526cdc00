sumscope_library(strategy
  SOURCES compensated_kernel.cpp conditions.cpp cpu_kernels.cpp cpu_strategies.cpp
    gpu_strategies.cpp job.cpp plan.cpp strategy.cpp tree_kernels.cpp
  LINK sumscope_model sumscope_sum hwy::hwy)
sumscope_kernel_sources(compensated_kernel.cpp cpu_kernels.cpp tree_kernels.cpp)
