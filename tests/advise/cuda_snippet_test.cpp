#include "ptx/device_array.hpp"
#include "snippet_check.hpp"

namespace sumscope::test {
namespace {

TEST(snippet, cuda_has_the_bits_of_its_strategy_on_the_interpreter) {
  expect_bits_of_models(
      language::cuda, pasted_cuda(), [](pasted_function reduce, values x, std::uint64_t offset) {
        const std::size_t skipped = offset * size_of(x.type);
        const ptx::device_array<std::byte> terms(skipped + std::max<std::size_t>(x.bytes(), 8));
        ptx::require(cudaMemcpy(terms.data() + skipped, x.data, x.bytes(), cudaMemcpyHostToDevice));
        const ptx::device_array<std::uint64_t> result(1);
        EXPECT_EQ(reduce(terms.data() + skipped, x.count, result.data()), cudaSuccess);
        return result.read()[0];
      });
}

}  // namespace
}  // namespace sumscope::test
