#include "doctor/card_check.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "doctor/race_check.hpp"
#include "io/generator.hpp"
#include "model/reference.hpp"
#include "strategy/cuda_plan.hpp"
#include "strategy/job.hpp"

namespace sumscope::doctor {
namespace {

struct sizes {
  std::uint64_t checked;  // the longest input of the checks
  std::uint64_t timed;
  std::uint64_t atomic;  // for gpu-atomic, which takes hundreds of times as long
  std::uint64_t runs;
  std::uint64_t fresh_runs;  // at each launch shape
  std::string_view largest_launch;
};

constexpr sizes for_a_card{1'000'003, std::uint64_t{1} << 28,         1 << 20, 100,
                           25,        "offset=3,grid=5000,block=1024"};
// A device that cannot tell the time is the interpreter, which is far slower.
constexpr sizes for_the_interpreter{9001, 1 << 14, 1 << 12, 5, 2, "offset=3,grid=2,block=1024"};

array_buffer repeated_normals(dtype type, std::uint64_t count) {
  const array_buffer pattern =
      io::generate(fmt::format("normal,n={}", std::min<std::uint64_t>(count, 1 << 22)), type);
  array_buffer x(type, count);
  const std::uint64_t bytes = x.view().bytes();
  for (std::uint64_t done = 0; done < bytes; done += pattern.view().bytes()) {
    std::memcpy(static_cast<std::byte*>(x.data()) + done, pattern.view().data,
                std::min(pattern.view().bytes(), bytes - done));
  }
  return x;
}

void judge(kernel_check& found, const plan& p, std::uint64_t count, bool sound,
           std::string_view fault) {
  ++found.cases;
  if (sound) return;
  const std::string at = p.at.text();
  found.mismatches.push_back(fmt::format("{} {} values{}: {}", count, name_of(p.storage),
                                         at.empty() ? "" : " at " + at, fault));
}

void compare_with_model(kernel_check& found, const plan& p, values x, double got) {
  const double expected = p.make_model()->result(x);
  judge(found, p, x.count, bits_of(got) == bits_of(expected),
        fmt::format("the kernel gives {} and the model {}", hex_text(got), hex_text(expected)));
}

void compare_with_bound(kernel_check& found, const plan& p, values x) {
  const double got = run_once(p, x);
  const std::optional<double> bound = p.make_model()->bound(x, got);
  judge(found, p, x.count,
        bound && (rational::of(got) - reference_sum(x)).abs() <= rational::of(*bound),
        fmt::format("the kernel gives {}, which is outside its bound", hex_text(got)));
}

std::string slices_text(const slices& x) {
  return x.count() == 1 ? "" : fmt::format(", as {}x{}x{}", x.outer, x.length, x.inner);
}

void compare_slices(kernel_check& found, const plan& p, const slices& x) {
  plan modelled = p;
  modelled.where = backend::model;
  job kernel(p, x);
  job model(modelled, x);
  const auto bits = [](double sum) { return bits_of(sum); };
  judge(found, p, x.all.count, std::ranges::equal(kernel.run(), model.run(), {}, bits, bits),
        "the kernel and the model differ along the middle axis" + slices_text(x));
}

void look_for_races(kernel_check& found, const plan& p, const slices& x, std::uint64_t runs) {
  const device_task task = device_task_of(p);
  const gpu::row_sums work{.storage = p.storage,
                           .rows = x.outer,
                           .columns = x.length,
                           .result = p.types.accumulate,
                           .shape = task.shape,
                           .inner = x.inner};
  const std::uint64_t wrong = count_wrong_runs(repeated_kernel::of(task.which, work), runs);
  judge(found, p, x.all.count, wrong == 0,
        fmt::format("{} of {} runs give a wrong sum of whole numbers{}", wrong, runs,
                    slices_text(x)));
}

std::optional<double> median_seconds(device_job& work) {
  constexpr std::uint64_t repeats = 10;
  std::array<double, 7> samples{};
  for (double& sample : samples) {
    const std::optional<double> seconds = work.time(repeats);
    if (!seconds) return std::nullopt;
    sample = *seconds / repeats;
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

class examination {
 public:
  explicit examination(progress& monitor) : monitor_(monitor) {
    const std::variant<gpu::card, std::string> found = gpu::find_card();
    if (const auto* reason = std::get_if<std::string>(&found)) throw error("--gpu: " + *reason);
    done_.card = std::get<gpu::card>(found);
    done_.details = gpu::describe_card();
    done_.cub_version = gpu::built_cub().version;
    tells_time_ = gpu::time_on_card([] {}).has_value();
    if (!tells_time_) {
      sizes_ = for_the_interpreter;
      done_.notes.emplace_back(
          "this device is simulated: the inputs are short, and nothing is timed");
    }
    for (const strategy& how : strategy::all()) {
      if (!how.info().cuda) continue;
      strategies_.push_back(strategy::parse(how.info().name));
      done_.checks.push_back({how.text(), backend::cuda, 0, {}});
    }
  }

  card_report run() {
    for (const dtype type : all_dtypes) {
      const array_buffer wide =
          io::generate(fmt::format("wide,range=4,n={}", sizes_.checked), type);
      const array_buffer normal = repeated_normals(type, count_that_fits(type));
      const std::size_t first_trial = done_.trials.size();
      for (std::size_t i = 0; i < strategies_.size(); ++i) {
        monitor_.report(fmt::format("{} on {}", strategies_[i].text(), name_of(type)), -1);
        examine(strategies_[i], wide.view(), normal.view(), done_.checks[i]);
      }
      if (gpu::built_cub().has_gpu_to_gpu && size_of(type) != 2) {
        try_out("cub-gpu-to-gpu", {gpu::kernel::cub_gpu_to_gpu, {type, type}}, normal.view());
      }
      relate_to_cub(std::span(done_.trials).subspan(first_trial));
    }
    std::erase_if(done_.checks, [](const kernel_check& c) { return c.cases == 0; });
    return std::move(done_);
  }

 private:
  // Room is left on the card for the scratch memory, and for the copies of a short input.
  std::uint64_t count_that_fits(dtype type) const {
    const auto host = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    const std::uint64_t bytes = std::min(done_.details.free_bytes, host) / 4;
    std::uint64_t count = sizes_.timed;
    while (count > 1 && count * size_of(type) > bytes) count /= 2;
    return count;
  }

  void examine(const strategy& how, values wide, values normal, kernel_check& found) {
    choices chosen;
    chosen.where = backend::model;
    if (const auto reason = obstacle(make_plan(how, wide.type, chosen), backend::cuda)) {
      done_.notes.push_back(
          fmt::format("{} is not checked on {}: {}", how.info().name, name_of(wide.type), *reason));
      // The others are timed against CUB, which needs no model for that.
      const dtype sum = default_accumulator(wide.type);
      if (how.info().cuda == gpu::kernel::cub && sum == wide.type) {
        try_out("cub", {gpu::kernel::cub, {sum, sum}}, normal);
      }
      return;
    }
    chosen.where = backend::cuda;
    const plan usual = make_plan(how, wide.type, chosen);
    found.strategy = usual.how.text();
    // Whole and partial warps, and grids both under and over what a card holds at once.
    const std::string_view shapes[] = {"", "offset=1,grid=3,block=7", "offset=2,grid=70,block=100",
                                       sizes_.largest_launch};
    for (const std::string_view shape : shapes) {
      chosen.at = conditions::parse(shape);
      const plan p = make_plan(how, wide.type, chosen);
      for (const std::uint64_t length :
           {std::uint64_t{0}, std::uint64_t{33}, std::uint64_t{4097}, wide.count}) {
        const values x = wide.part(0, length);
        if (!p.races()) {
          compare_with_model(found, p, x, run_once(p, x));
        } else if (length != wide.count) {  // where the bound is too wide to fail
          compare_with_bound(found, p, x);
        }
      }
      look_for_races(found, p, slices::whole(wide), sizes_.fresh_runs);
    }
    // `fixed` and `exact` have other kernels for short rows, long rows and columns.
    if (how.info().installed != installed_sum::none) {
      const std::uint64_t n = wide.count;
      for (slices x :
           {slices{{}, n / 128, 128, 1}, slices{{}, 3, n / 3, 1}, slices{{}, 1, n / 260, 260}}) {
        x.all = wide.part(0, x.count() * x.length);
        compare_slices(found, usual, x);
        look_for_races(found, usual, x, sizes_.fresh_runs);
      }
    }

    const bool is_slow = how.info().cuda == gpu::kernel::atomic;
    const values x = normal.part(0, is_slow ? std::min(normal.count, sizes_.atomic) : normal.count);
    const double first = try_out(usual.how.text(), device_task_of(usual), x);
    card_trial& trial = done_.trials.back();
    trial.at = usual.at;
    if (usual.races()) return;
    compare_with_model(found, usual, x, first);
    judge(found, usual, x.count, trial.distinct == 1,
          fmt::format("{} runs give {} results", trial.runs, trial.distinct));
  }

  // Adds a trial, and returns the first run's result.
  double try_out(std::string name, const device_task& task, values x) {
    device_job work(task, slices::whole(x));
    std::vector<double> results(sizes_.runs);
    std::set<std::uint64_t> distinct;
    for (double& result : results) {
      work.run(&result);
      distinct.insert(bits_of(result));
    }
    card_trial trial{std::move(name), task.which,  x.type,         {},
                     x.count,         sizes_.runs, distinct.size()};
    if (const std::optional<double> seconds = tells_time_ ? median_seconds(work) : std::nullopt) {
      trial.ns_per_element = *seconds * 1e9 / static_cast<double>(x.count);
    }
    done_.trials.push_back(std::move(trial));
    return results.front();
  }

  static void relate_to_cub(std::span<card_trial> trials) {
    const auto cub = std::ranges::find_if(
        trials, [](const card_trial& t) { return t.which == gpu::kernel::cub; });
    if (cub == trials.end() || !cub->ns_per_element) return;
    for (card_trial& t : trials) {
      if (t.ns_per_element && t.count == cub->count) {
        t.times_cub = *t.ns_per_element / *cub->ns_per_element;
      }
    }
  }

  progress& monitor_;
  bool tells_time_ = true;
  sizes sizes_ = for_a_card;
  std::vector<strategy> strategies_;
  card_report done_;
};

}  // namespace

card_report check_card(progress& monitor) { return examination(monitor).run(); }

}  // namespace sumscope::doctor
