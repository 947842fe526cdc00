#include "io/binary/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/element_stream.hpp"
#include "io/binary/records.hpp"

namespace sumscope::io {
namespace {

using literal = python_literal::kind;

constexpr std::string_view objects = "pickled Python objects";

/// A type's name or one-letter code as its kind and size, for the names that mean the same
/// everywhere.
std::string_view sized_code(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> codes[] = {
      {"e", "f2"},           {"f", "f4"},           {"d", "f8"},       {"g", "f16"},
      {"?", "b1"},           {"b", "i1"},           {"B", "u1"},       {"h", "i2"},
      {"H", "u2"},           {"i", "i4"},           {"I", "u4"},       {"q", "i8"},
      {"Q", "u8"},           {"half", "f2"},        {"single", "f4"},  {"double", "f8"},
      {"float", "f8"},       {"float16", "f2"},     {"float32", "f4"}, {"float64", "f8"},
      {"float128", "f16"},   {"longdouble", "f16"}, {"bool", "b1"},    {"int8", "i1"},
      {"int16", "i2"},       {"int32", "i4"},       {"int64", "i8"},   {"uint8", "u1"},
      {"uint16", "u2"},      {"uint32", "u4"},      {"uint64", "u8"},  {"complex64", "c8"},
      {"complex128", "c16"}, {"object", "O8"},      {"O", "O8"}};
  for (const auto& [known, code] : codes) {
    if (name == known) return code;
  }
  return name;
}

const element_type* numeric_type(char letter, std::uint64_t size) {
  if (letter == 'b' && size == 1) return &element_type_of(stored_type::boolean);
  // Of the types of ml_dtypes, only float8_e5m2 calls itself a float.
  if (letter == 'f' && size == 1) return &element_type_of(stored_type::f8e5m2);
  if (letter == 'f' && size == 16) return &element_type_of(stored_type::long_double);
  const bool known = letter == 'f' || letter == 'i' || letter == 'u';
  return known && size <= 8 ? find_element_type(fmt::format("{}{}", letter, 8 * size)) : nullptr;
}

/// Turns a header's `descr` into entries.
class type_reader {
 public:
  type_reader(std::string_view label, std::vector<entry>& entries)
      : label_(label), entries_(entries) {}

  [[noreturn]] void fail(std::string_view problem) const {
    throw error(fmt::format("{}: damaged .npy header: {}", label_, problem));
  }

  std::vector<std::uint64_t> shape(const python_literal& given) const {
    if (given.is == literal::integer) return {given.number};
    std::vector<std::uint64_t> lengths;
    for (const python_literal& length : given.items) {
      if (length.is == literal::integer) lengths.push_back(length.number);
    }
    if (!given.is_sequence() || lengths.size() != given.items.size()) {
      fail("a shape is not a tuple of whole numbers");
    }
    return lengths;
  }

  /// Adds the entries of one element that starts at `offset`, and returns its size.
  std::uint64_t add(const python_literal& descr, const std::string& name, std::uint64_t offset) {
    if (descr.is == literal::string) return add_scalar(descr.text, name, offset);
    if (descr.is != literal::list) fail("descr is neither a type nor a list of fields");
    std::uint64_t size = 0;
    for (const python_literal& field : descr.items) {
      size += add_field(field, name, offset + size);
      checked_count({size}, 1, label_);
    }
    return size;
  }

  /// Makes the entries from `first` on into arrays of `lengths` elements of `size` bytes, and
  /// returns the size of that.
  std::uint64_t repeat(std::size_t first, const std::vector<std::uint64_t>& lengths,
                       std::uint64_t size, bool fortran_order) {
    const std::uint64_t count = checked_count(lengths, size, label_);
    std::vector<std::uint64_t> strides(lengths.size());
    std::uint64_t stride = size;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      const std::size_t d = fortran_order ? i : lengths.size() - 1 - i;
      strides[d] = stride;
      stride *= lengths[d];
    }
    for (entry& e : std::span(entries_).subspan(first)) {
      e.shape.insert(e.shape.begin(), lengths.begin(), lengths.end());
      e.strides.insert(e.strides.begin(), strides.begin(), strides.end());
      checked_count(e.shape, 1, label_);
    }
    return count * size;
  }

 private:
  /// A field is (name, type) or (name, type, shape), and its name may be (title, name).
  std::uint64_t add_field(const python_literal& field, const std::string& parent,
                          std::uint64_t offset) {
    if (!field.is_sequence() || field.items.size() < 2) fail("a field has no name or no type");
    const python_literal& title = field.items[0];
    const std::string& own = title.items.empty() ? title.text : title.items.back().text;
    const std::string name = parent.empty() ? own : parent + '.' + own;
    limits::field_name.check(name.size(), label_);
    const std::size_t first = entries_.size();
    std::uint64_t size = add(field.items[1], name, offset);
    if (field.items.size() > 2) size = repeat(first, shape(field.items[2]), size, false);
    const bool padding = own.empty() && field.items[1].text.find('V') != std::string::npos;
    if (padding) entries_.resize(first);
    return size;
  }

