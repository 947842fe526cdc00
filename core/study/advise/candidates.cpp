#include <algorithm>
#include <utility>

#include "strategy/output_orders.hpp"
#include "strategy/product_job.hpp"
#include "study/advise/steps.hpp"
#include "study/effort.hpp"

namespace sumscope::study {
namespace {

// `sorted` takes 20 ns a value or more, as long as all the other kernels together.
constexpr std::uint64_t max_for_a_slow_kernel = 200'000;

using why = omission_reason::kind;

void leave_out(advice& into, const std::string& name, const omission_reason& reason) {
  auto group = std::ranges::find(into.left_out, reason, &omission::reason);
  if (group == into.left_out.end()) group = into.left_out.insert(group, {{}, reason});
  group->strategies.push_back(name);
}

bool has_kernels(const strategy& how, const operation& op, target where) {
  return (where == target::gpu || has_cpu_kernel(how, op)) &&
         (where == target::cpu || how.info().cuda);
}

bool adds_one_by_one(const strategy& how) {
  const strategy_info& info = how.info();
  if (info.cpu == nullptr) return false;
  return !info.heeds(condition::simd) || (how.has_parameter("lanes") && how.number("lanes") == 1);
}

// The plan on the backend that will give its value, or why it is no candidate.
std::variant<candidate, omission_reason> enrol(const strategy& how, dtype storage, choices chosen,
                                               const inquiry& q) {
  const std::optional<backend> forced = std::exchange(chosen.where, backend::model);
  const plan simulated = make_plan(how, storage, chosen);
  const bool on_cpu = q.wanted.where != target::gpu;
  if (on_cpu && forced != backend::model) {
    if (std::optional<std::string> reason = obstacle(simulated, backend::cpu)) {
      return omission_reason{why::backend, {}, *reason};
    }
  }
  const bool merges = how.info().never_rounds();
  bool calls_library = true;
  for (const language written_in : q.wanted.languages()) {
    const std::optional<snippet> code =
        merges ? q.wanted.code_for(simulated, written_in) : write_snippet(simulated, written_in);
    if (!code) {
      return omission_reason{
          merges && q.wanted.is_sharded() ? why::no_code_for_shards : why::no_code, written_in};
    }
    calls_library = calls_library && code->calls_library;
  }
  const backend natural = on_cpu ? backend::cpu : backend::cuda;
  chosen.where = forced.value_or(obstacle(simulated, natural) ? backend::model : natural);
  candidate c{{make_plan(how, storage, chosen), {}}};
  c.calls_library = calls_library;

  // Two threads cannot race, but the count stays at two only if the user holds it there.
  const condition_set steady = q.wanted.steady();
  const bool threads_stay = q.is_fixed(condition::threads) && !steady.contains(condition::threads);
  for (const condition d :
       (threads_stay ? c.what().depends_on() : how.info().depends_on).members()) {
    if (steady.contains(d)) c.moves_with.insert(d);
  }
  // Any other order rounds each shard's total, and so its result follows where the data was cut.
  if (q.wanted.is_sharded() && !merges) c.moves_with.insert(condition::ranks);
  return c;
}

}  // namespace

void gather_candidates(advice& into, const slices& x, depth how_deep, const inquiry& q,
                       enrolments& known) {
  const dtype storage = x.all.type;
  const bool named = !q.asked.strategies.empty();
  choices usual = q.asked.chosen;
  usual.accumulate = usual.accumulate.value_or(default_accumulator(storage));
  usual.round_to = usual.round_to.value_or(*usual.accumulate);
  choices widened = usual;
  widened.accumulate = dtype::f64;

  for (const strategy& how : named ? q.asked.strategies : strategies_for(usual.op, storage)) {
    const strategy_info& info = how.info();
    if (named) require_outputs(how, usual.op);
    if (!has_kernels(how, usual.op, q.wanted.where)) {
      if (named) leave_out(into, how.text(), {why::no_kernel});
      continue;
    }
    const bool rounds = !info.never_rounds();
    if (!named && rounds && info.slow && !q.asked.thorough &&
        (how_deep == depth::summary || x.all.count > max_for_a_slow_kernel)) {
      leave_out(into, how.text(), {why::slow});
      continue;
    }
    // On short or strided slices, vector code has no such lead.
    if (!named && rounds && usual.op.per_slice() && is_abridged(q.asked, x.all.count) &&
        x.inner == 1 && x.length >= 256 && adds_one_by_one(how)) {
      leave_out(into, how.text(), {why::one_by_one});
      continue;
    }
    const bool widens = rounds && !q.asked.chosen.accumulate && storage != dtype::f64;
    for (const bool wide : {false, true}) {
      if (wide && !widens) break;
      const enrolments::key_type key{how.text(), storage, wide};
      if (!known.contains(key)) known.emplace(key, enrol(how, storage, wide ? widened : usual, q));
      const std::variant<candidate, omission_reason>& made = known.at(key);
      if (const auto* c = std::get_if<candidate>(&made)) {
        into.candidates.push_back(*c);
        continue;
      }
      leave_out(into, how.text() + (wide ? " in f64" : ""), std::get<omission_reason>(made));
      break;
    }
  }
}

}  // namespace sumscope::study
