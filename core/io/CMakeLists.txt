sumscope_library(io_select SOURCES select.cpp typed_codes.cpp whole_numbers.cpp LINK sumscope_base)
add_subdirectory(text)

sumscope_library(io
  LINK sumscope_sum sumscope_io_select sumscope_io_text nlohmann_json::nlohmann_json
    PkgConfig::libzip PkgConfig::libdeflate Threads::Threads)
sumscope_batch(sumscope_io loops
  converted_input.cpp converter.cpp element_type.cpp file.cpp intake.cpp stored_codes.cpp
  binary/array_reader.cpp
  binary/layout.cpp binary/pickle_opcodes.cpp binary/piece_reader.cpp generators/families.cpp
  generators/generated_input.cpp generators/ill_conditioned.cpp generators/sequence.cpp)
sumscope_batch(sumscope_io formats LIGHT
  detect.cpp document.cpp input.cpp share.cpp binary/records.cpp
  binary/catalogue.cpp binary/compound_type.cpp binary/npy.cpp binary/npz.cpp
  binary/python_literal.cpp binary/raw.cpp binary/safetensors.cpp binary/sharded_model.cpp
  binary/zip_archive.cpp binary/zip_layout.cpp generators/parameters.cpp)
sumscope_batch(sumscope_io pickles LIGHT
  binary/distributed_checkpoint.cpp binary/element_stream.cpp binary/joined_chunks.cpp
  binary/pickle.cpp binary/pickle_text.cpp binary/pickle_walker.cpp binary/pickled_arrays.cpp
  binary/pytorch.cpp binary/pytorch_rebuilds.cpp binary/pytorch_tensors.cpp binary/quantised.cpp
  binary/torchscript.cpp)

sumscope_batch(sumscope_io datasets LIGHT
  binary/attribute_entries.cpp binary/attribute_text.cpp binary/hdf5_superblock.cpp binary/keras.cpp
  binary/netcdf.cpp binary/netcdf_classic.cpp)
target_sources(sumscope_io PRIVATE binary/netcdf_values.cpp)

if(sumscope_with_hdf5)
  add_subdirectory(hdf5)
  add_dependencies(sumscope_io sumscope-hdf5)
  sumscope_batch(sumscope_io hdf5 LIGHT
    binary/hdf5.cpp binary/hdf5_file.cpp binary/hdf5_process.cpp binary/netcdf4.cpp)
  target_link_libraries(sumscope_io PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(sumscope_io PRIVATE binary/no_hdf5.cpp)
endif()
