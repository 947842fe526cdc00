set(wordy folders.cpp json.cpp process.cpp repeat.cpp series.cpp step_names.cpp verdict.cpp
  watched.cpp)
target_sources(sumscope_study PRIVATE ${wordy} checkpoint.cpp diff.cpp fingerprint.cpp
  moments.cpp plain_files.cpp sizing.cpp tensor_diff.cpp)
target_link_libraries(sumscope_study PUBLIC PkgConfig::xxhash)
set_source_files_properties(${wordy} TARGET_DIRECTORY sumscope_study PROPERTIES COMPILE_OPTIONS -O1)
