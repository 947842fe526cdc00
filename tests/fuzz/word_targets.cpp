// The parsers of options, names and other short texts.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <sumscope/sum.hpp>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "compare/step_names.hpp"
#include "fuzz/target.hpp"
#include "io/binary/catalogue.hpp"
#include "io/generators/sequence.hpp"
#include "io/select.hpp"
#include "io/stored_codes.hpp"
#include "io/typed_codes.hpp"
#include "strategy/strategy.hpp"
#include "study/explain/printed_number.hpp"
#include "study/sweep/grid.hpp"

namespace sumscope::fuzz {
namespace {

/// What a parser wrote itself, it must take.
template <class Parse>
auto parsed_again(const Parse& parse) {
  try {
    return parse();
  } catch (const error& refusal) {
    require(false, refusal.what());
    throw;
  }
}

void fuzz_generator(std::string_view input) {
  const auto type = static_cast<dtype>(input.size() % 4);
  const io::sequence first(input, type);
  const io::sequence second = parsed_again([&] { return io::sequence(first.name(), type); });
  require(second.name() == first.name(), "the full spelling is a fixed point");
  require_printable(first.name());
  const std::uint64_t length = std::min<std::uint64_t>(first.count(), 8);
  std::array<std::uint64_t, 8> x{};
  std::array<std::uint64_t, 8> y{};
  first.fill(first.count() - length, length, x.data());
  second.fill(first.count() - length, length, y.data());
  require(x == y, "the full spelling gives the same values");
}

/// By the sets of prefixes that fit, which shares no idea with the matcher's backtracking.
bool fits_by_prefixes(std::string_view pattern, std::string_view name) {
  std::vector<char> fits(name.size() + 1);
  fits[0] = 1;
  for (const char c : pattern) {
    if (c == '*') {
      std::fill(std::ranges::find(fits, 1), fits.end(), 1);
      continue;
    }
    for (std::size_t n = name.size(); n != 0; --n) {
      fits[n] = static_cast<char>(fits[n - 1] != 0 && (c == '?' || c == name[n - 1]));
    }
    fits[0] = 0;
  }
  return fits.back() != 0;
}

/// A pattern and then names, a line each.
void fuzz_select(std::string_view input) {
  const std::vector<std::string_view> lines = split(input.substr(0, 256), '\n');
  if (lines.empty()) return;
  const std::vector<std::string> names(lines.begin() + 1, lines.end());
  for (const std::string& name : names) {
    const bool fits = io::name_matches(lines[0], name);
    if (std::ranges::any_of(name, [](char c) { return (c & 0x80) != 0; })) continue;
    require(fits == fits_by_prefixes(lines[0], name), "a pattern means what it says");
  }
  require(!io::select_names(names, {std::string(lines[0])}, "tensor", "x").empty(),
          "some are picked");
}

void fuzz_type_name(std::string_view input) {
  const std::optional<io::compound_type> type = io::find_compound_type(input);
  if (!type) {
    const io::element_type* plain = io::parse_declared_type(input);
    require(input.empty() || io::find_element_type(plain->name)->bits == plain->bits,
            "a type's name is one");
    return;
  }
  const std::optional<io::compound_type> again = io::find_compound_type(type->name);
  require(again && again->part == type->part && again->parts == type->parts,
          "a type's name is one");
}

void fuzz_strategy(std::string_view input) {
  const strategy first = strategy::parse(input);
  require_printable(first.text());
  require(parsed_again([&] { return strategy::parse(first.text()); }) == first,
          "parse(text(x)) == x");
}

void fuzz_conditions(std::string_view input) {
  const conditions first = conditions::parse(input);
  require(parsed_again([&] { return conditions::parse(first.text()); }) == first,
          "parse(text(x)) == x");
}

void fuzz_sweep_range(std::string_view input) {
  study::sweep_grid grid;
  grid.add(input);
  require_printable(grid.text());
  require(grid.cell_count() * grid.input_count() >= 1, "a sweep has a cell");
  for (study::dimension d : grid.dimensions) {
    std::ranges::sort(d.settings);
    require(std::ranges::adjacent_find(d.settings) == d.settings.end(), "no setting comes twice");
    parsed_again([&] { return conditions().set(d.varied, d.settings.back()); });
  }
}

void fuzz_count(std::string_view input) {
  const std::optional<std::uint64_t> count = parse_count(input);
  if (!count) throw error("not a count");
  require(parse_count(std::to_string(*count)) == count, "parse(text(x)) == x");
  if (input.find_first_of("_^") != npos) return;
  require(std::strtold(std::string(input).c_str(), nullptr) == static_cast<long double>(*count),
          "a count is what strtold reads");
}

void fuzz_printed_value(std::string_view input) {
  const study::printed_number printed(input);
  require_printable(printed.text());
  const double value = std::strtod(printed.text().c_str(), nullptr);
  if (input.size() <= 15 && std::isnormal(value)) {
    require(printed.matches(value, dtype::f64), "a short number stands for what strtod reads");
  }
  const std::string shortest = shortest_text(value, dtype::f64);
  require(parsed_again([&] { return study::printed_number(shortest); }).matches(value, dtype::f64),
          "a value matches its shortest text");
}

void fuzz_accumulator(std::string_view input) {
  const std::span bytes = std::as_bytes(std::span(input));
  exact_accumulator total;
  try {
    total = exact_accumulator::deserialize(bytes);
  } catch (const std::invalid_argument& documented) {
    throw error(documented.what());
  }
  require(std::ranges::equal(total.serialize(), bytes), "serialize(deserialize(x)) == x");
  exact_accumulator merged;
  merged.merge(total);
  require(bits_of(merged.round<double>()) == bits_of(total.round<double>()) &&
              bits_of(merged.mean<float>()) == bits_of(total.mean<float>()),
          "merging into nothing changes nothing");
}

void fuzz_missing_code(std::string_view input) {
  const std::string code(input.substr(0, 400));
  require(io::typed_codes({code}).matches(code), "a code matches itself in text");
  const auto finds = [&](const char* type, auto value) {
    std::uint8_t absent = 0;
    return io::stored_codes({code}, *io::find_element_type(type)).find(&value, 1, &absent) == 1;
  };
  const double nearest = std::strtod(code.c_str(), nullptr);
  const float narrow = std::strtof(code.c_str(), nullptr);
  require(finds("f64", nearest) || !std::isnormal(nearest), "a code is what strtod reads");
  require(finds("f32", narrow) || !std::isnormal(narrow), "a code is what strtof reads");
  require(!finds("f64", from_bits<double>(bits_of(nearest) ^ 1)) || !std::isnormal(nearest),
          "a code is not its neighbour");
  require(!finds("i16", std::int16_t{-999}) || nearest == -999, "an integer matches only itself");
  for (const char* type : {"f80", "f128", "f8e5m2", "u64"}) finds(type, uint128{1});
}

/// Paths, a line each.
void fuzz_step_names(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, '\n');
  const std::set<std::string> distinct(lines.begin(), lines.end());
  const std::vector<compare::saved_item> items =
      compare::saved_items({distinct.begin(), distinct.end()});
  require(std::ranges::is_sorted(items, {}, &compare::saved_item::time), "the earliest come first");
  for (const compare::saved_item& item : items) {
    require(!item.files.empty(), "an item has a file");
    for (const auto& [key, path] : item.files) {
      require(distinct.contains(path) && path.starts_with(item.name), "a file lies in its item");
    }
  }
}

}  // namespace

