#include "study/sweep.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/option_text.hpp"
#include "base/text.hpp"
#include "io/generators/sequence.hpp"
#include "study/axis.hpp"
#include "study/effort.hpp"
#include "study/operand_reader.hpp"
#include "study/sweep/rows.hpp"
#include "study/timing.hpp"

namespace sumscope::study {
namespace {

// Arrays are read before any is swept, to learn the size. A file with more than this is then read
// a second time rather than held.
constexpr std::uint64_t max_bytes_held = std::uint64_t{1} << 30;

/// Makes a fraction of one input a fraction of all.
class part_progress final : public progress {
 public:
  part_progress(progress& whole, double start, double share)
      : whole_(whole), start_(start), share_(share) {}

  void report(std::string_view activity, double fraction) override {
    whole_.report(activity, start_ + share_ * fraction);
  }

 private:
  progress& whole_;
  double start_;
  double share_;
};

/// Every input is first announced, and then each is added in the same order.
class sweeper {
 public:
  sweeper(sweep_question what, const io::request* wanted, const sweep_listener& listener,
          progress& monitor)
      : what_(std::move(what)),
        by_default_(what_.over.empty()),
        listener_(listener),
        monitor_(monitor),
        operands_(what_.asked, wanted, monitor),
        size_(what_.over),
        timing_left_(what_.timing_seconds) {
    if (by_default_)
      what_.over.add(what_.asked.chosen.op.is_ordered() ? "threads=1..8" : "shuffle=0..31");
    for (const auto& [varied, settings] : what_.over.dimensions) {
      if (settings.empty())
        throw error(fmt::format("{} has no values", option_text("over", name_of(varied))));
      if (!what_.asked.chosen.at.has(varied)) continue;
      throw error(fmt::format("{} is both fixed by {} and swept by {}", name_of(varied),
                              option_text("at"), option_text("over")));
    }
    size_.check_rows(what_.over.cell_count() * what_.over.input_count());
    done_.over = what_.over;
  }

  void announce(const io::description& info) {
    const std::optional<input_report> input = start_report(info, what_.asked);
    if (!input) return lacking_axis_.push_back(info);
    layouts_.push_back(slices_of({nullptr, info.type, info.count}, *input));
    elements_ += static_cast<double>(info.count) + 1;
    ++inputs_left_;
  }

  void schedule() {
    if (by_default_) choose_default();
    for (const slices& x : layouts_) {
      const dtype type = x.all.type;
      if (!schedules_.contains(type)) schedules_[type] = schedule_sweep(what_, type);
      size_.add(schedules_[type], x);
    }
    size_.check();
    done_.planned_rows = size_.rows();
  }

  void add(io::array data) {
    std::optional<input_report> started = start_report(data.info, what_.asked);
    if (!started) return;
    if (inputs_left_ == 0 || !schedules_.contains(data.info.type)) {
      throw error("the input changed while it was being swept");
    }
    const double share = (static_cast<double>(data.info.count) + 1) / elements_;
    part_progress part(monitor_, std::exchange(fraction_, fraction_ + share), share);
    part.report(printable(data.info.name), 0);
    tested_array tested(operands_.prepare(std::move(data), *started), what_.asked.chosen.op);

    input_report& input = done_.found.inputs.emplace_back(std::move(*started));
    if (tested.count() == 1) input.truth = tested.truth(0);
    input.binades = tested.binades();
    row_maker rows(what_, schedules_[input.info.type], tested, input, listener_);
    try {
      rows.evaluate(part);
      if (what_.timing_seconds > 0) {
        const stopwatch clock;
        untimed_ += rows.time(timing_left_ / static_cast<double>(inputs_left_), by_default_, part);
        timing_left_ -= clock.seconds();
      }
    } catch (const cancelled&) {
      rows.finish();
      if (input.results.empty()) done_.found.inputs.pop_back();
      throw;
    }
    --inputs_left_;
    rows.finish();
    for (const sweep_task& task : schedules_[input.info.type].tasks) {
      if (task.what.how.info().library == nullptr) continue;
      const slices& x = tested.data();
      done_.found.note_doubt(placed(formed(task.what, input.info), {x.outer, x.inner}), x.length);
    }
    if (listener_.input) listener_.input(input);
  }

  void note(const std::vector<std::string>& reading_notes) {
    for (const std::string& text : reading_notes) done_.found.note(text);
  }

  sweep_report run(const std::function<void()>& feed) {
    try {
      feed();
      note_missing_axis(done_.found, lacking_axis_, what_.asked);
    } catch (const cancelled&) {
      done_.complete = false;
    }
    operands_.add_notes(done_.found);
    if (untimed_ != 0) {
      done_.found.note(
          fmt::format("left {} untimed, to keep to {}", counted(untimed_, "kernel setting"),
                      option_text("timing-seconds", fmt::to_string(what_.timing_seconds))));
    }
    return std::move(done_);
  }

 private:
  void choose_default() {
    if (what_.asked.chosen.op.is_ordered()) {
      return done_.found.note(fmt::format(
          "swept {}{}, as there is no {}", what_.over.text(),
          what_.timing_seconds > 0 ? " and timed only threads=1" : "", option_text("over")));
    }
    const bool large = elements_ - static_cast<double>(inputs_left_) > max_values_in_full;
    if (large) what_.over.dimensions[0].settings.resize(8);
    done_.over = what_.over;
    done_.found.note(
        fmt::format("swept {}{}, as there is no {}; try {}{}, {} or {}", what_.over.text(),
                    what_.timing_seconds > 0 ? " and timed only shuffle=0" : "",
                    option_text("over"), large ? option_text("over", "shuffle=0..31") + ", " : "",
                    option_text("over", "offset=0..15"), option_text("over", "threads=1..8"),
                    option_text("over", "run=0..99")));
  }

