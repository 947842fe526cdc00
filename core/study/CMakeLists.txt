sumscope_library(study LINK sumscope_snippet sumscope_io)
# The loops over the user's values.
sumscope_sources(sumscope_study FULL
  census.cpp closeness.cpp integer_sums.cpp operands.cpp output_errors.cpp products.cpp
  tested_array.cpp tolerance.cpp trace.cpp
  advise/harder.cpp analyze/diagnose.cpp analyze/suspect_codes.cpp
  explain/evidence.cpp explain/formulas.cpp
  outputs/*.cpp)
sumscope_sources(sumscope_study LIGHT *.cpp */*.cpp)
