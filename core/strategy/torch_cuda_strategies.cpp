#include "base/array_buffer.hpp"
#include "model/cub_order.hpp"
#include "model/output_orders.hpp"
#include "strategy/library.hpp"
#include "strategy/output_orders.hpp"
#include "strategy/rows.hpp"

namespace sumscope {
namespace {

using enum condition;

constexpr std::string_view usual_version = "2.11";
constexpr parameter torch_cuda_version{"version", usual_version, "2.5 or later",
                                       version_from<2, 5>};

constexpr std::string_view from_templates =
    "That is each release's own template, compiled and run on a simulated card: no real one was "
    "tried.";
constexpr std::string_view from_source = "Read from the source, and never run.";

std::optional<std::string> never_run(const plan& /*p*/, std::uint64_t /*length*/) {
  return "it was read from the source, and never run";
}

std::uint32_t sms_of(const plan& p) { return static_cast<std::uint32_t>(p.at[sms]); }

bool is_from_2_10(const plan& p) { return release_of(p) >= release{2, 10}; }

// Only the threads that a multiprocessor holds matter, and the V100, A100, H100 and B200 agree in
// that, so `arch` is optional.
parameter optional_architecture() {
  parameter arch = gpu_architecture();
  arch.initial = "";
  return arch;
}

std::uint64_t threads_per_sm(const plan& p) {
  const std::string& arch = p.how.setting("arch");
  return arch.empty() ? 2048 : find_cub_architecture(arch)->threads_per_sm;
}

torch_sum_setting sum_setting(const plan& p) {
  // Only 16-bit data is widened as it is read. Any other `dtype=` first makes an aligned copy.
  const bool widened = size_of(p.storage) == 2 && p.types.accumulate == dtype::f32;
  const dtype loaded = widened ? p.storage : p.types.accumulate;
  return {is_from_2_10(p), loaded, p.at[sms] * threads_per_sm(p),
          loaded == p.storage ? p.at[offset] : 0, p.place};
}

launch_key sum_launch(const plan& p, std::uint64_t length) {
  launch_key key;
  for (const torch_launch& l : torch_launches(sum_setting(p), p.types.round_to, length)) {
    key.insert(key.end(), {l.count, l.blocks, l.width, l.height, l.vector, l.head});
  }
  return key;
}

strategy_info torch_cuda_row() {
  static const library_info library{
      .title = [](const plan& p) -> std::string {
        return is_from_2_10(p) ? "PyTorch from 2.10" : "PyTorch 2.5 to 2.9";
      },
      .confirmed = {{{"2.9.1", "2.10.0", "2.11.0"}, every_type, axes::all, true}},
      .caveat = from_templates,
      .doubt = [](const plan& p, std::uint64_t length) -> std::optional<std::string> {
        if (p.types.end == ending::mean) return "its mean was read from the source, and never run";
        if (p.place.outer * length * p.place.inner * size_of(sum_setting(p).loaded) >
            std::uint64_t{1} << 31) {
          return "how it cuts an array of over 2 GiB was read from the source, and never run";
        }
        return std::nullopt;
      },
      .common = true,
      .launch = sum_launch};
  return {
      .name = "torch-cuda",
      .summary = "torch.sum on CUDA: trees in blocks whose shape follows the batch and the card",
      .parameters = {torch_cuda_version, optional_architecture()},
      .depends_on = {offset, sms, shuffle},
      .make_model = [](const plan& p) { return torch_cuda_sum_model(p.types, sum_setting(p)); },
      .variants = {"", "version=2.9"},
      .library = &library};
}

const confirmation scan_templates{{"2.10.0", "2.11.0"}, every_type, axes::all};

// Any `dtype=` first makes a copy.
void scan_on_a_card(const plan& p, slices x, const torch_scan_setting& setting, double* sums) {
  array_buffer copy(p.types.accumulate, x.all.count);
  for (std::uint64_t i = 0; i < x.all.count; ++i) {
    output_array{copy.data(), p.types.accumulate}.set(i, round_to(x.all[i], p.types.accumulate));
  }
  x.all = copy.view();
  std::ranges::copy(torch_cuda_cumsum(x, setting), sums);
}

strategy_info cumsum_row() {
  static const output_orders outputs{.prefix = [](const plan& p, const slices& x, double* sums) {
    scan_on_a_card(p, x, {simulated_look_back(p.at[run])}, sums);
  }};
  static const library_info library{
      .title = [](const plan&) -> std::string { return "PyTorch's cumsum"; },
      .confirmed = {scan_templates},
      .caveat = from_templates,
      .accumulator = storage_type,
      .launch =
          [](const plan& p, std::uint64_t length) {
            const bool races = p.place.alone() && torch_scan_can_race(p.types.accumulate, length);
            return races ? launch_key{p.at[run]} : launch_key{};
          },
      .other_operation = true};
  return {
      .name = "torch-cuda-cumsum",
      .summary = "torch.cumsum on CUDA or its last prefix, in the data's type; a lone line races",
      .parameters = {torch_cuda_version},
      .depends_on = {run, shuffle},
      .make_model =
          [](const plan& p) {
            return torch_cuda_cumsum_model(p.types, {simulated_look_back(p.at[run])}, p.place);
          },
      .library = &library,
      .outputs = &outputs};
}

// PyPI's builds moved to CUDA 13 with this release.
bool has_cuda_13(const plan& p) { return release_of(p) >= release{2, 11}; }

strategy_info deterministic_cumsum_row() {
  static const output_orders outputs{.prefix = [](const plan& p, const slices& x, double* sums) {
    scan_on_a_card(p, x, {{}, sms_of(p), has_cuda_13(p)}, sums);
  }};
  static const library_info library{
      .title = [](const plan& p) -> std::string {
        return has_cuda_13(p) ? "PyTorch's deterministic cumsum for CUDA 13"
                              : "PyTorch's deterministic cumsum for CUDA 12";
      },
      .confirmed = {scan_templates},
      .caveat = from_templates,
      .accumulator = storage_type,
      .launch =
          [](const plan& p, std::uint64_t length) {
            if (!p.place.alone()) return launch_key{};
            return launch_key{torch_scan_share(p.types.accumulate, length, sms_of(p))};
          },
      .other_operation = true};
  return {.name = "torch-cuda-cumsum-det",
          .summary = "the same in deterministic mode; a version before 2.11 stands for CUDA 12",
          .parameters = {{"version", usual_version, "2.6 or later", version_from<2, 6>}},
          .depends_on = {sms, shuffle},
          .make_model =
              [](const plan& p) {
                return torch_cuda_cumsum_model(p.types, {{}, sms_of(p), has_cuda_13(p)}, p.place);
              },
          .variants = {"", "version=2.10"},
          .library = &library,
          .outputs = &outputs};
}

strategy_info index_add_row() {
  static const output_orders outputs{.keyed = [](const plan& p, const slices& x, double* sums) {
    // One warp takes its terms in order.
    const gpu_grid launch = x.length > max_indices_without_a_race ? gpu_grid{8 * p.at[sms], 128}
                                                                  : gpu_grid{1, warp_size};
    keyed_atomics(x, p.types.accumulate, launch, {sms_of(p), p.at[run]}, sums);
  }};
  static const library_info library{
      .title = [](const plan&) -> std::string { return "PyTorch's index_add_"; },
      .caveat = from_source,
      .doubt = never_run,
      .accumulator = storage_type,
      .launch =
          [](const plan& p, std::uint64_t length) {
            const bool races = length > max_indices_without_a_race;
            // Until the grid fills the card, it has a thread for each term.
            return races ? launch_key{std::min(length, 128 * p.at[sms]), p.at[run]} : launch_key{};
          },
      .other_operation = true};
  return {.name = "torch-cuda-index-add",
          .summary = "index_add_ on CUDA or one index's total: atomic additions in the data's type",
          .parameters = {torch_cuda_version},
          .depends_on = {sms, run, shuffle},
          .make_model =
              [](const plan& p) {
                return torch_cuda_index_add_model(p.types, {sms_of(p), p.at[run]}, p.place);
              },
          .library = &library,
          .outputs = &outputs};
}

strategy_info deterministic_index_add_row() {
  static const output_orders outputs{.keyed = sum_each_key};
  static const library_info library{
      .title = [](const plan&) -> std::string { return "PyTorch's deterministic index_add_"; },
      .caveat = from_source,
      .doubt = never_run,
      .accumulator =
          [](const plan& p) { return sorted_index_add_accumulator(p.storage, p.place.inner); },
      .launch = [](const plan&, std::uint64_t) { return launch_key{}; },
      .other_operation = true};
  return {.name = "torch-cuda-index-add-det",
          .summary = "the same in deterministic mode: 32 lanes for scalars, and a chain for rows",
          .parameters = {torch_cuda_version},
          .make_model =
              [](const plan& p) { return torch_cuda_sorted_index_add_model(p.types, p.place); },
          .library = &library,
          .outputs = &outputs};
}

}  // namespace

std::vector<strategy_info> torch_cuda_strategies() {
  return {torch_cuda_row(), cumsum_row(), deterministic_cumsum_row(), index_add_row(),
          deterministic_index_add_row()};
}

}  // namespace sumscope
