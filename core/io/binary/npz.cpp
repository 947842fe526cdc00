// A zip archive of .npy files.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/option_text.hpp"
#include "io/binary/npy.hpp"
#include "io/binary/records.hpp"
#include "io/binary/zip_archive.hpp"

namespace sumscope::io {
namespace {

/// Folders, and the resource forks that macOS adds under the names of real files.
bool is_clutter(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/");
}

/// NumPy goes by the magic, so an array's member need not be named .npy.
bool holds_array(const zip_archive& archive, std::size_t member) {
  if (archive.names()[member].ends_with(".npy")) return true;
  std::string start(npy_magic.size(), '\0');
  archive.open(member)(start);
  return start == npy_magic;
}

std::shared_ptr<byte_source> data_of(const zip_archive& archive, std::size_t member,
                                     const npy_header& header) {
  const std::uint64_t size = archive.size_of(member);
  const std::uint64_t promised = header.size + header.data_size;
  if (size < promised) fail_truncated(archive.label_of(member), promised, size);
  if (size > promised) {
    throw error(fmt::format("{} is damaged: it has {} bytes, but its header accounts for {}",
                            archive.label_of(member), size, promised));
  }
  return archive.source_of(member, header.size);
}

/// scipy.sparse.save_npz writes these three members, and the indices.
void refuse_sparse_matrix(catalogue& found, const std::string& name) {
  for (const char* member : {"format", "shape", "data"}) {
    if (std::ranges::count(found.entries, member, &entry::name) == 0) return;
  }
  const auto is_index = [](const entry& e) {
    return e.name == "indptr" || e.name == "row" || e.name == "coords" || e.name == "offsets";
  };
  if (std::ranges::none_of(found.entries, is_index)) return;
  for (entry& e : found.entries) e.auxiliary = true;
  found.entries.push_back(
      not_understood(name,
                     "a sparse matrix; save it after toarray(), or sum what it stores with " +
                         option_text("select") + " data",
                     nullptr));
  found.entries.back().derived = true;
}

}  // namespace

catalogue read_npz(const record_context& in, const zip_archive& archive) {
  const auto& [source, room, monitor] = in;
  const std::vector<std::string>& names = archive.names();
  catalogue found{source.label};
  bool any_array = false;
  for (std::size_t member = 0; member < names.size(); ++member) {
    monitor.report("opening", static_cast<double>(member) / static_cast<double>(names.size()));
    std::string name = names[member];
    if (is_clutter(name)) continue;
    if (!holds_array(archive, member)) {
      found.add(not_understood(name, "not a NumPy array", archive.source_of(member)), room);
      continue;
    }
    any_array = true;
    if (name.ends_with(".npy")) name.resize(name.size() - 4);
    npy_header header = read_npy_header(archive.open(member), archive.label_of(member));
    room.spend(16 * header.size);  // for parsing it, since it may have been inflated
    const auto data =
        header.pickled ? archive.source_of(member, header.size) : data_of(archive, member, header);
    for (entry& e : header.entries) {
      e.name = header.structured ? name + '.' + e.name : name;
      e.source = data;
      found.add(std::move(e), room);
    }
  }
  if (!any_array && !found.entries.empty()) {
    throw unread_format(
        fmt::format("{}: this zip archive holds no NumPy arrays; unpack it first", source.label));
  }
  refuse_sparse_matrix(found, source.stem);
  return found;
}

}  // namespace sumscope::io
