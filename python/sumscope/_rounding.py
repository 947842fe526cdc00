"""How far rounding could move the output of a function, measured by moving its last bits."""

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._arguments import Arguments
from ._arrays import PRECISION, SHORT_NAMES, Array, Tensor, doubles_of
from ._environment import default_environment
from ._gaps import Output, gap_between
from ._placing import Placer, bits_of
from ._tree import rounded

Call = Callable[[Any], Output | None]

_SPACING = {name: 2.0 ** (1 - bits) for name, bits in PRECISION.items()}
_F32 = _SPACING["f32"]
# PyTorch's sums, and the lookups that turn tokens into floats. Other results may be meant exactly.
_MOVED_IN_TORCH = re.compile(
    r"(nan)?sum|mean|dot|mv|(add|b|baddb)?mm|matmul|__matmul__|einsum|linear|conv[123]d"
    r"|embedding(_bag)?|scaled_dot_product_attention"
)
# How many times its own unit an element may borrow from the others. Its own is a small sample:
# the largest of five normal moves is under a sixteenth of their deviation 3 times in 10 million.
_MAX_BORROWED = 16


class Size(NamedTuple):
    """Of the change in one element. The worse of two compares greater."""

    is_beyond: bool
    is_over: bool
    """Over the limit but not beyond it, the change could be rounding that was not measured."""
    error: float
    limit: float


class _Move(NamedTuple):
    """How far one part of the output moves for one ulp of a type with this spacing at 1."""

    spacing: float
    widest: float
    each: Array


Response = dict[str, _Move]


def spacing_at_one(x: Tensor) -> float:
    """0 for integers, which rounding does not move."""
    return _SPACING[SHORT_NAMES[x.type]] if x.type in SHORT_NAMES else 0.0


@default_environment()
def nudged(x: Tensor, ulps: int, random: np.random.Generator) -> Array:
    """The bits of `x` with each value moved up or down, unless it is too near zero or infinity."""
    bits = bits_of(x)
    step = np.where(random.random(bits.shape) < 0.5, bits + ulps, bits - ulps).astype(bits.dtype)
    with np.errstate(all="ignore"):
        before = doubles_of(x)
        after = doubles_of(Tensor(step.view(x.data.dtype), x.type))
    return np.where((before != 0) & np.isfinite(before) & np.isfinite(after), step, bits)


def _response(
    first: Output, moved: Callable[[int], Output | None], spacing: float, repeats: bool
) -> Iterator[Response]:
    # If f does not repeat, its own noise would pass for its response to a small step.
    ulps = 1 if repeats else round(2 / math.sqrt(spacing))
    widest, each = [], {name: np.zeros(part.data.size) for name, part in first.items()}
    for _ in range(5):
        if found := moved(ulps):
            apart = gap_between(first, found).apart
            moves = {name: np.where(np.isfinite(a), a / ulps, 0) for name, a in apart.items()}
            widest.append([move.max(initial=0) for move in moves.values()])
            each = {name: np.maximum(each[name], move) for name, move in moves.items()}
    if widest:
        pairs = zip(each.items(), np.median(widest, axis=0), strict=True)
        yield {name: _Move(spacing, typical, moves) for (name, moves), typical in pairs}


