#include "io/binary/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/binary/array_reader.hpp"
#include "io/select.hpp"

namespace sumscope::io {
namespace {

/// "'a' (strings), 'b' (complex numbers) and 3 more"
std::string list_contents(const std::vector<entry>& entries) {
  constexpr std::size_t max_shown = 5;
  std::vector<std::string> items;
  for (std::size_t i = 0; i < std::min(entries.size(), max_shown); ++i) {
    items.push_back(fmt::format("{} ({})", quote(entries[i].name), entries[i].contents));
  }
  if (entries.size() > max_shown) {
    items.push_back(fmt::format("{} more", entries.size() - max_shown));
  }
  return join_words(items, "and");
}

entry meaning_of(const entry& stored) {
  entry meant = *stored.meaning;
  meant.name = stored.name;
  meant.unnamed = stored.unnamed;
  meant.expansion = stored.expansion;
  return meant;
}

void give_type(entry& untagged, const element_type* declared, std::string_view label) {
  if (declared == nullptr || declared->bits != 8 * untagged.untagged_bytes) {
    throw error(fmt::format(
        "{}: {} has {}-byte elements of a type that the file does not state{}; give it with "
        "--dtype{}",
        label, quote(untagged.name), untagged.untagged_bytes,
        declared == nullptr ? "" : fmt::format(", and {} is another size", declared->name),
        untagged.untagged_bytes == 2   ? ", most likely --dtype bf16"
        : untagged.untagged_bytes == 1 ? ", most likely --dtype f8e4m3"
                                       : ""));
  }
  untagged.type = declared;
}

void note_transposed(const catalogue& found) {
  const auto first = std::ranges::find_if(found.entries, is_transposed);
  if (first == found.entries.end()) return;
  const auto others = std::count_if(first + 1, found.entries.end(), is_transposed);
  found.notes->push_back(fmt::format(
      "{}: {}{} stored transposed or in Fortran order, and read in C order. A library adds in the "
      "order of memory, so its model may not have its bits here",
      found.label, quote(first->name),
      others == 0 ? " is" : fmt::format(" and {} more are", others)));
}

class catalogue_input final : public input {
 public:
  catalogue_input(catalogue found, const request& wanted, progress& monitor)
      : found_(std::move(found)), reader_(found_, wanted, monitor) {
    note_transposed(found_);
  }

  void load_each(const std::function<void(array)>& use) override {
    reader_.restart();
    for (const entry& e : found_.entries) use(reader_.load(e));
  }

  std::vector<std::optional<description>> stream(const chunk_sink& sink) override {
    reader_.restart();
    std::vector<std::optional<description>> all;
    for (const entry& e : found_.entries) {
      const std::size_t index = all.size();
      all.emplace_back(reader_.stream(e, [&](values chunk) { sink(index, chunk); }));
    }
    return all;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all = *found_.notes;
    all.insert(all.end(), reader_.notes().begin(), reader_.notes().end());
    return all;
  }

