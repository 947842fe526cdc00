// sumscope-hdf5, the only program that calls the HDF5 library, which a damaged file can crash or
// send round a loop. sumscope starts it with a socket as its standard input, and with the path of a
// library, which may be empty, as its argument. See binary/hdf5_messages.hpp.
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <optional>

#include "base/text.hpp"
#include "io/descriptor.hpp"
#include "io/hdf5/dataset.hpp"
#include "io/hdf5/walk.hpp"
#include "io/helper/parent_link.hpp"

namespace sumscope::io::hdf5 {
namespace {

/// Loading the library takes longer than listing most files, so the helper waits this long for
/// another.
constexpr int idle_milliseconds = 1000;

struct open_file {
  open_file(int source, int shared, std::uint64_t offset, std::uint64_t size)
      : image(source, offset, size, PROT_READ, MAP_PRIVATE),
        shared_memory(dup(shared)),
        file(open_image({image.bytes().data(), size})) {}

  slab read(const std::string& path, std::uint64_t number, std::uint64_t slot) {
    begin_step();
    while (slots.size() <= slot) {
      slots.emplace_back(shared_memory.get(), slots.size() * hdf5_slot_bytes, hdf5_slot_bytes,
                         PROT_READ | PROT_WRITE, MAP_SHARED);
    }
    if (!latest || latest->path != path) latest.emplace(file, image.bytes().size(), paths, path);
    slab out = latest->read(number, slots[slot].bytes());
    image.note_read(out.in_slot + out.rest.size());
    return out;
  }

  mapping image;
  descriptor shared_memory;
  handle file;
  path_map paths;
  std::deque<mapping> slots;
  std::optional<slab_source> latest;
};

class server {
 public:
  explicit server(std::string library) : library_(std::move(library)) {}

  [[noreturn]] void run() {
    for (bool served = false;; served = true) {
      try {
        answer(parent_.receive(served && !open_ ? idle_milliseconds : -1));
      } catch (const too_new& failure) {
        write_message(parent_.out, hdf5_word::too_new, library_version(),
                      std::string(failure.what()));
      } catch (const error& failure) {
        write_message(parent_.out, hdf5_word::failed, std::string(failure.what()));
      } catch (const std::exception&) {
        write_message(parent_.out, hdf5_word::failed,
                      "not enough memory, or a damaged HDF5 file; the limit is " +
                          std::string(limits::hdf5_memory.words));
      }
      parent_.flush();
    }
  }

 private:
  void answer(std::string_view request) {
    const auto word = read_field<hdf5_word>(request);
    if (word == hdf5_word::open) {
      const descriptor source(parent_.passed[0]);
      const descriptor shared(parent_.passed[1]);
      const auto offset = read_field<std::uint64_t>(request);
      const auto size = read_field<std::uint64_t>(request);
      write_message(parent_.out, hdf5_word::ready, hdf5_protocol);
      parent_.flush();
      load_library(library_);
      begin_step();
      open_.emplace(source.get(), shared.get(), offset, size);
      list_objects(open_->file, open_->paths, [&](const hdf5_object& found) {
        write_message(parent_.out, hdf5_word::object, found);
        if (parent_.out.size() >= 1 << 16) parent_.flush();
      });
      write_message(parent_.out, hdf5_word::listed);
    } else if (word == hdf5_word::read) {
      const auto path = read_field<std::string>(request);
      const auto number = read_field<std::uint64_t>(request);
      const slab out = open_.value().read(path, number, read_field<std::uint64_t>(request));
      write_message(parent_.out, hdf5_word::slab, out.is_last, out.in_slot, out.rest);
    } else {
      begin_step();
      open_.reset();
    }
  }

  std::string library_;
  std::optional<open_file> open_;
  parent_link parent_;
};

}  // namespace
}  // namespace sumscope::io::hdf5

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::fputs("sumscope starts this program to read HDF5 files. It has no other use.\n", stderr);
    return 2;
  }
  sumscope::io::hdf5::server(argv[1]).run();
}
