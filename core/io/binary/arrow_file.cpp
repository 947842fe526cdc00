#include "io/binary/arrow_file.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/text.hpp"
#include "io/binary/element_stream.hpp"
#include "io/detect.hpp"

namespace sumscope::io {

class arrow_file::cursor {
 public:
  cursor(std::shared_ptr<arrow_file> from, std::size_t column, arrow_part part)
      : file_(std::move(from)), column_(column), part_(part) {
    const std::lock_guard lock(file_->turn_);
    number_ = file_->cursors_++;
  }
  cursor(const cursor&) = delete;
  cursor& operator=(const cursor&) = delete;
  ~cursor() {
    const std::lock_guard lock(file_->turn_);
    file_->finished_.push_back(number_);
  }

  std::string_view next() {
    arrow_file& f = *file_;
    const std::lock_guard lock(f.turn_);
    if (!std::exchange(f.in_step_, false)) throw error(f.label_ + ": reading it was interrupted");
    std::string request;
    write_message(request, arrow_word::read, std::exchange(f.finished_, {}), number_, column_,
                  part_);
    f.helper_->send(request, f.monitor_);
    piece_ = f.answer<std::string>(arrow_word::piece);
    f.in_step_ = true;
    return piece_;
  }

 private:
  std::shared_ptr<arrow_file> file_;
  std::size_t column_;
  arrow_part part_;
  std::uint64_t number_;
  std::string piece_;
};

template <class Field>
Field arrow_file::answer(arrow_word expected) {
  try {
    std::string_view message = helper_->receive(monitor_).value_or("");
    const auto word = read_field<arrow_word>(message);
    if (word == expected) return read_field<Field>(message);
    throw error(fmt::format("{}: cannot read it as Parquet or Arrow: {}", label_,
                            printable(read_field<std::string>(message))));
  } catch (const garbled_message&) {
    throw error(label_ + ": the Arrow library crashed on it; it may be damaged, or memory ran out");
  }
}

arrow_file::arrow_file(const region& bytes, std::string label, progress& monitor)
    : label_(std::move(label)), monitor_(monitor) {
  constexpr std::string_view program = "sumscope-arrow";
  if (bytes.size() == 0) throw error(label_ + ": the file is empty");
  if (access(helper_path(program).c_str(), F_OK) != 0) {
    throw unread_format(label_ +
                        ": this sumscope was built without Apache Arrow, which Parquet and Arrow "
                        "files need; run scripts/arrow.sh in its source and build again "
                        "(docs/install.md has other ways), or export the table as CSV");
  }
  helper_.emplace(program, "");
  const region::place_in_file place = shareable(bytes, label_);
  std::string request;
  write_message(request, arrow_word::open, place.offset, bytes.size());
  helper_->send(request, monitor_, std::array{place.source->get()});
  std::string ready;
  write_message(ready, arrow_word::ready, arrow_protocol);
  if (helper_->receive(monitor_) != std::string_view(ready).substr(sizeof(std::uint64_t))) {
    throw error(fmt::format(
        "{}: {} did not start, or is of another version; if the Arrow library that it was built "
        "with has been removed or upgraded, build it again",
        label_, printable(helper_path(program))));
  }
  listing_ = answer<arrow_listing>(arrow_word::listed);
}

byte_reader arrow_file::read(std::size_t column, arrow_part part) {
  return read_pieces([pieces = std::make_shared<cursor>(shared_from_this(), column, part)] {
    return pieces->next();
  });
}

}  // namespace sumscope::io
