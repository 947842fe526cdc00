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

# sumscope_batch(target name [LIGHT | LEVEL -On] files...) adds files as one translation unit. Most
# of a file's time goes on the standard library, fmt and Qt, which a batch pays for once, in the
# compiler and in clang-tidy alike. The files of a batch see each other's file-local names.
# LIGHT is for code with no hot loop: it is hardly optimised, and outside a release build not at all.
function(sumscope_batch target name)
  cmake_parse_arguments(PARSE_ARGV 2 batch "LIGHT" "LEVEL" "")
  set(files ${batch_UNPARSED_ARGUMENTS})
  if(SUMSCOPE_BATCHES)
    # Paths from the project's root let separate checkouts share ccache's entries.
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    list(TRANSFORM files REPLACE "(.+)" "#include \"${folder}/\\1\"\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" text)
    set(files ${CMAKE_CURRENT_BINARY_DIR}/${name}.batch.cpp)
    file(CONFIGURE OUTPUT ${files} CONTENT "@text@" @ONLY)
    # GCC takes an included file for a header, and objects to its file-local types.
    set_source_files_properties(${files} TARGET_DIRECTORY ${target} PROPERTIES
      INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR} SKIP_AUTOGEN ON
      COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  if(batch_LIGHT)
    set(level $<IF:$<CONFIG:Release>,-O1,-O0>)
  elseif(batch_LEVEL)
    set(level $<$<CONFIG:Release>:${batch_LEVEL}>)
  else()
    set(level "")
  endif()
  set_property(SOURCE ${files} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${level})
  target_sources(${target} PRIVATE ${files})
endfunction()

# A program or extension that reads HDF5 looks for the helper in its own folder.
function(sumscope_link_hdf5_helper folder)
  if(TARGET sumscope-hdf5)
    file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/sumscope-hdf5 ${folder}/sumscope-hdf5 SYMBOLIC)
  endif()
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
