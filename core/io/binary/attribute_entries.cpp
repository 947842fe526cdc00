#include "io/binary/attribute_entries.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sumscope::io {
namespace {

/// An owner's name may hold `@` too, so the last one must be the one that parts the two.
std::string attribute_path(std::string_view owner, std::string_view name) {
  std::string path = std::string(owner) + '@';
  for (const char c : name) path += c == '@' ? "%40" : c == '%' ? "%25" : std::string(1, c);
  return path;
}

/// The text of an attribute with one number or one string, or with none.
std::string text_of_single(const attribute& a, std::uint64_t count) {
  std::string text(a.shape.size(), '[');
  if (count != 0 && a.holds == attribute::form::string) spell_string(text, a.bytes);
  if (count != 0 && a.holds == attribute::form::numbers) {
    spell_number(text, a.type, a.bytes, a.big_endian);
  }
  text.append(a.shape.size(), ']');
  return a.holds == attribute::form::numbers ? fmt::format("{} ({})", text, a.type) : text;
}

}  // namespace

const attribute* find_attribute(const std::vector<attribute>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &attribute::name);
  return found == all.end() ? nullptr : &*found;
}

std::string_view string_attribute(const std::vector<attribute>& all, std::string_view name) {
  const attribute* found = find_attribute(all, name);
  if (found == nullptr || found->holds != attribute::form::string) return {};
  return std::string_view(found->bytes).substr(0, found->bytes.find('\0'));
}

std::uint64_t element_size(const entry& e) {
  return e.type != nullptr ? e.type->bytes_of(1) : e.compound->part->bytes_of(e.compound->parts);
}

bool set_named_type(entry& e, std::string_view name) {
  e.type = find_element_type(name);
  if (e.type == nullptr) e.compound = find_compound_type(name);
  return e.type != nullptr || e.compound;
}

void add_attribute(catalogue& found, allowance& room, std::string_view owner, attribute a,
                   const std::shared_ptr<byte_source>& file, bool as_array) {
  room.spend(a.bytes.size());
  entry e = not_understood(attribute_path(owner, a.name), "an attribute of an unusual type", file);
  e.auxiliary = true;
  if (!a.labels.empty()) add_fact(found, room, e.name, "type", a.labels);
  const std::uint64_t count = checked_count(a.shape, 1, found.label);
  switch (a.holds) {
    case attribute::form::spelled: return add_fact(found, room, e.name, "", std::move(a.bytes));
    case attribute::form::string:
      if (!as_array) return add_fact(found, room, e.name, "", text_of_single(a, count));
      a.bytes.erase(a.bytes.find_last_not_of('\0') + 1);
      e.type = &element_type_of(stored_type::u8);
      e.shape = {a.bytes.size()};
      break;
    case attribute::form::numbers: {
      entry typed = e;
      if (!set_named_type(typed, a.type)) return found.add(std::move(e), room);
      const std::uint64_t size = element_size(typed);
      if (size == 0 || checked_count(a.shape, size, found.label) * size != a.bytes.size()) {
        return found.add(std::move(e), room);
      }
      if (count <= 1 && !as_array)
        return add_fact(found, room, e.name, "", text_of_single(a, count));
      e = std::move(typed);
      e.big_endian = a.big_endian;
      e.shape = a.shape;
      break;
    }
    case attribute::form::odd_array: break;
    default: return found.add(std::move(e), room);
  }
  e.source = byte_source::of(region::holding(std::move(a.bytes)));
  found.add(std::move(e), room);
}

void add_fact(catalogue& found, allowance& room, std::string_view owner, std::string_view what,
              std::string text) {
  std::string name(owner.empty() ? "/" : owner);
  if (!what.empty()) name += fmt::format(" ({})", what);
  room.spend(sizeof(plain_value) + name.size() + text.size());
  found.values.push_back({std::move(name), std::move(text)});
}

}  // namespace sumscope::io
