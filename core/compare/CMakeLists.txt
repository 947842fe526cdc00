sumscope_library(compare LINK sumscope_operation sumscope_io PkgConfig::xxhash)
sumscope_sources(sumscope_compare FULL
  checkpoint.cpp fingerprint.cpp moments.cpp plain_files.cpp printed_limit.cpp row_order.cpp
  table_text.cpp tensor_diff.cpp)
sumscope_sources(sumscope_compare LIGHT *.cpp)
