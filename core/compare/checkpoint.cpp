#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compare/contents.hpp"
#include "io/binary/element_stream.hpp"
#include "io/binary/layout.hpp"
#include "io/chunk_store.hpp"
#include "io/converter.hpp"
#include "io/detect.hpp"
#include "io/select.hpp"

namespace sumscope::compare {
namespace {

std::uint64_t element_bytes(const io::entry& e) {
  return e.type != nullptr ? e.type->bits / 8 : e.compound->part->bytes_of(e.compound->parts);
}

io::entry entry_of(const tensor_view& view) {
  const std::string label = "tensor " + quote(view.name);
  io::entry e;
  e.name = view.name;
  e.type = io::find_element_type(view.type);
  if (e.type == nullptr) e.compound = io::find_compound_type(view.type);
  if (e.type == nullptr && !e.compound) {
    throw error(fmt::format("{} has the unknown type {}", label, quote(view.type)));
  }
  if (!view.strides.empty() && view.strides.size() != view.shape.size()) {
    throw error(label + " needs one stride for each dimension");
  }
  e.big_endian = view.big_endian;
  e.shape = view.shape;
  e.strides.assign(view.strides.begin(), view.strides.end());
  const std::uint64_t count = io::checked_count(e.shape, element_bytes(e), label);
  std::uint64_t size = count * element_bytes(e);
  if (e.type != nullptr && e.type->bits < 8) {
    const bool pairs = view.type == e.type->library_name;
    if (pairs ? !io::unpair(e) : !e.strides.empty() || count % 2 != 0) {
      throw error(label + " has 4-bit elements, which must be packed in whole bytes");
    }
    size = pairs ? count : count / 2;
  } else if (!e.strides.empty() && count != 0) {
    size = element_bytes(e);
    for (std::size_t d = 0; d < e.shape.size(); ++d) {
      const std::uint64_t reach = (e.shape[d] - 1) * std::abs(view.strides[d]);
      size += reach;
      if (view.strides[d] < 0) e.offset += reach;
    }
  }
  if (view.data == nullptr && size != 0) throw error(label + " has no data");
  e.source = io::byte_source::of(
      io::region::borrowed({static_cast<const char*>(view.data) - e.offset, size}));
  return e;
}

io::catalogue catalogue_of_memory(const checkpoint_source& source) {
  io::catalogue found{printable(source.file.path)};
  for (const tensor_view& view : *source.tensors) found.entries.push_back(entry_of(view));
  for (const value_view& value : source.values) found.values.push_back({value.name, value.text});
  return found;
}

/// Columns arrive interleaved and of unknown length, so they go through a temporary file.
contents contents_of_stream(io::input& source, const std::string& path, progress& monitor) {
  io::chunk_store store;
  const auto columns = source.stream([&](std::size_t i, values chunk) { store.append(i, chunk); });
  const std::vector<io::region> kept = store.gather(columns.size(), monitor);
  io::catalogue found{printable(path)};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i]) continue;
    found.entries.emplace_back(entry_of_column(*columns[i], kept[i])).unnamed =
        path.starts_with("gen:");
  }
  *found.notes = source.notes();
  contents all = contents_of(std::move(found));
  for (const std::optional<io::description>& column : columns) {
    if (column && column->skipped != 0) all.wordy.push_back(column->name);
  }
  if (!path.starts_with("gen:")) mark_as_printed(all, columns);
  return all;
}

/// Text is read twice, and raw data has no length until it has been read. Only a .npy file can be
/// taken as it comes.
io::file open_whole(const std::string& path, progress& monitor) {
  io::file source = io::open_file(path, monitor);
  if (source.mapped || io::format_by_magic(source.head) == io::file_format::npy) return source;
  source.mapped = source.contents(monitor);
  source.read = io::read_region(*source.mapped);
  return source;
}

stored_tensor tensor_of(io::entry e) {
  stored_tensor t;
  t.name = e.unnamed ? "" : e.name;
  t.form = {e.type != nullptr ? std::string(e.type->name) : e.compound->name, e.shape,
            io::count_of(e)};
  if (e.type == nullptr) {
    t.compound = true;
    t.numeric = e.compound->numeric;
    t.parts = e.compound->parts;
  }
  t.plain = io::as_parts(std::move(e));
  return t;
}

