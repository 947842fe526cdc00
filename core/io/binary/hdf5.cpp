// All that an HDF5 file holds, from the helper's list of its objects.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "io/binary/attribute_entries.hpp"
#include "io/binary/hdf5_file.hpp"
#include "io/binary/hdf5_superblock.hpp"
#include "io/binary/keras.hpp"
#include "io/binary/netcdf4.hpp"

namespace sumscope::io {
namespace {

class hdf5_catalogue {
 public:
  hdf5_catalogue(const region& bytes, const std::string& label, const std::string& library,
                 progress& monitor)
      : bytes_(bytes),
        whole_(byte_source::of(bytes)),
        file_(std::make_shared<hdf5_file>(bytes, label, library, monitor)),
        found_{label},
        room_(label, bytes.size()),
        monitor_(monitor) {}

  catalogue read(const hdf5_superblock& start) {
    std::vector<hdf5_object> objects = list();
    const bool is_netcdf = std::ranges::any_of(objects, has_netcdf_mark);
    from_keras_ = !objects.empty() && find_attribute(objects[0].attributes, "keras_version");
    for (hdf5_object& object : objects) add_object(std::move(object), is_netcdf);
    add_outside("(user block)", "a block before the HDF5 file", bytes_.part(0, start.offset));
    if (start.end < bytes_.size()) {
      add_outside("(stray bytes)", "bytes after the end of the HDF5 file",
                  bytes_.part(start.end, bytes_.size()));
    }
    if (guessed_) {
      found_.notes->push_back(
          found_.label + ": untagged 2-byte weights are read as bf16, which Keras saves that way");
    }
    for (plain_value& v : found_.values) {
      // Keras notes each layer's name beside its weights, and loads them without it.
      v.describing = v.name == "vars@name" || v.name.ends_with("/vars@name");
      if (v.describing && v.text.ends_with('\'')) {
        v.text.pop_back();
        v.text = std::string(without_keras_count(v.text)) + '\'';
      }
    }
    variables_.leave_out_coordinates(found_);
    limit_expansion(found_, bytes_.size());
    return std::move(found_);
  }

 private:
  std::vector<hdf5_object> list() {
    std::vector<hdf5_object> objects;
    while (std::optional<hdf5_object> next = file_->next_object()) {
      monitor_.report("opening", -1);
      room_.spend(sizeof *next + next->path.size());
      for (const attribute& a : next->attributes) {
        room_.spend(sizeof a + a.name.size() + a.bytes.size() + a.labels.size());
      }
      for (const auto& [what, text] : next->facts) room_.spend(text.size());
      objects.push_back(std::move(*next));
    }
    return objects;
  }

  void add_object(hdf5_object object, bool is_netcdf) {
    const std::string path = object.path;
    netcdf_role role = take_bookkeeping(object, is_netcdf);
    for (auto& [what, text] : object.facts) {
      add_fact(found_, room_, object.path, what, std::move(text));
    }
    if (object.kept != hdf5_object::storage::none) {
      entry e = entry_of(object, path);
      // Satellite products follow netCDF's conventions without being written by its library.
      if (is_netcdf || find_attribute(object.attributes, "_FillValue")) {
        return variables_.add(found_, room_, std::move(e), std::move(object.attributes), role,
                              whole_);
      }
      found_.add(std::move(e), room_);
    }
    for (attribute& a : object.attributes) {
      add_attribute(found_, room_, object.path, std::move(a), whole_);
    }
  }

  entry entry_of(hdf5_object& object, const std::string& path) {
    using storage = hdf5_object::storage;
    entry e = not_understood(object.path, printable(object.contents), nullptr);
    if (object.kept == storage::other_file) return e;
    checked_count(object.shape, 1, found_.label);
    e.shape = object.shape;
    e.source = whole_;
    const auto open = [from = file_, path] { return from->read(path); };
    if (object.kept == storage::in_slabs && object.type.empty()) {
      e.source = std::make_shared<byte_source>(byte_source{std::nullopt, std::nullopt, open});
    }
    if (object.kept == storage::in_file || !set_named_type(e, object.type)) return e;

    e.big_endian = object.big_endian;
    e.read_as_stored = true;
    const std::uint64_t element = element_size(e);
    if (object.type.starts_with("void") && element <= 2) tag(e, element, object.attributes);
    const std::uint64_t size = checked_count(e.shape, element, found_.label) * element;
    if (object.kept == storage::in_slabs) {
      e.source = std::make_shared<byte_source>(byte_source{size});
      e.source->open = [open, size, label = found_.label] {
        return read_exactly(open(), size, label, nullptr);
      };
    } else if (object.offset <= bytes_.size() && size <= bytes_.size() - object.offset) {
      e.source = byte_source::of(bytes_.part(object.offset, size));
    } else {
      throw error(fmt::format("{}: damaged HDF5 file: {} does not fit its place", found_.label,
                              quote(e.name)));
    }
    return e;
  }

  /// Keras 3 names the type of opaque elements in an attribute, except in its legacy format.
  void tag(entry& e, std::uint64_t size, std::vector<attribute>& attributes) {
    const element_type* stated = find_element_type(string_attribute(attributes, "dtype"));
    if (stated != nullptr && stated->bits == 8 * size) {
      e.type = stated;
      std::erase_if(attributes, [](const attribute& a) { return a.name == "dtype"; });
    } else if (stated == nullptr && from_keras_ && size == 2) {
      e.type = &element_type_of(stored_type::bf16);
      guessed_ = true;
    } else {
      e.untagged_bytes = size;
    }
  }

  /// Zeros are padding.
  void add_outside(std::string name, std::string contents, const region& bytes) {
    if (bytes.bytes().find_first_not_of('\0') == npos) return;
    found_.add(not_understood(std::move(name), std::move(contents), byte_source::of(bytes)), room_);
  }

  region bytes_;
  std::shared_ptr<byte_source> whole_;
  std::shared_ptr<hdf5_file> file_;
  catalogue found_;
  allowance room_;
  progress& monitor_;
  netcdf_variables variables_;
  bool from_keras_ = false;
  bool guessed_ = false;
};

}  // namespace

catalogue read_hdf5(const region& bytes, const std::string& label, progress& monitor) {
  if (bytes.size() == 0) throw error(label + ": not an HDF5 file: it is empty");
  const std::optional<hdf5_superblock> start = find_hdf5_superblock(bytes.bytes());
  if (!start) throw error(label + ": not an HDF5 file, or a damaged one: it has no signature");
  const auto read_with = [&](const std::string& library) {
    return hdf5_catalogue(bytes, label, library, monitor).read(*start);
  };
  const char* chosen = std::getenv("SUMSCOPE_HDF5_LIBRARY");
  if (chosen != nullptr && *chosen != 0) return read_with(chosen);
  try {
    return read_with("");
  } catch (const hdf5_too_new& failure) {
    for (const std::string& library : python_hdf5_libraries()) {
      try {
        return read_with(library);
      } catch (const hdf5_too_new&) {
        continue;
      }
    }
    if (start->has_checksums) throw;
    // With no checksum to vouch for it, an unknown version is as likely to be a damaged byte.
    throw error(fmt::format("{}: damaged HDF5 file, or else{}", label,
                            std::string_view(failure.what()).substr(label.size() + 1)));
  }
}

}  // namespace sumscope::io
