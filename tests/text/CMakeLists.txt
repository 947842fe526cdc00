sumscope_test(text SOURCES dialect_test.cpp number_test.cpp stream_test.cpp totals_test.cpp
  LINK sumscope_io_text)