/// Keys such as `a.b` and `a` → `b` flatten to one name, and neither may hide the other.
template <class Named>
void sort_by_distinct_names(std::vector<Named>& items) {
  // For each name in use, the last number that was put after it.
  std::map<std::string, std::size_t> taken;
  for (Named& item : items) {
    auto [first, is_new] = taken.try_emplace(item.name, 1);
    while (!is_new) {
      item.name = fmt::format("{}#{}", first->first, ++first->second);
      is_new = taken.try_emplace(item.name, 1).second;
    }
  }
  std::ranges::sort(items, naturally_before, &Named::name);
}

/// Takes the digits at the start of `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::size_t start = std::min(text.find_first_not_of('0'), end);
  const std::string_view number = text.substr(start, end - start);
  text.remove_prefix(end);
  return number;
}

bool is_x87(const io::element_type& type) {
  return type.id == io::stored_type::f80 || type.id == io::stored_type::long_double;
}

}  // namespace

bool naturally_before(std::string_view a, std::string_view b) {
  std::string_view x = a;
  std::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (is_digit(x[0]) && is_digit(y[0])) {
      const std::string_view m = take_number(x);
      const std::string_view n = take_number(y);
      if (m != n) return std::pair(m.size(), m) < std::pair(n.size(), n);
    } else if (x[0] != y[0]) {
      return x < y;
    } else {
      x.remove_prefix(1);
      y.remove_prefix(1);
    }
  }
  return x.empty() && y.empty() ? a < b : x.empty();
}

io::entry entry_of_column(const io::description& column, const io::region& values) {
  io::entry e;
  e.name = column.name;
  e.type = &io::element_type_of(column.type);
  e.shape = column.shape;
  e.source = io::byte_source::of(values);
  return e;
}

void mark_as_printed(contents& all, const std::vector<std::optional<io::description>>& columns) {
  std::set<std::string> whole;
  for (const std::optional<io::description>& column : columns) {
    if (column && column->whole) whole.insert(column->name);
    if (column && column->remainder) all.rounded.push_back(column->name);
  }
  for (stored_tensor& t : all.tensors) {
    t.printed = true;
    t.whole = whole.contains(t.name);
  }
}

std::vector<std::string> contents::names() const {
  std::vector<std::string> all;
  all.reserve(tensors.size() + values.size() + unread.size());
  for (const stored_tensor& t : tensors) all.push_back(t.name.empty() ? t.plain.name : t.name);
  for (const io::plain_value& v : values) all.push_back(v.name);
  for (const io::entry& e : unread) all.push_back(e.name);
  all.insert(all.end(), wordy.begin(), wordy.end());
  return all;
}

bool is_wanted(const selection& wanted, const std::string& name) {
  const auto fits = [&](const std::string& pattern) { return io::name_matches(pattern, name); };
  return (wanted.select.empty() || std::ranges::any_of(wanted.select, fits)) &&
         std::ranges::none_of(wanted.ignore, fits);
}

void contents::keep(const selection& wanted) {
  const auto left_out = [&](const std::string& name) { return !is_wanted(wanted, name); };
  std::erase_if(wordy, left_out);
  std::erase_if(rounded, left_out);
  std::erase_if(tensors, [&](const stored_tensor& t) {
    return left_out(t.name.empty() ? t.plain.name : t.name);
  });
  double expansion = 0;
  for (const stored_tensor& t : tensors) expansion += t.plain.expansion;
  io::check_expansion(expansion, label);
  std::erase_if(values, [&](const io::plain_value& v) { return left_out(v.name); });
  std::erase_if(unread, [&](const io::entry& e) { return left_out(e.name); });
}

void contents::add_nulls_as_tensors() {
  std::vector<stored_tensor> marks;
  for (const stored_tensor& t : tensors) {
    if (!t.plain.nulls) continue;
    const io::byte_reader read = t.plain.nulls->open();
    std::string piece(1 << 16, '\0');
    while (piece.find('\1') == npos && read(piece) != 0) continue;
    if (piece.find('\1') == npos) continue;
    io::entry e;
    e.name = t.name + " (nulls)";
    e.type = &io::element_type_of(io::stored_type::boolean);
    e.shape = t.form.shape;
    e.source = t.plain.nulls;
    marks.push_back(tensor_of(std::move(e)));
  }
  if (marks.empty()) return;
  tensors.insert(tensors.end(), marks.begin(), marks.end());
  sort_by_distinct_names(tensors);
}

void require_matches(const selection& wanted, const std::vector<std::string>& names,
                     std::string_view label) {
  io::select_names(names, wanted.select, "tensor", label);
}

