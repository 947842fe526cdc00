"""HDF5 files from h5py: that all of one is compared, and that none can harm its reader."""

import copy
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import document, listing, run

import sumscope

SAMPLES = Path(__file__).parents[1] / "io/samples"
RECORD = np.dtype([("step", "i1"), ("loss", "f8"), ("pair", "f4", 2)], align=True)
NAMED = np.dtype([("n", "i4"), ("name", h5py.string_dtype())])


def ragged(*rows):
    array = np.empty(len(rows), h5py.vlen_dtype("i4"))
    for i, row in enumerate(rows):
        array[i] = np.int32(row)
    return array


def words(*items):
    return np.array(items, h5py.string_dtype())


def labelled(**labels):
    return np.array([0, 1], h5py.enum_dtype(labels, "u1"))


# Each is a list of values that must all be told apart, as attributes and as datasets.
VALUES = {
    "float": [0.1, np.nextafter(0.1, 1), np.float32(0.1), [0.1], 0.0, -0.0, np.float16(0.1)],
    "nan": [np.uint64(bits).view("f8") for bits in (0x7FF8 << 48, (0x7FF8 << 48) + 1)],
    "integer": [2**63 - 1, 2**63 - 2, -1, np.uint64(2**64 - 1), True, 1, "1"],
    "array": [np.arange(6.0), np.arange(6.0) + 1e-15, np.arange(6.0).reshape(2, 3), np.zeros(0)],
    "long": [np.longdouble(1), np.longdouble(1) + np.finfo(np.longdouble).eps],
    "complex": [1 + 2j, 1 + 3j, np.array([1j, 2j]), np.array([1j, 3j])],
    "text": ["adam", "adam ", "", np.bytes_(b"a\0b"), np.bytes_(b"a\0c"), h5py.Empty("f4")],
    "texts": [words("a", "bc"), words("ab", "c"), words("a', 'bc"), words(["a"], ["bc"])],
    "record": [np.array([(1, 2, (3, x))] * n, RECORD) for n in (1, 2) for x in (4, 5)],
    "field": [np.zeros(2, [(name, "f4")]) for name in "ab"],
    "named": [np.array([(1, name)], NAMED) for name in "ab"],
    "ragged": [ragged([1], [2, 3]), ragged([1, 2], [3]), ragged([1], [2, 4])],
    "enum": [labelled(off=0, on=1), labelled(off=1, on=0)],
    "opaque": [np.void(b"abc"), np.void(b"abd")],
    "date": [np.array([1, 2], f"M8[{u}]").astype(h5py.opaque_dtype(f"M8[{u}]")) for u in "sD"],
}


def setter(where):
    def put(file, name, value):
        file.require_group("group")
        if where == "dataset":
            file[name] = value
        else:
            file[where].attrs[name] = value

    return put


def put_reference(file, name, target):
    region = None if isinstance(target, str) else file["x"].regionref[target]
    value = region or file[target].ref
    file.create_dataset(name, data=value, dtype=h5py.regionref_dtype if region else h5py.ref_dtype)


def put_squeezed(file, name, choice):
    first, fill = choice
    options = {"chunks": (50,), "compression": "lzf", "fillvalue": fill}
    file.create_dataset(name, (200,), "f4", **options)[:100] = [first] + [0] * 99


def put_link(file, name, target):
    if target == "group":
        file.create_group(name)
    elif target == "again":
        file[name] = file["/"]
    elif target is not None:
        file[name] = target


LINKS = [None, "group", "again", *map(h5py.SoftLink, ["/x", "/y"]), np.dtype("f4"), np.dtype("f8")]
PARTS = {
    f"{kind}_{i}": (setter(where), choices)
    for kind, choices in VALUES.items()
    for i, where in enumerate(["dataset", "/", "group", "x", "type"])
}
PARTS["reference"] = put_reference, ["x", "y", "/", np.s_[:1], np.s_[1:], np.array([True, False])]
PARTS["scale"] = (lambda file, _, name: file["x"].dims[0].attach_scale(file[name])), ["y", "z"]
PARTS["squeezed"] = put_squeezed, [(1, 0), (2, 0), (1, 7)]
PARTS["link"] = put_link, LINKS


def write(path, state, rng=None, **options):
    """With `rng`, in another order and at other addresses."""
    names = list(state)
    with h5py.File(path, "w", **options) as file:
        if rng:
            rng.shuffle(names)
            file["gone"] = np.ones(rng.randrange(1, 99))
        file.update(x=[1.0, 2.0], y=[3, 4], z=[3, 4], type=np.dtype("i2"))
        for name in names:
            put, choices = PARTS[name]
            put(file, name, copy.deepcopy(choices[state[name]]))
        file.pop("gone", None)
    return path


def identical(a, b):
    return sumscope.diff(a, b).verdict == "identical"


@pytest.mark.parametrize("part", PARTS)
def test_diff_tells_every_value_from_every_other(tmp_path, part):
    paths = [write(tmp_path / f"{i}.h5", {part: i}) for i in range(len(PARTS[part][1]))]
    for i, path in enumerate(paths):
        assert not any(identical(path, other) for other in paths[:i]), i


