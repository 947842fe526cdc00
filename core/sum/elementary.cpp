#include "sum/elementary.hpp"

#include <stdexcept>
#include <string>

#include "number/pieces.hpp"
#include "sum/matrix/kernels.hpp"
#include "sum/threads.hpp"

namespace sumscope {

void apply_elementary(std::string_view name, values x, void* out, execution how) {
  const std::span<const elementary_function> all = elementary_functions(how.simd);
  const auto found = std::ranges::find(all, name, &elementary_function::name);
  if (found == all.end()) throw std::invalid_argument("no function is named " + std::string(name));
  const product_kernels<double>& moving = matrix_kernels_for(how.simd).doubles;
  const matrix from{x.data, x.type, 0, 1};
  const matrix to{out, x.type, 0, 1};
  // A value takes as long as a sum does for some 16 bytes.
  const unsigned threads = useful_threads(how.threads, 16 * x.count);
  run_on_threads(threads, [&](unsigned t) {
    constexpr std::size_t piece = 512;
    constexpr std::size_t line = cache_line / sizeof(double);
    alignas(cache_line) double held[piece];
    const std::uint64_t last = piece_start(x.count, threads, t + 1);
    for (std::uint64_t first = piece_start(x.count, threads, t); first < last; first += piece) {
      const std::size_t count = std::min<std::uint64_t>(piece, last - first);
      const std::size_t whole = divide_up(count, line) * line;
      moving.pack(from.from(0, first), 1, count, held, 0);
      std::fill(held + count, held + whole, 1.0);
      found->apply(held, whole);
      moving.unpack(held, 0, 1, count, to.from(0, first));
    }
  });
}

}  // namespace sumscope
