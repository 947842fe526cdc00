# Configures a project that takes sumscope by FetchContent. Building it would take a minute, so one
# file is preprocessed instead: that shows the flags that the library gets.

function(step)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
step(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/parent -B ${WORK}/build -G ${GENERATOR}
  -DFETCHCONTENT_SOURCE_DIR_SUMSCOPE=${SOURCE} -DREPOSITORY=unused -DCMAKE_CXX_COMPILER=${COMPILER}
  -DCMAKE_CXX_FLAGS=-ffast-math -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -Dhwy_DIR=${hwy_DIR})

step(${CMAKE_COMMAND} --install ${WORK}/build --prefix ${WORK}/prefix)
if(EXISTS ${WORK}/prefix)
  message(FATAL_ERROR "sumscope is installed with its parent")
endif()

# Sets `macros` to those that the compiler defines for a source file.
function(macros_of file)
  file(STRINGS ${WORK}/build/compile_commands.json line REGEX "\"command\".*/${file}\"")
  string(REGEX REPLACE ".*\"command\": \"(.*) -o .*" "\\1" command "${line}")
  separate_arguments(command UNIX_COMMAND "${command}")
  execute_process(COMMAND ${command} -dM -E -x c++ /dev/null OUTPUT_VARIABLE macros
    COMMAND_ERROR_IS_FATAL ANY)
  set(macros "${macros}" PARENT_SCOPE)
endfunction()

macros_of(exact_kernel.cpp)
if(macros MATCHES "__FAST_MATH__|__FINITE_MATH_ONLY__ 1" OR NOT macros MATCHES "__OPTIMIZE__")
  message(FATAL_ERROR "The library is built with its parent's flags")
endif()
macros_of(consumer/main.cpp)
if(NOT macros MATCHES "__FAST_MATH__" OR macros MATCHES "__OPTIMIZE__")
  message(FATAL_ERROR "The parent is built with the library's flags")
endif()
