sumscope_library(command LINK sumscope_report)
sumscope_sources(sumscope_command LIGHT *.cpp)
