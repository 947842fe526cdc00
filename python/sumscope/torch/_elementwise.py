"""Functions of each element, made independent of its place in a vector and of the CPU."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from ._kernels import (
    COVERS,
    Handler,
    Tensor,
    UncoveredUse,
    covers,
    elementary,
    wide,
    without_minus_zero,
    work_type,
)

exp, expm1, log, log1p, rsqrt, sigmoid, sqrt, tanh = (
    functools.partial(elementary, name)
    for name in ("exp", "expm1", "log", "log1p", "rsqrt", "sigmoid", "sqrt", "tanh")
)


def _result_type(args: tuple[Any, ...]) -> Any:
    tensors = [x for x in args if isinstance(x, torch.Tensor)]
    first = max(tensors, key=lambda x: (x.is_floating_point(), x.ndim > 0))
    dtype = functools.reduce(torch.promote_types, (torch.result_type(first, x) for x in tensors))
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def stepwise(*names: str) -> Callable[[Handler], Handler]:
    """Covers these by a formula that is taken in f32 or f64, and then rounded to their type."""

    def enter(formula: Handler) -> Handler:
        @covers(*names)
        def cover(*args: Any, **kwargs: Any) -> Tensor:
            dtype = _result_type(args)
            work = work_type(dtype)
            widened = (x.to(work) if isinstance(x, torch.Tensor) else x for x in args)
            return formula(*widened, **kwargs).to(dtype)

        return formula

    return enter


def one_at_a_time(op: Handler, *args: Any, **kwargs: Any) -> Tensor:
    """Any other function, in f64. With gaps between elements, PyTorch's scalar loop takes all."""
    tensors = [x for x in args if isinstance(x, torch.Tensor)]
    shape = torch.broadcast_shapes(*(x.shape for x in tensors))

    dtype = _result_type(args)

    def spaced(x: Any) -> Any:
        if isinstance(x, float):
            return torch.tensor(x, dtype=work_type(dtype)).item()
        if not isinstance(x, torch.Tensor):
            return x
        held_in = torch.float64 if x.is_floating_point() else x.dtype
        return x.new_empty((*shape, 2), dtype=held_in)[..., 0].copy_(x)

    def rounded(y: Tensor) -> Tensor:
        laid_out = next((x for x in tensors if x.shape == shape), y)
        return torch.empty_like(laid_out, dtype=dtype if y.is_floating_point() else y.dtype).copy_(
            y
        )

    found = op(*map(spaced, args), **kwargs)
    return tuple(map(rounded, found)) if isinstance(found, tuple) else rounded(found)


_OWN = "cos erf erfc exp expm1 log log1p rsqrt sigmoid sin sqrt tanh"
for _name in _OWN.split():
    stepwise(_name)(functools.partial(elementary, _name))


def _scaled_sum(sign: int, x: Tensor, y: Any, alpha: float = 1) -> Tensor:
    if alpha == 1:
        raise UncoveredUse(passes=True)
    dtype = torch.result_type(x, y)
    return (x + (y.to(work_type(dtype)) if torch.is_tensor(y) else y) * (sign * alpha)).to(dtype)


COVERS["add"] = functools.partial(_scaled_sum, 1)
COVERS["sub"] = functools.partial(_scaled_sum, -1)


def _extreme(op: Handler, *args: Any, **kwargs: Any) -> Any:
    """Which of two zeros wins depends on the place."""
    found = op(*args, **kwargs)
    for each in found if isinstance(found, tuple) else [found]:
        if each.is_floating_point():
            without_minus_zero(each)
    return found


for _name in ("amax", "amin", "aminmax", "fmax", "fmin", "max", "maximum", "min", "minimum"):
    COVERS[_name] = functools.partial(_extreme, getattr(torch.ops.aten, _name))


# For a NaN, PyTorch's vector and scalar code disagree on these three.
@covers("hardtanh_backward")
def _hardtanh_backward(grad: Tensor, x: Tensor, least: float, most: float) -> Tensor:
    return grad.masked_fill((x <= least) | (x >= most), 0)


@covers("hardshrink_backward", "softshrink_backward")
def _shrink_backward(grad: Tensor, x: Tensor, limit: float) -> Tensor:
    return grad.masked_fill(x.abs() <= limit, 0)


@covers("rsub")
def _rsub(x: Tensor, y: Any, alpha: float = 1) -> Tensor:
    return (y - wide(x) * alpha).to(_result_type((x, y)))


