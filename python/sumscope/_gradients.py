"""The gradients of a function's outputs, as more outputs for `check`."""

import sys
from typing import Any

import numpy as np


def gradients_of(
    outputs: dict[str, Any], modules: list[Any], inputs: dict[str, Any]
) -> dict[str, Any]:
    """Of the output named `loss`, or else of all outputs under fixed random weights."""
    torch = sys.modules.get("torch")

    def wanting(named: dict[str, Any]) -> dict[str, Any]:
        return {k: x for k, x in named.items() if torch and torch.is_tensor(x) and x.requires_grad}

    roots, sources = wanting(outputs), wanting(inputs)
    for module in modules:
        lead = f"{type(module).__name__}." if len(modules) > 1 else ""
        for name, x in wanting(dict(module.named_parameters())).items():
            sources[lead + name + "'" * (lead + name in sources)] = x
    if not (torch and roots and sources):
        raise ValueError(
            "gradients=True needs a PyTorch output that depends on parameters, or on an input that "
            "requires a gradient; f must not use no_grad, and must leave backward() to check"
        )
    chosen = [roots["loss"]] if "loss" in roots else list(roots.values())
    # Equal weights would give a gradient of zero through a norm or a softmax.
    random = np.random.default_rng(0)
    weights = [
        torch.from_numpy(random.standard_normal(x.shape) if x.ndim else np.ones(())).to(x)
        for x in chosen
    ]
    found = torch.autograd.grad(chosen, list(sources.values()), weights, allow_unused=True)
    return {
        f"gradient of {name}": each.to_dense() if each.is_sparse else each
        for name, each in zip(sources, found, strict=True)
        if each is not None
    }
