"""The fingerprint, from its definition in docs/comparing-runs.md and XXH64's specification."""

import struct

import numpy as np

P1, P2, P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
P4, P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
MASK = 2**64 - 1


def rotated(x, by):
    x &= MASK
    return (x << by | x >> (64 - by)) & MASK


def mixed(state, lane):
    return rotated(state + lane * P2, 31) * P1 & MASK


def xxh64(data):
    whole = len(data) // 32 * 32
    h = P5
    if whole:
        states = [P1 + P2, P2, 0, -P1]
        for lanes in struct.iter_unpack("<4Q", data[:whole]):
            states = [mixed(states[k], lanes[k]) for k in range(4)]
        h = sum(rotated(states[k], by) for k, by in enumerate([1, 7, 12, 18]))
        for state in states:
            h = (h ^ mixed(0, state)) * P1 + P4
    h += len(data)
    rest = data[whole:]
    while len(rest) >= 8:
        h = rotated(h ^ mixed(0, int.from_bytes(rest[:8], "little")), 27) * P1 + P4
        rest = rest[8:]
    if len(rest) >= 4:
        h = rotated(h ^ int.from_bytes(rest[:4], "little") * P1, 23) * P2 + P3
        rest = rest[4:]
    for byte in rest:
        h = rotated(h ^ byte * P5, 11) * P1
    h &= MASK
    h = (h ^ h >> 33) * P2 & MASK
    h = (h ^ h >> 29) * P3 & MASK
    return h ^ h >> 32


def number(n):
    return struct.pack("<Q", n)


def text(s):
    return number(len(s.encode())) + s.encode()


def tensor_digest(type_name, shape, data):
    return xxh64(text(type_name) + number(len(shape)) + b"".join(map(number, shape)) + data)


def whole_digest(digests):
    names = sorted(digests, key=str.encode)
    entries = b"".join(text(name) + number(digests[name]) for name in names)
    return f"{xxh64(text('sumscope fingerprint 1') + number(len(names)) + entries):016x}"


def array_digest(array):
    kind, size = array.dtype.kind, array.dtype.itemsize
    named = {"b": "bool", "S": f"bytes{size}", "U": f"str{size // 4}", "V": f"void{size}"}
    name = array.dtype.name if kind in "Mm" else named.get(kind, f"{kind}{8 * size}")
    little = np.asarray(array).astype(array.dtype.newbyteorder("<"))
    return tensor_digest(name, array.shape, little.tobytes(order="C"))


def digest_of(arrays):
    return whole_digest({name: array_digest(array) for name, array in arrays.items()})
