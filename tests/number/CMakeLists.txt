sumscope_test(number SOURCES base_test.cpp rounding_test.cpp)
