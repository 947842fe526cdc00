"""Operations that PyTorch takes apart in another way under any dispatch mode."""

import torch

torch.manual_seed(0)
x = (torch.rand(30, 30) + 0.5).requires_grad_()
plain = x.detach()
(x.prod(1).sum() + x.cumprod(1).sum()).backward()
bags = torch.randint(30, (10, 40))
fill, labels = torch.ones((), requires_grad=True), torch.randint(-10, 30, (900,))
scores, classes = torch.randn(900, 30), torch.rand(30)
results = [
    x.grad,
    *(scores.view(n, -1, 900) @ scores[None] for n in (10, 30)),
    *torch.autograd.grad(-x.max(), x),
    *torch.autograd.grad(scores.masked_fill(scores > 0, fill), fill, scores.flip(0)),
    *(
        torch.nn.functional.cross_entropy(
            scores[:n], labels[:n].where(labels[:n] >= 0, -100), classes, label_smoothing=0.9
        )
        for n in range(100, 900, 100)
    ),
    torch.linalg.svdvals(plain),
    torch.linalg.eigvalsh(plain),
    torch.linalg.matrix_norm(plain, "nuc"),
    torch.nn.functional.embedding_bag(
        bags, plain.t(), mode="sum", per_sample_weights=torch.rand(10, 40)
    ),
    torch.view_as_real(torch.linalg.pinv(torch.complex(plain, plain.t()))),
]
print("bits", [each.contiguous().numpy().tobytes().hex() for each in results])
