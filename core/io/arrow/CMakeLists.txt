add_executable(sumscope-arrow)
sumscope_sources(sumscope-arrow -O2 *.cpp ../helper/parent_link.cpp)
sumscope_configure(sumscope-arrow)
target_link_libraries(sumscope-arrow PRIVATE Parquet::parquet_shared Arrow::arrow_shared)
set_target_properties(sumscope-arrow PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# conda's Arrow needs the newer C++ library beside it, which the loader finds and the linker may not.
target_link_options(sumscope-arrow PRIVATE LINKER:--allow-shlib-undefined)
# Arrow's inline code shares its objects with a library that the sanitizers have not seen.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_options(sumscope-arrow PRIVATE -fno-sanitize=all)
  target_link_options(sumscope-arrow PRIVATE -fno-sanitize=all)
endif()
