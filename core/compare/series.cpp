// Two folders of checkpoints, judged by the first step at which they part.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compare/folder_listing.hpp"
#include "compare/folders.hpp"
#include "compare/grounds.hpp"
#include "io/binary/keras.hpp"

namespace sumscope::compare {
namespace {

namespace fs = std::filesystem;

checkpoint_source within(checkpoint_source folder, const std::string& name) {
  folder.file.path = (fs::path(folder.file.path) / name).string();
  return folder;
}

/// Puts the work on one step in its place among all the steps.
class step_progress final : public progress {
 public:
  step_progress(progress& whole, std::size_t step, std::size_t steps)
      : whole_(whole), step_(static_cast<double>(step)), steps_(static_cast<double>(steps)) {}

  void report(std::string_view activity, double fraction) override {
    whole_.report(activity, (step_ + std::max(fraction, 0.0)) / steps_);
  }

 private:
  progress& whole_;
  double step_;
  double steps_;
};

/// Only the last number in a name can count single steps, and only while the others stand still.
std::optional<std::uint64_t> steps_between(const step_pair& from, const step_pair& to) {
  const std::vector<std::uint64_t>& now = to.time.numbers;
  if (now.empty() || to.unit == counts::epochs) return std::nullopt;
  std::vector<std::uint64_t> then = from.time.numbers;
  if (from.time.in == save_time::era::start) then.resize(now.size());
  if (from.unit == counts::epochs || then.size() != now.size() ||
      !std::equal(now.begin(), now.end() - 1, then.begin())) {
    return std::nullopt;
  }
  return std::max<std::uint64_t>(now.back() - then.back(), 1);
}

/// An optimiser's state may not exist before the first step, and then has no move.
std::vector<tensor_move> moves_of(const measured_pair& now, const measured_pair& from_a,
                                  const measured_pair& from_b) {
  std::map<std::string_view, tensor_move> by_name;
  for (const measured_pair* run : {&from_a, &from_b}) {
    for (const measured_tensor& t : run->tensors) {
      if (!t.floating) continue;
      tensor_move& move = by_name[t.shown.name];
      (run == &from_a ? move.a : move.b) = t.sums.dd;
      move.largest = std::max(move.largest, t.sums.largest_gap);
      move.known = true;
    }
  }
  std::vector<tensor_move> moves;
  moves.reserve(now.tensors.size());
  for (const measured_tensor& t : now.tensors) moves.push_back(by_name[t.shown.name]);
  return moves;
}

class series {
 public:
  series(const checkpoint_source& a, const checkpoint_source& b, const selection& wanted,
         progress& monitor)
      : a_(a),
        b_(b),
        wanted_(wanted),
        monitor_(monitor),
        paired_(pair_folders(a.file.path, b.file.path, wanted, monitor)) {}

  diff_report compare() {
    for (std::size_t i = 0; i < paired_.steps.size(); ++i) add_step(i);
    const std::size_t checkpoints = steps_.size();
    add_other_files();
    const std::string both = fmt::format("{} and {}", a_.file.path, b_.file.path);
    require_matches(wanted_, {names_.begin(), names_.end()}, both);
    const bool no_step_shared = steps_.empty() && paired_.steps.empty() &&
                                !paired_.only_in_a.empty() && !paired_.only_in_b.empty();
    if (steps_.empty() && !no_step_shared) {
      const bool any_alone = !paired_.only_in_a.empty() || !paired_.only_in_b.empty();
      throw error(fmt::format("{}: there is nothing to compare{}", printable(both),
                              any_alone ? ", since only one holds checkpoints" : ""));
    }
    out_.a = printable(a_.file.path);
    out_.b = printable(b_.file.path);
    out_.steps = std::move(steps_);
    out_.first_step = first_;
    out_.notes = {notes_.begin(), notes_.end()};
    add_unpaired();
    if (!out_.because) out_.because = std::make_shared<grounds>();
    out_.because->folders = {checkpoints,    parted_,
                             same_files_,    changed_files_,
                             changed_logs(), {set_aside_.begin(), set_aside_.end()}};
    return std::move(out_);
  }

