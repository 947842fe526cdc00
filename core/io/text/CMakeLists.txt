sumscope_library(io_text LINK sumscope_base sumscope_io_select FastFloat::fast_float)
sumscope_batch(sumscope_io_text loops
  cells.cpp column.cpp conversion.cpp journal.cpp source.cpp
  spelling.cpp table_reader.cpp totals.cpp typed_sum.cpp vector_reader.cpp)
sumscope_batch(sumscope_io_text dialect LIGHT
  header.cpp layout.cpp options.cpp sample.cpp text_input.cpp)
