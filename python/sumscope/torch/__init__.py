"""Makes an unmodified PyTorch model give the same bits in any batch, on any thread count.

    with sumscope.torch.invariant():
        model(**inputs)

`python -m sumscope.torch train.py` does the same for a whole script.
"""

from ._block import invariant
from ._distributed import exact_allreduce_hook
from ._mode import NotCoveredError

__all__ = ["NotCoveredError", "exact_allreduce_hook", "invariant"]
