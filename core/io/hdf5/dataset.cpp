#include "io/hdf5/dataset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "io/hdf5/walk.hpp"
#include "io/limits.hpp"
#include "number/pieces.hpp"

namespace sumscope::io::hdf5 {
namespace {

using storage = hdf5_object::storage;

/// The library keeps about 6 KB for each chunk that a read touches.
constexpr std::uint64_t slab_chunks = 4096;

struct filter {
  H5Z_filter_t number;
  std::string name;
  std::vector<unsigned> settings;
};

std::vector<filter> filters_of(hid_t creation) {
  std::vector<filter> all(check(HDF5(H5Pget_nfilters)(creation)));
  for (unsigned i = 0; i < all.size(); ++i) {
    std::array<char, 64> name{};
    std::array<unsigned, 256> settings{};  // the most that the library hands out
    std::size_t count = settings.size();
    unsigned flags = 0;
    all[i].number = check(HDF5(H5Pget_filter2)(creation, i, &flags, &count, settings.data(),
                                               name.size() - 1, name.data(), nullptr));
    all[i].name = name[0] != 0 ? name.data() : fmt::format("filter {}", all[i].number);
    all[i].settings.assign(settings.begin(), settings.begin() + std::min(count, settings.size()));
  }
  return all;
}

/// The name of a filter that the library lacks, or else nothing.
std::string missing_filter(hid_t creation) {
  for (const filter& f : filters_of(creation)) {
    if (HDF5(H5Zfilter_avail)(f.number) <= 0) return f.name;
  }
  return "";
}

std::vector<hsize_t> chunk_shape(hid_t creation, const std::vector<std::uint64_t>& shape) {
  std::vector<hsize_t> chunk(shape.begin(), shape.end());
  if (HDF5(H5Pget_layout)(creation) == H5D_CHUNKED) {
    check(HDF5(H5Pget_chunk)(creation, static_cast<int>(chunk.size()), chunk.data()));
  }
  for (hsize_t& length : chunk) length = std::max<hsize_t>(length, 1);
  return chunk;
}

std::uint64_t chunk_count(const std::vector<std::uint64_t>& shape,
                          const std::vector<hsize_t>& chunk) {
  std::uint64_t count = 1;
  for (std::size_t d = 0; d < shape.size(); ++d) count *= divide_up(shape[d], chunk[d]);
  return count;
}

}  // namespace

void describe_dataset(hid_t set, hdf5_object& found) {
  const handle creation(HDF5(H5Dget_create_plist)(set));
  const H5D_layout_t layout = HDF5(H5Pget_layout)(creation);
  // Even asking for the shape of a virtual dataset can open other files.
  if (layout == H5D_VIRTUAL || HDF5(H5Pget_external_count)(creation) != 0) {
    found.kept = storage::other_file;
    found.contents = "data kept in other files";
    return;
  }
  const handle space(HDF5(H5Dget_space)(set));
  const value_type type(handle(HDF5(H5Dget_type)(set)));
  found.shape = shape_of(space);
  std::array<hsize_t, H5S_MAX_RANK> most{};
  check(HDF5(H5Sget_simple_extent_dims)(space, nullptr, most.data()));
  found.grows = most[0] == ~hsize_t{0};
  found.contents = type.contents();
  found.kept = storage::in_slabs;
  const std::uint64_t size = bytes_in(found.shape, type.size);

  if (const std::string lacking = missing_filter(creation); !lacking.empty()) {
    found.contents =
        fmt::format("compressed with {}, for which HDF5 has no plug-in here", quote(lacking));
    // Each chunk is looked up, written or not.
    const bool few =
        chunk_count(found.shape, chunk_shape(creation, found.shape)) <= limits::hdf5_links.most;
    if (type.has_addresses || !type.is_understood || !few) found.kept = storage::in_file;
    return;
  }
  if (type.name.empty()) {
    // So many values can only be ones that were never written, and the file is the shorter way.
    if (!type.is_understood || size > limits::expanded_size.base) found.kept = storage::in_file;
    return;
  }
  found.type = type.name;
  found.big_endian = type.big_endian;
  if (type.has_labels) found.facts.emplace_back("type", type.text);
  if (size == 0) {
    found.kept = storage::in_place;
  } else if (layout == H5D_CONTIGUOUS && HDF5(H5Dget_storage_size)(set) != 0) {
    // A dataset that was never written has no address, and reads as its fill value.
    if (size != HDF5(H5Dget_storage_size)(set)) {
      throw error(fmt::format("damaged HDF5 file: {} does not fit its place", quote(found.path)));
    }
    found.kept = storage::in_place;
    found.offset = HDF5(H5Dget_offset)(set);
  }
}

slab_source::slab_source(hid_t file, std::uint64_t file_size, path_map& paths, std::string name)
    : path(std::move(name)),
      file_(file),
      file_size_(file_size),
      paths_(paths),
      set_(HDF5(H5Dopen2)(file, path.c_str(), H5P_DEFAULT)),
      stored_(HDF5(H5Dget_type)(set_)),
      creation_(HDF5(H5Dget_create_plist)(set_)),
      type_(stored_),
      shape_(shape_of(handle(HDF5(H5Dget_space)(set_)))),
      chunk_(chunk_shape(creation_, shape_)),
      can_unpack_(missing_filter(creation_).empty()) {
  if (!shape_.empty() && bytes_in(shape_, 1) != 0) plan();
}

void slab_source::plan() {
  // A value that is only an address can stand for any number of bytes.
  const std::uint64_t slab_bytes = type_.has_addresses ? 1 << 20 : hdf5_slot_bytes;
  std::uint64_t row_bytes = type_.size;
  std::uint64_t row_chunks = 1;
  for (split_ = shape_.size() - 1; split_ != 0; --split_) {
    if (row_bytes * shape_[split_] > slab_bytes) break;
    const std::uint64_t chunks = row_chunks * divide_up(shape_[split_], chunk_[split_]);
    // A chunk that two slabs share is decompressed twice, which is worth some memory to avoid.
    if (chunks > (chunk_[split_ - 1] == 1 ? 1 : 16) * slab_chunks) break;
    row_bytes *= shape_[split_];
    row_chunks = chunks;
  }
  rows_ = std::max<std::uint64_t>(slab_bytes / row_bytes, 1);
  if (chunk_[split_] > rows_) return;
  // Where the chunks allow it, a slab is small enough to be used from the cache.
  const std::uint64_t layers = std::min<std::uint64_t>(
      limits::mebibyte / row_bytes / chunk_[split_], slab_chunks / row_chunks);
  rows_ = std::max<std::uint64_t>(layers, 1) * chunk_[split_];
}

slab slab_source::read(std::uint64_t number, std::span<char> slot) {
  if (!can_unpack_) return read_chunks(number);
  const bool spelled = type_.name.empty();
  slab out{true, 0, spelled && number == 0 ? type_.text + '\n' : ""};
  if (bytes_in(shape_, 1) == 0) return out;

  const handle space(HDF5(H5Dget_space)(set_));
  std::vector<hsize_t> start(shape_.size());
  std::vector<hsize_t> extent(shape_.begin(), shape_.end());
  for (std::size_t d = std::min(split_ + 1, shape_.size()); d-- != 0;) {
    const std::uint64_t thickness = d == split_ ? rows_ : 1;
    const std::uint64_t layers = divide_up(shape_[d], thickness);
    start[d] = number % layers * thickness;
    number /= layers;
    extent[d] = std::min<std::uint64_t>(thickness, shape_[d] - start[d]);
    out.is_last &= start[d] + extent[d] == shape_[d];
  }
  if (!shape_.empty()) {
    check(HDF5(H5Sselect_hyperslab)(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(),
                                    nullptr));
  }
  const std::vector<std::uint64_t> lengths(extent.begin(), extent.end());
  const std::uint64_t size = bytes_in(lengths, type_.size);
  const std::uint64_t unpacked_at_once = HDF5(H5Pget_nfilters)(creation_) > 0
                                             ? bytes_in({chunk_.begin(), chunk_.end()}, type_.size)
                                             : 0;
  const std::uint64_t behind_addresses = type_.has_addresses ? file_size_ : 0;
  if (type_.has_addresses && paths_.empty() && type_.text.find("reference") != npos) {
    paths_ = paths_in(file_);
  }
  begin_step(size + chunk_count(lengths, chunk_) * unpacked_at_once + behind_addresses,
             size + unpacked_at_once + behind_addresses);

  std::string own(spelled || size > slot.size() ? size : 0, '\0');
  char* const values = own.empty() ? slot.data() : own.data();
  // The library leaves alone what was never written, if the dataset is not to be filled.
  if (own.empty()) std::fill_n(values, size, '\0');
  const handle memory(
      HDF5(H5Screate_simple)(static_cast<int>(extent.size()), extent.data(), nullptr));
  check(HDF5(H5Dread)(set_, stored_, memory, space, H5P_DEFAULT, values));
  if (spelled) {
    speller text(file_, paths_, true);
    text.text = std::move(out.rest);
    for (std::uint64_t at = 0; at < size; at += type_.size) text.spell(type_, values + at);
    out.rest = std::move(text.text);
  } else {
    out.in_slot = own.empty() ? size : 0;
    out.rest = std::move(own);
  }
  return out;
}

/// All that the meaning of the stored chunks depends on.
std::string slab_source::stored_form() const {
  std::size_t size = 0;
  check(HDF5(H5Tencode)(stored_, nullptr, &size));
  std::string text(size + type_.size, '\0');
  check(HDF5(H5Tencode)(stored_, text.data(), &size));
  H5D_fill_value_t fill{};
  check(HDF5(H5Pfill_value_defined)(creation_, &fill));
  if (fill == H5D_FILL_VALUE_USER_DEFINED) {
    check(HDF5(H5Pget_fill_value)(creation_, stored_, &text[size]));
  }
  text += fmt::format("{}", fmt::join(chunk_, "x"));
  for (const filter& f : filters_of(creation_)) {
    text += fmt::format(" {}({})", f.number, fmt::join(f.settings, ", "));
  }
  return text;
}

slab slab_source::read_chunks(std::uint64_t number) const {
  // The header's own has one more argument from version 2.0 on.
  static const auto read_chunk =
      reinterpret_cast<herr_t (*)(hid_t, hid_t, const hsize_t*, std::uint32_t*, void*)>(
          symbol("H5Dread_chunk"));
  const std::uint64_t chunk_bytes = bytes_in({chunk_.begin(), chunk_.end()}, type_.size);
  const std::uint64_t at_once =
      std::clamp<std::uint64_t>(hdf5_slot_bytes / chunk_bytes, 1, slab_chunks);
  const std::uint64_t count = chunk_count(shape_, chunk_);
  const std::uint64_t end = std::min(count, (number + 1) * at_once);
  begin_step(at_once * chunk_bytes, at_once * chunk_bytes);
  slab out{end == count, 0, number == 0 ? stored_form() : ""};
  std::vector<hsize_t> corner(shape_.size());
  for (std::uint64_t i = number * at_once; i < end; ++i) {
    for (std::uint64_t d = shape_.size(), left = i; d-- != 0;) {
      const std::uint64_t across = divide_up(shape_[d], chunk_[d]);
      corner[d] = left % across * chunk_[d];
      left /= across;
    }
    hsize_t size = 0;
    if (HDF5(H5Dget_chunk_storage_size)(set_, corner.data(), &size) < 0) {
      if (last_failure().find("allocated") == npos) fail();
      continue;
    }
    if (size == 0) continue;
    if (size > file_size_) throw error("damaged HDF5 file: a chunk is larger than the file");
    std::string chunk(size, '\0');
    std::uint32_t skipped_filters = 0;
    check(read_chunk(set_, H5P_DEFAULT, corner.data(), &skipped_filters, chunk.data()));
    out.rest += fmt::format("\n{} {} {}\n", i, skipped_filters, size) + chunk;
  }
  return out;
}

}  // namespace sumscope::io::hdf5
