include(CMakeFindDependencyMacro)
find_dependency(Threads)
if(NOT TARGET hwy::hwy)
  find_dependency(hwy)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/sumscope-targets.cmake")
set(sumscope_sum_FOUND TRUE)

# sumscope::gpu is there if it was built and the CUDA toolkit is found.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/sumscope-gpu-targets.cmake")
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/sumscope-gpu-targets.cmake")
    set(sumscope_gpu_FOUND TRUE)
  endif()
endif()

# sumscope::mpi is there if it was built and MPI is found. That search compiles test programs, so
# it is left out where only other components are asked for.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/sumscope-mpi-targets.cmake" AND
    (NOT sumscope_FIND_COMPONENTS OR ";${sumscope_FIND_COMPONENTS};" MATCHES ";mpi;"))
  if(NOT TARGET MPI::MPI_CXX)
    include("${CMAKE_CURRENT_LIST_DIR}/sumscope-find-mpi.cmake")
  endif()
  if(TARGET MPI::MPI_CXX)
    include("${CMAKE_CURRENT_LIST_DIR}/sumscope-mpi-targets.cmake")
    set(sumscope_mpi_FOUND TRUE)
  endif()
endif()

foreach(sumscope_part IN LISTS sumscope_FIND_COMPONENTS)
  if(sumscope_FIND_REQUIRED_${sumscope_part} AND NOT sumscope_${sumscope_part}_FOUND)
    set(sumscope_FOUND FALSE)
    string(CONCAT sumscope_NOT_FOUND_MESSAGE "There is no sumscope::${sumscope_part}. The gpu "
      "component needs the CUDA toolkit, and mpi needs MPI's headers, both here and where sumscope "
      "was built.")
  endif()
endforeach()
