// Where the attributes of HDF5 and netCDF go in a catalogue.
#pragma once

#include "io/binary/attribute.hpp"
#include "io/binary/catalogue.hpp"

namespace sumscope::io {

const attribute* find_attribute(const std::vector<attribute>& all, std::string_view name);
/// Empty unless there is a string of that name.
std::string_view string_attribute(const std::vector<attribute>& all, std::string_view name);

/// Sets `type` or `compound`. False if neither has this name.
bool set_named_type(entry& e, std::string_view name);

/// Of an entry that has a `type` or a `compound`.
std::uint64_t element_size(const entry& e);

/// Adds it under the name `OWNER@NAME`. It is an auxiliary array if it has more than one number,
/// or if `as_array` asks for that and it has a number or a string; otherwise it is a value. `file`
/// stands for one that is not understood.
void add_attribute(catalogue& found, allowance& room, std::string_view owner, attribute a,
                   const std::shared_ptr<byte_source>& file, bool as_array = false);

/// Adds a value under the name `OWNER (WHAT)`, or `OWNER` if `what` is empty.
void add_fact(catalogue& found, allowance& room, std::string_view owner, std::string_view what,
              std::string text);

}  // namespace sumscope::io