@covers("div")
def _div(x: Tensor, y: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        raise UncoveredUse(passes=True)
    if rounding_mode == "trunc":
        return torch.div(x, y).trunc_()
    return one_at_a_time(torch.div, x, y, rounding_mode=rounding_mode)


_POWERS: dict[float, Callable[[Tensor], Tensor]] = {
    1: torch.clone,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    -1: torch.reciprocal,
    -2: lambda x: (x * x).reciprocal(),
    0.5: sqrt,
    -0.5: rsqrt,
}


@covers("pow")
def power(x: Any, y: Any) -> Tensor:
    if torch.is_tensor(y) or y not in _POWERS:
        return one_at_a_time(torch.pow, x, y)
    return _POWERS[y](wide(x)).to(_result_type((x,)))


@stepwise("lerp")
def lerp(start: Tensor, end: Tensor, weight: Any) -> Tensor:
    gap = end - start
    if torch.is_tensor(weight):
        return torch.where(weight.abs() < 0.5, start + gap * weight, end - gap * (1 - weight))
    return gap.mul_(weight).add_(start) if abs(weight) < 0.5 else end - gap.mul_(1 - weight)


@stepwise("addcmul")
def _addcmul(x: Tensor, a: Tensor, b: Tensor, value: float = 1) -> Tensor:
    return x + a * value * b


@stepwise("addcdiv")
def _addcdiv(x: Tensor, a: Tensor, b: Tensor, value: float = 1) -> Tensor:
    return x + a * value / b


_GELU_SCALE = 2 * math.sqrt(2 / math.pi)
_GELU_CUBE = 0.044715


@stepwise("gelu")
def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "none":
        return elementary("gelu", x)
    # (1 + tanh(u)) / 2 = sigmoid(2u), which does not cancel.
    return sigmoid((x * x * x * _GELU_CUBE + x) * _GELU_SCALE).mul_(x)


@stepwise("gelu_backward")
def _gelu_backward(grad: Tensor, x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "none":
        return grad * elementary("gelu_slope", x)
    gate = sigmoid((x * x * x * _GELU_CUBE + x) * _GELU_SCALE)
    return grad * (gate + x * gate * (1 - gate) * (x * x * (3 * _GELU_CUBE) + 1) * _GELU_SCALE)


@stepwise("silu")
def _silu(x: Tensor) -> Tensor:
    return sigmoid(x).mul_(x)


@stepwise("silu_backward")
def _silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


@stepwise("sigmoid_backward")
def _sigmoid_backward(grad: Tensor, y: Tensor) -> Tensor:
    return grad * (1 - y) * y


@stepwise("tanh_backward")
def _tanh_backward(grad: Tensor, y: Tensor) -> Tensor:
    return grad * (1 - y) * (1 + y)


@stepwise("softplus")
def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return torch.where(x * beta > threshold, x, log1p(exp(x * beta)) / beta)


@stepwise("softplus_backward")
def _softplus_backward(grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    return torch.where(x * beta > threshold, grad, grad * sigmoid(x * beta))


@stepwise("mish")
def _mish(x: Tensor) -> Tensor:
    return x * tanh(log1p(exp(x)))


@stepwise("mish_backward")
def _mish_backward(grad: Tensor, x: Tensor) -> Tensor:
    gate = tanh(log1p(exp(x)))
    return grad * (gate + x * sigmoid(x) * (1 - gate * gate))


@stepwise("elu")
def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    return torch.where(x > 0, x * scale, expm1(x * input_scale) * (alpha * scale))


@stepwise("elu_backward")
def _elu_backward(
    grad: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Tensor:
    slope = x + alpha * scale if is_result else exp(x * input_scale) * (alpha * scale)
    return torch.where(x > 0, grad * scale, grad * input_scale * slope)


@stepwise("glu")
def _glu(x: Tensor, dim: int = -1) -> Tensor:
    if x.shape[dim] % 2:
        raise ValueError("glu needs an even size")
    value, gate = x.chunk(2, dim)
    return value * sigmoid(gate)


@covers("arange")
def _arange(*args: float, **kwargs: Any) -> Tensor:
    made = torch.ops.aten.arange(*args, **kwargs)
    start, _, step = (*args, 1)[:3] if len(args) > 1 else (0, 0, 1)
    return made.copy_(torch.arange(len(made)).double() * step + start)


@covers("linspace")
def _linspace(start: Any, end: Any, steps: int, **kwargs: Any) -> Tensor:
    made = torch.ops.aten.linspace(start, end, steps, **kwargs)
    shares = torch.arange(steps).double() / max(steps - 1, 1)
    return made.copy_(lerp(float(start), float(end), shares))


def _fused_adam(
    decouples: bool,
    *lists: list[Tensor],
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    maximize: bool,
    grad_scale: Tensor = None,
    found_inf: Tensor = None,
) -> None:
    if grad_scale is not None or found_inf is not None:
        raise UncoveredUse("with a gradient scaler")
    weights, grads, means, squares, largest, steps = lists
    for i, step in enumerate(map(float, steps)):
        weight, grad = wide(weights[i]), wide(-grads[i] if maximize else grads[i])
        if weight_decay and decouples:
            weight = weight * (1 - float(lr) * weight_decay)
        elif weight_decay:
            grad = grad + weight * weight_decay
        mean = lerp(wide(means[i]), grad, 1 - beta1)
        square = wide(squares[i]) * beta2 + grad * (1 - beta2) * grad
        means[i].copy_(mean)
        squares[i].copy_(square)
        if amsgrad:
            square = wide(largest[i].copy_(torch.maximum(largest[i], square)))
        spread = sqrt(square).div_(math.sqrt(1 - beta2**step)).add_(eps)
        weights[i].copy_(weight - mean.mul_(float(lr) / (1 - beta1**step)).div_(spread))


COVERS["_fused_adam_"] = functools.partial(_fused_adam, False)
COVERS["_fused_adamw_"] = functools.partial(_fused_adam, True)
