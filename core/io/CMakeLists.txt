sumscope_library(io_select SOURCES select.cpp typed_codes.cpp whole_numbers.cpp LINK sumscope_base)
add_subdirectory(text)

sumscope_library(io
  LINK sumscope_os sumscope_io_select sumscope_io_text nlohmann_json::nlohmann_json
    PkgConfig::libzip PkgConfig::libdeflate Threads::Threads ${CMAKE_DL_LIBS})
sumscope_sources(sumscope_io FULL
  converted_input.cpp converter.cpp element_type.cpp file.cpp intake.cpp key_numbering.cpp
  stored_codes.cpp binary/array_reader.cpp binary/cell_reader.cpp binary/layout.cpp
  binary/netcdf_values.cpp binary/pickle_opcodes.cpp binary/piece_reader.cpp generators/*.cpp)
sumscope_sources(sumscope_io LIGHT
  chunk_store.cpp detect.cpp document.cpp formats.cpp input.cpp key_input.cpp keyed_input.cpp
  share.cpp binary/*.cpp helper/process.cpp)

if(sumscope_with_arrow)
  add_subdirectory(arrow)
  add_dependencies(sumscope_io sumscope-arrow)
endif()
if(sumscope_with_hdf5)
  add_subdirectory(hdf5)
  add_dependencies(sumscope_io sumscope-hdf5)
  set(unused binary/no_hdf5.cpp)
else()
  set(unused binary/hdf5.cpp binary/hdf5_file.cpp binary/netcdf4.cpp)
endif()
set_source_files_properties(${unused} PROPERTIES HEADER_FILE_ONLY ON)
