#include "base/error.hpp"
#include "io/binary/catalogue.hpp"

namespace sumscope::io {

catalogue read_hdf5(const region& /*bytes*/, const std::string& label, progress& /*monitor*/) {
  throw error(label +
              ": this sumscope was built without HDF5, which Keras, netCDF-4 and .h5 files need; "
              "install it "
              "(libhdf5-dev on Debian) and build again, or save the arrays with numpy.savez");
}

}  // namespace sumscope::io
