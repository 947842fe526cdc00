// NumPy, PyTorch and pickle all save to an open file, so one file may hold several saves end to
// end. Each is a record.
#pragma once

#include "io/binary/catalogue.hpp"
#include "io/detect.hpp"

namespace sumscope::io {

class zip_archive;

/// What the readers of one file's records share. All three must outlive it.
struct record_context {
  const file& source;
  allowance& room;
  progress& monitor;
};

/// Every record of `bytes`, of which the first has the format `first`. Names from the second on end
/// in `#2`, `#3` and so on.
catalogue read_records(const record_context& in, const region& bytes, file_format first);
catalogue read_records(const file& source, file_format first, progress& monitor);

// Each of these takes one record off the front of `rest`.

catalogue take_npy(const record_context& in, region& rest);
catalogue take_pickle(const record_context& in, region& rest);
catalogue take_legacy_pytorch(const record_context& in, region& rest);

catalogue read_npz(const record_context& in, const zip_archive& archive);
catalogue read_pytorch_archive(const record_context& in, const zip_archive& archive,
                               std::size_t pickle_at);
catalogue read_keras_archive(const record_context& in, const zip_archive& archive,
                             std::size_t weights_at);

/// One array, read as it arrives. Anything after it is an error.
catalogue stream_npy(const file& source, progress& monitor);

}  // namespace sumscope::io
