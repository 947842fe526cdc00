// Zip archives: what is in one tells NumPy's, PyTorch's and Keras's apart.
#include <algorithm>

#include "io/binary/piece_reader.hpp"
#include "io/binary/zip_archive.hpp"
#include "io/detect.hpp"

namespace sumscope::io {

catalogue read_archive(const file& source, progress& monitor) {
  const zip_archive archive(source.contents(monitor), source.label);
  const std::vector<std::string>& names = archive.names();
  for (std::size_t member = 0; member < names.size(); ++member) {
    const std::string& name = names[member];
    if (name.ends_with("/data.pkl") && std::ranges::count(name, '/') == 1) {
      return read_pytorch_archive(source, archive, member, monitor);
    }
    if (name == "model.weights.h5") {
      const region bytes = source_cache(source.label, monitor).bytes_of(archive.source_of(member));
      return read_hdf5(bytes, source.label, monitor);
    }
  }
  refuse_foreign_archive(names, source.label);
  return read_npz(source, archive, monitor);
}

}  // namespace sumscope::io
