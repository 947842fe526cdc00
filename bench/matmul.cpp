// Prints the time of the two matrix products over OpenBLAS's, on one thread and on all cores.
// Usage: sumscope-bench-matmul [PATTERN [ACTIVATIONS WEIGHTS]]
// PATTERN picks rows by their label. The files hold f32 matrices of m×k and of n×k.
#include <cblas.h>
#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <functional>
#include <set>
#include <thread>

#include "base/number_text.hpp"
#include "io/generator.hpp"
#include "io/input.hpp"
#include "sum/matrix/product.hpp"
#include "sum/threads.hpp"

namespace sumscope::bench {
namespace {

struct factors {
  std::size_t m;
  std::size_t k;
  std::size_t n;
  bool transposed;  ///< whether `b` holds n×k values, as a linear layer's weights do
  std::vector<double> a = {};
  std::vector<double> b = {};

  double& right(std::size_t term, std::size_t column) {
    return b[transposed ? column * k + term : term * n + column];
  }
};

std::vector<double> doubles_of(values x) {
  std::vector<double> all(x.count);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = x[i];
  return all;
}

// A product costs the same whether or not its operands repeat, and generating them is slow.
std::vector<double> normal(std::size_t count, int seed) {
  const array_buffer made = io::generate(fmt::format("normal,n=1000003,seed={}", seed), dtype::f64);
  std::vector<double> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = made.view()[i % made.view().count];
  return all;
}

void fill(factors& f, std::string_view data) {
  f.a = normal(f.m * f.k, 1);
  f.b = normal(f.k * f.n, 2);
  if (data == "integers") {
    for (std::vector<double>* x : {&f.a, &f.b}) {
      for (double& value : *x) value = std::round(2 * value);
    }
  }
  // The second half of each entry's terms takes away the first.
  for (std::size_t term = 0; data == "cancelling" && term < f.k / 2; ++term) {
    for (std::size_t i = 0; i < f.m; ++i) f.a[i * f.k + f.k / 2 + term] = f.a[i * f.k + term];
    for (std::size_t j = 0; j < f.n; ++j) f.right(f.k / 2 + term, j) = -f.right(term, j);
  }
}

array_buffer stored_as(const std::vector<double>& x, dtype type) {
  array_buffer stored(type, x.size());
  with_type(type,
            [&]<class T>(T) { std::ranges::transform(x, stored.as<T>(), convert<T, double>); });
  return stored;
}

// As NumPy calls it: one row goes to gemv.
template <class T>
void multiply_by_blas(const factors& f, const T* a, const T* b, T* out, auto gemm, auto gemv) {
  const auto m = static_cast<int>(f.m);
  const auto k = static_cast<int>(f.k);
  const auto n = static_cast<int>(f.n);
  const int length = f.transposed ? k : n;
  if (m == 1) {
    return gemv(CblasRowMajor, f.transposed ? CblasNoTrans : CblasTrans, f.transposed ? n : k,
                length, 1, b, length, a, 1, 0, out, 1);
  }
  gemm(CblasRowMajor, CblasNoTrans, f.transposed ? CblasTrans : CblasNoTrans, m, n, k, 1, a, k, b,
       length, 0, out, n);
}

// The contenders take turns, and the least time counts, since interference only adds.
std::vector<double> least_seconds(const std::vector<std::function<void()>>& contenders,
                                  unsigned threads) {
  using clock = std::chrono::steady_clock;
  using namespace std::chrono_literals;
  std::vector<double> least(contenders.size(), infinity);
  for (std::size_t turn = 0; turn < 5 * contenders.size(); ++turn) {
    const std::size_t which = turn % contenders.size();
    const clock::time_point end = clock::now() + 30ms;
    for (clock::time_point start = clock::now(); start < end; start = clock::now()) {
      contenders[which]();
      least[which] =
          std::min(least[which], std::chrono::duration<double>(clock::now() - start).count());
    }
    // OpenBLAS's threads spin for a while after their work.
    if (which == 0 && threads > 1) std::this_thread::sleep_for(120ms);
  }
  return least;
}

void compare(const std::string& label, const factors& f, dtype type) {
  const dtype plain = default_accumulator(type);
  const array_buffer a = stored_as(f.a, type);
  const array_buffer b = stored_as(f.b, type);
  array_buffer plain_a = stored_as(f.a, plain);
  array_buffer plain_b = stored_as(f.b, plain);
  array_buffer out(plain, f.m * f.n);
  std::vector<std::ptrdiff_t> strides;
  if (f.transposed) strides = {1, static_cast<std::ptrdiff_t>(f.k)};
  const auto batch = [&] {
    return product_batch({a.view().data, type, {f.m, f.k}},
                         {b.view().data, type, {f.k, f.n}, strides}, {},
                         {out.data(), type, {f.m, f.n}});
  };
  const auto by_blas = [&] {
    plain == dtype::f64 ? multiply_by_blas(f, plain_a.as<double>(), plain_b.as<double>(),
                                           out.as<double>(), cblas_dgemm, cblas_dgemv)
                        : multiply_by_blas(f, plain_a.as<float>(), plain_b.as<float>(),
                                           out.as<float>(), cblas_sgemm, cblas_sgemv);
  };
  fmt::print("{:<34}", label);
  for (const unsigned threads : std::set{1U, available_cores()}) {
    openblas_set_num_threads(static_cast<int>(threads));
    const std::vector<double> seconds =
        least_seconds({by_blas, [&] { fused_products(batch(), plain, {.threads = threads}); },
                       [&] { exact_products(batch(), {.threads = threads}); }},
                      threads);
    fmt::print("  {:>11.4f} {:>6.2f} {:>6.2f}", 1e3 * seconds[0], seconds[1] / seconds[0],
               seconds[2] / seconds[0]);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

factors read_layer(const char* activations, const char* weights) {
  factors f{0, 0, 0, true};
  const auto read = [&](const char* path, std::vector<double>& into, std::size_t& rows) {
    io::request wanted;
    wanted.path = path;
    io::open(wanted)->load_each([&](const io::array& x) {
      if (x.info.shape.size() != 2 || (f.k != 0 && x.info.shape[1] != f.k))
        throw std::invalid_argument("the files must hold matrices with rows of one length");
      into = doubles_of(x.data);
      rows = x.info.shape[0];
      f.k = x.info.shape[1];
    });
  };
  read(activations, f.a, f.m);
  read(weights, f.b, f.n);
  return f;
}

void run(std::string_view pattern, std::optional<factors> layer) {
  fmt::print("{}, {} kernels; sumscope with {}\n", openblas_get_config(), openblas_get_corename(),
             simd_name(widest_simd()));
  fmt::print("{:<34}", "type, data, m x k x n");
  for (const unsigned threads : std::set{1U, available_cores()})
    fmt::print("  {:>11} {:>6} {:>6}", fmt::format("ms on {}", threads), "fused", "exact");
  fmt::print("\n");
  const auto row = [&](dtype type, std::string_view data, factors f) {
    const std::string label = fmt::format("{} {} {}x{}x{}{}", name_of(type), data, f.m, f.k, f.n,
                                          f.transposed ? "T" : "");
    if ((label + ' ').find(pattern) == std::string::npos) return;
    if (f.a.empty()) fill(f, data);
    compare(label, f, type);
  };
  const factors large[] = {{1024, 1024, 1024, false},
                           {128, 384, 1536, true},
                           {1, 4096, 4096, false},
                           {1, 4096, 4096, true}};
  using enum dtype;
  const std::pair<dtype, std::string_view> kinds[] = {
      {f32, "normal"},    {bf16, "normal"},    {f16, "normal"}, {f32, "integers"},
      {bf16, "integers"}, {f32, "cancelling"}, {f64, "normal"}};
  for (const auto& [type, data] : kinds) {
    for (const factors& f : large) row(type, data, f);
  }
  for (const dtype type : {f32, bf16}) {
    if (layer) row(type, "model", *layer);
  }
  for (const factors& small : {factors{8, 768, 3072, true}, {64, 32, 64, true}, {8, 8, 8, false}})
    row(f32, "normal", small);
}

}  // namespace
}  // namespace sumscope::bench

int main(int argc, char** argv) try {
  using namespace sumscope::bench;
  if (argc == 3 || argc > 4) throw std::invalid_argument("give [PATTERN [ACTIVATIONS WEIGHTS]]");
  run(argc > 1 ? argv[1] : "",
      argc == 4 ? std::optional(read_layer(argv[2], argv[3])) : std::nullopt);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "sumscope-bench-matmul: %s\n", failure.what());
  return 2;
}
