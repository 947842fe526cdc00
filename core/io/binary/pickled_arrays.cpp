#include "io/binary/pickled_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/binary/npy.hpp"

namespace sumscope::io {
namespace {

using kind = pickled::kind;
using literal = python_literal::kind;

bool is_numpy(const pickled& object, std::string_view name) {
  return object.function().starts_with("numpy.") && last_word(object.function()) == name;
}

python_literal text_literal(std::string text) { return {literal::string, 0, std::move(text)}; }

/// Spells a pickled `numpy.dtype` as a .npy header does. Its state is (version, byte order,
/// (type, shape) of a subarray, names, fields, size, alignment, flags, and for dates their unit).
class descr_writer {
 public:
  explicit descr_writer(allowance& room) : room_(room) {}

  std::optional<python_literal> write(const pickled& type, std::uint64_t depth = 1) {
    limits::header_depth.check(depth, room_.label());
    if (!is_numpy(type, "dtype") || type.arguments->items.empty() || type.state == nullptr ||
        type.state->items.size() < 2) {
      return std::nullopt;
    }
    const std::vector<const pickled*>& state = type.state->items;
    if (state.size() > 5 && state[4]->holds_pairs) return write_fields(state, depth);
    const std::string_view code = type.arguments->items[0]->text;
    const std::string_view order = state[1]->text;
    if (order.size() > 1 || code.size() < 2 || code.size() > 10 ||
        code.find_first_of("biufcSUVMm") != 0 || code.find_first_not_of("0123456789", 1) != npos) {
      return std::nullopt;
    }
    return text_literal(
        fmt::format("{}{}{}", order, code, state.size() > 8 ? unit_in(*state[8]) : ""));
  }

 private:
  /// From (metadata, (b'ms', 5, 1, 1)).
  static std::string unit_in(const pickled& extra) {
    if (extra.is != kind::list || extra.items.size() != 2 || extra.items[1]->items.size() < 2)
      return "";
    const pickled& name = *extra.items[1]->items[0];
    const std::string unit = bytes_in(name).value_or(std::string(name.text)).substr(0, 8);
    const std::int64_t count = extra.items[1]->items[1]->number;
    if (unit == "generic") return "";
    return count == 1 ? fmt::format("[{}]", unit) : fmt::format("[{}{}]", count, unit);
  }

  static std::int64_t size_of_type(const pickled& type) {
    const std::int64_t stated = type.state->items.size() > 5 ? type.state->items[5]->number : -1;
    // Only flexible types state it. That of any other is the number in its code.
    if (stated >= 0) return stated;
    const std::string_view digits = type.arguments->items[0]->text.substr(1);
    return static_cast<std::int64_t>(parse_count(digits).value_or(0));
  }

  std::optional<python_literal> write_fields(const std::vector<const pickled*>& state,
                                             std::uint64_t depth) {
    python_literal fields{literal::list};
    std::int64_t end = 0;
    const auto pad_to = [&](std::int64_t offset) {
      if (offset <= end || offset > INT32_MAX) return offset == end;
      fields.items.push_back({literal::tuple,
                              0,
                              "",
                              {text_literal(""), text_literal(fmt::format("|V{}", offset - end))}});
      end = offset;
      return true;
    };
    const std::vector<const pickled*>& named = state[4]->items;
    for (std::size_t i = 0; i < named.size(); i += 2) {
      room_.spend(1024 + named[i]->text.size());
      const std::vector<const pickled*>& field = named[i + 1]->items;  // (type, offset)
      if (field.size() != 2 || !pad_to(field[1]->number)) return std::nullopt;
      const pickled* type = field[0];
      python_literal shape{literal::tuple};
      if (type->state != nullptr && type->state->items.size() > 2 &&
          type->state->items[2]->items.size() == 2) {
        const std::vector<const pickled*>& subarray = type->state->items[2]->items;
        for (const std::uint64_t length : lengths_in(*subarray[1], room_.label())) {
          shape.items.push_back({literal::integer, length});
        }
        if (!write(*type, depth + 1)) return std::nullopt;
        type = subarray[0];
      }
      std::optional<python_literal> descr = write(*type, depth + 1);
      if (!descr || named[i]->text.empty() || size_of_type(*field[0]) > INT32_MAX)
        return std::nullopt;
      fields.items.push_back(
          {literal::tuple,
           0,
           "",
           {text_literal(std::string(named[i]->text)), std::move(*descr), std::move(shape)}});
      end += size_of_type(*field[0]);
    }
    return pad_to(state[5]->number) ? std::optional(fields) : std::nullopt;
  }

