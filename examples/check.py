"""PyTorch's results depend on the thread count, and on what else is in the batch."""

import torch

import sumscope

torch.manual_seed(0)
report = sumscope.check(torch.sum, torch.randn(1_000_000))
print(report)
assert "threads" in report.changed_by

report = sumscope.check(torch.nn.Linear(1024, 1000), torch.randn(8, 1024))
print(report)
assert "batch" in report.changed_by
