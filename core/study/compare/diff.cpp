#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/detect.hpp"
#include "io/text/cells.hpp"
#include "study/compare/folders.hpp"
#include "study/compare/measure.hpp"

namespace sumscope::study {
namespace {

namespace fs = std::filesystem;

/// Calls `use` with each item of two lists in natural order, and its namesake or null.
template <class Named, class F>
void each_pair(const std::vector<Named>& a, const std::vector<Named>& b, const F& use) {
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();) {
    const bool take_x = y == b.end() || (x != a.end() && !naturally_before(y->name, x->name));
    const bool take_y = x == a.end() || (y != b.end() && !naturally_before(x->name, y->name));
    const Named* from_a = take_x ? &*x++ : nullptr;
    use(from_a, take_y ? &*y++ : nullptr);
  }
}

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

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void append_new(std::vector<std::string>& to, const std::vector<std::string>& more) {
  for (const std::string& text : more) {
    if (std::ranges::find(to, text) == to.end()) to.push_back(text);
  }
}

bool is_a(const checkpoint_source& source, fs::file_type type) {
  std::error_code ignored;
  return !source.tensors && source.file.path != "-" &&
         fs::status(source.file.path, ignored).type() == type;
}

/// Whether a file's first bytes or name promise a format that has a reader. If that reader fails,
/// equal bytes show only that two files are equally damaged.
bool should_be_readable(const std::string& path, progress& monitor) {
  const io::file source = io::open_file(path, monitor);
  const std::string_view head = source.head;
  if (const auto format = io::format_by_magic(head)) {
    // Workbooks and plain archives are zip files too.
    return format != io::file_format::zip || is_named_like_checkpoint(path) ||
           head.substr(0, 256).find("/data.pkl") != std::string_view::npos;
  }
  const std::string name = io::text::lower_case(path);
  const auto ends_with_any = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
  };
  if (ends_with_any({".npy", ".npz", ".safetensors", ".index.json", ".h5", ".hdf5", ".keras"})) {
    return true;
  }
  // Plain pickles, compressed files and other frameworks' formats go by these names too, so only
  // what is too short to show a signature, or blank as after a crash, is surely damaged.
  constexpr std::size_t longest_signature = 17;
  return ends_with_any({".pt", ".pth", ".pt.tar", ".pth.tar", ".ckpt", "pytorch_model.bin"}) &&
         (head.size() < longest_signature || head.starts_with(std::string(longest_signature, 0)));
}

}  // namespace

std::string_view name_of(verdict v) {
  constexpr std::string_view names[] = {"identical", "rounding-sized", "unrelated", "structural",
                                        "inconclusive"};
  return names[static_cast<int>(v)];
}

std::string_view name_of(tensor_status status) {
  constexpr std::string_view names[] = {"identical", "differs",  "only-in-a",
                                        "only-in-b", "reshaped", "retyped"};
  return names[static_cast<int>(status)];
}

std::string_view name_of(gap_size size) {
  constexpr std::string_view names[] = {"none", "rounding", "negligible", "larger", "unrelated"};
  return names[static_cast<int>(size)];
}

std::string shortened(std::string_view text) {
  std::size_t most = 120;
  if (text.size() <= most) return std::string(text);
  while (most != 0 && (text[most] & 0xc0) == 0x80) --most;
  return std::string(text.substr(0, most)) + "...";
}

std::vector<const tensor_diff*> diff_report::worst_first() const {
  std::vector<const tensor_diff*> order;
  for (const tensor_diff& t : tensors) {
    if (t.status != tensor_status::identical) order.push_back(&t);
  }
  std::ranges::stable_sort(order, std::greater(), [](const tensor_diff* t) {
    return std::tuple(t->status != tensor_status::differs, t->apart.non_finite != 0,
                      t->apart.relative.value_or(2));
  });
  return order;
}

