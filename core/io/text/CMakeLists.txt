sumscope_library(io_text LINK sumscope_base sumscope_io_select FastFloat::fast_float)
sumscope_sources(sumscope_io_text LIGHT header.cpp layout.cpp options.cpp sample.cpp text_input.cpp)
sumscope_sources(sumscope_io_text FULL *.cpp)
