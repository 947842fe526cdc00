#include "cluster/sum.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "cluster/together.hpp"
#include "io/share.hpp"
#include "mpi/merge.hpp"
#include "study/integer_sums.hpp"
#include "study/timing.hpp"
#include "sum/exact.hpp"
#include "sum/fixed.hpp"

namespace sumscope::cluster {
namespace {

using mpi::check;

/// One rank's sums of its part of one array.
struct partial {
  long_accumulator exact;
  std::optional<fixed_stream> floating_point;
};

/// Brings values in from the disk, so that neither timed sum pays for that.
void touch(values x) {
  const volatile char* bytes = static_cast<const char*>(x.data);
  for (std::uint64_t i = 0; i < x.bytes(); i += 64) static_cast<void>(bytes[i]);
}

/// Replaces the total of a part's values by that of its numbers as they are stored.
void take_remainders(long_accumulator& total, const io::description& info) {
  if (!info.remainder->complete) {
    throw error(
        fmt::format("{} holds long doubles beyond the range of f64; use sumscope sum, or "
                    "round them first with --convert f64",
                    quote(info.name)));
  }
  const exact_number rounded = true_result(total);
  if (!rounded.finite) return;
  for (rational rest = *info.source_sum - *rounded.finite; rest.sign() != 0;) {
    const double part = rest.round_to(dtype::f64);
    total.add_part(decode(bits_of(part), format_of(dtype::f64)));
    rest = rest - rational::of(part);
  }
}

class cluster_sum {
 public:
  cluster_sum(const cluster_question& asked, const mpi::group& ranks)
      : asked_(asked), ranks_(ranks) {}

  cluster_report run(io::request wanted, progress& monitor) {
    wanted.narrow_integers = !asked_.compare;
    converted_ = wanted.convert.has_value();
    on_every_rank(ranks_, [&] {
      const io::share mine{static_cast<std::uint64_t>(ranks_.rank),
                           static_cast<std::uint64_t>(ranks_.size)};
      source_ = io::open_share(wanted, mine, monitor);
    });
    require_alike(ranks_, source_.layout,
                  "finds other arrays, types or shapes in its input than rank 0 does");
    require_alike(
        ranks_,
        fmt::format("{} {} {}", asked_.compare, wanted.convert ? name_of(*wanted.convert) : "",
                    fmt::join(wanted.missing, " ")),
        "was given other options than rank 0");
    on_every_rank(ranks_, [&] { read(); });
    if (source_.arrays.empty()) learn_arrays_of_first();

    std::vector<long_accumulator> totals;
    price_.exact.allreduce =
        run_collective([&] { totals = exact_; }, [&] { mpi::merge_across(totals, ranks_); });
    if (asked_.compare) allreduce_floating_point();
    return describe(totals);
  }

 private:
  void read() {
    if (!source_.part) return;
    std::vector<partial> sums;
    const auto infos = source_.part->stream([&](std::size_t index, values chunk) {
      if (index >= sums.size()) sums.resize(index + 1);
      if (asked_.compare) return add_timed(sums[index], chunk);
      exact_add(sums[index].exact, chunk);
    });
    sums.resize(infos.size());
    for (std::size_t i = 0; i < infos.size(); ++i) {
      if (!infos[i]) continue;
      infos_.push_back(*infos[i]);
      if (infos[i]->remainder) take_remainders(sums[i].exact, *infos[i]);
      infos_.back().remainder.reset();
      exact_.push_back(sums[i].exact);
      floating_point_.push_back(sums[i].floating_point ? sums[i].floating_point->sum() : -0.0);
    }
  }

  void add_timed(partial& sums, values chunk) {
    if (!sums.floating_point)
      sums.floating_point.emplace(chunk.type, default_accumulator(chunk.type), execution{});
    // Short enough that both sums find it in the same level of the cache.
    const std::uint64_t step = (256 << 10) / size_of(chunk.type);
    for (std::uint64_t first = 0; first < chunk.count; first += step) {
      const values part = chunk.part(first, std::min(step, chunk.count - first));
      touch(part);
      const stopwatch clock;
      exact_add(sums.exact, part);
      const double between = clock.seconds();
      sums.floating_point->add(part);
      price_.floating_point.local += clock.seconds() - between;
      price_.exact.local += between;
    }
  }

  /// Where rank 0 read everything, only it knows the arrays. The others join in with empty sums.
  void learn_arrays_of_first() {
    std::string types;
    for (const io::description& info : infos_) types += static_cast<char>(info.type);
    types = broadcast(ranks_, types);
    infos_.resize(types.size());
    exact_.resize(types.size());
    floating_point_.resize(types.size(), -0.0);
    for (std::size_t i = 0; i < types.size(); ++i) infos_[i].type = static_cast<dtype>(types[i]);
  }

  /// Runs it once or, for a comparison, often enough to return a time.
  double run_collective(const std::function<void()>& prepare,
                        const std::function<void()>& reduce) const {
    prepare();
    reduce();
    if (!asked_.compare) return 0;
    std::array<double, 9> seconds{};
    for (double& sample : seconds) {
      prepare();
      check(MPI_Barrier(ranks_.comm));
      const stopwatch clock;
      reduce();
      sample = clock.seconds();
    }
    keep_slowest(seconds);
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  }

