#include "io/text_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/array_buffer.hpp"
#include "base/text.hpp"
#include "io/select.hpp"
#include "io/text/totals.hpp"
#include "io/text_table.hpp"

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

class text_input final : public text_table {
 public:
  text_input(byte_reader read, std::optional<std::uint64_t> size, const request& wanted,
             progress& monitor, bool needs_numbers)
      : chosen_(options_of(wanted)),
        log_(wanted.path),
        in_(std::move(read), size, wanted.encoding, log_, monitor),
        plan_(detect_layout(in_, chosen_, log_)),
        needs_numbers_(needs_numbers || plan_.form != arrangement::table) {
    select(wanted.select);
    if (wanted.as_matrix) plan_matrix();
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
    const std::size_t arrays = is_matrix_ ? 1 : picks_.size();
    // All the chunks together stay within 8 MiB, up to 131,072 columns.
    const std::size_t chunk_values =
        std::clamp<std::size_t>((std::size_t{1} << 20) / std::max<std::size_t>(arrays, 1), 8, 8192);
    const destination to{chosen_, plan_, sink, log_, chunk_values};
    std::vector<output> outputs;
    std::vector<column> columns;
    outputs.reserve(arrays);
    columns.reserve(picks_.size());
    for (const pick& p : picks_) {
      if (outputs.size() < arrays) outputs.emplace_back(outputs.size(), to);
      columns.emplace_back(p.position, p.required || is_matrix_, outputs.back(), to);
    }

    std::vector<std::uint64_t> shape;
    if (plan_.form == arrangement::table) {
      blank_at_end_ = read_table(in_, columns, typed_, to);
    } else if (plan_.form != arrangement::nothing) {
      shape = read_vector(in_, columns[0], to);
    }

    // Columns of text have an empty entry too, which tells a comparison that there is more.
    std::vector<std::optional<description>> found(arrays + left_out_.size());
    for (std::size_t i = 0; i < arrays; ++i) {
      const std::size_t k = columns[i].position();
      if (columns[i].is_numeric()) {
        found[i] = outputs[i].finish(is_matrix_ ? "values" : plan_.columns[k].name);
      } else {
        left_out_.push_back(k);
      }
    }
    if (is_matrix_) shape = {found[0]->count / columns.size(), columns.size()};
    if (shape.size() > 1) found[0]->shape = shape;
    conclude(found);
    return found;
  }

  std::vector<std::string> notes() const override { return log_.notes(); }

  std::vector<std::string> column_names() const override {
    return plan_.form == arrangement::table ? names_of(plan_) : std::vector<std::string>();
  }

  std::vector<std::size_t> columns_named(const std::string& name) const override {
    if (plan_.form != arrangement::table) return {};
    return find_columns(plan_, name).positions;
  }

  std::uint64_t blank_lines_at_end() const override { return blank_at_end_; }

  void send_cells(std::size_t position, cell_sink& to) override {
    typed_.push_back({position, &to});
  }

 private:
  struct pick {
    std::size_t position;
    bool required;  ///< asked for by its name or number, and not by a wildcard
  };

  void select(const std::vector<std::string>& patterns) {
    std::vector<bool> taken(plan_.columns.size());
    const auto take = [&](std::size_t position, bool required) {
      const column_plan& c = plan_.columns[position];
      if (taken[position] || (c.is_key && !required)) return;
      taken[position] = true;
      if (c.holds == role::row_names ? required : c.holds != role::text) {
        picks_.push_back({position, required});
      } else if (required) {
        fail_without_numbers({position});
      } else {
        left_out_.push_back(position);
      }
    };
    for (std::size_t k = 0; patterns.empty() && k < taken.size(); ++k) take(k, false);
    for (const std::string& pattern : patterns) {
      const named_columns found = find_columns(plan_, pattern);
      if (found.positions.empty()) fail_to_select(names_of(plan_), pattern, "column", log_.path());
      for (const std::size_t k : found.positions) take(k, found.exactly);
    }
    if (picks_.empty() && needs_numbers_) fail_without_numbers(left_out_);
  }

  /// Separators at the ends of the lines make columns that nobody meant, and so do Polars's boxes.
  bool is_margin(std::size_t k) const {
    return plan_.columns[k].holds == role::unknown &&
           (k >= plan_.min_cells || k < plan_.first_column ||
            (plan_.delimiter == blanks && plan_.named));
  }

