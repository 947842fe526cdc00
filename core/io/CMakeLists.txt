sumscope_library(io_select SOURCES select.cpp LINK sumscope_base)

sumscope_library(io
  SOURCES
    generators/families.cpp generators/ill_conditioned.cpp generators/parameters.cpp
    generators/sequence.cpp
  LINK sumscope_io_select Threads::Threads)
