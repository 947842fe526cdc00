sumscope_library(snippet LINK sumscope_strategy)
sumscope_sources(sumscope_snippet LIGHT *.cpp)
