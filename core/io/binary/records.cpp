#include "io/binary/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "io/binary/piece_reader.hpp"
#include "io/binary/zip_archive.hpp"
#include "io/binary/zip_layout.hpp"

namespace sumscope::io {
namespace {

/// What is in an archive tells NumPy's, PyTorch's and Keras's apart.
catalogue read_archive(const record_context& in, const zip_archive& archive) {
  const std::vector<std::string>& names = archive.names();
  for (std::size_t member = 0; member < names.size(); ++member) {
    const std::string& name = names[member];
    if (name.ends_with("/data.pkl") && std::ranges::count(name, '/') == 1) {
      return read_pytorch_archive(in, archive, member);
    }
    if (name == "model.weights.h5") return read_keras_archive(in, archive, member);
  }
  refuse_foreign_archive(names, in.source.label);
  return read_npz(in, archive);
}

class record_reader {
 public:
  record_reader(const record_context& in, const region& bytes)
      : in_(in), all_(bytes), rest_(bytes), found_{in.source.label} {}

  catalogue read(std::optional<file_format> format) {
    do {
      if (records_ % 1024 == 1023) in_.monitor.report("opening", -1);
      if (format == file_format::npy) {
        add(take_npy(in_, rest_));
      } else if (format == file_format::legacy_pytorch) {
        add(take_legacy_pytorch(in_, rest_));
      } else if (format == file_format::pickle) {
        add(take_pickle(in_, rest_));
      } else {
        format == file_format::zip ? add_archives() : add_stray(rest_.bytes());
        break;
      }
      const std::string_view head = rest_.bytes().substr(0, 64);
      format = format_by_magic(head);
      if (!format && starts_like_pickle(head)) format = file_format::pickle;
    } while (rest_.size() != 0);
    return std::move(found_);
  }

 private:
  void add(catalogue record) {
    const std::string number = ++records_ == 1 ? "" : fmt::format("#{}", records_);
    found_.absorb(std::move(record), [&](std::string& name) { name += number; });
  }

  void add_stray(std::string_view bytes) {
    if (bytes.empty()) return;
    found_.add(not_understood("(stray bytes)", "bytes that belong to nothing that was saved",
                              byte_source::of(all_.part_at(bytes))),
               in_.room);
  }

  /// An archive's directory is at its end, so archives are found from the last to the first.
  void add_archives() {
    const std::uint64_t first = all_.size() - rest_.size();
    std::vector<zip_layout> layouts;
    for (std::uint64_t end = all_.size(); layouts.empty() || end > first;) {
      std::optional<zip_layout> layout = last_archive_in(all_.bytes().substr(0, end));
      if (!layout || layout->start < first ||
          all_.bytes().substr(layout->end, end - layout->end).starts_with("PK\3\4")) {
        fail_as_zip(rest_, found_.label);
      }
      in_.room.spend(sizeof *layout);
      end = layout->start;
      layouts.push_back(std::move(*layout));
    }
    std::uint64_t done = first;
    for (const zip_layout& layout : layouts | std::views::reverse) {
      add_stray(all_.bytes().substr(done, layout.start - done));
      const zip_archive archive(all_.part(layout.origin, layout.end - layout.origin), found_.label,
                                layout.start - layout.origin);
      catalogue record = read_archive(in_, archive);
      if (!layout.comment.empty())
        record.values.push_back({"(comment)", std::string(layout.comment)});
      add(std::move(record));
      for (const std::string_view gap : layout.gaps) add_stray(gap);
      done = layout.end;
    }
    add_stray(all_.bytes().substr(done));
  }

  const record_context& in_;
  const region& all_;
  region rest_;
  catalogue found_;
  std::uint64_t records_ = 0;
};

}  // namespace

catalogue read_records(const record_context& in, const region& bytes, file_format first) {
  return record_reader(in, bytes).read(first);
}

catalogue read_records(const file& source, file_format first, progress& monitor) {
  if (first == file_format::npy && source.is_pipe) return stream_npy(source, monitor);
  const region all = source.contents(monitor);
  allowance room(source.label, all.size());
  catalogue found = read_records({source, room, monitor}, all, first);
  limit_expansion(found, all.size());
  return found;
}

}  // namespace sumscope::io
