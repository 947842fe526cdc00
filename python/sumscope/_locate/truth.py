"""How far the results of one call are from the true one.

A sum, a product of matrices, a convolution or a scatter is linear in some of its operands. So each
of its outputs is the sum of those operands' elements times the derivatives, and autograd, in f64,
finds the terms of any of them with no code for each.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .. import _native
from .._arrays import SHORT_NAMES
from .._question import question
from .._sums import dot
from .operations import argument
from .samples import Sample
from .tensors import is_dense, tensors_in, type_name

# The operands that are added up, by the operation's name without its last underscore.
_LINEAR_IN = {
    **dict.fromkeys(("sum", "mean", "cumsum", "dot", "mv", "mm", "bmm", "trace"), "self"),
    **dict.fromkeys(("avg_pool2d", "avg_pool3d", "_adaptive_avg_pool2d"), "self"),
    "nll_loss_forward": "self",
    "addmm": "self mat1",
    "addmv": "self mat",
    **dict.fromkeys(("addbmm", "baddbmm"), "self batch1"),
    "convolution": "input bias",
    **dict.fromkeys(("index_put", "_index_put_impl"), "self values"),
    **dict.fromkeys(("index_add", "put"), "self source"),
    "scatter_add": "self src",
    **dict.fromkeys(("convolution_backward", "embedding_dense_backward"), "grad_output"),
    **dict.fromkeys(("avg_pool2d_backward", "max_pool2d_with_indices_backward"), "grad_output"),
    **dict.fromkeys(("upsample_bilinear2d_backward", "upsample_nearest2d_backward"), "grad_output"),
}
# Of these, the gradients of the weight and of the bias are sums. That of the input is more.
_NORMS = ("native_layer_norm_backward", "native_batch_norm_backward", "native_group_norm_backward")
_MEANS = ("mean", "save_mean", "running_mean")
# A term may be rounded before it is added: by a scale, or as (x - mean) * rstd * gradient.
_ROUNDINGS_IN_A_TERM = 8


def _in_f64(sample: Sample, as_sizes: bool = False) -> tuple[list[Any], dict[str, Any]]:
    """The call's arguments. `as_sizes` makes every term of its sums count by its size."""
    inputs = [x.double() if x.is_floating_point() else x for x in sample.saved["inputs"]]
    args, kwargs = sample.arguments([x.clone() for x in inputs])
    names = [each.name for each in sample.function._schema.arguments]

    def widened(name: str, value: Any) -> Any:
        if isinstance(value, torch.dtype) and value.is_floating_point:
            return torch.float64
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            value = value.to("cpu", torch.float64)
            return (-value.abs() if name in _MEANS else value.abs()) if as_sizes else value
        return abs(value) if as_sizes and name in ("alpha", "beta") else value

    args = [widened(name, value) for name, value in zip(names, args, strict=False)]
    return args, {name: widened(name, value) for name, value in kwargs.items()}


def _operands(sample: Sample, output: int, args: Any, kwargs: Any) -> list[str]:
    name = sample.op.name.removesuffix("_")
    if "out" in kwargs or not all(map(is_dense, tensors_in(args))):
        return []
    if name in _NORMS:
        # Gradients that were not asked for are not among the outputs.
        has_input = argument(sample.function, "output_mask", args, kwargs)[0]
        return ["grad_out"] if output or not has_input else []
    if "put" in name and not argument(sample.function, "accumulate", args, kwargs):
        return []
    return _LINEAR_IN.get(name, "").split() if name != "nll_loss_forward" or not output else []


def _terms(sample: Sample, output: int, index: int, operands: list[str]) -> tuple[Any, Any]:
    """Two factors of each term of one element."""
    args, kwargs = _in_f64(sample)
    names = [each.name for each in sample.function._schema.arguments]
    places = [names.index(name) for name in operands if args[names.index(name)] is not None]
    with torch.enable_grad():
        leaves = [args[at].detach().requires_grad_() for at in places]
        for at, leaf in zip(places, leaves, strict=True):
            args[at] = leaf.clone()  # The call may be in place.
        element = sample.call(args, kwargs)[output].reshape(-1)[index]
        slopes = torch.autograd.grad(element, leaves, materialize_grads=True)
    values = torch.cat([x.detach()[s != 0] for x, s in zip(leaves, slopes, strict=True)])
    factors = torch.cat([each[each != 0] for each in slopes])
    if sample.op.name.startswith(("index_put", "_index_put")):  # A broadcast value comes often.
        values = values.repeat_interleave(factors.long())
        factors = torch.ones_like(values)
    return values.numpy(), factors.numpy()


def _bound(count: int, size: float, dtype: Any) -> float:
    """For any order, fused or not: Jeannerod and Rump's n·u·Σ|x|, after each term's roundings."""
    kind = torch.finfo(dtype)
    unit = kind.eps / 2
    grown = math.expm1(_ROUNDINGS_IN_A_TERM * math.log1p(unit) + math.log1p(count * unit))
    # Subnormal numbers may be flushed. The last factor covers the rounding of `size`, and of this.
    return float(grown * size + (count + _ROUNDINGS_IN_A_TERM) * kind.tiny) * (1 + 2**-20)


