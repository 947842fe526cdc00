sumscope_library(model SOURCES reference.cpp reference_products.cpp LINK sumscope_base)
# Each order is compiled for six adders, which at -O3 takes much longer.
sumscope_sources(sumscope_model -O2
  eigen_orders.cpp jax_order.cpp library_parts.cpp loop_orders.cpp numpy_order.cpp
  output_orders.cpp product_orders.cpp torch_*.cpp)
sumscope_sources(sumscope_model FULL *.cpp)
