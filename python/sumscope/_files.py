"""Writing a file whole or not at all, as the command line does."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """A device or a pipe is written directly. A failure raises OSError, which names `path`."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, os.fspath(path)) from None


def _replace(target: Path, data: bytes) -> None:
    temporary = target.with_name(f".sumscope-{uuid.uuid4().hex}.part")
    try:
        temporary.write_bytes(data)
        with contextlib.suppress(FileNotFoundError):
            # Renaming would replace a file that is protected against writing.
            os.close(os.open(target, os.O_WRONLY))
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
