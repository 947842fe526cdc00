"""How far rounding could move the output of a function, measured by moving its last bits."""

import contextlib
import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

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


class Limit(NamedTuple):
    rounding: float
    """A gap up to this is of rounding size."""
    doubt: float
    """One up to this could be, in a function that is coarser than was shown."""


class _Response(NamedTuple):
    spacing: float
    moves: list[float]
    """How far each part of the output moves for one ulp of a type with that spacing at 1."""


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
) -> Iterator[_Response]:
    # If f does not repeat, its own noise would pass for its response to a small step.
    ulps = 1 if repeats else round(2 / math.sqrt(spacing))
    gaps = [gap_between(first, found).widest for _ in range(5) if (found := moved(ulps))]
    if gaps:
        finite = ([gap for gap in part if math.isfinite(gap)] for part in zip(*gaps, strict=True))
        yield _Response(spacing, [float(np.median(part or [0])) / ulps for part in finite])


def _to_input(call: Call, placer: Placer, first: Output, repeats: bool) -> Iterator[_Response]:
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


def _to_torch(call: Call, placer: Placer, repeats: bool) -> Iterator[_Response]:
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
        x = placer.packed(placer.x)
        with contextlib.ExitStack() as stack:
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.enter_context(mode())
            return call(x)

    # Watched code may take another path, and what that changes is no response.
    if (first := moved(0)) and spacings:
        yield from _response(first, moved, max(spacings), repeats)


@default_environment()
def _limit(part: Tensor, moves: list[tuple[float, float]], terms: int) -> Limit:
    """The unit is the output's move, or one ulp of its largest value if that is more. A chain of
    `terms` additions errs by about the square root of `terms` units; 16-bit data is added in f32.
    """
    if not (spacing := spacing_at_one(part)):
        return Limit(0.0, 0.0)
    values = doubles_of(part)
    values = values[np.isfinite(values)]
    size = float(np.abs(values).max(initial=0))
    # A Python float or a cast hides the type that a result was rounded to.
    fits = {s for name, s in _SPACING.items() if np.array_equal(rounded(values, name), values)}
    used = {each for each, _ in moves}
    is_count = size < 2**23 and np.array_equal(np.rint(values), values)
    if max(fits | used) >= _F32 and not is_count:
        spacing = max(spacing, _F32)
    spacing = max([spacing, *(each for each in fits & used if each > _F32)])
    rounding = max(
        max(spacing * size, move) * (4 + min(1, _F32 / max(each, spacing)) * math.sqrt(terms))
        for each, move in moves or [(0.0, 0.0)]
    )
    # A few values may all round as before. If many do, a narrower type inside hid the move.
    is_measured = any(move or values.size < 64 for _, move in moves)
    # Otherwise f may magnify its rounding by any amount, as a softmax does.
    return Limit(rounding, max(rounding, size * (4 * max(fits) if is_measured else 0.5)))


def limits_of(call: Call, placer: Placer, first: Output, terms: int, repeats: bool) -> list[Limit]:
    """For each part of `first`, which is the output for `placer.x`."""
    responses = [*_to_input(call, placer, first, repeats), *_to_torch(call, placer, repeats)]
    responses = [each for each in responses if len(each.moves) == len(first)]
    # Integers, such as tokens, say nothing of how much is added inside.
    terms = max(terms, 256 if spacing_at_one(placer.seen) else 4096)
    return [
        _limit(part, [(each.spacing, each.moves[index]) for each in responses], terms)
        for index, part in enumerate(first)
    ]
