sumscope_library(model
  SOURCES adders.cpp bounds.cpp compensated.cpp cpu_orders.cpp cub_order.cpp exact.cpp
    gpu_orders.cpp model.cpp permutation.cpp reference.cpp reference_products.cpp sorted.cpp
  LINK sumscope_base)
set(library_orders eigen_orders.cpp jax_order.cpp loop_orders.cpp numpy_order.cpp torch_order.cpp)
target_sources(sumscope_model PRIVATE ${library_orders} library_parts.cpp)
# Each order is compiled for six adders, which at -O3 takes much longer.
set_source_files_properties(${library_orders} PROPERTIES COMPILE_OPTIONS -O2)
