sumscope_test(statistics SOURCES statistics_test.cpp LINK sumscope_command)
