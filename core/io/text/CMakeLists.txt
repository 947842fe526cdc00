sumscope_library(io_text
  SOURCES
    bare_rows.cpp cells.cpp column.cpp conversion.cpp delimiter.cpp header.cpp journal.cpp label.cpp
    layout.cpp list_reader.cpp options.cpp profile.cpp row_reader.cpp sample.cpp source.cpp
    spelling.cpp table_reader.cpp text_input.cpp typed_sum.cpp unicode.cpp
  LINK sumscope_base sumscope_io_select FastFloat::fast_float)
