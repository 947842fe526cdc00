#include "compare/step_names.hpp"

#include <algorithm>
#include <span>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "compare/contents.hpp"
#include "io/text/cells.hpp"

namespace sumscope::compare {
namespace {

constexpr std::string_view digits = "0123456789";

constexpr std::string_view step_words[] = {"step", "steps", "iter",  "iteration",
                                           "it",   "batch", "update"};
constexpr std::string_view save_words[] = {"checkpoint", "ckpt", "ck"};
constexpr std::string_view epoch_words[] = {"epoch", "ep"};
constexpr std::string_view other_words[] = {"rank", "shard", "of",  "rng_state", "random_states",
                                            "seed", "loss",  "acc", "fp",        "bf"};

struct whole_number {
  std::uint64_t value;
  counts what;
  std::size_t end;  ///< in the name
};

struct parsed_name {
  std::string series;
  std::vector<whole_number> numbers;  ///< those that could count steps or epochs
};

bool is_among(std::string_view text, std::size_t at, std::string_view marks) {
  return at < text.size() && marks.find(text[at]) != npos;
}

std::size_t end_of_digits(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(digits, at), text.size());
}

/// The length of the `0.31` or `1e-05` that `text` starts with, or 0.
std::size_t fraction_length(std::string_view text) {
  const std::size_t whole = end_of_digits(text, 0);
  std::size_t end = whole;
  if (is_among(text, end, ".") && is_among(text, end + 1, digits))
    end = end_of_digits(text, end + 1);
  if (is_among(text, end, "e") && is_among(text, end + 1, "+-") && is_among(text, end + 2, digits))
    end = end_of_digits(text, end + 2);
  return end == whole ? 0 : end;
}

/// The length of the date, perhaps with a time of day, or Unix time that `text` starts with, or 0.
std::size_t clock_length(std::string_view text) {
  const std::size_t whole = end_of_digits(text, 0);
  if ((whole == 10 || whole == 13) && text[0] == '1' && text[1] >= '5') return whole;
  std::string seen;
  std::size_t length = 0;
  for (std::size_t at = 0; is_among(text, at, digits);) {
    const std::size_t end = end_of_digits(text, at);
    seen += text.substr(at, end - at);
    if (seen.size() == 8 || seen.size() == 12 || seen.size() == 14) length = end;
    if (!is_among(text, end, "-_:t ")) break;
    at = end + 1;
  }
  if (length == 0 || whole < 4 || !seen.starts_with("20") || seen[2] == '0') return 0;
  const std::string month = seen.substr(4, 2);
  const std::string day = seen.substr(6, 2);
  return month >= "01" && month <= "12" && day >= "01" && day <= "31" ? length : 0;
}

/// `text` lies between a number and the one before, which counts `last`.
counts meaning_of(std::string_view text, counts last) {
  // Transformers' Trainer numbers its folders by step.
  if (text == "checkpoint-" || text.ends_with("/checkpoint-")) return counts::steps;
  text = text.substr(0, text.find_last_not_of("-_=. ") + 1);
  if (text.empty()) return last == counts::other ? counts::unknown : last;
  const auto ends_with_any = [&](std::span<const std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      if (!text.ends_with(word)) return false;
      const char before = text.size() == word.size() ? ' ' : text[text.size() - word.size() - 1];
      return before < 'a' || before > 'z';
    });
  };
  if (ends_with_any(step_words)) return counts::steps;
  if (ends_with_any(save_words)) return counts::saves;
  if (ends_with_any(epoch_words)) return counts::epochs;
  return ends_with_any(other_words) ? counts::other : counts::unknown;
}

parsed_name parse(std::string_view name) {
  const std::string lower = io::text::lower_case(without_extension(name));
  const std::string_view stem = lower;
  parsed_name out;
  counts last = counts::unknown;
  std::size_t done = 0;
  for (std::size_t at = stem.find_first_of(digits); at != npos;
       at = stem.find_first_of(digits, done)) {
    const std::string_view between = stem.substr(done, at - done);
    const std::size_t skipped =
        std::max(fraction_length(stem.substr(at)), clock_length(stem.substr(at)));
    done = skipped != 0 ? at + skipped : end_of_digits(stem, at);
    const bool is_shard = stem.substr(done).starts_with("-of-");
    last = skipped != 0 || is_shard ? counts::other : meaning_of(between, last);
    out.series.append(between);
    if (last != counts::other) {
      out.numbers.push_back(
          {parse_count(stem.substr(at, done - at)).value_or(UINT64_MAX), last, done});
    }
    // Each rank or shard is a series of its own, but a loss or a time changes from step to step.
    const bool is_fixed = last == counts::other && skipped == 0 && between.find("loss") == npos &&
                          between.find("acc") == npos;
    out.series.append(is_fixed ? stem.substr(at, done - at) : last == counts::other ? "~" : "#");
  }
  out.series.append(stem.substr(done));
  return out;
}

