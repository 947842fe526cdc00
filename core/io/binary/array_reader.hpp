#pragma once

#include "io/binary/piece_reader.hpp"
#include "io/intake.hpp"

namespace sumscope::io {

/// Fetches the values of a catalogue's entries, whose types must be settled.
class array_reader {
 public:
  /// `found` and `monitor` must outlive this.
  array_reader(const catalogue& found, request wanted, progress& monitor);

  /// Starts a pass over the entries.
  void restart();

  /// In place if the bytes are mapped and already what a kernel takes, and otherwise a copy.
  array load(entry e);
  description stream(const entry& e, const std::function<void(values)>& sink);

  const std::vector<std::string>& notes() const { return notes_; }

 private:
  /// Receives consecutive elements in their stored type and native byte order, perhaps unaligned.
  /// `nulls` is as for `intake::write`.
  using piece_sink = std::function<void(const char* bytes, std::size_t count, const char* nulls)>;

  intake intake_for(const entry& e) const;
  /// Returns the number of elements.
  std::uint64_t each_piece(const entry& e, const piece_sink& use);
  void advance(std::uint64_t count);

  const catalogue& found_;
  request wanted_;
  progress& monitor_;
  std::vector<std::string> notes_;
  double total_ = 0;
  double done_ = 0;
  source_cache sources_;
};

}  // namespace sumscope::io