def _usual(terms: Any, true: float, size: float, dtype: Any) -> float:
    """Twice the range of many real orders. A long sum's bound is loose enough to hide a bug."""
    name, holder = ("f64", np.float64) if dtype is torch.float64 else ("f32", np.float32)
    x, asked = terms.astype(holder).reshape(1, -1, 1), question((), "sum")
    tolerance = _native.closeness(x, name, np.array([np.nan]), asked, False, False)[4]
    return float(
        tolerance
        + _bound(0, size, getattr(torch, x.dtype.name))
        + torch.finfo(dtype).eps * abs(true)
    )


def _holds(dtype: Any, values: Any) -> bool:
    x = torch.from_numpy(values)
    return bool(torch.equal(x.to(dtype).double(), x))


def _judged(
    sample: Sample, at: tuple[int, int], values: dict[str, float], size: float, dtype: Any
) -> tuple[dict[str, Any], Any]:
    """Of one element, and its terms."""
    terms, factors = _terms(sample, *at, _operands(sample, at[0], *_in_f64(sample)))
    products = terms * factors
    size, count = max(size, float(np.abs(products).sum())), int(np.count_nonzero(products))
    errors = {
        name: float(dot(np.append(-terms, value), np.append(factors, 1.0)))
        for name, value in values.items()
    }
    true = float(dot(terms, factors))
    bound = _bound(count, size, dtype)
    worst = max(abs(each) if math.isfinite(each) else math.inf for each in errors.values())
    verdict = "rounding" if worst <= bound else "bug"
    found = {"terms": len(terms), "true": true, "errors": errors, "bound": bound}
    if size >= torch.finfo(dtype).max:  # No bound holds if a partial sum may overflow.
        verdict = "overflow"
    elif verdict == "rounding" and count > 1:
        found["usual"] = usual = _usual(products, true, size, dtype)
        if worst > usual:  # Most kernels add 16-bit values in f32, but scatters do not.
            verdict = "narrow" if dtype.itemsize == 2 else "suspect"
    return found | {"verdict": verdict, "is_exact": _holds(dtype, factors)}, products


def _gap(x: Any, y: Any) -> Any:
    are_same = (x == y) | (x.isnan() & y.isnan())
    return torch.where(are_same, 0, (x - y).abs().nan_to_num(math.inf))


def errors_of(sample: Sample, results: dict[str, list[Any]], file: Path) -> dict[str, Any] | None:
    """At one element: one that is beyond its bound, or else where the results differ most."""
    with torch.no_grad():
        wide = sample.call(*_in_f64(sample))
    if not all(map(is_dense, results["second"])):
        return None
    each = [[x.double().reshape(-1) for x in outputs] for outputs in results.values()]
    # With one result alone, the gap is that from the truth.
    others = each[0] if len(each) > 1 else [x.reshape(-1) for x in wide]
    gaps = [_gap(x, y) for x, y in zip(each[-1], others, strict=True)]
    output = next((at for at, gap in enumerate(gaps) if gap.any()), 0)
    like = results["second"][output]
    if type_name(like.dtype) not in SHORT_NAMES or not like.numel():
        return None
    reference, index = wide[output].reshape(-1), int(gaps[output].argmax())

    def described(index: int) -> dict[str, Any]:
        return {
            "output": output,
            "index": [int(i) for i in np.unravel_index(index, like.shape)],
            "dtype": SHORT_NAMES[type_name(like.dtype)],
            "values": {
                name: r[output][index].item() for name, r in zip(results, each, strict=True)
            },
        }

    found = described(index)
    true = reference[index].item()
    if not _operands(sample, output, *_in_f64(sample)) or not math.isfinite(true):
        if like.dtype is torch.float64:
            return None
        errors = {name: value - true for name, value in found["values"].items()}
        return found | {"true": true, "errors": errors, "is_exact": False}
    with torch.no_grad():
        sizes = sample.call(*_in_f64(sample, as_sizes=True))[output].abs().reshape(-1)
    furthest = torch.stack([(r[output] - reference).abs() for r in each]).amax(0) / sizes
    chosen: tuple[dict[str, Any], Any] | None = None
    for at in dict.fromkeys([index, int(furthest.nan_to_num(0).argmax())]):
        found = described(at)
        judged, terms = _judged(sample, (output, at), found["values"], sizes[at].item(), like.dtype)
        if not chosen or (judged["verdict"] == "bug" and chosen[0]["verdict"] != "bug"):
            chosen = found | judged, terms
    assert chosen
    found, terms = chosen
    # Products are exact only in f64. NumPy has no bf16, and f32 holds it.
    is_stored = _holds(like.dtype, terms)
    holder = {torch.float16: np.float16, torch.float64: np.float64}.get(like.dtype, np.float32)
    np.save(file, terms.astype(holder) if is_stored else terms)
    needs_convert = not is_stored or like.dtype is torch.bfloat16
    return found | {"file": str(file), "convert": needs_convert}
