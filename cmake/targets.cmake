# The settings that every target of the project shares.

function(sumscope_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
    CXX_SCAN_FOR_MODULES OFF)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/core ${PROJECT_SOURCE_DIR}/core/include)
  # A fused multiply-add rounds once where the models round twice.
  set(flags -ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wshadow)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang 19 and later warn about libstdc++ 12's own std::stable_sort.
    list(APPEND flags -Wno-deprecated-declarations)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND PROJECT_IS_TOP_LEVEL)
    # Collecting its garbage less often saves GCC a tenth of its time, for up to 0.5 GB more.
    list(APPEND flags --param=ggc-min-heapsize=1000000)
  endif()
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

# sumscope_sources(target level patterns...) adds the files that match and that the target does not
# have yet. The level is FULL, a flag such as -O2, or LIGHT for code with no hot loop, which is hardly
# optimised, and outside a release build not at all.
#
# Most of a file's time goes on the standard library, fmt and Qt, in the compiler and in clang-tidy
# alike. So the files of one level make one unity source.
function(sumscope_sources target level)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  get_target_property(present ${target} SOURCES)
  list(REMOVE_ITEM files ${present})
  target_sources(${target} PRIVATE ${files})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SUMSCOPE_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included file for a header, and objects to its file-local types.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  if(level STREQUAL "LIGHT")
    set(flag $<IF:$<CONFIG:Release>,-O1,-O0>)
  elseif(NOT level STREQUAL "FULL")
    set(flag $<$<CONFIG:Release>:${level}>)
  endif()
  string(MAKE_C_IDENTIFIER ${level} group)
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
  # CMake compiles a file that has flags of its own alone, so they go on the unity source.
  set_source_files_properties(
    ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx
    PROPERTIES COMPILE_OPTIONS "${flag}")
endfunction()

# A program or extension that reads HDF5 or Arrow looks for their helpers in its own folder.
set(sumscope_helpers sumscope-arrow sumscope-hdf5)
function(sumscope_link_helpers folder)
  foreach(helper IN LISTS sumscope_helpers)
    if(TARGET ${helper})
      file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/${helper} ${folder}/${helper} SYMBOLIC)
    endif()
  endforeach()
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
