#!/bin/sh
# One seeded TensorFlow tensor, whose mean was published with a different value on each platform.
set -eu
cd "$(dirname "$0")/../data"

# Two tensors with a value each leave little room for luck.
sumscope explain tensorflow_normal.npy tensorflow/B.npy --op mean \
  --value 0.000620646286 --value -0.008264398202

# No order prints this one, so the exit status is 1.
sumscope explain tensorflow_normal.npy --op mean --value 0.000620655250 || [ $? -eq 1 ]

# An older C library makes the tensor with other last bits, and then TensorFlow 1.12 does.
sumscope explain tensorflow/A_glibc217.npy --op mean --value 0.000620655250
