"""Two libraries disagree about one array. Which order gave which number?"""

import numpy as np
import torch

import sumscope

x = np.random.default_rng(1).standard_normal(10_000, np.float32)
for printed in (str(x.sum()), str(torch.from_numpy(x).sum().item())):
    report = sumscope.explain(x, printed)
    print(report, end="\n\n")
    assert report.verdict == "library"
