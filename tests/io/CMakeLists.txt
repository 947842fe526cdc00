sumscope_test(io
  SOURCES checkpoint_test.cpp detect_test.cpp formats_test.cpp generator_test.cpp
    keys_test.cpp large_test.cpp layout_test.cpp malformed_test.cpp reading.cpp select_test.cpp types_test.cpp
  LINK sumscope_io)
target_compile_definitions(test_io PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples/")
target_compile_definitions(test_io PRIVATE WITH_HDF5=${sumscope_with_hdf5}
  WITH_ARROW=${sumscope_with_arrow})