  void keep_slowest(std::span<double> seconds) const {
    check(MPI_Allreduce(MPI_IN_PLACE, seconds.data(), static_cast<int>(seconds.size()), MPI_DOUBLE,
                        MPI_MAX, ranks_.comm));
  }

  template <class T>
  double allreduce_as(MPI_Datatype mpi_type) {
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < infos_.size(); ++i) {
      if (default_accumulator(infos_[i].type) == dtype_of<T>) chosen.push_back(i);
    }
    if (chosen.empty()) return 0;
    std::vector<T> sums(chosen.size());
    const auto prepare = [&] {
      for (std::size_t k = 0; k < chosen.size(); ++k)
        sums[k] = static_cast<T>(floating_point_[chosen[k]]);
    };
    const double seconds = run_collective(prepare, [&] {
      check(MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), mpi_type,
                          MPI_SUM, ranks_.comm));
    });
    for (std::size_t k = 0; k < chosen.size(); ++k) floating_point_[chosen[k]] = sums[k];
    return seconds;
  }

  void allreduce_floating_point() {
    price_.floating_point.allreduce = allreduce_as<float>(MPI_FLOAT);
    price_.floating_point.allreduce += allreduce_as<double>(MPI_DOUBLE);
    keep_slowest({&price_.exact.local, 1});
    keep_slowest({&price_.floating_point.local, 1});
  }

  /// Turns the descriptions of this rank's parts into those of the whole arrays.
  void describe_wholes(const std::vector<long_accumulator>& totals) {
    std::vector<std::uint64_t> counts;
    for (const io::description& info : infos_)
      counts.insert(counts.end(), {info.rounded, info.skipped});
    check(MPI_Allreduce(MPI_IN_PLACE, counts.data(), static_cast<int>(counts.size()), MPI_UINT64_T,
                        MPI_SUM, ranks_.comm));
    for (std::size_t i = 0; i < infos_.size(); ++i) {
      infos_[i].count = totals[i].count();
      infos_[i].rounded = counts[2 * i];
      infos_[i].skipped = counts[2 * i + 1];
      infos_[i].shape =
          infos_[i].skipped == 0 ? source_.arrays[i].shape : std::vector{infos_[i].count};
      infos_[i].source_sum.reset();
    }
  }

  cluster_report describe(const std::vector<long_accumulator>& totals) {
    cluster_report done;
    done.ranks = ranks_.size;
    if (asked_.compare) done.price = price_;
    std::vector<std::string> notes =
        source_.part ? source_.part->notes() : std::vector<std::string>();
    if (!source_.arrays.empty()) {
      describe_wholes(totals);
      if (ranks_.size > 1) notes = collect_notes(ranks_, notes);
    }
    if (ranks_.rank != 0) return done;
    done.exact.notes = source_.notes;
    done.exact.notes.insert(done.exact.notes.end(), notes.begin(), notes.end());
    for (std::size_t i = 0; i < infos_.size(); ++i) add_array(done, i, totals[i]);
    done.exact.note_inputs();
    return done;
  }

  void add_array(cluster_report& done, std::size_t index, const long_accumulator& total) const {
    const io::description& info = infos_[index];
    const result found = exact_result(info, total, asked_.chosen);
    const dtype type = found.what.types.round_to;
    const operation op = found.what.types.end;
    const double exact = found.values[0];
    input_report& input = done.exact.inputs.emplace_back();
    input.info = info;
    if (info.whole) input.info.type = dtype::f64;
    input.op = op;
    input.results.push_back(found);
    cluster_array& array = done.arrays.emplace_back();
    array.sole_reader = source_.arrays.empty() ? 0 : source_.arrays[index].sole_reader;
    if (info.count == 0) done.exact.note(quote(info.name) + " has no values");
    if (info.rounded != 0 && converted_) {
      done.exact.note(fmt::format("{}: converting to {} changed {} of {} values", quote(info.name),
                                  name_of(info.type), info.rounded, info.count));
    }
    if (!asked_.compare) return;
    input.truth = true_result(total, op.end());
    input.results[0].worst = {0, *input.truth, deviation_of(exact, *input.truth, type)};
    const double value = arithmetic{default_accumulator(info.type), type, op.end()}.finish(
        floating_point_[index], info.count);
    array.floating_point = {value, deviation_of(value, *input.truth, type)};
  }

  const cluster_question& asked_;
  const mpi::group& ranks_;
  io::shared_input source_;
  bool converted_ = false;
  // These three have an element for each array.
  std::vector<io::description> infos_;
  std::vector<long_accumulator> exact_;
  std::vector<double> floating_point_;
  cluster_report::prices price_;
};

}  // namespace

cluster_report sum_on_cluster(const io::request& wanted, const cluster_question& asked,
                              const mpi::group& ranks, progress& monitor) {
  return cluster_sum(asked, ranks).run(wanted, monitor);
}

}  // namespace sumscope::cluster
