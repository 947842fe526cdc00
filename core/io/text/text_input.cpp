#include "io/text_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <utility>

#include "base/array_buffer.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/select.hpp"
#include "io/text/column.hpp"
#include "io/text/readers.hpp"

namespace sumscope::io::text {
namespace {

/// The first few items, and how many more there are.
std::string some_of(std::vector<std::string> items) {
  constexpr std::size_t shown = 6;
  if (items.size() > shown + 1) {
    const std::size_t more = items.size() - shown;
    items.resize(shown);
    items.push_back(fmt::format("{} more", more));
  }
  return join_words(items, "and");
}

class text_input final : public input {
 public:
  text_input(byte_reader read, std::optional<std::uint64_t> size, const request& wanted,
             progress& monitor)
      : chosen_(options_of(wanted)),
        log_(wanted.path),
        in_(std::move(read), size, log_, monitor),
        plan_(detect_layout(in_, wanted.skip, chosen_, log_)) {
    select(wanted.select);
  }

  void load_each(const std::function<void(array)>& use) override {
    // Blocks are freed as they are copied, so the peak stays near the size of the values.
    constexpr std::size_t block_bytes = std::size_t{4} << 20;
    std::vector<std::vector<std::vector<std::byte>>> blocks(picks_.size());
    std::vector<std::optional<description>> found = stream([&](std::size_t index, values chunk) {
      auto& list = blocks[index];
      if (list.empty()) list.emplace_back();
      if (list.back().size() >= block_bytes) list.emplace_back().reserve(block_bytes);
      const auto* first = static_cast<const std::byte*>(chunk.data);
      list.back().insert(list.back().end(), first, first + chunk.bytes());
    });
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!found[i]) continue;
      const auto buffer = std::make_shared<array_buffer>(chosen_.type, found[i]->count);
      auto* to = static_cast<std::byte*>(buffer->data());
      for (std::vector<std::byte>& block : blocks[i]) {
        to = std::copy(block.begin(), block.end(), to);
        block = std::vector<std::byte>();
      }
      use({std::move(*found[i]), buffer->view(), buffer});
    }
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    if (std::exchange(used_, true)) throw std::logic_error("text can be read only once");
    // All the chunks together stay within 8 MiB, up to 131,072 columns.
    const std::size_t chunk_values =
        std::clamp<std::size_t>((std::size_t{1} << 20) / picks_.size(), 8, 8192);
    const destination to{chosen_, plan_, sink, log_, chunk_values};
    std::deque<column> columns;
    std::vector<column*> by_position(plan_.columns.size());
    for (const pick& p : picks_) {
      by_position[p.position] =
          &columns.emplace_back(plan_.columns[p.position], columns.size(), p.required, to);
    }

    std::vector<std::uint64_t> shape;
    if (plan_.form == arrangement::table) {
      read_table(in_, plan_, by_position, chosen_, log_);
    } else if (plan_.form == arrangement::list) {
      shape = read_list(in_, plan_, columns[0], log_);
    } else if (plan_.form != arrangement::nothing) {
      read_row(in_, plan_, columns[0], log_);
    }

    std::vector<std::optional<description>> found;
    found.reserve(columns.size());
    for (column& c : columns) found.push_back(c.finish());
    if (shape.size() > 1) found[0]->shape = shape;
    conclude(found);
    return found;
  }

  std::vector<std::string> notes() const override { return log_.notes(); }

 private:
  struct pick {
    std::size_t position;
    bool required;  ///< asked for by its name or number, and not by a wildcard
  };

