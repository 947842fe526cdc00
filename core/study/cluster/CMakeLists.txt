sumscope_library(cluster LINK sumscope_study sumscope_mpi)
sumscope_batch(sumscope_cluster cluster LIGHT json.cpp sum.cpp together.cpp)
sumscope_skip_mpi_bindings(sumscope_cluster)
