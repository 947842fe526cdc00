# Finds Apache Arrow with its Parquet library: by their CMake packages, or else in pyarrow, whose
# wheel carries both with their headers. SUMSCOPE_PYARROW names pyarrow's folder.

set(SUMSCOPE_PYARROW "" CACHE PATH "The folder of a pyarrow whose Arrow libraries are to be used")

function(sumscope_find_pyarrow)
  set(folder ${SUMSCOPE_PYARROW})
  # Where scripts/arrow.sh leaves it.
  if(NOT folder AND EXISTS ${PROJECT_SOURCE_DIR}/build/pyarrow)
    set(folder ${PROJECT_SOURCE_DIR}/build/pyarrow)
  elseif(NOT folder AND Python_EXECUTABLE)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0])"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT folder)
    return()
  endif()
  file(REAL_PATH ${folder} folder)
  file(GLOB arrow ${folder}/libarrow.so.????)
  file(GLOB parquet ${folder}/libparquet.so.????)
  if(NOT parquet MATCHES "([0-9][0-9])[0-9][0-9]$" OR CMAKE_MATCH_1 LESS ${sumscope_oldest_arrow})
    return()
  endif()
  add_library(Arrow::arrow_shared SHARED IMPORTED)
  set_target_properties(Arrow::arrow_shared PROPERTIES
    IMPORTED_LOCATION ${arrow} INTERFACE_INCLUDE_DIRECTORIES ${folder}/include)
  add_library(Parquet::parquet_shared SHARED IMPORTED)
  set_target_properties(Parquet::parquet_shared PROPERTIES IMPORTED_LOCATION ${parquet})
endfunction()

set(sumscope_oldest_arrow 23)
if(SUMSCOPE_ARROW AND NOT SUMSCOPE_PYARROW)
  # Their packages take a version to mean only that major one.
  find_package(Parquet CONFIG QUIET)
endif()
if(Parquet_FOUND)
  if(Parquet_VERSION VERSION_GREATER_EQUAL sumscope_oldest_arrow AND TARGET Parquet::parquet_shared)
    set(sumscope_found_arrow ON)
  endif()
elseif(SUMSCOPE_ARROW AND NOT CMAKE_CROSSCOMPILING)
  sumscope_find_pyarrow()
  if(TARGET Parquet::parquet_shared)
    set(sumscope_found_arrow ON)
  endif()
endif()
sumscope_optional_part(arrow FOUND sumscope_found_arrow
  NEEDS "Apache Arrow ${sumscope_oldest_arrow}, to read Parquet and Arrow files: run scripts/arrow.sh")
