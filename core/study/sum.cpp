#include "study/sum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "io/chunk_store.hpp"
#include "io/detect.hpp"
#include "strategy/job.hpp"
#include "study/axis.hpp"
#include "study/integer_sums.hpp"
#include "study/operand_reader.hpp"
#include "study/outputs/compute.hpp"
#include "study/products.hpp"
#include "sum/exact.hpp"
#include "sum/fixed.hpp"
#include "sum/threads.hpp"

namespace sumscope::study {
namespace {

plan on_all_cores(plan p) {
  if (p.how.info().obeys.contains(condition::threads) && !p.at.has(condition::threads)) {
    p.at.set(condition::threads, std::min(available_cores(), 4096U));
  }
  return p;
}

bool can_stream(const plan& p, const question& asked) {
  return p.how.info().installed != installed_sum::none && p.where == backend::cpu &&
         !p.op.is_statistic() && p.op.per_slice() && !asked.axis && p.at[condition::shuffle] == 0 &&
         !p.at.has(condition::offset);
}

/// `exact` or `fixed` over values that arrive in pieces.
class running_sum {
 public:
  explicit running_sum(const plan& p) : types_(p.types), how_(on_all_cores(p).cpu_execution()) {
    if (p.how.info().installed == installed_sum::fixed)
      fixed_.emplace(p.storage, types_.accumulate, how_);
  }

  void add(values piece) {
    count_ += piece.count;
    if (fixed_) {
      fixed_->add(piece);
    } else {
      exact_add(exact_, piece, how_);
    }
  }

  result finish(const plan& p, const io::description& info, const choices& chosen) const {
    if (fixed_) return {p, {types_.finish(fixed_->sum(), count_)}};
    return exact_result(info, exact_, chosen);
  }

 private:
  arithmetic types_;
  execution how_;
  std::uint64_t count_ = 0;
  long_accumulator exact_;
  std::optional<fixed_stream> fixed_;
};

// Whether loading it maps a file, or at least needs no more memory than one array.
bool loads_cheaply(const io::request& wanted, progress& monitor) {
  std::error_code ignored;
  if (wanted.path == "-" || (wanted.by_rows && wanted.convert)) return false;
  if (wanted.path.starts_with("gen:") || std::filesystem::is_directory(wanted.path, ignored)) {
    return true;
  }
  return std::filesystem::is_regular_file(wanted.path, ignored) &&
         io::choose_format(io::open_file(wanted.path, monitor), wanted) != io::file_format::text;
}

class summation {
 public:
  summation(question asked, const io::request* wanted, progress& monitor)
      : asked_(std::move(asked)), monitor_(monitor), operands_(asked_, wanted, monitor) {
    if (asked_.strategies.empty()) asked_.strategies = {strategy::parse("exact")};
  }

  data_report run(io::array data) {
    const rows sums = start(data.info.type, false);
    finish(std::move(data), sums);
    return conclude({});
  }

  data_report run(io::request wanted) {
    // The type is not known yet. If it stops a kernel from streaming, the store takes over.
    const bool streams = std::ranges::all_of(asked_.strategies, [&](const strategy& how) {
      return can_stream(make_plan(how, dtype::f32, asked_.chosen), asked_);
    });
    // A whole sum needs only their total, which comes without them.
    if (!asked_.axis && !asked_.chosen.op.is_statistic() && asked_.chosen.op.per_slice())
      wanted.keep_remainders = false;
    const std::unique_ptr<io::input> source = io::open(wanted, monitor_);
    if (!streams && loads_cheaply(wanted, monitor_)) {
      load_each(*source, [&](const io::array& a) { finish(a, start(a.info.type, false)); });
    } else {
      stream(*source);
    }
    return conclude(source->notes());
  }

 private:
  data_report conclude(const std::vector<std::string>& notes) {
    note_missing_axis(done_, lacking_axis_, asked_);
    done_.notes.insert(done_.notes.begin(), notes.begin(), notes.end());
    operands_.add_notes(done_);
    return std::move(done_);
  }

  struct row {
    plan what;
    std::optional<running_sum> running;
  };
  using rows = std::vector<row>;

  rows start(dtype type, bool streaming) const {
    rows started;
    for (const strategy& how : asked_.strategies) {
      row& r = started.emplace_back(row{make_plan(how, type, asked_.chosen), std::nullopt});
      if (streaming && can_stream(r.what, asked_)) r.running.emplace(r.what);
    }
    return started;
  }

  void stream(io::input& source) {
    std::map<std::size_t, rows> arrays;
    io::chunk_store store;
    const auto infos = source.stream([&](std::size_t index, values chunk) {
      rows& sums = arrays[index];
      if (sums.empty()) sums = start(chunk.type, true);
      bool keep = false;
      for (row& r : sums) {
        if (r.running) r.running->add(chunk);
        keep = keep || !r.running;
      }
      if (keep) store.append(index, chunk);
    });
    const std::vector<io::region> kept = store.gather(infos.size(), monitor_);
    for (std::size_t index = 0; index < infos.size(); ++index) {
      // Moved out, so that the report can have their memory.
      rows sums = std::move(arrays[index]);
      if (!infos[index]) continue;
      io::description info = *infos[index];
      info.keys = source.keys();
      if (sums.empty()) sums = start(info.type, true);
      const std::span<const char> bytes = kept[index].bytes();
      finish(
          {info, {bytes.data(), info.type, bytes.size() / size_of(info.type)}, kept[index].owner()},
          sums);
      kept[index].done_with(0, bytes.size());
    }
  }

