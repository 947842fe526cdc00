#include "io/generators/sequence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <system_error>
#include <thread>

#include "base/error.hpp"
#include "io/generator.hpp"

namespace sumscope::io {
namespace {

struct family {
  generator_info info;
  block_maker (*make)(parameters&);
};

constexpr family families[] = {
    {{"uniform", "low=0,high=1", "evenly spread from low to high"}, make_uniform},
    {{"normal", "mean=0,sigma=1", "Gaussian"}, make_normal},
    {{"constant", "value=0.1", "one value, repeated"}, make_constant},
    {{"wide", "range=100", "either sign, log-uniform over 2^±range (f64: 300, f16: 14)"},
     make_wide},
    {{"sparse", "density=0.01", "zeros, with a share of standard normal values"}, make_sparse},
    {{"alternating", "low=1,high=2", "uniform magnitudes with signs +, -, +, ..."},
     make_alternating},
    {{"ramp", "start=0,step=1", "start, start + step, start + 2 step, ..."}, make_ramp},
    {{"ill", "cond=1e8", "ill-conditioned: terms cancel until sum|x| / |sum x| is cond"},
     make_ill_conditioned},
};

const family& family_named(std::string_view name) {
  std::vector<std::string> names;
  for (const family& known : families) {
    if (known.info.name == (name == "ill-conditioned" ? "ill" : name)) return known;
    names.emplace_back(known.info.name);
  }
  throw error(
      fmt::format("there is no generator {}; choose {}", quote(name), join_words(names, "or")));
}

/// Rounds to nearest and keeps subnormals, whatever the caller has set, until destroyed.
class default_environment {
 public:
  default_environment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~default_environment() { std::fesetenv(&saved_); }
  default_environment(const default_environment&) = delete;
  default_environment& operator=(const default_environment&) = delete;

 private:
  std::fenv_t saved_{};
};

template <element T>
void round_into(const double* from, std::size_t count, T* to) {
  for (std::size_t i = 0; i < count; ++i) {
    if constexpr (std::is_floating_point_v<T>) {
      to[i] = static_cast<T>(from[i]);
    } else {
      to[i] = convert<T>(from[i]);
    }
  }
}

}  // namespace

sequence::sequence(std::string_view spec, dtype type) : type_(type) {
  const default_environment environment;
  if (spec.starts_with("gen:")) spec.remove_prefix(4);
  // A colon after the name is taken too, since strategies are written that way.
  const std::size_t name_end = std::min(spec.find_first_of(",:"), spec.size());
  const family& chosen = family_named(spec.substr(0, name_end));
  parameters given(chosen.info.name, spec.substr(std::min(name_end + 1, spec.size())), type);
  make_ = chosen.make(given);
  name_ = given.full_spelling();
  shape_ = given.shape();
  count_ = given.count();
}

void sequence::fill_on_this_thread(std::uint64_t first, std::uint64_t length,
                                   std::byte* out) const {
  const default_environment environment;
  value_block block;
  for (std::uint64_t done = 0; done < length;) {
    const std::size_t lead = (first + done) % block_length;
    const std::size_t taken = std::min<std::uint64_t>(block_length - lead, length - done);
    make_(first + done - lead, block);
    with_type(type_, [&]<class T>(T) {
      round_into(block.data() + lead, taken, reinterpret_cast<T*>(out) + done);
    });
    done += taken;
  }
}

void sequence::fill(std::uint64_t first, std::uint64_t length, void* out) const {
  // Several hundred microseconds of work, against some tens to start a thread.
  constexpr std::uint64_t min_share = 1 << 17;
  static const std::uint64_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  const std::uint64_t threads = std::clamp<std::uint64_t>(length / min_share, 1, cores);
  const std::uint64_t share = length / threads;
  auto* next = static_cast<std::byte*>(out);
  std::vector<std::jthread> workers;
  try {
    while (workers.size() + 1 < threads) {
      workers.emplace_back([=, this] { fill_on_this_thread(first, share, next); });
      first += share;
      length -= share;
      next += share * size_of(type_);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // Where no more threads can be had, this one does the rest.
  }
  fill_on_this_thread(first, length, next);
}

std::vector<generator_info> generators() {
  std::vector<generator_info> all;
  for (const family& known : families) all.push_back(known.info);
  return all;
}

array_buffer generate(std::string_view spec, dtype type) {
  const sequence source(spec, type);
  array_buffer buffer(type, source.count());
  source.fill(0, source.count(), buffer.data());
  return buffer;
}

}  // namespace sumscope::io
