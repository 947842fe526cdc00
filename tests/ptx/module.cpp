#include "ptx/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace sumscope::ptx {
namespace {

std::vector<declaration> read_parameters(cursor& at) {
  std::vector<declaration> parameters;
  if (!at.take("(")) return parameters;
  while (!at.take(")")) {
    parameters.push_back(read_declaration(at));
    at.take(",");
  }
  return parameters;
}

}  // namespace

void ptx_module::index() {
  if (indexed_) return;
  if (text_.empty()) {
    throw fault("the file holds no PTX text: build it with sumscope_use_interpreter",
                cudaErrorNoKernelImageForDevice);
  }
  if (tokens_.empty()) tokens_ = tokenize(text_);
  for (cursor at(tokens_.data()); !at.peek().empty();) {
    const std::string_view first = at.peek();
    if (first == ".version" || first == ".target" || first == ".address_size" || first == ".file") {
      at.skip_line();
    } else if (first == ".visible" || first == ".weak" || first == ".extern" ||
               first == ".common") {
      at.next();
    } else if (at.take(".section")) {
      at.skip_past("{");
      at.skip_braces();
    } else if (at.take(".entry") || at.take(".func")) {
      read_function(at);
    } else {
      const declaration declared = read_declaration(at);
      variables_[declared.origin->text] = declared;
      at.skip_past(";");
    }
  }
  indexed_ = true;
}

void ptx_module::read_function(cursor& at) {
  function read;
  read.results = read_parameters(at);
  const std::string_view name = at.next();
  read.parameters = read_parameters(at);
  while (!at.take("{")) {
    if (at.take(".pragma")) {
      at.skip_past(";");
    } else if (at.take(".maxntid")) {
      word threads = at.number();
      while (at.take(",")) threads *= at.number();
      read.max_threads = static_cast<unsigned>(std::min<word>(threads, read.max_threads));
    } else if (at.next() == ";") {
      return;
    }
  }
  read.body = at;
  at.skip_braces();
  functions_[name] = read;
}

const function* ptx_module::find_function(std::string_view name) {
  index();
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

const declaration* ptx_module::find_variable(std::string_view name) {
  index();
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

const program& ptx_module::kernel(std::string_view name) {
  auto found = kernels_.find(name);
  if (found == kernels_.end()) found = kernels_.emplace(name, assemble(*this, name)).first;
  return found->second;
}

word ptx_module::read_initial_value(cursor& at, value_type type) {
  if (at.at_number()) {
    const word value = at.number(type.bits == 64 ? dtype::f64 : dtype::f32);
    if (!at.take("(")) return value;
    // 0xFF00(generic(x)) is one byte of an address.
    const word address = read_initial_value(at, type);
    at.expect(")");
    return (address & value) >> std::countr_zero(value);
  }
  const bool generic = at.take("generic");
  if (generic) at.expect("(");
  const declaration* pointee = find_variable(at.peek());
  if (pointee == nullptr) at.unexpected();
  at.next();
  if (generic) at.expect(")");
  return place(*pointee) + (at.take("+") ? at.number() : 0);
}

word ptx_module::place(const declaration& declared) {
  if (const auto found = addresses_.find(declared.origin); found != addresses_.end()) {
    return found->second;
  }
  const word address = memory_.allocate(declared.size, global_memory::owner::module);
  std::byte* bytes = memory_.find(address, declared.size);
  if (bytes == nullptr) throw fault(fmt::format("cannot place {}", declared.origin->text));
  addresses_[declared.origin] = address;
  std::memset(bytes, 0, declared.size);
  if (!declared.initializer) return address;
  cursor at = *declared.initializer;
  const std::size_t width = declared.type.bits / 8;
  for (std::size_t offset = 0; !at.take(";");) {
    if (at.take("{") || at.take("}") || at.take(",")) continue;
    if (offset == declared.size) at.unexpected();
    const word value = read_initial_value(at, declared.type);
    std::memcpy(bytes + offset, &value, width);
    offset += width;
  }
  return address;
}

void ptx_module::unload() {
  addresses_.clear();
  kernels_.clear();
}

std::string_view ptx_module::line(unsigned number) const {
  const auto first = std::ranges::lower_bound(tokens_, number, {}, &token::line);
  if (first == tokens_.end() || first->text.empty()) return {};
  const std::string_view rest = text_.substr(first->text.data() - text_.data());
  return rest.substr(0, rest.find('\n'));
}

}  // namespace sumscope::ptx