std::vector<target> word_targets() {
  std::vector<std::string> strategies;
  for (const strategy& each : strategy::all()) strategies.push_back(each.text());
  return {
      {"generator",
       fuzz_generator,
       {"gen:normal,n=1e3,seed=2,mean=0x1p-3,sigma=2^-2", "uniform:shape=2x3,low=-1.5e1",
        "ill,n=64,cond=1e2", "wide,range=9", "sparse,density=.5", "constant,value=nan",
        "ramp,n=9,step=-1", "alternating"}},
      {"select", fuzz_select, {"a*.?\nab.c\nb\n\u00e9", "w\nw1\nw", "x\na\nb\nc\nd\ne\nf"}},
      {"type_name", fuzz_type_name, {"complex64", "str12", "datetime64[ns]", "float8_e4m3fn"}},
      {"strategy", fuzz_strategy, strategies},
      {"conditions",
       fuzz_conditions,
       {"simd=256,offset=3,threads=2^2", "grid=1e2, block=64,run=7"}},
      {"sweep_range",
       fuzz_sweep_range,
       {"offset=0..15", "simd=0..512", "n=1..1e6*10,7", "cond=1e2..2^40,inf", "threads=1..9:2"}},
      {"count", fuzz_count, {"1_000", "2.5e+3", "2^20", "18446744073709551615"}},
      {"missing_code", fuzz_missing_code, {"-999", "-9.99e2", "9.96921E+36", "+.5", "NaN", "-inf"}},
      {"printed_value", fuzz_printed_value, {"-6.2065e-4", "0x1.8p+2", "inf", "+.5", "1e300"}},
      {"accumulator", fuzz_accumulator, {contents_of("tests/sum/accumulator_v1.bin")}},
      {"step_names",
       fuzz_step_names,
       {"step9.pt\nstep10.pt\nbest.pt\ninit.pt",
        "run1/epoch=2-loss=0.31/model-00001-of-00002.bin\nckpt_2024-01-05t10:11/"
        "m.bin.index.json"}}};
}

}  // namespace sumscope::fuzz
