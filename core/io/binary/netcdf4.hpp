// How netCDF-4 keeps its dimensions and its own records in an HDF5 file.
#pragma once

#include "io/binary/hdf5_messages.hpp"
#include "io/binary/netcdf.hpp"

namespace sumscope::io {

/// Whether it shows that the file is netCDF's.
bool has_netcdf_mark(const hdf5_object& object);

/// Removes what says nothing of the data, so that `object` is as a classic file would have it. A
/// dimension with no variable is left as a fact.
netcdf_role take_bookkeeping(hdf5_object& object, bool is_netcdf);

}  // namespace sumscope::io
