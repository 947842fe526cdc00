sumscope_library(model SOURCES reference.cpp reference_products.cpp LINK sumscope_base)
sumscope_batch(sumscope_model orders adders.cpp bounds.cpp compensated.cpp cpu_orders.cpp
  cub_order.cpp exact.cpp gpu_orders.cpp model.cpp permutation.cpp sorted.cpp)
# Each order is compiled for six adders, which at -O3 takes much longer.
sumscope_batch(sumscope_model libraries LEVEL -O2
  eigen_orders.cpp jax_order.cpp library_parts.cpp loop_orders.cpp numpy_order.cpp torch_order.cpp)
sumscope_batch(sumscope_model torch_cuda LEVEL -O2
  torch_cuda_scan.cpp torch_cuda_scatter.cpp torch_cuda_sum.cpp)
