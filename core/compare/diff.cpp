// Decides how two paths are compared: as folders, checkpoints, tables or plain files.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "compare/folder_listing.hpp"
#include "compare/grounds.hpp"
#include "compare/measure.hpp"
#include "io/detect.hpp"
#include "io/text/cells.hpp"

namespace sumscope::compare {
namespace {

namespace fs = std::filesystem;

bool is_a(const checkpoint_source& source, fs::file_type type) {
  std::error_code ignored;
  return !source.tensors && source.file.path != "-" &&
         fs::status(source.file.path, ignored).type() == type;
}

/// Whether a file's first bytes or name promise a format that has a reader. If that reader fails,
/// equal bytes show only that two files are equally damaged, unless it knew the file for a sound
/// one that it cannot read.
bool should_be_readable(const std::string& path, progress& monitor, bool may_be_sound = false) {
  const io::file source = io::open_file(path, monitor);
  const std::string_view head = source.head;
  if (io::format_by_magic(head)) return !may_be_sound;
  const std::string name = io::text::lower_case(path);
  const auto ends_with_any = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view end) { return name.ends_with(end); });
  };
  if (ends_with_any({".npy", ".npz", ".safetensors", ".index.json", ".h5", ".hdf5", ".keras",
                     ".parquet", ".feather", ".arrow", ".arrows"})) {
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
  constexpr std::string_view names[] = {"identical",  "rounding-sized", "unrelated",
                                        "structural", "inconclusive",   "beyond-rounding"};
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

measured_pair measure(const checkpoint_source& a, const checkpoint_source& b,
                      const selection& wanted, progress& monitor) {
  contents first = open_contents(a, monitor, wanted.keys);
  contents second = open_contents(b, monitor, wanted.keys);
  std::vector<std::string> set_aside;
  for (const auto& [source, model] : {std::pair(&a, &first), std::pair(&b, &second)}) {
    if (!is_a(*source, fs::file_type::directory)) continue;
    const folder_listing all = list_folder(source->file.path, wanted, monitor);
    if (all.checkpoints.size() + all.others.size() + all.logs.size() <= 1) continue;
    set_aside.push_back(fmt::format("the files beside the model {}", model->label));
  }
  measured_pair out = measure(std::move(first), std::move(second), wanted, monitor);
  out.set_aside.insert(out.set_aside.end(), set_aside.begin(), set_aside.end());
  return out;
}

bool is_log(const checkpoint_source& source, progress& monitor) {
  const io::request& r = source.file;
  const bool has_options = !(r.declared_type + r.format + r.delimiter + r.decimal + r.thousands +
                             r.encoding + r.totals + r.comment)
                                .empty() ||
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
    const bool may_be_sound = dynamic_cast<const io::unread_format*>(&failure) != nullptr;
    for (const std::string& path : {a.file.path, b.file.path}) {
      if (should_be_readable(path, monitor, may_be_sound)) throw;
    }
    problem = failure.what();
  }
  measured_pair out = measure_plain_files(a.file.path, b.file.path, monitor);
  const bool text = is_log(a, monitor) && is_log(b, monitor);
  if (!problem.empty() && !text) {
    // What follows the first clause is advice for a sum.
    out.notes.push_back(problem.substr(0, problem.find("; ")) + "; only the bytes were compared");
  }
  return out;
}

diff_report judge(const measured_pair& pair, const history* past) {
  diff_report out;
  out.because = std::make_shared<grounds>(grounds{
      pair, past != nullptr ? std::optional(*past) : std::nullopt, size_up(pair, past), {}});
  const sizing& sized = out.because->sized;
  out.judged = verdict_for(sized.why);
  out.apart = pair.total();
  out.values = pair.values;
  out.notes = pair.notes;
  for (std::size_t i = 0; i < pair.tensors.size(); ++i) {
    out.tensors.emplace_back(pair.tensors[i].shown).size = sized.sizes[i];
  }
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
  if (!wanted.keys.empty()) {
    if (is_a(a, fs::file_type::directory) || is_a(b, fs::file_type::directory)) {
      throw error(option_text("key") +
                  " pairs the rows of two tables; give two files, not folders");
    }
    return judge_files(measure(a, b, wanted, monitor), a, b, wanted);
  }
  if (is_a(a, fs::file_type::directory) && is_a(b, fs::file_type::directory)) {
    return diff_folders(a, b, wanted, monitor);
  }
  const bool may_be_plain = wanted.select.empty() && is_log(a, monitor) && is_log(b, monitor);
  try {
    return judge_files(
        may_be_plain ? measure_somehow(a, b, wanted, monitor) : measure(a, b, wanted, monitor), a,
        b, wanted);
  } catch (const io::unread_format&) {
    // Between two formats, bytes say nothing.
    if (!is_a(a, fs::file_type::regular) || !is_a(b, fs::file_type::regular) ||
        !wanted.select.empty() ||
        fs::path(a.file.path).extension() != fs::path(b.file.path).extension()) {
      throw;
    }
  }
  return judge_files(measure_somehow(a, b, wanted, monitor), a, b, wanted);
}

}  // namespace sumscope::compare
