sumscope_library(doctor LINK sumscope_strategy sumscope_io)
sumscope_sources(sumscope_doctor -O1 *.cpp)
