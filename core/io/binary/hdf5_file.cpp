#include "io/binary/hdf5_file.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/fault_watch.hpp"
#include "number/pieces.hpp"

namespace sumscope::io {
namespace {

std::recursive_mutex& library_lock() {
  static std::recursive_mutex lock;
  return lock;
}

/// With these the library's in-memory driver uses the image where it lies, and never copies it.
H5FD_file_image_callbacks_t borrowing(void* image) {
  H5FD_file_image_callbacks_t calls{};
  calls.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* same) { return same; };
  calls.image_memcpy = [](void* to, const void* from, std::size_t, H5FD_file_image_op_t, void*) {
    return to == from ? to : nullptr;
  };
  calls.image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* {
    return nullptr;
  };
  calls.image_free = [](void*, H5FD_file_image_op_t, void*) { return herr_t{0}; };
  calls.udata_copy = [](void* same) { return same; };
  calls.udata_free = [](void*) { return herr_t{0}; };
  calls.udata = image;
  return calls;
}

/// Reads slabs that are whole in every dimension after `split_`, and one index thick before it.
class slab_reader {
 public:
  slab_reader(std::shared_ptr<const hdf5_file> from, const std::string& path,
              const std::vector<std::uint64_t>& shape)
      : file_(std::move(from)),
        set_(file_->check(HDF5(H5Dopen2)(file_->handle, path.c_str(), H5P_DEFAULT))),
        type_(file_->check(HDF5(H5Dget_type)(set_))),
        shape_(shape.begin(), shape.end()),
        start_(shape.size()),
        row_bytes_(HDF5(H5Tget_size)(type_)) {
    constexpr std::uint64_t slab_bytes = 32 << 20;
    // The library keeps about 6 KB for each chunk that a read touches.
    constexpr std::uint64_t slab_chunks = 4096;
    if (shape_.empty()) return;
    const std::vector<hsize_t> chunk = chunk_shape();
    std::uint64_t row_chunks = 1;
    for (split_ = shape_.size() - 1; split_ != 0; --split_) {
      if (row_bytes_ * shape_[split_] > slab_bytes) break;
      const std::uint64_t chunks = row_chunks * divide_up(shape_[split_], chunk[split_]);
      // A chunk that two slabs share is decompressed twice, which is worth some memory to avoid.
      if (chunks > (chunk[split_ - 1] == 1 ? 1 : 16) * slab_chunks) break;
      row_bytes_ *= shape_[split_];
      row_chunks = std::max<std::uint64_t>(chunks, 1);
    }
    rows_ = std::max<std::uint64_t>(slab_bytes / row_bytes_, 1);
    const std::uint64_t most_layers = std::max<std::uint64_t>(slab_chunks / row_chunks, 1);
    if (chunk[split_] <= rows_)
      rows_ = std::min<std::uint64_t>(rows_ / chunk[split_], most_layers) * chunk[split_];
  }

  std::size_t operator()(std::span<char> buffer) {
    std::size_t filled = 0;
    while (filled < buffer.size() && (used_ < slab_.size() || !ended_)) {
      if (used_ == slab_.size()) fetch();
      const std::size_t got = slab_.copy(buffer.data() + filled, buffer.size() - filled, used_);
      used_ += got;
      filled += got;
    }
    return filled;
  }

 private:
  /// A dataset without chunks is as one chunk.
  std::vector<hsize_t> chunk_shape() const {
    const hdf5_handle creation(file_->check(HDF5(H5Dget_create_plist)(set_)));
    std::vector<hsize_t> chunk = shape_;
    if (HDF5(H5Pget_layout)(creation) == H5D_CHUNKED) {
      HDF5(H5Pget_chunk)(creation, static_cast<int>(chunk.size()), chunk.data());
    }
    for (hsize_t& length : chunk) length = std::max<hsize_t>(length, 1);
    return chunk;
  }

  void fetch() {
    const hdf5_turn turn;
    const fault_watch watch(file_->label, limits::hdf5_time.for_size(file_->bytes.size()));
    const hdf5_handle space(file_->check(HDF5(H5Dget_space)(set_)));
    std::vector<hsize_t> extent = shape_;
    hsize_t rows = 1;
    if (!shape_.empty()) {
      std::fill_n(extent.begin(), split_, 1);
      rows = extent[split_] = std::min<hsize_t>(rows_, shape_[split_] - start_[split_]);
      file_->check(HDF5(H5Sselect_hyperslab)(space, H5S_SELECT_SET, start_.data(), nullptr,
                                             extent.data(), nullptr));
    }
    const hdf5_handle memory(file_->check(
        HDF5(H5Screate_simple)(static_cast<int>(extent.size()), extent.data(), nullptr)));
    slab_.assign(rows * row_bytes_, '\0');
    used_ = 0;
    file_->check(HDF5(H5Dread)(set_, type_, memory, space, H5P_DEFAULT, slab_.data()));
    file_->bytes.done_with(0, file_->bytes.size());
    ended_ = true;
    for (std::size_t d = std::min(split_ + 1, shape_.size()); ended_ && d-- != 0;) {
      start_[d] += extent[d];
      ended_ = start_[d] == shape_[d];
      if (ended_) start_[d] = 0;
    }
  }

