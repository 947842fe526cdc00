"""The arguments that every function shares, in the form that the extension takes."""

import functools
import operator
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, SupportsIndex, TypeAlias

from . import _native
from ._arrays import float_type

Backend: TypeAlias = Literal["auto", "model", "cpu", "cuda"]
Conditions: TypeAlias = Mapping[str, int] | str | None
Names: TypeAlias = str | Iterable[str] | None

_parsed = functools.lru_cache(maxsize=256)(_native.question)


class Operation(NamedTuple):
    """A row of the core's table of operations."""

    name: str
    terms: Literal["values", "products", "deviations"]
    takes_two: bool
    is_mean: bool
    takes_root: bool
    per_slice: bool
    takes_groups: bool
    """Whether it can be had for each window or key."""


OPERATIONS = {row[0]: Operation(*row) for row in _native.operations()}


def has_many_outputs(op: str, window: object, by: object) -> bool:
    """Along its axis. An unknown `op` is left for `question` to refuse."""
    is_prefix = op in OPERATIONS and not OPERATIONS[op].per_slice
    return is_prefix or window is not None or by is not None


def names_of(names: Names, argument: str) -> tuple[str, ...]:
    """One name or several, with none twice."""
    if names is None:
        return ()
    several = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in several):
        raise TypeError(f"{argument} must be a name or a list of names, not {names!r}")
    return tuple(dict.fromkeys(several))


def label_of(f: object) -> str:
    """`numpy.sum`, from wherever in NumPy it is defined."""
    name = str(getattr(f, "__name__", type(f).__name__))
    module = str(getattr(f, "__module__", None) or "builtins").partition("._")[0]
    if module in ("builtins", "__main__") or name == "<lambda>" or not hasattr(f, "__name__"):
        return name
    return f"{module}.{name}"


def check_strategy(strategy: object) -> None:
    if not isinstance(strategy, str):
        raise TypeError(f"strategy must be a name, not {strategy!r}; give an axis as axis=")


def window_length(window: SupportsIndex) -> int:
    length = operator.index(window)
    if length < 1:
        raise ValueError(f"window must be 1 or more, not {length}")
    return min(length, 2**62)  # no data is longer


def thread_count(threads: int) -> int:
    count = operator.index(threads)
    if not 0 <= count <= 4096:
        raise ValueError(f"threads must be from 1 to 4096, or 0 for one a core, not {threads}")
    return count or min(_native.available_cores(), 4096)


def conditions_text(at: Conditions) -> str:
    if at is None or isinstance(at, str):
        return at or ""
    return ",".join(f"{name}={operator.index(value)}" for name, value in at.items())


def with_threads(at: Conditions, threads: int) -> str:
    text = conditions_text(at)
    if "threads=" not in text:
        return f"{text}{',' if text else ''}threads={thread_count(threads)}"
    if threads != 1:
        raise ValueError("give the thread count as threads= or in at=, not both")
    return text


def question(
    strategies: tuple[str, ...],
    op: str,
    *,
    ddof: int = 0,
    window: int = 0,
    keyed: bool = False,
    axis: int | None = None,
    accumulate: object = None,
    round_to: object = None,
    at: Conditions = None,
    backend: Backend = "auto",
) -> _native.Question:
    if operator.index(ddof) < 0:
        raise ValueError(f"ddof must be 0 or more, not {ddof}")
    return _parsed(
        strategies,
        op,
        ddof,
        window,
        keyed,
        axis,
        None if accumulate is None else float_type(accumulate),
        None if round_to is None else float_type(round_to),
        conditions_text(at),
        backend,
    )
