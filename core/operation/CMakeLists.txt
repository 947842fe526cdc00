sumscope_library(operation LINK sumscope_model sumscope_sum)
sumscope_sources(sumscope_operation -O2 *.cpp)
