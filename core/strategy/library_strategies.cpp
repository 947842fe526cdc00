#include <fmt/format.h>

#include "model/compensated.hpp"
#include "model/library_orders.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/rows.hpp"

namespace sumscope {
namespace {

using enum condition;
using doubt = std::optional<std::string>;

const std::vector<dtype> wide_types = {dtype::f32, dtype::f64};

std::uint32_t threads_of(const plan& p) { return static_cast<std::uint32_t>(p.at[threads]); }

unsigned bits_of_vectors(const plan& p) { return static_cast<unsigned>(p.at[simd]); }

doubt odd_width(const plan& p, unsigned widest) {
  if (p.at[simd] >= 128 && p.at[simd] <= widest) return std::nullopt;
  return fmt::format("it was not confirmed at simd={}", p.at[simd]);
}

// Whether the library reads the data as it is stored, as opposed to casting it first. Both NumPy
// and PyTorch cast 16-bit data for a mean.
bool adds_uncast(const plan& p) {
  if (size_of(p.storage) != 2) return p.types.accumulate == p.storage;
  return p.own_accumulator && p.types.end == ending::sum;
}

strategy_info numpy_row() {
  static const library_info library{
      .title = [](const plan& p) -> std::string {
        if (!p.op.per_slice()) return p.op.has_keys() ? "NumPy's bincount" : "NumPy's cumsum";
        return release_of(p) >= release{2, 3} ? "NumPy from 2.3" : "NumPy before 2.3";
      },
      .confirmed = {{{"1.24.2", "1.26.4", "2.2.6", "2.3.5", "2.5.4"},
                     {dtype::f16, dtype::f32, dtype::f64},
                     axes::all},
                    {{"2.3.5"}, {dtype::bf16}, axes::all}},
      .caveat =
          "So are var and std, in f32 and f64. bf16 is that of ml_dtypes. So are cumsum and "
          "bincount, in 2.3.5.",
      .doubt = [](const plan& p, std::uint64_t) -> doubt {
        return p.op.has_keys() && !p.place.alone() ? doubt("bincount takes no rows") : std::nullopt;
      },
      .accumulator =
          [](const plan& p) {
            const bool elementwise =
                (p.place.strided() && p.types.end == ending::sum) || !p.op.per_slice();
            return p.storage == dtype::f16 && !elementwise ? dtype::f32 : p.storage;
          },
      .two_pass_variance = true,
      .common = true,
      .chains_across_rows = true,
      .outputs_confirmed = {{{"2.3.5"}, every_type, axes::all}},
      .in_doubles = term_scope::keyed};
  return {.name = "numpy",
          .summary = "numpy.sum: pairwise, but a chain over any axis other than the last",
          .parameters = {{"version", "2.3", "1.9 or later", version_from<1, 9>}},
          .make_model =
              [](const plan& p) {
                const bool uncast = adds_uncast(p);
                numpy_setting setting{
                    .buffered = release_of(p) < release{2, 3} || !uncast || p.form.needs_copy,
                    .chained = p.place.strided() || p.types.accumulate == dtype::bf16,
                    .from_zero = p.storage != dtype::bf16,
                    .several_means = !p.place.alone()};
                if (uncast && setting.buffered && p.storage == dtype::f16 && !setting.chained) {
                  setting.total_type = dtype::f16;
                }
                return numpy_model(p.types, setting);
              },
          .variants = {"", "version=2.2"},
          .library = &library,
          .outputs = &numpy_outputs};
}

strategy_info pandas_row() {
  static const library_info library{
      .title = [](const plan& p) -> std::string {
        return p.op.per_slice()  ? "pandas"
               : p.op.has_keys() ? "pandas' groupby"
                                 : "pandas' rolling";
      },
      .confirmed = {{{"3.1.2"}, wide_types}},
      .caveat =
          "That is for a Series of NumPy's floats on NumPy 2.3, and the sum and mean of rolling "
          "and groupby too. A NaN is not skipped, as with skipna=False. A window with missing "
          "values has a sum, as with min_periods=0.",
      .doubt = [](const plan& p, std::uint64_t length) -> doubt {
        const bool divides_in_f32 =
            p.storage == dtype::f32 && p.types.end == ending::mean && p.op.window() == 0;
        if (!divides_in_f32 || length <= 1 << 24) return std::nullopt;
        return "pandas rounds a count above 2^24 to f32, and the model does not";
      },
      .accumulator = storage_type,
      .outputs_confirmed = {{{"3.1.2"}, wide_types, axes::all}},
      .in_doubles = term_scope::window};
  return {.name = "pandas",
          .summary = "Series.sum, which is NumPy's; groupby and rolling use Kahan's step",
          .parameters = {{"version", "3.1", "1.5 or later", version_from<1, 5>}},
          .make_model = [](const plan& p) { return numpy_model(p.types, {}); },
          .library = &library,
          .outputs = &pandas_outputs};
}

strategy_info torch_row() {
  static const library_info library{
      .title = [](const plan& p) -> std::string {
        return p.op.per_slice()  ? "PyTorch"
               : p.op.has_keys() ? "PyTorch's index_add_"
                                 : "PyTorch's cumsum";
      },
      .confirmed = {{{"2.10.0"}, every_type, axes::all}},
      .caveat = "So are cumsum, and index_add_ but for rows of 16-bit values.",
      .doubt = [](const plan& p, std::uint64_t) -> doubt {
        const bool is_vector = p.place.alone() && p.form.shape.size() <= 1;
        if (!p.op.has_keys() || is_vector || size_of(p.storage) != 2) return std::nullopt;
        return "PyTorch adds rows of 16-bit values in another way";
      },
      .accumulator =
          [](const plan& p) {
            if (p.op.has_keys()) return p.storage;
            const bool widens = p.op.scope() == term_scope::prefix && p.storage == dtype::f32;
            return widens ? dtype::f64 : default_accumulator(p.storage);
          },
      .common = true};
  return {.name = "torch",
          .summary = "torch.sum on a CPU: cascades in lanes, and a piece for each thread",
          .parameters = {{"version", "2.10", "2.0 or later", version_from<2, 0>}},
          .depends_on = {threads, shuffle},
          .make_model =
              [](const plan& p) {
                const dtype cast = default_accumulator(p.types.accumulate);
                return torch_model(p.types,
                                   {adds_uncast(p) ? p.storage : cast, threads_of(p), p.place});
              },
          .library = &library,
          .outputs = &torch_outputs};
}

struct tensorflow_build {
  release first;
  release last;
  std::string_view title;
  tensor_setting order;
};

// The width belongs to the build, not to the CPU that runs it.
constexpr tensorflow_build tensorflow_builds[] = {
    {{1, 10}, {1, 12}, "TensorFlow 1.10 to 1.12", {.bits = 256, .unroll = 1, .halves = false}},
    {{1, 14}, {1, 14}, "TensorFlow 1.14", {.bits = 128, .unroll = 1}},
    {{2, 0}, {2, 0}, "the TensorFlow 2.0 preview", {.bits = 256, .unroll = 1}},
    {{2, 19}, {~0U, 0}, "TensorFlow 2.19", {.bits = 256, .unroll = 4}}};

const tensorflow_build* find_build(std::string_view version) {
  const std::optional<release> parsed = release::parse(version);
  for (const tensorflow_build& build : tensorflow_builds) {
    if (parsed && build.first <= *parsed && *parsed <= build.last) return &build;
  }
  return nullptr;
}

const tensorflow_build& build_of(const plan& p) { return *find_build(p.how.setting("version")); }

strategy_info tensorflow_row() {
  static const library_info library{
      .title = [](const plan& p) { return std::string(build_of(p).title); },
      .confirmed = {{{"1.10.0", "1.14.0", "2.19.1"}, wide_types, axes::last},
                    {{"2.19.1"}, {dtype::bf16}, axes::last}},
      .caveat = "Those are conda-forge's builds. 1.12 and 2.0 are inferred from published results.",
      .doubt = [](const plan& p, std::uint64_t) -> doubt {
        if (release_of(p) != release{2, 0} && release_of(p) != release{1, 12}) return std::nullopt;
        return "it was inferred from published results, and never run";
      },
      .accumulator =
          [](const plan& p) { return p.storage == dtype::bf16 ? dtype::f32 : p.storage; }};
  const auto modelled = [](std::string_view text) {
    return find_build(text) != nullptr ? std::optional(std::string(text)) : std::nullopt;
  };
  return {.name = "tensorflow",
          .summary = "tf.reduce_sum on a CPU: Eigen's Tensor module, and a piece for each thread",
          .parameters = {{"version", "2.19",
                          "1.10 to 1.12, 1.14, 2.0 (its preview), or 2.19 or later", modelled}},
          .depends_on = {threads, shuffle},
          .make_model =
              [](const plan& p) {
                tensor_setting order = build_of(p).order;
                // The oldest mean keeps a count as it goes, which Eigen cannot share among threads.
                const bool serial = !order.halves && p.types.end == ending::mean;
                order.threads = serial ? 1 : threads_of(p);
                order.place = p.place;
                order.chained = p.place.strided();
                order.copies_one = true;
                return tensor_model(p.types, order);
              },
          .variants = {"", "version=2.0", "version=1.14", "version=1.10"},
          .library = &library};
}

strategy_info tensorflow_gpu_row() {
  static const library_info library{
      .title = [](const plan&) -> std::string { return "TensorFlow on a GPU"; },
      .caveat =
          "Read from the source, and never run. TensorFlow uses other kernels over an axis and "
          "above 262144 values.",
      .doubt = [](const plan& p, std::uint64_t length) -> doubt {
        if (!p.place.alone()) return "TensorFlow uses other kernels over an axis";
        if (length > max_terms_of_tensorflow_gpu) return "TensorFlow uses CUB for so many values";
        return "it was read from the source, and never run";
      }};
  return {.name = "tensorflow-gpu",
          .summary = "tf.reduce_sum on a GPU: up to 32 blocks of 256 threads",
          .make_model = [](const plan& p) { return tensorflow_gpu_model(p.types); },
          .library = &library};
}

strategy_info jax_row() {
  static const library_info library{
      .title = [](const plan&) -> std::string { return "JAX"; },
      .confirmed = {{{"0.10.2"}, every_type, axes::last}},
      .caveat = "Only on one and two cores, and not for every shape with several axes.",
      .doubt = [](const plan& p, std::uint64_t length) -> doubt {
        const std::vector<std::uint64_t> sizes = p.form.axes_of(length);
        const std::uint64_t tile = (128 << 10) / size_of(p.types.accumulate);
        if (sizes.size() > 2 && length / sizes[0] > tile && p.at[threads] > 1) {
          return "JAX's order is not known where x[0] has several axes and over 128 KiB";
        }
        if (sizes.size() > 1) {
          if (!p.place.alone()) return "it was not confirmed over some of the axes at once";
          if (length < min_for_ynnpack) {
            return "for under 4096 values in several axes, JAX's order depends on the CPU";
          }
        }
        if (p.at[threads] <= 2 || length <= tile) return {};
        return "it was confirmed only on one and two cores";
      },
      .max_threads = 2};
  return {.name = "jax",
          .summary = "jnp.sum on a CPU: windows of 32, or from 4096 values compensated blocks",
          .parameters = {{"version", "0.10", "0.10 or later", version_from<0, 10>}},
          .depends_on = {threads, shuffle},
          .make_model =
              [](const plan& p) { return jax_model(p.types, {threads_of(p), p.place, p.form}); },
          .library = &library};
}

constexpr parameter eigen_version{"version", "3.4", "3.4 or later", version_from<3, 4>};

strategy_info eigen_row() {
  static const library_info library{
      .title = [](const plan&) -> std::string { return "Eigen"; },
      .confirmed = {{{"3.4.0"}, wide_types, axes::all}},
      .caveat = "At simd=128, 256 and 512. A slice is row(i) or col(j) of a row-major matrix.",
      .doubt = [](const plan& p, std::uint64_t) { return odd_width(p, 512); },
      .accumulator = storage_type};
  const auto f_or_dq = [](std::string_view text) {
    return text == "f" || text == "dq" ? std::optional(std::string(text)) : std::nullopt;
  };
  return {
      .name = "eigen",
      .summary = "Eigen's dense sum(): two vector accumulators, then the head and the tail",
      .parameters = {eigen_version, {"avx512", "dq", "dq, or f for a build without DQ", f_or_dq}},
      .depends_on = {simd, offset, shuffle},
      .make_model =
          [](const plan& p) {
            return eigen_model(p.types, bits_of_vectors(p), p.at[offset],
                               p.how.setting("avx512") == "dq", p.place);
          },
      .variants = {"", "avx512=f"},
      .library = &library};
}

strategy_info eigen_tensor_row() {
  static const library_info library{
      .title = [](const plan&) -> std::string { return "Eigen's Tensor module"; },
      .confirmed = {{{"3.4.0"}, wide_types, axes::all}},
      .caveat = "At simd=128 and 256, with the axis given at run time.",
      .doubt = [](const plan& p, std::uint64_t) { return odd_width(p, 256); },
      .accumulator = storage_type};
  return {.name = "eigen-tensor",
          .summary = "Eigen::Tensor's sum() on one thread: halving, down to 1024 vectors",
          .parameters = {eigen_version},
          .depends_on = {simd, shuffle},
          .make_model =
              [](const plan& p) {
                // A mean keeps a count, for which Eigen has only its simplest vector loop.
                const bool sum = p.types.end == ending::sum;
                return tensor_model(p.types, {.bits = bits_of_vectors(p),
                                              .unroll = sum ? 2U : 1U,
                                              .halves = sum,
                                              .chained = !p.place.alone()});
              },
          .library = &library};
}

strategy_info python_row() {
  static const library_info library{.title = [](const plan& p) -> std::string {
                                      return release_of(p) >= release{3, 12}
                                                 ? "Python's sum from 3.12"
                                                 : "Python's sum before 3.12";
                                    },
                                    .confirmed = {{{"3.11", "3.12"}, every_type, axes::all}},
                                    .caveat = "For a list of plain floats.",
                                    .accumulator = [](const plan&) { return dtype::f64; },
                                    .returns_storage = false,
                                    .over_an_array = "python:version=3.11"};
  return {.name = "python",
          .summary = "the built-in sum of floats, in f64: a chain, or from 3.12 Neumaier's loop",
          .parameters = {{"version", "3.12", "3.0 or later", version_from<3, 0>}},
          .make_model =
              [](const plan& p) {
                return release_of(p) >= release{3, 12}
                           ? compensated_model(p.types, compensation::neumaier, 1)
                           : plain_loop_model(p.types);
              },
          .variants = {"", "version=3.11"},
          .library = &library};
}

constexpr parameter gcc_version{"version", "12.2", "GCC's, 9.1 or later", version_from<9, 1>};

strategy_info std_reduce_row() {
  static const library_info library{
      .title = [](const plan&) -> std::string { return "libstdc++'s std::reduce"; },
      .confirmed = {{{"12.2.0"}, wide_types}},
      .accumulator = storage_type};
  return {.name = "std-reduce",
          .summary = "libstdc++'s std::reduce with no policy: a chain of (a+b)+(c+d)",
          .parameters = {gcc_version},
          .make_model = [](const plan& p) { return std_reduce_model(p.types); },
          .library = &library};
}

strategy_info fast_math_row() {
  static const library_info library{
      .title = [](const plan&) -> std::string { return "a loop under GCC's -ffast-math"; },
      .confirmed = {{{"12.2.0"}, wide_types}},
      .caveat = "At simd=128, 256 and 512.",
      .doubt = [](const plan& p, std::uint64_t) { return odd_width(p, 512); },
      .accumulator = storage_type};
  return {.name = "gcc-fast-math",
          .summary = "a plain loop at -O3 -ffast-math: one vector accumulator, with no peeling",
          .parameters = {gcc_version},
          .depends_on = {simd, shuffle},
          .make_model = [](const plan& p) { return fast_math_model(p.types, bits_of_vectors(p)); },
          .library = &library};
}

}  // namespace

std::vector<strategy_info> library_strategies() {
  return {numpy_row(),      torch_row(),     tensorflow_row(),   tensorflow_gpu_row(),
          jax_row(),        eigen_row(),     eigen_tensor_row(), python_row(),
          std_reduce_row(), fast_math_row(), pandas_row()};
}

}  // namespace sumscope
