#include "io/hdf5/value_type.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "io/binary/attribute.hpp"
#include "io/hdf5/walk.hpp"

namespace sumscope::io::hdf5 {
namespace {

// HDF5 2.0's own complex numbers, which an older header does not name.
constexpr int complex_class = 11;

/// A string that the library allocated.
std::string take_string(char* text) {
  const std::string copy = text == nullptr ? "" : text;
  HDF5(H5free_memory)(text);
  return copy;
}

std::string spelled_string(std::string_view bytes) {
  std::string text;
  spell_string(text, bytes);
  return text;
}

/// By its fields, since h5py describes f16 for itself and two types share that size.
std::string float_text(hid_t type, std::size_t size) {
  std::size_t sign_at = 0, exponent_at = 0, exponent_bits = 0, fraction_at = 0, fraction_bits = 0;
  HDF5(H5Tget_fields)(type, &sign_at, &exponent_at, &exponent_bits, &fraction_at, &fraction_bits);
  const std::size_t bias = HDF5(H5Tget_ebias)(type);
  struct layout {
    const char* name;
    std::size_t size, exponent_bits, fraction_bits;
  };
  constexpr layout known[] = {{"f16", 2, 5, 10},  {"bf16", 2, 8, 7},   {"f32", 4, 8, 23},
                              {"f64", 8, 11, 52}, {"f80", 16, 15, 64}, {"f128", 16, 15, 112}};
  for (const layout& l : known) {
    if (l.size == size && l.exponent_bits == exponent_bits && l.fraction_bits == fraction_bits &&
        fraction_at == 0 && exponent_at == fraction_bits &&
        sign_at == exponent_at + exponent_bits &&
        bias == (std::size_t{1} << (exponent_bits - 1)) - 1) {
      return l.name;
    }
  }
  return fmt::format("float({}, {}, {}, {}, {}, {}, {})", size, sign_at, exponent_at, exponent_bits,
                     fraction_at, fraction_bits, bias);
}

std::string complex_name(const value_type& part) {
  const bool known = part.kind == H5T_FLOAT && !part.name.empty() && part.name != "bf16";
  return known ? fmt::format("c{}", 16 * part.size) : "";
}

}  // namespace

value_type::value_type(hid_t type)
    : kind(check(HDF5(H5Tget_class)(type))), size(HDF5(H5Tget_size)(type)) {
  if (size == 0) throw error("damaged HDF5 file: a type has no size");
  switch (static_cast<int>(kind)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_BITFIELD: describe_number(type); break;
    case H5T_ENUM: describe_enumeration(type); break;
    case H5T_COMPOUND: describe_record(type); break;
    case H5T_STRING:
      has_addresses = check(HDF5(H5Tis_variable_str)(type)) != 0;
      if (!has_addresses) name = fmt::format("bytes{}", size);
      text = "string";
      break;
    case H5T_OPAQUE: {
      const std::string tag = take_string(HDF5(H5Tget_tag)(type));
      name = fmt::format("void{}", size);
      text = tag.empty() ? name : name + ' ' + spelled_string(tag);
      has_labels = !tag.empty();
      has_numbers = true;
      break;
    }
    case H5T_ARRAY: {
      add_part(handle(HDF5(H5Tget_super)(type)));
      std::vector<hsize_t> shape(check(HDF5(H5Tget_array_ndims)(type)));
      check(HDF5(H5Tget_array_dims2)(type, shape.data()));
      text = fmt::format("{}[{}]", parts[0].text, fmt::join(shape, ", "));
      has_arrays = has_numbers;
      break;
    }
    case H5T_VLEN:
      add_part(handle(HDF5(H5Tget_super)(type)));
      text = parts[0].text + "[]";
      has_arrays = has_numbers;
      has_addresses = true;
      break;
    case H5T_REFERENCE:
      text = "reference";
      has_addresses = true;
      is_understood = size == sizeof(hobj_ref_t) || size == sizeof(hdset_reg_ref_t);
      break;
    case complex_class:
      add_part(handle(HDF5(H5Tget_super)(type)));
      name = complex_name(parts[0]);
      text = "complex " + parts[0].text;
      big_endian = parts[0].big_endian;
      break;
    default: is_understood = false;
  }
}

void value_type::describe_number(hid_t type) {
  const std::size_t precision = HDF5(H5Tget_precision)(type);
  const int first_bit = HDF5(H5Tget_offset)(type);
  const H5T_order_t order = HDF5(H5Tget_order)(type);
  big_endian = order == H5T_ORDER_BE;
  has_numbers = true;
  if (!big_endian && first_bit == 0) used = std::clamp<std::size_t>((precision + 7) / 8, 1, size);
  if (kind == H5T_FLOAT) {
    text = float_text(type, size);
  } else if (kind == H5T_INTEGER) {
    const bool is_signed = HDF5(H5Tget_sign)(type) != H5T_SGN_NONE;
    const bool usual = precision == 8 * size && size <= 8 && (size & (size - 1)) == 0;
    text = usual ? fmt::format("{}{}", is_signed ? 'i' : 'u', precision)
                 : fmt::format("integer({}, {}, {}, {})", size, is_signed, first_bit, precision);
  } else {
    text = fmt::format("bits({}, {}, {})", size, first_bit, precision);
  }
  if (order == H5T_ORDER_VAX) text = fmt::format("vax({})", text);
  if (!text.ends_with(')')) name = text;
}

void value_type::describe_enumeration(hid_t type) {
  const value_type base(handle(HDF5(H5Tget_super)(type)));
  if (base.size != size) throw error("damaged HDF5 file: an enumeration has two sizes");
  std::vector<std::string> labels(check(HDF5(H5Tget_nmembers)(type)));
  std::string value(size, '\0');
  for (unsigned i = 0; i < labels.size(); ++i) {
    check(HDF5(H5Tget_member_value)(type, i, value.data()));
    labels[i] = spelled_string(take_string(HDF5(H5Tget_member_name)(type, i))) + ": ";
    spell_number(labels[i], base.name, value, base.big_endian);
  }
  std::ranges::sort(labels);
  name = base.name;
  text = fmt::format("{} {{{}}}", base.text, fmt::join(labels, ", "));
  big_endian = base.big_endian;
  has_numbers = true;
  // h5py's bool.
  has_labels = size != 1 || !text.ends_with("8 {'FALSE': 0, 'TRUE': 1}");
  if (!has_labels) name = text = "bool";
}

void value_type::describe_record(hid_t type) {
  std::vector<std::string> members(check(HDF5(H5Tget_nmembers)(type)));
  for (unsigned i = 0; i < members.size(); ++i) {
    add_part(handle(HDF5(H5Tget_member_type)(type, i)));
    value_type& part = parts.back();
    part.offset = HDF5(H5Tget_member_offset)(type, i);
    if (part.size > size || part.offset > size - part.size) {
      throw error("damaged HDF5 file: a member lies outside its record");
    }
    members[i] = spelled_string(take_string(HDF5(H5Tget_member_name)(type, i))) + ": " + part.text;
  }
  text = fmt::format("({})", fmt::join(members, ", "));
  // h5py's complex number.
  if (parts.size() == 2 && text == fmt::format("('r': {0}, 'i': {0})", parts[0].text) &&
      parts[0].big_endian == parts[1].big_endian && size == 2 * parts[0].size &&
      parts[0].offset == 0) {
    name = complex_name(parts[0]);
    big_endian = parts[0].big_endian;
  }
}

void value_type::add_part(hid_t type) {
  const value_type& part = parts.emplace_back(type);
  has_numbers |= part.has_numbers;
  has_arrays |= part.has_arrays;
  has_addresses |= part.has_addresses;
  is_understood &= part.is_understood;
}

std::string value_type::contents() const {
  if (name.starts_with('c')) return "complex numbers";
  switch (kind) {
    case H5T_STRING: return "strings";
    case H5T_COMPOUND: return "records";
    case H5T_VLEN: return "lists of varying length";
    case H5T_REFERENCE: return "references";
    default: return "an unusual HDF5 type";
  }
}

void speller::spell(const value_type& type, const char* value) {
  if (type.kind == H5T_STRING && type.has_addresses) {
    char* string = nullptr;
    std::memcpy(static_cast<void*>(&string), value, sizeof string);
    spell_string(text, take_string(string));
  } else if (type.kind == H5T_STRING) {
    spell_string(text, {value, type.size});
  } else if (type.kind == H5T_REFERENCE) {
    spell_reference(type, value);
  } else if (type.kind == H5T_VLEN) {
    hvl_t list{};
    std::memcpy(&list, value, sizeof list);
    // Bytes can pass for brackets.
    if (numbers_as_bytes_) text += std::to_string(list.len);
    spell_list(type.parts[0], static_cast<const char*>(list.p), list.len);
    HDF5(H5free_memory)(list.p);
  } else if (type.kind == H5T_COMPOUND) {
    for (const value_type& part : type.parts) {
      if (!numbers_as_bytes_) text += &part == type.parts.data() ? "(" : ", ";
      spell(part, value + part.offset);
    }
    if (!numbers_as_bytes_) text += ')';
  } else if (!type.parts.empty()) {
    spell_list(type.parts[0], value, type.size / type.parts[0].size);
  } else if (numbers_as_bytes_) {
    text.append(value, type.used);
    if (type.big_endian) std::reverse(text.end() - std::ptrdiff_t(type.used), text.end());
  } else {
    spell_number(text, type.name, {value, type.used}, type.big_endian);
  }
}

void speller::spell_list(const value_type& type, const char* values, std::size_t count) {
  text += '[';
  for (std::size_t i = 0; i < count; ++i) {
    if (i != 0 && !numbers_as_bytes_) text += ", ";
    spell(type, values + i * type.size);
  }
  text += ']';
}

void speller::spell_reference(const value_type& type, const char* value) {
  if (std::all_of(value, value + type.size, [](char byte) { return byte == 0; })) {
    text += "null";
    return;
  }
  if (paths_.empty()) paths_ = paths_in(file_);
  haddr_t address = 0;
  std::memcpy(&address, value, sizeof address);
  if (type.size != sizeof address) {
    const hid_t set = HDF5(H5Rdereference2)(file_, H5P_DEFAULT, H5R_DATASET_REGION, value);
    address = set < 0 ? 0 : address_of(handle(set), ".");
  }
  const auto found = paths_.find(address);
  if (found == paths_.end()) {
    // Deleting an object leaves the references to it.
    text += "dangling";
    return;
  }
  spell_string(text, '/' + found->second);
  targets.push_back(found->second);
  if (type.size != sizeof address) spell_region(value);
}

void speller::spell_region(const char* reference) {
  const handle space(HDF5(H5Rget_region)(file_, H5R_DATASET_REGION, reference));
  const H5S_sel_type kind = HDF5(H5Sget_select_type)(space);
  const std::size_t rank = shape_of(space).size();
  std::vector<hsize_t> corners;
  if (kind == H5S_SEL_POINTS) {
    const auto points = static_cast<hsize_t>(check(HDF5(H5Sget_select_elem_npoints)(space)));
    corners.resize(points * rank);
    check(HDF5(H5Sget_select_elem_pointlist)(space, 0, points, corners.data()));
  } else if (kind == H5S_SEL_HYPERSLABS) {
    const auto blocks = static_cast<hsize_t>(check(HDF5(H5Sget_select_hyper_nblocks)(space)));
    corners.resize(2 * blocks * rank);
    check(HDF5(H5Sget_select_hyper_blocklist)(space, 0, blocks, corners.data()));
  }
  text += fmt::format("{}[{}]",
                      kind == H5S_SEL_POINTS       ? " points"
                      : kind == H5S_SEL_HYPERSLABS ? " blocks"
                      : kind == H5S_SEL_ALL        ? " all"
                                                   : " none",
                      fmt::join(corners, ", "));
}

std::vector<std::uint64_t> shape_of(hid_t space) {
  if (HDF5(H5Sget_simple_extent_type)(space) == H5S_NULL) return {0};
  std::vector<hsize_t> shape(check(HDF5(H5Sget_simple_extent_ndims)(space)));
  check(HDF5(H5Sget_simple_extent_dims)(space, shape.data(), nullptr));
  return {shape.begin(), shape.end()};
}

std::uint64_t bytes_in(const std::vector<std::uint64_t>& shape, std::uint64_t element_bytes) {
  std::uint64_t bytes = element_bytes;
  for (const std::uint64_t length : shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes) || bytes >> 62 != 0) {
      throw error("the header claims a shape too large to exist");
    }
  }
  return bytes;
}

}  // namespace sumscope::io::hdf5
