// The installed prefix, window and keyed sums, over the kernels' run-time types.
#include <sumscope/running.hpp>
#include <sumscope/segments.hpp>

#include <stdexcept>
#include <string>

#include "sum/keyed.hpp"
#include "sum/running.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

template <class Result>
output_array array_of(std::span<Result> out) {
  return {out.data(), dtype_of<Result>};
}

void require_length(const char* function, std::size_t given, std::size_t needed) {
  if (given == needed) return;
  throw std::invalid_argument(std::string(function) + ": there are " + std::to_string(needed) +
                              " outputs, and out has " + std::to_string(given));
}

void by_index(values x, std::span<const std::int64_t> index, output_array out, std::size_t outputs,
              output_rule rule, bool onto, segment_options options) {
  const std::size_t columns = options.columns;
  if (columns == 0 || x.count % columns != 0 || x.count / columns != index.size() ||
      outputs % columns != 0) {
    throw std::invalid_argument("sums by index: " + std::to_string(x.count) + " values, " +
                                std::to_string(index.size()) + " indices and " +
                                std::to_string(outputs) + " outputs do not fit " +
                                std::to_string(columns) + " columns");
  }
  rule.type = out.type;
  exact_keyed({{x, 1, index.size(), columns, index, outputs / columns}, rule, onto},
              {.threads = allowed_threads(options.threads)}, out);
}

}  // namespace

template <class Result, class T>
void exact_cumsum(std::span<const T> x, std::span<Result> out, sum_options options) {
  require_length("exact_cumsum", out.size(), x.size());
  exact_prefixes(slices::whole(values::of(x)), {.type = dtype_of<Result>},
                 {.threads = allowed_threads(options.threads)}, array_of(out));
}

template <class Result, class T>
void exact_rolling(std::span<const T> x, std::size_t window, std::span<Result> out,
                   rolling_options options) {
  if (window == 0) throw std::invalid_argument("exact_rolling: the window must be at least 1");
  require_length("exact_rolling", out.size(), window_count(x.size(), window));
  exact_windows(slices::whole(values::of(x)), window, {options.op, options.ddof, dtype_of<Result>},
                {.threads = allowed_threads(options.threads)}, array_of(out));
}

template <class Result, class T>
void exact_segment_sum(std::span<const T> x, std::span<const std::int64_t> index,
                       std::span<Result> out, segment_options options) {
  by_index(values::of(x), index, array_of(out), out.size(), {}, false, options);
}

template <class Result, class T>
void exact_segment_add(std::span<const T> x, std::span<const std::int64_t> index,
                       std::span<Result> out, segment_options options) {
  by_index(values::of(x), index, array_of(out), out.size(), {}, true, options);
}

template <class Result, class T>
void exact_segment_statistic(std::span<const T> x, std::span<const std::int64_t> index,
                             std::span<Result> out, statistic op, std::uint64_t ddof,
                             segment_options options) {
  by_index(values::of(x), index, array_of(out), out.size(), {op, ddof}, false, options);
}

using index_span = std::span<const std::int64_t>;

// NOLINTBEGIN(bugprone-macro-parentheses): they are types.
#define SUMSCOPE_OUTPUTS(Result, T)                                                        \
  template void exact_cumsum(std::span<const T>, std::span<Result>, sum_options);          \
  template void exact_rolling(std::span<const T>, std::size_t, std::span<Result>,          \
                              rolling_options);                                            \
  template void exact_segment_sum(std::span<const T>, index_span, std::span<Result>,       \
                                  segment_options);                                        \
  template void exact_segment_add(std::span<const T>, index_span, std::span<Result>,       \
                                  segment_options);                                        \
  template void exact_segment_statistic(std::span<const T>, index_span, std::span<Result>, \
                                        statistic, std::uint64_t, segment_options);
// NOLINTEND(bugprone-macro-parentheses)
#define SUMSCOPE_OUTPUTS_OF(T) \
  SUMSCOPE_OUTPUTS(double, T)  \
  SUMSCOPE_OUTPUTS(float, T)   \
  SUMSCOPE_OUTPUTS(f16, T)     \
  SUMSCOPE_OUTPUTS(bf16, T)

SUMSCOPE_OUTPUTS_OF(double)
SUMSCOPE_OUTPUTS_OF(float)
SUMSCOPE_OUTPUTS_OF(f16)
SUMSCOPE_OUTPUTS_OF(bf16)

}  // namespace sumscope
