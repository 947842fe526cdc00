sumscope_library(study SOURCES machine.cpp
  LINK sumscope_strategy sumscope_io nlohmann_json::nlohmann_json PkgConfig::xxhash)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_property(SOURCE machine.cpp PROPERTY COMPILE_DEFINITIONS
  SUMSCOPE_VERSION="${PROJECT_VERSION}" SUMSCOPE_COMPILER="${compiler}")

# The loops over the user's values.
sumscope_batch(sumscope_study loops
  axis.cpp closeness.cpp excerpt.cpp generate.cpp integer_sums.cpp operands.cpp race_check.cpp
  reduce.cpp statistic_truth.cpp subject.cpp sum.cpp
  timing.cpp tolerance.cpp trace.cpp truth.cpp advise/harder.cpp analyze/diagnose.cpp
  analyze/suspect_codes.cpp
  explain/evidence.cpp explain/formulas.cpp sweep/staging.cpp)
sumscope_batch(sumscope_study compare_loops
  compare/checkpoint.cpp compare/diff.cpp compare/fingerprint.cpp compare/measure.cpp
  compare/moments.cpp compare/plain_files.cpp compare/printed_limit.cpp
  compare/sizing.cpp compare/table_text.cpp compare/tensor_diff.cpp
  drift/digits.cpp drift/drift.cpp drift/images.cpp drift/network.cpp)

sumscope_batch(sumscope_study analyze LIGHT
  captions.cpp card_check.cpp chunk_store.cpp figures.cpp library_results.cpp output_file.cpp
  kernel_check.cpp partner.cpp report.cpp
  analyze/analyze.cpp analyze/diagnose_statistic.cpp analyze/findings.cpp analyze/findings_data.cpp
  analyze/findings_trials.cpp analyze/recommend.cpp analyze/vary.cpp
  explain/candidates.cpp explain/explain.cpp explain/inputs.cpp explain/printed_number.cpp explain/slips.cpp
  explain/words.cpp)
sumscope_batch(sumscope_study sweep LIGHT
  lattice.cpp results_file.cpp rows.cpp tree_file.cpp sweep/csv.cpp sweep/grid.cpp sweep/rows.cpp
  sweep/schedule.cpp sweep/summary.cpp sweep/sweep.cpp sweep/timing.cpp)
sumscope_batch(sumscope_study advise LIGHT
  options.cpp advise/advise.cpp advise/candidates.cpp advise/cells.cpp advise/ranking.cpp
  advise/relax.cpp advise/timing.cpp advise/trials.cpp advise/words.cpp
  snippet/cpp.cpp snippet/cuda.cpp snippet/python.cpp snippet/snippet.cpp snippet/statistic.cpp)
sumscope_batch(sumscope_study compare LIGHT
  compare/cells.cpp compare/folder_listing.cpp compare/folders.cpp compare/series.cpp
  compare/step_names.cpp compare/verdict.cpp drift/words.cpp)
sumscope_batch(sumscope_study repeat LIGHT
  compare/first_use.cpp compare/process.cpp compare/repeat.cpp compare/run_outputs.cpp
  compare/watched.cpp)
sumscope_batch(sumscope_study json LIGHT
  catalogue_json.cpp checks_json.cpp json.cpp advise/json.cpp analyze/json.cpp compare/json.cpp
  drift/export.cpp explain/json.cpp sweep/json.cpp)

if(sumscope_with_mpi)
  add_subdirectory(cluster)
endif()