 private:
  /// What goes before the names of each file's tensors, to tell the files of a step apart.
  static std::vector<std::string> prefixes_of(const step_pair& step) {
    if (step.files.size() == 1) return {""};
    std::vector<std::string> paths;
    std::vector<std::string> names;
    for (const file_pair& files : step.files) {
      paths.push_back(files.a.empty() ? files.b : files.a);
      names.push_back(fs::path(paths.back()).filename().string());
    }
    return std::set(names.begin(), names.end()).size() == names.size() ? names : paths;
  }

  measured_pair measure_alone(const std::string& path, bool in_a, progress& monitor) const {
    const checkpoint_source none = checkpoint_source::of({}, "");
    measured_pair out;
    try {
      out = in_a ? measure(within(a_, path), none, wanted_, monitor)
                 : measure(none, within(b_, path), wanted_, monitor);
    } catch (const error& failure) {
      out.notes.emplace_back(failure.what());
    }
    if (out.tensors.empty() && wanted_.select.empty()) {
      const std::optional<std::string> file = "a file";
      out.values = {{"", in_a ? file : std::nullopt, in_a ? std::nullopt : file}};
      out.anything_compared = true;
    }
    return out;
  }

  measured_pair measure_step(const step_pair& step, progress& monitor) const {
    measured_pair all;
    const std::vector<std::string> prefixes = prefixes_of(step);
    for (std::size_t i = 0; i < step.files.size(); ++i) {
      const file_pair& files = step.files[i];
      const std::string& path = files.a.empty() ? files.b : files.a;
      const std::string& prefix = prefixes[i];
      if (files.a.empty() || files.b.empty()) {
        all.absorb(measure_alone(path, files.b.empty(), monitor), prefix);
      } else {
        all.absorb(measure_somehow(within(a_, files.a), within(b_, files.b), wanted_, monitor),
                   prefix);
      }
    }
    return all;
  }

  /// How far each run moved from the last step at which they were the same.
  history look_back(const step_pair& step, const measured_pair& pair, progress& monitor) const {
    history past;
    past.step = quote(step.a);
    if (previous_ == nullptr) return past;
    past.previous = quote(previous_->a);
    past.steps = steps_between(*previous_, step);
    past.may_be_epochs = step.unit != counts::steps;
    const std::vector<file_pair>& earlier = previous_->files;
    const std::vector<std::string> prefixes = prefixes_of(step);
    measured_pair moved_a;
    measured_pair moved_b;
    for (std::size_t i = 0; i < step.files.size(); ++i) {
      const file_pair& now = step.files[i];
      const auto then = earlier.size() == 1 && step.files.size() == 1
                            ? earlier.begin()
                            : std::ranges::find(earlier, now.role, &file_pair::role);
      if (then == earlier.end() || then->a.empty() || now.a.empty() || now.b.empty()) continue;
      const checkpoint_source from = within(a_, then->a);
      moved_a.absorb(measure_somehow(from, within(a_, now.a), wanted_, monitor), prefixes[i]);
      moved_b.absorb(measure_somehow(from, within(b_, now.b), wanted_, monitor), prefixes[i]);
    }
    past.moves = moves_of(pair, moved_a, moved_b);
    return past;
  }

  /// Whether a vector's gap matters shows only in the steps that use it. Each look reads a step
  /// three times more, so there are few.
  void look_ahead(const step_pair& step, const measured_pair& pair, history& past,
                  progress& monitor) const {
    if (past.moves.empty()) return;
    const auto later = std::span(&step, paired_.steps.data() + paired_.steps.size()).subspan(1);
    for (const step_pair& next : later.first(std::min<std::size_t>(later.size(), 4))) {
      if (!size_up(pair, &past).hangs_on_vectors) return;
      const measured_pair then = measure_step(next, monitor);
      const history since = look_back(next, then, monitor);
      std::ranges::copy(inert_vectors(then, since), std::back_inserter(past.inert));
    }
  }

  void add_step(std::size_t i) {
    const step_pair& step = paired_.steps[i];
    step_progress monitor(monitor_, i, paired_.steps.size());
    const measured_pair pair = measure_step(step, monitor);
    record(step, pair, monitor);
    if (!parted_ && !pair.tensors.empty()) previous_ = &step;
  }

