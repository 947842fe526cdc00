#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "number/pieces.hpp"
#include "strategy/library.hpp"
#include "strategy/product_job.hpp"
#include "study/axis.hpp"
#include "study/explain/steps.hpp"

namespace sumscope::study {
namespace {

using enum condition;
using rarity = explain_candidate::rarity;
using enum explain_candidate::rarity;
using family = explain_candidate::family;

// No library starts a thread for an array this small.
constexpr std::uint64_t max_for_one_thread = 16384;

struct setting_tried {
  std::uint64_t value;
  rarity met;
};
using setting_list = std::vector<setting_tried>;
using setting_values = std::initializer_list<std::uint64_t>;

setting_list graded(setting_values usual_ones, setting_values occasional_ones,
                    setting_values rare_ones = {}) {
  setting_list all;
  for (const std::uint64_t value : usual_ones) all.push_back({value, usual});
  for (const std::uint64_t value : occasional_ones) all.push_back({value, occasional});
  for (const std::uint64_t value : rare_ones) all.push_back({value, rare});
  return all;
}

bool is_race(const strategy& how) { return how.info().depends_on.contains(run); }

bool is_cub(const strategy& how) { return how.info().cuda == gpu::kernel::cub; }

// The elements of an array are not Python floats, so every version chains them, and from NumPy 2
// in their own type.
std::string_view over_an_array(const strategy& how) {
  return how.info().library != nullptr ? how.info().library->over_an_array : "";
}

bool keeps_its_type_in_python(dtype type) { return type == dtype::f32 || type == dtype::f16; }

bool is_python_over_an_array(const plan& p) {
  return keeps_its_type_in_python(p.storage) && p.types.accumulate == p.storage &&
         p.types.round_to == p.storage && p.how.text() == over_an_array(p.how);
}

struct known_card {
  std::string_view name;
  std::string_view arch;
  std::uint64_t sms;
  rarity met = occasional;
};

// Each architecture's best-known card comes first, and CUB is tried on those alone.
constexpr std::size_t architectures = 8;
constexpr known_card cards[] = {{"an H100", "sm_90", 132, usual},
                                {"an A100", "sm_80", 108, usual},
                                {"a B200", "sm_100", 148},
                                {"a V100", "sm_70", 80},
                                {"a T4", "sm_75", 40},
                                {"an RTX 3090", "sm_86", 82},
                                {"an RTX 4090", "sm_89", 128},
                                {"an RTX 5090", "sm_120", 170},
                                {"an H100 PCIe", "sm_90", 114, rare},
                                {"an L4", "sm_89", 58, rare},
                                {"an L40S", "sm_89", 142, rare},
                                {"an RTX A6000", "sm_86", 84, rare}};

// By default nvcc 13 makes PTX for sm_75, which an RTX 5090 runs with more blocks than a T4 holds.
constexpr std::string_view cub_from_ptx = "cub:arch=sm_75,blocks=5,blocks64=4";

std::string_view card_for_cub(const strategy& how) {
  const std::string& arch = how.setting("arch");
  return arch == "sm_75" && how.setting("blocks") == "5" ? "sm_120" : std::string_view(arch);
}

bool runs_on_a_card(const strategy& how) {
  return how.info().library != nullptr && how.info().library->launch != nullptr;
}

explain_candidate moved_to(const known_card& card, explain_candidate c) {
  if (c.how.info().depends_on.contains(sms)) c.chosen.at.set(sms, card.sms);
  if (c.how.has_parameter("arch")) {
    std::string text = fmt::format("{}:version={}", c.how.info().name, c.how.setting("version"));
    if (card.arch != cards[0].arch) text += fmt::format(",arch={}", card.arch);
    c.how = strategy::parse(text);
  }
  return c;
}

std::vector<launch_key> launches(const explain_candidate& c,
                                 std::span<const explain_input> inputs) {
  std::vector<launch_key> all;
  for (const explain_input& in : inputs) {
    all.push_back(c.how.info().library->launch(c.plan_for(in), in.array.data.count));
  }
  return all;
}

std::vector<std::string> cards_like(const explain_candidate& c,
                                    std::span<const explain_input> inputs) {
  const std::vector<launch_key> own = launches(c, inputs);
  std::vector<std::string> names;
  for (const known_card& card : cards) {
    if (launches(moved_to(card, c), inputs) == own) names.emplace_back(card.name);
  }
  return names;
}

launch_key launch_on(const known_card& card, plan p, std::uint64_t length) {
  p.at.set(sms, card.sms);
  return p.how.info().library->launch(p, length);
}

std::string title_on(const plan& p, std::vector<std::string> names) {
  if (names.size() == std::size(cards)) return title_of(p);
  if (names.empty()) return title_of(p, fmt::format("a GPU of {} multiprocessors", p.at[sms]));
  if (names.size() > 2) names = {names.front(), fmt::format("{} other cards", names.size() - 1)};
  return title_of(p, join_words(names, "or"));
}

bool launch_races(explain_candidate c, std::span<const explain_input> inputs) {
  const std::vector<launch_key> own = launches(c, inputs);
  c.chosen.at.set(run, c.chosen.at[run] + 1);
  return launches(c, inputs) != own;
}

family family_of(const strategy& how) {
  const library_info* library = how.info().library;
  if (library != nullptr)
    return library->other_operation ? family::other_operation : family::library;
  return is_cub(how) ? family::library : is_race(how) ? family::race : family::other_order;
}

class enumeration {
 public:
  enumeration(const std::vector<explain_input>& inputs, const question& asked)
      : inputs_(inputs), asked_(asked), storage_(inputs.front().array.info.type) {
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
    for (const strategy& how : strategies_for(asked_.chosen.op, storage_)) {
      // The oracle has the bits of exact, and takes far longer.
      if (how.info().is_oracle()) continue;
      const bool is_sum = asked_.chosen.op == ending::sum;
      if (family_of(how) != family::other_operation) {
        add(how, usual);
      } else if (is_sum) {
        add(how, occasional);
      }
    }
    for (const strategy& how : strategy::all_others()) add(how, occasional);
    for (const strategy& how : product_variants(asked_.chosen.op, storage_, true))
      add(how, occasional);
    for (const known_card& card : std::span(cards).subspan(1, architectures - 1)) {
      add(strategy::parse(fmt::format("cub:arch={}", card.arch)), occasional);
    }
    if (storage_ == dtype::f32) add(strategy::parse(cub_from_ptx), occasional);
  }

