# The settings that every target of the project shares.

function(sumscope_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
    CXX_SCAN_FOR_MODULES OFF)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/core ${PROJECT_SOURCE_DIR}/core/include)
  # A fused multiply-add rounds once where the models round twice.
  set(flags -ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wshadow)
  if(SUMSCOPE_WERROR)
    list(APPEND flags -Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()

# sumscope_library(name SOURCES ... LINK ...) makes the static library sumscope_<name>.
function(sumscope_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "SOURCES;LINK")
  add_library(sumscope_${name} STATIC ${library_SOURCES})
  sumscope_configure(sumscope_${name})
  target_link_libraries(sumscope_${name} PUBLIC ${library_LINK})
endfunction()

# Kernels vectorise by hand. Without this, `simd=0` and the naive loop would not be scalar code.
function(sumscope_kernel_sources)
  set_source_files_properties(${ARGN} PROPERTIES
    COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
endfunction()

# MPI's withdrawn C++ bindings are slow to compile. FindMPI's own switch would reach a parent project.
function(sumscope_skip_mpi_bindings target)
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endfunction()
