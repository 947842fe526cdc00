// Pairs the tensors and values of two opened checkpoints, and adds up their gaps.
#include "compare/measure.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"

namespace sumscope::compare {
namespace {

void compare_values(const io::plain_value* a, const io::plain_value* b,
                    std::vector<value_diff>& out) {
  if (a != nullptr && b != nullptr && a->text == b->text) return;
  // Long lists may differ only near their ends.
  std::size_t skipped = 0;
  if (a != nullptr && b != nullptr) {
    const auto common =
        static_cast<std::size_t>(std::ranges::mismatch(a->text, b->text).in1 - a->text.begin());
    if (common > 40) skipped = std::min(a->text.find(' ', common - 30), common);
  }
  const auto shown = [&](const io::plain_value* v) -> std::optional<std::string> {
    if (v == nullptr) return std::nullopt;
    return (skipped == 0 ? "" : "...") + shortened(std::string_view(v->text).substr(skipped));
  };
  out.push_back({(a != nullptr ? a : b)->name, shown(a), shown(b)});
}

/// What a reader did not understand is compared as the bytes that it is.
class unread_comparer {
 public:
  unread_comparer(io::source_cache& a, io::source_cache& b, measured_pair& out, progress& monitor)
      : cache_a_(a), cache_b_(b), out_(out), monitor_(monitor) {}

  void operator()(const io::entry* a, const io::entry* b) {
    const io::entry& either = a != nullptr ? *a : *b;
    const std::string item = fmt::format(
        "{} ({})", either.name.empty() ? "the array" : quote(either.name), either.contents);
    const auto form = [](const io::entry* e) -> std::optional<std::string> {
      if (e == nullptr) return std::nullopt;
      if (e->shape.empty() && e->offset == 0) return e->contents;
      return fmt::format("{}; shape [{}], strides [{}], offset {}", e->contents,
                         fmt::join(e->shape, ", "), fmt::join(e->strides, ", "), e->offset);
    };
    if (form(a) != form(b)) return out_.values.push_back({either.name, form(a), form(b)});
    if (!a->source || !b->source) return out_.unread.push_back(item);
    const auto [known, is_new] = known_.try_emplace({a->source.get(), b->source.get()});
    if (is_new) {
      known->second = first_differing_bytes(cache_a_.bytes_of(a->source),
                                            cache_b_.bytes_of(b->source), monitor_);
    }
    const std::optional<value_diff>& apart = known->second;
    if (!apart) return out_.as_bytes.push_back(item);
    const auto shown = [&](const std::optional<std::string>& bytes) {
      return fmt::format("{}; from {}: {}", either.contents, apart->name,
                         bytes.value_or("nothing"));
    };
    out_.bytes_differ = true;
    out_.values.push_back({either.name, shown(apart->a), shown(apart->b)});
  }