  result compute(plan p, const operands& of) {
    monitor_.report(fmt::format("{}: {}", printable(of.x.info.name), p.how.text()), -1);
    if (of.product) {
      result r = compute_product(on_all_cores(p), of, monitor_);
      r.what.at = p.at;
      done_.note_doubt(r.what, of.product->entries.length);
      return r;
    }
    const bool integers = gives_integers(p, of.x.info, asked_.chosen);
    if (!p.op.per_slice()) {
      result r = compute_outputs(on_all_cores(p), of, integers);
      r.what.at = p.at;
      done_.note_doubt(r.what, of.layout.length);
      return r;
    }
    const bool with_remainders = p.never_rounds() && of.has_remainders();
    // No other kernel takes remainders.
    if (with_remainders && p.where == backend::cuda) p.where = backend::cpu;
    result r{p, {}};
    if (integers && with_remainders) {
      if (asked_.axis) return sum_integers(p, of);
      r = exact_result(of.x.info, {}, asked_.chosen);
      r.what = p;
      return r;
    }
    if (with_remainders || of.has_gaps()) {
      r.values = reduce_slicewise(on_all_cores(p), of);
    } else {
      job work(on_all_cores(p), of.layout, of.with.data);
      const std::span<const double> found = work.run();
      r = {placed(p, work.what().place), {found.begin(), found.end()}};
      done_.note_doubt(work.what(), work.data().length);
    }
    // Integers have no -0, which 0 times -1 would give.
    if (p.never_rounds() && of.x.info.whole && of.with.info.whole) {
      for (double& value : r.values) value += 0.0;
    }
    if (integers && !std::ranges::all_of(r.values, is_short_integer)) return sum_integers(p, of);
    if (integers) r.long_integers.emplace();
    return r;
  }

  void finish(io::array data, const rows& sums) {
    std::optional<input_report> input = start_report(data.info, asked_);
    if (!input) {
      lacking_axis_.push_back(data.info);
      return;
    }
    const operands of = operands_.prepare_with_gaps(std::move(data), *input);
    for (const row& r : sums) {
      const plan p = formed(plan_for(r.what.how, of.x.info, asked_.chosen), of.x.info);
      input->results.push_back(r.running ? r.running->finish(p, of.x.info, asked_.chosen)
                                         : compute(p, of));
      if (p.where == backend::model) {
        const std::string at = p.at.text();
        done_.note(fmt::format("{}{} is simulated by its model", p.how.text(),
                               at.empty() ? "" : " at " + at));
      }
    }
    io::description& info = input->info;
    if (info.has_gaps && input->op.per_slice()) info.count -= info.skipped;
    if (info.whole) info.type = dtype::f64;
    note_losses(*input, of);
    done_.inputs.push_back(std::move(*input));
  }

  void note_losses(const input_report& input, const operands& of) {
    const io::description& info = input.info;
    // A failed command earlier in a pipe must not pass for data that sums to 0.
    if (info.count == 0) done_.note(quote(info.name) + " has no values");
    if (const std::uint64_t empty =
            of.has_gaps() && input.op.per_slice() ? count_empty_slices(of) : 0;
        empty != 0) {
      done_.note(fmt::format("{}: nothing is present in {} of {}, whose {} is therefore {}",
                             quote(info.name), empty, counted(of.layout.count(), "slice"),
                             input.op.title(), true_result(input.op, {}).text(1)));
    }
    if (info.rounded != 0 && info.source_sum && !info.remainder) {
      const operation op = input.has_arrays() ? ending::sum : input.op.end();
      done_.note(fmt::format(
          "{}: converting to {} changed {} of {} values; before that, the true {} of {} is {}",
          quote(info.name), name_of(info.type), info.rounded, info.count, op.name(),
          input.has_arrays() ? "all the finite values" : "the finite values",
          sum_or_mean(*info.source_sum, info.count, op.end()).decimal(input.truth_digits())));
    }
  }

  question asked_;
  progress& monitor_;
  operand_reader operands_;
  data_report done_;
  std::vector<io::description> lacking_axis_;
};

}  // namespace

data_report sum(const io::request& wanted, const question& asked, progress& monitor) {
  io::request reading = request_for(wanted, asked);
  // That takes half the memory and time, and `exact` has no use for a wider type.
  reading.narrow_integers =
      !asked.chosen.where && std::ranges::all_of(asked.strategies, [](const strategy& how) {
        return how.info().installed == installed_sum::exact;
      });
  return summation(asked, &reading, monitor).run(reading);
}

data_report sum(io::array data, const question& asked, progress& monitor) {
  return summation(asked, nullptr, monitor).run(std::move(data));
}

}  // namespace sumscope::study
