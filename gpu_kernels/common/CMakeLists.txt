# The common kernels and the device layer of the `cuda` backend. Neither is installed.
set(sources atomic_keyed.cu cub.cu device.cpp reductions.cu)

sumscope_cuda_library(device SOURCES ${sources} LINK sumscope_gpu fmt::fmt)
if(sumscope_with_tests)
  sumscope_ptx_library(device_ptx SOURCES ${sources} LINK sumscope_gpu_ptx fmt::fmt)
endif()