  allowance& room_;
};

/// One of ml_dtypes, which NumPy pickles as its class.
const element_type* extension_type(const pickled& type) {
  if (!is_numpy(type, "dtype") || type.arguments->items.empty()) return nullptr;
  const pickled& code = *type.arguments->items[0];
  const element_type* found =
      code.is == kind::global ? find_element_type(last_word(code.text)) : nullptr;
  return found != nullptr && found->bits >= 8 ? found : nullptr;
}

bool transpose(entry& e, const std::vector<std::uint64_t>& axes) {
  std::vector<std::uint64_t> in_order(axes.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (axes.size() > e.shape.size() || !std::ranges::is_permutation(axes, in_order)) return false;
  const entry stored = e;
  for (std::size_t d = 0; d < axes.size(); ++d) {
    e.shape[d] = stored.shape[axes[d]];
    e.strides[d] = stored.strides[axes[d]];
  }
  return true;
}

}  // namespace

std::optional<pickled_array> pickled_array::in(const pickled& object) {
  if (object.is != kind::call) return std::nullopt;
  const std::vector<const pickled*>& given = object.arguments->items;
  const pickled* state = is_numpy(object, "_reconstruct") ? object.state : nullptr;
  if (object.function() == "jax._src.array._reconstruct_array" && given.size() == 4)
    state = given[2];
  if (state != nullptr && state->items.size() == 5) {
    const std::vector<const pickled*>& parts = state->items;
    return pickled_array{parts[2], parts[4], parts[1], parts[3]->text == "True"};
  }
  if (is_numpy(object, "_frombuffer") && (given.size() == 4 || given.size() == 5)) {
    const bool transposed =
        given.size() == 5 && given[3]->text == "K" && given[4]->is == kind::list;
    return pickled_array{
        given[1], given[0], given[2], given[3]->text == "F", transposed ? given[4] : nullptr, true};
  }
  if (is_numpy(object, "scalar") && given.size() == 2) return pickled_array{given[0], given[1]};
  return std::nullopt;
}

std::vector<entry> pickled_array::entries(const pickle& saved, allowance& room) const {
  const element_type* extension = extension_type(*type);
  const std::optional<python_literal> descr =
      extension != nullptr ? text_literal(fmt::format("|V{}", extension->bits / 8))
                           : descr_writer(room).write(*type);
  const std::optional<region> bytes = descr ? saved.bytes_of(*data, room) : std::nullopt;
  if (!bytes) return {};
  const std::string context = room.label() + ": damaged pickle";
  npy_header array = describe_npy_array(
      *descr, shape != nullptr ? lengths_in(*shape, context) : std::vector<std::uint64_t>(),
      fortran_order, context);
  if (array.data_size != bytes->size())
    throw error(context + ": an array's shape does not fit its data");
  const auto source = byte_source::of(*bytes);
  for (entry& e : array.entries) {
    if (extension != nullptr) e.type = extension, e.untagged_bytes = 0, e.compound.reset();
    e.source = source;
    e.read_as_stored = wraps_bytes;
    if (axes != nullptr && !transpose(e, lengths_in(*axes, context))) return {};
  }
  return std::move(array.entries);
}

const pickled* paddle_array_in(const pickled& object) {
  const pickled* array = nullptr;
  if (calls_builtin(object, "tuple") && object.arguments->items.size() == 1) {
    const std::vector<const pickled*>& pair = object.arguments->items[0]->items;
    if (pair.size() == 2 && pair[0]->is == kind::string) array = pair[1];
  } else if (calls_builtin(object, "eval") && object.arguments->items.size() == 2) {
    const std::vector<const pickled*>& given = object.arguments->items;
    if (given[0]->text == "data" && given[1]->items.size() == 2) array = given[1]->find("data");
  }
  return array != nullptr && pickled_array::in(*array) ? array : nullptr;
}

}  // namespace sumscope::io