  void plan_matrix() {
    std::erase_if(picks_, [&](const pick& p) { return !p.required && is_margin(p.position); });
    if (picks_.empty()) fail_without_numbers(left_out_);
    // A number that comes later in such a column must not be passed over.
    if (chosen_.select.empty()) {
      const std::size_t last =
          std::max(picks_.back().position, left_out_.empty() ? 0 : left_out_.back());
      plan_.columns.resize(std::max(plan_.min_cells, last + 1));
    }
    is_matrix_ = picks_.size() > 1;
    if (!is_matrix_ || !plan_.named) return;
    std::vector<std::string> names;
    for (const pick& p : picks_) {
      const std::string& name = plan_.columns[p.position].name;
      if (label_of(name) >= label::total && !p.required && chosen_.totals != "keep") {
        log_.fail(
            fmt::format("the column {} may add up the others; choose the matrix's columns "
                        "with --select, or pass --totals keep",
                        excerpt(name)));
      }
      names.push_back(excerpt(name));
    }
    log_.note("Read as one matrix, with the columns " + some_of(names));
  }

  [[noreturn]] void fail_without_numbers(const std::vector<std::size_t>& columns) const {
    for (const std::size_t k : columns) {
      const column_plan& c = plan_.columns[k];
      if (c.example_line == 0 || (!has_digit(c.example) && k != columns.back())) continue;
      log_.fail({c.example_line, k + 1},
                "there are no numbers in {}, only text such as {}; check --select, --delimiter, "
                "--decimal and --skip",
                excerpt(c.name), excerpt(c.example));
    }
    if (picks_.empty() && std::ranges::any_of(plan_.columns, &column_plan::is_key)) {
      log_.fail("there are no numbers to read besides the keys");
    }
    log_.fail(
        "there are no numbers to read; check --select, --header, --missing, --comment and --skip");
  }

  void conclude(const std::vector<std::optional<description>>& found) {
    std::vector<std::string> missing;
    std::uint64_t skipped = 0;
    bool numbers = false;
    for (const std::optional<description>& info : found) {
      if (!info) continue;
      numbers = numbers || info->count > (info->has_gaps ? info->skipped : 0);
      skipped += info->skipped;
      if (info->skipped == 0) continue;
      missing.push_back(fmt::format("{} in {}", info->skipped, excerpt(info->name)));
    }
    const bool empty =
        plan_.form == arrangement::nothing || (plan_.form == arrangement::list && skipped == 0);
    if (!numbers && !empty && needs_numbers_) fail_without_numbers(left_out_);

    std::ranges::sort(left_out_);
    std::vector<bool> sent(plan_.columns.size());
    for (const typed_column& c : typed_) sent[c.position] = true;
    std::vector<std::string> names;
    for (const std::size_t k : left_out_) {
      if (sent[k]) continue;
      const column_plan& c = plan_.columns[k];
      if (c.holds == role::row_names) {
        log_.note("Left out the first column as row names, since the header has no name for it");
      }
      if (c.holds == role::row_names || is_margin(k)) continue;
      names.push_back(c.example.empty()
                          ? excerpt(c.name)
                          : fmt::format("{} (such as {})", excerpt(c.name), excerpt(c.example)));
    }
    if (!names.empty()) {
      log_.note(fmt::format("Left out {} as not numeric: {}", counted(names.size(), "column"),
                            some_of(names)));
    }
    if (skipped != 0) {
      log_.note(
          fmt::format("Skipped {}{}", counted(skipped, "missing cell"),
                      is_matrix_ || plan_.columns.size() == 1 ? "" : ": " + some_of(missing)));
    }
  }

  options chosen_;
  journal log_;
  source in_;
  layout plan_;
  bool needs_numbers_;
  std::vector<typed_column> typed_;
  std::vector<pick> picks_;
  std::vector<std::size_t> left_out_;
  std::uint64_t blank_at_end_ = 0;
  bool is_matrix_ = false;
  bool used_ = false;
};

}  // namespace
}  // namespace sumscope::io::text

namespace sumscope::io {

std::unique_ptr<input> open_text(byte_reader read, std::optional<std::uint64_t> size,
                                 const request& wanted, progress& monitor) {
  return std::make_unique<text::text_input>(std::move(read), size, wanted, monitor, true);
}

std::unique_ptr<text_table> open_table(byte_reader read, std::optional<std::uint64_t> size,
                                       const request& wanted, progress& monitor) {
  return std::make_unique<text::text_input>(std::move(read), size, wanted, monitor, false);
}

}  // namespace sumscope::io
