#!/bin/sh
# A standard deviation and a dot product that a plain loop gets wrong.
set -eu

# Every value is 100, so the answer is 0.
sumscope analyze gen:constant,value=100,shape=1000000x2 --op std --axis 0 \
  --strategy naive --strategy exact

# The first two products overflow, and cancel.
table=$(mktemp)
trap 'rm -f "$table"' EXIT
printf 'x,y\n1e200,1e200\n1e200,-1e200\n0.5,2\n' >"$table"
sumscope sum "$table" --select x --op dot --with "$table" --with-select y \
  --strategy naive --strategy exact
