if(NOT sumscope_with_cuda)
  return()
endif()

# The same objects run on the PTX interpreter, and on a card where there is one.
add_library(backend_checks OBJECT backend_test.cpp)
sumscope_configure(backend_checks)
target_compile_options(backend_checks PRIVATE -O0)
target_include_directories(backend_checks PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(backend_checks PRIVATE sumscope_base GTest::gtest)

sumscope_test(backend_card LINK backend_checks sumscope_strategy)
sumscope_test(backend_interpreted SOURCES interpreter_test.cpp
  LINK backend_checks sumscope_strategy sumscope_faulty_ptx)
set_target_properties(test_backend_interpreted PROPERTIES SUMSCOPE_ON_INTERPRETER ON)

# The command line's own objects, linked a second time against the interpreter.
add_executable(sumscope_interpreted $<TARGET_OBJECTS:sumscope>)
get_target_property(libraries sumscope LINK_LIBRARIES)
target_link_libraries(sumscope_interpreted PRIVATE ${libraries})
set_target_properties(sumscope_interpreted PROPERTIES SUMSCOPE_ON_INTERPRETER ON
  LINKER_LANGUAGE CXX)
