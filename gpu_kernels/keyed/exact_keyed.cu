// The exact keyed sum. Narrow rows are added into fixed-point windows, if the data fits them. Any
// others are sorted into groups, and each group is summed on its own. Only the card learns whether
// the data fits, so the kernels of both routes are queued, and those of one return at once.
#include <utility>

#include "gpu_kernels/keyed/group_sums.cuh"

namespace sumscope::gpu {
namespace {

constexpr unsigned max_window_columns = 4;
constexpr unsigned window_resident = 3;
constexpr unsigned team_blocks = 3;
constexpr unsigned thread_blocks = 12;
constexpr unsigned strips_for_thread = 2;

bool tries_windows(const keyed_sums& work) {
  return work.columns <= max_window_columns && work.segments <= 2 * work.rows &&
         work.segments * work.columns >> 31 == 0;
}

std::uint64_t max_groups(const keyed_sums& work, team_kind kind) {
  constexpr unsigned min_rows[] = {1, max_rows_for_thread + 1, max_rows_for_warp + 1};
  return std::min(work.segments, work.rows / min_rows[kind]);
}

struct scratch_layout {
  window_table windows{};
  group_table groups{};
  std::size_t cleared_bytes = 0;
  std::size_t bytes = 0;
};

// The two routes share their memory, since only one runs.
template <class T>
scratch_layout lay_out(void* scratch, const keyed_sums& work) {
  constexpr std::size_t sector = 32;
  const auto base = divide_up(reinterpret_cast<std::uintptr_t>(scratch), sector) * sector;
  std::size_t used = 0;
  const auto take = [&]<class Item>(Item*& pointer, std::uint64_t count) {
    pointer = reinterpret_cast<Item*>(base + used);  // NOLINT(performance-no-int-to-ptr)
    used += divide_up(count * sizeof(Item), sector) * sector;
  };
  scratch_layout layout;
  take(layout.groups.counts, 1);
  if (tries_windows(work)) {
    take(layout.windows.span, 1);
    const std::size_t shared_from = used;
    take(layout.windows.words, work.segments * work.columns * window_words<T>);
    layout.windows.digit_bits = window_digit_bits<T>(work.rows);
    layout.windows.bits = layout.windows.digit_bits * static_cast<int>(window_words<T>);
    layout.cleared_bytes = std::exchange(used, shared_from);
  }
  take(layout.groups.keys, work.segments);
  layout.cleared_bytes = std::max(layout.cleared_bytes, used);
  take(layout.groups.ranks, work.rows);
  take(layout.groups.order, work.rows);
  for (const team_kind kind : {by_thread, by_warp, by_block}) {
    take(layout.groups.groups[kind], max_groups(work, kind));
  }
  layout.bytes = std::max(layout.cleared_bytes, used) + sector;
  return layout;
}

template <class T>
void queue_windows(kernel_chain& chain, const keyed_sums& work, const window_table& table) {
  const std::uint64_t terms = work.rows * work.columns;
  const std::uint64_t outputs = work.segments * work.columns;
  chain.launch(find_span<T>, {chain.blocks(terms, 8 * window_block, 4), window_block}, work,
               table.span);
  chain.launch(add_to_windows<T>,
               {chain.blocks(terms * window_words<T>, window_batch * window_block, window_resident),
                window_block},
               work, table);
  chain.launch(round_windows<accumulator_of<T>>,
               {chain.blocks(outputs, window_block, 4), window_block}, work, table);
}

template <team_kind Kind, class T>
void plan_teams(team_plan& plan, const kernel_chain& chain, const keyed_sums& work) {
  constexpr unsigned teams_in_block = sum_block / team<Kind>::threads;
  const std::uint64_t groups = max_groups(work, Kind);
  std::uint64_t sharing = divide_up(work.columns, team<Kind>::across * bundle<T>::size);
  if (Kind == by_thread && sharing > warp_size) {
    sharing = divide_up(sharing, std::uint64_t{strips_for_thread} * warp_size) * warp_size;
  }
  plan.blocks[Kind] = groups == 0 ? 0
                                  : chain.blocks(groups * sharing, teams_in_block,
                                                 Kind == by_thread ? thread_blocks : team_blocks);
  plan.teams_in_group[Kind] = static_cast<unsigned>(
      std::min<std::uint64_t>(sharing, std::uint64_t{plan.blocks[Kind]} * teams_in_block));
}

template <class T>
void queue_groups(kernel_chain& chain, const keyed_sums& work, const scratch_layout& layout) {
  using result = accumulator_of<T>;
  const std::uint64_t output_words =
      work.onto_output ? 0 : work.segments * work.columns * (sizeof(result) / 4);
  chain.launch(rank_rows,
               {chain.blocks(std::max(work.rows, output_words / 16), group_block, 8), group_block},
               work, layout.windows, layout.groups, output_words);
  if (work.rows == 0) return;
  chain.launch(list_groups, {chain.blocks(work.segments, max_block, 2), max_block},
               static_cast<std::uint32_t>(work.segments), layout.windows, layout.groups);
  chain.launch(place_rows, {chain.blocks(work.rows, group_block, 8), group_block}, work,
               layout.windows, layout.groups);

  team_plan plan{};
  plan_teams<by_thread, T>(plan, chain, work);
  plan_teams<by_warp, T>(plan, chain, work);
  plan_teams<by_block, T>(plan, chain, work);
  const bool whole = work.columns % bundle<T>::size == 0 &&
                     reinterpret_cast<std::uintptr_t>(work.input) % alignof(bundle<T>) == 0 &&
                     reinterpret_cast<std::uintptr_t>(work.output) % alignof(bundle<result>) == 0;
  chain.launch(whole ? sum_groups<T, true> : sum_groups<T, false>,
               {plan.blocks[by_thread] + plan.blocks[by_warp] + plan.blocks[by_block], sum_block},
               work, layout.windows, layout.groups, plan);
}

template <class T>
cudaError_t sum_by_key(void* scratch, std::size_t& scratch_bytes, const keyed_sums& work) {
  const scratch_layout layout = lay_out<T>(scratch, work);
  if (const auto answer = answer_at_once(scratch, scratch_bytes, layout.bytes, work))
    return *answer;
  kernel_chain chain(work.stream, clear_scratch);
  chain.launch(clear_scratch,
               {chain.blocks(layout.cleared_bytes, 16 * group_block, 8), group_block},
               reinterpret_cast<std::uint32_t*>(layout.groups.counts), layout.cleared_bytes / 4);
  if (tries_windows(work)) queue_windows<T>(chain, work, layout.windows);
  queue_groups<T>(chain, work, layout);
  return chain.status();
}

}  // namespace

int launch_exact_keyed(void* scratch, std::size_t& scratch_bytes, const keyed_sums& work) {
  return with_type(work.storage,
                   [&]<class T>(T) { return sum_by_key<T>(scratch, scratch_bytes, work); });
}

}  // namespace sumscope::gpu
