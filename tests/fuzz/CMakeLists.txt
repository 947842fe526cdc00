option(SUMSCOPE_LIBFUZZER "Instrument the parsers for libFuzzer, as scripts/fuzz.sh does" OFF)

add_executable(sumscope-fuzz)
set(sources file_targets.cpp main.cpp reading.cpp target.cpp word_targets.cpp)
if(sumscope_with_gui)
  list(APPEND sources setup_target.cpp)
  target_compile_definitions(sumscope-fuzz PRIVATE WITH_GUI)
endif()
sumscope_sources(sumscope-fuzz LIGHT ${sources})
sumscope_configure(sumscope-fuzz)
target_include_directories(sumscope-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sumscope-fuzz PRIVATE sumscope_command)

if(NOT SUMSCOPE_LIBFUZZER)
  target_link_libraries(sumscope-fuzz PRIVATE $<TARGET_NAME_IF_EXISTS:sumscope_gui>)
  target_compile_options(sumscope-fuzz PRIVATE -O0)
  add_test(NAME fuzz.replay COMMAND sumscope-fuzz WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  return()
endif()

# The kernels, the models and the app's windows parse nothing, and would double the build's time.
set(flags -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
  -D_GLIBCXX_ASSERTIONS)
foreach(name base io io_select io_text strategy study)
  target_compile_options(sumscope_${name} PRIVATE ${flags})
endforeach()
set_property(SOURCE ${PROJECT_SOURCE_DIR}/core/sum/serialize.cpp TARGET_DIRECTORY sumscope_sum
  APPEND PROPERTY COMPILE_OPTIONS ${flags})
if(sumscope_with_gui)
  set(gui ${PROJECT_SOURCE_DIR}/gui)
  target_sources(sumscope-fuzz PRIVATE ${gui}/state/setup.cpp ${gui}/state/setup_file.cpp)
  target_include_directories(sumscope-fuzz PRIVATE ${gui})
  target_link_libraries(sumscope-fuzz PRIVATE Qt6::Core)
endif()

# Most runs are spent in the readers of files, so they alone are optimised.
foreach(name base io io_text)
  target_compile_options(sumscope_${name} PRIVATE -O1)
  get_target_property(folder sumscope_${name} BINARY_DIR)
  set_property(SOURCE ${folder}/CMakeFiles/sumscope_${name}.dir/Unity/unity_LIGHT_cxx.cxx
    TARGET_DIRECTORY sumscope_${name} APPEND PROPERTY COMPILE_OPTIONS -O1)
endforeach()

target_compile_options(sumscope-fuzz PRIVATE ${flags} -DWITH_LIBFUZZER)
target_link_options(sumscope-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
