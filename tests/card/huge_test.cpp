// More than 2^32 elements, where a 32-bit index or counter would wrap.
#include <sys/mman.h>
#include <unistd.h>

#include <future>

#include "card/keyed_sums.hpp"
#include "card/stress.hpp"
#include "io/generator.hpp"
#include "sum/gather.hpp"

namespace sumscope::test {
namespace {

/// A pattern repeated on the card, and on the host, where one copy is mapped many times over.
class repeated_array {
 public:
  /// `pattern` must fill whole pages.
  repeated_array(values pattern, std::uint64_t copies)
      : host_{nullptr, pattern.type, pattern.count * copies},
        device_(gpu::allocate(host_.bytes())) {
    const std::size_t period = pattern.bytes();
    const int file = memfd_create("pattern", 0);
    bool made = write(file, pattern.data, period) == static_cast<ssize_t>(period);
    mapped_ = static_cast<std::byte*>(
        mmap(nullptr, host_.bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    made = made && mapped_ != MAP_FAILED;
    gpu::copy(device_.get(), pattern.data, period, gpu::direction::to_device);
    for (std::size_t at = 0; made && at < host_.bytes(); at += period) {
      made = mmap(mapped_ + at, period, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
      if (at != 0) gpu::copy(device_.get() + at, device_.get(), period, gpu::direction::on_device);
    }
    close(file);
    if (!made) throw std::runtime_error("cannot map the pattern");
    host_.data = mapped_;
  }
  ~repeated_array() { munmap(mapped_, host_.bytes()); }
  repeated_array(const repeated_array&) = delete;
  repeated_array& operator=(const repeated_array&) = delete;

  values host() const { return host_; }
  const std::byte* device() const { return device_.get(); }

 private:
  values host_;
  gpu::memory device_;
  std::byte* mapped_ = nullptr;
};

array_buffer sums_on_card(const plan& p, const repeated_array& x, const slices& shape) {
  array_buffer sums(p.types.accumulate, shape.count());
  const gpu::memory output = gpu::allocate(sums.view().bytes());
  gpu::clear(output.get(), sums.view().bytes());
  gpu::launch_request request{device_task_of(p).which, work_of(p, shape)};
  request.work.input = x.device();
  request.work.output = output.get();
  const std::size_t bytes = gpu::scratch_bytes(request);
  const gpu::memory scratch = gpu::allocate(bytes);
  gpu::clear(scratch.get(), bytes);
  gpu::enqueue(request, scratch.get(), bytes);
  gpu::copy(sums.data(), output.get(), sums.view().bytes(), gpu::direction::to_host);
  return sums;
}

// The last slice, and eight that are spread from the first.
std::string first_difference(const plan& oracle, const slices& x, values got) {
  std::string found;
  for (std::uint64_t eighth = 0, next = 0; eighth <= 8 && found.empty(); ++eighth) {
    const std::uint64_t chosen = (x.count() - 1) * eighth / 8;
    if (chosen < next) continue;
    next = chosen + 1;
    for_each_slice(x, chosen, next, [&](std::uint64_t slice, values terms) {
      const auto same = same_bits(got[slice], run_once(oracle, terms));
      if (!same) found = fmt::format("{} for slice {}", same.message(), slice);
    });
  }
  return found;
}

class huge : public stress, public testing::WithParamInterface<dtype> {};

TEST_P(huge, every_kernel_gives_the_bits_of_the_cpu) {
  const dtype type = GetParam();
  // The period does not divide 2^32, so an index that wraps finds other terms.
  const std::uint64_t period = sized(127, 1) << 15;
  const array_buffer pattern = io::generate(fmt::format("wide,range=4,n={}", period), type);
  const repeated_array x(pattern.view(), sized(1040, 2));
  const std::uint64_t n = x.host().count - 5;
  const slices shapes[] = {{x.host(), 1, n, 1},
                           {x.host(), n / 1000, 1000, 1},
                           {x.host(), n / 50'257, 50'257, 1},
                           {x.host(), 1, n / 4099, 4099},
                           {x.host(), n / (std::uint64_t{512} * 64), 512, 64}};

  // The CPU takes seconds for each, so they run side by side.
  std::vector<std::pair<std::string, std::future<std::string>>> verdicts;
  for (const std::string_view name : kernel_names()) {
    choices chosen = on_card();
    plan p = plan_of(name, type, chosen);
    plan oracle = off_card(p);
    if (is_race(p)) {
      // Every order adds these exactly in f64: they have 16 bits, and the count 33. The kernels'
      // indexing is the same for every type, and an atomic for each term takes seconds.
      if (type != dtype::bf16) continue;
      chosen.accumulate = chosen.round_to = dtype::f64;
      p = plan_of(name, type, chosen);
      oracle = off_card(plan_of("exact", type, chosen));
    }
    for (const slices& shape : std::span(shapes).first(takes_any_shape(p) ? 5 : 1)) {
      verdicts.emplace_back(describe(p, shape),
                            std::async(std::launch::async, [=, got = sums_on_card(p, x, shape)] {
                              return first_difference(oracle, shape, got.view());
                            }));
    }
  }
  // Few columns and many take different routes.
  for (const std::uint64_t columns : {std::uint64_t{4}, sized(768, 200)}) {
    // Four columns take 4 GiB of keys, which the CPU searches for seconds: once is enough.
    if (columns == 4 && type != dtype::bf16) continue;
    const slices matrix{x.host(), 1, n / columns, columns};
    const std::uint64_t segments = sized(1000, 10);
    const std::vector<std::int32_t> keys = drawn_keys(matrix.length, segments);
    const array_buffer got =
        keyed_sums_on_card(gpu::launch_exact_keyed,
                           {x.device(), type, nullptr, 0, matrix.length, columns, segments}, keys);
    const std::vector<double> expected = sums_of_key(matrix, keys, keys.back());
    for (std::uint64_t i = 0; i < columns; ++i) {
      ASSERT_TRUE(same_bits(got.view()[keys.back() * columns + i], expected[i])) << columns;
    }
  }
  for (auto& [text, difference] : verdicts) EXPECT_EQ(difference.get(), "") << text;
}

INSTANTIATE_TEST_SUITE_P(types, huge, testing::ValuesIn(all_dtypes),
                         [](const auto& type) { return std::string(name_of(type.param)); });

}  // namespace
}  // namespace sumscope::test
