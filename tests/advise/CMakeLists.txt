# The code that `advise` hands over is written out at build time, and compiled like any other.
add_executable(write_snippets write_snippets.cpp)
sumscope_configure(write_snippets)
target_link_libraries(write_snippets PRIVATE sumscope_command)

function(sumscope_write_snippets language file)
  # Copied only when it changes, so that relinking the writer compiles nothing again.
  add_custom_command(OUTPUT ${file} DEPENDS write_snippets
    COMMAND write_snippets ${language} ${file}.new
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${file}.new ${file})
endfunction()

sumscope_write_snippets(cpp pasted.cpp)
sumscope_test(advise
  SOURCES advise_test.cpp results_file_test.cpp snippet_test.cpp tolerance_test.cpp
  LINK sumscope_command)
target_sources(test_advise PRIVATE pasted.cpp)
# Users will optimise it, and its bits must survive that.
set_source_files_properties(pasted.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(sumscope_with_cuda)
  sumscope_write_snippets(cuda pasted.cu)
  sumscope_ptx_library(pasted_cuda SOURCES pasted.cu LINK sumscope_gpu_ptx)
  sumscope_test(advise_cuda SOURCES cuda_snippet_test.cpp LINK sumscope_command sumscope_pasted_cuda)
  set_target_properties(test_advise_cuda PROPERTIES SUMSCOPE_ON_INTERPRETER ON)
endif()
