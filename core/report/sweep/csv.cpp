#include <fmt/format.h>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "report/json/results.hpp"
#include "report/sweep/sweep.hpp"
#include "study/axis.hpp"
#include "study/sweep/summary.hpp"

namespace sumscope::report {
namespace {

template <class T>
std::string or_empty(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

std::string header() {
  std::string text = "name,dtype,shape,count,skipped,op,axis,cond,strategy,accumulate,round_to,";
  for (const condition_info& c : all_conditions()) text += fmt::format("{},", c.name);
  return text +
         "backend,reused,result_number,slice,exact,value,hex,error,error_ulp,bound,ns_per_element,"
         "time_spread,time_samples,noisy,complete";
}

std::string input_cells(const input_report& input, std::string_view cond) {
  const io::description& info = input.info;
  return fmt::format("{},{},{},{},{},{},{},{},", csv_text(info.name), name_of(info.type),
                     shape_text(info.shape), info.count, info.skipped, op_text(input.op),
                     or_empty(input.axis), cond);
}

std::string row_cells(const result& r, std::uint32_t number, const input_report& input,
                      std::string_view whole_truth) {
  const plan& p = r.what;
  std::string text = fmt::format("{},{},", name_of(p.types.accumulate), name_of(p.types.round_to));
  for (const condition_info& c : all_conditions()) {
    if (p.at.has(c.id)) text += std::to_string(p.at[c.id]);
    text += ',';
  }
  text += fmt::format("{},{},{},", name_of(p.where), r.reused, number);
  if (r.worst) {
    const auto& [slice, truth, error] = *r.worst;
    text += fmt::format(
        "{},{},{},{},{},{},",
        input.has_arrays() ? std::to_string(input.entries ? input.entries->entry(slice) : slice)
                           : "",
        input.has_arrays() ? truth.text(input.truth_digits()) : std::string(whole_truth),
        shortest_text(r.values[slice], p.types.round_to), hex_text(r.values[slice]),
        error.absolute.text(error_digits), or_empty(error.ulps));
  } else {
    text += ",,,,,,";
  }
  text += fmt::format("{},{},", or_empty(r.bound), or_empty(r.ns_per_element));
  return text + (r.timing ? fmt::format("{},{},{},", r.timing->relative, r.timing->samples,
                                        r.timing->noisy)
                          : ",,,");
}

}  // namespace

std::string csv_text(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  const bool formula = start != std::string_view::npos &&
                       std::string_view("=+-@\t\r\n").find(text[start]) != std::string_view::npos;
  const bool number = text.find_first_of("0123456789") != std::string_view::npos &&
                      text.find_first_not_of("0123456789.,eE+-/:% ") == std::string_view::npos;
  std::string cell = formula || number ? "\"'" : "\"";
  // Quotes make line breaks and tabs safe; other control characters could reach a terminal.
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("\"\t\r\n", at), text.size());
    cell += printable(text.substr(at, end - at));
    if (end < text.size()) cell.append(text[end] == '"' ? 2 : 1, text[end]);
    at = end + 1;
  }
  return cell + '"';
}

void write_sweep_csv(const sweep_report& done, const byte_sink& sink) {
  std::string text = header();
  std::string tail = fmt::format("{}", done.complete);
  for (const auto& [key, value] : machine_fields(done.found)) {
    text += ",machine_" + key;
    tail += ',';
    tail += value.find_first_not_of("0123456789.") == std::string::npos ? value : csv_text(value);
  }
  text += '\n';
  tail += '\n';
  for (std::size_t index = 0; index < done.found.inputs.size(); ++index) {
    const input_report& input = done.found.inputs[index];
    const std::string truth = input.truth ? input.truth->text(input.truth_digits()) : "";
    for (const strategy_summary& s : summarize(input)) {
      const std::string start =
          input_cells(input, done.condition_number_of(index)) + csv_text(s.strategy) + ',';
      for (std::size_t i = 0; i < s.rows.size(); ++i) {
        text += start;
        text += row_cells(input.results[s.rows[i]], s.result_numbers[i], input, truth);
        text += tail;
        if (text.size() < 65536) continue;
        sink(text);
        text.clear();
      }
    }
  }
  sink(text);
}

}  // namespace sumscope::report
