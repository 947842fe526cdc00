#include "io/binary/netcdf4.hpp"

#include <algorithm>

#include "io/binary/attribute_entries.hpp"

namespace sumscope::io {
namespace {

/// Such a dimension is stored as a dataset that was never written.
bool is_bare_dimension(const hdf5_object& object) {
  return string_attribute(object.attributes, "NAME")
      .starts_with("This is a netCDF dimension but not a netCDF variable");
}

}  // namespace

bool has_netcdf_mark(const hdf5_object& object) {
  const auto has = [&](const char* name) { return find_attribute(object.attributes, name); };
  const std::string_view conventions = string_attribute(object.attributes, "Conventions");
  return has("_NCProperties") || has("_Netcdf4Dimid") || has("_nc3_strict") ||
         is_bare_dimension(object) ||
         (object.path.empty() && conventions.find("CF-") != std::string_view::npos);
}

netcdf_role take_bookkeeping(hdf5_object& object, bool is_netcdf) {
  const auto drop = [&](std::string_view name) {
    std::erase_if(object.attributes, [&](const attribute& a) { return a.name == name; });
  };
  const bool is_scale = string_attribute(object.attributes, "CLASS") == "DIMENSION_SCALE";
  // It lists, in the order of their making, the datasets whose DIMENSION_LIST names this one.
  if (is_scale) drop("REFERENCE_LIST");
  netcdf_role role;
  if (!is_netcdf) return role;

  if (is_bare_dimension(object) && object.shape.size() == 1) {
    object.kept = hdf5_object::storage::none;
    object.facts.emplace_back("dimension",
                              object.grows ? "unlimited" : std::to_string(object.shape[0]));
  }
  const attribute* list = find_attribute(object.attributes, "DIMENSION_LIST");
  if (list != nullptr && list->targets.size() == object.shape.size()) {
    role.dimensions = list->targets;
    drop("DIMENSION_LIST");
  }
  if (is_scale) {
    role.is_coordinate = object.shape.size() == 1;
    if (role.is_coordinate) role.dimensions = {object.path};
    drop("CLASS");
    drop("NAME");
  }
  // The dimensions again, by numbers that depend on the order of their making.
  if (role.dimensions.size() == object.shape.size()) drop("_Netcdf4Coordinates");
  for (const char* name : {"_NCProperties", "_Netcdf4Dimid", "_nc3_strict"}) drop(name);
  for (attribute& a : object.attributes) drop_unit_shape(a);

  // A variable that has a dimension's name without being its coordinate.
  constexpr std::string_view prefix = "_nc4_non_coord_";
  const std::size_t name_at = object.path.rfind('/') + 1;
  if (object.path.compare(name_at, prefix.size(), prefix) == 0) {
    object.path.erase(name_at, prefix.size());
  }
  return role;
}

}  // namespace sumscope::io
