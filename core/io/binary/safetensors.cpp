// safetensors: a little-endian 64-bit length, a JSON header of that length, then the tensors.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/catalogue.hpp"
#include "io/detect.hpp"
#include "io/select.hpp"

namespace sumscope::io {
namespace {

namespace fs = std::filesystem;
using json = nlohmann::json;

/// The reference implementation's limit.
constexpr std::uint64_t longest_header = 100'000'000;

/// Finds, before any tree is built, what the tree would hide or pay dearly for: a repeated key and
/// deep nesting. The parser's own callback would take quadratic time in the number of tensors.
class json_check final : public json::json_sax_t {
 public:
  std::string problem;

  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) problem = fmt::format("{} occurs twice", quote(name));
    return problem.empty();
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const json::exception& /*cause*/) override {
    problem = fmt::format("it is not valid JSON at byte {}", position);
    return false;
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }

 private:
  bool enter() {
    keys_.emplace_back();
    if (keys_.size() > 32) problem = "it is nested too deeply";
    return problem.empty();
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

[[noreturn]] void fail(std::string_view context, std::string_view problem) {
  throw error(fmt::format("{}: {}", context, problem));
}

json parse_object(std::string_view text, std::string_view context) {
  json_check check;
  if (!json::sax_parse(text.begin(), text.end(), &check)) fail(context, check.problem);
  json parsed = json::parse(text.begin(), text.end());
  if (!parsed.is_object()) fail(context, "it is not a JSON object");
  return parsed;
}

bool is_map_of_strings(const json& value) {
  return value.is_object() &&
         std::all_of(value.begin(), value.end(), [](const json& v) { return v.is_string(); });
}

std::vector<std::uint64_t> whole_numbers(const json& tensor, const char* key,
                                         std::string_view context) {
  const auto list = tensor.find(key);
  const auto is_whole = [](const json& number) { return number.is_number_unsigned(); };
  if (list == tensor.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_whole)) {
    fail(context, fmt::format("its {} is not a list of whole numbers", key));
  }
  return list->get<std::vector<std::uint64_t>>();
}

void set_type(entry& e, const std::string& name) {
  constexpr std::pair<std::string_view, stored_type> types[] = {
      {"F16", stored_type::f16},
      {"BF16", stored_type::bf16},
      {"F32", stored_type::f32},
      {"F64", stored_type::f64},
      {"BOOL", stored_type::boolean},
      {"I8", stored_type::i8},
      {"I16", stored_type::i16},
      {"I32", stored_type::i32},
      {"I64", stored_type::i64},
      {"U8", stored_type::u8},
      {"U16", stored_type::u16},
      {"U32", stored_type::u32},
      {"U64", stored_type::u64},
      {"F8_E4M3", stored_type::f8e4m3},
      {"F8_E4M3FNUZ", stored_type::f8e4m3fnuz},
      {"F8_E5M2", stored_type::f8e5m2},
      {"F8_E5M2FNUZ", stored_type::f8e5m2fnuz},
      {"F8_E8M0", stored_type::f8e8m0},
      {"F4", stored_type::f4e2m1}};
  for (const auto& [known, id] : types) {
    if (name == known) e.type = &element_type_of(id);
  }
  if (e.type != nullptr) return;
  e.contents = name == "C64" ? "complex numbers" : fmt::format("type {}", quote(name));
  if (name == "C64") e.compound = find_compound_type("c64");
  if (name.starts_with("F6_")) e.contents += ", whose packing safetensors does not define";
}

struct byte_range {
  std::uint64_t begin;
  std::uint64_t end;
  auto operator<=>(const byte_range&) const = default;
};

/// Fills in the type, shape and offset of `e`.
byte_range read_tensor(entry& e, const json& tensor, std::string_view damaged) {
  const std::string context = fmt::format("{}: tensor {}", damaged, quote(e.name));
  const auto type = tensor.find("dtype");
  if (type == tensor.end() || !type->is_string()) fail(context, "it has no dtype");
  set_type(e, type->get<std::string>());
  e.shape = whole_numbers(tensor, "shape", context);
  const std::vector<std::uint64_t> ends = whole_numbers(tensor, "data_offsets", context);
  if (ends.size() != 2 || ends[0] > ends[1]) fail(context, "its data_offsets are not a range");
  e.offset = ends[0];
  if (e.type != nullptr) {
    const std::uint64_t count = checked_count(e.shape, e.type->bits / 8, context);
    const std::uint64_t size = ends[1] - ends[0];
    if (e.type->bytes_of(count) != size || e.type->count_in(size) != count) {
      fail(context, fmt::format("{} {} values do not take the {} bytes that it has", count,
                                e.type->name, size));
    }
  }
  if (e.compound && checked_count(e.shape, 8, context) * 8 != ends[1] - ends[0]) {
    fail(context, "its shape does not fit its data_offsets");
  }
  return {ends[0], ends[1]};
}

/// Links are followed, since the Hugging Face cache links every shard to a blob elsewhere.
file open_shard(const fs::path& folder, const std::string& name, std::string_view index,
                progress& monitor) {
  const fs::path relative(name);
  if (relative.has_root_path() || name.find('\0') != std::string::npos ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    fail(index, fmt::format("shard {} is outside the index's folder", quote(name)));
  }
  std::error_code ignored;
  if (!fs::is_regular_file(folder / relative, ignored)) {
    fail(index, fmt::format("shard {} is missing; --select reads only the shards that it needs",
                            quote(name)));
  }
  file shard = open_file((folder / relative).string(), monitor);
  refuse_foreign_file(shard);
  return shard;
}

/// Hugging Face writes the same index for shards that PyTorch saved.
catalogue read_shard(const file& shard, const request& wanted, progress& monitor) {
  const std::optional<file_format> format = format_by_magic(shard.head);
  if (format == file_format::zip) return read_archive(shard, wanted, monitor);
  if (format == file_format::legacy_pytorch) return read_legacy_pytorch(shard, wanted, monitor);
  return read_safetensors(shard, wanted, monitor);
}

}  // namespace

