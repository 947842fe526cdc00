"""Did two runs agree?"""

import contextlib
import importlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from . import _native
from ._containers import is_instance
from ._question import Names, names_of
from ._report import Report
from ._settings import is_keras_model, is_script, keras_config
from ._state import Rest, State
from ._whole_models import has_constants, joined, keras_config_in, save, scripts_in, whole_in

Verdict: TypeAlias = Literal[
    "identical", "rounding-sized", "unrelated", "structural", "inconclusive", "beyond-rounding"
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

    def __init__(
        self, found: _native.Comparison, notes: Sequence[str] = (), set_aside: Sequence[str] = ()
    ) -> None:
        super().__init__(_native.diff_page(found, list(set_aside)), notes)
        self._comparison = found

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_comparison"}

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


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


@contextlib.contextmanager
def _saved(model: Any, label: str, whole: Iterable[str] = ()) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        yield save(model, os.path.join(folder, f"{label}.pt"), set(whole))


@contextlib.contextmanager
def _opened(source: Any, label: str, state: State) -> Iterator[_native.Checkpoint]:
    if _is_path(source):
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

    It equals that of `sumscope fingerprint` for the same checkpoint saved to a file. A live model's
    checkpoint is its `state_dict()` or its weights, without its settings and unsaved tensors.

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
        for name, model in state.models.items():
            for place, script in scripts_in(name, model).items():
                if place and not is_wanted(joined(place, "constants")):
                    continue
                with _saved(script, "checkpoint") as path:
                    if not has_constants(path):
                        continue
                    if not place:
                        return fingerprint(path, select=select, ignore=ignore)
                raise ValueError(
                    f"{place!r} is TorchScript with constants or frozen weights, which a digest "
                    "would not cover; take its own digest, use diff, or leave them out with "
                    f"ignore={joined(place, 'constants')!r}"
                )
        note = (
            "a live model's digest covers the tensors that it saves as weights, "
            "but not its settings or its other tensors; diff compares those"
        )
        return Fingerprint(
            _native.fingerprint(checkpoint, *patterns), [note] if state.models else []
        )


def _setting_aside(found: Diff, parts: list[str]) -> Diff:
    """The headline of `identical` names what was not compared."""
    return Diff(found._comparison, set_aside=parts) if parts and found.identical else found


def _some_of(names: Iterable[str]) -> str:
    shown = [repr(name) for name in sorted(set(names))]
    return ", ".join(shown[:3]) + (f" and {len(shown) - 3} more" if len(shown) > 3 else "")


def _one_sided(models: list[str]) -> list[str]:
    where = f" ({_some_of(models)})" if any(models) else ""
    return [f"what a live model holds that the other does not record{where}"] if models else []


def _diff_whole(
    paths: Sequence[Any],
    models: dict[str, Any],
    patterns: tuple[tuple[str, ...], tuple[str, ...]],
    is_wanted: Callable[[str], bool] = lambda _: True,
    notes: Sequence[str] = (),
) -> Diff:
    """Of two files, but for the `training` of the layers of `models`."""
    first, second = (_native.in_file(os.fsencode(path)) for path in paths)
    found = Diff(_native.diff(first, second, *patterns), notes)
    modes = {
        joined(joined(name, layer) if layer else name, "training")
        for name, model in models.items()
        for layer, _ in getattr(model, "named_modules", list)()
    }
    differing = [value["name"] for value in found._document["values"]]
    differing += [name for name, each in found.tensors.items() if each.status != "identical"]
    if idle := [name for name in differing if name in modes or not is_wanted(name)]:
        return Diff(_native.diff(first, second, patterns[0], (*patterns[1], *idle)), notes)
    return found


def _diff_rest(found: Diff, a: State, b: State, is_wanted: Callable[[str], bool]) -> Diff:
    """Only once the weights agree, so that a label cannot hide how far apart they are."""
    first, second = Rest(a, b), Rest(b, a)
    if not first.is_empty() or not second.is_empty():
        note = "all that a checkpoint holds is identical; this is what the objects hold besides"
        rest = Diff(_native.diff(first.checkpoint("a"), second.checkpoint("b"), (), ()), [note])
        if not rest.identical:
            return rest
    for name in sorted(first.scripts.keys() & second.scripts.keys()):

        def counts(inner: str, name: str = name) -> bool:
            return is_wanted(joined(name, inner))

        with _saved(first.scripts[name], "a") as one, _saved(second.scripts[name], "b") as other:
            notes = [f"these are the parts of the TorchScript at {name!r}"]
            rest = _diff_whole([one, other], {"": first.scripts[name]}, ((), ()), counts, notes)
        if not rest.identical:
            return rest
    aside = _one_sided(a.models_unlike(b) + b.models_unlike(a))
    if unread := first.unread + second.unread:
        aside.append(f"what cannot be read ({_some_of(unread)})")
    return _setting_aside(found, aside)


def diff(a: Any, b: Any, *, select: Names = None, ignore: Names = None, key: Names = None) -> Diff:
    """Whether two checkpoints have the same bits and, if not, how large the gap is.

    Takes what `fingerprint` takes, in any mix, or two folders of checkpoints. A state dict shares
    its tensors with the model, so copy one that you mean to compare after more training.

    `key` names the columns that pair the rows of two files of tables.
    """
    patterns = names_of(select, "select"), names_of(ignore, "ignore")
    if keys := names_of(key, "key"):
        if not _is_path(a) or not _is_path(b):
            raise TypeError("key= pairs the rows of two files: save each table first")
        first, second = (_native.in_file(os.fsencode(path)) for path in (a, b))
        return Diff(_native.diff(first, second, *patterns, keys))
    is_wanted = _chooser(*patterns)
    if is_script(a) and is_script(b):
        with _saved(a, "a") as one, _saved(b, "b") as other:
            return _diff_whole([one, other], {"": a}, patterns)
    states = State(is_wanted), State(is_wanted)
    ignored = patterns[1]
    with _opened(a, "a", states[0]) as first, _opened(b, "b", states[1]) as second:
        live, file = (1, 0) if _is_path(a) else (0, 1)
        model, path = (a, b)[live], (a, b)[file]
        if _is_path(path) and (whole := whole_in(path, states[live].models)):
            with _saved(model, "ab"[live], whole) as saved:
                paths = [path, saved] if live else [saved, path]
                found = _diff_whole(paths, states[live].models, patterns)
            return _setting_aside(found, _one_sided(list(states[live].models.keys() - whole)))
        is_keras = is_instance(model, "keras", "Model")
        if _is_path(path) and is_keras and (config := keras_config_in(path)):
            ignored += ("config.json", "metadata.json")
            states[file].note_keras_config(lambda: config)
            states[live].note_keras_config(lambda: json.loads(json.dumps(keras_config(model))))
        # A Keras model's weights are in its temporary file, and not in its state.
        in_memory = not is_keras_model(a) and not is_keras_model(b)
        if in_memory and all(state.models and state.is_empty() for state in states):
            none = _native.in_memory("", [], [("weights", "none")])
            found = Diff(_native.diff(none, none, (), ()))
        else:
            found = Diff(_native.diff(first, second, patterns[0], ignored))
    return _diff_rest(found, *states, is_wanted) if found.identical else found
