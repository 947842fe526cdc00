sumscope_library(io_select SOURCES select.cpp LINK sumscope_base)
add_subdirectory(text)

sumscope_library(io
  SOURCES
    converted_input.cpp converter.cpp detect.cpp element_type.cpp file.cpp input.cpp
    binary/array_reader.cpp binary/catalogue.cpp binary/layout.cpp binary/npy.cpp binary/npz.cpp
    binary/archive.cpp binary/compound_type.cpp binary/pickle.cpp binary/pickle_text.cpp
    binary/piece_reader.cpp binary/pytorch.cpp binary/pytorch_names.cpp binary/pytorch_tensors.cpp
    binary/python_literal.cpp binary/raw.cpp binary/safetensors.cpp binary/zip_archive.cpp
    generators/families.cpp generators/generated_input.cpp generators/ill_conditioned.cpp
    generators/parameters.cpp generators/sequence.cpp
  LINK
    sumscope_io_select sumscope_io_text nlohmann_json::nlohmann_json PkgConfig::libzip
    PkgConfig::libdeflate Threads::Threads)

if(sumscope_with_hdf5)
  target_sources(sumscope_io PRIVATE binary/hdf5.cpp binary/hdf5_file.cpp)
  target_link_libraries(sumscope_io PRIVATE PkgConfig::hdf5)
else()
  target_sources(sumscope_io PRIVATE binary/no_hdf5.cpp)
endif()
