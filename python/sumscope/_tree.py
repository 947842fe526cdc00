"""A tree of additions, and its file."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._arrays import Array
from ._files import write_whole

ACCUMULATORS = {8: "bf16", 11: "f16", 24: "f32", 53: "f64"}
if np.finfo(np.longdouble).nmant == 63:
    ACCUMULATORS[64] = "f80"

_ADDED_IN = {"bf16": np.float32, "f16": np.float16, "f32": np.float32, "f64": np.float64}


def rounded(x: Array, dtype: str) -> Array:
    """To nearest even, once. A bfloat16 comes in a float32."""
    with np.errstate(over="ignore"):
        if dtype == "bf16":
            # Casting through float32 would round twice.
            last = np.maximum(np.frexp(x)[1] - 8, -133)
            x = np.ldexp(np.rint(np.ldexp(x, -last)), last)
        return x.astype(_ADDED_IN.get(dtype, np.longdouble))


@dataclass(frozen=True, kw_only=True)
class Tree:
    """Node i < `count` is term i, and node `count` + k is `additions[k]`. The last is the root."""

    label: str
    count: int
    dtype: str
    """The type of the terms."""
    accumulate: str
    """The type that each addition rounds to."""
    additions: tuple[tuple[int, int], ...] = field(repr=False)
    """The operands of each addition, which come before it."""

    @property
    def height(self) -> int:
        """The most additions that a term passes through."""
        heights = [0] * self.count
        for left, right in self.additions:
            heights.append(max(heights[left], heights[right]) + 1)
        return heights[-1]

    def __str__(self) -> str:
        """With indices for the terms: `((0+1)+(2+3))`."""
        parts: list[str] = []
        waiting: list[int | str] = [2 * self.count - 2]
        while waiting:
            node = waiting.pop()
            if isinstance(node, str) or node < self.count:
                parts.append(str(node))
            else:
                left, right = self.additions[node - self.count]
                waiting += [")", right, "+", left, "("]
        return "".join(parts)

    def to_json(self) -> str:
        """The file that `sumscope-gui` opens in its trace view."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return json.dumps({"schema": 1, "kind": "tree", **fields}) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `to_json()` to a file, whole or not at all."""
        write_whole(path, self.to_json().encode())


def replay(additions: tuple[tuple[int, int], ...], rows: Array, accumulate: str) -> Array:
    """The sum of each row in the order of a tree."""
    nodes: list[Any] = list(np.ascontiguousarray(rounded(rows, accumulate).T))
    with np.errstate(all="ignore"):
        for left, right in additions:
            total = nodes[left] + nodes[right]
            # A float32 has over twice the digits, so this second rounding is harmless.
            nodes.append(rounded(total, "bf16") if accumulate == "bf16" else total)
    return np.asarray(nodes[-1])