  void select(const std::vector<std::string>& patterns) {
    std::vector<std::string> names;
    names.reserve(plan_.columns.size());
    for (const column_plan& c : plan_.columns) names.push_back(c.name);
    std::vector<bool> taken(names.size());
    const auto take = [&](std::size_t position, bool required) {
      if (taken[position]) return;
      taken[position] = true;
      const column_plan& c = plan_.columns[position];
      if (c.holds != role::other) {
        picks_.push_back({position, required});
      } else if (required) {
        fail_not_numeric(position);
      } else {
        left_out_.push_back(position);
      }
    };
    for (std::size_t k = 0; patterns.empty() && k < names.size(); ++k) take(k, false);
    for (const std::string& pattern : patterns) {
      const bool is_name = std::ranges::find(names, pattern) != names.end();
      const std::uint64_t number =
          std::ranges::all_of(pattern, is_digit) ? parse_count(pattern).value_or(0) : 0;
      if (!is_name && number >= 1 && number <= names.size()) {
        take(number - 1, true);
        continue;
      }
      for (const std::size_t k : select_names(names, {pattern}, "column", log_.path())) {
        take(k, is_name);
      }
    }
    if (picks_.empty()) fail_without_numbers();
  }

  [[noreturn]] void fail_not_numeric(std::size_t position) const {
    const column_plan& c = plan_.columns[position];
    log_.fail({c.example_line, position + 1},
              fmt::format("{} holds text such as {}, not numbers; choose another column with "
                          "--select, or check --delimiter and --decimal",
                          excerpt(c.name), excerpt(c.example)));
  }

  [[noreturn]] void fail_without_numbers() const {
    const auto example = std::ranges::max_element(left_out_, {}, [&](std::size_t position) {
      return has_digit(plan_.columns[position].example);
    });
    if (example == left_out_.end() || plan_.columns[*example].example_line == 0) {
      const std::string message =
          "there are no numbers to read; check --select, --header and --skip";
      // What was passed over on the way is the likely cause.
      const std::vector<std::string> skipped = log_.notes();
      log_.fail(skipped.empty() ? message : message + ". " + skipped.back());
    }
    const column_plan& c = plan_.columns[*example];
    log_.fail({c.example_line, *example + 1},
              fmt::format("there are no numbers to read, only text such as {}; check --delimiter, "
                          "--decimal and --skip",
                          excerpt(c.example)));
  }

  void conclude(const std::vector<std::optional<description>>& found) {
    std::vector<std::string> missing;
    std::uint64_t skipped = 0;
    bool numbers = false;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!found[i]) {
        left_out_.push_back(picks_[i].position);
        continue;
      }
      numbers = numbers || found[i]->count != 0;
      skipped += found[i]->skipped;
      if (found[i]->skipped == 0) continue;
      missing.push_back(fmt::format("{} in {}", found[i]->skipped, excerpt(found[i]->name)));
    }
    const bool empty =
        plan_.form == arrangement::nothing || (plan_.form == arrangement::list && skipped == 0);
    if (!numbers && !empty) fail_without_numbers();

    std::ranges::sort(left_out_);
    std::vector<std::string> names;
    for (const std::size_t k : left_out_) {
      const column_plan& c = plan_.columns[k];
      // Separators at the ends of the lines make columns that nobody meant.
      const bool edge = k >= plan_.least_cells || (k == 0 && plan_.delimiter == '|');
      if (c.holds == role::unknown && edge && plan_.named) continue;
      names.push_back(c.example.empty()
                          ? excerpt(c.name)
                          : fmt::format("{} (such as {})", excerpt(c.name), excerpt(c.example)));
    }
    if (!names.empty()) {
      log_.note(fmt::format("Left out {} as not numeric: {}", counted(names.size(), "column"),
                            some_of(names)));
    }
    if (skipped != 0) {
      log_.note(fmt::format("Skipped {}{}", counted(skipped, "missing cell"),
                            plan_.columns.size() == 1 ? "" : ": " + some_of(missing)));
    }
  }

  options chosen_;
  journal log_;
  source in_;
  layout plan_;
  std::vector<pick> picks_;
  std::vector<std::size_t> left_out_;
  bool used_ = false;
};

}  // namespace
}  // namespace sumscope::io::text

namespace sumscope::io {

std::unique_ptr<input> open_text(byte_reader read, std::optional<std::uint64_t> size,
                                 const request& wanted, progress& monitor) {
  return std::make_unique<text::text_input>(std::move(read), size, wanted, monitor);
}

}  // namespace sumscope::io
