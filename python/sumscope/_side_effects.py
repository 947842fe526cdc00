"""What calling a function does besides returning: drawing random numbers, and changing modules."""

import contextlib
import gc
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Objects lead on to much of the process, so the search takes the nearest and stops.
_MAX_SEARCHED = 10_000


def generator_states() -> dict[str, object]:
    """Of the global random generators, by library."""
    states: dict[str, object] = {
        "Python": random.getstate(),
        "NumPy": pickle.dumps(np.random.get_state(legacy=False)),
    }
    if torch := sys.modules.get("torch"):
        on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        states["PyTorch"] = [state.tolist() for state in (torch.get_rng_state(), *on_gpus)]
    return states


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _held_by(x: Any) -> list[Any]:
    if type(x) is FunctionType:
        named = map(x.__globals__.get, _names_in(x.__code__))
        return [x.__closure__, x.__defaults__, x.__kwdefaults__, *named]
    return [] if issubclass(type(x), type | ModuleType) else gc.get_referents(x)


def modules_of(f: object) -> list[Any]:
    """The PyTorch modules that `f` is, holds or names, without their submodules.

    A global forward hook would see more, but it makes `torch.compile` compile `f` again.
    """
    if not (torch := sys.modules.get("torch")):
        return []
    modules, queue, seen = [], [f], {id(f)}
    for x in queue:
        if issubclass(type(x), torch.nn.Module):
            modules.append(x)
        elif len(queue) < _MAX_SEARCHED:
            new = {id(each): each for each in _held_by(x) if gc.is_tracked(each)}
            queue += [each for key, each in new.items() if key not in seen]
            seen.update(new)
    return modules


def _saved_buffers(module: Any) -> Iterator[tuple[Any, str, Any]]:
    """Those of its `state_dict` that hold values. The rest are caches, which may rightly grow."""
    torch = sys.modules["torch"]
    for owner in module.modules():
        for name, buffer in owner.named_buffers(recurse=False):
            is_cache = name in getattr(owner, "_non_persistent_buffers_set", ())
            is_empty = torch.nn.parameter.is_lazy(buffer) or buffer.is_meta
            if not is_cache and not is_empty and buffer.layout == torch.strided:
                yield owner, name, buffer


def _restore(owner: Any, name: str, buffer: Any, saved: Any) -> bool:
    """Whether it had changed."""
    is_replaced = getattr(owner, name, None) is not buffer
    if is_replaced:
        setattr(owner, name, buffer)
    with sys.modules["torch"].inference_mode():
        now = buffer.cpu()
        if now.shape != saved.shape:
            buffer.resize_(saved.shape)
        elif ((now == saved) | ((now != now) & (saved != saved))).all():
            return is_replaced
        buffer.copy_(saved)
    return True


@contextlib.contextmanager
def buffers_kept(modules: list[Any]) -> Iterator[set[str]]:
    """Puts the buffers back at the end, and then the set holds the classes of those that moved."""
    changed: set[str] = set()
    kept = [
        (owner, name, buffer, buffer.detach().to("cpu", copy=True))
        for module in modules
        for owner, name, buffer in _saved_buffers(module)
    ]
    try:
        yield changed
    finally:
        changed.update(type(each[0]).__name__ for each in kept if _restore(*each))


@contextlib.contextmanager
def gradients_kept(modules: list[Any]) -> Iterator[Callable[[], None]]:
    """Gives a function to call before each call, so that `backward()` always starts alike."""
    kept = [(x, x.grad) for module in modules for x in module.parameters() if x.is_leaf]

    def reset() -> None:
        for x, gradient in kept:
            x.grad = None if gradient is None else gradient.clone()

    try:
        yield reset
    finally:
        for x, gradient in kept:
            x.grad = gradient


def training_notes(modules: list[Any]) -> Iterator[str]:
    for module in modules:
        if training := [each for each in module.modules() if getattr(each, "training", False)]:
            # Attention layers keep a bare rate.
            rates = (
                getattr(each, "p" if "Dropout" in type(each).__name__ else "dropout", 0)
                for each in training
            )
            drops = any(isinstance(rate, float) and rate > 0 for rate in rates)
            effect = "its dropout draws new masks" if drops else "dropout and batch norms are live"
            yield (
                f"{type(training[0]).__name__} is in training mode, where {effect}; "
                "for inference, call .eval() first"
            )
