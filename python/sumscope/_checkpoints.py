"""Did two runs agree?"""

import contextlib
import importlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from . import _html, _native
from ._question import Names, names_of
from ._report import Report
from ._settings import is_keras_model
from ._state import State

Verdict: TypeAlias = Literal[
    "identical", "rounding-sized", "unrelated", "structural", "inconclusive"
]


@dataclass(frozen=True, kw_only=True)
class TensorFingerprint:
    """One tensor of a `Fingerprint`."""

    digest: str
    """Of its type, shape and bits, but not its name."""
    dtype: str
    shape: tuple[int, ...]
    exact: str | None
    """The true sum, or None for what cannot be summed."""


class Fingerprint(Report):
    """What `fingerprint` returns. Two are equal if their digests are."""

    @property
    def digest(self) -> str:
        """16 hex digits that depend on every bit, position, shape, type and name."""
        return str(self._document["digest"])

    @cached_property
    def tensors(self) -> dict[str, TensorFingerprint]:
        """By name. A lone array's name is empty."""
        return {
            t["name"]: TensorFingerprint(
                digest=t["digest"], dtype=t["dtype"], shape=tuple(t["shape"]), exact=t["exact"]
            )
            for t in self._document["tensors"]
        }

    def __eq__(self, other: object) -> bool:
        return self.digest == other.digest if isinstance(other, Fingerprint) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.digest)

    def _parts(self) -> list[str]:
        rows = [[name, t.digest, t.dtype, t.shape, t.exact] for name, t in self.tensors.items()]
        titles = ["tensor", "digest", "type", "shape", "true sum"]
        return [_html.title(self.digest), _html.table(titles, rows)]


@dataclass(frozen=True, kw_only=True)
class TensorDiff:
    """One tensor of a `Diff`."""

    status: str
    """`identical`, `differs`, `only-in-a`, `only-in-b`, `reshaped` or `retyped`."""
    share: float
    """Of the elements that differ."""
    max_ulps: int | None
    relative: float | None
    """The norm of the difference over the greater norm."""
    first: tuple[int, ...] | None
    """The index of the first element that differs."""


class Diff(Report):
    """What `diff` returns. For two folders it describes the first step that differs."""

    @property
    def verdict(self) -> Verdict:
        """The size of the gap, which is evidence about its cause and never proof."""
        found: Verdict = self._document["verdict"]
        return found

    @property
    def identical(self) -> bool:
        """Whether the bits are the same."""
        return self.verdict == "identical"

    @property
    def relative(self) -> float | None:
        """The norm of the difference over the greater norm, over all floating-point tensors."""
        found: float | None = self._document["relative"]
        return found

    @cached_property
    def tensors(self) -> dict[str, TensorDiff]:
        """All of them, by name."""
        return {
            t["name"]: TensorDiff(
                status=t["status"],
                share=t["share"],
                max_ulps=t["max_ulps"],
                relative=t["relative"],
                first=tuple(t["first"]["coordinates"]) if t["first"] else None,
            )
            for t in self._document["tensors"]
        }

    def __bool__(self) -> bool:
        # `assert diff(a, b)` and `if diff(a, b)` would each read as the opposite of the other.
        raise TypeError("the truth of a Diff is ambiguous; use .identical or .verdict")

    def _parts(self) -> list[str]:
        it = self._document
        changed = [(name, t) for name, t in self.tensors.items() if t.status != "identical"]
        changed.sort(key=lambda each: (each[1].status == "differs", -(each[1].relative or 0)))
        tensors = [
            [name, t.status, t.share, t.max_ulps, t.relative, t.first] for name, t in changed
        ]
        steps = [[s["a"], s["verdict"], s["share"], s["relative"]] for s in it["steps"]]
        return [
            _html.title(f"{self.verdict}: {it['headline']}"),
            _html.bullets(it["evidence"]),
            _html.table(["step", "verdict", "share", "relative"], steps),
            _html.table(["tensor", "status", "share", "max ulps", "relative", "first"], tensors),
            _html.table(["value", "a", "b"], [[v["name"], v["a"], v["b"]] for v in it["values"]]),
            _html.title("What to try") + _html.bullets(it["try_next"]) if it["try_next"] else "",
        ]


