"""What the command line prints as a note, and Python gives as a warning."""

import sys
import warnings


class MissingValuesWarning(UserWarning):
    """A call skipped null or masked values. `skipna=True` asks for that, and so is silent."""

    __module__ = "sumscope"

    @property
    def count(self) -> int:
        """How many were skipped."""
        return int(self.args[0])

    def __str__(self) -> str:
        return f"skipped {self.count} missing value{'' if self.count == 1 else 's'}"


def warn(warning: Warning) -> None:
    """At the line that called into the package, however deep inside it this is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
