add_executable(sumscope-hdf5 library.cpp)
sumscope_sources(sumscope-hdf5 -O1 *.cpp ../binary/attribute_text.cpp ../helper/parent_link.cpp)
sumscope_configure(sumscope-hdf5)
target_link_libraries(sumscope-hdf5 PRIVATE sumscope_base ${CMAKE_DL_LIBS})
target_include_directories(sumscope-hdf5 SYSTEM PRIVATE ${hdf5_INCLUDE_DIRS})
set_target_properties(sumscope-hdf5 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# By its major version, which an update of the package keeps.
file(REAL_PATH ${hdf5_library} library)
string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" library ${library})
set_property(SOURCE library.cpp PROPERTY COMPILE_DEFINITIONS SUMSCOPE_HDF5_LIBRARY="${library}")
