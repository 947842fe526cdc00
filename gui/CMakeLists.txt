# A library, so that the tests can drive the same window.
sumscope_library(gui LINK sumscope_command Qt6::Widgets Qt6::Svg)
target_include_directories(sumscope_gui PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
sumscope_sources(sumscope_gui LIGHT
  arguments.cpp export.cpp figure.cpp main_window.cpp menus.cpp strings.cpp */*.cpp)
# The headers are listed for moc, which would otherwise find them beside their sources.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp)
target_sources(sumscope_gui PRIVATE ${headers})
set_target_properties(sumscope_gui PROPERTIES AUTOMOC ON)
target_compile_options(sumscope_gui PRIVATE -O0)

add_executable(sumscope-gui main.cpp)
qt_add_resources(sumscope-gui icon PREFIX / FILES sumscope.svg)
sumscope_configure(sumscope-gui)
target_compile_options(sumscope-gui PRIVATE -O0)
target_link_libraries(sumscope-gui PRIVATE sumscope_gui)
set_target_properties(sumscope-gui PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The app finds its samples by the same relative path in the build tree and once installed.
file(RELATIVE_PATH samples ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/sumscope)
target_compile_definitions(sumscope_gui PRIVATE SUMSCOPE_SAMPLES="${samples}")
set(data ${PROJECT_SOURCE_DIR}/data)
file(GLOB_RECURSE sample_files CONFIGURE_DEPENDS RELATIVE ${data} ${data}/*.npy ${data}/*.json)
foreach(name IN LISTS sample_files)
  cmake_path(SET copy NORMALIZE ${PROJECT_BINARY_DIR}/bin/${samples}/${name})
  configure_file(${data}/${name} ${copy} COPYONLY)
endforeach()
