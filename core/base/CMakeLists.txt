sumscope_library(base
  SOURCES array_buffer.cpp encoding.cpp input_guard.cpp memory.cpp number_text.cpp rational.cpp text.cpp
  LINK Boost::headers fmt::fmt Iconv::Iconv)
