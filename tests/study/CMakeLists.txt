sumscope_test(study SOURCES analyze_test.cpp error_test.cpp files_test.cpp sweep_test.cpp
  rows_test.cpp trace_test.cpp LINK sumscope_command)