  std::uint64_t add_scalar(std::string_view descr, const std::string& name, std::uint64_t offset) {
    entry& e = entries_.emplace_back();
    e.name = name;
    e.offset = offset;
    e.big_endian = descr.starts_with('>');
    e.read_as_stored = true;
    const bool has_order = descr.find_first_of("<>=|") == 0;
    std::string_view code = sized_code(descr.substr(has_order ? 1 : 0));
    const std::string_view unit = code.substr(std::min(code.find('['), code.size()));  // of a date
    code.remove_suffix(unit.size());
    std::uint32_t size = 0;
    const std::string_view digits = code.substr(code.empty() ? 0 : 1);
    const auto [end, status] = std::from_chars(digits.begin(), digits.end(), size);
    if (status != std::errc{} || end != digits.end()) {
      fail(fmt::format("{} is not a NumPy type", quote(descr)));
    }
    e.type = numeric_type(code[0], size);
    e.compound = compound_of_code(code[0], size, unit);
    switch (code[0]) {
      case 'c': e.contents = "complex numbers"; break;
      case 'O': e.contents = objects; break;
      case 'S':
      case 'U': e.contents = "strings"; break;
      case 'M': e.contents = "dates"; break;
      case 'm': e.contents = "time spans"; break;
      default: e.contents = fmt::format("type {}", quote(descr));
    }
    if (code[0] == 'V' && size <= 16 && (size & (size - 1)) == 0) e.untagged_bytes = size;
    return code[0] == 'U' ? std::uint64_t{4} * size : size;
  }

  std::string_view label_;
  std::vector<entry>& entries_;
};

std::string read_bytes(const byte_reader& read, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(read(bytes));
  return bytes;
}

catalogue catalogue_of_npy(const file& source, npy_header header,
                           const std::shared_ptr<byte_source>& data) {
  catalogue found{source.label, std::move(header.entries)};
  for (entry& e : found.entries) {
    e.unnamed = !header.structured;
    if (e.unnamed) e.name = source.stem;
    e.source = data;
  }
  return found;
}

}  // namespace

npy_header read_npy_header(const byte_reader& read, std::string_view label) {
  npy_header header;
  type_reader types(label, header.entries);
  const auto next = [&](std::size_t count) {
    std::string bytes = read_bytes(read, count);
    if (bytes.size() < count)
      fail_truncated(label, header.size + count, header.size + bytes.size());
    header.size += count;
    return bytes;
  };
  if (const std::string magic = read_bytes(read, npy_magic.size()); magic != npy_magic) {
    throw error(fmt::format("{}: not a .npy file: {}", label,
                            magic.empty() ? "it is empty"
                                          : "it does not start with \\x93NUMPY; if it is text or "
                                            "raw data, say so with --format"));
  }
  header.size = npy_magic.size();
  const int version = static_cast<unsigned char>(next(2)[0]);
  if (version < 1 || version > 3) types.fail(fmt::format("there is no version {}", version));
  std::uint32_t length = 0;
  const std::string length_bytes = next(version == 1 ? 2 : 4);
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  limits::npy_header.check(length, label);

  const std::string text = next(length);
  const std::optional<python_literal> fields =
      parse_python_literal(version == 3 ? text : transcode(text, "LATIN1", "UTF-8").value(), label);
  if (!fields) types.fail("it is not a Python literal of strings and whole numbers");
  const auto field = [&](std::string_view key) -> const python_literal& {
    const python_literal* value = fields->find(key);
    if (value == nullptr) types.fail(fmt::format("it has no '{}'", key));
    return *value;
  };
  const python_literal& order = field("fortran_order");
  if (order.is != literal::boolean) types.fail("fortran_order is neither True nor False");
  npy_header described =
      describe_npy_array(field("descr"), types.shape(field("shape")), order.number != 0, label);
  described.size = header.size;
  return described;
}

npy_header describe_npy_array(const python_literal& descr, const std::vector<std::uint64_t>& shape,
                              bool fortran_order, std::string_view label) {
  npy_header header;
  type_reader types(label, header.entries);
  header.structured = descr.is == literal::list;
  header.data_size = types.repeat(0, shape, types.add(descr, "", 0), fortran_order);

  // One object field is enough for NumPy to pickle the whole array.
  header.pickled = std::any_of(header.entries.begin(), header.entries.end(),
                               [](const entry& e) { return e.contents == objects; });
  if (header.pickled) {
    header.structured = false;
    header.entries = {entry{}};
    header.entries[0].contents = objects;
  }
  return header;
}

catalogue take_npy(const record_context& in, region& rest) {
  npy_header header = read_npy_header(read_region(rest), in.source.label);
  in.room.spend(header.entries.size() * sizeof(entry));
  // Only unpickling would show where pickled objects end.
  const std::uint64_t end = header.pickled ? rest.size() : header.size + header.data_size;
  if (end > rest.size()) fail_truncated(in.source.label, end, rest.size());
  const auto data = byte_source::of(rest.part(header.size, end - header.size));
  rest = rest.part(end, rest.size());
  return catalogue_of_npy(in.source, std::move(header), data);
}

catalogue stream_npy(const file& source, progress& monitor) {
  npy_header header = read_npy_header(source.read, source.label);
  const auto at_end = [source] {
    if (read_bytes(source.read, 1).empty()) return;
    throw error(source.label +
                ": more follows the first array, and a pipe can be read only up to there; save it "
                "to a file first");
  };
  const auto data =
      header.pickled
          ? byte_source::of(spool(source.read, source.label, monitor))
          : byte_source::of_pipe(read_exactly(source.read, header.data_size, source.label, at_end),
                                 header.data_size);
  return catalogue_of_npy(source, std::move(header), data);
}

}  // namespace sumscope::io
