#include "io/binary/netcdf.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "io/binary/attribute_entries.hpp"

namespace sumscope::io {

void drop_unit_shape(attribute& a) {
  if (a.holds == attribute::form::string || a.shape == std::vector<std::uint64_t>{1}) {
    a.shape.clear();
  }
}

void netcdf_variables::add(catalogue& found, allowance& room, entry stored,
                           std::vector<attribute> attributes, const netcdf_role& role,
                           const std::shared_ptr<byte_source>& file) {
  const std::string name = stored.name;
  if (role.is_coordinate) coordinates_.insert(name);
  // Each of these lists other variables, by paths from this one's group.
  for (const char* key : {"coordinates", "bounds", "climatology", "grid_mapping"}) {
    for (std::string_view word : split(string_attribute(attributes, key), ' ')) {
      if (word.ends_with(':')) word.remove_suffix(1);
      room.spend(64 + name.size() + word.size());
      const auto path = std::filesystem::path(name).replace_filename(word).lexically_normal();
      if (path.relative_path() != name) coordinates_.insert(path.relative_path().string());
    }
  }
  const bool has_numbers = stored.type != nullptr;
  if (has_numbers) {
    room.spend(sizeof stored + name.size());
    stored.meaning = std::make_shared<entry>(decoded_variable(stored, attributes, found.label));
  }
  found.add(std::move(stored), room);
  if (!role.dimensions.empty()) {
    std::string text;
    for (const std::string& dimension : role.dimensions) {
      if (!text.empty()) text += ", ";
      spell_string(text, dimension);
    }
    add_fact(found, room, name, "dimensions", std::move(text));
  }
  for (attribute& a : attributes) {
    drop_unit_shape(a);
    // As an array it counts in a digest, which would else be the same for different numbers.
    const bool decodes = has_numbers && is_decoding_attribute(a);
    add_attribute(found, room, name, std::move(a), file, decodes);
  }
}

void netcdf_variables::leave_out_coordinates(catalogue& found) const {
  const auto is_data = [&](const entry& e) {
    return e.is_numeric() && !e.auxiliary && !coordinates_.contains(e.name);
  };
  if (std::ranges::none_of(found.entries, is_data)) return;
  for (entry& e : found.entries) e.auxiliary |= coordinates_.contains(e.name);
}

}  // namespace sumscope::io
