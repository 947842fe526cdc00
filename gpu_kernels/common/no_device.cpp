// The device layer of a build without the CUDA toolkit.
#include "base/error.hpp"
#include "gpu_kernels/common/device.hpp"

namespace sumscope::gpu {
namespace {

constexpr const char* reason = "this build has no CUDA kernels, since it was made without nvcc";

[[noreturn]] void refuse() { throw error(reason); }

}  // namespace

cub_build built_cub() { return {}; }
std::variant<card, std::string> find_card() { return reason; }
card_details describe_card() { refuse(); }
void release_memory::operator()(std::byte* /*data*/) const {}
memory allocate(std::size_t /*bytes*/) { refuse(); }
void clear(void* /*to*/, std::size_t /*bytes*/) { refuse(); }
void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/, direction /*way*/) {
  refuse();
}
std::size_t scratch_bytes(const launch_request& /*request*/) { refuse(); }
void enqueue(const launch_request& /*request*/, void* /*scratch*/, std::size_t /*scratch_bytes*/) {
  refuse();
}
std::optional<double> time_on_card(const std::function<void()>& /*work*/) { refuse(); }

}  // namespace sumscope::gpu
