# Finds the CUDA toolkit, and compiles .cu files either for a GPU or for the PTX interpreter in
# tests/ptx. CMAKE_CUDA_ARCHITECTURES or CUDAARCHS overrides the default architectures.

option(SUMSCOPE_CUDA_EVERY_CARD
  "At the first configuration, choose machine code for sm_75 to sm_120, as the packages have" OFF)

set(sumscope_nvcc_found FALSE)
if(SUMSCOPE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version
      OUTPUT_VARIABLE sumscope_nvcc_banner ERROR_QUIET)
    # 12.0 is the first nvcc with C++20.
    if(sumscope_nvcc_banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      set(sumscope_nvcc_found TRUE)
      set(sumscope_nvcc_major ${CMAKE_MATCH_1})
    endif()
  endif()
endif()
sumscope_optional_part(cuda FOUND sumscope_nvcc_found NEEDS "nvcc 12 or later")
if(NOT sumscope_with_cuda)
  return()
endif()

# Each architecture costs a compilation, so a plain build has machine code for the H100 alone. For
# any other card the driver compiles PTX, if it is as new as the toolkit. nvcc 13 starts at sm_75;
# nvcc 12 goes lower, but atomicAdd on doubles needs sm_60.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(sumscope_architectures 90-real)
  if(SUMSCOPE_CUDA_EVERY_CARD)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code
      OUTPUT_VARIABLE sumscope_architectures COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[0-9]+" sumscope_architectures "${sumscope_architectures}")
    list(FILTER sumscope_architectures INCLUDE REGEX "^(75|80|86|90|100|120)$")
    list(TRANSFORM sumscope_architectures APPEND -real)
    # Cards yet to come get sm_90's instructions.
    list(APPEND sumscope_architectures 90-virtual)
  endif()
  set(sumscope_oldest_ptx 75)
  if(sumscope_nvcc_major EQUAL 12)
    set(sumscope_oldest_ptx 60)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${sumscope_architectures} ${sumscope_oldest_ptx}-virtual
    CACHE STRING "CUDA architectures")
endif()
if(NOT CMAKE_CUDA_COMPILER_LAUNCHER)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
# Each library names its run time, so that a program on the interpreter never gets cudart too.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

function(sumscope_configure_nvcc target)
  # CMake 3.25 rejects CUDA_STANDARD 20. Without -fmad=false, ptxas fuses products into sums.
  set(flags -std=c++20 -fmad=false)
  set(host_flags -ffp-contract=off -Wall -Wextra)
  if(SUMSCOPE_WERROR)
    list(APPEND flags -Werror=all-warnings)
    list(APPEND host_flags -Werror)
  endif()
  # The host half of a .cu file gets the C++ sanitizers, one by one: nvcc splits at commas.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=([a-z,-]+)")
    string(REPLACE "," ";" sanitizers ${CMAKE_MATCH_1})
    list(TRANSFORM sanitizers PREPEND -fsanitize=)
    list(APPEND host_flags ${sanitizers} -fno-sanitize-recover=all)
  endif()
  list(TRANSFORM host_flags PREPEND -Xcompiler=)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags};${host_flags}>")
endfunction()

# Compiles a target's .cu files for a GPU, and links the static CUDA run time.
function(sumscope_use_gpu target)
  sumscope_configure_nvcc(${target})
  target_link_libraries(${target} PUBLIC CUDA::cudart_static)
endfunction()

# Compiles a target's .cu files to PTX text, and links the interpreter in place of the CUDA run
# time. Needs the tests part.
function(sumscope_use_interpreter target)
  sumscope_configure_nvcc(${target})
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 90-virtual)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--no-compress>)
  target_link_libraries(${target} PUBLIC sumscope_ptx)
endfunction()

# As sumscope_library, for a GPU.
function(sumscope_cuda_library name)
  sumscope_library(${name} ${ARGN})
  sumscope_use_gpu(sumscope_${name})
endfunction()

# As sumscope_library, for the interpreter. Give it the same unmodified sources.
function(sumscope_ptx_library name)
  sumscope_library(${name} ${ARGN})
  sumscope_use_interpreter(sumscope_${name})
endfunction()
