// Every dataset of an HDF5 file, which is how Keras keeps weights.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/hdf5_file.hpp"
#include "io/fault_watch.hpp"

namespace sumscope::io {
namespace {

/// By its fields, since h5py describes f16 for itself and two types share that size.
const element_type* float_type(hid_t type) {
  std::size_t sign_at = 0, exponent_at = 0, exponent_bits = 0, fraction_at = 0, fraction_bits = 0;
  HDF5(H5Tget_fields)(type, &sign_at, &exponent_at, &exponent_bits, &fraction_at, &fraction_bits);
  if (fraction_at != 0 || exponent_at != fraction_bits || sign_at != exponent_at + exponent_bits ||
      exponent_bits == 0 || exponent_bits > 15 ||
      HDF5(H5Tget_ebias)(type) != (std::size_t{1} << (exponent_bits - 1)) - 1) {
    return nullptr;
  }
  struct layout {
    stored_type id;
    std::size_t exponent_bits, fraction_bits;
  };
  constexpr layout known[] = {{stored_type::f16, 5, 10},  {stored_type::bf16, 8, 7},
                              {stored_type::f32, 8, 23},  {stored_type::f64, 11, 52},
                              {stored_type::f80, 15, 64}, {stored_type::f128, 15, 112}};
  for (const layout& l : known) {
    if (l.exponent_bits == exponent_bits && l.fraction_bits == fraction_bits &&
        element_type_of(l.id).bits == 8 * HDF5(H5Tget_size)(type)) {
      return &element_type_of(l.id);
    }
  }
  return nullptr;
}

const element_type* integer_type(hid_t type) {
  const std::size_t bits = 8 * HDF5(H5Tget_size)(type);
  if (HDF5(H5Tget_precision)(type) != bits) return nullptr;
  return find_element_type(
      fmt::format("{}{}", HDF5(H5Tget_sign)(type) == H5T_SGN_NONE ? 'u' : 'i', bits));
}

/// h5py writes bool as an enumeration, and a complex number as a record.
bool has_members(hid_t type, const char* first, const char* second) {
  return HDF5(H5Tget_nmembers)(type) == 2 && HDF5(H5Tget_member_index)(type, first) == 0 &&
         HDF5(H5Tget_member_index)(type, second) == 1;
}

void set_complex_type(entry& e, hid_t type) {
  e.contents = "records";
  if (!has_members(type, "r", "i")) return;
  const hdf5_handle real(HDF5(H5Tget_member_type)(type, 0));
  const hdf5_handle imaginary(HDF5(H5Tget_member_type)(type, 1));
  if (HDF5(H5Tget_class)(real) != H5T_FLOAT || HDF5(H5Tequal)(real, imaginary) <= 0 ||
      HDF5(H5Tget_size)(type) != 2 * HDF5(H5Tget_size)(real) ||
      HDF5(H5Tget_member_offset)(type, 0) != 0 || float_type(real) == nullptr) {
    return;
  }
  e.contents = "complex numbers";
  e.compound = compound_of_code('c', HDF5(H5Tget_size)(type));
  e.big_endian = HDF5(H5Tget_order)(real) == H5T_ORDER_BE;
}

void set_type(entry& e, hid_t type) {
  const std::size_t size = HDF5(H5Tget_size)(type);
  e.contents = "an unusual HDF5 type";
  switch (HDF5(H5Tget_class)(type)) {
    case H5T_FLOAT: e.type = float_type(type); break;
    case H5T_INTEGER: e.type = integer_type(type); break;
    case H5T_ENUM:
      e.type = size == 1 && has_members(type, "FALSE", "TRUE")
                   ? &element_type_of(stored_type::boolean)
                   : integer_type(hdf5_handle(HDF5(H5Tget_super)(type)));
      break;
    case H5T_COMPOUND: return set_complex_type(e, type);
    case H5T_STRING:
      e.contents = "strings";
      if (HDF5(H5Tis_variable_str)(type) == 0) e.compound = compound_of_code('S', size);
      return;
    case H5T_OPAQUE:
      e.compound = compound_of_code('V', size);
      e.untagged_bytes = size <= 2 ? size : 0;
      return;
    default: return;
  }
  e.big_endian = e.type != nullptr && HDF5(H5Tget_order)(type) == H5T_ORDER_BE;
}

/// Empty unless `object` has a short string of that name.
std::string text_attribute(hid_t object, const char* name) {
  if (HDF5(H5Aexists)(object, name) <= 0) return "";
  const hdf5_handle attribute(HDF5(H5Aopen)(object, name, H5P_DEFAULT));
  const hdf5_handle type(HDF5(H5Aget_type)(attribute));
  if (HDF5(H5Tget_class)(type) != H5T_STRING ||
      HDF5(H5Sget_simple_extent_npoints)(hdf5_handle(HDF5(H5Aget_space)(attribute))) != 1) {
    return "";
  }
  if (HDF5(H5Tis_variable_str)(type) > 0) {
    char* text = nullptr;
    HDF5(H5Aread)(attribute, type, static_cast<void*>(&text));
    std::string copy = text == nullptr ? "" : text;
    HDF5(H5free_memory)(text);
    return copy;
  }
  std::array<char, 64> text{};
  if (HDF5(H5Tget_size)(type) < text.size()) HDF5(H5Aread)(attribute, type, text.data());
  return text.data();
}

/// Why the values cannot be had from this file alone, if they cannot.
std::string obstacle(hid_t creation) {
  if (HDF5(H5Pget_layout)(creation) == H5D_VIRTUAL || HDF5(H5Pget_external_count)(creation) != 0) {
    return "data kept in other files";
  }
  for (int i = 0; i < HDF5(H5Pget_nfilters)(creation); ++i) {
    std::array<char, 64> name{};
    unsigned flags = 0;
    const H5Z_filter_t filter =
        HDF5(H5Pget_filter2)(creation, static_cast<unsigned>(i), &flags, nullptr, nullptr,
                             name.size() - 1, name.data(), nullptr);
    if (HDF5(H5Zfilter_avail)(filter) <= 0) {
      return fmt::format("compressed with {}, for which HDF5 has no plug-in here",
                         quote(name.data()));
    }
  }
  return "";
}

class lister {
 public:
  lister(const region& bytes, const std::string& label, progress& monitor)
      : file_(std::make_shared<hdf5_file>(bytes, label)),
        found_{label},
        room_(label, bytes.size()),
        monitor_(monitor) {}

