sumscope_test(sum
  SOURCES accumulator_test.cpp elementary_test.cpp exact_routes_test.cpp exact_vectors_test.cpp
    fixed_test.cpp library_test.cpp matmul_test.cpp outputs_test.cpp wide_doubles_test.cpp
  LINK sumscope_sum sumscope_model nlohmann_json::nlohmann_json)
