sumscope_test(strategy
  SOURCES bounds_test.cpp conformance_test.cpp gpu_orders_test.cpp guarantees_test.cpp
    orders_test.cpp plan_test.cpp shortcuts_test.cpp
  LINK sumscope_strategy)