def _to_input(call: Call, placer: Placer, first: Output, repeats: bool) -> Iterator[Response]:
    """In the input's type, and in each narrower one that `f` turns out to convert it to."""
    x, random = placer.seen, np.random.default_rng(0)
    own = spacing_at_one(x)
    for name, spacing in _SPACING.items():
        if not own or spacing < own or (spacing > own and x.data.itemsize == 2):
            continue
        step = round(spacing / own)
        if step > 1:
            with default_environment():
                narrow = Tensor(rounded(doubles_of(x), name).astype(x.data.dtype), x.type)
            found = call(placer.with_bits(nudged(narrow, step // 16, random)))
            if not found or gap_between(first, found).differing:
                continue

        def moved(ulps: int, step: int = step) -> Output | None:
            return call(placer.with_bits(nudged(x, ulps * step, random)))

        yield from _response(first, moved, spacing, repeats)


def _to_torch(call: Call, make: Callable[[], Any], repeats: bool) -> Iterator[Response]:
    """To the results of PyTorch's operations inside `f`, in whatever type they have."""
    if not (torch := sys.modules.get("torch")):
        return
    random, spacings = torch.Generator().manual_seed(0), set[float]()

    def moved(ulps: int) -> Output | None:
        def intercept(_: Any, op: Any, __: Any, args: Any = (), kwargs: Any = None) -> Any:
            out = op(*args, **(kwargs or {}))
            if not (
                _MOVED_IN_TORCH.fullmatch(getattr(op, "__name__", "")) and out.is_floating_point()
            ):
                return out
            spacings.add(spacing := torch.finfo(out.dtype).eps)
            signs = torch.randint(2, out.shape, generator=random, device="cpu").to(out) * 2 - 1
            # Three quarters of the spacing at 1 rounds to one ulp anywhere in a binade.
            return out + out.nan_to_num(0, 0, 0) * (signs * (0.75 * spacing * ulps))

        mode = type(
            "Nudge", (torch.overrides.TorchFunctionMode,), {"__torch_function__": intercept}
        )
        x = make()
        with contextlib.ExitStack() as stack:
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.enter_context(mode())
            return call(x)

    # Watched code may take another path, and what that changes is no response.
    if (first := moved(0)) and spacings:
        yield from _response(first, moved, max(spacings), repeats)


def responses_of(call: Call, arguments: Arguments, first: Output, repeats: bool) -> list[Response]:
    """`call` takes a list of arrays, and `first` is its output for those of `arguments`."""
    responses: list[Response] = []
    for at, placer in enumerate(arguments.placers):

        def with_one(x: Any, at: int = at) -> Output | None:
            return call(arguments.with_one(at, x))

        responses += _to_input(with_one, placer, first, repeats)
    responses += _to_torch(call, arguments.packed, repeats)
    sizes = {name: part.data.size for name, part in first.items()}
    return [r for r in responses if {name: move.each.size for name, move in r.items()} == sizes]


def _limits(part: Tensor, apart: Array, moves: list[_Move], terms: int) -> tuple[Array, Array]:
    """For each element, the gap that is of rounding size, and the gap that could be.

    The unit is the output's move, or one ulp of its largest value if that is more. A chain of
    `terms` additions errs by about the square root of `terms` units; 16-bit data is added in f32.
    """
    if not (spacing := spacing_at_one(part)):
        return np.zeros(apart.size), np.zeros(apart.size)
    moves = moves or [_Move(0.0, 0.0, np.zeros(apart.size))]
    responds = np.any([move.each > 0 for move in moves], axis=0)
    # An element that neither changes nor responds, such as a masked logit, says nothing.
    values = np.nan_to_num(np.abs(doubles_of(part).ravel()), nan=0, posinf=0)
    values[~responds & (apart == 0)] = 0
    size = values.max()
    # A Python float or a cast hides the type that a result was rounded to.
    fits = {s for name, s in _SPACING.items() if np.array_equal(rounded(values, name), values)}
    used = {move.spacing for move in moves}
    is_count = size < 2**23 and np.array_equal(np.rint(values), values)
    if max(fits | used) >= _F32 and not is_count:
        spacing = max(spacing, _F32)
    spacing = max([spacing, *(each for each in fits & used if each > _F32)])

    shared, own = 0.0, np.zeros(apart.size)
    for move in moves:
        units = 4 + min(1, _F32 / max(move.spacing, spacing)) * math.sqrt(terms)
        shared = max(shared, units * max(spacing * size, move.widest))
        own = np.maximum(own, units * np.maximum(spacing * values, move.each))
    if own.any():
        # A zero may have been clipped, and with no response a small value may have cancelled.
        is_blind = (values == 0) | ~responds.any()
        own[is_blind] = np.maximum(own[is_blind], np.quantile(own[own > 0], 0.25, method="lower"))
    rounding = np.minimum(shared, _MAX_BORROWED * own)

    doubt = np.where(responds, rounding, shared)
    # A few values may all round as before. If many do, a narrower type inside hid the move.
    if not any(move.spacing and (move.widest or values.size < 64) for move in moves):
        # Then f may magnify its rounding by any amount, as a softmax does.
        doubt = np.maximum(doubt, size / 2)
    elif max(fits) > spacing:
        doubt = np.maximum(doubt, size * 4 * max(fits))
    return rounding, doubt


@default_environment()
def size_of(name: str, part: Tensor, gaps: Array, responses: list[Response], terms: int) -> Size:
    """The greatest change among the elements of one part that have the worst verdict."""
    if not gaps.size:  # Only the shape of an empty output can change.
        return Size(True, True, math.inf, 0.0)
    with np.errstate(all="ignore"):
        rounding, doubt = _limits(part, gaps, [each[name] for each in responses], terms)
    # An infinite gap is beyond even a limit that overflows.
    verdicts = np.where(np.isinf(gaps), 2, (gaps > rounding).astype(int) + (gaps > doubt))
    worst = int(verdicts.max())
    at = np.where(verdicts == worst, gaps, -1).argmax()
    return Size(worst == 2, worst > 0, float(gaps[at]), float(rounding[at]))
