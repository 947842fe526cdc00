sumscope_library(cluster SOURCES json.cpp sum.cpp together.cpp LINK sumscope_study sumscope_mpi)
sumscope_skip_mpi_bindings(sumscope_cluster)
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O1)
