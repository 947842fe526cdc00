#!python
"""The `sumscope` command of a self-contained wheel, whose program must lie beside its libraries."""

import importlib.util
import os
import signal
import sys

# Found without importing the package, which would load NumPy.
package = importlib.util.find_spec("sumscope")
if package is None or package.origin is None:
    sys.exit("sumscope: this Python cannot find the sumscope package")

# Python ignores these, and the program and its children would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "sumscope"), sys.argv)
