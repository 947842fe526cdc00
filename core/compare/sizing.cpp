#include "compare/sizing.hpp"

#include <algorithm>
#include <cmath>

#include "compare/printed_limit.hpp"

namespace sumscope::compare {
namespace {

using io::stored_type;

/// Amplified rounding and other shuffle seeds left small networks correlated above 0.55, and other
/// initial seeds below 0.3.
constexpr double weak_correlation = 0.4;
constexpr std::uint64_t fewest_to_correlate = 16;

struct tolerance {
  double limit;  ///< on the relative distance of all tensors together
  double slack;  ///< how many times that one tensor, or its worst element, may reach
};

/// A changed order of additions moves f32 results by up to a few epsilons. Narrow types are rounded
/// from wider sums, so there it flips a few last bits, and a whole epsilon is what a seed does.
tolerance tolerance_of(const measured_tensor& t) {
  constexpr tolerance single = {f32_limit, limit_slack};
  switch (t.type->id) {
    case stored_type::f32: return single;
    case stored_type::f16: return {0x1p-12, 8};
    case stored_type::bf16: return {0x1p-9, 8};
    default: break;
  }
  if (t.type->bits <= 8) return {0x1p-9, 8};
  if (t.printed_limit) return {*t.printed_limit, limit_slack};
  return t.type->bits == 64 && t.fits_f32 ? single : tolerance{f64_limit, limit_slack};
}

bool differs(const measured_tensor& t) { return t.shown.status == tensor_status::differs; }

bool within_one_ulp(const measured_tensor& t) {
  // Below 16 bits, neighbouring values are too far apart for that to mean anything.
  return t.type->bits >= 16 && t.shown.apart.max_ulps.value_or(2) <= 1;
}

/// Whether one run has nothing where the other has something, in most elements and by more than a
/// last bit. `a` and `b` are the sizes of the tensor's two versions, or of its two moves.
bool is_one_sided(const measured_tensor& t, long double a, long double b) {
  return (a == 0) != (b == 0) && t.shown.apart.share() > 0.5 && !within_one_ulp(t);
}

bool is_zero_in_one(const measured_tensor& t) { return is_one_sided(t, t.sums.aa, t.sums.bb); }

long double root_mean(long double squares, std::uint64_t count) {
  return std::sqrt(squares / static_cast<long double>(std::max<std::uint64_t>(count, 1)));
}

/// The upper quartile of the tensors' sizes: that of the weights, among an optimiser's moments. Its
/// step counters are no guide.
long double typical_magnitude(const measured_pair& pair) {
  std::vector<long double> sizes;
  for (const measured_tensor& t : pair.tensors) {
    if (t.floating && t.sums.count > 1 && t.sums.square() > 0)
      sizes.push_back(root_mean(t.sums.square(), t.sums.count));
  }
  std::ranges::sort(sizes);
  return sizes.empty() ? 0 : sizes[(sizes.size() - 1) * 3 / 4];
}

gap_size size_of(const measured_tensor& t, long double typical) {
  const gap& apart = t.shown.apart;
  if (!differs(t)) return gap_size::none;
  if (apart.non_finite != 0) return gap_size::larger;
  if (t.floating && !t.far_number && !t.clock_or_count && !is_zero_in_one(t)) {
    const auto [limit, slack] = tolerance_of(t);
    const bool close = *apart.relative <= slack * limit &&
                       t.sums.largest_gap <= 4 * slack * limit * t.sums.largest;
    if (close || within_one_ulp(t)) return gap_size::rounding;
    // A bias before a normalisation starts at zero and gathers nothing but rounding noise.
    if (t.sums.largest_gap <= std::min(limit, f32_limit) * typical) return gap_size::negligible;
  }
  const bool weak = t.shown.correlation && std::abs(*t.shown.correlation) < weak_correlation;
  return weak && apart.differing >= fewest_to_correlate && apart.share() > 0.25
             ? gap_size::unrelated
             : gap_size::larger;
}

/// Sums over the tensors that differ.
struct pool {
  long double square = 0, dd = 0, allowed = 0, excess = 0, var_a = 0, var_b = 0, cov = 0;
  std::uint64_t count = 0, unrelated = 0, imbalance = 0;
  bool any = false, all_small = true;

  void add(const measured_tensor& t, gap_size size, double limit, bool surely_rounding) {
    any = true;
    imbalance += t.imbalance;
    square += t.sums.square();
    dd += t.sums.dd;
    allowed += limit * limit * t.sums.square();
    if (size == gap_size::negligible) return;
    if (!surely_rounding) excess += t.sums.dd;
    var_a += t.sums.var_a, var_b += t.sums.var_b, cov += t.sums.cov;
    count += t.shown.apart.count;
    unrelated += size == gap_size::unrelated ? t.shown.apart.count : 0;
    all_small &= size == gap_size::rounding;
  }

