#include "strategy/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "strategy/output_orders.hpp"

namespace sumscope {
namespace {

// `2.3` stands for every 2.3.x.
bool names(std::string_view asked, std::string_view confirmed) {
  return confirmed.starts_with(asked) &&
         (confirmed.size() == asked.size() || confirmed[asked.size()] == '.');
}

}  // namespace

std::optional<release> release::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  unsigned numbers[3] = {};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::string_view part = parts[i];
    const auto [end, status] = std::from_chars(part.data(), part.data() + part.size(), numbers[i]);
    if (status != std::errc{} || end != part.data() + part.size()) return std::nullopt;
  }
  return release{numbers[0], numbers[1]};
}

std::string title_of(const plan& p, std::string_view card) {
  const library_info& library = *p.how.info().library;
  if (library.launch == nullptr) return library.title(p);
  return fmt::format("{} on {}", library.title(p), card);
}

bool models_operation(const library_info& library, const operation& op) {
  return !op.is_statistic() || (op.is_centred() && library.two_pass_variance);
}

std::string doubt_about_formula(const operation& op) {
  return fmt::format("this is {} written with its sum, not its own function", op.info().formula);
}

bool shown_by_default(const strategy& how, const choices& chosen) {
  const library_info* library = how.info().library;
  if (!can_compute(how, chosen.op)) return false;
  if (how.info().products != nullptr)
    return chosen.op.is_matrix() || how.info().installed == installed_sum::fused;
  // No kernel of a matrix product is built like a long sum.
  if (chosen.op.is_matrix()) {
    return how.info().installed != installed_sum::none || how.info().form == loop_form::chain;
  }
  if (library == nullptr) return true;
  // A library has its own accumulator, so it is no part of a study of another one.
  return (library->common || !chosen.op.per_slice()) && !chosen.accumulate &&
         models_operation(*library, chosen.op) && how == strategy::parse(how.info().name);
}

std::string evidence_text(const library_info& library) {
  constexpr const char* over[] = {"", ", also over the last axis", ", over any axis"};
  std::string text;
  for (const confirmation& c : library.confirmed) {
    std::vector<std::string> types;
    types.reserve(c.types.size());
    for (const dtype type : c.types) types.emplace_back(name_of(type));
    text += fmt::format("{}{} in {}{}", text.empty() ? "Confirmed against " : "; ",
                        join_words({c.versions.begin(), c.versions.end()}, "and"),
                        join_words(types, "and"), over[static_cast<int>(c.over)]);
  }
  if (text.empty()) text = "Unconfirmed";
  return fmt::format("{}.{}{}", text, library.caveat.empty() ? "" : " ", library.caveat);
}

std::optional<std::string> doubt_about(const plan& p, std::uint64_t length) {
  const library_info* library = p.how.info().library;
  if (library == nullptr) return std::nullopt;
  if (!models_operation(*library, p.op)) return doubt_about_formula(p.op);
  if (library->other_operation && p.types.end == ending::mean) {
    return "this is its total divided by the count, not a function of its own";
  }
  if (p.op.is_statistic() && size_of(p.storage) == 2) {
    return fmt::format("its variance was not confirmed in {}", name_of(p.storage));
  }
  if (p.form.transposed) return "the array is not stored in C order";
  if (library->doubt != nullptr) {
    if (std::optional<std::string> reason = library->doubt(p, length)) return reason;
  }
  const std::string& version = p.how.setting("version");
  const axes needed = p.place.alone() ? axes::none : p.place.strided() ? axes::all : axes::last;
  std::string reason;
  const bool apart = !p.op.per_slice() && !library->outputs_confirmed.empty();
  for (const confirmation& c : apart ? library->outputs_confirmed : library->confirmed) {
    if (std::ranges::none_of(c.versions, [&](auto v) { return names(version, v); })) continue;
    if (std::ranges::find(c.types, p.storage) == c.types.end()) {
      if (reason.empty()) reason = fmt::format("it was not confirmed in {}", name_of(p.storage));
    } else if (c.over < needed) {
      reason = "it was not confirmed over this axis";
    } else {
      if (c.widened && size_of(p.storage) == 2 && p.types.accumulate == dtype::f32 &&
          p.types.round_to == dtype::f32) {
        return std::nullopt;
      }
      choices usual;
      usual.op = p.op.per_slice() ? p.types.end : p.op;
      const arithmetic own = placed(make_plan(p.how, p.storage, usual), p.place).types;
      if (own.accumulate == p.types.accumulate && own.round_to == p.types.round_to &&
          (p.own_accumulator || size_of(p.storage) != 2)) {
        return std::nullopt;
      }
      return "it was confirmed only with the library's own accumulator and result type";
    }
  }
  return reason.empty() ? fmt::format("version {} was not run", version) : reason;
}

}  // namespace sumscope
