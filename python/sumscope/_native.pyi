from typing import Any, TypeAlias

from numpy.typing import NDArray

_Buffer: TypeAlias = NDArray[Any]
_Results: TypeAlias = tuple[bytearray, str]
_Page: TypeAlias = tuple[str, str]

version: str

class Question: ...

class Accumulator:
    def add(self, data: _Buffer, type: str, threads: int, /) -> None: ...
    def merge(self, other: Accumulator, /) -> None: ...
    def load(self, data: bytes, /) -> None: ...
    def save(self) -> bytes: ...
    def count(self) -> int: ...
    def round(self, type: str, mean: bool, /) -> _Results: ...

def available_cores() -> int: ...
def printable(text: str, /) -> str: ...
def strategies() -> list[tuple[str, list[str]]]: ...
def question(
    strategies: tuple[str, ...],
    op: str,
    axis: int | None,
    accumulate: str | None,
    round_to: str | None,
    at: str,
    backend: str,
    /,
) -> Question: ...
def reduce(data: _Buffer, type: str, asked: Question, /) -> _Results: ...
def analyze(data: _Buffer, type: str, name: str, asked: Question, /) -> _Page: ...
def sweep(
    data: _Buffer, type: str, name: str, asked: Question, over: list[str], seconds: float, /
) -> _Page: ...
def advise(
    data: _Buffer,
    type: str,
    name: str,
    asked: Question,
    same_across: tuple[str, ...],
    budget: float | None,
    absolute: bool,
    target: str,
    code: str,
    timings: str | None,
    /,
) -> _Page: ...
def closeness(
    data: _Buffer, type: str, results: _Buffer, asked: Question, shallow: bool, rigorous: bool, /
) -> tuple[int, int, str, str, float]: ...