  sweep_question what_;
  bool by_default_;
  const sweep_listener& listener_;
  progress& monitor_;
  operand_reader operands_;
  sweep_size size_;
  std::vector<slices> layouts_;  // of the inputs announced, with no data
  std::map<dtype, sweep_schedule> schedules_;
  std::vector<io::description> lacking_axis_;
  std::uint64_t inputs_left_ = 0;
  double elements_ = 0;
  double fraction_ = 0;
  double timing_left_;
  std::uint64_t untimed_ = 0;
  sweep_report done_;
};

std::vector<std::string> generator_spellings(std::string_view spec, const sweep_grid& over) {
  std::string base;
  for (const std::string_view piece : split(spec, ',')) {
    if (piece.starts_with("n=") && !over.lengths.empty()) continue;
    if (piece.starts_with("cond=") && !over.condition_numbers.empty()) continue;
    base += fmt::format("{}{}", base.empty() ? "" : ",", piece);
  }
  std::vector<std::string> all;
  for (std::size_t i = 0; i < std::max<std::size_t>(over.lengths.size(), 1); ++i) {
    const std::string sized =
        over.lengths.empty() ? base : fmt::format("{},n={}", base, over.lengths[i]);
    if (over.condition_numbers.empty()) all.push_back(sized);
    for (const std::string& cond : over.condition_numbers)
      all.push_back(fmt::format("{},cond={}", sized, cond));
  }
  return all;
}

// Otherwise the largest length would fail only after all the others had been swept.
void check_memory(const io::description& info) {
  const double memory =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double needed =
      2 * static_cast<double>(info.count) * static_cast<double>(size_of(info.type));
  if (memory <= 0 || needed <= memory) return;
  throw error(fmt::format(
      "this sweep is too large: two copies of {} values take {} GB, and this "
      "machine has {} GB; lower n",
      size_text(static_cast<double>(info.count)), figure(needed / 1e9), figure(memory / 1e9)));
}

void sweep_generated(sweeper& work, io::request wanted, const sweep_grid& over, progress& monitor) {
  if (!over.condition_numbers.empty() && !wanted.path.starts_with("gen:ill")) {
    throw error(option_text("over", "cond") +
                " needs a generator that has a condition number: gen:ill");
  }
  const std::vector<std::string> spellings = generator_spellings(wanted.path, over);
  const dtype generated = parse_dtype(wanted.declared_type).value_or(dtype::f32);
  io::description largest;
  for (const std::string& spelling : spellings) {
    monitor.report("checking the generators", -1);
    const io::sequence source(spelling, generated);
    io::description info;
    info.name = source.name();
    info.type = wanted.convert.value_or(generated);
    info.shape = source.shape();
    info.count = source.count();
    work.announce(info);
    if (info.count > largest.count) largest = info;
  }
  work.schedule();
  check_memory(largest);
  for (const std::string& spelling : spellings) {
    wanted.path = spelling;
    const std::unique_ptr<io::input> source = io::open(wanted, monitor);
    load_each(*source, [&](io::array data) { work.add(std::move(data)); });
    work.note(source->notes());
  }
}

void sweep_stored(sweeper& work, const io::request& wanted, progress& monitor) {
  std::error_code ignored;
  const bool can_reread =
      wanted.path != "-" && (std::filesystem::is_regular_file(wanted.path, ignored) ||
                             std::filesystem::is_directory(wanted.path, ignored));
  std::vector<io::array> held;
  std::uint64_t bytes = 0;
  bool reread = false;
  const std::unique_ptr<io::input> source = io::open(wanted, monitor);
  load_each(*source, [&](io::array data) {
    work.announce(data.info);
    bytes += data.data.bytes();
    held.push_back(std::move(data));
    reread = reread || (can_reread && held.size() > 1 && bytes > max_bytes_held);
    if (reread) held.clear();
  });
  work.note(source->notes());
  work.schedule();
  for (io::array& data : held) work.add(std::move(data));
  if (reread)
    load_each(*io::open(wanted, monitor), [&](io::array data) { work.add(std::move(data)); });
}

void require_no_generator(const sweep_grid& over) {
  if (!over.varies_generator()) return;
  throw error(over.condition_numbers.empty()
                  ? option_text("over", "n") + " needs a generator as the input, such as gen:normal"
                  : option_text("over", "cond") + " needs a generator as the input: gen:ill");
}

}  // namespace

std::uint64_t sweep_report::row_count() const {
  std::uint64_t count = 0;
  for (const input_report& input : found.inputs) count += input.results.size();
  return count;
}

std::string_view sweep_report::condition_number_of(std::size_t input) const {
  if (over.condition_numbers.empty()) return {};
  return over.condition_numbers[input % over.condition_numbers.size()];
}

sweep_report sweep(const io::request& wanted, const sweep_question& what,
                   const sweep_listener& listener, progress& monitor) {
  sweeper work(what, &wanted, listener, monitor);
  const io::request reading = request_for(wanted, what.asked);
  if (wanted.path.starts_with("gen:")) {
    return work.run([&] { sweep_generated(work, reading, what.over, monitor); });
  }
  require_no_generator(what.over);
  return work.run([&] { sweep_stored(work, reading, monitor); });
}

sweep_report sweep(io::array data, const sweep_question& what, const sweep_listener& listener,
                   progress& monitor) {
  require_no_generator(what.over);
  sweeper work(what, nullptr, listener, monitor);
  work.announce(data.info);
  work.schedule();
  return work.run([&] { work.add(std::move(data)); });
}

}  // namespace sumscope::study