  setting_list thread_counts(const strategy& how) const {
    const bool library = how.info().library != nullptr;
    if (library && largest_ <= max_for_one_thread) return graded({1}, {});
    if (library && how.info().library->max_threads == 2) return graded({1, 2}, {});
    if (is_race(how)) return graded({4}, {3, 8}, {6, 16});
    setting_list counts = graded({1, 2, 4, 8, 16}, {3, 6, 10, 12, 20, 24, 32, 48, 64}, {96, 128});
    for (std::uint64_t t = 1; t <= (library ? 128 : 32); ++t) {
      if (std::ranges::count(counts, t, &setting_tried::value) == 0) counts.push_back({t, rare});
    }
    if (library) counts.insert(counts.end(), {{192, rare}, {256, rare}});
    return counts;
  }

  // An allocator aligns to 16 bytes; only a view starts elsewhere.
  setting_list offsets(const explain_candidate& c) const {
    if (is_cub(c.how)) return graded({0}, {}, {1});
    if (runs_on_a_card(c.how)) return graded({0}, {}, {1, 2, 3, 4, 5, 6, 7});
    setting_list all = graded({0}, {});
    const std::uint64_t size = size_of(storage_);
    const std::uint64_t lanes = c.chosen.at[simd] / 8 / size_of(default_accumulator(storage_));
    for (std::uint64_t i = 1; i < lanes; ++i)
      all.push_back({i, i * size % 16 == 0 ? occasional : rare});
    return all;
  }

