sumscope_library(cluster LINK sumscope_report sumscope_mpi)
sumscope_sources(sumscope_cluster LIGHT *.cpp)
sumscope_skip_mpi_bindings(sumscope_cluster)