  std::shared_ptr<const hdf5_file> file_;
  hdf5_handle set_;
  hdf5_handle type_;
  std::vector<hsize_t> shape_;
  std::vector<hsize_t> start_;
  std::uint64_t row_bytes_;
  std::size_t split_ = 0;
  std::uint64_t rows_ = 1;
  std::string slab_;
  std::size_t used_ = 0;
  bool ended_ = false;
};

}  // namespace

void* hdf5_symbol(const char* name) {
  static void* const library = [] {
    // Where the build found it, or else wherever the same version is on this machine.
    const std::string_view path = SUMSCOPE_HDF5_LIBRARY;
    void* opened = dlopen(SUMSCOPE_HDF5_LIBRARY, RTLD_LAZY);
    if (opened == nullptr) opened = dlopen(&path[path.rfind('/') + 1], RTLD_LAZY);
    if (opened != nullptr) return opened;
    throw error(fmt::format("Keras and .h5 files need the HDF5 library: {}", printable(dlerror())));
  }();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw error(fmt::format("the HDF5 library lacks {}", name));
  return symbol;
}

hdf5_turn::hdf5_turn() : lock_(library_lock()) {
  // After a damaged file the library's own tidying at exit may crash too, where no watch is.
  [[maybe_unused]] static const bool left_open = fault_watch::is_on() && HDF5(H5dont_atexit)() >= 0;
  HDF5(H5open)();
  HDF5(H5Eget_auto2)(H5E_DEFAULT, &printer_, &printer_data_);
  HDF5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
}

// NOLINTBEGIN(bugprone-exception-escape): by now the library has been loaded.
hdf5_turn::~hdf5_turn() { HDF5(H5Eset_auto2)(H5E_DEFAULT, printer_, printer_data_); }

hdf5_handle::~hdf5_handle() {
  const hdf5_turn turn;
  if (id_ >= 0) HDF5(H5Idec_ref)(id_);
}
// NOLINTEND(bugprone-exception-escape)

hdf5_file::hdf5_file(region all, std::string name)
    : bytes(std::move(all)), label(std::move(name)), handle(open()) {}

hid_t hdf5_file::open() const {
  if (bytes.size() == 0) throw error(label + ": not an HDF5 file: it is empty");
  void* image = const_cast<char*>(bytes.bytes().data());  // opened read-only
  H5FD_file_image_callbacks_t calls = borrowing(image);
  const hdf5_handle access(check(HDF5(H5Pcreate)(*HDF5(H5P_CLS_FILE_ACCESS_ID_g))));
  check(HDF5(H5Pset_fapl_core)(access, 1 << 16, false));
  check(HDF5(H5Pset_file_image_callbacks)(access, &calls));
  check(HDF5(H5Pset_file_image)(access, image, bytes.size()));
  // The library tells images apart by name, and the name must not be a file's.
  const std::string name = fmt::format("/dev/null/image-{}", static_cast<const void*>(this));
  constexpr unsigned read_only = 0;  // The header's constant calls the library directly.
  return check(HDF5(H5Fopen)(name.c_str(), read_only, access));
}

void hdf5_file::fail() const {
  std::string reason = "it cannot be read";
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* cause, void* out) {
    if (depth == 0 && cause->desc != nullptr) *static_cast<std::string*>(out) = cause->desc;
    return herr_t{0};
  };
  HDF5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &reason);
  const bool starved = reason.find("allocation failed") != npos;
  throw error(
      fmt::format("{}: {}: {}", label,
                  starved ? "not enough memory, or a damaged HDF5 file" : "damaged HDF5 file",
                  printable(reason)));
}

byte_reader read_dataset(std::shared_ptr<const hdf5_file> from, const std::string& path,
                         const std::vector<std::uint64_t>& shape) {
  const hdf5_turn turn;
  const fault_watch watch(from->label, limits::hdf5_time.for_size(from->bytes.size()));
  return [reader = std::make_shared<slab_reader>(std::move(from), path, shape)](
             std::span<char> buffer) { return (*reader)(buffer); };
}

}  // namespace sumscope::io
