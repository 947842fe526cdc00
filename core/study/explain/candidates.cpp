#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "number/pieces.hpp"
#include "strategy/cpu_kernels.hpp"
#include "strategy/library.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

using enum condition;
using rarity = explain_candidate::rarity;
using enum explain_candidate::rarity;

// No library starts a thread for an array this small.
constexpr std::uint64_t most_for_one_thread = 16384;

struct setting_tried {
  std::uint64_t value;
  rarity met;
};
using settings = std::vector<setting_tried>;
using numbers = std::initializer_list<std::uint64_t>;

settings graded(numbers usual_ones, numbers occasional_ones, numbers rare_ones = {}) {
  settings all;
  for (const std::uint64_t value : usual_ones) all.push_back({value, usual});
  for (const std::uint64_t value : occasional_ones) all.push_back({value, occasional});
  for (const std::uint64_t value : rare_ones) all.push_back({value, rare});
  return all;
}

bool is_race(const strategy& how) { return how.info().depends_on.contains(run); }

bool is_cub(const strategy& how) { return how.info().name == "cub"; }

bool is_python(const strategy& how) { return how.info().name == "python"; }

// The elements of an array are not Python floats, so every version chains them, and from NumPy 2
// in their own type.
constexpr std::string_view python_chain = "python:version=3.11";

bool keeps_its_type_in_python(dtype type) { return type == dtype::f32 || type == dtype::f16; }

bool is_python_over_an_array(const plan& p) {
  return keeps_its_type_in_python(p.storage) && p.types.accumulate == p.storage &&
         p.types.round_to == p.storage && p.how.text() == python_chain;
}

// The multiprocessors of each architecture's best-known card.
constexpr std::pair<std::string_view, std::uint64_t> cards[] = {
    {"sm_90", 132}, {"sm_80", 108}, {"sm_100", 148}, {"sm_70", 80},
    {"sm_75", 40},  {"sm_86", 82},  {"sm_89", 128},  {"sm_120", 170}};

class enumeration {
 public:
  enumeration(const std::vector<explain_input>& inputs, const question& asked)
      : asked_(asked), storage_(inputs.front().array.info.type) {
    for (const explain_input& in : inputs) {
      longest_ = std::max(longest_, in.array.data.count);
      largest_ = std::max(largest_, in.array.data.count * in.place.outer * in.place.inner);
      one_type_ = one_type_ && in.array.info.type == storage_;
    }
  }

  std::vector<explain_candidate> all() {
    for (const strategy& how : asked_.strategies) add(how, usual);
    if (asked_.strategies.empty()) add_table();
    if (!asked_.chosen.accumulate && !asked_.chosen.round_to && one_type_) {
      add_other_types();
      add_python_over_an_array();
    }
    std::ranges::stable_sort(found_, {}, [](const explain_candidate& c) {
      return std::tuple(c.met, c.met != usual && !c.own_types, c.rank(), is_cub(c.how));
    });
    return std::move(found_);
  }

 private:
  void add_table() {
    for (const strategy& how : strategy::all()) {
      // The oracle has the bits of exact, and takes far longer.
      if (how.info().name != "reference") add(how, usual);
    }
    const auto add_each = [&](std::string_view start, numbers values) {
      for (const std::uint64_t value : values) {
        add(strategy::parse(fmt::format("{}={}", start, value)), occasional);
      }
    };
    add_each("pairwise:leaf", {1, 32, 64, 128, 512, 1024});
    add_each("simd:unroll", {1, 2, 8});
    add_each("kahan:lanes", {2, 4, 8, 16, 32});
    add_each("neumaier:lanes", {2, 4, 8, 16, 32});
    for (const auto& [arch, count] : std::span(cards).subspan(1)) {
      add(strategy::parse(fmt::format("cub:arch={}", arch)), occasional);
    }
  }

  settings thread_counts(const strategy& how) const {
    const bool library = how.info().library != nullptr;
    if (library && largest_ <= most_for_one_thread) return graded({1}, {});
    if (how.info().name == "jax") return graded({1, 2}, {});
    if (is_race(how)) return graded({4}, {3, 8}, {6, 16});
    settings counts = graded({1, 2, 4, 8, 16}, {3, 6, 10, 12, 20, 24, 32, 48, 64}, {96, 128});
    for (std::uint64_t t = 1; t <= (library ? 128 : 32); ++t) {
      if (std::ranges::count(counts, t, &setting_tried::value) == 0) counts.push_back({t, rare});
    }
    if (library) counts.insert(counts.end(), {{192, rare}, {256, rare}});
    return counts;
  }

  // An allocator aligns to 16 bytes; only a view starts elsewhere.
  settings offsets(const explain_candidate& c) const {
    if (is_cub(c.how)) return graded({0}, {}, {1});
    settings all = graded({0}, {});
    const std::uint64_t size = size_of(storage_);
    const std::uint64_t lanes = c.chosen.at[simd] / 8 / size_of(default_accumulator(storage_));
    for (std::uint64_t i = 1; i < lanes; ++i)
      all.push_back({i, i * size % 16 == 0 ? occasional : rare});
    return all;
  }

