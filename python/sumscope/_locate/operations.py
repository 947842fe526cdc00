"""What each of PyTorch's operations reads and writes: from its schema, and where that is silent,
from the lists here."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import torch

from .tensors import tensors_in


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KINDS = {
    # Their schemas do not say that they are views.
    **dict.fromkeys(_names("_unsafe_view unsafe_split unsafe_split_with_sizes resize_"), "view"),
    # Views whose place is a number from Python, which is how a shuffle often gets in.
    **dict.fromkeys(_names("select slice as_strided"), "pick"),
    **dict.fromkeys(
        _names("empty empty_like empty_strided empty_permuted new_empty new_empty_strided"), "empty"
    ),
    **dict.fromkeys(_names("_empty_affine_quantized empty_quantized"), "empty"),
    **dict.fromkeys(_names("clone _to_copy copy_ _pin_memory"), "copy"),
    "set_": "storage",
    "lift_fresh": "entry",
}
# In place, with no regard to what was there.
_OVERWRITING = _names(
    "copy_ fill_ zero_ uniform_ normal_ bernoulli_ random_ exponential_ geometric_ cauchy_"
    " log_normal_ _foreach_zero_ _foreach_copy_"
)
# They fill part of a buffer, whose rest may never have been written.
_FILLING = _names(
    "index_put_ _index_put_impl_ index_copy_ index_fill_ scatter_ masked_fill_ masked_scatter_ put_"
)
# They only copy a few elements of their first argument, which may be a whole data set.
_GATHERING = _names("index index_select embedding gather take")
# Outputs that are left partly unwritten, for the backward pass, which takes them by these names.
_SCRATCH_OUTPUTS = {
    "mkldnn_rnn_layer": {3},
    "_cudnn_rnn": {3},
    "miopen_rnn": {3},
    "cudnn_batch_norm": {3},
    "_ctc_loss": {1},
    "_embedding_bag": {1, 2, 3},
    "_embedding_bag_forward_only": {1, 2, 3},
    "_scaled_dot_product_flash_attention": {6, 7, 8},
    "_scaled_dot_product_efficient_attention": {1, 2, 3},
    "_scaled_dot_product_cudnn_attention": {6, 7, 8},
}
_SCRATCH_ARGUMENTS = _names(
    "workspace reserve reserveSpace log_alpha offset2bag bag_size maximum_indices philox_seed"
    " philox_offset dropout_state noise"
)
# Batch norms update these, though their schemas do not say so.
_STATISTICS = _names("running_mean running_var")
# Their kernels call operations that autocast converts, and it is still on when they are reached.
_CASTING = _names("_transformer_encoder_layer_fwd _native_multi_head_attention _trilinear")
_PLAIN_VALUES = (bool, int, float, complex, str, type(None), torch.dtype)

_Argument = tuple[int, str]


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    kind: str
    """`view`, which is passed over, or a kind of site in the trace."""
    read: tuple[_Argument, ...] = ()
    written: tuple[_Argument, ...] = ()
    others: tuple[_Argument, ...] = ()
    """Those that may hold a number."""
    shaped: tuple[_Argument, ...] = ()
    """Tensors of which only the shape and the type count."""
    overwrites: bool = False
    fills: bool = False
    gathers: bool = False
    draws: bool = False
    is_composite: bool = False
    scratch: frozenset[int] = frozenset()
    autocasts: tuple[Any, ...] = ()
    """The keys of autocast that its kernel inherits from the caller."""


def values_of(arguments: tuple[_Argument, ...], args: Any, kwargs: Any) -> list[Any]:
    return [args[at] if at < len(args) else kwargs.get(name) for at, name in arguments]


def argument(function: Any, name: str, args: Any, kwargs: Any) -> Any:
    """None if the operation has none of that name, or it was left out."""
    names = [each.name for each in function._schema.arguments]
    return values_of(((names.index(name), name),), args, kwargs)[0] if name in names else None


def plain_values(values: Any) -> list[Any]:
    """Without tensors, and without devices and handles, which differ from run to run."""
    return [
        plain_values(each) if isinstance(each, list | tuple) else each
        for each in values
        if isinstance(each, (list, tuple, *_PLAIN_VALUES))
    ]


def numbers_of(op: Operation, args: Any, kwargs: Any) -> str:
    """All that a call is given besides the values of tensors."""
    found = plain_values(values_of(op.others, args, kwargs))
    for x in tensors_in(values_of(op.shaped, args, kwargs)) if op.shaped else ():
        found.append((x.dtype, () if x.is_nested else tuple(x.shape)))
    return repr(found)


def outputs_of(op: Operation, result: Any, written: list[Any]) -> list[Any]:
    """What the call returned, but for scratch, and then whatever else it wrote."""
    parts = result if isinstance(result, tuple | list) else [result]
    found = tensors_in(each for at, each in enumerate(parts) if at not in op.scratch)
    returned = set(map(id, found))
    return found + [each for each in written if id(each) not in returned]


def whole(name: str, kind: str) -> Operation:
    """For what has no schema, and takes its arguments as one list."""
    return Operation(name, kind, read=((0, ""),), others=((0, ""),), draws=kind == "opaque")


def as_received(op: Operation, args: Any) -> Operation:
    """A broadcast only writes, on every rank but its root."""
    if (
        op.name != "c10d::broadcast_"
        or torch.distributed.ProcessGroup.unbox(args[1]).rank() == args[2]
    ):
        return op
    return replace(op, read=(), overwrites=True)


def _kind(function: Any, bare: str, writes: bool) -> str:
    space, returns = function.namespace, function._schema.returns
    if space == "aten" and bare in _KINDS:
        return _KINDS[bare]
    if "c10d" in space:
        return "view" if "barrier" in bare or bare.startswith(("wait", "_wrap")) else "collective"
    if space in ("profiler", "prim") or function.is_view or torch.Tag.inplace_view in function.tags:
        return "view"
    if writes or any("Tensor" in str(each.type) for each in returns):
        return "compute"
    return "exit" if torch.Tag.data_dependent_output in function.tags or space != "aten" else "view"


@functools.cache
def operation_of(function: Any) -> Operation:
    if not hasattr(function, "_schema"):  # such as cond or flex_attention
        return whole(function.name(), "opaque")
    schema = function._schema
    bare, is_own = schema.name.partition("::")[2], function.namespace == "aten"
    everything = [(at, each.name) for at, each in enumerate(schema.arguments)]
    tensors = [each for each in everything if "Tensor" in str(schema.arguments[each[0]].type)]
    written = [each for each in tensors if schema.arguments[each[0]].is_write]
    kind = _kind(function, bare, bool(written))
    unread = {name for at, name in written if schema.arguments[at].is_out}
    if kind == "collective":
        written += [each for each in tensors if "input" not in each[1] and bare != "send"]
        unread |= {name for _, name in tensors if "output" in name or bare.startswith("recv")}
    elif is_own:
        if bare in _OVERWRITING or bare.endswith("_like") or bare.startswith("new_"):
            unread.add("self")
        if "backward" not in bare:
            written += [each for each in tensors if each[1] in _STATISTICS and each not in written]
        unread |= _SCRATCH_ARGUMENTS
    is_kernel = torch._C._dispatch_has_kernel(function.name())
    has = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, function.name())
    return Operation(
        name=bare if is_own else schema.name,
        kind=kind,
        read=tuple(each for each in tensors if each[1] not in unread),
        written=tuple(written),
        others=tuple(each for each in everything if each[1] != "pin_memory"),
        shaped=tuple(each for each in tensors if each[1] in unread - _SCRATCH_ARGUMENTS),
        overwrites=bool(written) and all(name in unread for _, name in written),
        fills=is_own and bare in _FILLING,
        gathers=is_own and bare in _GATHERING,
        draws=torch.Tag.nondeterministic_seeded in function.tags or not is_own,
        is_composite=is_own
        and is_kernel
        and has("CompositeImplicitAutograd")
        and not any(map(has, ("CPU", "CUDA", "CompositeExplicitAutograd"))),
        autocasts=tuple(
            getattr(torch._C.DispatchKey, key)
            for key in ("AutocastCPU", "AutocastCUDA")
            if is_kernel and (bare in _CASTING or not is_own) and not has(key)
        ),
        scratch=frozenset(_SCRATCH_OUTPUTS.get(bare, ()) if is_own else ()),
    )