  setting_list settings_of(condition varied, const explain_candidate& c) const {
    const bool race = is_race(c.how);
    switch (varied) {
      case simd:
        // The two builds of Eigen differ only in AVX-512.
        if (c.how.has_parameter("avx512") && c.how.setting("avx512") == "f")
          return graded({}, {512});
        return c.is_library() ? graded({256, 128, 512}, {}) : graded({256, 128, 512}, {0});
      case offset: return offsets(c);
      case threads: return thread_counts(c.how);
      case ranks: return graded({8}, {2, 4, 16}, {32, 64, 128, 256, 512, 1024});
      case block: return race ? graded({256}, {}) : graded({256}, {128, 512, 1024}, {32, 64});
      case grid: {
        if (race) return graded({528}, {});
        // Every grid that has a thread for each term gives the same order.
        const std::uint64_t covering = divide_up(longest_, c.chosen.at[block]);
        setting_list all = graded({528}, {1, 1024}, {8, 16, 32, 64, 80, 108, 128, 132, 256, 512});
        std::erase_if(all, [&](const auto& s) { return s.met != usual && s.value >= covering; });
        if (covering > 528 && covering <= 0x7fffffff) all.push_back({covering, occasional});
        return all;
      }
      case sms:
        for (const known_card& card : cards) {
          if (is_cub(c.how) && card_for_cub(c.how) == card.arch) return {{card.sms, usual}};
        }
        return graded({132}, {});
      default: return graded({0}, {1, 2, 3}, {4, 5, 6, 7});
    }
  }

  void add(const strategy& how, rarity met) {
    // The models of libraries are of their sums, and not of their products.
    const bool is_model = how.info().library != nullptr || is_cub(how);
    if (is_model && asked_.chosen.op.is_matrix() && asked_.strategies.empty()) return;
    choices chosen = asked_.chosen;
    chosen.where = backend::model;
    std::vector<explain_candidate> tried{{how, chosen, family_of(how), met}};
    if (how.info().products != nullptr && !is_race(how) &&
        (chosen.op.is_matrix() || narrows(make_plan(how, storage_, chosen))))
      tried.front().kind = family::product_kernel;
    if (runs_on_a_card(how)) tried = on_each_card(tried.front());
    for (const condition varied : {simd, offset, threads, ranks, block, grid, sms, run}) {
      if (!how.info().depends_on.contains(varied) || tried.front().chosen.at.has(varied)) continue;
      std::vector<explain_candidate> finer;
      for (const explain_candidate& parent : tried) {
        for (const auto& [value, how_rare] : settings_of(varied, parent)) {
          explain_candidate& c = finer.emplace_back(parent);
          c.chosen.at.set(varied, value);
          c.met = std::max(c.met, how_rare);
        }
      }
      tried = std::move(finer);
    }
    if (runs_on_a_card(how)) keep_distinct_launches(tried);
    found_.insert(found_.end(), tried.begin(), tried.end());
  }

  // The known cards that fit what the user said of theirs, or else just what they said.
  static std::vector<explain_candidate> on_each_card(const explain_candidate& c) {
    const bool arch_given = c.how.has_parameter("arch") && c.how.was_given("arch");
    std::vector<explain_candidate> each;
    for (const known_card& card : cards) {
      if (arch_given && c.how.setting("arch") != card.arch) continue;
      if (c.chosen.at.has(sms) && c.chosen.at[sms] != card.sms) continue;
      each.push_back(moved_to(card, c));
      if (each.size() > 1) each.back().met = std::max(c.met, card.met);
    }
    if (each.empty()) each.push_back(c);
    return each;
  }

  // Most cards and offsets add a given input alike, and each copy would count as a rival. A race
  // is tried only by name: its simulated runs are not the card's, so they match by luck alone.
  void keep_distinct_launches(std::vector<explain_candidate>& tried) const {
    std::ranges::stable_sort(tried, {}, &explain_candidate::met);
    std::set<std::vector<launch_key>> seen;
    std::vector<explain_candidate> kept;
    for (explain_candidate& c : tried) {
      if (asked_.strategies.empty() && launch_races(c, inputs_)) continue;
      if (seen.insert(launches(c, inputs_)).second) kept.push_back(std::move(c));
    }
    tried = std::move(kept);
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
    const auto python = std::ranges::find_if(
        found_, [](const explain_candidate& c) { return !over_an_array(c.how).empty(); });
    if (python == found_.end()) return;
    add(strategy::parse(over_an_array(python->how)), usual);
    explain_candidate& c = found_.back();
    c.chosen.accumulate = c.chosen.round_to = storage_;
    c.own_types = false;
  }

