#include "io/keyed_input.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <utility>

#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/key_input.hpp"
#include "io/key_numbering.hpp"
#include "io/select.hpp"
#include "io/text_table.hpp"

namespace sumscope::io {
namespace {

/// One column of the keys.
struct key_part {
  key_input read;
  std::unique_ptr<key_numbering> pending;  ///< in place of that, until the text has been read
};

class keyed_input final : public input {
 public:
  keyed_input(std::unique_ptr<input> source, std::vector<key_part> parts, progress& monitor)
      : source_(std::move(source)), parts_(std::move(parts)), monitor_(monitor) {}

  void load_each(const std::function<void(array)>& use) override {
    source_->load_each([&](array next) {
      finish(next.info);
      use(std::move(next));
    });
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    std::vector<std::optional<description>> found = source_->stream(sink);
    for (const std::optional<description>& info : found) {
      if (info) finish(*info);
    }
    return found;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all = source_->notes();
    all.insert(all.end(), notes_.begin(), notes_.end());
    return all;
  }

  std::shared_ptr<const row_keys> keys() const override { return keys_; }

 private:
  void finish(const description& first) {
    if (keys_) return;
    std::optional<row_keys> all;
    for (key_part& part : parts_) {
      if (part.read.lines) {
        const std::uint64_t rows = first.shape.empty() ? 1 : first.shape[0];
        const auto* const table = dynamic_cast<const text_table*>(source_.get());
        const std::uint64_t doubtful = table != nullptr ? table->blank_lines_at_end() : 0;
        if (auto note = settle_lines(part.read, rows, doubtful, monitor_))
          notes_.push_back(std::move(*note));
      }
      row_keys next = part.pending ? part.pending->finish(monitor_) : std::move(part.read.keys);
      if (all && all->numbers.size() != next.numbers.size()) {
        throw error(fmt::format("the keys {} have {}, but {} have {}", quote(all->columns[0].name),
                                counted(all->numbers.size(), "row"), quote(next.columns[0].name),
                                next.numbers.size()));
      }
      all = all ? joined_keys(*all, next, monitor_) : std::move(next);
    }
    parts_.clear();
    keys_ = std::make_shared<row_keys>(std::move(*all));
  }

  std::unique_ptr<input> source_;
  std::vector<key_part> parts_;
  progress& monitor_;
  std::shared_ptr<const row_keys> keys_;
  std::vector<std::string> notes_;
};

/// `find` gives the input's own columns that an entry of `by` names, among `names`, and `take`
/// makes keys of one.
std::vector<key_part> parts_for(
    const request& wanted, const std::vector<std::string>& names, std::string_view noun,
    const std::function<std::vector<std::size_t>(const std::string&)>& find,
    const std::function<key_part(std::size_t)>& take, progress& monitor) {
  std::vector<key_part> parts;
  std::set<std::size_t> taken;
  bool reads_standard_input = wanted.path == "-";
  for (const std::string& name : wanted.by) {
    const std::vector<std::size_t> own = find(name);
    for (const std::size_t k : own) {
      if (taken.insert(k).second) parts.push_back(take(k));
    }
    if (!own.empty()) continue;
    if (name == "-" && std::exchange(reads_standard_input, true)) {
      throw error(option_text("by", name) + ": standard input can be read only once");
    }
    if (std::error_code ignored;
        name != "-" && !name.starts_with("gen:") && !std::filesystem::exists(name, ignored)) {
      throw error(fmt::format("{}: {} is neither one of its {}s nor a file; {}",
                              wanted.path == "-" ? "standard input" : printable(wanted.path),
                              option_text("by", quote(name)), noun, nearest_names(names, name)));
    }
    parts.push_back({read_key_input(name, wanted.encoding, monitor), nullptr});
  }
  return parts;
}

}  // namespace

std::unique_ptr<input> with_keys(std::unique_ptr<input> source, const request& wanted,
                                 progress& monitor) {
  if (wanted.by.empty()) return source;
  auto* const table = dynamic_cast<text_table*>(source.get());
  const auto names = table != nullptr ? table->column_names() : std::vector<std::string>();
  const auto find = [&](const std::string& name) {
    return table != nullptr ? table->columns_named(name) : std::vector<std::size_t>();
  };
  const auto take = [&](std::size_t k) {
    key_part part{{}, std::make_unique<key_numbering>(names[k])};
    table->send_cells(k, *part.pending);
    return part;
  };
  std::vector<key_part> parts = parts_for(wanted, names, "column", find, take, monitor);
  return std::make_unique<keyed_input>(std::move(source), std::move(parts), monitor);
}

std::unique_ptr<input> with_keys(catalogue found, const request& wanted, progress& monitor) {
  if (wanted.by.empty()) return open_catalogue(std::move(found), wanted, monitor);
  std::vector<std::string> names;
  names.reserve(found.entries.size());
  for (const entry& e : found.entries) names.push_back(e.name);
  const auto find = [&](const std::string& name) { return find_names(names, name); };
  const auto take = [&](std::size_t k) {
    found.entries[k].auxiliary = true;
    return key_part{{keys_of_entry(found.entries[k], found.label, monitor)}, nullptr};
  };
  std::vector<key_part> parts =
      parts_for(wanted, names, found.is_table ? "column" : "array", find, take, monitor);
  if (wanted.select.empty() && std::ranges::all_of(found.entries, &entry::auxiliary)) {
    throw error(found.label + ": there are no numbers to read besides the keys");
  }
  return std::make_unique<keyed_input>(open_catalogue(std::move(found), wanted, monitor),
                                       std::move(parts), monitor);
}

}  // namespace sumscope::io
