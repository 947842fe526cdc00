"""Python's and NumPy's conversions obey the processor's flags, which any library may have set."""

import contextlib
from collections.abc import Iterator

from . import _native


@contextlib.contextmanager
def default_environment() -> Iterator[None]:
    """Rounds to nearest and keeps subnormals. The user's own code must not run inside it."""
    with _native.DefaultEnvironment():
        yield
