set(SUMSCOPE_PEER_ARCH native CACHE STRING "The -march of Eigen in the benchmarks")

add_executable(sumscope-bench eigen_peer.cpp measure.cpp peers.cpp)
sumscope_sources(sumscope-bench LIGHT
  cases.cpp data.cpp main.cpp price.cpp recorder.cpp suite.cpp targets.cpp text_rates.cpp)
sumscope_configure(sumscope-bench)
set_target_properties(sumscope-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(sumscope-bench PRIVATE sumscope_command benchmark::benchmark
  Eigen3::Eigen TBB::tbb PkgConfig::mpfr)
# Only this peer is built for the host. The product chooses its kernels at run time. GCC 12 warns
# about its own AVX-512 intrinsics when Eigen inlines them.
set_source_files_properties(eigen_peer.cpp PROPERTIES COMPILE_OPTIONS
  "-march=${SUMSCOPE_PEER_ARCH};$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>;-Wno-uninitialized")
sumscope_kernel_sources(peers.cpp)

add_executable(sumscope-bench-statistics eigen_peer.cpp statistics.cpp)
sumscope_configure(sumscope-bench-statistics)
set_target_properties(sumscope-bench-statistics PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(sumscope-bench-statistics PRIVATE sumscope_io sumscope_sum Eigen3::Eigen)

if(openblas_FOUND)
  add_executable(sumscope-bench-matmul matmul.cpp)
  sumscope_configure(sumscope-bench-matmul)
  target_compile_options(sumscope-bench-matmul PRIVATE -O1)
  set_target_properties(sumscope-bench-matmul PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(sumscope-bench-matmul PRIVATE sumscope_io sumscope_sum PkgConfig::openblas)
endif()

if(sumscope_with_gui)
  add_executable(sumscope-bench-app app_latency.cpp)
  sumscope_configure(sumscope-bench-app)
  set_target_properties(sumscope-bench-app PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(sumscope-bench-app PRIVATE sumscope_gui)
endif()

if(sumscope_with_mpi)
  add_executable(sumscope-bench-mpi mpi_allreduce.cpp)
  sumscope_configure(sumscope-bench-mpi)
  sumscope_skip_mpi_bindings(sumscope-bench-mpi)
  set_target_properties(sumscope-bench-mpi PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(sumscope-bench-mpi PRIVATE sumscope_io sumscope_mpi)
endif()
