#include "sum/removable_sum.hpp"

#include <stdexcept>
#include <string>

#include "sum/exact.hpp"

namespace sumscope {

void removable_sum::add(values x, execution how) {
  long_accumulator part;
  exact_add(part, x, how);
  if ((part.flags() & seen::not_finite) == 0) return finite_.merge(part);
  // The kernels pass over the finite terms beside one that is not.
  constexpr std::uint64_t piece = 256;
  if (x.count > piece) {
    for (std::uint64_t first = 0; first < x.count; first += piece) {
      add(x.part(first, std::min(piece, x.count - first)), {how.simd});
    }
    return;
  }
  with_type(x.type, [&]<class T>(T) {
    for (const T term : std::span(x.as<T>(), x.count)) add(term);
  });
}

void removable_sum::merge(const removable_sum& other) {
  finite_.merge(other.finite_);
  for (std::size_t i = 0; i < specials_.size(); ++i) specials_[i] += other.specials_[i];
}

void removable_sum::take_back(double term) {
  constexpr format f = format_of(dtype::f64);
  const std::uint32_t kind = seen_in(bits_of(term), f) & seen::not_finite;
  finite_.note(0, ~std::uint64_t{0});
  if (kind != 0) {
    --specials_[kind / 2];
  } else {
    finite_.add_part(decode(bits_of(term) ^ f.sign_bit(), f));
  }
  if (count() == 0) clear();
}

void removable_sum::remove(const removable_sum& part) {
  const auto refuse = [](const char* fault) {
    throw std::invalid_argument(std::string("cannot remove ") + fault);
  };
  if (part.count() > count()) refuse("more terms than the accumulator holds");
  removable_sum rest = *this;
  std::uint64_t specials = 0;
  for (std::size_t i = 0; i < specials_.size(); ++i) {
    if (part.specials_[i] > specials_[i]) {
      refuse("an infinity or a NaN that was not added, or that came from stored bytes");
    }
    specials += rest.specials_[i] -= part.specials_[i];
  }
  rest.finite_.subtract(part.finite_);
  if (specials > rest.count() ||
      (rest.count() == 0 && (rest.non_finite() != 0 || !rest.finite_.is_zero()))) {
    refuse("terms that were not added");
  }
  if (rest.count() == 0) rest.clear();
  *this = rest;
}

std::uint32_t removable_sum::non_finite() const {
  std::uint32_t flags = finite_.flags() & seen::not_finite;
  for (std::size_t i = 0; i < specials_.size(); ++i) flags |= specials_[i] != 0 ? 1U << i : 0;
  return flags;
}

long_accumulator removable_sum::total() const {
  long_accumulator all = finite_;
  all.note(non_finite(), 0);
  return all;
}

}  // namespace sumscope