def _matches(name: str, patterns: Sequence[str]) -> bool:
    wild = (re.escape(p).replace(r"\*", ".*").replace(r"\?", ".") for p in patterns)
    return any(re.fullmatch(pattern, name, re.DOTALL) for pattern in wild)


def _chooser(select: Sequence[str], ignore: Sequence[str]) -> Callable[[str], bool]:
    def is_wanted(name: str) -> bool:
        holds_some = any(pattern.startswith(name + ".") for pattern in select)
        return (holds_some or _matches(name, select or ["*"])) and not _matches(name, ignore)

    return is_wanted


def _drop_layer_names(path: str) -> None:
    """Keras numbers them through the whole process, so they differ between equal models."""
    with importlib.import_module("h5py").File(path, "r+") as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            if name.rpartition("/")[2] != "vars" or file[name].attrs.pop("name", None) is None:
                continue
            # A group that held only the name would now be listed as an empty one.
            while name and not file[name].keys() and not file[name].attrs:
                del file[name]
                name = name.rpartition("/")[0]


@contextlib.contextmanager
def _opened(source: Any, label: str, state: State) -> Iterator[_native.Checkpoint]:
    if isinstance(source, str | os.PathLike):
        if b"\0" in (path := os.fsencode(source)):
            raise ValueError("a path cannot hold a null character")
        yield _native.in_file(path)
    elif is_keras_model(source):
        state.note_settings((), source)
        # Keras names its weights only while it saves them.
        with tempfile.TemporaryDirectory() as folder:
            saved = os.path.join(folder, f"{label}.weights.h5")
            source.save_weights(saved)
            _drop_layer_names(saved)
            yield _native.in_file(os.fsencode(saved))
    else:
        state.add_root(source)
        yield state.checkpoint(label)


def fingerprint(source: Any, *, select: Names = None, ignore: Names = None) -> Fingerprint:
    """A digest of a checkpoint, and of each tensor with its exact sum.

    It equals that of `sumscope fingerprint` for the same checkpoint saved to a file.

    Args:
        source: A path; an array or a data frame; a model of PyTorch, Keras, PaddlePaddle or Flax;
            or dicts, lists and JAX pytrees of those. Keys are joined by dots, and items are
            numbered from 0.
        select: The tensors that count, with `*` and `?` as wildcards; by default all.
        ignore: Those that do not.
    """
    patterns = names_of(select, "select"), names_of(ignore, "ignore")
    state = State(is_wanted := _chooser(*patterns))
    with _opened(source, "checkpoint", state) as checkpoint:
        if (name := next(filter(is_wanted, state.packed_values), None)) is not None:
            raise ValueError(
                f"{name!r} is bytes that may hold arrays, which a digest would not cover; "
                "use diff, or leave it out with ignore="
            )
        return Fingerprint(_native.fingerprint(checkpoint, *patterns))


def diff(a: Any, b: Any, *, select: Names = None, ignore: Names = None) -> Diff:
    """Whether two checkpoints have the same bits and, if not, how large the gap is.

    Takes what `fingerprint` takes, in any mix, or two folders of checkpoints. A state dict shares
    its tensors with the model, so copy one that you mean to compare after more training.
    """
    patterns = names_of(select, "select"), names_of(ignore, "ignore")
    states = State(_chooser(*patterns)), State(_chooser(*patterns))
    with _opened(a, "a", states[0]) as first, _opened(b, "b", states[1]) as second:
        found = Diff(_native.diff(first, second, *patterns))
    if not found.identical:
        return found
    # Only now, so that a cache or a label cannot hide how far apart the weights are.
    rest_a, rest_b = states[0].settings_beside(states[1]), states[1].settings_beside(states[0])
    if rest_a.is_empty() and rest_b.is_empty():
        return found
    note = "all that a checkpoint holds is identical; this is what the objects hold besides"
    rest = Diff(_native.diff(rest_a.checkpoint("a"), rest_b.checkpoint("b"), (), ()), [note])
    return found if rest.identical else rest
