#include "io/formats.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "io/binary/npy.hpp"
#include "io/binary/records.hpp"

namespace sumscope::io {
namespace {

using namespace std::string_view_literals;

// Half a signature is enough for the reader to report the damage.
bool is_npy(std::string_view head) {
  return has_at(head, 0, npy_magic.substr(0, 4)) || has_at(head, 1, "NUMPY\x01") ||
         has_at(head, 10, "{'descr'");
}

bool is_zip(std::string_view head) {
  return has_at(head, 0, "PK\x03\x04") || has_at(head, 0, "PK\x05\x06");
}

bool is_safetensors(std::string_view head) {
  return has_at(head, 4, "\0\0\0\0{"sv) && head.find_first_of("\"} \t\r\n", 9) == 9;
}

// A pickle of PyTorch's magic number, which later protocols put in a frame.
bool is_legacy_pytorch(std::string_view head) {
  constexpr std::string_view number = "\x8a\x0a\x6c\xfc\x9c\x46";
  return has_at(head, 0, "\x80") && (has_at(head, 2, number) || has_at(head, 11, number));
}

bool is_distributed_checkpoint(std::string_view head) {
  const std::string_view first_class = head.substr(0, 64);
  return starts_like_pickle(head) &&
         first_class.find("torch.distributed.checkpoint.metadata") != npos &&
         (first_class.find("\bMetadata") != npos || first_class.find("\nMetadata\n") != npos);
}

bool is_framed_pickle(std::string_view head) {
  return starts_like_pickle(head) && head[1] >= 4 && head[2] == '\x95';
}

bool is_hdf5(std::string_view head) { return has_at(head, 0, "\x89HDF\r\n\x1a\n"); }

bool is_classic_netcdf(std::string_view head) {
  return has_at(head, 0, "CDF\1") || has_at(head, 0, "CDF\2") || has_at(head, 0, "CDF\5");
}

/// A stream has only a mark and a length, as raw integers might, before its first flatbuffer. That
/// leads to a message whose second field says that it is a schema.
bool is_arrow_stream(std::string_view head) {
  const auto at = [&]<class T>(T number, std::int64_t place) -> std::int64_t {
    if (place < 0 || place + 4 > std::ssize(head)) return 0;
    std::memcpy(&number, &head[place], sizeof number);
    return number;
  };
  const std::int64_t message = 8 + at(std::int32_t{}, 8);
  const std::int64_t fields = message - at(std::int32_t{}, message);
  const auto field = [&](std::int64_t k) {
    return at(std::uint8_t{}, message + at(std::uint16_t{}, fields + 4 + 2 * k));
  };
  constexpr int version_4 = 3, version_5 = 4, schema = 1;
  return at(std::int32_t{}, 0) == -1 && at(std::int32_t{}, 4) % 8 == 0 && fields != message &&
         (field(0) == version_4 || field(0) == version_5) && field(1) == schema;
}

bool is_parquet_or_arrow(std::string_view head) {
  return has_at(head, 0, "PAR1\x15") || has_at(head, 0, "ARROW1\0"sv) || is_arrow_stream(head);
}

bool is_index(std::string_view head) {
  const std::size_t start = head.find_first_not_of(" \t\r\n");
  return has_at(head, start, "{") && head.find("\"weight_map\"") != std::string_view::npos;
}

template <file_format First>
catalogue as_records(const file& source, const request& /*wanted*/, progress& monitor) {
  return read_records(source, First, monitor);
}

template <auto Read>
catalogue from_contents(const file& source, const request& /*wanted*/, progress& monitor) {
  return Read(source.contents(monitor), source.label, monitor);
}

constexpr format_info format_table[] = {
    {file_format::npy, "npy", ".npy", is_npy, as_records<file_format::npy>},
    {file_format::zip, "npz", ".npz", is_zip, as_records<file_format::zip>},
    {file_format::safetensors, "safetensors", ".safetensors", is_safetensors,
     [](const file& source, const request&, progress& monitor) {
       return read_safetensors(source, monitor);
     }},
    {file_format::legacy_pytorch, "", "", is_legacy_pytorch,
     as_records<file_format::legacy_pytorch>},
    {file_format::distributed_checkpoint, "", "", is_distributed_checkpoint,
     read_distributed_checkpoint},
    {file_format::pickle, "", ".pkl .pickle .pdparams .pdopt", is_framed_pickle,
     as_records<file_format::pickle>},
    {file_format::hdf5, "", ".h5 .hdf5 .he5", is_hdf5, from_contents<read_hdf5>},
    {file_format::classic_netcdf, "", ".nc .nc4", is_classic_netcdf,
     from_contents<read_classic_netcdf>},
    {file_format::arrow, "", ".parquet .pq .arrow .arrows .feather", is_parquet_or_arrow,
     from_contents<read_arrow>},
    {file_format::safetensors_index, "", ".index.json", is_index, read_safetensors_index},
    {file_format::keras_index, "", "", nullptr, read_keras_index},
    {file_format::text, "text"},
    {file_format::raw, "raw", "", nullptr,
     [](const file& source, const request& wanted, progress&) { return read_raw(source, wanted); }},
};

}  // namespace

std::span<const format_info> all_formats() { return format_table; }

const format_info& info_of(file_format id) {
  return *std::ranges::find(format_table, id, &format_info::id);
}

std::string format_names() {
  std::vector<std::string> names;
  for (const format_info& row : format_table) {
    if (!row.name.empty()) names.emplace_back(row.name);
  }
  return join_words(names, "or");
}

std::optional<file_format> format_by_magic(std::string_view head) {
  for (const format_info& row : format_table) {
    if (row.has_signature != nullptr && row.has_signature(head)) return row.id;
  }
  return std::nullopt;
}

std::optional<file_format> format_by_ending(std::string_view lower_case_path) {
  for (const format_info& row : format_table) {
    for (const std::string_view end : split(row.endings, ' ')) {
      if (lower_case_path.ends_with(end)) return row.id;
    }
  }
  return std::nullopt;
}

bool starts_like_pickle(std::string_view head) {
  return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

}  // namespace sumscope::io