bool is_labelled(const whole_number& n) { return n.what != counts::unknown; }

/// An item ends with the last part of its path that names a step, or else the last numbered one.
std::string item_name(const std::string& path) {
  const std::vector<whole_number> numbers = parse(path).numbers;
  if (numbers.empty()) return path;
  const auto labelled = std::find_if(numbers.rbegin(), numbers.rend(), is_labelled);
  return path.substr(0,
                     path.find('/', (labelled != numbers.rend() ? *labelled : numbers.back()).end));
}

/// `best.pt` and `final.pt` would otherwise come before `step1.pt`, and be judged in its place.
save_time time_without_number(const std::string& name) {
  const std::string stem = io::text::lower_case(name.substr(name.rfind('/') + 1));
  const auto has = [&](std::string_view word) { return stem.find(word) != npos; };
  const bool first = has("init") || has("start") || has("before");
  return {first ? save_time::era::start : save_time::era::end, {}};
}

/// A number with no label counts if it changes within its series, as that of `resnet50` does not.
void set_times(const std::vector<saved_item*>& series) {
  std::vector<std::vector<whole_number>> numbers;
  numbers.reserve(series.size());
  for (const saved_item* item : series) numbers.push_back(parse(item->name).numbers);
  const std::vector<whole_number>& first = numbers[0];
  std::vector<std::size_t> counting;
  for (std::size_t k = 0; k < first.size(); ++k) {
    const auto differs = [&](const auto& other) { return other[k].value != first[k].value; };
    if (is_labelled(first[k]) || std::ranges::any_of(numbers, differs)) counting.push_back(k);
  }
  if (counting.empty()) counting.push_back(first.size() - 1);
  for (std::size_t i = 0; i < series.size(); ++i) {
    save_time& time = series[i]->time;
    time.in =
        first[counting[0]].what == counts::epochs ? save_time::era::epochs : save_time::era::steps;
    for (const std::size_t k : counting) time.numbers.push_back(numbers[i][k].value);
    series[i]->unit = first[counting.back()].what;
  }
}

}  // namespace

std::string_view without_extension(std::string_view name) {
  if (name.ends_with(index_suffix)) name.remove_suffix(index_suffix.size());
  const std::size_t dot = name.find_last_of("./");
  const bool has_one =
      dot != npos && name[dot] == '.' && dot + 1 < name.size() && !is_among(name, dot + 1, digits);
  return has_one ? name.substr(0, dot) : name;
}

std::vector<saved_item> saved_items(const std::vector<std::string>& paths) {
  std::map<std::string, saved_item> found;
  for (const std::string& path : paths) {
    const std::string name = item_name(path);
    std::string key = path.substr(std::min(name.size() + 1, path.size()));
    if (key.ends_with(index_suffix)) key.resize(key.size() - index_suffix.size());
    found[name].name = name;
    found[name].files[key] = path;
  }
  std::vector<saved_item> items;
  std::map<std::pair<std::string, std::size_t>, std::vector<saved_item*>> series;
  for (auto& [name, item] : found) {
    const parsed_name parsed = parse(name);
    item.series = parsed.series;
    // The number in `run1/best.pt` is no step's if all the steps lie in `run1` too.
    const std::string folder = name + '/';
    const bool holds_all = found.size() > 1 && std::ranges::all_of(paths, [&](const auto& path) {
                             return path.starts_with(folder);
                           });
    if (parsed.numbers.empty() || holds_all) {
      item.time = time_without_number(item.files.rbegin()->second);
    } else {
      series[{item.series, parsed.numbers.size()}].push_back(&item);
    }
  }
  for (const auto& [key, members] : series) set_times(members);
  items.reserve(found.size());
  for (auto& [name, item] : found) items.push_back(std::move(item));
  std::ranges::sort(items, [](const saved_item& x, const saved_item& y) {
    return x.time != y.time ? x.time < y.time : naturally_before(x.name, y.name);
  });
  return items;
}

}  // namespace sumscope::compare
