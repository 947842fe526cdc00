"""Did two training runs agree? Here they differ only in the order of the samples in each batch."""

import torch

import sumscope


def train(order: torch.Tensor) -> torch.nn.Module:
    torch.manual_seed(0)
    model, x, y = torch.nn.Linear(32, 4), torch.randn(256, 32), torch.randn(256, 4)
    for _ in range(5):
        loss = (model(x[order]) - y[order]).square().mean()
        for weight, gradient in zip(
            model.parameters(), torch.autograd.grad(loss, list(model.parameters())), strict=True
        ):
            weight.data -= 0.1 * gradient
    return model


forward = torch.arange(256)
print(sumscope.fingerprint(train(forward)))
assert sumscope.fingerprint(train(forward)) == sumscope.fingerprint(train(forward))

report = sumscope.diff(train(forward), train(forward.flip(0)))
print(report)
assert report.verdict == "rounding-sized"
