// Prints a recording of the first card.
#include <cstdio>
#include <map>
#include <set>

#include "card/keyed_sums.hpp"
#include "card/recording.hpp"
#include "strategy/cuda_plan.hpp"

namespace sumscope::test {
namespace {

class recorder {
 public:
  json run() {
    const auto found = gpu::find_card();
    if (const auto* reason = std::get_if<std::string>(&found)) throw std::runtime_error(*reason);
    const auto& card = std::get<gpu::card>(found);
    const gpu::card_details details = gpu::describe_card();
    simulated_ = !gpu::time_on_card([] {});
    for (const dtype type : all_dtypes) {
      add_whole_arrays(type, card.sms);
      add_axes(type);
      add_races(type);
      add_keyed(type);
    }
    return {{"version", recording_version},
            {"card",
             {{"name", details.name},
              {"arch", card.architecture},
              {"sms", card.sms},
              {"driver", details.driver},
              {"runtime", details.runtime},
              {"cub", gpu::built_cub().version},
              {"simulated", simulated_}}},
            {"sums", sums_},
            {"races", races_},
            {"keyed", keyed_},
            {"samples", sample_results()}};
  }

 private:
  using extents = std::array<std::uint64_t, 3>;

  void use(std::string input, dtype type, extents shape) {
    data_ = {{"input", std::move(input)}, {"dtype", name_of(type)}, {"shape", shape}};
  }

  // One run gives a sum, and more a race.
  void add(std::string_view name, std::string_view at = "", const json& options = json::object(),
           int runs = 1) {
    const auto [outer, length, inner] = data_["shape"].get<extents>();
    if (simulated_ && outer * length * inner > longest_interpreted) return;
    json c = data_;
    c["strategy"] = name;
    c["at"] = at;
    c.update(options);
    job work(plan_of_case(c, backend::cuda), inputs_.of(c));
    c["strategy"] = work.what().how.text();
    c["at"] = work.what().at.text();
    if (runs == 1) {
      c["bits"] = bits_text(work.run());
      sums_.push_back(c);
      return;
    }
    std::map<double, int> counts;
    for (int i = 0; i < (simulated_ ? 3 : runs); ++i) ++counts[work.run()[0]];
    for (const auto& [result, count] : counts) c["results"][hex_text(result)] = count;
    races_.push_back(c);
  }

  void add_deterministic(std::string_view at = "", const json& options = json::object()) {
    for (const char* name :
         {"gpu-two-pass", "gpu-single-pass", "gpu-kahan", "cub", "fixed", "exact"}) {
      add(name, at, options);
    }
  }

  void add_whole_arrays(dtype type, std::uint64_t sms) {
    const format f = format_of(type);
    // Wide spans, cancellation, subnormals, overflow in both directions, and special values.
    for (const std::string& input : std::vector<std::string>{
             "wide", "ill,cond=1e6", fmt::format("normal,sigma=2^{}", f.quantum_exponent() + 6),
             fmt::format("normal,sigma=2^{}", f.max_exponent() - 3), "constant,value=-0",
             "constant,value=-inf", "constant,value=nan"}) {
      use(input, type, {1, 5003, 1});
      add_deterministic();
      // With one runner there is no race.
      add("gpu-atomic", "grid=1,block=1");
      add("gpu-block-atomic", "grid=1,block=100");
    }
    use("wide,range=8", type, {1, 9001, 1});
    add_deterministic("offset=1,grid=7,block=100", {{"op", "mean"}});
    use("wide,range=8", type, {1, 1'000'003, 1});
    add_deterministic();
    add_deterministic("offset=2,grid=5000,block=1024");
    // CUB's blocks take several tiles each only beyond 40 for each multiprocessor.
    use("wide,range=8", type, {1, sms * 44 * 4096 + 777, 1});
    add_deterministic();
  }

  void add_axes(dtype type) {
    for (const extents shape : std::vector<extents>{{300, 16, 1},
                                                    {40, 128, 1},
                                                    {5, 1001, 1},
                                                    {1, 100, 64},
                                                    {3, 500, 5},
                                                    {300, 4096, 1},
                                                    {20, 50'257, 1},
                                                    {1, 4099, 256}}) {
      use("wide,range=8", type, shape);
      for (const char* name : {"fixed", "exact"}) {
        add(name);
        add(name, "offset=3", {{"op", "mean"}});
      }
    }
  }

  void add_races(dtype type) {
    // So few runners that every order of arrival can be tried.
    use("wide,range=12,seed=2", type, {1, 7, 1});
    add("gpu-atomic", "grid=7,block=1", json::object(), 1000);
    use("wide,range=12,seed=2", type, {1, 448, 1});
    add("gpu-block-atomic", "grid=7,block=64", json::object(), 1000);
    // The lanes of one warp.
    use("wide,range=8", type, {1, 4096, 1});
    add("gpu-atomic", "grid=1,block=32", json::object(), 100);
    use("normal", type, {1, 1'000'000, 1});
    add("gpu-atomic", "", json::object(), 100);
    add("gpu-block-atomic", "", json::object(), 1000);
  }

  void add_keyed(dtype type) {
    for (const char* input : {"normal", "wide"}) {
      for (const auto& [rows, columns, segments] :
           std::vector<extents>{{3000, 1, 20}, {100, 40, 7}, {200'000, 1, 16}, {4096, 96, 50}}) {
        if (simulated_ && rows * columns > longest_interpreted) continue;
        use(input, type, {1, rows, columns});
        const values x = inputs_.of(data_).all;
        const gpu::memory on_card = gpu::allocate(x.bytes());
        gpu::copy(on_card.get(), x.data, x.bytes(), gpu::direction::to_device);
        const gpu::keyed_sums work{on_card.get(), type, nullptr, 0, rows, columns, segments};
        const std::vector<std::int32_t> keys = drawn_keys(rows, segments);
        const int runs = simulated_ ? 2 : 20;
        std::set<std::string> raced;
        for (int i = 0; i < runs; ++i) {
          raced.insert(bits_text(keyed_sums_on_card(gpu::launch_atomic_keyed, work, keys).view()));
        }
        keyed_.push_back(data_);
        keyed_.back().update(
            {{"segments", segments},
             {"bits", bits_text(keyed_sums_on_card(gpu::launch_exact_keyed, work, keys).view())},
             {"runs", runs},
             {"distinct", raced.size()}});
      }
    }
  }

  bool simulated_ = false;
  json data_;
  case_inputs inputs_;
  json sums_ = json::array();
  json races_ = json::array();
  json keyed_ = json::array();
};

}  // namespace
}  // namespace sumscope::test

int main() try {
  return std::puts(sumscope::test::recorder().run().dump().c_str()) < 0 ? 1 : 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "cannot record: %s\n", failure.what());
  return 1;
}