  std::span<const explain_input> inputs_;
  const question& asked_;
  dtype storage_;
  std::uint64_t longest_ = 0;
  std::uint64_t largest_ = 0;  // the whole array, where an input is a slice of one
  bool one_type_ = true;
  std::vector<explain_candidate> found_;
};

}  // namespace

plan explain_candidate::plan_for(const explain_input& input) const {
  const io::description& info = input.array.info;
  return placed(formed(make_plan(how, info.type, chosen), info), input.place);
}

double explain_candidate::cost(dtype storage) const {
  const strategy_info& info = how.info();
  if (info.slow) return 40;
  const bool slow = info.accumulator != accumulator_rule::widened ||
                    info.form == loop_form::kahan ||
                    size_of(chosen.accumulate.value_or(storage)) == 2;
  return (slow ? 3 : 1) * (chosen.op.is_statistic() ? 3 : 1);
}

std::vector<explain_candidate> explain_candidates(const std::vector<explain_input>& inputs,
                                                  const question& asked) {
  return enumeration(inputs, asked).all();
}

std::string library_title(const plan& p) {
  if (is_cub(p.how)) return "NVIDIA's CUB";
  if (is_python_over_an_array(p)) return "Python's sum over a NumPy 2 array";
  return p.how.info().library != nullptr ? title_of(p) : "";
}

std::string library_title(std::span<const explain_candidate> matched,
                          std::span<const explain_input> inputs) {
  const explain_candidate& first = matched.front();
  const plan p = first.plan_for(inputs.front());
  // Which simulated run of a race matched says nothing of the card.
  if (!runs_on_a_card(first.how) || launch_races(first, inputs)) return library_title(p);
  std::vector<std::string> names;
  for (const explain_candidate& c : matched) {
    for (std::string& name : cards_like(c, inputs)) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  return title_on(p, std::move(names));
}

std::vector<std::uint64_t> distinct_sms(const plan& p, std::uint64_t length) {
  std::set<launch_key> seen;
  std::vector<std::uint64_t> counts;
  for (const known_card& card : cards) {
    if (!runs_on_a_card(p.how) ? card.met == usual : seen.insert(launch_on(card, p, length)).second)
      counts.push_back(card.sms);
  }
  return counts;
}

std::string library_title(std::span<const plan> matched, std::uint64_t length) {
  const plan& first = matched.front();
  if (!runs_on_a_card(first.how) || first.races()) return library_title(first);
  std::vector<std::string> names;
  for (const known_card& card : cards) {
    const auto is_alike = [&](const plan& p) {
      return p.how.info().library->launch(p, length) == launch_on(card, p, length);
    };
    if (std::ranges::any_of(matched, is_alike)) names.emplace_back(card.name);
  }
  return title_on(first, std::move(names));
}

condition_set settled_conditions(const explain_candidate& c, std::span<const explain_input> inputs,
                                 condition_set chosen) {
  if (!runs_on_a_card(c.how)) return chosen;
  if (cards_like(c, inputs).size() == std::size(cards)) chosen.insert(sms);
  if (!launch_races(c, inputs)) chosen.insert(run);
  return chosen;
}

std::optional<std::string> library_doubt(const plan& p, std::uint64_t length) {
  if (is_cub(p.how) && p.op.is_statistic()) return doubt_about_formula(p.op);
  if (is_cub(p.how) && p.how.setting("arch") != "sm_90") {
    return fmt::format("its order on {} was read from the source, and never run",
                       p.how.setting("arch"));
  }
  if (is_python_over_an_array(p) && !p.op.is_statistic()) return std::nullopt;
  return doubt_about(p, length);
}

}  // namespace sumscope::study