catalogue read_safetensors(const file& source, const request& /*wanted*/, progress& monitor) {
  std::uint64_t length = 0;
  source.head.copy(reinterpret_cast<char*>(&length), sizeof length);
  if (source.head.size() < sizeof length || length > longest_header) {
    fail(source.label,
         fmt::format(
             "not a safetensors file: {}",
             source.head.empty() ? "it is empty" : "it does not start with a header's length"));
  }
  const region all = source.contents(monitor);
  const std::uint64_t data_start = sizeof length + length;
  if (data_start > all.size()) fail_truncated(source.label, data_start, all.size());
  const std::string damaged = source.label + ": damaged safetensors header";
  const json header = parse_object(all.bytes().substr(sizeof length, length), damaged);

  catalogue found{source.label};
  const auto data = byte_source::of(all.part(data_start, all.size() - data_start));
  std::vector<byte_range> ranges;
  for (auto item = header.begin(); item != header.end(); ++item) {
    if (item.key() == "__metadata__") {
      if (item->is_null() || is_map_of_strings(*item)) continue;
      fail(damaged, "__metadata__ does not map names to strings");
    }
    entry& e = found.entries.emplace_back();
    e.name = item.key();
    e.source = data;
    ranges.push_back(read_tensor(e, *item, damaged));
  }

  std::sort(ranges.begin(), ranges.end());
  std::uint64_t end = 0;
  for (const byte_range& range : ranges) {
    if (range.begin != end) {
      fail(damaged, fmt::format("tensors {} at data offset {}",
                                range.begin < end ? "overlap" : "leave a gap", range.begin));
    }
    end = range.end;
  }
  if (end > *data->size) fail_truncated(source.label, end, *data->size);
  if (end < *data->size) {
    fail(damaged, fmt::format("the last {} bytes belong to no tensor", *data->size - end));
  }
  return found;
}

catalogue read_safetensors_index(const file& source, const request& wanted, progress& monitor) {
  if (wanted.path == "-" || !source.mapped) {
    fail(source.label, "give a safetensors index by its path, so that its shards can be found");
  }
  const std::string damaged = source.label + ": damaged safetensors index";
  if (source.mapped->size() > longest_header) fail(damaged, "it is too long");
  const json index = parse_object(source.mapped->bytes(), damaged);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !is_map_of_strings(*weight_map)) {
    fail(damaged, "it has no weight_map from tensors to files");
  }
  std::vector<std::string> names;
  for (auto item = weight_map->begin(); item != weight_map->end(); ++item) {
    names.push_back(item.key());
  }
  std::vector<std::size_t> picked(names.size());
  std::iota(picked.begin(), picked.end(), 0);
  if (!wanted.select.empty()) picked = select_names(names, wanted.select, "tensor", source.label);

  catalogue found{source.label};
  const fs::path folder = fs::absolute(wanted.path).parent_path();
  std::map<std::string, std::map<std::string, entry>> shards;
  for (const std::size_t i : picked) {
    const auto shard_name = weight_map->at(names[i]).get<std::string>();
    const auto [shard, is_new] = shards.try_emplace(shard_name);
    if (is_new) {
      const file opened = open_shard(folder, shard_name, source.label, monitor);
      for (entry& e : read_shard(opened, wanted, monitor).entries) shard->second[e.name] = e;
    }
    auto tensor = shard->second.extract(names[i]);
    if (!tensor) {
      fail(damaged, fmt::format("shard {} has no tensor {}", quote(shard_name), quote(names[i])));
    }
    found.entries.push_back(std::move(tensor.mapped()));
  }
  for (const auto& [name, unlisted] : shards) {
    if (!wanted.select.empty() || unlisted.empty()) continue;
    found.notes->push_back(fmt::format(
        "{}: left out {} of the tensors in {}, such as {}, which the index does not list",
        source.label, unlisted.size(), quote(name), quote(unlisted.begin()->first)));
  }
  return found;
}

std::string model_file_in(const std::string& folder) {
  std::vector<std::string> indexes;
  std::vector<std::string> models;
  std::error_code failure;
  for (fs::directory_iterator item(folder, failure), end; !failure && item != end;
       item.increment(failure)) {
    const std::string name = item->path().filename().string();
    if (name.starts_with('.')) continue;
    if (name.ends_with(".safetensors.index.json")) indexes.push_back(name);
    if (name.ends_with(".safetensors")) models.push_back(name);
  }
  if (failure) fail("cannot open " + printable(folder), failure.message());
  const std::vector<std::string>& found = indexes.empty() ? models : indexes;
  for (const char* usual :
       {"pytorch_model.bin.index.json", "pytorch_model.bin", "model.weights.h5"}) {
    const fs::path path = fs::path(folder) / usual;
    if (found.empty() && fs::is_regular_file(path, failure)) return path.string();
  }
  if (found.size() == 1) return (fs::path(folder) / found[0]).string();
  fail(printable(folder),
       found.empty() ? "this is a folder, with no safetensors model in it; give a file"
                     : fmt::format("this folder holds {} safetensors {}; give one, such as {}",
                                   found.size(), indexes.empty() ? "files and no index" : "indexes",
                                   quote(*std::min_element(found.begin(), found.end()))));
}

}  // namespace sumscope::io