  bool small() const { return all_small && excess <= allowed; }

  std::optional<double> correlation() const {
    const bool both_vary = var_a > 0 && var_b > 0;
    if (!both_vary) return std::nullopt;
    return static_cast<double>(cov / std::sqrt(var_a * var_b));
  }

  /// An optimiser's moments lose their correlation long before the weights do, so a majority of the
  /// elements is not enough: the large values must be among them.
  bool uncorrelated() const {
    const bool weak = std::abs(correlation().value_or(1)) < weak_correlation;
    return unrelated != 0 && (weak ? 4 * unrelated >= count : 10 * unrelated >= 9 * count);
  }
};

/// A tensor's gap beside how far the two runs moved it. Lengths are root mean squares.
struct stride {
  long double gap = 0, a = 0, b = 0;
  bool flips = false;  ///< whether an element took the largest step in opposite directions

  long double length() const { return std::max(a, b); }
  long double share() const { return length() == 0 ? 0 : gap / length(); }
  long double cosine() const { return a * b == 0 ? 1 : (a * a + b * b - gap * gap) / (2 * a * b); }
  /// Rounding errors point anywhere but along the move. A norm in bf16 can scale it by 2^-8.
  bool stretched() const { return share() > 0x1p-7 && std::abs(a - b) > 0.9 * gap; }
  /// In scripts/diff_rates.py, another dropout mask gave shares from 0.22. Adam's first step is the
  /// gradient's sign: 16-bit products need flip only one in 100 for 0.2, and masks gave from 0.55.
  bool astray() const { return stretched() || share() > (flips ? 0.5 : 0.2); }
};

class sizer {
 public:
  sizer(const measured_pair& pair, const history* past)
      : pair_(pair), past_(past), typical_(typical_magnitude(pair)) {
    std::uint64_t largest = 0;
    for (const measured_tensor& t : pair.tensors) {
      out_.sizes.push_back(size_of(t, typical_));
      if (t.floating) largest = std::max(largest, t.sums.count);
    }
    for (std::size_t i = 0; i < pair.tensors.size(); ++i) {
      const measured_tensor& t = pair.tensors[i];
      if (!t.floating) continue;
      const bool flat = std::ranges::count_if(t.shown.a->shape, [](auto n) { return n > 1; }) < 2;
      (flat && 8 * t.sums.count <= largest ? vectors_ : matrices_)
          .push_back({t, i, stride_of(t, move_of(i)), move_of(i).known});
    }
    weigh_moves();
  }

  std::vector<std::string> inert_vectors() const {
    std::vector<std::string> names;
    for (const part& p : vectors_) {
      if (is_inert(p)) names.push_back(p.t.shown.name);
    }
    return names;
  }

  sizing finish() {
    const bool matrices_close = pool_of(matrices_).small();
    if (matrices_close) set_noise_aside();
    pool floats = pool_of(matrices_);
    for (const part& p : vectors_) add(p, floats);
    pool others;
    bool structural = false;
    for (std::size_t i = 0; i < pair_.tensors.size(); ++i) {
      const measured_tensor& t = pair_.tensors[i];
      structural |= t.shown.status != tensor_status::identical && !differs(t);
      if (!differs(t)) continue;
      if (!t.floating) {
        others.add(t, out_.sizes[i], 0, false);
      } else if (out_.coarsest == nullptr || t.type->bits < out_.coarsest->bits) {
        out_.coarsest = t.type;
      }
    }
    if (floats.square > 0) {
      out_.relative = static_cast<double>(std::sqrt(floats.dd / floats.square));
      out_.limit = static_cast<double>(std::sqrt(floats.allowed / floats.square));
    }
    out_.correlation = (floats.any ? floats : others).correlation();
    out_.why = structural ? reason::structure : decide(floats, others);
    out_.hangs_on_vectors &= matrices_close;
    return std::move(out_);
  }

 private:
  struct part {
    const measured_tensor& t;
    std::size_t index;
    stride moved;
    bool known = false;  ///< whether `moved` is
    bool noise = false;
  };

  tensor_move move_of(std::size_t i) const {
    return past_ && !past_->moves.empty() ? past_->moves[i] : tensor_move{};
  }

  static stride stride_of(const measured_tensor& t, const tensor_move& move) {
    const std::uint64_t n = t.sums.count;
    return {root_mean(t.sums.dd, n), root_mean(move.a, n), root_mean(move.b, n),
            t.sums.largest_gap > 1.5 * move.largest};
  }

