#include "os/machine.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <cfenv>
#include <fstream>
#include <limits>

#include "base/text.hpp"
#include "number/format.hpp"
#include "sum/simd.hpp"
#include "sum/threads.hpp"

namespace sumscope {
namespace {

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) {
      return printable(line.substr(colon + 2));
    }
  }
  return "unknown";
}

std::string_view rounding_mode() {
  switch (std::fegetround()) {
    case FE_UPWARD: return "upward";
    case FE_DOWNWARD: return "downward";
    case FE_TOWARDZERO: return "toward zero";
    default: return "nearest";
  }
}

bool flushes_subnormals() {
  const volatile double least = std::numeric_limits<double>::denorm_min();
  return bits_of(least + least) == 0;
}

}  // namespace

std::string_view version() { return SUMSCOPE_VERSION; }

machine describe_machine() {
  utsname names{};
  uname(&names);
  return {.cpu = cpu_name(),
          .system = fmt::format("{} {}", +names.sysname, +names.machine),
          .simd_widths = {simd_widths().begin(), simd_widths().end()},
          .cores = available_cores(),
          .compiler = SUMSCOPE_COMPILER,
          .rounding = std::string(rounding_mode()),
          .flushes_subnormals = flushes_subnormals()};
}

}  // namespace sumscope
