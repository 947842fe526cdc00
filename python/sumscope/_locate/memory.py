"""What is known of the memory behind each tensor: which it is, and who wrote it."""

import itertools
import os
from typing import Any

from .tensors import is_dense, parts_of
from .trace import CHANGED, IN_PLACE, UNKNOWN, WHOLE

_REMEMBERED_VIEWS = 4


class Mark:
    """Kept on a storage, so that it lives just as long."""

    __slots__ = (
        "is_blank",
        "is_entry",
        "is_own",
        "is_shared",
        "is_weight",
        "origin",
        "serial",
        "unwritten",
        "views",
    )

    def __init__(self, serial: int) -> None:
        self.serial = str(serial)
        self.origin = UNKNOWN
        """As the trace writes it. Empty if operations wrote all of it."""
        self.is_blank = False
        """Whether it was allocated, and nothing is known to have written any of it."""
        self.is_entry = False
        """Whether it came from Python or NumPy."""
        self.is_own = False
        """Whether PyTorch may fill it with no operation."""
        self.unwritten = 0
        """Bytes."""
        self.is_shared = True
        """Whether NumPy, a file or another process may rightly change it."""
        self.is_weight = False
        self.views: dict[Any, str] = {}
        """Their digests, since the last operation that wrote it."""

    def has_changed(self, view: Any, digest: str) -> bool:
        """Whether this view has other bits than when it was last seen."""
        if len(self.views) >= _REMEMBERED_VIEWS:
            del self.views[next(iter(self.views))]
        if view is None or self.views.setdefault(view, digest) == digest:
            return False
        self.views = {view: digest}
        self.origin = CHANGED
        return True


def _holder(x: Any) -> Any:
    if x.is_quantized or is_dense(x):
        return x
    return parts_of(x)[0]


def view_of(x: Any, form: Any) -> tuple[Any, ...] | None:
    """Equal for two tensors of one storage only if they have the same values."""
    return (form, x.storage_offset(), x.is_conj(), x.is_neg()) if is_dense(x) else None


class Memory:
    def __init__(self) -> None:
        # A forked process inherits its parent's marks, which name sites of another stream.
        self._name = f"_sumscope_{os.getpid()}"
        self._serials = itertools.count(1)

    def is_marked(self, x: Any) -> bool:
        return self._name in vars(_holder(x).untyped_storage())

    def mark_of(self, x: Any) -> Mark:
        kept = vars(_holder(x).untyped_storage())
        mark: Mark | None = kept.get(self._name)
        if mark is None:
            mark = kept[self._name] = Mark(next(self._serials))
        return mark

    def allocated(self, x: Any, origin: str, is_own: bool) -> None:
        mark = self.mark_of(x)
        mark.origin, mark.is_blank, mark.is_shared = origin, True, False
        mark.unwritten = _holder(x).untyped_storage().nbytes()
        mark.is_own, mark.views = is_own, {}

    def written(self, x: Any, form: Any, digest: str, overwrites: bool, changes: bool) -> str:
        """Notes that an operation wrote `x`, and returns its storage as the trace writes it."""
        held = _holder(x)
        is_new = not self.is_marked(held)
        mark = self.mark_of(held)
        size = held.numel() * held.element_size()
        is_whole = is_new or size >= held.untyped_storage().nbytes()
        flags = WHOLE if is_new or (is_whole and overwrites) else ""
        flags += IN_PLACE if changes and not is_new and not mark.is_blank else ""
        if digest == UNKNOWN:
            mark.views = {}
        else:
            mark.views = {view_of(x, form): digest}
            if mark.unwritten > 0 and (is_whole or overwrites):
                mark.unwritten -= size
                is_whole = mark.unwritten <= 0
            mark.origin = "" if is_whole else mark.origin
        mark.is_blank = False
        mark.is_shared &= not is_new
        return mark.serial + flags
