// What sumscope and its helper, sumscope-arrow, say to each other.
#pragma once

#include <vector>

#include "io/helper/messages.hpp"

namespace sumscope::io {

/// Raise it with any change to this file: the helper may be left from another installation.
inline constexpr std::uint64_t arrow_protocol = 1;

enum class arrow_word : std::uint8_t {
  // To the helper.
  open,  ///< offset, size; comes with the file. Gets `ready` and `listed`
  read,  ///< cursors that are done with, a cursor, and its column and `arrow_part`. Gets `piece`
  // From the helper. A failure can take the place of any other but `ready`.
  ready,   ///< protocol
  listed,  ///< an `arrow_listing`
  piece,   ///< the cursor's next bytes, or none at its end
  failed,  ///< a message
};

/// As the `source`, `nulls` and `cells` of an `entry`.
enum class arrow_part : std::uint8_t { values, nulls, cells };

using arrow_metadata = std::vector<std::pair<std::string, std::string>>;

struct arrow_column {
  std::string name;
  std::string type;      ///< of its numbers, as --dtype spells it, or empty
  std::string contents;  ///< what it holds instead: "strings", "lists of f32"
  bool has_cells = false;
  bool only_words = false;  ///< as for an `entry`
  bool may_have_nulls = true;
  std::vector<std::uint64_t> row_shape;
  arrow_metadata metadata;
};

struct arrow_listing {
  std::uint64_t rows = 0;
  std::vector<arrow_column> columns;
  arrow_metadata metadata;
};

template <class Each>
void with_fields(arrow_column& x, Each each) {
  each(x.name, x.type, x.contents, x.has_cells, x.only_words, x.may_have_nulls, x.row_shape,
       x.metadata);
}

template <class Each>
void with_fields(arrow_listing& x, Each each) {
  each(x.rows, x.columns, x.metadata);
}

}  // namespace sumscope::io