void measured_pair::absorb(measured_pair more, const std::string& prefix) {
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
  append(names, more.names);
  append_new(notes, more.notes);
  is_text |= more.is_text;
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

measured_pair measure(contents a, contents b, const selection& wanted, progress& monitor) {
  measured_pair out;
  out.is_text = a.is_text || b.is_text;
  if (!wanted.select.empty()) {
    out.names = a.names();
    append(out.names, b.names());
  }
  a.keep(wanted);
  b.keep(wanted);
  out.anything_compared = !(a.tensors.empty() && b.tensors.empty() && a.values.empty() &&
                            b.values.empty() && a.unread.empty() && b.unread.empty());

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
  for (const contents* side : {&a, &b}) {
    for (const io::plain_value& v : side->unread) {
      out.unread.push_back(fmt::format("{} ({})", quote(v.name), v.text));
    }
    append_new(out.notes, *side->notes);
  }
  std::ranges::sort(out.unread);
  out.unread.erase(std::unique(out.unread.begin(), out.unread.end()), out.unread.end());
  return out;
}

measured_pair measure(const checkpoint_source& a, const checkpoint_source& b,
                      const selection& wanted, progress& monitor) {
  contents first = open_contents(a, monitor);
  contents second = open_contents(b, monitor);
  const bool both_text = first.is_text && second.is_text;
  measured_pair out = measure(std::move(first), std::move(second), wanted, monitor);
  if (!is_a(a, fs::file_type::regular) || !is_a(b, fs::file_type::regular)) return out;
  if (!out.unread.empty() && same_bytes(a.file.path, b.file.path, monitor)) out.unread.clear();
  // Labels, comments and the places of missing cells are in no column of numbers.
  const bool whole = wanted.select.empty() && wanted.ignore.empty() && a.file.skip == 0;
  if (both_text && whole && !out.tensors_differ()) {
    if (auto line = first_differing_line(a.file.path, b.file.path, monitor)) {
      out.values.push_back(std::move(*line));
    }
  }
  return out;
}

bool is_log(const checkpoint_source& source, progress& monitor) {
  const io::request& r = source.file;
  const bool has_options =
      !(r.declared_type + r.format + r.delimiter + r.decimal + r.thousands).empty() ||
      r.skip != 0 || r.header;
  return is_a(source, fs::file_type::regular) && !has_options &&
         !is_named_like_checkpoint(r.path) && is_text_file(r.path, monitor);
}

measured_pair measure_somehow(const checkpoint_source& a, const checkpoint_source& b,
                              const selection& wanted, progress& monitor) {
  for (const std::string& path : {a.file.path, b.file.path}) {
    // Zero bytes would pass for a zip archive with no members.
    std::error_code ignored;
    if (fs::is_empty(path, ignored) && should_be_readable(path, monitor)) {
      throw error(printable(path) + ": the file is empty");
    }
  }
  std::string problem;
  try {
    measured_pair out = measure(a, b, wanted, monitor);
    if (out.anything_compared || !wanted.select.empty() || !wanted.ignore.empty()) return out;
  } catch (const error& failure) {
    if (should_be_readable(a.file.path, monitor) || should_be_readable(b.file.path, monitor)) throw;
    problem = failure.what();
  }
  measured_pair out = measure_plain_files(a.file.path, b.file.path, monitor);
  const bool text = is_log(a, monitor) && is_log(b, monitor);
  if (!problem.empty() && !text) out.notes.push_back(problem + "; only the bytes were compared");
  return out;
}

diff_report judge_files(const measured_pair& pair, const checkpoint_source& a,
                        const checkpoint_source& b, const selection& wanted) {
  const std::string both = fmt::format("{} and {}", a.file.path, b.file.path);
  require_matches(wanted, pair.names, both);
  if (!pair.anything_compared) throw error(printable(both) + ": there is nothing to compare");
  diff_report done = judge(pair);
  done.a = printable(a.file.path);
  done.b = printable(b.file.path);
  return done;
}

diff_report diff(const checkpoint_source& a, const checkpoint_source& b, const selection& wanted,
                 progress& monitor) {
  if (!a.tensors && !b.tensors && a.file.path == "-" && b.file.path == "-") {
    throw error("standard input can be only one of the two");
  }
  if (is_a(a, fs::file_type::directory) && is_a(b, fs::file_type::directory)) {
    return diff_folders(a, b, wanted, monitor);
  }
  const bool logs = wanted.select.empty() && is_log(a, monitor) && is_log(b, monitor);
  return judge_files(logs ? measure_somehow(a, b, wanted, monitor) : measure(a, b, wanted, monitor),
                     a, b, wanted);
}

}  // namespace sumscope::study