@pytest.mark.parametrize("seed", range(5))
def test_a_state_saved_twice_is_identical_until_it_changes(tmp_path, seed):
    rng = random.Random(seed)
    state = {name: rng.randrange(len(choices)) for name, (_, choices) in PARTS.items()}
    first = write(tmp_path / "a.h5", state)
    options = {"track_order": True, "userblock_size": 1024, "libver": ("v108", "v110")}
    again = write(tmp_path / "b.h5", state, rng, **options)
    assert identical(first, again), sumscope.diff(first, again)
    for name in rng.sample(list(state), 6):
        changed = state | {name: (state[name] + 1) % len(PARTS[name][1])}
        assert not identical(first, write(tmp_path / "c.h5", changed, rng)), name


def test_padding_and_chunking_do_not_count(tmp_path):
    for name, byte, options in [("a.h5", 0, {}), ("b.h5", 7, {"chunks": (999,), "compression": 1})]:
        records = np.full(RECORD.itemsize * 70_000, byte, "u1").view(RECORD)
        for field in RECORD.names:
            records[field] = 1
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("records", data=records, **options)
            file.create_dataset("words", data=words(*map(str, range(140_000))), **options)
    assert identical(tmp_path / "a.h5", tmp_path / "b.h5")
    with h5py.File(tmp_path / "b.h5", "a") as file:
        file["words"][-1] = "other"
    assert not identical(tmp_path / "a.h5", tmp_path / "b.h5")


def test_diff_notices_a_change_to_any_variable_or_attribute_of_netcdf(tmp_path):
    original = SAMPLES / "netcdf/netcdf4.nc"
    own = ("_N", "CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST")
    with h5py.File(original) as file:
        names = [name for name in file if name not in ("x", "ends")]
        places = [(name, None) for name in names]
        places += [
            (n, key) for n in ["/", *names] for key in file[n].attrs if not key.startswith(own)
        ]
    rng = random.Random(13)
    for name, key in places:
        with h5py.File(shutil.copy(original, tmp_path / "x.nc"), "a") as file:
            x = np.array(file[name][...] if key is None else file[name].attrs[key])
            x.reshape(-1).view("u1")[rng.randrange(x.nbytes)] ^= 1
            if key is None:
                file[name][...] = x
            else:
                file[name].attrs[key] = x
        assert not identical(original, tmp_path / "x.nc"), (name, key)


def with_attributes(path, **attributes):
    with h5py.File(path, "w") as file:
        file["x"] = [1.0, 2.0]
        file["x"].attrs.update(attributes)
    return path


def test_a_digest_covers_an_attribute_only_if_it_is_an_array_of_numbers(tmp_path):
    path = tmp_path / "x.h5"
    with_attributes(path, rate=0.1, names=["a", "b"], none=[], one=[3], z=1j)
    assert (
        sumscope.fingerprint(path).digest == sumscope.fingerprint({"x": np.array([1.0, 2])}).digest
    )
    with_attributes(path, mean=np.float32([3, 4]))
    np.savez(tmp_path / "x.npz", **{"x": [1.0, 2.0], "x@mean": np.float32([3, 4])})
    assert listing(path) == listing(tmp_path / "x.npz")
    assert run("sum", path).stdout == "3\n"
    assert run("sum", path, "--select", "x@mean").stdout == "7\n"
    with_attributes(path, table=np.zeros(2, RECORD))
    assert "x@table" in run("fingerprint", path, status=2).stderr


def test_netcdfs_conventions_are_not_forced_on_other_files(tmp_path):
    assert run("sum", with_attributes(tmp_path / "x.h5", scale_factor=0.5)).stdout == "3\n"
    path = with_attributes(tmp_path / "x.h5", scale_factor=0.5, _FillValue=1.0)
    assert run("sum", path).stdout == "1\n"


@pytest.mark.parametrize("libver", ["earliest", "v110"])
@pytest.mark.parametrize("place", ["before", "inside", "after"])
def test_bytes_around_the_file(tmp_path, place, libver):
    def wrapped(name, extra):
        size = 8192 if place == "inside" else 0
        with h5py.File(tmp_path / name, "w", libver=(libver, "v110"), userblock_size=size) as file:
            file["x"] = [1.0, 2.0]
        content = (tmp_path / name).read_bytes()[size:]
        block = extra.ljust(8192, b"\0")
        (tmp_path / name).write_bytes(content + block if place == "after" else block + content)
        return tmp_path / name

    first = wrapped("a.dat", b"one")
    assert run("sum", first).stdout == "3\n"
    assert identical(first, wrapped("b.dat", b"one"))
    assert not identical(first, wrapped("b.dat", b"two"))
    run("fingerprint", first, status=2)
    assert list(listing(wrapped("b.dat", b""))) == ["x"]


def test_data_in_another_file_is_never_called_identical(tmp_path):
    for name, value in [("a", 1), ("b", 2)]:
        (tmp_path / name).mkdir()
        with h5py.File(tmp_path / name / "other.h5", "w") as file:
            file["y"] = value
        with h5py.File(tmp_path / name / "x.h5", "w") as file:
            file.update(x=1.0, link=h5py.ExternalLink("other.h5", "/y"))
    assert not identical(tmp_path / "a/x.h5", tmp_path / "b/x.h5")


