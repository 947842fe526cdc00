sumscope_library(base
  SOURCES array_buffer.cpp memory.cpp number_text.cpp rational.cpp text.cpp
  LINK Boost::headers fmt::fmt)