  /// Each that differs counts as one more step, after the checkpoints.
  void add_other_files() {
    previous_ = nullptr;
    for (const file_pair& files : paired_.other_files) {
      names_.insert({files.a, fs::path(files.a).filename().string()});
      const checkpoint_source a = within(a_, files.a);
      const checkpoint_source b = within(b_, files.b);
      if (same_bytes(a.file.path, b.file.path, monitor_) ||
          io::is_same_keras_description(a.file.path, b.file.path, monitor_)) {
        ++same_files_;
        continue;
      }
      if (!parted_) {
        // An index that its model's one file overrules may have lost its shards.
        const measured_pair pair = files.a.ends_with(".index.json")
                                       ? measure_plain_files(a.file.path, b.file.path, monitor_)
                                       : measure_somehow(a, b, {{}, wanted_.ignore}, monitor_);
        if (!pair.tensors_differ() && pair.values.empty() && pair.unread.empty()) {
          set_aside_.insert(pair.set_aside.begin(), pair.set_aside.end());
          ++same_files_;
          continue;
        }
        record({files.a, files.b, {files}}, pair, monitor_);
      }
      changed_files_.push_back(quote(files.a));
    }
    for (const value_diff& link : paired_.links) {
      measured_pair pair;
      pair.values = {link};
      pair.anything_compared = true;
      if (!parted_) record({link.name, link.name, {}}, pair, monitor_);
      changed_files_.push_back(quote(link.name));
    }
  }

  void record(const step_pair& step, const measured_pair& pair, progress& monitor) {
    set_aside_.insert(pair.set_aside.begin(), pair.set_aside.end());
    names_.insert(pair.names.begin(), pair.names.end());
    notes_.insert(pair.notes.begin(), pair.notes.end());
    if (!pair.anything_compared) return;

    // A time stamp in every checkpoint must not hide the step at which the weights part.
    const bool parts = pair.tensors_differ() && !parted_;
    history past = parts ? look_back(step, pair, monitor) : history{};
    look_ahead(step, pair, past, monitor);
    diff_report judged = judge(pair, parts ? &past : nullptr);
    const auto differing = std::ranges::count_if(
        judged.tensors, [](const tensor_diff& t) { return t.status != tensor_status::identical; });
    steps_.push_back({step.a, step.b, judged.judged, judged.apart, judged.tensors.size(),
                      static_cast<std::uint64_t>(differing)});
    if (parts || !first_) {
      if (judged.judged != verdict::identical) first_ = steps_.size() - 1;
      out_ = std::move(judged);
    }
    parted_ |= parts;
  }

  void add_unpaired() {
    out_.steps_only_in_a = paired_.only_in_a;
    out_.steps_only_in_b = paired_.only_in_b;
    if (paired_.by_position) {
      out_.notes.emplace_back("some names do not match, so those were paired by their order");
    }
    const bool any = !paired_.only_in_a.empty() || !paired_.only_in_b.empty();
    if (any && out_.judged == verdict::identical) out_.judged = verdict::structural;
  }

  std::vector<std::string> changed_logs() const {
    std::vector<std::string> logs;
    for (const auto& [a, b, role] : paired_.logs) {
      if (a.empty() || b.empty() ||
          !same_bytes(within(a_, a).file.path, within(b_, b).file.path, monitor_)) {
        logs.push_back(quote(a.empty() ? b : a));
      }
    }
    return logs;
  }

  const checkpoint_source& a_;
  const checkpoint_source& b_;
  const selection& wanted_;
  progress& monitor_;
  pairing paired_;
  diff_report out_;
  std::vector<step_diff> steps_;
  std::optional<std::size_t> first_;
  bool parted_ = false;
  const step_pair* previous_ = nullptr;  // the latest step whose tensors are identical
  std::set<std::string> names_;
  std::set<std::string> notes_;
  std::set<std::string> set_aside_;
  std::vector<std::string> changed_files_;
  std::size_t same_files_ = 0;
};

}  // namespace

diff_report diff_folders(const checkpoint_source& a, const checkpoint_source& b,
                         const selection& wanted, progress& monitor) {
  return series(a, b, wanted, monitor).compare();
}

}  // namespace sumscope::compare
