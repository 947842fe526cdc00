// The model of an order that ends in a race: partial sums that reach one total as they arrive.
#pragma once

#include "model/trees.hpp"

namespace sumscope {

/// A GPU's atomic addition to an f32 in global memory turns a subnormal operand or result into a
/// zero of its sign. Its other types, and a CPU, follow IEEE 754.
enum class atomics : std::uint8_t { ieee, gpu };

/// `total` must be a zero or the result of an atomic addition, so it needs no flushing itself.
template <atomics Kind, class Adder>
value_of<Adder> add_atomically(Adder& a, const value_of<Adder>& total,
                               const value_of<Adder>& operand) {
  if constexpr (Kind == atomics::gpu) {
    return a.flush(a.add(total, a.flush(operand)));
  } else {
    return a.add(total, operand);
  }
}

/// Chains the parts onto `total` in the order in which `arrivals(arrive)` calls `arrive(index)`.
/// The height is that of the worst order, so that one bound serves every outcome of the race.
template <atomics Kind, class Adder, class Arrivals>
value_of<Adder> join_racing(Adder& a, value_of<Adder> total, std::span<const value_of<Adder>> parts,
                            [[maybe_unused]] Arrivals arrivals) {
  if constexpr (std::is_same_v<Adder, height_adder>) {
    std::int64_t additions = total < 0 ? -1 : 0;
    for (const std::int64_t height : parts) {
      total = std::max(total, height);
      additions += height < 0 ? 0 : 1;
    }
    return total < 0 ? total : total + additions;
  } else {
    arrivals([&](std::uint64_t index) { total = add_atomically<Kind>(a, total, parts[index]); });
    return total;
  }
}

/// race(adder, n) does all that comes before the race, and returns a function from a seed to the
/// adder's value for all n terms.
template <class Race>
class race_model final : public model {
 public:
  race_model(arithmetic types, std::uint64_t run, atomics kind, Race race)
      : model(types), run_(run), kind_(kind), race_(std::move(race)) {}

  double result(values x) const override { return results_of_runs(x, {&run_, 1})[0]; }

  std::vector<double> results_of_runs(values x,
                                      std::span<const std::uint64_t> runs) const override {
    std::vector<double> results;
    results.reserve(runs.size());
    with_value_adder(x, types().accumulate, [&](auto adder) {
      const auto replay = race_(adder, x.count);
      for (const std::uint64_t run : runs) results.push_back(types().finish(replay(run), x.count));
      return 0.0;
    });
    return results;
  }

  std::optional<losses> audit(values x) const override {
    auditing_adder adder(x, types().accumulate);
    race_(adder, x.count)(run_);
    return adder.found();
  }

  std::optional<traced> trace(values x, trace_sink& sink) const override {
    tracing_adder adder(x, types().accumulate, sink);
    return race_(adder, x.count)(run_);
  }

 private:
  std::optional<double> accumulation_bound(values x) const override {
    height_adder adder;
    const std::int64_t height = std::max<std::int64_t>(race_(adder, x.count)(run_), 0);
    const bool flushes = kind_ == atomics::gpu && types().accumulate == dtype::f32;
    return add_up(tree_bound(x, types().accumulate, static_cast<std::uint64_t>(height)),
                  flushes ? flushing_bound(x) : 0);
  }

  std::uint64_t run_;
  atomics kind_;
  Race race_;
};

template <class Race>
model_ptr make_race_model(arithmetic types, std::uint64_t run, atomics kind, Race race) {
  return std::make_unique<race_model<Race>>(types, run, kind, std::move(race));
}

}  // namespace sumscope
