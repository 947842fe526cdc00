// What a binary format's reader finds out: where each array is and how it is laid out. Selecting,
// reordering, widening and streaming are the same for every format, and are done from this.
#pragma once

#include <variant>

#include "io/element_type.hpp"
#include "io/file.hpp"
#include "io/limits.hpp"

namespace sumscope::io {

/// The CRC-32 of a zip member that is not compressed, part of the way through it.
struct running_crc {
  std::string label;
  std::uint32_t expected = 0;
  std::uint32_t value = 0;

  void add(std::string_view bytes);
  /// Throws `error` for a mismatch.
  void finish() const;
};

/// Bytes that hold one array or more. At least one of `mapped` and `open` is set.
struct byte_source {
  std::optional<std::uint64_t> size;  ///< unknown only for cells, and raw data from a pipe
  std::optional<region> mapped = {};
  /// Reads from the start. Reading on to the end checks what the format lets one check, so where
  /// this is set `mapped` is not trusted until that has been done.
  std::function<byte_reader()> open = {};
  /// Nothing but reading it shows that `size` is true, so that much must not be allocated first.
  bool is_pipe = false;
  /// With this, `mapped` can be checked as it is used, which saves `open`'s copy.
  std::optional<running_crc> crc = {};

  static std::shared_ptr<byte_source> of(const region& bytes) {
    return std::make_shared<byte_source>(byte_source{bytes.size(), bytes});
  }
  static std::shared_ptr<byte_source> of_pipe(byte_reader read, std::optional<std::uint64_t> size) {
    const auto open = [read = std::move(read)] { return read; };
    return std::make_shared<byte_source>(byte_source{size, std::nullopt, open, true});
  }
};

/// A type that cannot be summed but can be compared, as a row of plain elements: a complex number
/// is two floats, and a string is its characters.
struct compound_type {
  std::string name;  ///< `c64`, `str12`
  const element_type* part = nullptr;
  std::uint64_t parts = 1;
  bool numeric = false;  ///< whether the distance between two parts means anything
};

/// The compound type that a NumPy type code such as `c8` or `U12` stands for, or that sumscope,
/// NumPy or PyTorch names: `c64`, `complex64`, `str12`.
std::optional<compound_type> compound_of_code(char letter, std::uint64_t size,
                                              std::string_view unit = {});
std::optional<compound_type> find_compound_type(std::string_view name);

/// One array. The reader has checked that all of it lies inside its source.
///
/// An entry with neither `type` nor `compound` was not understood. It is compared as the bytes of
/// its `source`, and with no source it cannot be compared at all.
struct entry {
  std::string name;
  /// Null if the array cannot be summed, or if it is untagged.
  const element_type* type = nullptr;
  /// The size of an element whose type the file does not state, or else 0.
  std::uint64_t untagged_bytes = 0;
  /// What it holds instead of numbers that can be summed: "complex numbers", "strings".
  std::string contents;
  std::optional<compound_type> compound;
  /// Whether `name` only stands in for one, as the stem of a file with a single array does.
  bool unnamed = false;
  bool big_endian = false;
  /// Whether the format's usual reader hands out the elements as they are stored, in that byte
  /// order and with those strides.
  bool read_as_stored = false;
  /// Whether each stored element has the wrong sign. Only for the four types that are summed.
  bool negated = false;
  std::vector<std::uint64_t> shape;
  /// In bytes, one for each dimension; empty means packed in C order. A negative one wraps around.
  std::vector<std::uint64_t> strides;
  std::shared_ptr<byte_source> source;
  std::uint64_t offset = 0;  ///< of the first element in the source
  /// Its share of `limits::expanded_size`, in a file whose arrays together pass that.
  double expansion = 0;
  /// Stored values that stand for no value, spelled as for --missing.
  std::vector<std::string> missing;
  /// Where a table can have nulls: a byte for each element, which is 1 at a null. The element is
  /// then 0. This and `cells` are read through `open`.
  std::shared_ptr<byte_source> nulls;
  /// For a table's column of strings, dates or the like, in place of `source`: each row as text, in
  /// the form of io/stored_cells.hpp.
  std::shared_ptr<byte_source> cells;
  bool only_words = false;  ///< whether those cells are strings or times, and so hold no numbers
  /// Where the stored elements only encode the user's numbers, those numbers, or an entry that says
  /// why they cannot be had. Sums take this; comparisons and digests take what is stored.
  std::shared_ptr<const entry> meaning;
  /// Whether it only helps to store another array, as a scale or a list of indices does. It is
  /// compared, but summed only if it is asked for by name.
  bool auxiliary = false;
  /// Whether it stands for what auxiliary entries hold together, and so is for sums alone.
  bool derived = false;
  bool describing = false;  ///< as for a `plain_value`

