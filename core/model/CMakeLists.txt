sumscope_library(model
  SOURCES adders.cpp bounds.cpp compensated.cpp cpu_orders.cpp cub_order.cpp exact.cpp
    gpu_orders.cpp model.cpp permutation.cpp reference.cpp reference_products.cpp sorted.cpp
  LINK sumscope_base)