def test_the_latest_format_is_read_or_asks_for_a_newer_library(tmp_path, monkeypatch):
    arrays = {"x": np.arange(100.0), "mask": np.arange(100) > 9, "z": np.ones(3, "c8")}
    np.savez(tmp_path / "x.npz", **arrays)
    with h5py.File(tmp_path / "x.h5", "w", libver="latest") as file:
        file.attrs["note"] = "new"
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip")
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"]:
        monkeypatch.delenv(variable, raising=False)
    done = subprocess.run([os.environ["SUMSCOPE"], "sum", tmp_path / "x.h5"], capture_output=True)
    assert done.returncode == 0 or b"needs a newer HDF5 library" in done.stderr
    assert b"damaged" not in done.stderr

    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert listing(tmp_path / "x.h5") == listing(tmp_path / "x.npz")
    monkeypatch.delenv("VIRTUAL_ENV")
    (library,) = Path(h5py.__file__).parents[1].glob("h5py.libs/libhdf5-*")
    monkeypatch.setenv("SUMSCOPE_HDF5_LIBRARY", str(library))
    assert listing(tmp_path / "x.h5") == listing(tmp_path / "x.npz")
    state = dict.fromkeys(PARTS, 1)
    assert identical(
        write(tmp_path / "a.h5", state), write(tmp_path / "b.h5", state, libver="latest")
    )


def test_a_file_that_is_being_written_is_not_called_damaged(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w", libver=("v110", "v110")) as file:
        file["x"] = [1.0]
        file.flush()
        message = run("sum", tmp_path / "x.h5", status=2).stderr
    assert "is writing it" in message


def crashing(path):
    """The root of a group's B-tree is made its own child, and HDF5 1.10 recurses without end."""
    content = bytearray((SAMPLES / "legacy.h5").read_bytes())
    node = content.index(b"TREE")
    content[node + 5] = 1
    content[node + 32 : node + 40] = struct.pack("<Q", node)
    path.write_bytes(content)
    return path


def looping(path):
    """The heap of strings gets an object of no size, which HDF5 1.10 steps over without end."""
    content = bytearray(with_attributes(path, note="text").read_bytes())
    heap = content.index(b"GCOL")
    content[heap + 16 : heap + 32] = bytes(16)
    path.write_bytes(content)
    return path


def helpers():
    children = " ".join(p.read_text() for p in Path("/proc/self/task").glob("*/children")).split()
    return [int(c) for c in children if Path(f"/proc/{c}/comm").read_text() == "sumscope-hdf5\n"]


def test_a_crash_of_the_library_is_an_exception_on_any_thread(tmp_path):
    bad, good = crashing(tmp_path / "bad.h5"), SAMPLES / "netcdf/netcdf4.nc"
    digest = document("fingerprint", good)["digest"]

    def attempt(i):
        if i % 3 != 0:
            return sumscope.fingerprint(good).digest == digest
        with pytest.raises(ValueError, match=r"bad\.h5: damaged HDF5 file"):
            sumscope.fingerprint(bad)
        return True

    with h5py.File(good), ThreadPoolExecutor(4) as pool:
        assert all(pool.map(attempt, range(24)))
    assert len(helpers()) <= 2


def test_a_loop_can_be_interrupted_and_leaves_nothing_running(tmp_path):
    path = looping(tmp_path / "x.h5")
    # A shell ignores this signal for what it runs in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    began = time.monotonic()
    timer.start()
    with pytest.raises((KeyboardInterrupt, ValueError)):  # A later HDF5 sees the damage.
        sumscope.fingerprint(path)
    timer.cancel()
    assert time.monotonic() - began < 5
    assert all(Path(f"/proc/{h}/stat").read_text().split()[2] != "R" for h in helpers())


def test_a_loop_ends_at_the_limit_on_time(tmp_path):
    with pytest.raises(ValueError, match="damaged HDF5 file"):
        sumscope.fingerprint(looping(tmp_path / "x.h5"))


def test_a_claim_on_memory_ends_at_the_limit(tmp_path):
    """A string says that it has 4 GB, which HDF5 1.10 would allocate and clear."""
    content = with_attributes(tmp_path / "x.h5", note="text").read_bytes()
    heap = struct.pack("<Q", content.index(b"GCOL"))
    (tmp_path / "x.h5").write_bytes(content.replace(b"\4\0\0\0" + heap, b"\0\0\0\xf0" + heap))
    with pytest.raises(ValueError, match="damaged HDF5 file"):
        sumscope.fingerprint(tmp_path / "x.h5")


def test_a_helper_that_has_ended_is_replaced():
    path = SAMPLES / "legacy.h5"
    digest = sumscope.fingerprint(path).digest
    assert helpers()
    for helper in helpers():
        os.kill(helper, signal.SIGKILL)
    assert sumscope.fingerprint(path).digest == digest
