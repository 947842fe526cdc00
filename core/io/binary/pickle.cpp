#include "io/binary/pickle.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "io/binary/pickle_opcodes.hpp"
#include "io/detect.hpp"

namespace sumscope::io {

using kind = pickled::kind;

class pickle::machine {
 public:
  machine(pickle& out, std::string_view bytes, allowance& room)
      : out_(out), in_(bytes, room.label()), room_(room) {}

  /// Counts the opcodes, so that too many are refused before anything is built. Returns the
  /// pickle's size.
  std::size_t measure(progress& monitor) {
    opcode_reader ahead = in_;
    for (opcode op = ahead.next(); op.code != '.'; op = ahead.next()) {
      refuse_data_outside(op);
      if (++opcodes_ % (1 << 20) == 0) monitor.report("opening", -1);
      limits::pickle_opcodes.check(opcodes_, room_.label());
    }
    room_.narrow_to(ahead.position());
    room_.spend(64 * opcodes_);
    return ahead.position();
  }

  const pickled* run(progress& monitor) {
    for (std::uint64_t step = 1; step <= opcodes_; ++step) {
      if (step % (1 << 17) == 0) monitor.report("opening", -1);
      const opcode op = in_.next();
      if (!push_scalar(op) && !build_container(op.code) && !build_object(op)) shuffle(op);
    }
    return pop();
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const { in_.fail(problem); }

  void refuse_data_outside(const opcode& op) const {
    if (op.code == '\x97') {
      throw unread_format(room_.label() +
                          ": cannot read a pickle whose buffers were kept apart from it; save it "
                          "without buffer_callback");
    }
    // joblib puts each array's bytes among the opcodes.
    if (op.argument == "joblib.numpy_pickle" || op.argument.starts_with("joblib.numpy_pickle\n")) {
      throw unread_format(room_.label() + ": cannot read a joblib file; save it with pickle.dump");
    }
  }

  std::uint64_t decimal(std::string_view line) const {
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
  std::string_view keep(std::string text) {
    room_.spend(text.size());
    return out_.texts_.emplace_back(std::move(text));
  }

  /// Two's complement, the low byte first.
  void push_long(std::string_view bytes) {
    const bool negative = !bytes.empty() && (bytes.back() & 0x80) != 0;
    if (bytes.size() <= sizeof(std::int64_t)) {
      std::int64_t& number = push(kind::integer).number = negative ? -1 : 0;
      bytes.copy(reinterpret_cast<char*>(&number), bytes.size());
      return;
    }
    room_.spend(2 * bytes.size());
    std::string text = negative ? "~0x" : "0x";
    for (std::size_t i = bytes.size(); i-- != 0;) {
      const auto byte = static_cast<unsigned char>(negative ? ~bytes[i] : bytes[i]);
      text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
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

  bool push_scalar(const opcode& op) {
    switch (op.code) {
      case 'N': push(kind::word, "None"); break;
      case '\x88': push(kind::word, "True"); break;
      case '\x89': push(kind::word, "False"); break;
      case 'K':
      case 'M': push_signed(op.number()); break;
      case 'J':
      case '\x8a':
      case '\x8b': push_long(op.argument); break;
      case 'I':
      case 'L': push_decimal(op.argument); break;
      case 'G': push_signed(__builtin_bswap64(op.number()), kind::real); break;
      case 'F': push(kind::word, op.argument); break;
      case 'S':
      case 'V': push(kind::string, op.argument).escaped = true; break;
      case 'U':
      case 'T':
      case 'X':
      case '\x8c':
      case '\x8d': push(kind::string, op.argument); break;
      case 'C':
      case 'B':
      case '\x8e':
      case '\x96': push(kind::bytes, op.argument); break;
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
    limits::pickle_name.check(module.size() + name.size(), room_.label());
    push(kind::global, keep(fmt::format("{}.{}", module, name)));
  }

  void push_global(std::string_view lines) {
    const std::size_t end = lines.find('\n');
    push_global(lines.substr(0, end), lines.substr(end + 1));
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

  bool build_object(const opcode& op) {
    switch (op.code) {
      case 'c': push_global(op.argument); break;
      case '\x93': {
        const auto names = pop_last(2);
        push_global(names[0]->text, names[1]->text);
        break;
      }
      case '\x82':
      case '\x83':
      case '\x84': push_global("extension", std::to_string(op.number())); break;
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
        push_global(op.argument);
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
      case 'P': push(kind::string, op.argument); [[fallthrough]];
      case 'Q': {
        const pickled* identity = pop();
        push(kind::persistent).arguments = identity;
        break;
      }
      default: return false;
    }
    return true;
  }

  /// Python numbers its memo from 0 or 1 on. A hash table could be given keys that all collide.
  void remember(std::uint64_t key) {
    if (key > std::max<std::uint64_t>(opcodes_, 255)) fail("a bad number");
    if (key >= memo_.size()) memo_.resize(key + 1);
    if (std::exchange(memo_[key], top()) == nullptr) ++remembered_;
  }

  void recall(std::uint64_t key) {
    if (key >= memo_.size() || memo_[key] == nullptr) fail("a reference to nothing");
    stack_.push_back(memo_[key]);
  }

  void shuffle(const opcode& op) {
    switch (op.code) {
      case '\x80':
        if (op.number() > 5) fail("a protocol after 5");
        break;
      case '(': marks_.push_back(stack_.size()); break;
      case '0':
        if (stack_.size() == floor()) {
          pop_to_mark();
        } else if (const pickled* object = pop(); object->is == kind::call) {
          out_.discarded_.push_back(object);
        }
        break;
      case '1': pop_to_mark(); break;
      case '2': stack_.push_back(top()); break;
      case 'p': remember(decimal(op.argument)); break;
      case 'q':
      case 'r': remember(op.number()); break;
      case '\x94': remember(remembered_); break;
      case 'g': recall(decimal(op.argument)); break;
      case 'h':
      case 'j': recall(op.number()); break;
      default: break;  // Frames only help buffering, and no buffer is written to.
    }
  }

  pickle& out_;
  opcode_reader in_;
  allowance& room_;
  std::uint64_t opcodes_ = 0;  // before the last, which is STOP
  std::vector<pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<pickled*> memo_;
  std::uint64_t remembered_ = 0;
};

pickle::pickle(region& rest, allowance& room, progress& monitor) : input_(rest) {
  machine reader(*this, rest.bytes(), room);
  rest = rest.part(reader.measure(monitor), rest.size());
  root_ = reader.run(monitor);
}

std::optional<region> pickle::bytes_of(const pickled& object, allowance& room) const {
  if (object.is == kind::bytes || (object.is == kind::string && !object.escaped)) {
    return input_.part_at(object.text);
  }
  std::optional<std::string> bytes = bytes_in(object);
  if (!bytes) return std::nullopt;
  room.spend(bytes->size());
  return region::holding(std::move(*bytes));
}

const pickled* pickled::find(std::string_view key) const {
  for (std::size_t i = 0; holds_pairs && i < items.size(); i += 2) {
    if (items[i]->is == kind::string && items[i]->text == key) return items[i + 1];
  }
  return nullptr;
}

}  // namespace sumscope::io
