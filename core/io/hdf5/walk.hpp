// Every link of a file, depth first and in order of name.
#pragma once

#include <functional>

#include "io/binary/hdf5_messages.hpp"
#include "io/hdf5/value_type.hpp"

namespace sumscope::io::hdf5 {

/// Describes the root, and then what each link leads to. No link to another file is followed.
void list_objects(hid_t file, path_map& paths, const std::function<void(const hdf5_object&)>& use);

path_map paths_in(hid_t file);

haddr_t address_of(hid_t group, const char* name);

}  // namespace sumscope::io::hdf5
