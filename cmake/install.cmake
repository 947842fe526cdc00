# Installs the programs, the public libraries and headers, and a package for find_package(sumscope).
# The components are cli, gui, mpi, bench and dev.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sumscope)

function(sumscope_install_library target export headers)
  install(TARGETS ${target} EXPORT ${export} COMPONENT dev)
  install(DIRECTORY ${headers}/sumscope TYPE INCLUDE COMPONENT dev)
  install(EXPORT ${export} NAMESPACE sumscope:: DESTINATION ${package_folder} COMPONENT dev)
endfunction()

sumscope_install_library(sumscope_sum sumscope-targets core/include)
if(sumscope_with_cuda)
  sumscope_install_library(sumscope_gpu sumscope-gpu-targets gpu_kernels/include)
endif()
if(sumscope_with_mpi)
  sumscope_install_library(sumscope_mpi sumscope-mpi-targets core/mpi/include)
  install(FILES cmake/sumscope-find-mpi.cmake DESTINATION ${package_folder} COMPONENT dev)
endif()

write_basic_package_version_file(sumscope-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/sumscope-config.cmake ${PROJECT_BINARY_DIR}/sumscope-config-version.cmake
  DESTINATION ${package_folder} COMPONENT dev)
install(FILES LICENSE TYPE DOC)

function(sumscope_install_program target component)
  if(TARGET ${target})
    # A cluster's MPI, or a library in the user's own folder, is not on the loader's path.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} COMPONENT ${component})
  endif()
endfunction()

sumscope_install_program(sumscope cli)
sumscope_install_program(sumscope-arrow cli)
sumscope_install_program(sumscope-hdf5 cli)
sumscope_install_program(sumscope-gui gui)
sumscope_install_program(sumscope-mpi mpi)
sumscope_install_program(sumscope-bench bench)

if(TARGET write_manual)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/manual/man1 TYPE MAN COMPONENT cli)
  install(FILES ${PROJECT_BINARY_DIR}/manual/sumscope
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT cli)
endif()

if(sumscope_with_gui)
  set(share ${CMAKE_INSTALL_DATADIR})
  install(DIRECTORY data/ DESTINATION ${share}/sumscope COMPONENT gui)
  install(FILES gui/sumscope.desktop DESTINATION ${share}/applications COMPONENT gui)
  install(FILES gui/sumscope.svg DESTINATION ${share}/icons/hicolor/scalable/apps COMPONENT gui)
endif()
