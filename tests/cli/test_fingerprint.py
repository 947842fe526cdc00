import json
import struct
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from digest_oracle import array_digest, digest_of, tensor_digest, whole_digest, xxh64
from harness import document, run, saved, true_sum

SAMPLES = Path(__file__).parents[1] / "io/samples"


def digest(*args, **options):
    return run("fingerprint", "--short", *args, **options).stdout.strip()


def every_type():
    random = np.random.default_rng(1)
    arrays = {
        code: random.integers(0, 256, (3, 5, 16), np.uint8).view(code)
        for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "c8", "c16", "S4"]
    }
    arrays |= {code: random.normal(size=(7, 3)).astype(code) for code in ["f2", "f4", "f8"]}
    return arrays | {
        "flags": random.random(9) < 0.5,
        "words": np.array([["a", "bcé"], ["", "x"]]),
        "days": np.array(["2020-01-01", "1969-05-05"], "datetime64[D]"),
        "scalar": np.array(2.5, np.float32),
        "empty": np.zeros((3, 0)),
        "long": random.normal(size=70001).astype(np.float16),
        "é": np.arange(2),
    }


def test_the_oracle_gives_xxh64s_published_values():
    assert xxh64(b"") == 0xEF46DB3751D8E999
    assert xxh64(b"Nobody inspects the spammish repetition") == 0xFBCEA83C8A378BF1


def test_digests_never_change(tmp_path):
    arrays = {"w": np.array([[1, 2], [3, 4]], np.float32), "step": np.array(7, np.int64)}
    np.savez(tmp_path / "x.npz", **arrays)
    assert digest(tmp_path / "x.npz") == digest_of(arrays) == "1dd5907e7614d53f"
    assert digest(SAMPLES / "all_dtypes.safetensors") == "6d36ae806e3af474"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "stored",
    [lambda x: x, lambda x: x.copy(order="F"), lambda x: x.astype(x.dtype.newbyteorder(">"), "F")],
)
def test_every_type_in_every_layout_follows_the_definition(tmp_path, save, stored):
    arrays = every_type()
    save(tmp_path / "x.npz", **{name: stored(arrays[name]) for name in reversed(arrays)})
    report = document("fingerprint", tmp_path / "x.npz")
    assert report["digest"] == digest_of(arrays)
    assert len(report["tensors"]) == len(arrays)
    for tensor in report["tensors"]:
        array = arrays[tensor["name"]]
        assert tensor["digest"] == f"{array_digest(array):016x}"
        if array.dtype.kind in "biu":
            assert int(tensor["exact"]) == true_sum(array)
        elif array.dtype.kind == "f":
            assert abs(Fraction(tensor["exact"]) - true_sum(array)) <= abs(true_sum(array)) / 10**16
        else:
            assert tensor["exact"] is None


def test_safetensors_types_follow_the_definition_and_sum_as_sum_does():
    path = SAMPLES / "all_dtypes.safetensors"
    data = path.read_bytes()
    start = 8 + struct.unpack("<Q", data[:8])[0]
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    report = document("fingerprint", path)
    types = {t["name"]: t["dtype"] for t in report["tensors"]}
    body = data[start:]
    assert report["digest"] == whole_digest(
        {
            name: tensor_digest(types[name], t["shape"], body[slice(*t["data_offsets"])])
            for name, t in header.items()
        }
    )
    sums = {t["name"]: t["exact"] for t in report["tensors"]}
    for entry in document("sum", path, "--round-to", "f64")["inputs"]:
        assert float(sums[entry["name"]]) == float(entry["results"][0]["value"])


def test_what_a_sum_of_weights_misses_changes_the_digest(tmp_path):
    w = np.arange(16, dtype=np.float32).reshape(4, 4)
    a, b = np.ones(4, np.float32), np.zeros(4, np.float32)
    base = {"w": w, "a": a, "b": b}
    variants = [{}, {"w": w.T}, {"a": b, "b": a}, {"w": w.reshape(2, 8)}, {"b": -b}]
    variants += [{"b": b.view(np.int32)}, {"c": b[:0]}, {"a": np.nextafter(a, 2)}]
    found = set()
    for change in variants:
        np.savez(tmp_path / "x.npz", **base | change)
        found.add(digest(tmp_path / "x.npz"))
    assert len(found) == len(variants)


