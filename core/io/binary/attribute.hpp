// An attribute of an HDF5 or netCDF object, and the text by which two are compared.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sumscope::io {

struct attribute {
  enum class form : std::uint8_t {
    numbers,     ///< `bytes` are elements of `type`
    string,      ///< `bytes` are one string
    spelled,     ///< `bytes` are a text for anything else that is not an array of numbers
    odd_array,   ///< the same for an array that has numbers in it, such as one of records
    unreadable,  ///< of a type that is not understood
  };

  std::string name;
  form holds = form::unreadable;
  std::string type;  ///< as `find_element_type` or `find_compound_type` takes it
  bool big_endian = false;
  std::vector<std::uint64_t> shape;
  std::string bytes;
  std::string labels;                ///< what an enumeration calls its numbers
  std::vector<std::string> targets;  ///< the paths that its references lead to
};

/// Each of these appends a text that is equal only if the values are. `type` is the name of an
/// element type; the bytes of any other come out in hexadecimal.
void spell_number(std::string& out, std::string_view type, std::string_view bytes, bool big_endian);
/// Without the zeros that pad it.
void spell_string(std::string& out, std::string_view bytes);

}  // namespace sumscope::io
