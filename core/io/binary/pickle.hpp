// A pickle as data. Nothing is imported or called: a call is only recorded, with its arguments.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.hpp"
#include "io/file.hpp"
#include "io/limits.hpp"

namespace sumscope::io {

struct pickled {
  enum class kind : std::uint8_t {
    word,     ///< None, True, False or a very large integer, spelled in `text`
    integer,  ///< in `number`
    real,     ///< with its bits in `number`
    string,
    bytes,
    list,  ///< or a tuple
    set,
    dict,
    global,      ///< `text` is `module.name`
    call,        ///< of `callee` with `arguments`; also an object of the class `callee`
    persistent,  ///< something stored outside the pickle, which `arguments` identifies
  };

  kind is = kind::word;
  bool holds_pairs = false;  ///< whether `items` are keys and values in turn
  bool escaped = false;      ///< whether `text` has the escapes of protocol 0
  std::int64_t number = 0;
  std::string_view text = {};
  std::vector<const pickled*> items = {};
  const pickled* callee = nullptr;
  const pickled* arguments = nullptr;
  const pickled* state = nullptr;  ///< what __setstate__ would be given

  /// The value under a string key, or null.
  const pickled* find(std::string_view key) const;
  /// The name of the global that this calls, or else empty.
  std::string_view function() const {
    return is == kind::call && callee->is == kind::global ? callee->text : "";
  }
};

/// The objects of one pickle, which may refer to each other in cycles.
class pickle {
 public:
  /// Takes one pickle, of any protocol up to 5, off the front of `rest`. Throws `error`.
  pickle(region& rest, allowance& room, progress& monitor);
  pickle(const pickle&) = delete;
  pickle& operator=(const pickle&) = delete;

  const pickled& root() const { return *root_; }
  const std::deque<pickled>& objects() const { return objects_; }
  /// Those that are made for their effect, and are no part of the root.
  const std::vector<const pickled*>& discarded_calls() const { return discarded_; }

  /// As `bytes_in`, but in place where that can be. Takes a string too, as Python 2 wrote bytes.
  std::optional<region> bytes_of(const pickled& object, allowance& room) const;

 private:
  class machine;

  region input_;
  std::deque<pickled> objects_;
  std::vector<const pickled*> discarded_;
  std::deque<std::string> texts_;  // those that are not in the input as they stand
  const pickled* root_ = nullptr;
};

/// `name` of `module.name`.
inline std::string_view last_word(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}
inline bool is_count(const pickled& object) {
  return object.is == pickled::kind::integer && object.number >= 0;
}
bool calls_builtin(const pickled& object, std::string_view name);

/// A tuple or torch.Size of whole numbers. Throws `error`, starting with `context`.
std::vector<std::uint64_t> lengths_in(const pickled& list, std::string_view context);

bool is_bytes(const pickled& object);
/// The bytes of a bytes object or bytearray, however the protocol spells it.
std::optional<std::string> bytes_in(const pickled& object);

/// The text of a number, string, name or bytes, of a list or set of only those, or of a call with
/// only those for arguments. A set's items may be such lists, and are sorted, since their order
/// changes from run to run.
std::optional<std::string> plain_text(const pickled& object, allowance& room);

}  // namespace sumscope::io
