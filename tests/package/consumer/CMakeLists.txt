cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(sumscope REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE sumscope::sum)

if(TARGET sumscope::gpu)
  add_executable(gpu_consumer gpu_main.cpp)
  target_link_libraries(gpu_consumer PRIVATE sumscope::gpu)
endif()

if(TARGET sumscope::mpi)
  find_package(sumscope REQUIRED COMPONENTS mpi)
  add_executable(mpi_consumer mpi_main.cpp)
  target_link_libraries(mpi_consumer PRIVATE sumscope::mpi)
endif()
