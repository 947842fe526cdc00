# Installs the public libraries and headers, and a package for find_package(sumscope).

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sumscope)

install(TARGETS sumscope_sum EXPORT sumscope-targets)
install(DIRECTORY core/include/sumscope TYPE INCLUDE)
install(EXPORT sumscope-targets NAMESPACE sumscope:: DESTINATION ${package_folder})
if(sumscope_with_cuda)
  install(TARGETS sumscope_gpu EXPORT sumscope-gpu-targets)
  install(DIRECTORY gpu_kernels/include/sumscope TYPE INCLUDE)
  install(EXPORT sumscope-gpu-targets NAMESPACE sumscope:: DESTINATION ${package_folder})
endif()
if(sumscope_with_mpi)
  install(TARGETS sumscope_mpi EXPORT sumscope-mpi-targets)
  install(DIRECTORY core/mpi/include/sumscope TYPE INCLUDE)
  install(EXPORT sumscope-mpi-targets NAMESPACE sumscope:: DESTINATION ${package_folder})
  if(TARGET sumscope-mpi)
    # A cluster's MPI is seldom on the loader's own path.
    set_target_properties(sumscope-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS sumscope-mpi)
  endif()
endif()

configure_package_config_file(cmake/sumscope-config.cmake.in sumscope-config.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(sumscope-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sumscope-config.cmake
  ${PROJECT_BINARY_DIR}/sumscope-config-version.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)

foreach(program sumscope sumscope-gui sumscope-bench)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()
