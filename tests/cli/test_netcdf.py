"""netCDF, on the files of tests/io/make_netcdf_samples.py and on classic files made here."""

import random
import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import document, exactly, nearest, run, skip_without_hdf5, true_sum

SAMPLES = Path(__file__).parents[1] / "io/samples/netcdf"
OCEANS = ["cdf1", "cdf2", "cdf5", "classic4", "netcdf4"]
TYPES = {"i1": 1, "S1": 2, "i2": 3, "i4": 4, "f4": 5, "f8": 6}


def sample(name):
    path = SAMPLES / f"{name}.nc"
    if not path.read_bytes().startswith(b"CDF"):
        skip_without_hdf5()
    return path


def sums(path, *options):
    """Each variable's count and exact sum."""
    found = {}
    for entry in document("sum", path, *options)["inputs"]:
        (result,) = entry["results"]
        whole = entry["source_type"][0] in "iu"
        found[entry["name"]] = (
            entry["count"],
            Fraction(result["value"]) if whole else exactly(result["hex"]),
        )
    return found


def summed(values):
    exact = true_sum(values)
    kind = values.dtype.kind
    return values.size, nearest(exact, f"f{8 * values.itemsize}") if kind == "f" else exact


def padded(data):
    return data + bytes(-len(data) % 4)


def big_endian(x):
    return padded(x.astype(x.dtype.newbyteorder(">")).tobytes())


def classic(path, values, **attributes):
    """A CDF-1 file with one variable, `v`, along one dimension."""

    def name(text):
        return struct.pack(">I", len(text)) + padded(text.encode())

    header = b"CDF\1" + struct.pack(">III", 0, 10, 1) + name("n") + struct.pack(">I", len(values))
    header += struct.pack(">IIII", 0, 0, 11, 1) + name("v")
    header += struct.pack(">IIII", 1, 0, 12, len(attributes))
    for key, value in attributes.items():
        x = np.array(list(value), "S1") if isinstance(value, str) else np.atleast_1d(value)
        header += name(key) + struct.pack(">II", TYPES[x.dtype.str[1:]], x.size) + big_endian(x)
    data = big_endian(values)
    header += struct.pack(">III", TYPES[values.dtype.str[1:]], len(data), len(header) + 12)
    path.write_bytes(header + data)
    return path


@pytest.mark.parametrize("name", [*OCEANS, "one_record", "wide_types"])
def test_sums_are_those_of_netcdf4_and_xarray(name):
    prefix = "netcdf4." if name in OCEANS else name + "."
    with np.load(SAMPLES / "expected.npz") as oracle:
        expected = {
            key.removeprefix(prefix): summed(oracle[key])
            for key in oracle
            if key.startswith(prefix)
        }
    assert sums(sample(name)) == expected


@pytest.mark.parametrize("name", OCEANS[1:])
def test_the_format_does_not_show(name):
    assert document("diff", sample("cdf1"), sample(name))["verdict"] == "identical"
    digests = [document("fingerprint", sample(n))["digest"] for n in ["cdf1", name]]
    assert digests[0] == digests[1]


@pytest.mark.parametrize("name", ["cdf1", "netcdf4"])
def test_coordinates_are_summed_only_by_name_and_dimensions_never(name):
    assert run("sum", sample(name), "--select", "lat").stdout == "60\n"
    listed = {t["name"] for t in document("fingerprint", sample(name))["tensors"]}
    assert {"lat", "lat_ends", "lon", "time", "sst@scale_factor"} <= listed
    assert not {"x", "ends"} & listed
    run("sum", sample(name), "--select", "x", status=2)


def test_groups():
    assert sums(sample("groups")) == {"inner/k": (3, 15), "inner/kind": (3, 2)}


def test_sums_along_an_axis_leave_out_what_is_missing():
    (entry,) = document("sum", sample("cdf1"), "--select", "flag", "--axis", "0")["inputs"]
    with np.load(SAMPLES / "expected.npz") as oracle:
        assert sum(map(int, entry["results"][0]["value"])) == oracle["netcdf4.flag"].sum()


