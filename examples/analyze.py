"""How wrong is each way of summing these numbers, and why?"""

import numpy as np

import sumscope

x = np.full(1_000_000, 0.1, np.float32)
report = sumscope.analyze(x, ["naive", "pairwise", "kahan", "fixed", "exact"])
print(report)
print("A plain loop is off by", report["naive"].error)