  bool is_numeric() const { return type != nullptr || untagged_bytes != 0; }
};

/// In Parquet and Arrow files, pandas calls an index with no name `__index_level_0__` and so on.
inline constexpr const char* unnamed_index = "__index_level_";

std::uint64_t count_of(const entry& e);

/// Whether its axes lie in another order than C's, as in a Fortran-order or transposed array.
bool is_transposed(const entry& e);

/// `contents` says what it is, as far as that is known. `bytes` is null if they lie in another
/// file.
entry not_understood(std::string name, std::string contents, std::shared_ptr<byte_source> bytes);

/// What a checkpoint holds besides arrays: a number, a string, or a list of those.
struct plain_value {
  std::string name;
  std::string text;  ///< equal only if the values are
  /// Whether it describes the objects that hold the data, as a class's name or a layer's setting
  /// does. A state dict has no such values, and is compared without them.
  bool describing = false;
  bool may_hold_arrays = false;  ///< in a form that was not understood
};

/// A reader accounts for every byte of its file: as an entry, as a value, or as known to carry no
/// data (padding, time stamps, save ids). What it does not understand is an entry with no type.
struct catalogue {
  std::string label;  ///< the file, for messages; safe to print
  std::vector<entry> entries = {};
  /// Shared, since a pipe's reader may add to them later.
  std::shared_ptr<std::vector<std::string>> notes = std::make_shared<std::vector<std::string>>();
  std::vector<plain_value> values = {};
  /// The paths of the other files that this accounts for, such as an index's shards.
  std::vector<std::string> shards = {};
  bool is_table = false;  ///< whether the entries are columns, with their rows along the first axis

  /// For the formats in which a few bytes can describe many arrays.
  void add(entry e, allowance& room);
  /// Takes over all of `part`, passing each name through `rename`.
  void absorb(catalogue part, const std::function<void(std::string&)>& rename = {});
};

/// The product of `shape`. Throws `error` if so many elements of `element_bytes` could not exist.
std::uint64_t checked_count(const std::vector<std::uint64_t>& shape, std::uint64_t element_bytes,
                            std::string_view label);

/// Applies `limits::expanded_size`. An array that passes it alone only becomes one that cannot be
/// read, so that the others still can.
void limit_expansion(catalogue& found, std::uint64_t file_size);

/// Throws `error` if the selected entries, whose `expansion` adds up to `total`, pass it together.
void check_expansion(double total, std::string_view label);

/// Keeps the selected entries that can be summed. Naming one that cannot is an error; sweeping it
/// up with a wildcard, or with no --select, gets a note.
void keep_selected(catalogue& found, const std::vector<std::string>& patterns);

/// The arrays of `found` that `wanted` selects. Only types that may round are given
/// `wanted.convert` here, so that they round once; the others are left to `convert_input`.
std::unique_ptr<input> open_catalogue(catalogue found, const request& wanted, progress& monitor);

/// Applies --dtype, which is for the entries that leave their type open. If there are none, it must
/// agree with all. Without it, an untagged entry is an error unless `may_stay_open`.
void settle_types(catalogue& found, const element_type* declared, bool may_stay_open);

/// A binary file's catalogue, or else the columns of text or the values of a generator.
std::variant<catalogue, std::unique_ptr<input>> open_any(request wanted, progress& monitor);
/// The same for a file that is already open. `wanted.path` is its path.
std::variant<catalogue, std::unique_ptr<input>> open_any(const file& source, const request& wanted,
                                                         progress& monitor);

// The formats. `monitor` must outlive the result.

catalogue read_hdf5(const region& bytes, const std::string& label, progress& monitor);
catalogue read_arrow(const region& bytes, const std::string& label, progress& monitor);
catalogue read_classic_netcdf(const region& bytes, const std::string& label, progress& monitor);
catalogue read_keras_index(const file& source, const request& wanted, progress& monitor);
catalogue read_safetensors(const file& source, progress& monitor);
catalogue read_safetensors_index(const file& source, const request& wanted, progress& monitor);
catalogue read_distributed_checkpoint(const file& source, const request& wanted, progress& monitor);
catalogue read_raw(const file& source, const request& wanted);

/// The file that stands for a model's folder, by the list in docs/input.md.
std::string model_file_in(const std::string& folder);

}  // namespace sumscope::io
