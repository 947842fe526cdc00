// netCDF's classic formats, CDF-1, CDF-2 and CDF-5: a header, the variables of fixed size, and then
// records, each with one slice of every variable that grows. All numbers are big-endian.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/binary/attribute_entries.hpp"
#include "io/binary/netcdf.hpp"

namespace sumscope::io {
namespace {

constexpr std::uint64_t padded_to_four(std::uint64_t size) { return (size + 3) / 4 * 4; }

class classic_reader {
 public:
  classic_reader(const region& bytes, const std::string& label, progress& monitor)
      : bytes_(bytes),
        rest_(bytes.bytes()),
        whole_(byte_source::of(bytes)),
        found_{label},
        room_(label, bytes.size()),
        monitor_(monitor) {}

  catalogue read() {
    take_signature();
    records_ = take_count();
    for (std::uint64_t left = take_list(list_tag::dimensions); left != 0; --left) take_dimension();
    std::vector<attribute> global = take_attributes();
    for (std::uint64_t left = take_list(list_tag::variables); left != 0; --left) take_variable();
    header_end_ = end_ = bytes_.size() - rest_.size();
    measure_records();

    for (attribute& a : global) {
      drop_unit_shape(a);
      add_attribute(found_, room_, "", std::move(a), whole_);
    }
    // As HDF5 lists them, so that a file's format does not show in a report.
    std::ranges::stable_sort(variables_, {}, [](const variable& v) { return v.stored.name; });
    netcdf_variables all;
    for (variable& v : variables_) {
      place(v);
      all.add(found_, room_, std::move(v.stored), std::move(v.attributes), v.role, whole_);
    }
    for (const dimension& d : dimensions_) {
      if (d.has_variable) continue;
      add_fact(found_, room_, d.name, "dimension",
               d.length == 0 ? "unlimited" : std::to_string(d.length));
    }
    add_tail();
    all.leave_out_coordinates(found_);
    limit_expansion(found_, bytes_.size());
    return std::move(found_);
  }

 private:
  enum class list_tag : std::uint8_t { dimensions = 10, variables = 11, attributes = 12 };

  struct dimension {
    std::string name;
    std::uint64_t length;  // 0 for the one that grows
    bool has_variable = false;
  };

  struct variable {
    entry stored;
    std::vector<attribute> attributes;
    netcdf_role role;
    bool grows = false;
    std::uint64_t size = 0;  // of all of it, or of its slice of one record
    std::uint64_t start = 0;
  };

  [[noreturn]] void fail(std::string_view problem) const {
    throw error(fmt::format("{}: damaged netCDF file: {}", found_.label, problem));
  }

  /// And skips the padding after them.
  std::string_view take_items(std::uint64_t count, std::uint64_t size) {
    if (count > rest_.size() / size) fail("it is truncated inside its header");
    const std::string_view taken = rest_.substr(0, count * size);
    rest_.remove_prefix(std::min<std::uint64_t>(padded_to_four(taken.size()), rest_.size()));
    return taken;
  }

  std::uint64_t take_number(std::size_t size) {
    std::uint64_t number = 0;
    for (const char byte : take_items(1, size))
      number = number << 8 | static_cast<std::uint8_t>(byte);
    return number;
  }

  std::uint64_t take_count() { return take_number(version_ == 5 ? 8 : 4); }
  std::string take_name() { return std::string(take_items(take_count(), 1)); }

  void take_signature() {
    if (rest_.empty()) throw error(found_.label + ": the file is empty");
    version_ = rest_.size() >= 4 && rest_.starts_with("CDF") ? rest_[3] : '\0';
    if (version_ != 1 && version_ != 2 && version_ != 5) {
      throw error(found_.label + ": not a netCDF file, or a damaged one: it has no signature");
    }
    rest_.remove_prefix(4);
  }

  std::uint64_t take_list(list_tag expected) {
    const std::uint64_t tag = take_number(4);
    const std::uint64_t count = take_count();
    if (tag != static_cast<std::uint64_t>(expected) && (tag != 0 || count != 0)) {
      fail("a list in its header has the wrong tag");
    }
    return count;
  }

  const char* take_type() {
    constexpr const char* names[] = {"i8", "bytes1", "i16", "i32", "f32", "f64",
                                     "u8", "u16",    "u32", "i64", "u64"};
    const std::uint64_t code = take_number(4);
    if (code == 0 || code > std::size(names)) fail(fmt::format("{} is not a type", code));
    return names[code - 1];
  }

  void take_dimension() {
    std::string name = take_name();
    room_.spend(sizeof(dimension) + name.size());
    dimensions_.push_back({std::move(name), take_count()});
  }

