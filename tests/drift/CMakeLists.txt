sumscope_test(drift SOURCES drift_test.cpp LINK sumscope_command)