  template <class F>
  static double mean_over(const std::vector<part>& parts, const F& value) {
    long double sum = 0, weight = 0;
    for (const part& p : parts) {
      if (p.moved.length() == 0) continue;
      sum += p.t.sums.count * value(p.moved);
      weight += p.t.sums.count;
    }
    return static_cast<double>(sum / weight);
  }

  /// The matrices set the scale, since a normalisation's statistics move further than all weights.
  void weigh_moves() {
    std::vector<long double> lengths;
    long double moved = 0, norm = 0;
    for (const part& p : matrices_) {
      if (p.moved.length() == 0) continue;
      lengths.push_back(p.moved.length());
      moved += p.t.sums.count * p.moved.length() * p.moved.length();
      norm += p.t.sums.square();
    }
    if (past_ == nullptr) return;
    moving_ = lengths.size();
    out_.unmoved = moving_ == 0 && std::ranges::any_of(matrices_, &part::known);
    // Errors grow with the number of steps and with the distance covered.
    if (moving_ != 0) covered_ = std::sqrt(moved / norm);
    const bool near = moving_ == 0 ? out_.unmoved : covered_ <= 0.1;
    const std::uint64_t steps = past_->steps.value_or(UINT64_MAX);
    out_.few_steps =
        past_->may_be_epochs ? steps == 1 && near : steps == 1 || (steps <= 10 && near);
    if (moving_ == 0) return;
    std::ranges::sort(lengths);
    step_ = lengths[lengths.size() / 2];
    out_.gap_over_step = mean_over(matrices_, [](const stride& s) { return s.share(); });
    for (const std::vector<part>* parts : {&matrices_, &vectors_}) {
      for (const part& p : *parts) {
        if (keeps_step(p)) out_.sizes[p.index] = gap_size::rounding;
      }
    }
  }

  /// Whether the gap is rounding of the step, which for young weights outweighs their own.
  bool keeps_step(const part& p) const {
    const double limit = p.t.type->bits <= 16 ? 0x1p-4 : limit_slack * tolerance_of(p.t).limit;
    return out_.few_steps && moving_ != 0 && differs(p.t) && may_be_rounding(p) &&
           p.moved.length() != 0 && p.moved.share() <= limit;
  }

  static bool may_be_rounding(const part& p) {
    return p.t.shown.apart.non_finite == 0 && !p.t.clock_or_count && !is_zero_in_one(p.t) &&
           !is_one_sided(p.t, p.moved.a, p.moved.b);
  }

  void add(const part& p, pool& to) const {
    if (!differs(p.t) || p.noise) return;
    to.add(p.t, out_.sizes[p.index], tolerance_of(p.t).limit, within_one_ulp(p.t) || keeps_step(p));
  }

  pool pool_of(const std::vector<part>& parts) const {
    pool all;
    for (const part& p : parts) add(p, all);
    return all;
  }

  /// A last bit can be the whole move of an element, so a few of those say nothing.
  static bool is_doubtful(const part& p) {
    const bool few = within_one_ulp(p.t) && p.t.shown.apart.differing < fewest_to_correlate;
    const double most = p.t.type->bits > 16 && !within_one_ulp(p.t) ? 0x1p-7 : 0.2;
    return !p.noise && !few && (p.moved.share() > most || p.moved.stretched());
  }

  bool matrices_differ() const {
    return std::ranges::any_of(matrices_, [](const part& p) { return differs(p.t); });
  }

  /// A bias that is off by d changes the gradients by a share of about d, if anything reads it.
  /// Noise cannot move it faster than the optimiser moves the rest.
  bool is_inert(const part& p) const {
    return out_.gap_over_step > 0 && p.moved.gap > 128 * std::max(*out_.gap_over_step, 0x1p-24) &&
           p.moved.gap <= 2 * step_;
  }

  /// A softmax or a normalisation cancels a constant, so the gradient of a bias before one is
  /// nothing but rounding error. Adam and its like divide that by its own size and an epsilon.
  bool is_noise(const part& p) const {
    const auto [limit, slack] = tolerance_of(p.t);
    const stride& s = p.moved;
    const long double slight = 4 * slack * limit * typical_;
    if (!out_.gap_over_step) {
      const bool still_near_zero = root_mean(p.t.sums.square(), p.t.sums.count) <= 8 * slight;
      return (s.gap <= slight || still_near_zero) && matrices_differ();
    }
    if (s.stretched() && s.length() > step_ / 64) return false;
    if (s.gap <= step_ / 64) return true;
    if (s.gap <= slight && std::min(s.gap, s.length()) <= step_ / 2) return true;
    return (past_->steps > 1U && is_inert(p)) ||
           std::ranges::count(past_->inert, p.t.shown.name) != 0;
  }

