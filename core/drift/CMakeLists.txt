sumscope_library(drift LINK sumscope_strategy sumscope_io)
sumscope_sources(sumscope_drift FULL *.cpp)
