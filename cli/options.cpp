#include "options.hpp"

#include <fmt/format.h>

namespace sumscope::cli {

option json_option(bool& json) {
  return {"--json", "", "Print JSON", [&](word) { json = true; }};
}

void add_group(std::vector<option>& options, const char* heading, std::vector<option> more) {
  for (option& o : more) options.emplace_back(std::move(o)).group = heading;
}

std::vector<option> reading_options(io::request& in) {
  return {
      option_for(in, "--select", "NAME",
                 "A tensor or column; * and ? are wildcards. Repeats. Default: all numeric ones",
                 true),
      option_for(in, "--dtype", "T",
                 "The type of text (default f64), generated (f32), raw or untagged data"),
      option_for(in, "--convert", "T",
                 "Round the values to f16, bf16, f32 or f64 after reading them"),
      option_for(in, "--format", "F", "npy, npz, safetensors, text or raw. Default: detected"),
      option_for(in, "--missing", "VALUE",
                 "A code that stands for no value, such as -999 or nan. Repeats", true),
      option_for(in, "--encoding", "NAME", "Of text, as iconv names it. Default: UTF-8"),
      option_for(in, "--skip", "N", "Leading lines of text to pass over"),
      option_for(in, "--delimiter", "C", "What separates columns. Default: detected"),
      option_for(in, "--decimal", "C", "The decimal mark. Default: detected"),
      option_for(in, "--thousands", "C", "The mark between groups of digits"),
      option_for(in, "--header", "", "The first row names the columns. Default: detected"),
      option_for(in, "--no-header", "", "The first row is data"),
      option_for(in, "--totals", "WHICH",
                 "keep all rows, drop those labelled as totals, or leave out lines such as 4,9"),
      option_for(in, "--comment", "TEXT",
                 "What starts a comment line, or none. Default: #, % or //"),
  };
}

std::vector<option> shared_options(shared_settings& settings, std::string_view strategies,
                                   bool abridges) {
  study::question& asked = settings.asked;
  std::vector<option> all = {
      {"INPUT", "INPUT", "A file, - for standard input, or a generator such as gen:normal,n=1e6",
       [&](word v) { settings.input.path = v; }},
      option_for(asked, "--strategy", "S",
                 fmt::format("NAME or NAME:KEY=VALUE, from sumscope list. Repeats. Default: {}",
                             strategies),
                 true),
      option_for(asked, "--op", "OP", "What to compute: sum, mean, var, std or dot. Default: sum"),
      option_for(asked, "--ddof", "N",
                 "For var and std: divide by n - N, so 1 gives the sample's. Default: 0"),
      option_for(asked, "--with", "INPUT",
                 "For dot: the other factor, of the same shape or as long as the axis"),
      option_for(asked, "--with-select", "NAME",
                 "Its tensor or column. Default: its only one, or that of the same name"),
      option_for(asked, "--axis", "K",
                 "Reduce along one axis; -1 is the last. Default: the whole array"),
      option_for(asked, "--accumulate", "T",
                 "The accumulator's type. Default: f32 for 16-bit data, else the data's"),
      option_for(asked, "--round-to", "T", "The result's type. Default: the accumulator's"),
      option_for(asked, "--at", "KEY=N,...", "Conditions, from sumscope list: simd=256,threads=4",
                 true),
      option_for(asked, "--backend", "B", "auto, cpu, cuda, or model to simulate. Default: auto"),
      json_option(settings.json),
  };
  if (abridges)
    all.push_back(
        option_for(asked, "--thorough", "", "Leave nothing out to save time on a large input"));
  add_group(all, "Reading", reading_options(settings.input));
  return all;
}

void add_comparing_options(std::vector<option>& options, comparing_settings& settings) {
  options.push_back({"--select", "NAME",
                     "Only these tensors and values; * and ? are wildcards. Repeats",
                     [&](word v) { settings.wanted.select.push_back(v); }, true});
  options.push_back({"--ignore", "NAME", "Leave these out, such as a time stamp. Repeats",
                     [&](word v) { settings.wanted.ignore.push_back(v); }, true});
  options.push_back(json_option(settings.json));
  std::vector<option> reading = reading_options(settings.reading);
  // A comparison takes what is stored.
  std::erase_if(reading, [](const option& o) {
    return o.names == "--select" || o.names == "--convert" || o.names == "--missing";
  });
  add_group(options, "Reading", std::move(reading));
}

}  // namespace sumscope::cli
