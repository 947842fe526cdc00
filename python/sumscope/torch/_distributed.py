"""Sums over ranks in which the order of the ranks cannot show."""

from typing import Any

import torch
import torch.distributed as dist

from ._kernels import Tensor, UncoveredUse, covers, reduce


def _all_reduce(name: str, x: Tensor, group: Any) -> None:
    """Each rank finds the true sum or mean of one part. That sends as much as a ring does."""
    ranks = dist.get_world_size(group)
    mine = torch.constant_pad_nd(x.reshape(-1), (0, -x.numel() % ranks))
    theirs = torch.empty_like(mine)
    dist.all_to_all_single(theirs, mine, group=group)
    part = reduce(name, theirs.view(ranks, -1), 0, keepdim=False)
    dist.all_gather(list(mine.view(ranks, -1)), part, group=group)
    x.copy_(mine[: x.numel()].view(x.shape))


def _done(result: Any) -> Any:
    future = torch.futures.Future()
    future.set_result(result)
    return future


def exact_allreduce_hook(group: Any, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """Gives each rank the true mean of the gradients, rounded once.

    `model.register_comm_hook(None, exact_allreduce_hook)` installs it on a
    `DistributedDataParallel` model on the CPU. In place of `None`, give the model's process group
    if it has one of its own.
    """
    gradients = bucket.buffer()
    if not gradients.is_cpu or gradients.layout != torch.strided:
        raise TypeError("exact_allreduce_hook takes dense gradients on the CPU")
    with torch.utils._python_dispatch._disable_current_modes():
        _all_reduce("mean", gradients, group)
    return _done(gradients)


@covers("c10d.allreduce_")
def _allreduce(tensors: list[Tensor], group: Any, how: Any, *rest: Any) -> Any:
    kinds = dist.ReduceOp.RedOpType
    kind = kinds(how.op())
    if kind not in (kinds.SUM, kinds.AVG) or len(tensors) != 1:
        raise UncoveredUse(f"with {kind.name}", passes=kind in (kinds.MIN, kinds.MAX))
    _all_reduce("sum" if kind == kinds.SUM else "mean", tensors[0], dist.ProcessGroup.unbox(group))
    return tensors, torch._C._distributed_c10d._create_work_from_future(_done(tensors)).boxed()
