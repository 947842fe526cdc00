"""Does the buffer's address, or the vector width, change the sum?"""

import numpy as np

import sumscope

x = np.random.default_rng(0).standard_normal(100_000, np.float32)
over = {"offset": range(8), "simd": [128, 256, 512]}
report = sumscope.sweep(x, over, ["simd", "fixed"], timing_seconds=0)
print(report)
assert report.distinct["fixed"] == 1
