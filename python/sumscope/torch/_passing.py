"""The operations that PyTorch's own kernels may run."""

_MOVES = """
    _assert_async _assert_scalar _assert_tensor_metadata _copy_from _local_scalar_dense _pin_memory
    _has_same_storage_numel _pack_padded_sequence
    _reshape_copy _to_copy _unsafe_index _unsafe_view _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d alias_copy as_strided_scatter block_diag cat
    channel_shuffle clone constant_pad_nd copy diag_embed diagonal_backward diagonal_scatter
    embedding fill flip gather im2col index index_fill index_select is_pinned is_set_to
    lift_fresh_copy masked_fill masked_scatter masked_scatter_backward masked_select
    native_channel_shuffle pixel_shuffle pixel_unshuffle record_stream reflection_pad1d
    reflection_pad2d reflection_pad3d repeat repeat_interleave replication_pad1d replication_pad2d
    replication_pad3d resize resize_as roll rot90 select_backward select_scatter set slice_backward
    slice_scatter split_with_sizes_copy stack take tril triu unsafe_split unsafe_split_with_sizes
    upsample_nearest1d upsample_nearest2d upsample_nearest3d where zero
"""
_MAKES = """
    _efficientzerotensor empty empty_like empty_permuted empty_strided eye full full_like new_empty
    new_empty_strided new_full new_ones new_zeros ones ones_like scalar_tensor zeros zeros_like
"""
_COMPARES = """
    _is_all_true _is_any_true _unique _unique2 adaptive_max_pool2d adaptive_max_pool3d all allclose
    any argmax argmin bucketize count_nonzero cummax cummin eq equal ge gt isin isinf isnan isneginf
    isposinf kthvalue le logical_and logical_not logical_or logical_xor lt max_pool2d_with_indices
    max_pool3d_with_indices median mode nanmedian ne nonzero nonzero_static searchsorted signbit
    histc unique_consecutive unique_dim
"""
# One operation of IEEE 754 for each element, or a choice between numbers.
_ROUNDS_ONCE = """
    _amp_foreach_non_finite_check_and_unscale _amp_update_scale
    abs ceil clamp clamp_max clamp_min copysign floor frac hardtanh leaky_relu leaky_relu_backward
    mul nan_to_num neg nextafter reciprocal relu sgn sign threshold threshold_backward trunc
"""
_OTHERS = """
    c10d.allgather c10d._allgather_base c10d.alltoall c10d.alltoall_base c10d.barrier c10d.broadcast
    c10d.gather c10d.monitored_barrier c10d.recv c10d.recv_any_source c10d.scatter c10d.send
    profiler._record_function_enter profiler._record_function_enter_new
    profiler._record_function_exit
"""

PASSES = frozenset((_MOVES + _MAKES + _COMPARES + _ROUNDS_ONCE + _OTHERS).split())

DROPS = frozenset({"bernoulli", "native_dropout"})
"""These pass as all random numbers do, but are seldom meant to break a promise."""

OVERWRITES = frozenset({"_index_put_impl", "_unsafe_index_put", "index_copy", "index_put", "put"})
"""Where two indices are equal, threads race."""

_PLANES = """
    _adaptive_avg_pool2d _adaptive_avg_pool2d_backward _adaptive_avg_pool3d
    _adaptive_avg_pool3d_backward _upsample_bicubic2d_aa _upsample_bicubic2d_aa_backward
    _upsample_bilinear2d_aa _upsample_bilinear2d_aa_backward _upsample_nearest_exact1d_backward
    _upsample_nearest_exact2d_backward _upsample_nearest_exact3d_backward
    adaptive_max_pool2d_backward adaptive_max_pool3d_backward avg_pool2d avg_pool2d_backward
    avg_pool3d avg_pool3d_backward col2im max_pool2d_with_indices_backward
    max_pool3d_with_indices_backward reflection_pad1d_backward reflection_pad2d_backward
    reflection_pad3d_backward replication_pad1d_backward replication_pad2d_backward
    replication_pad3d_backward unfold_backward upsample_bicubic2d_backward
    upsample_bilinear2d_backward upsample_linear1d_backward upsample_nearest1d_backward
    upsample_nearest2d_backward upsample_nearest3d_backward upsample_trilinear3d_backward
"""
PLANE_BY_PLANE = frozenset(_PLANES.split())
"""On packed tensors, one thread takes each plane in one order. They are run so, in f64."""
