include(GoogleTest)

# sumscope_test(name SOURCES ... LINK ...) makes the GoogleTest program test_<name>.
function(sumscope_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LINK")
  add_executable(test_${name})
  if(test_SOURCES)
    sumscope_sources(test_${name} FULL ${test_SOURCES})
  endif()
  sumscope_configure(test_${name})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # GoogleTest's macros are slow to optimise, and the code under test is in the libraries.
  target_compile_options(test_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(test_${name} PRIVATE sumscope_base GTest::gtest_main ${test_LINK})
  sumscope_link_helpers(${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(test_${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

if(sumscope_with_mpi AND MPIEXEC_EXECUTABLE)
  set(sumscope_mpi_environment
    # As root, and with more ranks than cores.
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_hwloc_base_binding_policy=none
    # Only shared memory and loopback. Containers forbid reading another process's memory, and
    # hwloc would look for GPUs through the X server.
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated
    OMPI_MCA_btl_vader_single_copy_mechanism=none HWLOC_COMPONENTS=-gl,-opencl
    OMPI_MCA_odls_base_sigkill_timeout=0
    # Open MPI leaks from plug-ins that it has unloaded by then, so no suppression can name them.
    LSAN_OPTIONS=detect_leaks=0)
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
