sumscope_test(compare SOURCES memory_test.cpp LINK sumscope_command)
