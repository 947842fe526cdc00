#include "io/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "io/limits.hpp"

namespace sumscope::io {
namespace {

/// Finds, before any tree is built, what the tree would hide or pay dearly for. The parser's own
/// callback would take quadratic time in the number of tensors.
class json_check final : public nlohmann::json::json_sax_t {
 public:
  json_check(std::size_t size, std::string_view context, repeated_keys repeats, limit max_values)
      : size_(size), context_(context), repeats_(repeats), max_values_(max_values) {}

  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    keys_.back().push_back(name);
    limits::json_keys.check(keys_.back().size(), context_);
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*cause*/) override {
    throw error(fmt::format("{}: it is not valid JSON at byte {}{}", context_, position,
                            position > size_ ? ": was it cut short?" : ""));
  }
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(std::int64_t /*value*/) override { return count(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return count(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return count(); }
  bool string(std::string& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }

 private:
  bool count() {
    max_values_.check(++values_, context_);
    return true;
  }

  bool enter() {
    keys_.emplace_back();
    limits::header_depth.check(keys_.size(), context_);
    return count();
  }

  bool leave() {
    if (std::vector<std::string>& keys = keys_.back(); repeats_ == repeated_keys::refused) {
      std::ranges::sort(keys);
      if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
        throw error(fmt::format("{}: {} occurs twice", context_, quote(*twice)));
      }
    }
    keys_.pop_back();
    return true;
  }

  std::size_t size_;
  std::string_view context_;
  repeated_keys repeats_;
  limit max_values_;
  std::uint64_t values_ = 0;
  std::vector<std::vector<std::string>> keys_;  // of each object or list that is open
};

}  // namespace

region read_document(const file& source) {
  if (source.mapped) {
    limits::document.check(source.mapped->size(), source.label);
    return *source.mapped;
  }
  std::uint64_t total = 0;
  const auto read_counted = [&](std::span<char> buffer) {
    const std::size_t got = source.read(buffer);
    limits::document.check(total += got, source.label);
    return got;
  };
  return spool(read_counted, source.label, progress::none());
}

nlohmann::json parse_json(std::string_view text, std::string_view context, repeated_keys repeats,
                          limit max_values) {
  json_check check(text.size(), context, repeats, max_values);
  nlohmann::json::sax_parse(text.begin(), text.end(), &check);
  return nlohmann::json::parse(text.begin(), text.end());
}

}  // namespace sumscope::io
