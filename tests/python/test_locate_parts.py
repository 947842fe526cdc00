"""The digests that `locate` compares, and the true sums by which it judges a result."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import torch

from sumscope._locate.operations import operation_of, values_of
from sumscope._locate.samples import Call, Keeper, Sample, load
from sumscope._locate.settings import NO_SETTINGS
from sumscope._locate.tensors import digest_of, form_of, placed, tensors_in
from sumscope._locate.trace import Site
from sumscope._locate.truth import errors_of

aten = torch.ops.aten


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.int64, torch.complex128]
)
def test_a_digest_is_of_the_values_in_any_layout(dtype):
    random = np.random.default_rng(0)
    for shape in [(), (0, 3), (37,), (19, 1, 23), (3, 5, 7, 9), (70, 2100)]:
        x = torch.tensor(random.integers(0, 200, shape)).to(dtype)
        views = [torch.stack([x, x + 1], -1)[..., 0], x[None].expand(2, *shape)[1]]
        for order in itertools.permutations(range(x.ndim)):
            views.append(x.permute(order).contiguous().permute(np.argsort(order).tolist()))
        assert {digest_of(each) for each in views} == {digest_of(x)}
        wide = x[..., None].expand(*shape, 3)
        assert digest_of(wide) == digest_of(wide.contiguous())
        for view in [*views, wide]:
            copy = placed(view.contiguous(), form_of(view))
            assert torch.equal(copy, view)
            assert not x.numel() or form_of(copy) == form_of(view)


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_every_bit_and_place_counts_in_a_digest():
    x = torch.arange(1.0, 19 * 11 + 1).view(19, 11)
    others = [x.view(11, 19), x.view(torch.int32), x.flip(0), -x, x * 0, x * -0.0, x.to_sparse()]
    others += [(x + 1).to_sparse(), x.to_sparse_csr(), (x * 1j), (x * 1j).conj()]
    for at in range(x.numel()):
        others.append(x.t().contiguous().t())
        others[-1].view(torch.int32)[at // 11, at % 11] ^= 1 << at % 31
    assert len({digest_of(each) for each in [x, *others]}) == len(others) + 1


def sample_of(function, args, folder):
    op = operation_of(function)
    inputs = tensors_in(values_of(op.read, args, {}))
    site = Site("", op.name, "compute", "forward", *[None] * 6)
    call = Call(
        op, function, args, {}, inputs, tuple(map(form_of, inputs)), NO_SETTINGS, site, None
    )
    Keeper(folder, "main", "kinds", None).after(call, 0, ("-",), [], "")
    return Sample(load(folder / "main.0.pt"))


def cases():
    """An operation, its arguments, an element of an output, and that element's terms."""
    draw = torch.Generator().manual_seed(0)
    a, b, c, image, kernel, above = (
        torch.randn(shape, generator=draw)
        for shape in [(6, 9), (9, 4), (4,), (2, 3, 5, 5), (4, 3, 3, 3), (2, 4, 3, 3)]
    )
    rows = torch.tensor([2, 0, 2, 1, 2, 0])
    mean, rstd = a.mean(1, keepdim=True), a.var(1, keepdim=True).rsqrt()
    shape = [[1, 1], [0, 0], [1, 1], False, [0, 0], 1]

    def exact(x):
        return np.array(list(map(Fraction, x.flatten().tolist())))

    yield aten.sum.dim_IntList, (a, [0]), 0, (3,), exact(a[:, 3])
    yield aten.cumsum.default, (a, 1), 0, (2, 4), exact(a[2, :5])
    products = exact(a[5]) * exact(b[:, 1])
    yield aten.mm.default, (a, b), 0, (5, 1), products
    yield aten.addmm.default, (c, a, b), 0, (5, 1), [*exact(c[1]), *products]
    gathered = [*exact(a[2, 7]), *exact(a[[0, 2, 4], 7])]
    yield aten.index_put_.default, (a[:3].clone(), [rows], a, True), 0, (2, 7), gathered
    yield aten.index_put.default, (c, [rows], c[:1], True), 0, (2,), exact(c[[2, 0, 0, 0]])
    yield aten.index_add.default, (a[:3], 0, rows, a), 0, (2, 7), gathered
    yield aten.embedding_dense_backward.default, (a, rows, 3, -1, False), 0, (2, 7), gathered[1:]
    patch = [*exact(image[1, :, 2:, :3]) * exact(kernel[3]), *exact(c[3])]
    yield aten.convolution.default, (image, kernel, c, *shape), 0, (1, 3, 2, 0), patch
    args = above, image, kernel, [4], *shape, [True, True, True]
    patch = exact(above[:, 3]) * exact(image[:, 1, 2:, :3])
    yield aten.convolution_backward.default, args, 1, (3, 1, 2, 0), patch
    yield aten.convolution_backward.default, args, 2, (3,), exact(above[:, 3])
    args = a.flip(0), a, [9], mean, rstd, a[0], a[1], [True, True, True]
    scaled = exact(a.flip(0)[:, 4]) * (exact(a[:, 4]) - exact(mean)) * exact(rstd)
    yield aten.native_layer_norm_backward.default, args, 1, (4,), scaled
    yield aten.native_layer_norm_backward.default, args, 2, (4,), exact(a[:, 4])


@pytest.mark.parametrize(("function", "args", "output", "index", "terms"), list(cases()))
def test_the_terms_of_a_sum_are_found(tmp_path, function, args, output, index, terms):
    sample = sample_of(function, args, tmp_path)
    right = sample.call(*sample.arguments(sample.placed(sample.saved["forms"])))
    for change, verdict in [(2.0**-23, "rounding"), (2.0**-9, "bug")]:
        moved = [each.clone() for each in right]
        moved[output][index] *= 1 + change
        found = errors_of(sample, {"first": right, "second": moved}, tmp_path / "terms.npy")
        assert (found["output"], tuple(found["index"]), found["terms"]) == (
            output,
            index,
            len(terms),
        )
        assert found["verdict"] == verdict
        saved = sorted(np.load(found["file"]).tolist())
        if found["is_exact"]:
            assert (saved, found["true"]) == (sorted(terms), float(sum(terms)))
            off = Fraction(moved[output][index].item()) - sum(terms)
            assert found["errors"]["second"] == float(off)
        else:  # Each term has three factors, which f64 cannot hold.
            assert np.float32(saved).tobytes() == np.float32(sorted(terms)).tobytes()


def test_no_bound_is_claimed_for_what_is_no_sum(tmp_path):
    x = torch.arange(5.0)
    sample = sample_of(aten._softmax.default, (x, 0, False), tmp_path)
    found = errors_of(sample, {"second": [x.softmax(0)]}, tmp_path / "terms.npy")
    assert not {"bound", "verdict", "file"} & set(found)


@pytest.mark.parametrize("name", ["save", "from_file"])
def test_a_trace_cannot_make_a_replay_touch_files(name):
    with pytest.raises(ValueError, match="no operation to replay"):
        Sample({"op": ["aten", name, "default"]})
