sumscope_library(mpi
  SOURCES agreement.cpp api.cpp column_kernel.cpp exchange.cpp merge.cpp merge_columns.cpp
  LINK sumscope_sum MPI::MPI_CXX)
sumscope_kernel_sources(column_kernel.cpp)
target_link_libraries(sumscope_mpi PRIVATE hwy::hwy)
target_include_directories(sumscope_mpi PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
sumscope_skip_mpi_bindings(sumscope_mpi)
set_target_properties(sumscope_mpi PROPERTIES EXPORT_NAME mpi)
add_library(sumscope::mpi ALIAS sumscope_mpi)