  settings settings_of(condition varied, const explain_candidate& c) const {
    const bool race = is_race(c.how);
    switch (varied) {
      case simd:
        // The two builds of Eigen differ only in AVX-512.
        if (c.how.text().ends_with("avx512=f")) return graded({}, {512});
        return c.is_library() ? graded({256, 128, 512}, {}) : graded({256, 128, 512}, {0});
      case offset: return offsets(c);
      case threads: return thread_counts(c.how);
      case ranks: return graded({8}, {2, 4, 16}, {32, 64, 128, 256, 512, 1024});
      case block: return race ? graded({256}, {}) : graded({256}, {128, 512, 1024}, {32, 64});
      case grid: {
        if (race) return graded({528}, {});
        // Every grid that has a thread for each term gives the same order.
        const std::uint64_t covering = divide_up(longest_, c.chosen.at[block]);
        settings all = graded({528}, {1, 1024}, {8, 16, 32, 64, 80, 108, 128, 132, 256, 512});
        std::erase_if(all, [&](const auto& s) { return s.met != usual && s.value >= covering; });
        if (covering > 528 && covering <= 0x7fffffff) all.push_back({covering, occasional});
        return all;
      }
      case sms:
        for (const auto& [arch, count] : cards) {
          if (is_cub(c.how) && c.how.setting("arch") == arch) return {{count, usual}};
        }
        return graded({132}, {});
      default: return graded({0}, {1, 2, 3}, {4, 5, 6, 7});
    }
  }

  void add(const strategy& how, rarity met) {
    choices chosen = asked_.chosen;
    chosen.where = backend::model;
    std::vector<explain_candidate> family{{how, chosen, met}};
    for (const condition varied : {simd, offset, threads, ranks, block, grid, sms, run}) {
      if (!how.info().depends_on.contains(varied) || chosen.at.has(varied)) continue;
      std::vector<explain_candidate> finer;
      for (const explain_candidate& parent : family) {
        for (const auto& [value, how_rare] : settings_of(varied, parent)) {
          explain_candidate& c = finer.emplace_back(parent);
          c.chosen.at.set(varied, value);
          c.met = std::max(c.met, how_rare);
        }
      }
      family = std::move(finer);
    }
    found_.insert(found_.end(), family.begin(), family.end());
  }

  // The usual orders again, as `dtype=` or a variable of another type would have them.
  void add_other_types() {
    using enum dtype;
    using pairs = std::vector<std::pair<dtype, dtype>>;
    const pairs others = storage_ == f64 ? pairs{{f32, f32}}
                         : storage_ == f32
                             ? pairs{{f64, f64}, {f64, f32}}
                             : pairs{{f32, f32}, {f32, storage_}, {storage_, storage_}};
    for (std::size_t i = 0, count = found_.size(); i < count; ++i) {
      const explain_candidate base = found_[i];
      if (base.met != usual || is_race(base.how)) continue;
      const arithmetic own = make_plan(base.how, storage_, base.chosen).types;
      for (const auto& [accumulator, result] : others) {
        if (accumulator == own.accumulate && result == own.round_to) continue;
        // Only NumPy and PyTorch take a `dtype=`, which sets both types.
        const library_info* library = base.how.info().library;
        const bool takes =
            library != nullptr && library->common && accumulator == result && size_of(result) != 2;
        if (base.is_library() && !takes) continue;
        explain_candidate& c = found_.emplace_back(base);
        c.chosen.accumulate = accumulator;
        c.chosen.round_to = result;
        c.met = occasional;
        c.own_types = false;
      }
    }
  }

  void add_python_over_an_array() {
    if (!keeps_its_type_in_python(storage_)) return;
    if (std::ranges::none_of(found_, is_python, &explain_candidate::how)) return;
    add(strategy::parse(python_chain), usual);
    explain_candidate& c = found_.back();
    c.chosen.accumulate = c.chosen.round_to = storage_;
    c.own_types = false;
  }

  const question& asked_;
  dtype storage_;
  std::uint64_t longest_ = 0;
  std::uint64_t largest_ = 0;  // the whole array, where an input is a slice of one
  bool one_type_ = true;
  std::vector<explain_candidate> found_;
};

}  // namespace

bool explain_candidate::is_library() const { return how.info().library != nullptr || is_cub(how); }

std::pair<int, rarity> explain_candidate::rank() const {
  return {is_library() ? 0 : is_race(how) ? 2 : 1, met};
}

plan explain_candidate::plan_for(const explain_input& input) const {
  return placed(make_plan(how, input.array.info.type, chosen), input.place);
}

double explain_candidate::cost(dtype storage) const {
  const strategy_info& info = how.info();
  if (info.cpu == model_as_kernel) return 40;
  const bool slow = info.accumulator != accumulator_rule::widened || info.name == "kahan" ||
                    size_of(chosen.accumulate.value_or(storage)) == 2;
  return (slow ? 3 : 1) * (chosen.stat ? 3 : 1);
}

std::vector<explain_candidate> explain_candidates(const std::vector<explain_input>& inputs,
                                                  const question& asked) {
  return enumeration(inputs, asked).all();
}

std::string library_title(const plan& p) {
  if (is_cub(p.how)) return "NVIDIA's CUB";
  if (is_python_over_an_array(p)) return "Python's sum over a NumPy 2 array";
  const library_info* library = p.how.info().library;
  return library != nullptr ? library->title(p) : "";
}

std::optional<std::string> library_doubt(const plan& p, std::uint64_t length) {
  if (is_cub(p.how) && p.stat) {
    return fmt::format("this is {} written with its sum, not its own function",
                       p.stat.is_dot() ? "a dot product" : "a two-pass variance");
  }
  if (is_python_over_an_array(p) && !p.stat) return std::nullopt;
  return doubt_about(p, length);
}

}  // namespace sumscope::study
