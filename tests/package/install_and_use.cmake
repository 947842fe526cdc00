# Installs the build, then builds and runs a user's project against the installation.

function(step)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK})
step(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
step(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/build -G ${GENERATOR}
  -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_CXX_COMPILER=${COMPILER} "-DCMAKE_CXX_FLAGS=${FLAGS}"
  -Dhwy_DIR=${hwy_DIR})
step(${CMAKE_COMMAND} --build ${WORK}/build)
step(${WORK}/build/consumer)
if(WITH_CUDA)
  step(${WORK}/build/gpu_consumer)
endif()
if(MPIEXEC)
  step(${MPIEXEC} -n 3 ${WORK}/build/mpi_consumer)
  step(${MPIEXEC} -n 2 ${WORK}/prefix/bin/sumscope-mpi sum gen:normal,n=1000)
endif()
step(${WORK}/prefix/bin/sumscope --version)