  catalogue list() {
    from_keras_ = HDF5(H5Aexists)(file_->handle, "keras_version") > 0;
    const auto visit = [](hid_t /*root*/, const char* path, const H5L_info_t* link, void* self) {
      return static_cast<lister*>(self)->take_link(path, link->type);
    };
    const herr_t status = HDF5(H5Lvisit)(file_->handle, H5_INDEX_NAME, H5_ITER_INC, visit, this);
    if (failure_) std::rethrow_exception(failure_);
    file_->check(status);
    if (guessed_) {
      found_.notes->push_back(
          found_.label + ": untagged 2-byte weights are read as bf16, which Keras saves that way");
    }
    limit_expansion(found_, file_->bytes.size());
    return std::move(found_);
  }

 private:
  /// No exception may pass through the library.
  herr_t take_link(const char* path, H5L_type_t type) noexcept {
    try {
      monitor_.report("opening", -1);
      limits::hdf5_links.check(++links_, found_.label);
      limits::hdf5_depth.check(std::ranges::count(std::string_view(path), '/') + 1, found_.label);
      if (type == H5L_TYPE_HARD) {
        add_object(path);
      } else if (type != H5L_TYPE_SOFT) {
        entry e;
        e.name = path;
        e.contents = "a link to another file";
        found_.add(std::move(e), room_);
      }
      return 0;
    } catch (...) {
      failure_ = std::current_exception();
      return 1;
    }
  }

  void add_object(const std::string& path) {
    const hdf5_file& f = *file_;
    const hdf5_handle set(f.check(HDF5(H5Oopen)(f.handle, path.c_str(), H5P_DEFAULT)));
    if (HDF5(H5Iget_type)(set) != H5I_DATASET) return;
    entry e;
    e.name = path;
    describe(e, set);
    found_.add(std::move(e), room_);
  }

  void describe(entry& e, hid_t set) {
    const hdf5_file& f = *file_;
    const hdf5_handle space(f.check(HDF5(H5Dget_space)(set)));
    const hdf5_handle type(f.check(HDF5(H5Dget_type)(set)));
    const hdf5_handle creation(f.check(HDF5(H5Dget_create_plist)(set)));
    e.contents = obstacle(creation);
    if (!e.contents.empty()) return;
    set_type(e, type);
    if (e.type == nullptr && !e.compound) return;
    if (e.untagged_bytes != 0) tag(e, set);

    std::vector<hsize_t> shape(
        static_cast<std::size_t>(f.check(HDF5(H5Sget_simple_extent_ndims)(space))));
    f.check(HDF5(H5Sget_simple_extent_dims)(space, shape.data(), nullptr));
    e.shape.assign(shape.begin(), shape.end());
    if (HDF5(H5Sget_simple_extent_type)(space) == H5S_NULL) e.shape = {0};
    const std::uint64_t size =
        checked_count(e.shape, HDF5(H5Tget_size)(type), f.label) * HDF5(H5Tget_size)(type);
    // A dataset that was never written has no address, and reads as its fill value.
    const bool in_one_piece =
        HDF5(H5Pget_layout)(creation) == H5D_CONTIGUOUS && HDF5(H5Dget_storage_size)(set) != 0;
    if (size == 0 || in_one_piece) {
      const std::uint64_t start = size == 0 ? 0 : HDF5(H5Dget_offset)(set);
      if (start > f.bytes.size() || size > f.bytes.size() - start ||
          size != HDF5(H5Dget_storage_size)(set)) {
        throw error(fmt::format("{}: damaged HDF5 file: {} does not fit its place", f.label,
                                quote(e.name)));
      }
      e.source = byte_source::of(f.bytes.part(start, size));
    } else {
      e.source = std::make_shared<byte_source>(byte_source{size});
      e.source->open = [from = file_, path = e.name, shape = e.shape] {
        return read_dataset(from, path, shape);
      };
    }
  }

  /// Keras 3 names the type in an attribute, except in its legacy format.
  void tag(entry& e, hid_t set) {
    const element_type* stated = find_element_type(text_attribute(set, "dtype"));
    if (stated == nullptr && from_keras_ && e.untagged_bytes == 2) {
      stated = &element_type_of(stored_type::bf16);
      guessed_ = true;
    }
    if (stated == nullptr || stated->bits != 8 * e.untagged_bytes) return;
    e.type = stated;
    e.untagged_bytes = 0;
  }

  std::shared_ptr<const hdf5_file> file_;
  catalogue found_;
  allowance room_;
  progress& monitor_;
  bool from_keras_ = false;
  bool guessed_ = false;
  std::size_t links_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

catalogue read_hdf5(const region& bytes, const std::string& label, progress& monitor) {
  const hdf5_turn turn;
  const fault_watch watch(label, limits::hdf5_time.for_size(bytes.size()));
  return lister(bytes, label, monitor).list();
}

}  // namespace sumscope::io