  void set_noise_aside() {
    const auto is_far = [&](const part& p) { return out_.sizes[p.index] >= gap_size::larger; };
    const auto far = static_cast<std::size_t>(std::ranges::count_if(vectors_, is_far));
    if (3 * far > vectors_.size() + matrices_.size()) return;
    for (part& p : vectors_) {
      const bool stands_out = is_far(p) || is_doubtful(p) ||
                              (p.t.shown.apart.relative > tolerance_of(p.t).limit &&
                               !within_one_ulp(p.t) && !keeps_step(p));
      p.noise = stands_out && may_be_rounding(p) && is_noise(p);
      if (!p.noise) continue;
      ++out_.noise;
      if (is_far(p)) out_.sizes[p.index] = gap_size::negligible;
    }
  }

  template <class Test>
  std::vector<part> parts_where(const Test& test, bool vectors_too = true) const {
    std::vector<part> found;
    std::ranges::copy_if(matrices_, std::back_inserter(found), test);
    if (vectors_too) std::ranges::copy_if(vectors_, std::back_inserter(found), test);
    return found;
  }

  reason name(const std::vector<part>& parts, reason why) {
    for (const part& p : parts) out_.culprits.push_back(p.index);
    return why;
  }

  /// As `name`, where later steps may yet show the gap to be noise.
  reason blame(const std::vector<part>& parts, reason why) {
    out_.hangs_on_vectors = !parts.empty();
    return name(parts, why);
  }

  /// Those of `suspects` whose gap is far above that of the median other matrix: beside their moves
  /// if those are known, and otherwise beside their sizes. One example fewer in a batch left the
  /// worst matrix at up to 1.6 times the median, and a bug in one layer at hundreds of times.
  std::vector<part> standing_apart(const std::vector<part>& suspects) const {
    const auto gap_of = [&](const part& p) -> long double {
      return moving_ != 0 ? p.moved.share() : p.t.shown.apart.relative.value_or(0);
    };
    std::vector<bool> suspected(pair_.tensors.size());
    for (const part& p : suspects) suspected[p.index] = true;
    std::vector<long double> rest;
    for (const part& p : matrices_) {
      if (!suspected[p.index] && (moving_ == 0 || p.moved.length() != 0)) rest.push_back(gap_of(p));
    }
    std::ranges::sort(rest);
    const long double median = rest.empty() ? 0 : rest[rest.size() / 2];
    std::vector<part> apart;
    std::ranges::copy_if(suspects, std::back_inserter(apart),
                         [&](const part& p) { return gap_of(p) >= 4 * median; });
    return apart;
  }

  std::optional<reason> took_other_step() {
    if (!out_.few_steps) return std::nullopt;
    // A vector may be noise, unless it took a whole step and the matrices show no other order of
    // additions, although they moved by enough ulps to show one.
    const bool alone = !matrices_differ() && covered_ > 16 * f32_limit && !past_->may_be_epochs;
    const std::vector<part> astray = parts_where(
        [&](const part& p) {
          if (!is_doubtful(p) || !p.moved.astray()) return false;
          return alone ? p.moved.length() > 0.9 * step_
                       : p.t.shown.apart.differing >= fewest_to_correlate;
        },
        alone);
    if (astray.empty()) return std::nullopt;
    const auto most = [&](const auto& test) {
      return !alone && 2 * static_cast<std::size_t>(std::ranges::count_if(astray, test)) > moving_;
    };
    const bool majority = most([](const part&) { return true; });
    const std::vector<part> named = majority ? astray : standing_apart(astray);
    out_.widespread = majority || named.empty();
    const std::vector<part>& judged = named.empty() ? matrices_ : named;
    out_.gap_over_step = mean_over(judged, [](const stride& s) { return s.share(); });
    out_.step_cosine = mean_over(judged, [](const stride& s) { return s.cosine(); });
    out_.step_ratio = mean_over(judged, [](const stride& s) { return s.b / s.length(); }) /
                      mean_over(judged, [](const stride& s) { return s.a / s.length(); });
    // Longer steps of about an ulp move more elements, which lowers the cosine as far as the ratio.
    if (most([](const part& p) {
          return p.moved.cosine() < 0.9 * std::min(p.moved.a, p.moved.b) / p.moved.length();
        })) {
      return reason::other_direction;
    }
    const bool stretched = std::ranges::all_of(judged, [](auto& p) { return p.moved.stretched(); });
    return blame(judged, stretched && std::isnormal(out_.step_ratio) ? reason::other_length
                                                                     : reason::other_step);
  }

