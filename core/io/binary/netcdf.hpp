// What netCDF's formats have in common: variables, and the attributes that say what they mean.
#pragma once

#include <set>

#include "io/binary/attribute.hpp"
#include "io/binary/catalogue.hpp"

namespace sumscope::io {

/// A variable's place among the dimensions.
struct netcdf_role {
  std::vector<std::string> dimensions;
  bool is_coordinate = false;  ///< named as its one dimension is
};

class netcdf_variables {
 public:
  /// Adds `stored` with its meaning, and its attributes. `file` is as for `add_attribute`.
  void add(catalogue& found, allowance& room, entry stored, std::vector<attribute> attributes,
           const netcdf_role& role, const std::shared_ptr<byte_source>& file);

  /// Makes the variables that only say where the data lies auxiliary, unless there is no other.
  void leave_out_coordinates(catalogue& found) const;

 private:
  std::set<std::string> coordinates_;
};

/// netCDF has no scalar attributes, and its formats write one number or string in several ways.
void drop_unit_shape(attribute& a);

/// Whether it changes what the stored numbers mean.
bool is_decoding_attribute(const attribute& a);

/// The numbers that `stored` stands for, or an entry that says why they cannot be had.
entry decoded_variable(const entry& stored, const std::vector<attribute>& attributes,
                       const std::string& label);

}  // namespace sumscope::io
