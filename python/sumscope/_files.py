"""Writing a file whole or not at all, as the command line does."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO


def write_whole(path: str | os.PathLike[str], data: bytes | Callable[[BinaryIO], None]) -> None:
    """A device or a pipe is written directly. A failure raises OSError, which names `path`."""

    def write(to: Path) -> None:
        with to.open("wb") as file:
            file.write(data) if isinstance(data, bytes) else data(file)

    try:
        if os.path.exists(path) and not os.path.isfile(path):
            write(Path(path))
        else:
            _replace(Path(os.path.realpath(path)), write)
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, os.fspath(path)) from None


def _replace(target: Path, write: Callable[[Path], None]) -> None:
    temporary = target.with_name(f".sumscope-{uuid.uuid4().hex}.part")
    try:
        write(temporary)
        with contextlib.suppress(FileNotFoundError):
            # Renaming would replace a file that is protected against writing.
            os.close(os.open(target, os.O_WRONLY))
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
