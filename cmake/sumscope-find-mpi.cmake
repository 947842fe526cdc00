# Looks for MPI, for the build and for the installed package.
#
# Debian's openmpi-bin brings a compiler wrapper without the headers that it names. FindMPI then
# stops the whole configuration, even when told to be quiet, so the wrapper is tried first.

set(sumscope_mpi_wrapper_status 0)
if(NOT MPI_CXX_COMPILER AND NOT MPI_HOME AND NOT DEFINED ENV{MPI_HOME})
  find_program(sumscope_mpi_wrapper mpicxx NO_CACHE)
  if(sumscope_mpi_wrapper)
    execute_process(COMMAND ${sumscope_mpi_wrapper} -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
      -include mpi.h -E -x c++ /dev/null
      RESULT_VARIABLE sumscope_mpi_wrapper_status OUTPUT_QUIET ERROR_QUIET)
  endif()
endif()
if(sumscope_mpi_wrapper_status EQUAL 0)
  find_package(MPI 3.0 QUIET COMPONENTS CXX)
endif()
