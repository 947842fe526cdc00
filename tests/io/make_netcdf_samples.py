"""Writes samples/netcdf with netCDF4-python 1.7, and what it and xarray 2026.9 read back.

expected.npz has each variable's values that are not missing, in C order.
"""

import warnings
from pathlib import Path

import netCDF4
import numpy as np
import xarray

FOLDER = Path(__file__).parent / "samples/netcdf"
FORMATS = {
    "cdf1": "NETCDF3_CLASSIC",
    "cdf2": "NETCDF3_64BIT_OFFSET",
    "cdf5": "NETCDF3_64BIT_DATA",
    "classic4": "NETCDF4_CLASSIC",
    "netcdf4": "NETCDF4",
}
f4, f8, i1, i2 = np.float32, np.float64, np.int8, np.int16


def add(file, name, dimensions, stored, fill=None, **attributes):
    deflate = file.data_model == "NETCDF4" and "time" in dimensions
    variable = file.createVariable(name, stored.dtype, dimensions, fill_value=fill, zlib=deflate)
    variable.set_auto_maskandscale(False)
    variable.setncatts(attributes)
    variable[...] = stored


def write_ocean(file):
    rng = np.random.default_rng(13)

    def drawn(dtype, low, high, *codes, shape=(3, 5)):
        x = rng.uniform(low, high, shape).astype(dtype)
        x.flat[rng.choice(x.size, 2 * len(codes), replace=False)] = 2 * codes
        return x

    file.title = "ocean"
    file.version = f4(1.5)
    for name, length in {"time": None, "lat": 3, "x": 5, "ends": 2}.items():
        file.createDimension(name, length)
    grid, records = ("lat", "x"), ("time", "lat", "x")
    add(file, "time", ("time",), np.arange(4.0))
    add(file, "lat", ("lat",), f4([10, 20, 30]), bounds="lat_ends")
    add(file, "lat_ends", ("lat", "ends"), f4([[5, 15], [15, 25], [25, 35]]))
    add(file, "lon", grid, drawn(f4, 0, 360))
    sst = drawn(i2, 0, 1500, -32768, shape=(4, 3, 5))
    packing = {"scale_factor": f4(0.01), "add_offset": f4(273.15)}
    add(file, "sst", records, sst, -32768, coordinates="lon", units="K", **packing)
    add(file, "rain", records, drawn(f4, 0, 9, 1e20, shape=(4, 3, 5)), missing_value=f4(1e20))
    add(file, "flag", ("time", "lat"), drawn(i1, 0, 9, -1, shape=(4, 3)), -1)
    add(file, "wide", grid, drawn(i2, -3e4, 3e4, 7, 8), missing_value=i2([7, 8]), scale_factor=0.1)
    add(file, "long", grid, drawn("i4", -2e9, 2e9), **packing)
    add(file, "shifted", grid, drawn(f4, -1, 1, -999), -999, add_offset=f8(0.1))
    add(file, "gaps", grid, drawn(f8, -1, 1, np.nan), np.nan)
    add(file, "unsigned", grid, drawn(i1, -120, 120, -1), -1, _Unsigned="true")
    add(file, "radiance", grid, drawn(i2, -3e4, 3e4, -1), -1, _Unsigned="true", **packing)
    add(file, "scalar", (), f8(2.5))
    # xarray applies neither default fill values nor ranges.
    add(file, "only_unwritten", grid, drawn(f4, 0, 1, netCDF4.default_fillvals["f4"]))
    add(file, "only_default", grid, drawn("i4", 0, 99, netCDF4.default_fillvals["i4"]))
    add(file, "only_range", grid, drawn(i2, -50, 150), valid_range=i2([0, 100]))
    add(file, "only_min", grid, drawn(f4, -1, 1, -999), -999, valid_min=f4(0))
    add(file, "only_max", grid, drawn(i2, 0, 200), valid_max=i2(100), **packing)
    add(file, "station", ("lat", "ends"), np.array([list("ab"), list("cd"), list("ef")], "S1"))


def write_one_record_variable(file):
    """Its records alone are not padded."""
    file.createDimension("time", None)
    file.createDimension("x", 3)
    add(file, "odd", ("time", "x"), np.arange(15, dtype=i2).reshape(5, 3))


def write_wide_types(file):
    file.createDimension("n", 3)
    for code in ["u1", "u2", "u4", "i8", "u8"]:
        last = 3 if code == "u1" else netCDF4.default_fillvals[code]
        add(file, code, ("n",), np.array([np.iinfo(code).max - 2, 1, last], code))


def write_groups(file):
    file.createDimension("n", 3)
    add(file, "height", ("n",), f4([1, 2, 3]))
    inner = file.createGroup("inner")
    inner.createDimension("k", 2)
    add(inner, "k", ("n",), f4([4, 5, 6]), coordinates="../height")
    inner.createVariable("names", str, ("k",))[:] = np.array(["one", "two"], object)
    kinds = inner.createEnumType("u1", "kinds", {"land": 0, "sea": 1})
    inner.createVariable("kind", kinds, ("n",))[:] = [0, 1, 1]


def read_back(path):
    found = {}
    with netCDF4.Dataset(path) as file, xarray.open_dataset(path, decode_coords="all") as other:
        for name in other.data_vars:
            if name == "station":
                continue
            found[name] = np.ma.compressed(file[name][...])
            if path.stem in FORMATS and not name.startswith("only_"):
                second = other[name].values.ravel()
                assert np.array_equal(second[~np.isnan(second)], found[name]), name
    return found


def main():
    warnings.simplefilter("ignore", xarray.SerializationWarning)
    files = {name: (form, write_ocean) for name, form in FORMATS.items()}
    files["one_record"] = "NETCDF3_CLASSIC", write_one_record_variable
    files["wide_types"] = "NETCDF3_64BIT_DATA", write_wide_types
    files["groups"] = "NETCDF4", write_groups
    expected = {}
    for name, (form, write) in files.items():
        with netCDF4.Dataset(FOLDER / f"{name}.nc", "w", format=form) as file:
            write(file)
        if name in ("netcdf4", "one_record", "wide_types"):
            expected |= {f"{name}.{k}": v for k, v in read_back(FOLDER / f"{name}.nc").items()}
    np.savez_compressed(FOLDER / "expected.npz", **expected)


if __name__ == "__main__":
    main()