 private:
  io::source_cache& cache_a_;
  io::source_cache& cache_b_;
  measured_pair& out_;
  progress& monitor_;
  std::map<std::pair<const io::byte_source*, const io::byte_source*>, std::optional<value_diff>>
      known_;
};

bool describes_objects(const contents& side) {
  return std::ranges::any_of(side.values, &io::plain_value::describing);
}

/// A whole model is compared with a state dict by what a state dict can hold. Returns the names of
/// the rest.
std::vector<std::string> set_aside_descriptions(contents& whole, const contents& other) {
  const std::vector<std::string> all = other.names();
  const std::set<std::string_view> shared(all.begin(), all.end());
  std::vector<std::string> names;
  const auto goes = [&](const auto& item) {
    if (!item.describing || shared.contains(item.name)) return false;
    names.push_back(quote(item.name));
    return true;
  };
  std::erase_if(whole.tensors, [&](const stored_tensor& t) { return goes(t.plain); });
  std::erase_if(whole.unread, goes);
  std::erase_if(whole.values, goes);
  return names;
}

/// Labels, comments and the places of missing cells are in no column of numbers.
void compare_words(const contents& a, const contents& b, const selection& wanted,
                   measured_pair& out, progress& monitor) {
  if (a.text && b.text) {
    if (!first_differing_bytes(a.text->bytes, b.text->bytes, monitor)) return;
    if (auto line = first_differing_row(*a.text, *b.text, wanted, monitor)) {
      out.values.push_back(std::move(*line));
    } else if (wanted.select.empty() && wanted.ignore.empty()) {
      out.set_aside.emplace_back("line ends, and how numbers are spelled and padded");
    }
    return;
  }
  for (const contents* side : {&a, &b}) {
    if (!side->wordy.empty()) {
      out.unread.push_back(fmt::format("the words and empty cells of {}", side->label));
    }
  }
}

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void append_new(std::vector<std::string>& to, const std::vector<std::string>& more) {
  for (const std::string& text : more) {
    if (std::ranges::find(to, text) == to.end()) to.push_back(text);
  }
}

}  // namespace

std::string shortened(std::string_view text) {
  std::size_t most = 120;
  if (text.size() <= most) return std::string(text);
  while (most != 0 && (text[most] & 0xc0) == 0x80) --most;
  return std::string(text.substr(0, most)) + "...";
}

void measured_pair::absorb(measured_pair more, const std::string& prefix) {
  // The order of one table's rows explains nothing about another file.
  const auto differs = [](const measured_pair& p) {
    return p.tensors_differ() || !p.values.empty();
  };
  if (differs(more)) order = differs(*this) ? std::nullopt : std::move(more.order);
  const auto rename = [&](std::string& name) {
    if (!prefix.empty()) name = name.empty() ? prefix : prefix + ':' + name;
  };
  for (measured_tensor& t : more.tensors) {
    rename(t.shown.name);
    tensors.push_back(std::move(t));
  }
  for (value_diff& v : more.values) {
    rename(v.name);
    values.push_back(std::move(v));
  }
  append(unread, more.unread);
  append(as_bytes, more.as_bytes);
  append_new(set_aside, more.set_aside);
  append(names, more.names);
  append_new(notes, more.notes);
  is_text |= more.is_text;
  is_table |= more.is_table;
  if (!far_line) {
    far_line = more.far_line;
    far_line_may_round = more.far_line_may_round;
  }
  bytes_differ |= more.bytes_differ;
  cells_differ |= more.cells_differ;
  is_log = more.is_log && (is_log || !anything_compared);
  anything_compared |= more.anything_compared;
}

gap measured_pair::total() const {
  gap all;
  long double aa = 0, bb = 0, dd = 0;
  for (const measured_tensor& t : tensors) {
    const gap& g = t.shown.apart;
    all.count += g.count;
    all.differing += g.differing;
    all.non_finite += g.non_finite;
    all.nan_payloads += g.nan_payloads;
    all.nans += g.nans;
    all.max_ulps = std::max(all.max_ulps, g.max_ulps);
    all.ulp_histogram.resize(std::max(all.ulp_histogram.size(), g.ulp_histogram.size()));
    for (std::size_t k = 0; k < g.ulp_histogram.size(); ++k) {
      all.ulp_histogram[k] += g.ulp_histogram[k];
    }
    if (!t.floating) continue;
    // An optimiser counts its steps in a float, which would soon outweigh all the weights.
    if (g.count > 1 || g.differing != 0) aa += t.sums.aa, bb += t.sums.bb, dd += t.sums.dd;
    all.relative = dd == 0 ? 0 : static_cast<double>(std::sqrt(dd / std::max(aa, bb)));
  }
  return all;
}

bool measured_pair::tensors_differ() const {
  return std::ranges::any_of(
      tensors, [](const measured_tensor& t) { return t.shown.status != tensor_status::identical; });
}

measured_pair measure_in_place(contents a, contents b, const selection& wanted, progress& monitor) {
  measured_pair out;
  out.is_text = a.is_text || b.is_text;
  if (!wanted.select.empty()) {
    out.names = a.names();
    append(out.names, b.names());
  }
  const bool a_describes = describes_objects(a);
  const bool b_describes = describes_objects(b);
  a.keep(wanted);
  b.keep(wanted);
  a.add_nulls_as_tensors();
  b.add_nulls_as_tensors();
  if (a_describes != b_describes) {
    const auto names = a_describes ? set_aside_descriptions(a, b) : set_aside_descriptions(b, a);
    if (!names.empty()) {
      out.set_aside.push_back(fmt::format(
          "the classes and attributes of objects, which only one of the two records ({})",
          some_of(names)));
    }
  }
  for (const contents* side : {&a, &b}) {
    out.anything_compared |= !(side->tensors.empty() && side->values.empty() &&
                               side->unread.empty() && side->wordy.empty());
  }

  byte_meter meter{monitor, "comparing"};
  for (const stored_tensor& t : a.tensors) meter.total += static_cast<double>(t.bytes());
  io::source_cache cache_a(a.label, monitor);
  io::source_cache cache_b(b.label, monitor);
  const auto add = [&](const stored_tensor* x, const stored_tensor* y) {
    out.tensors.push_back(measure(x, y, cache_a, cache_b, meter));
  };
  const bool lone = a.tensors.size() == 1 && b.tensors.size() == 1;
  if (lone && (a.tensors[0].name.empty() || b.tensors[0].name.empty())) {
    add(a.tensors.data(), b.tensors.data());
  } else {
    each_pair(a.tensors, b.tensors, add);
  }
  each_pair(a.values, b.values, [&](auto* x, auto* y) { compare_values(x, y, out.values); });
  each_pair(a.unread, b.unread, unread_comparer(cache_a, cache_b, out, monitor));
  if (!out.tensors_differ()) compare_words(a, b, wanted, out, monitor);
  for (const contents* side : {&a, &b}) append_new(out.notes, *side->notes);
  return out;
}

}  // namespace sumscope::compare
