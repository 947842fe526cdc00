"""The fastest sum whose bits are the same on any number of threads and any CPU."""

import numpy as np

import sumscope

x = np.random.default_rng(0).standard_normal(100_000, np.float32)
advice = sumscope.advise(x, same_across=["threads", "simd"], max_ulp=4)
assert advice.best is not None
print(advice.best.strategy, "is off by", advice.best.error_ulp, "ulps")
print(advice.code)
