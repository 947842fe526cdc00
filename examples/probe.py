"""In what order do these functions add? `sumscope-gui tree.json` draws the one that is saved."""

import math

import numpy as np

import sumscope

found = sumscope.probe(np.sum, 20)
print(found)
assert found.tree is not None
found.tree.save("tree.json")

print(sumscope.probe(math.fsum, 20, "f64"))
