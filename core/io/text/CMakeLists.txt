sumscope_library(io_text LINK sumscope_base sumscope_io_select FastFloat::fast_float)
sumscope_batch(sumscope_io_text loops
  bare_rows.cpp cells.cpp column.cpp conversion.cpp journal.cpp list_reader.cpp row_reader.cpp
  source.cpp spelling.cpp table_reader.cpp typed_sum.cpp unicode.cpp)
sumscope_batch(sumscope_io_text dialect LIGHT
  delimiter.cpp header.cpp label.cpp layout.cpp options.cpp profile.cpp sample.cpp text_input.cpp)
