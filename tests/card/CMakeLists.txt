# What prove.py runs on a card, and the replay of what it recorded there.
if(NOT sumscope_with_cuda)
  sumscope_test(replay SOURCES replay_test.cpp LINK sumscope_command)
  return()
endif()

# Objects that are linked once for a card and once for the interpreter.
function(sumscope_card_objects name)
  add_library(${name} OBJECT)
  sumscope_sources(${name} FULL ${ARGN})
  sumscope_configure(${name})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${name} PUBLIC sumscope_command PRIVATE GTest::gtest)
endfunction()
sumscope_card_objects(stress_checks huge_test.cpp races_test.cpp shapes_test.cpp)
sumscope_card_objects(sample_results sample_results.cpp)
sumscope_card_objects(recorder record.cpp)

# The product's block sum with its barrier taken out, and in another namespace.
set(original ${PROJECT_SOURCE_DIR}/gpu_kernels/common/block_sum.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
file(READ ${original} text)
string(REPLACE "__syncthreads();" "" text "${text}")
string(REPLACE "namespace sumscope::gpu" "namespace sumscope::gpu::broken" text "${text}")
file(CONFIGURE OUTPUT block_sum_without_barrier.cuh CONTENT "@text@" @ONLY)
sumscope_ptx_library(faulty_ptx SOURCES faulty_kernels.cu LINK sumscope_gpu_ptx)
sumscope_cuda_library(faulty SOURCES faulty_kernels.cu LINK sumscope_gpu)
sumscope_cuda_library(samples SOURCES ../ptx/samples/arithmetic.cu ../ptx/samples/threads.cu)
# The samples use instructions that came with sm_80.
set_target_properties(sumscope_samples PROPERTIES CUDA_ARCHITECTURES "90-real;80-virtual")
foreach(library IN ITEMS sumscope_faulty sumscope_faulty_ptx sumscope_samples)
  target_include_directories(${library} PRIVATE
    ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

sumscope_test(stress_interpreted LINK stress_checks sumscope_faulty_ptx)
sumscope_test(replay SOURCES interpreter_replay_test.cpp replay_test.cpp
  LINK sample_results sumscope_ptx_samples)
add_executable(record_interpreted)
target_link_libraries(record_interpreted PRIVATE recorder sample_results sumscope_ptx_samples)
set_target_properties(test_stress_interpreted test_replay record_interpreted PROPERTIES
  SUMSCOPE_ON_INTERPRETER ON)

# Only the bundle needs these.
add_executable(test_stress_card)
target_link_libraries(test_stress_card PRIVATE stress_checks sumscope_faulty GTest::gtest_main)
add_executable(record_card)
target_link_libraries(record_card PRIVATE recorder sample_results sumscope_samples)
add_library(timed_kernels MODULE timed_kernels.cu)
sumscope_configure(timed_kernels)
sumscope_use_gpu(timed_kernels)
target_link_libraries(timed_kernels PRIVATE sumscope_device)
# PyTorch brings a CUDA run time and a CUB of its own, which these must not be bound to.
target_link_options(timed_kernels PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic
  LINKER:--as-needed)
set_target_properties(test_stress_card record_card timed_kernels sumscope_faulty sumscope_samples
  PROPERTIES EXCLUDE_FROM_ALL ON)
add_custom_target(card_programs)
add_dependencies(card_programs sumscope test_gpu_card test_backend_card test_stress_card test_replay
  record_card timed_kernels)
