"""Writes the samples whose expected values come from NumPy and ml_dtypes.

Each array NAME in them has a partner NAME.expected, which is plain float64 in C order. The other
files in samples/ were saved by NumPy 2.5, safetensors 0.8, PyTorch 2.10 and Keras 3.15, or
assembled byte by byte.
"""

from pathlib import Path

import ml_dtypes
import numpy as np

SAMPLES = Path(__file__).parent / "samples"


def small_floats():
    """Every code of every 8-bit float, untagged."""
    arrays = {"codes": np.arange(256, dtype=np.uint8).view("V1")}
    for kind in ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]:
        name = f"float8_{kind}"
        with np.errstate(invalid="ignore"):
            arrays[f"{name}.expected"] = arrays["codes"].view(getattr(ml_dtypes, name)).astype("f8")
    nibbles = np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn)
    arrays["float4_e2m1fn.expected"] = nibbles.astype("f8")
    return arrays


def layouts():
    cube = np.arange(-12, 12).reshape(2, 3, 4)
    arrays = {code: np.asfortranarray(cube.astype(code)) for code in [">i2", ">f8", "<f2", "i1"]}
    arrays[">f16"] = cube.astype(">f16")
    expected = dict(arrays)

    inner = np.dtype([("flag", "?"), ("m", ">f4", (2, 2))], align=True)
    fields = [(("A title", "né\n"), "<i4"), ("label", "U3"), ("in", inner), ("t", "M8[s]")]
    table = np.zeros((2, 3), [*fields, ("z", "<f8")], order="F")
    table["né\n"] = cube[:, :, 0]
    table["in"]["flag"] = cube[:, :, 1] > 0
    table["in"]["m"] = cube.reshape(2, 3, 2, 2)
    table["z"] = cube[:, :, 3] / 8
    arrays["table"] = table
    expected |= {f"table.{name}": table[name] for name in ["né\n", "z"]}
    expected |= {f"table.in.{name}": table["in"][name] for name in inner.names}
    return arrays | {f"{name}.expected": x.astype("f8", order="C") for name, x in expected.items()}


if __name__ == "__main__":
    np.savez_compressed(SAMPLES / "small_floats.npz", **small_floats())
    np.savez(SAMPLES / "layouts_stored.npz", **layouts())
    np.savez_compressed(SAMPLES / "layouts_deflated.npz", **layouts())