 private:
  catalogue found_;
  array_reader reader_;
};

}  // namespace

std::uint64_t count_of(const entry& e) {
  return std::accumulate(e.shape.begin(), e.shape.end(), std::uint64_t{1}, std::multiplies());
}

bool is_transposed(const entry& e) {
  std::uint64_t last = ~std::uint64_t{0};
  for (std::size_t d = 0; d < e.strides.size(); ++d) {
    const std::uint64_t step = std::min(e.strides[d], -e.strides[d]);
    if (e.shape[d] == 1 || step == 0) continue;
    if (step > last) return count_of(e) != 0;
    last = step;
  }
  return false;
}

void catalogue::add(entry e, allowance& room) {
  room.spend(sizeof e + e.name.size() + e.contents.size() + 16 * e.shape.size() +
             (e.compound ? e.compound->name.size() : 0));
  limits::arrays.check(entries.size() + 1, label);
  entries.push_back(std::move(e));
}

void catalogue::absorb(catalogue part, const std::function<void(std::string&)>& rename) {
  limits::arrays.check(entries.size() + part.entries.size(), label);
  for (entry& e : part.entries) {
    if (rename) rename(e.name);
    entries.push_back(std::move(e));
  }
  for (plain_value& v : part.values) {
    if (rename) rename(v.name);
    values.push_back(std::move(v));
  }
  notes->insert(notes->end(), part.notes->begin(), part.notes->end());
}

entry not_understood(std::string name, std::string contents, std::shared_ptr<byte_source> bytes) {
  entry e;
  e.name = std::move(name);
  e.contents = std::move(contents);
  e.source = std::move(bytes);
  return e;
}

void limit_expansion(catalogue& found, std::uint64_t file_size) {
  const limit expanded = limits::expanded_size.for_size(file_size);
  double total = 0;
  const byte_source* latest = nullptr;
  for (entry& e : found.entries) {
    if (e.type == nullptr && !e.compound) continue;
    std::uint64_t bytes = e.type != nullptr
                              ? e.type->bytes_of(count_of(e))
                              : e.compound->part->bytes_of(count_of(e) * e.compound->parts);
    // A compressed storage is inflated anew whenever its views take turns with another's.
    if (!e.source->mapped && std::exchange(latest, e.source.get()) != e.source.get()) {
      bytes = std::max(bytes, *e.source->size);
    }
    if (bytes <= expanded.most) {
      e.expansion = static_cast<double>(bytes) / static_cast<double>(expanded.most);
      total += e.expansion;
      continue;
    }
    entry unread;
    unread.name = std::move(e.name);
    unread.unnamed = e.unnamed;
    unread.contents = fmt::format("{} bytes, {}", bytes, expanded.excess());
    e = std::move(unread);
  }
  // Otherwise the small shares of a model's many shards could add up.
  if (total > 1) return;
  for (entry& e : found.entries) e.expansion = 0;
}

void check_expansion(double total, std::string_view label) {
  if (total <= 1) return;
  throw error(fmt::format("{}: {}; {} takes fewer of them", label,
                          limits::expanded_size.for_size(0).excess(), option_text("select")));
}

void keep_selected(catalogue& found, const std::vector<std::string>& patterns) {
  if (found.entries.empty()) throw error(fmt::format("{}: it holds no arrays", found.label));
  std::vector<std::string> names;
  names.reserve(found.entries.size());
  for (const entry& e : found.entries) names.push_back(e.name);
  std::vector<std::size_t> picked(names.size());
  std::iota(picked.begin(), picked.end(), 0);
  if (!patterns.empty()) {
    picked = select_names(names, patterns, found.is_table ? "column" : "tensor", found.label);
  }

  std::vector<entry> kept;
  std::vector<entry> left_out;
  for (const std::size_t i : picked) {
    entry& e = found.entries[i];
    const bool named = std::ranges::find(patterns, e.name) != patterns.end();
    if (e.auxiliary && !named) continue;
    e.auxiliary = false;  // Selecting again, with no names, must keep it.
    if (e.meaning) e = meaning_of(e);
    if (!e.is_numeric() && named) {
      throw error(fmt::format("{}: cannot sum {}", found.label, list_contents({e})));
    }
    (e.is_numeric() ? kept : left_out).push_back(std::move(e));
  }
  if (kept.empty() && left_out.empty()) {
    throw error(fmt::format("{}: it holds no arrays of data", found.label));
  }
  if (kept.empty()) {
    throw error(fmt::format("{}: cannot sum {}", found.label, list_contents(left_out)));
  }
  if (!left_out.empty()) {
    found.notes->push_back(fmt::format("{}: left out what cannot be summed: {}", found.label,
                                       list_contents(left_out)));
  }
  double expansion = 0;
  for (const entry& e : kept) expansion += e.expansion;
  check_expansion(expansion, found.label);
  found.entries = std::move(kept);
}

void settle_types(catalogue& found, const element_type* declared, bool may_stay_open) {
  const auto is_open = [&](const entry& e) {
    if (!e.is_numeric()) return false;
    return e.type == nullptr || (e.type->id == stored_type::long_double && declared != nullptr &&
                                 declared->bits == e.type->bits);
  };
  const bool any_open = std::any_of(found.entries.begin(), found.entries.end(), is_open);
  for (entry& e : found.entries) {
    if (!e.is_numeric()) continue;
    if (e.type == nullptr) {
      if (declared != nullptr || !may_stay_open) give_type(e, declared, found.label);
    } else if (is_open(e)) {
      e.type = declared;
    } else if (!any_open && declared != nullptr && declared != e.type) {
      throw error(fmt::format(
          "{}: {} is {}, not {}; --dtype only declares a type, and {} changes it", found.label,
          quote(e.name), e.type->name, declared->name,
          option_text("convert", declared->is(declared->widened) ? declared->name : "T")));
    }
  }
}

std::uint64_t checked_count(const std::vector<std::uint64_t>& shape, std::uint64_t element_bytes,
                            std::string_view label) {
  limits::dimensions.check(shape.size(), label);
  // An empty dimension excuses nothing: strides and slices are products of the others.
  std::uint64_t bytes = std::max<std::uint64_t>(element_bytes, 1);
  std::uint64_t count = 1;
  for (const std::uint64_t length : shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::uint64_t>(length, 1), &bytes) ||
        bytes >> 62 != 0) {
      throw error(fmt::format("{}: the header claims a shape too large to exist", label));
    }
    count *= length;
  }
  return count;
}

std::unique_ptr<input> open_catalogue(catalogue found, const request& wanted, progress& monitor) {
  keep_selected(found, wanted.select);
  settle_types(found, parse_declared_type(wanted.declared_type), false);
  return std::make_unique<catalogue_input>(std::move(found), wanted, monitor);
}

}  // namespace sumscope::io
