# Everything that builds sumscope and runs its tests, with no need for root. See docs/install.md.
name: sumscope
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake>=3.22
  - ninja
  - pkg-config
  - libhwy>=1.0.3
  # The command line.
  - cli11>=2.1
  - fast_float
  - fmt
  - hdf5
  - libboost-devel
  - libdeflate
  - libparquet>=23
  - libzip
  - nlohmann_json
  - xxhash
  # The app.
  - qt6-main>=6.4
  - libgl-devel
  # The CUDA kernels.
  - cuda-nvcc>=12
  - cuda-cudart-static
  - cuda-cccl
  # sumscope-mpi.
  - openmpi
  # The tests and the benchmarks.
  - benchmark
  - eigen
  - gtest
  - mpfr
  - numpy
  - openblas
  - pytest
  - tbb-devel
