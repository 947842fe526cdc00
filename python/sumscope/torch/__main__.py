"""`python -m sumscope.torch script.py` runs a script inside `invariant()`."""

import argparse
import os
import runpy
import sys
import threading

from . import invariant


def _await_threads() -> None:
    """As the interpreter would, but while they are still inside."""
    threading._shutdown()  # type: ignore[attr-defined]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m sumscope.torch",
        description="Run a PyTorch script so that it gives the same bits in any batch.",
        allow_abbrev=False,
    )
    parser.add_argument("--strategy", choices=["exact", "fused"], default="exact")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="NAME",
        help="an operation or a device to let through as it is; repeats",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT ...")
    asked = parser.parse_args()
    sys.argv = asked.command[1:] if asked.command[:1] == ["--"] else asked.command
    if not sys.argv:
        parser.error("give a script to run")
    script = sys.argv[0]
    if not asked.is_module and not os.path.exists(script):
        parser.error(f"there is no file {script!r}")
    with invariant(asked.strategy, allow=asked.allow):
        try:
            if asked.is_module:
                runpy.run_module(script, run_name="__main__", alter_sys=True)
            else:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
                runpy.run_path(script, run_name="__main__")
        except SystemExit:
            _await_threads()
            raise
        _await_threads()


if __name__ == "__main__":
    main()
