#include "model/sorted.hpp"

#include <array>
#include <bit>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <numeric>

#include "base/memory.hpp"
#include "model/trees.hpp"

namespace sumscope {
namespace {

// Byte by byte from the lowest, where that pays and a second buffer is small.
template <class Key>
void sort_keys(std::vector<Key>& keys) {
  if (keys.size() < 1 << 10 || keys.size() > 1 << 24) {
    return boost::sort::spreadsort::integer_sort(keys.begin(), keys.end());
  }
  std::vector<Key> moved(keys.size());
  for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    std::array<std::size_t, 256> next{};
    for (const Key key : keys) ++next[key >> shift & 0xff];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (const Key key : keys) moved[next[key >> shift & 0xff]++] = key;
    keys.swap(moved);
  }
}

// Calls `use` with a sorted copy of x. With the sign rotated to the bottom, the bits of a float
// order as unsigned integers do.
template <class Use>
auto with_sorted(values x, Use use) {
  require_memory(x.type, x.count);
  return with_type(x.type, [&]<class T>(T) {
    std::vector<bits_type<T>> keys(x.count);
    for (std::uint64_t i = 0; i < x.count; ++i) keys[i] = std::rotl(bits_of(x.as<T>()[i]), 1);
    sort_keys(keys);
    for (auto& key : keys) {
      const T term = from_bits<T>(std::rotr(key, 1));
      std::construct_at(reinterpret_cast<T*>(&key), term);
    }
    return use(values{keys.data(), x.type, x.count});
  });
}

class sorted final : public model {
 public:
  using model::model;

  double result(values x) const override {
    return with_sorted(x, [&](values terms) {
      const double sum = with_value_adder(terms, types().accumulate,
                                          [&](auto adder) { return chain(adder, 0, x.count); });
      return types().finish(sum, x.count);
    });
  }

  /// The terms are numbered in sorted order.
  std::optional<traced> trace(values x, trace_sink& sink) const override {
    return with_sorted(x, [&](values terms) {
      tracing_adder adder(terms, types().accumulate, sink);
      return chain(adder, 0, x.count);
    });
  }

 private:
  std::optional<double> accumulation_bound(values x) const override {
    const double partial_sums = with_sorted(x, [&](values terms) {
      const rounding_adder a{terms, types().accumulate};
      double sum = 0;
      double magnitudes = 0;
      for (std::uint64_t i = 0; i < x.count; ++i) {
        sum = a.add(sum, a.leaf(i));
        if (i != 0) magnitudes += std::abs(sum);
      }
      return magnitudes;
    });
    if (std::isinf(partial_sums)) return tree_bound(x, types().accumulate, x.count - 1);
    return running_bound(x, types().accumulate, partial_sums, x.count);
  }
};

}  // namespace

model_ptr sorted_model(arithmetic types) { return std::make_unique<sorted>(types); }

}  // namespace sumscope