def test_a_lone_array_has_no_name(tmp_path):
    x = np.arange(5, dtype=np.float32)
    x.tofile(tmp_path / "c.raw")
    expected = digest_of({"": x})
    assert digest(saved(tmp_path, x, "a.npy")) == digest(saved(tmp_path, x, "b.npy")) == expected
    assert digest(tmp_path / "c.raw", "--dtype", "f32") == expected
    assert digest("-", "--format", "raw", "--dtype", "u8", stdin="ab") == digest_of(
        {"": np.array([97, 98], np.uint8)}
    )


def test_untagged_data_takes_its_type_from_dtype():
    path = SAMPLES / "bfloat16.npy"
    assert "--dtype bf16" in run("fingerprint", path).stderr
    array = np.load(path)
    assert digest(path, "--dtype", "bf16") == whole_digest(
        {"": tensor_digest("bf16", array.shape, array.tobytes())}
    )


@pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="needs x87 long doubles")
def test_the_padding_of_long_doubles_does_not_count(tmp_path):
    x = np.array([1, 2], np.longdouble) / 3
    x.view(np.uint8).reshape(2, 16)[:, 10:] = 0
    expected = whole_digest({"": tensor_digest("f80", [2], x.tobytes())})
    x.view(np.uint8).reshape(2, 16)[:, 10:] = 0xAB
    assert digest(saved(tmp_path, x)) == expected


@pytest.mark.parametrize(
    ("name", "fraction_bits", "bias", "finite"), [("F8_E4M3", 3, 7, 0x7F), ("F8_E5M2", 2, 15, 0x7C)]
)
def test_the_sums_of_8_bit_floats(tmp_path, name, fraction_bits, bias, finite):
    def value(code):
        exponent, fraction = divmod(code & 0x7F, 2**fraction_bits)
        significand = Fraction(fraction, 2**fraction_bits) + (exponent != 0)
        return (-1) ** (code >> 7) * significand * Fraction(2) ** (max(exponent, 1) - bias)

    codes = [code for code in range(256) if code & 0x7F < finite]
    mixed = bytes(np.random.default_rng(1).choice(codes[:40] + codes[-9:], 70001).tolist())
    tensors = [bytes([code]) * 33 for code in codes] + [mixed, mixed + bytes([finite])]
    header, start = {}, 0
    for i, data in enumerate(tensors):
        header[i] = {
            "dtype": name,
            "shape": [len(data)],
            "data_offsets": [start, start + len(data)],
        }
        start += len(data)
    text = json.dumps(header).encode()
    (tmp_path / "x.safetensors").write_bytes(
        len(text).to_bytes(8, "little") + text + b"".join(tensors)
    )
    *sums, special = (
        t["exact"] for t in document("fingerprint", tmp_path / "x.safetensors")["tensors"]
    )
    expected = [sum(value(c) * n for c, n in Counter(data).items()) for data in tensors[:-1]]
    assert list(map(float, sums)) == list(map(float, expected))
    assert special == ("nan" if name == "F8_E4M3" else "inf")


def test_selecting_and_what_is_left_out(tmp_path):
    x = np.arange(3)
    np.savez(tmp_path / "x.npz", a1=x, a2=x, b=x, odd=np.array([None]))
    assert digest(tmp_path / "x.npz", "--select", "a*", "--ignore", "a2") == digest_of({"a1": x})
    assert "cannot cover" in run("fingerprint", tmp_path / "x.npz", status=2).stderr
    assert (
        "no tensor matches"
        in run("fingerprint", tmp_path / "x.npz", "--select", "c", status=2).stderr
    )
    assert "no tensors" in run("fingerprint", SAMPLES / "no_tensors.safetensors", status=2).stderr


def test_a_damaged_member_is_an_error(tmp_path):
    np.savez(tmp_path / "x.npz", x=np.zeros(1000))
    data = bytearray((tmp_path / "x.npz").read_bytes())
    data[4000] ^= 1
    (tmp_path / "x.npz").write_bytes(data)
    assert "damaged" in run("fingerprint", tmp_path / "x.npz", status=2).stderr


def test_the_digest_of_a_table_covers_its_index_and_rounds_nothing(tmp_path):
    np.savez(tmp_path / "x.npz", **{"1": np.array([10.0, 20]), "a": np.array([1.5, 2])})
    digest = run("fingerprint", "--short", tmp_path / "x.npz").stdout
    assert run("fingerprint", "--short", "-", stdin=",a\n10,1.5\n20,2\n").stdout == digest
    assert "2^53" in run("fingerprint", "-", stdin="9007199254740993\n", status=2).stderr
