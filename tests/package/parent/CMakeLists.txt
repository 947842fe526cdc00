# A project that takes sumscope by FetchContent, and checks that it is left as it was.
cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES CXX)

get_cmake_property(names CACHE_VARIABLES)
foreach(name IN LISTS names)
  set(before_${name} "${${name}}")
endforeach()

include(FetchContent)
FetchContent_Declare(sumscope GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(sumscope)

add_executable(consumer ../consumer/main.cpp)
target_link_libraries(consumer PRIVATE sumscope::sum)

foreach(name IN LISTS names)
  if(NOT "${${name}}" STREQUAL "${before_${name}}")
    message(SEND_ERROR "sumscope changed ${name}")
  endif()
endforeach()
get_cmake_property(added CACHE_VARIABLES)
list(REMOVE_ITEM added ${names})
list(FILTER added INCLUDE REGEX "^(CMAKE_CUDA|CMAKE_INSTALL|CPACK|MPI|PKG_CONFIG|Python|Qt)")
if(added)
  message(SEND_ERROR "sumscope searched for, or set: ${added}")
endif()
