# What to build. An optional part is AUTO (built if its dependencies are found), ON or OFF.

option(SUMSCOPE_TOOLS "Build the command line; OFF leaves the libraries, which need only Highway"
  ${PROJECT_IS_TOP_LEVEL})
option(SUMSCOPE_INSTALL "Make install rules" ${PROJECT_IS_TOP_LEVEL})
option(SUMSCOPE_UNITY "Compile related files together; OFF compiles each alone, which is slower" ON)
option(SUMSCOPE_WERROR "Treat warnings as errors" OFF)

# A parent project gets only what it asks for, and waits for no search that it did not.
set(sumscope_part_default OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(sumscope_part_default AUTO)
endif()
foreach(part ARROW BENCHMARKS CUDA GUI HDF5 MPI PYTHON TESTS)
  set(SUMSCOPE_${part} ${sumscope_part_default} CACHE STRING "Build this part: AUTO, ON or OFF")
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  find_program(SUMSCOPE_CCACHE ccache)
  if(SUMSCOPE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Relative paths let separate checkouts share one cache.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${SUMSCOPE_CCACHE})
  endif()
endif()

# Sets sumscope_with_<name> from the option SUMSCOPE_<NAME>. FOUND lists variables that must all
# be true; NEEDS says in words what they stand for.
function(sumscope_optional_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "NEEDS" "FOUND")
  string(TOUPPER "SUMSCOPE_${name}" option)
  set(state "yes")
  foreach(found IN LISTS part_FOUND)
    if(NOT ${found})
      set(state "no (needs ${part_NEEDS})")
    endif()
  endforeach()
  if(NOT ${option})
    set(state "no (${option}=OFF)")
  elseif(NOT ${option} STREQUAL "AUTO" AND NOT state STREQUAL "yes")
    message(FATAL_ERROR "${option}=ON needs ${part_NEEDS}")
  endif()
  string(COMPARE EQUAL "${state}" "yes" enabled)
  set(sumscope_with_${name} ${enabled} PARENT_SCOPE)
  set_property(GLOBAL APPEND PROPERTY sumscope_parts "${name}: ${state}")
endfunction()

function(sumscope_print_parts)
  get_property(parts GLOBAL PROPERTY sumscope_parts)
  message(STATUS "sumscope ${PROJECT_VERSION}, command line: ${SUMSCOPE_TOOLS}")
  foreach(part IN LISTS parts)
    message(STATUS "  ${part}")
  endforeach()
endfunction()
