// The table of strategies. Every front end, benchmark and conformance test reads it.
#pragma once

#include <functional>

#include "gpu_kernels/common/kernel.hpp"
#include "model/model.hpp"
#include "strategy/conditions.hpp"

namespace sumscope {

struct library_info;
struct output_orders;
struct plan;
struct product_order;

struct parameter {
  std::string_view key;
  std::string_view initial;
  std::string_view allowed;  ///< in words: "1, 2, 4 or 8"
  /// The value as output spells it, or nothing if it is not allowed.
  std::optional<std::string> (*check)(std::string_view value);
};

/// What a strategy adds in unless told otherwise.
enum class accumulator_rule : std::uint8_t {
  widened,  ///< f32 for the 16-bit types, and otherwise the storage type
  storage,
  exact,  ///< it never rounds; the nominal type is as for `widened` and sets the default result
          ///< type
};

/// Those of the installed headers. `fixed` and `exact` also take their input in pieces.
enum class installed_sum : std::uint8_t { none, fixed, exact, fused };

/// How an order is spelled out as code for a CPU.
enum class loop_form : std::uint8_t {
  none,
  chain,
  sorted,
  tree,
  kahan,
  neumaier,
  vectors,
  threads
};

/// Writes the result of each slice.
using cpu_kernel = void (*)(const plan&, const slices&, double* results);

struct strategy_info {
  std::string_view name;
  std::string_view summary;
  std::vector<parameter> parameters = {};
  /// The conditions that can change its bits. Its guarantee is all the others.
  condition_set depends_on = {condition::shuffle};
  /// The conditions that its kernels obey without changing their bits.
  condition_set obeys = {};
  accumulator_rule accumulator = accumulator_rule::widened;
  model_ptr (*make_model)(const plan&) = nullptr;
  /// A strategy with neither kernel is only simulated.
  cpu_kernel cpu = nullptr;
  std::optional<gpu::kernel> cuda = {};
  /// The settings worth showing side by side, each in the form after the colon.
  std::vector<std::string_view> variants = {""};
  /// More settings that people's own loops have, for those who search for an order.
  std::vector<std::string_view> other_variants = {};
  /// Set for the model of a real library, whose types and axes follow that library.
  const library_info* library = nullptr;
  installed_sum installed = installed_sum::none;
  loop_form form = loop_form::none;
  /// Whether it takes tens of nanoseconds for a value, so that a study may leave it out.
  bool slow = false;
  /// Set if it has any prefix, window or keyed sums.
  const output_orders* outputs = nullptr;
  /// Set, in place of `make_model`, if it is only for dot and matrix products.
  product_order (*products)(const plan&) = nullptr;

  bool never_rounds() const { return accumulator == accumulator_rule::exact; }
  /// Whether it is there to check `exact`, and for nobody to ship.
  bool is_oracle() const { return never_rounds() && slow; }
  /// Whether the condition reaches its kernels.
  bool heeds(condition c) const { return depends_on.contains(c) || obeys.contains(c); }
};

std::span<const strategy_info> all_strategies();

/// A row of the table with a value for each of its parameters.
class strategy {
 public:
  /// Reads `name` or `name:key=value,key=value`. Throws `error`.
  static strategy parse(std::string_view text);

  /// Every variant of every strategy that can sum, in the order of the table.
  static std::vector<strategy> all();
  /// The same for `other_variants`.
  static std::vector<strategy> all_others();

  const strategy_info& info() const { return *info_; }
  /// Spelled out in full.
  std::string text() const;

  const std::string& setting(std::string_view key) const;
  std::uint64_t number(std::string_view key) const;
  bool has_parameter(std::string_view key) const;
  /// False for a parameter that took its default.
  bool was_given(std::string_view key) const { return (given_ >> index_of(key) & 1) != 0; }

  friend bool operator==(const strategy& a, const strategy& b) {
    return a.info_ == b.info_ && a.settings_ == b.settings_;
  }

 private:
  explicit strategy(const strategy_info& info) : info_(&info) {}

  std::size_t index_of(std::string_view key) const;

  const strategy_info* info_;
  std::vector<std::string> settings_;
  unsigned given_ = 0;  // a bit for each parameter
};

}  // namespace sumscope