  reason judge_small() {
    if (const std::vector<part> doubtful = parts_where(is_doubtful);
        !doubtful.empty() || out_.gap_over_step > 0.2) {
      return blame(doubtful, reason::small_step);
    }
    if (pair_.tensors.size() == 1) return reason::rounding;
    // A step far below an ulp moves next to no element, whatever data it came from.
    const bool has_start = past_ != nullptr && !past_->moves.empty();
    const auto hides_step = [&](const part& p) {
      return differs(p.t) && p.t.type->bits <= 16 &&
             (has_start ? covered_ < tolerance_of(p.t).limit / 128 : !within_one_ulp(p.t));
    };
    return parts_where(hides_step).empty() ? reason::rounding : reason::coarse;
  }

  reason judge_large(const pool& matrices) {
    if (const auto found = parts_where([](auto& p) { return p.t.clock_or_count; });
        !found.empty()) {
      return name(found, reason::clock_or_count);
    }
    const bool is_model = !pair_.is_text && !pair_.is_log && pair_.tensors.size() > 1;
    if (const auto found = parts_where([](auto& p) { return is_zero_in_one(p.t); });
        is_model && !found.empty()) {
      return name(found, reason::zero_in_one);
    }
    const auto far = parts_where([&](auto& p) { return out_.sizes[p.index] >= gap_size::larger; });
    const auto close = static_cast<std::size_t>(std::ranges::count(out_.sizes, gap_size::rounding));
    const bool only_vectors = matrices.any && matrices.small();
    if ((2 * far.size() <= close || only_vectors) && !standing_apart(far).empty()) {
      return blame(far, reason::outliers);
    }
    const auto changed = parts_where([](auto& p) { return differs(p.t); });
    const bool confined = is_model && (changed.size() == 1 || !matrices.any);
    return confined ? name(changed, reason::between) : reason::between;
  }

  reason decide(const pool& floats, const pool& others) {
    const gap all = pair_.total();
    if (pair_.pairing && !(pair_.pairing->only_in_a.empty() && pair_.pairing->only_in_b.empty()))
      return reason::lone_rows;
    if (pair_.order && pair_.order->found != row_order::kind::other_keys) return reason::reordered;
    if (pair_.cells_differ) return reason::other_cells;
    if (all.differing == 0 && !pair_.values.empty()) return reason::other_values;
    if (all.differing == 0) return pair_.unread.empty() ? reason::same_bits : reason::unreadable;
    if (all.non_finite != 0) return reason::non_finite;
    if (out_.coarsest == nullptr) {
      return others.uncorrelated() ? reason::uncorrelated : reason::not_floats;
    }
    const bool small = floats.small();
    // Young biases and an optimiser's moments lose their correlation to any change of the step.
    const pool matrices = pool_of(matrices_);
    const bool redrawn = matrices.uncorrelated() || (matrices.any && floats.imbalance == 0);
    if (const auto why = redrawn ? std::nullopt : took_other_step()) return *why;
    if (small && others.any) return reason::not_floats;
    if (small && pair_.far_line) return reason::far_line;
    if (floats.dd == 0 && all.max_ulps == 0U) return reason::equal_numbers;
    if (small) return judge_small();
    if (floats.imbalance == 0) return reason::rearranged;
    if (floats.uncorrelated()) return reason::uncorrelated;
    return judge_large(matrices);
  }

  const measured_pair& pair_;
  const history* past_;
  long double typical_;
  std::vector<part> matrices_;  // and any tensor that is among the largest
  std::vector<part> vectors_;
  std::size_t moving_ = 0;   // matrices
  long double step_ = 0;     // their median move
  long double covered_ = 0;  // their move over their norm
  sizing out_;
};

}  // namespace

sizing size_up(const measured_pair& pair, const history* past) {
  return sizer(pair, past).finish();
}

std::vector<std::string> inert_vectors(const measured_pair& pair, const history& past) {
  return sizer(pair, &past).inert_vectors();
}

verdict verdict_for(reason why) {
  switch (why) {
    case reason::same_bits: return verdict::identical;
    case reason::structure:
    case reason::lone_rows: return verdict::structural;
    case reason::equal_numbers:
    case reason::rounding: return verdict::rounding_sized;
    case reason::uncorrelated:
    case reason::other_direction: return verdict::unrelated;
    case reason::other_length:
    case reason::other_step: return verdict::beyond_rounding;
    default: return verdict::inconclusive;
  }
}

}  // namespace sumscope::compare
