"""Where in the user's code, and in which module, an operation is called.

It reads the stack. Module hooks would be cheaper, but they turn PyTorch's fused paths off and break
compiled graphs, and either changes bits.
"""

import enum
import functools
import linecache
import os
import sys
import sysconfig
import weakref
from types import FrameType
from typing import Any, NamedTuple

import torch

from .tensors import text_digest

# How many nodes of the autograd graph back the forward call is still known.
_REMEMBERED_NODES = 1 << 19
_TORCH = os.path.dirname(torch.__file__) + os.sep
_OWN = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep


class Place(NamedTuple):
    phase: str = "forward"
    module: str | None = None
    module_type: str | None = None
    file: str | None = None
    line: int | None = None
    via: str | None = None
    """The innermost line that is not PyTorch's, if that is not the user's line."""
    calls: str = ""
    """A digest of the text of the user's lines on the stack."""
    loader: str | None = None
    """`seed` while a data loader draws its workers' seed, and `batch` elsewhere inside it."""


class _Role(enum.IntEnum):
    NONE = 0
    USER = enum.auto()
    LIBRARY = enum.auto()
    MODULE = enum.auto()
    ENGINE = enum.auto()
    CHECKPOINT = enum.auto()
    LOADER = enum.auto()


_IN_TORCH = {
    "nn/modules/module.py": _Role.MODULE,
    "autograd/graph.py": _Role.ENGINE,
    "utils/checkpoint.py": _Role.CHECKPOINT,
    "utils/data/dataloader.py": _Role.LOADER,
}


@functools.cache
def _role_of(file: str) -> _Role:
    if file.startswith(_TORCH):
        return _IN_TORCH.get(file[len(_TORCH) :], _Role.NONE)
    if file.startswith((_OWN, "<frozen", "<eval_with_key")) or "torchinductor_" in file:
        return _Role.NONE
    if "site-packages" in file or "dist-packages" in file:
        return _Role.LIBRARY
    return _Role.NONE if file.startswith(_STANDARD) else _Role.USER


def is_called_by_torch() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(_OWN):
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(_TORCH)


def _path_of(module: Any, frame: FrameType | None) -> str:
    """From the outermost module on the stack that holds it, which may not have been called."""
    if getattr(sys.modules.get("keras"), "Layer", None) in type(module).__mro__:
        return str(module.path or module.name)
    path = ""
    while frame:
        if frame.f_code.co_varnames[:1] == ("self",):
            outer = frame.f_locals.get("self")
            if isinstance(outer, torch.nn.Module) and "_modules" in vars(outer):
                path = next((name for name, each in outer.named_modules() if each is module), path)
        frame = frame.f_back
    return path


class Places:
    """For one thread, whose backward passes must run on it too."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], Place] = {}
        self._modules: dict[int, tuple[Any, tuple[str, str]]] = {}
        self._of_nodes: list[Place | None] = [None] * _REMEMBERED_NODES
        self._next_node = torch.autograd._get_sequence_nr()
        self._last_node = Place()

    @property
    def has_new_nodes(self) -> bool:
        return bool(torch.autograd._get_sequence_nr() != self._next_node)

    def here(self) -> Place:
        """Autograd makes a call's node just before the call comes here, so this notes its place."""
        place = self._from_stack()
        next_node = torch.autograd._get_sequence_nr()
        for number in range(self._next_node, next_node):
            self._of_nodes[number % _REMEMBERED_NODES] = place
        self._next_node = next_node
        return place

    def _forward_call(self, node: Any) -> Place:
        age = self._next_node - node._sequence_nr()
        # A weight's own node has no number. It follows the node of a call that used the weight.
        if age > 0:
            place = self._of_nodes[node._sequence_nr() % _REMEMBERED_NODES]
            self._last_node = place if place and age <= _REMEMBERED_NODES else Place()
        return self._last_node

    def _named(self, frame: FrameType) -> tuple[str, str]:
        module = frame.f_locals["self"]
        if (key := id(module)) not in self._modules:
            alive = weakref.ref(module, lambda _: self._modules.pop(key, None))
            self._modules[key] = alive, (_path_of(module, frame), type(module).__name__)
        return self._modules[key][1]

    def _from_stack(self) -> Place:
        frame: FrameType | None = sys._getframe(2)
        lines: list[tuple[str, int]] = []
        innermost = module = loader = None
        recomputes = False
        while frame:
            code = frame.f_code
            if role := _role_of(code.co_filename):
                if role is _Role.USER:
                    lines.append((code.co_filename, frame.f_lineno))
                    innermost = innermost or lines[0]
                elif role is _Role.LIBRARY:
                    innermost = innermost or (code.co_filename, frame.f_lineno)
                elif role is _Role.MODULE:
                    if not module and code.co_name == "_call_impl":
                        module = self._named(frame)
                elif role is _Role.CHECKPOINT:
                    recomputes = True
                elif role is _Role.LOADER:
                    draws_seed = code.co_name == "__init__" and not innermost
                    loader = loader or ("seed" if draws_seed else "batch")
                elif code.co_name == "_engine_run_backward":
                    break
            frame = frame.f_back
        node = torch._C._current_autograd_node()
        forward = None if node is None else self._forward_call(node)
        key = (
            tuple(lines),
            innermost,
            module,
            loader,
            forward,
            recomputes,
            torch.is_grad_enabled(),
        )
        return self._known.get(key) or self._known.setdefault(key, _place_of(*key))


def _place_of(
    lines: tuple[tuple[str, int], ...],
    innermost: tuple[str, int] | None,
    module: tuple[str, str] | None,
    loader: str | None,
    forward: Place | None,
    recomputes: bool,
    builds_graph: bool,
) -> Place:
    via = innermost and f"{innermost[0]}:{innermost[1]}"
    if forward and not (recomputes and builds_graph):
        return forward._replace(phase="backward", via=via or forward.via)
    file: str | None = None
    line: int | None = None
    if forward and not lines:  # A checkpoint is running a library's code again.
        file, line = forward.file, forward.line
    elif own := (lines[0] if lines else innermost):
        file, line = own
    texts = [linecache.getline(name, at or 0).strip() or str(at) for name, at in lines]
    return Place(
        module=module[0] if module else None,
        module_type=module[1] if module else None,
        file=file,
        line=line,
        via=None if innermost == (file, line) else via,
        calls=text_digest(repr((texts, builds_graph, forward is None))),
        loader=loader,
    )
