if(NOT sumscope_with_gui)
  return()
endif()

add_executable(test_gui suites.hpp)
sumscope_sources(test_gui FULL *.cpp)
sumscope_configure(test_gui)
target_compile_options(test_gui PRIVATE -O0)
target_link_libraries(test_gui PRIVATE sumscope_gui Qt6::Test)
# Beside the programs, where it finds the samples and the command line.
set_target_properties(test_gui PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(test_gui sumscope sumscope-gui)

foreach(suite views window journeys)
  add_test(NAME gui.${suite} COMMAND test_gui ${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(gui.${suite} PROPERTIES ENVIRONMENT
    "QT_QPA_PLATFORM=offscreen;LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt")
endforeach()
