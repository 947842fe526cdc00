// The opcodes are those that Python's pickletools documents.
#include "io/binary/pickle.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstring>
#include <unordered_map>

#include "base/error.hpp"

namespace sumscope::io {

using kind = pickled::kind;

class pickle::machine {
 public:
  machine(pickle& out, std::string_view& bytes, std::string_view context)
      : out_(out), rest_(bytes), size_(bytes.size()), context_(context) {}

  const pickled* run(progress& monitor) {
    for (std::uint64_t steps = 1;; ++steps) {
      if (steps % (1 << 17) == 0) monitor.report("opening", -1);
      const char code = take(1)[0];
      if (code == '.') return pop();
      if (!push_scalar(code) && !build_container(code) && !build_object(code) && !shuffle(code)) {
        fail(fmt::format("unknown opcode 0x{:02x}", static_cast<unsigned char>(code)));
      }
      if (out_.objects_.size() > most_objects || stack_.size() + marks_.size() > most_objects) {
        fail(fmt::format("more than {} objects", most_objects));
      }
    }
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw error(
        fmt::format("{}: {} at byte {} of its pickle", context_, problem, size_ - rest_.size()));
  }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) fail("it is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint64_t take_unsigned(std::size_t size) {
    std::uint64_t number = 0;
    std::memcpy(&number, take(size).data(), size);
    return number;
  }
  std::string_view take_counted(std::size_t size) { return take(take_unsigned(size)); }
  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }
  std::uint64_t take_decimal() {
    const std::string_view line = take_line();
    std::uint64_t number = 0;
    if (std::from_chars(line.begin(), line.end(), number).ec != std::errc{}) fail("a bad number");
    return number;
  }

  std::size_t floor() const { return marks_.empty() ? 0 : marks_.back(); }
  pickled* top() const {
    if (stack_.size() == floor()) fail("an empty stack");
    return stack_.back();
  }
  pickled* pop() {
    pickled* object = top();
    stack_.pop_back();
    return object;
  }
  std::vector<const pickled*> pop_last(std::size_t count) {
    if (count > stack_.size() - floor()) fail("an empty stack");
    std::vector<const pickled*> items(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                      stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  std::vector<const pickled*> pop_to_mark() {
    if (marks_.empty()) fail("a missing mark");
    std::vector<const pickled*> items = pop_last(stack_.size() - floor());
    marks_.pop_back();
    return items;
  }

  pickled& push(kind is, std::string_view text = {}) {
    pickled& object = out_.objects_.emplace_back();
    object.is = is;
    object.text = text;
    stack_.push_back(&object);
    return object;
  }
  void push_holding(kind is, std::vector<const pickled*> items) {
    if (is == kind::dict && items.size() % 2 != 0) fail("a key without a value");
    pickled& object = push(is);
    object.holds_pairs = is == kind::dict;
    object.items = std::move(items);
  }
  std::string_view keep(std::string text) { return out_.texts_.emplace_back(std::move(text)); }

  /// Two's complement, the low byte first.
  void push_long(std::string_view bytes) {
    const bool negative = !bytes.empty() && (bytes.back() & 0x80) != 0;
    if (bytes.size() <= sizeof(std::int64_t)) {
      std::int64_t& number = push(kind::integer).number = negative ? -1 : 0;
      bytes.copy(reinterpret_cast<char*>(&number), bytes.size());
      return;
    }
    std::string text = negative ? "~0x" : "0x";
    for (std::size_t i = bytes.size(); i-- != 0;) {
      text += fmt::format("{:02x}", static_cast<unsigned char>(negative ? ~bytes[i] : bytes[i]));
    }
    push(kind::word, keep(std::move(text)));
  }

  void push_decimal(std::string_view line) {
    if (line.ends_with('L')) line.remove_suffix(1);
    std::int64_t number = 0;
    if (line == "00" || line == "01") {
      push(kind::word, line == "01" ? "True" : "False");
    } else if (std::from_chars(line.begin(), line.end(), number).ec == std::errc{}) {
      push(kind::integer).number = number;
    } else {
      push(kind::word, line);
    }
  }

  void push_signed(std::uint64_t bits, kind is = kind::integer) {
    push(is).number = static_cast<std::int64_t>(bits);
  }

  bool push_scalar(char code) {
    switch (code) {
      case 'N': push(kind::word, "None"); break;
      case '\x88': push(kind::word, "True"); break;
      case '\x89': push(kind::word, "False"); break;
      case 'K': push_signed(take_unsigned(1)); break;
      case 'M': push_signed(take_unsigned(2)); break;
      case 'J': push_long(take(4)); break;
      case '\x8a': push_long(take_counted(1)); break;
      case '\x8b': push_long(take_counted(4)); break;
      case 'I':
      case 'L': push_decimal(take_line()); break;
      case 'G': push_signed(__builtin_bswap64(take_unsigned(8)), kind::real); break;
      case 'F': push(kind::word, take_line()); break;
      case 'S':
      case 'V': push(kind::string, take_line()); break;
      case 'U':
      case '\x8c': push(kind::string, take_counted(1)); break;
      case 'T':
      case 'X': push(kind::string, take_counted(4)); break;
      case '\x8d': push(kind::string, take_counted(8)); break;
      case 'C': push(kind::bytes, take_counted(1)); break;
      case 'B': push(kind::bytes, take_counted(4)); break;
      case '\x8e':
      case '\x96': push(kind::bytes, take_counted(8)); break;
      default: return false;
    }
    return true;
  }

  void extend(const std::vector<const pickled*>& more, bool pairs) {
    pickled& target = *top();
    const bool fits =
        target.is == kind::call
            ? target.items.empty() || target.holds_pairs == pairs
            : (pairs ? target.is == kind::dict : target.is == kind::list || target.is == kind::set);
    if (!fits || (pairs && more.size() % 2 != 0)) fail("items for what cannot hold them");
    target.holds_pairs = pairs;
    target.items.insert(target.items.end(), more.begin(), more.end());
  }

  bool build_container(char code) {
    switch (code) {
      case ')':
      case ']': push_holding(kind::list, {}); break;
      case '}': push_holding(kind::dict, {}); break;
      case '\x8f': push_holding(kind::set, {}); break;
      case '\x85': push_holding(kind::list, pop_last(1)); break;
      case '\x86': push_holding(kind::list, pop_last(2)); break;
      case '\x87': push_holding(kind::list, pop_last(3)); break;
      case 't':
      case 'l': push_holding(kind::list, pop_to_mark()); break;
      case 'd': push_holding(kind::dict, pop_to_mark()); break;
      case '\x91': push_holding(kind::set, pop_to_mark()); break;
      case 'a': extend(pop_last(1), false); break;
      case 'e':
      case '\x90': extend(pop_to_mark(), false); break;
      case 's': extend(pop_last(2), true); break;
      case 'u': extend(pop_to_mark(), true); break;
      default: return false;
    }
    return true;
  }

  void push_global(std::string_view module, std::string_view name) {
    constexpr std::size_t longest = 4096;
    if (module.size() + name.size() > longest) fail("a class with too long a name");
    push(kind::global, keep(fmt::format("{}.{}", module, name)));
  }

  void take_global() {
    const std::string_view module = take_line();
    push_global(module, take_line());
  }

  void push_call(const pickled* callee, const pickled* arguments) {
    if (arguments->is != kind::list) fail("arguments that are not a tuple");
    pickled& object = push(kind::call);
    object.callee = callee;
    object.arguments = arguments;
  }

  void push_call(const pickled* callee, std::vector<const pickled*> arguments) {
    push_holding(kind::list, std::move(arguments));
    push_call(callee, pop());
  }

  bool build_object(char code) {
    switch (code) {
      case 'c': take_global(); break;
      case '\x93': {
        const auto names = pop_last(2);
        push_global(names[0]->text, names[1]->text);
        break;
      }
      case '\x82':
      case '\x83':
      case '\x84':
        push_global("extension", std::to_string(take_unsigned(1U << (code - '\x82'))));
        break;
      case 'R':
      case '\x81': {
        const auto parts = pop_last(2);
        push_call(parts[0], parts[1]);
        break;
      }
      case '\x92': {
        const auto parts = pop_last(3);
        push_call(parts[0], {parts[1], parts[2]});
        break;
      }
      case 'i': {
        take_global();
        const pickled* callee = pop();
        push_call(callee, pop_to_mark());
        break;
      }
      case 'o': {
        const auto parts = pop_to_mark();
        if (parts.empty()) fail("an object without a class");
        push_call(parts[0], std::vector(parts.begin() + 1, parts.end()));
        break;
      }
      case 'b': {
        const pickled* state = pop();
        top()->state = state;
        break;
      }
      case 'P': push(kind::string, take_line()); [[fallthrough]];
      case 'Q': {
        const pickled* identity = pop();
        push(kind::persistent).arguments = identity;
        break;
      }
      default: return false;
    }
    return true;
  }

  void recall(std::uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("a reference to nothing");
    stack_.push_back(found->second);
  }

  bool shuffle(char code) {
    switch (code) {
      case '\x80':
        if (take_unsigned(1) > 5) fail("a protocol after 5");
        break;
      case '\x95': take(8); break;  // A frame only helps buffering.
      case '\x98': break;
      case '(': marks_.push_back(stack_.size()); break;
      case '0':
        if (stack_.size() == floor()) {
          pop_to_mark();
        } else {
          pop();
        }
        break;
      case '1': pop_to_mark(); break;
      case '2': stack_.push_back(top()); break;
      case 'p': memo_[take_decimal()] = top(); break;
      case 'q': memo_[take_unsigned(1)] = top(); break;
      case 'r': memo_[take_unsigned(4)] = top(); break;
      case '\x94': memo_.insert_or_assign(memo_.size(), top()); break;
      case 'g': recall(take_decimal()); break;
      case 'h': recall(take_unsigned(1)); break;
      case 'j': recall(take_unsigned(4)); break;
      default: return false;
    }
    return true;
  }

  pickle& out_;
  std::string_view& rest_;
  std::size_t size_;
  std::string_view context_;
  std::vector<pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, pickled*> memo_;
};

pickle::pickle(std::string_view& bytes, std::string_view context, progress& monitor) {
  root_ = machine(*this, bytes, context).run(monitor);
}

const pickled* pickled::find(std::string_view key) const {
  for (std::size_t i = 0; holds_pairs && i < items.size(); i += 2) {
    if (items[i]->is == kind::string && items[i]->text == key) return items[i + 1];
  }
  return nullptr;
}

}  // namespace sumscope::io