@pytest.mark.parametrize(
    ("stored", "attributes", "meant"),
    [
        # A code of a wider type marks the value that its writer stored for it.
        (np.float32([1, 1e20, 2]), {"missing_value": 1e20}, np.float32([1, 2])),
        (np.float32([1, -999, 2]), {"missing_value": "-999.f"}, np.float32([1, 2])),
        (np.int16([1, 32767]), {"missing_value": 1e20}, np.int16([1, 32767])),
        (np.int16([1, 2]), {"missing_value": 1.5}, np.int16([1, 2])),
        (np.int8([1, -127]), {}, np.int8([1, -127])),
        (np.int16([1, -32767, 9]), {"_FillValue": np.int16(9)}, np.int16([1, -32767])),
        (np.int8([1, -56, -1]), {"valid_range": np.int16([0, 250])}, np.uint8([1, 200])),
        (
            np.int8([1, -56, -1]),
            {"valid_range": np.int8([0, -6]), "_Unsigned": "True"},
            np.uint8([1, 200]),
        ),
        (
            np.int16([-100, 100, 3000]),
            {"scale_factor": 0.5, "add_offset": 300.0, "valid_range": [150.0, 400.0]},
            np.float64([250, 350]),
        ),
        (np.int16([1, 2]), {"scale_factor": np.int16(30000)}, np.float64([3e4, 6e4])),
    ],
)
def test_attributes_as_people_write_them(tmp_path, stored, attributes, meant):
    assert sums(classic(tmp_path / "x.nc", stored, **attributes)) == {"v": summed(meant)}


def test_a_long_packed_variable(tmp_path):
    stored = np.random.default_rng(1).integers(-9, 999, 100_003).astype("i2")
    scale, offset = np.float32(0.01), np.float32(273.15)
    path = classic(
        tmp_path / "x.nc", stored, scale_factor=scale, add_offset=offset, _FillValue=np.int16(-9)
    )
    assert sums(path) == {"v": summed(stored[stored != -9] * scale + offset)}


def test_a_nan_is_missing_only_if_the_file_says_so(tmp_path):
    path = classic(tmp_path / "x.nc", np.float32([1, np.nan]), valid_min=np.float32(0))
    assert run("sum", path).stdout == "nan\n"


@pytest.mark.parametrize(
    "attributes",
    [{"scale_factor": [1.0, 2.0]}, {"add_offset": "none"}, {"valid_range": [5.0, 1.0]}],
)
def test_what_cannot_be_decoded_is_not_summed_but_is_compared(tmp_path, attributes):
    path = classic(tmp_path / "x.nc", np.int16([1, 2]), **attributes)
    assert "cannot be decoded" in run("sum", path, status=2).stderr
    run("diff", path, path)


def test_a_digest_covers_the_attributes_that_decode_and_no_other(tmp_path):
    def digest(**attributes):
        path = classic(tmp_path / "x.nc", np.int16([1, 2]), **attributes)
        return document("fingerprint", path)["digest"]

    changes = [{}, {"scale_factor": 0.1}, {"scale_factor": 0.2}, {"add_offset": 0.1}]
    changes += [{"_FillValue": np.int16(1)}, {"valid_max": np.int16(1)}, {"_Unsigned": "true"}]
    assert len({digest(**change) for change in changes}) == len(changes)
    assert digest(units="K", height=2.0) == digest()


def test_diff_notices_any_changed_byte_but_padding(tmp_path):
    original = classic(
        tmp_path / "a.nc", np.int16([1, 2, 3, 4]), scale_factor=0.5, unit="degC", span=[1.0, 2.0]
    )
    content = original.read_bytes()
    # The count of records where there are none, the padding of names, and the stated size.
    idle = {4, 5, 6, 7, 21, 22, 23, 49, 50, 51, *range(len(content) - 16, len(content) - 12)}
    rng = random.Random(13)
    for place in sorted(set(range(len(content))) - idle):
        changed = bytearray(content)
        changed[place] ^= 1 << rng.randrange(8)
        (tmp_path / "b.nc").write_bytes(changed)
        run("diff", original, tmp_path / "b.nc", status=(1, 2))


def test_diff_notices_a_change_in_any_record(tmp_path):
    content = sample("one_record").read_bytes()
    for place in range(len(content) - 30, len(content)):
        changed = bytearray(content)
        changed[place] ^= 4
        (tmp_path / "b.nc").write_bytes(changed)
        run("diff", sample("one_record"), tmp_path / "b.nc", status=1)


def test_records_that_the_header_does_not_count(tmp_path):
    content = sample("one_record").read_bytes()
    (tmp_path / "more.nc").write_bytes(content + b"\0\1" * 3)
    run("diff", sample("one_record"), tmp_path / "more.nc", status=1)
    assert "stray" in run("fingerprint", tmp_path / "more.nc", status=2).stderr
    (tmp_path / "streamed.nc").write_bytes(content[:4] + b"\xff" * 4 + content[8:])
    assert sums(tmp_path / "streamed.nc") == {"odd": (15, 105)}


@pytest.mark.parametrize(
    ("length", "reason"), [(0, "empty"), (3, "netCDF"), (99, "truncated"), (-9, "truncated")]
)
def test_a_file_that_is_cut_short(tmp_path, length, reason):
    (tmp_path / "x.nc").write_bytes(sample("cdf1").read_bytes()[:length])
    message = run("sum", tmp_path / "x.nc", status=2).stderr
    assert reason in message
    assert "--format raw" not in message
