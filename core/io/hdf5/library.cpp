#include "io/hdf5/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <fstream>

#include "base/text.hpp"
#include "io/limits.hpp"

namespace sumscope::io::hdf5 {
namespace {

void* loaded = nullptr;

/// With these the library's in-memory driver uses the image where it lies.
H5FD_file_image_callbacks_t borrowing(void* image) {
  H5FD_file_image_callbacks_t calls{};
  calls.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* same) { return same; };
  calls.image_memcpy = [](void* to, const void* from, std::size_t, H5FD_file_image_op_t, void*) {
    return to == from ? to : nullptr;
  };
  calls.image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* {
    return nullptr;
  };
  calls.image_free = [](void*, H5FD_file_image_op_t, void*) { return herr_t{0}; };
  calls.udata_copy = [](void* same) { return same; };
  calls.udata_free = [](void*) { return herr_t{0}; };
  calls.udata = image;
  return calls;
}

/// What counts against RLIMIT_DATA so far. Under a sanitizer it is terabytes.
std::uint64_t private_memory() {
  std::ifstream sizes("/proc/self/statm");
  std::uint64_t pages = 0;
  for (int field = 0; field < 6; ++field) sizes >> pages;
  return pages * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

void load_library(const std::string& path) {
  if (loaded != nullptr) return;
  const std::string_view built_with = SUMSCOPE_HDF5_LIBRARY;
  loaded = dlopen(path.empty() ? SUMSCOPE_HDF5_LIBRARY : path.c_str(), RTLD_LAZY);
  if (loaded == nullptr && path.empty()) {
    // Wherever the same version is on this machine.
    loaded = dlopen(&built_with[built_with.rfind('/') + 1], RTLD_LAZY);
  }
  if (loaded == nullptr) throw error("cannot load the HDF5 library: " + printable(dlerror()));
  check(HDF5(H5open)());
  HDF5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
}

void* symbol(const std::string& name) {
  void* found = dlsym(loaded, name.c_str());
  // When a function changes, its old form is given a number.
  if (found == nullptr) found = dlsym(loaded, (name + '1').c_str());
  if (found == nullptr) throw error("the HDF5 library lacks " + name);
  return found;
}

std::string library_version() {
  unsigned major = 0, minor = 0, release = 0;
  HDF5(H5get_libversion)(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

std::string last_failure() {
  std::string reason = "it cannot be read";
  const auto take_innermost = [](unsigned depth, const H5E_error2_t* cause, void* out) {
    if (depth == 0 && cause->desc != nullptr) *static_cast<std::string*>(out) = cause->desc;
    return herr_t{0};
  };
  HDF5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &reason);
  return reason;
}

void fail() {
  const std::string reason = last_failure();
  const auto says = [&](std::string_view words) { return reason.find(words) != npos; };
  // A message's version is what a newer library raises. Any other is wrong only by damage.
  if (says("version") && (says(" message") || says("superblock"))) throw too_new(printable(reason));
  if (says("allocation failed")) throw std::bad_alloc();
  if (says("already open for write")) {
    throw error("a program is writing it, or did not close it; if none is, run `h5clear -s` on it");
  }
  throw error("damaged HDF5 file: " + printable(reason));
}

hid_t open_image(std::string_view bytes) {
  void* image = const_cast<char*>(bytes.data());  // opened read-only
  H5FD_file_image_callbacks_t calls = borrowing(image);
  const handle access(HDF5(H5Pcreate)(*HDF5(H5P_CLS_FILE_ACCESS_ID_g)));
  check(HDF5(H5Pset_fapl_core)(access, 1 << 16, false));
  check(HDF5(H5Pset_file_image_callbacks)(access, &calls));
  check(HDF5(H5Pset_file_image)(access, image, bytes.size()));
  // The library tells images apart by name, and the name must not be a file's.
  static unsigned opened = 0;
  const std::string name = fmt::format("/dev/null/image-{}", ++opened);
  constexpr unsigned read_only = 0;  // The header's constant calls the library directly.
  return check(HDF5(H5Fopen)(name.c_str(), read_only, access));
}

void begin_step(std::uint64_t unpacked, std::uint64_t held) {
  constexpr std::uint64_t max_counted = std::uint64_t{1} << 48;
  // In user time, so that neither a slow disk nor a busy machine counts.
  itimerval timer{};
  timer.it_value.tv_sec = static_cast<time_t>(
      limits::hdf5_time.for_size(std::min(unpacked, max_counted)).most / 1'000'000);
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);

  static const std::uint64_t at_start = private_memory();
  static const rlimit inherited = [] {
    rlimit found{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_DATA, &found);
    return found;
  }();
  const rlim_t most = at_start + limits::hdf5_memory.for_size(std::min(held, max_counted)).most;
  const rlimit memory{std::min(most, inherited.rlim_cur), inherited.rlim_max};
  setrlimit(RLIMIT_DATA, &memory);
}

}  // namespace sumscope::io::hdf5
