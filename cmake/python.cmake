# Finds Python and nanobind. `pip install .` brings nanobind; a plain build uses it if the
# interpreter has it. Python_EXECUTABLE chooses the interpreter.

if(SUMSCOPE_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
      OUTPUT_VARIABLE sumscope_nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    find_package(nanobind CONFIG QUIET HINTS ${sumscope_nanobind_folder})
  endif()
endif()
if(SKBUILD)
  sumscope_require(Python_FOUND "Python's headers" python3-dev)
endif()
