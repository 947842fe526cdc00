sumscope_library(os LINK sumscope_base sumscope_sum)
sumscope_sources(sumscope_os LIGHT *.cpp)
target_compile_definitions(sumscope_os PRIVATE SUMSCOPE_VERSION="${PROJECT_VERSION}"
  SUMSCOPE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