contents contents_of(io::catalogue found) {
  contents all{found.label, {}, std::move(found.values), {}, found.notes};
  std::vector<std::string> untagged;
  for (io::entry& e : found.entries) {
    if (e.derived) continue;
    if (found.is_table) all.columns.push_back(e.name);
    if (found.is_table && e.auxiliary && e.name.starts_with(io::unnamed_index))
      all.unnamed_index.push_back(e.name);
    if (e.type == nullptr && !e.compound) {
      if (e.unnamed) e.name.clear();
      all.unread.push_back(std::move(e));
      continue;
    }
    if (e.type == nullptr && (e.untagged_bytes == 1 || e.untagged_bytes == 2)) {
      untagged.push_back(e.name);
    }
    all.tensors.push_back(tensor_of(std::move(e)));
  }
  if (!untagged.empty()) {
    all.notes->push_back(fmt::format(
        "{}: the file does not state the type of {}{}, so only bytes are seen; give it with "
        "--dtype, such as --dtype bf16",
        all.label, quote(untagged[0]),
        untagged.size() == 1 ? "" : fmt::format(" and {} more", untagged.size() - 1)));
  }
  sort_by_distinct_names(all.tensors);
  sort_by_distinct_names(all.values);
  sort_by_distinct_names(all.unread);
  return all;
}

contents open_contents(const checkpoint_source& source, progress& monitor,
                       const std::vector<std::string>& keys) {
  if (source.tensors) return contents_of(catalogue_of_memory(source));
  io::request wanted = source.file;
  wanted.select.clear();
  wanted.convert.reset();
  wanted.missing.clear();
  wanted.by.clear();
  if (wanted.path.starts_with("gen:")) {
    return contents_of_stream(*io::open(wanted, monitor), wanted.path, monitor);
  }
  std::error_code ignored;
  if (wanted.path != "-" && std::filesystem::is_directory(wanted.path, ignored)) {
    wanted.path = io::model_file_in(wanted.path);
  }
  const io::file whole = open_whole(wanted.path, monitor);
  if (!keys.empty() && io::choose_format(whole, wanted) == io::file_format::text) {
    return rows_of({whole.contents(monitor), wanted}, keys, monitor);
  }
  auto opened = io::open_any(whole, wanted, monitor);
  if (auto* found = std::get_if<io::catalogue>(&opened)) {
    io::settle_types(*found, io::parse_declared_type(wanted.declared_type), true);
    return contents_of(std::move(*found));
  }
  const table_text text{whole.contents(monitor), wanted};
  // A sum leaves the index out, but it is stored like any other column.
  if (const std::optional<std::string> index = text.index_column(monitor)) {
    wanted.select = {*index, "*"};
    opened = io::open_text(io::read_region(text.bytes), text.bytes.size(), wanted, monitor);
  }
  contents all =
      contents_of_stream(*std::get<std::unique_ptr<io::input>>(opened), wanted.path, monitor);
  all.is_text = true;
  all.text = text;
  for (std::string& name : all.text->word_columns(monitor)) all.wordy.push_back(std::move(name));
  return all;
}

tensor_reader::tensor_reader(const stored_tensor& t, io::source_cache& cache, std::uint64_t length)
    : tensor_(t), pieces_(t.plain, cache, length) {}

std::uint64_t tensor_reader::length_for(const stored_tensor& a, const stored_tensor& b) {
  // Short pieces stay in the cache between passes; gathering needs long ones to read in runs.
  const std::uint64_t length = io::is_packed(a.plain) && io::is_packed(b.plain) ? 1 << 15 : 1 << 20;
  const std::uint64_t parts = std::max<std::uint64_t>(a.parts, 1);
  return std::max<std::uint64_t>(length / parts, 1) * parts;
}

io::piece_reader::piece tensor_reader::next() {
  const io::piece_reader::piece piece = pieces_.next();
  const io::element_type& type = *tensor_.plain.type;
  if (!is_x87(type) || piece.count == 0) return piece;
  // Converting refuses binary128 values, most of whose bits would otherwise pass for padding.
  std::vector<double> unused(piece.count);
  io::converter(type, dtype::f64, quote(tensor_.plain.name))
      .run(piece.bytes, piece.count, unused.data());
  constexpr std::size_t size = 16;
  constexpr std::size_t used = 10;
  cleaned_.assign(piece.bytes, piece.count * size);
  for (std::size_t i = 0; i < piece.count; ++i)
    std::fill_n(&cleaned_[i * size + used], size - used, 0);
  return {cleaned_.data(), piece.count};
}

}  // namespace sumscope::compare
