sumscope_library(study
  SOURCES analyze.cpp axis.cpp card_check.cpp
    chunk_store.cpp diagnose.cpp figures.cpp findings.cpp generate.cpp
    json.cpp machine.cpp output_file.cpp recommend.cpp report.cpp subject.cpp sum.cpp timing.cpp
    truth.cpp vary.cpp
  LINK sumscope_strategy sumscope_io nlohmann_json::nlohmann_json)
target_sources(sumscope_study PRIVATE staging.cpp sweep.cpp sweep_csv.cpp sweep_grid.cpp
  sweep_json.cpp sweep_rows.cpp sweep_schedule.cpp sweep_summary.cpp sweep_timing.cpp)
target_sources(sumscope_study PRIVATE diagnose_statistic.cpp partner.cpp reduce.cpp
  statistic_truth.cpp)
set(advice_text advice_json.cpp advice_relax.cpp advice_words.cpp results_file.cpp snippet.cpp
  snippet_cpp.cpp snippet_cuda.cpp snippet_python.cpp snippet_statistic.cpp)
target_sources(sumscope_study PRIVATE ${advice_text} advice_candidates.cpp advice_harder.cpp
  advice_ranking.cpp advice_timing.cpp advice_trials.cpp advise.cpp closeness.cpp tolerance.cpp)
set(drift_text drift/export.cpp drift/words.cpp)
target_sources(sumscope_study PRIVATE ${drift_text} drift/digits.cpp drift/drift.cpp
  drift/images.cpp drift/network.cpp)
set_source_files_properties(${drift_text} PROPERTIES COMPILE_OPTIONS -O1)
target_sources(sumscope_study PRIVATE captions.cpp compare/cells.cpp excerpt.cpp lattice.cpp rows.cpp
  library_results.cpp trace.cpp tree_file.cpp)
set_source_files_properties(rows.cpp tree_file.cpp PROPERTIES COMPILE_OPTIONS -O1)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_property(SOURCE machine.cpp PROPERTY COMPILE_DEFINITIONS
  SUMSCOPE_VERSION="${PROJECT_VERSION}" SUMSCOPE_COMPILER="${compiler}")
# These spend their time elsewhere, and optimising their templates fully only slows the build.
set_source_files_properties(${advice_text} diagnose_statistic.cpp partner.cpp
  findings.cpp json.cpp sweep_json.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_subdirectory(compare)
target_sources(sumscope_study PRIVATE findings_trials.cpp)
set_source_files_properties(findings_trials.cpp PROPERTIES COMPILE_OPTIONS -O1)
set(explain_text explain_candidates.cpp explain_inputs.cpp explain_json.cpp explain_words.cpp)
target_sources(sumscope_study PRIVATE ${explain_text} explain.cpp explain_evidence.cpp
  printed_number.cpp)
set_source_files_properties(${explain_text} explain.cpp PROPERTIES COMPILE_OPTIONS -O1)
if(sumscope_with_mpi)
  add_subdirectory(cluster)
endif()
