#include "os/first_use.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace sumscope {
namespace {

// Reading through a mapping shows only when the file is closed.
constexpr std::uint32_t reading_events = IN_ACCESS | IN_CLOSE_NOWRITE;
constexpr std::uint32_t writing_events = IN_MODIFY | IN_DELETE_SELF;

}  // namespace

first_use_watch::first_use_watch(const std::vector<std::filesystem::path>& files)
    : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  for (const std::filesystem::path& file : files) {
    if (watches_.size() == max_files) break;
    const int watch =
        inotify_add_watch(events_, file.c_str(), reading_events | writing_events | IN_ONESHOT);
    if (watch >= 0) watches_[file] = watch;
  }
}

first_use_watch::~first_use_watch() {
  if (events_ >= 0) close(events_);
}

void first_use_watch::update() {
  // An event of a file, unlike one of a folder, is followed by no name.
  for (inotify_event event{}; read(events_, &event, sizeof event) > 0;) {
    if ((event.mask & reading_events) != 0) uses_.emplace(event.wd, file_use::read);
    if ((event.mask & writing_events) != 0) uses_.emplace(event.wd, file_use::written);
  }
}

file_use first_use_watch::use_of(const std::filesystem::path& file) const {
  const auto watch = watches_.find(file);
  const auto use = watch == watches_.end() ? uses_.end() : uses_.find(watch->second);
  return use == uses_.end() ? file_use::unseen : use->second;
}

}  // namespace sumscope
