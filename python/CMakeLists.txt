nanobind_add_module(sumscope_python NB_SUPPRESS_WARNINGS native/module.cpp)
sumscope_sources(sumscope_python FULL native/*.cpp)
sumscope_configure(sumscope_python)
target_link_libraries(sumscope_python PRIVATE sumscope_command)
if(NOT APPLE)
  # Other extensions in the process have their own fmt and JSON, which ours must not meet.
  target_link_options(sumscope_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

# With this folder of the build tree on PYTHONPATH, the package runs without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sumscope)
set_target_properties(sumscope_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/sumscope)
file(GLOB_RECURSE modules RELATIVE ${sources} CONFIGURE_DEPENDS ${sources}/*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${sources}/${module} ${package}/${module} SYMBOLIC COPY_ON_ERROR)
endforeach()
sumscope_link_helpers(${package})

if(SKBUILD)
  install(TARGETS sumscope_python DESTINATION sumscope COMPONENT python)
  install(TARGETS sumscope DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  # Libraries from a folder of the user's own must still be found once installed.
  set_target_properties(sumscope sumscope_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  foreach(helper IN LISTS sumscope_helpers)
    if(TARGET ${helper})
      # The extension and the command each look for it in their own folder.
      install(TARGETS ${helper} DESTINATION sumscope COMPONENT python)
      install(TARGETS ${helper} DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
      set_target_properties(${helper} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
  endforeach()
endif()