  std::vector<attribute> take_attributes() {
    std::vector<attribute> all;
    for (std::uint64_t left = take_list(list_tag::attributes); left != 0; --left) {
      room_.spend(sizeof(attribute));
      attribute& a = all.emplace_back();
      a.name = take_name();
      a.type = take_type();
      const element_type* type = find_element_type(a.type);
      a.holds = type != nullptr ? attribute::form::numbers : attribute::form::string;
      a.big_endian = true;
      a.shape = {take_count()};
      a.bytes = take_items(a.shape[0], type != nullptr ? type->bytes_of(1) : 1);
    }
    return all;
  }

  void take_variable() {
    if (variables_.size() % 1024 == 1023) monitor_.report("opening", -1);
    limits::arrays.check(variables_.size() + 1, found_.label);
    room_.spend(sizeof(variable));
    variable& v = variables_.emplace_back();
    entry& e = v.stored;
    e.name = take_name();
    const std::uint64_t rank = take_count();
    limits::dimensions.check(rank, found_.label);
    for (std::uint64_t axis = 0; axis < rank; ++axis) {
      const std::uint64_t id = take_count();
      if (id >= dimensions_.size()) fail(quote(e.name) + " has a dimension that does not exist");
      dimension& d = dimensions_[id];
      if (d.length == 0 && axis != 0) fail(quote(e.name) + " grows along a later dimension");
      room_.spend(sizeof d + d.name.size());
      v.grows |= d.length == 0;
      v.role.is_coordinate = rank == 1 && d.name == e.name;
      d.has_variable |= v.role.is_coordinate;
      v.role.dimensions.push_back(d.name);
      e.shape.push_back(std::max<std::uint64_t>(d.length, 1));
    }
    v.attributes = take_attributes();
    set_named_type(e, take_type());
    e.contents = "strings";
    e.big_endian = element_size(e) > 1;
    v.size = checked_count(e.shape, element_size(e), found_.label) * element_size(e);
    take_count();  // The size again, which a large variable overflows.
    v.start = take_number(version_ == 1 ? 4 : 8);
  }

  void measure_records() {
    const bool padded = std::ranges::count_if(variables_, &variable::grows) > 1;
    std::uint64_t first = bytes_.size();
    for (const variable& v : variables_) {
      if (!v.grows) continue;
      record_size_ += padded ? padded_to_four(v.size) : v.size;
      if (record_size_ >> 62 != 0) fail("its records are too large to exist");
      first = std::min(first, v.start);
    }
    // A writer that cannot go back to the header leaves the count to the file's size.
    if (records_ == (version_ == 5 ? UINT64_MAX : UINT32_MAX)) {
      records_ = record_size_ == 0 ? 0 : (bytes_.size() - first) / record_size_;
    }
    if (record_size_ != 0) checked_count({records_}, record_size_, found_.label);
  }

  void place(variable& v) {
    entry& e = v.stored;
    std::uint64_t extent = v.size;
    if (v.grows) {
      e.shape[0] = records_;
      extent = records_ == 0 ? 0 : (records_ - 1) * record_size_ + v.size;
    }
    if (extent == 0) {
      e.source = byte_source::of(bytes_.part(0, 0));
      return;
    }
    if (v.start < header_end_ || v.start >> 62 != 0) fail(quote(e.name) + " lies outside the data");
    if (v.start + extent > bytes_.size()) {
      fail_truncated(found_.label, v.start + extent, bytes_.size());
    }
    e.source = byte_source::of(bytes_.part(v.start, extent));
    end_ = std::max(end_, padded_to_four(v.start + extent));
    if (extent == count_of(e) * element_size(e)) return;
    e.strides.assign(e.shape.size(), element_size(e));
    for (std::size_t d = e.shape.size() - 1; d != 0; --d)
      e.strides[d - 1] = e.strides[d] * e.shape[d];
    e.strides[0] = record_size_;
  }

  /// A writer that was stopped leaves records there that the header does not count yet.
  void add_tail() {
    if (bytes_.bytes().find_first_not_of('\0', end_) == npos) return;
    found_.add(not_understood("(stray bytes)", "bytes after the last variable",
                              byte_source::of(bytes_.part(end_, bytes_.size()))),
               room_);
  }

  region bytes_;
  std::string_view rest_;
  std::shared_ptr<byte_source> whole_;
  catalogue found_;
  allowance room_;
  progress& monitor_;
  char version_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t record_size_ = 0;
  std::uint64_t header_end_ = 0;
  std::uint64_t end_ = 0;  // of the last byte that is accounted for
  std::vector<dimension> dimensions_;
  std::vector<variable> variables_;
};

}  // namespace

catalogue read_classic_netcdf(const region& bytes, const std::string& label, progress& monitor) {
  return classic_reader(bytes, label, monitor).read();
}

}  // namespace sumscope::io
