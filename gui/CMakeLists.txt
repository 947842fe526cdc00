# A library, so that the tests can drive the same window.
sumscope_library(gui LINK sumscope_study Qt6::Widgets Qt6::Svg)
target_include_directories(sumscope_gui PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
sumscope_batch(sumscope_gui window LIGHT
  arguments.cpp export.cpp main_window.cpp menus.cpp strings.cpp
  panels/arithmetic_panel.cpp panels/conditions_panel.cpp panels/generator_panel.cpp
  panels/input_panel.cpp panels/side_panel.cpp panels/strategy_panel.cpp
  state/command_line.cpp state/examples.cpp state/runner.cpp state/session.cpp state/setup.cpp
  state/setup_file.cpp state/source.cpp)
sumscope_batch(sumscope_gui widgets LIGHT
  plot/canvas.cpp plot/chart_layout.cpp plot/chart_painter.cpp plot/legend.cpp plot/plot.cpp
  plot/scale.cpp plot/theme.cpp
  widgets/app_style.cpp widgets/banner.cpp widgets/controls.cpp widgets/path_field.cpp
  widgets/prose.cpp widgets/table.cpp widgets/table_view.cpp)
sumscope_batch(sumscope_gui sweep_views LIGHT
  views/error_view.cpp views/heat_map_view.cpp views/line_chart.cpp views/overview.cpp
  views/row_text.cpp views/speed_view.cpp views/sweep_view.cpp views/variance_view.cpp
  views/view.cpp)
sumscope_batch(sumscope_gui study_views LIGHT
  views/advise_view.cpp views/bits_pane.cpp views/compare_view.cpp views/drift_view.cpp
  views/explain_view.cpp views/predictions_pane.cpp views/trace_view.cpp views/tree_chart.cpp)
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
