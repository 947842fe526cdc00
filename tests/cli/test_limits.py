"""The limits of docs/input.md: what passes one is refused within a cap on memory and CPU time."""

import json
import resource
import struct
import zlib
from pathlib import Path

import pytest
from harness import PROGRAM, document, run

MIB = 1 << 20
# A sanitizer reserves terabytes of addresses, and is many times slower.
SANITIZED = any(mark in Path(PROGRAM).read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


def cap():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def written(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def refusal(*args):
    return run(*args, status=2, preexec_fn=cap).stderr


def sums(*args):
    return document("sum", *args, preexec_fn=cap)["inputs"]


def value_of(entry):
    return float(entry["results"][0]["value"])


def npy(descr, shape="()", data=b""):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + data


def safetensors(header, data=b""):
    return struct.pack("<Q", len(header)) + header + data


def deflated(start, piece=b"", repeats=0, end=b""):
    """`start`, `piece` many times over, and `end`, of which each is compressed only once."""
    packer = zlib.compressobj(wbits=-15)
    first, middle = (packer.compress(x) + packer.flush(zlib.Z_FULL_FLUSH) for x in (start, piece))
    crc = zlib.crc32(start)
    for _ in range(repeats):
        crc = zlib.crc32(piece, crc)
    packed = first + middle * repeats + packer.compress(end) + packer.flush()
    return packed, zlib.crc32(end, crc), len(start) + len(piece) * repeats + len(end)


def archive(members, listings=1):
    """A zip file whose directory lists each member so many times."""
    body, directory = b"", []
    for name, (packed, crc, size) in members.items():
        fields = struct.pack("<5H3I2H", 20, 0, 8, 0, 33, crc, len(packed), size, len(name), 0)
        place = bytes(10) + struct.pack("<I", len(body))
        directory += [b"PK\1\2\x14\0" + fields + place + name] * listings
        body += b"PK\3\4" + fields + name + packed
    count, listed = len(directory), b"".join(directory)
    end = struct.pack("<4H2IH", 0, 0, count, count, len(listed), len(body), 0)
    return body + listed + b"PK\5\6" + end


def checkpoint(start, piece=b"", repeats=0, end=b""):
    """Its storage holds 1, 2, 3 and 4."""
    storage = deflated(struct.pack("<4f", 1, 2, 3, 4))
    return archive(
        {b"x/data.pkl": deflated(start, piece, repeats, end + b"."), b"x/data/0": storage}
    )


def tensor(length=4, stride=1, more=b""):
    return (
        b"ctorch._utils\n_rebuild_tensor_v2\n((Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI4\ntQ"
        b"I0\n(I%d\nt(I%d\ntI00\n}%stR" % (length, stride, more)
    )


def fields(count):
    return str([(f"f{i}", "u1") for i in range(count)])


LISTING = "for listing what it holds"
LONG_TEXT = b"V" + b"k" * 100_000 + b"\n"
BEYOND = {
    "header.npy": (lambda: npy("'f4'" + " " * 4 * MIB), "4 MiB for a .npy header"),
    "nested.npy": (lambda: npy("[" * 100_000), "32 levels"),
    "dimensions.npy": (lambda: npy("'u1'", (1,) * 65, b"\1"), "64 dimensions"),
    "field.npy": (lambda: npy([("n" * 1025, "u1")], data=b"\1"), "1,024 bytes"),
    "overlap.npz": (
        lambda: archive({b"x.npy": deflated(npy("'u1'", (MIB,), bytes(MIB)))}, listings=60_000),
        "members overlap",
    ),
    "names.npz": (
        lambda: archive({b"n" * 60_000: deflated(npy(fields(20_000), "(0,)"))}),
        LISTING,
    ),
    "header.safetensors": (lambda: struct.pack("<Q", 100_000_001) + b"{}", "100,000,000 bytes"),
    "nested.safetensors": (lambda: safetensors(b'{"a":' + b"[" * MIB), "32 levels"),
    "opcodes.pt": (lambda: checkpoint(b"", b"N" * MIB, 48), "50,000,000 opcodes"),
    "objects.pt": (lambda: checkpoint(b"", b"N" * MIB, 20), LISTING),
    "inflated.pt": (lambda: checkpoint(b"V", b"k" * MIB, 320, b"\n"), LISTING),
    "nested.pt": (lambda: checkpoint(tensor() + b"\x85" * 1001), "1,000 levels"),
    "class.pt": (lambda: checkpoint(b"c" + b"m" * 4096 + b"\nn\n"), "4,096 bytes"),
    "classes.pt": (
        lambda: checkpoint(b"V" + b"m" * 2000 + b"\nq\0", b"h\0h\0\x93" * 1000, 400),
        LISTING,
    ),
    "doubling.pt": (
        lambda: checkpoint(b"}" + LONG_TEXT + tensor() + b"2\x86" * 60 + b"s"),
        LISTING,
    ),
    "one_string.pt": (lambda: checkpoint(b"(" + LONG_TEXT + b"2" * 100_000 + b"l"), LISTING),
    "expanded.pt": (lambda: checkpoint(tensor(1 << 40, 0)), "64 GiB plus"),
    "tied.pt": (lambda: checkpoint(b"(" + tensor(1 << 30, 0) + b"2" * 100 + b"l"), "64 GiB plus"),
    "row.csv": (
        lambda: b"1.5,2.5\n" * 100 + b'3,"' + b"4" * 17 * MIB,
        "16 MiB for a cell or a row",
    ),
    "nested.txt": (lambda: b"[" * 65 + b"1" + b"]" * 65, "64 dimensions"),
    "item.txt": (lambda: b"[1, " + b"2" * 70_000 + b"]", "64 KiB"),
}
# Reaching these takes millions of cells or names.
if not SANITIZED:
    BEYOND |= {
        "keys.index.json": (lambda: b'{"weight_map":{' + b'"":0,' * 2_000_001, "2,000,000 keys"),
        "values.safetensors": (
            lambda: safetensors(b'{"a":[' + b"{}," * 16_000_000 + b"0]}"),
            "16,000,000 values",
        ),
        "columns.csv": (lambda: (b"1;" * (MIB + 1) + b"1\n") * 2, "1,048,576 columns"),
    }


@pytest.mark.parametrize("name", BEYOND)
def test_a_file_beyond_a_limit_is_refused(tmp_path, name):
    make, words = BEYOND[name]
    message = refusal("sum", written(tmp_path, name, make()))
    assert name in message
    assert words in message


def test_an_array_beyond_the_limit_leaves_the_others_readable(tmp_path):
    path = written(tmp_path, "x.pt", checkpoint(b"(" + tensor() + tensor(1 << 40, 0) + b"l"))
    done = run("sum", path, preexec_fn=cap)
    assert "10" in done.stdout.split()
    assert "64 GiB plus" in done.stderr
    assert "64 GiB plus" in refusal("fingerprint", path)


def test_arrays_that_are_not_selected_do_not_count(tmp_path):
    tied = tensor(1 << 30, 0) + b"2" * 100
    path = written(tmp_path, "x.pt", checkpoint(b"(" + tensor() + tied + b"l"))
    for command in ("sum", "fingerprint"):
        assert "--select" in refusal(command, path)
        assert "10" in run(command, path, "--select", "0", preexec_fn=cap).stdout.split()
    assert "--select" in refusal("diff", path, path)


def test_the_other_inputs_have_limits(tmp_path):
    nested = written(tmp_path, "nested.json", b'{"benchmarks":' + b"[" * MIB)
    entry = {"name": "n" * MIB, "dtype": "f32", "count": 1}
    entry["results"] = [{"strategy": "", "backend": "cpu"}] * 2000
    report = json.dumps({"schema": 1, "machine": {}, "inputs": [entry]}).encode()
    for path, words in (nested, "32 levels"), (written(tmp_path, "r.json", report), LISTING):
        assert words in refusal("advise", "gen:normal,n=9", "--timings", path)
    assert "64 dimensions" in refusal("sum", "gen:normal,shape=1" + "x1" * 64)
    images = written(tmp_path, "images.pt", checkpoint(tensor(1 << 33, 0)))
    assert "2^32 values" in refusal("drift", "--data", images)


def test_text_takes_linear_time(tmp_path):
    """Each of these would take minutes if it were quadratic."""
    signs = b"a,b\n1,2\n3,4\n5,x" + b" #" * 200_000 + b"\n"
    assert value_of(sums(written(tmp_path, "signs.csv", signs), "--select", "a")[0]) == 9
    quotes = b'a,"b' + b'""' * MIB + b'"\n1,2\n3,4\n'
    assert value_of(sums(written(tmp_path, "quotes.csv", quotes), "--select", "a")[0]) == 4
    short_rows = (b"1.5" + b"," * 20_000 + b"\n") * 8 + b"1.5\n" * 500_000
    assert (
        value_of(sums(written(tmp_path, "short.csv", short_rows), "--delimiter", ",")[0])
        == 1.5 * 500_008
    )


def test_a_mixture_of_experts(tmp_path):
    count = 2000 if SANITIZED else 200_000
    header = ",".join(
        f'"model.layers.{i // 3000}.mlp.experts.{i % 3000}.down_proj.weight":'
        f'{{"dtype":"U8","shape":[1,1],"data_offsets":[{i},{i + 1}]}}'
        for i in range(count)
    )
    data = bytes(i % 251 for i in range(count))
    path = written(tmp_path, "moe.safetensors", safetensors(f"{{{header}}}".encode(), data))
    found = sums(path, "--select", "*.experts.1999.*")
    assert sum(map(value_of, found)) == sum(data[1999::3000])


def test_compressed_zeros_that_are_larger_than_the_cap(tmp_path):
    pieces = 32 if SANITIZED else 1100
    count = pieces * MIB // 8 + 1
    member = deflated(npy("'<f8'", (count,)), bytes(MIB), pieces, struct.pack("<d", 2.5))
    (found,) = sums(written(tmp_path, "zeros.npz", archive({b"x.npy": member})))
    assert (found["count"], value_of(found)) == (count, 2.5)


def test_a_vector_on_one_line_has_no_limit(tmp_path):
    count = 2 * MIB
    (found,) = sums(written(tmp_path, "line.txt", b"1234567.25 " * count))
    assert (found["count"], value_of(found)) == (count, 1234567.25 * count)


def test_what_is_just_inside_is_read(tmp_path):
    inside = {
        "header.npy": npy("'u1'" + " " * (4 * MIB - 100), data=b"\x0a"),
        "dimensions.npy": npy("'u1'", (1,) * 64, b"\x0a"),
        "nested.pt": checkpoint(tensor() + b"\x85" * 999),
        "expanded.pt": checkpoint(tensor(10, 0)),
        "nested.txt": b"[" * 64 + b"10" + b"]" * 64,
    }
    for name, content in inside.items():
        assert value_of(sums(written(tmp_path, name, content))[0]) == 10, name


def test_a_file_that_crashes_the_hdf5_library_is_an_error(tmp_path):
    """The root of a group's B-tree is made its own child, and HDF5 1.10 recurses without end."""
    damaged = bytearray((Path(__file__).parents[1] / "io/samples/legacy.h5").read_bytes())
    node = damaged.index(b"TREE")
    damaged[node + 5] = 1
    damaged[node + 32 : node + 40] = struct.pack("<Q", node)
    message = refusal("sum", written(tmp_path, "loop.h5", damaged))
    assert "loop.h5: damaged HDF5 file" in message or "built without HDF5" in message
