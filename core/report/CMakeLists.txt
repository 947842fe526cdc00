sumscope_library(report LINK sumscope_study sumscope_compare sumscope_drift sumscope_doctor)
sumscope_sources(sumscope_report LIGHT *.cpp */*.cpp)
