# CPack's Debian packages: one for each part that was built, so that a server needs no Qt or MPI.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The sumscope authors" CACHE STRING "The Maintainer field of the packages")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# What dpkg-shlibdeps cannot see. package_dependencies.cmake looks these up when CPack runs.
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_dependencies.cmake)
if(sumscope_with_hdf5)
  set(CPACK_SUMSCOPE_HDF5 ${hdf5_library})
endif()
if(TARGET sumscope-mpi)
  set(CPACK_SUMSCOPE_MPIEXEC ${MPIEXEC_EXECUTABLE})
endif()

# The programs hold code from header-only libraries, whose notices must travel with them.
file(READ LICENSE notices)
set(copyright ${PROJECT_BINARY_DIR}/copyright)
foreach(package libcli11-dev libfast-float-dev libfmt-dev libhwy-dev nlohmann-json3-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(READ /usr/share/doc/${package}/copyright notice)
    string(APPEND notices "\n\nIncludes code from ${package}:\n\n${notice}")
  endif()
endforeach()
if(sumscope_with_cuda)
  string(APPEND notices "\n\nIncludes NVIDIA's CUDA run time, under the CUDA Toolkit's licence, and\n"
    "code from NVIDIA's CCCL, under the BSD 3-Clause and Apache 2.0 licences.\n")
endif()
file(WRITE ${copyright} "${notices}")

set(CPACK_COMPONENTS_ALL "")
macro(sumscope_deb target component name description)
  if(TARGET ${target})
    string(TOUPPER ${component} upper)
    list(APPEND CPACK_COMPONENTS_ALL ${component})
    set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${name})
    set(CPACK_DEBIAN_${upper}_DESCRIPTION "${description}")
    install(FILES ${copyright} DESTINATION share/doc/${name} COMPONENT ${component} EXCLUDE_FROM_ALL)
  endif()
endmacro()

sumscope_deb(sumscope cli sumscope
  "The command line shows how wrong a sum is, what changes its bits and what\neach cure costs. It also finds where two runs of a program part.")
sumscope_deb(sumscope-gui gui sumscope-gui
  "The desktop app draws the error, spread and speed of each way to sum, on\nyour own data or on its samples.")
sumscope_deb(sumscope-mpi mpi sumscope-mpi
  "This program sums a file on several machines under MPI, with bits that do\nnot depend on the number of ranks.")
sumscope_deb(sumscope_sum dev libsumscope-dev
  "These are the C++ headers, static libraries and CMake package for exact and\nfixed-order sums.")

set(same_version "sumscope (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_GUI_PACKAGE_DEPENDS "${same_version}, qt6-qpa-plugins")
# Newer releases keep the icon's decoder apart from the Svg library.
set(CPACK_DEBIAN_GUI_PACKAGE_RECOMMENDS "qt6-wayland, qt6-svg-plugins | libqt6svg6")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "${same_version}")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libhwy-dev (>= ${hwy_VERSION})")
if(sumscope_with_mpi)
  set(CPACK_DEBIAN_DEV_PACKAGE_SUGGESTS mpi-default-dev)
endif()

include(CPack)
