#include "study/cluster/sum.hpp"

#include <fmt/format.h>

#include "base/number_text.hpp"
#include "base/text.hpp"
#include "cluster_command.hpp"
#include "console.hpp"
#include "layout.hpp"
#include "options.hpp"
#include "report_text.hpp"
#include "study/captions.hpp"
#include "study/cluster/together.hpp"
#include "study/wording.hpp"

namespace sumscope::cli {
namespace {

struct cluster_settings {
  io::request input;
  study::cluster_question asked;
  bool json = false;
  std::string output = "-";
};

std::vector<option> cluster_options(cluster_settings& settings) {
  choices& chosen = settings.asked.chosen;
  std::vector<option> all = {
      {"INPUT", "INPUT", "A file that every rank can open, or a generator such as gen:normal,n=1e9",
       [&](word v) { settings.input.path = v; }},
      {"--compare", "", "Also sum with MPI's own floating-point all-reduce, and time both",
       [&](word) { settings.asked.compare = true; }},
      {"--op", "OP", "What to compute: sum or mean. Default: sum",
       [&](word v) {
         if (!choose_op(chosen, v) || chosen.stat) study::refuse_value("--op", "sum or mean", v);
       }},
      {"--round-to", "T", "The result's type. Default: f32 for 16-bit data, else the data's",
       [&](word v) { chosen.round_to = study::read_type("--round-to", v); }},
      json_option(settings.json),
      {"-o,--output", "FILE", "Written by rank 0, whole or not at all. Default: standard output",
       [&](word v) { settings.output = v; }},
  };
  add_group(all, "Reading", reading_options(settings.input));
  return all;
}

std::string differences(const study::cluster_report& done) {
  table_rows rows;
  std::size_t differing = 0;
  for (std::size_t i = 0; i < done.arrays.size(); ++i) {
    const study::input_report& input = done.exact.inputs[i];
    const study::result& exact = input.results[0];
    const auto& [value, error] = *done.arrays[i].floating_point;
    const dtype type = exact.what.types.round_to;
    differing += error.correctly_rounded ? 0 : 1;
    rows.push_back({printable(input.info.name), std::to_string(input.info.count), exact.text(0),
                    shortest_text(value, type), error_cell(error)});
  }
  const std::vector<column> columns = {{"array"},
                                       {"count", right, 1},
                                       {"exact", right},
                                       {"MPI_Allreduce", right},
                                       {"its error (ulps)", right}};
  return table(columns, rows) + '\n' +
         paragraph(fmt::format(
             "On {}, MPI_Allreduce differs from the exact result in {} of {}. Its bits can change "
             "with the number of ranks; those of the exact result cannot.",
             study::counted(done.ranks, "rank"), differing, study::counted(rows.size(), "array")));
}

std::string prices(const study::cluster_report::prices& price) {
  const auto row = [](const char* step, double exact, double other) {
    return std::vector<std::string>{step, study::figure(exact * 1e6), study::figure(other * 1e6),
                                    other > 0 ? study::figure(exact / other) : ""};
  };
  const study::cluster_time& exact = price.exact;
  const study::cluster_time& other = price.floating_point;
  return table({{"slowest rank, without reading"},
                {"exact (us)", right},
                {"floating point (us)", right},
                {"ratio", right}},
               {row("local sums", exact.local, other.local),
                row("all-reduce", exact.allreduce, other.allreduce),
                row("both", exact.local + exact.allreduce, other.local + other.allreduce)});
}

void print(const study::cluster_report& done, bool json, console& terminal) {
  for (const std::string& note : done.exact.notes) terminal.note(note);
  if (json) {
    study::write_cluster_json(done, terminal.output());
  } else if (done.price) {
    terminal.print(differences(done) + '\n' + prices(*done.price));
  } else {
    print_values(done.exact, terminal);
  }
}

exit_status sum(const cluster_settings& settings, const mpi::group& ranks, console& terminal) {
  // Standard output goes by way of mpirun, which ignores a full disk. Hence a file of our own.
  std::optional<study::output_file> file;
  study::on_every_rank(ranks, [&] {
    if (ranks.rank == 0 && settings.output != "-") file.emplace(settings.output);
  });
  terminal.expect_input(settings.input.path);
  const study::cluster_report done =
      study::sum_on_cluster(settings.input, settings.asked, ranks, terminal);
  study::on_every_rank(ranks, [&] {
    const auto work = [&] { print(done, settings.json, terminal); };
    if (ranks.rank == 0) file ? terminal.print_to(*file, work) : work();
  });
  return exit_status::done;
}

}  // namespace

command cluster_sum_command(const mpi::group& ranks) {
  const auto settings = std::make_shared<cluster_settings>();
  return {"sum", "Print the exact sum of an input of which each rank reads a share",
          "  mpirun -n 4 sumscope-mpi sum model.safetensors --select '*.bias'\n"
          "  mpirun -n 7 sumscope-mpi sum gen:normal,n=1e8 --compare",
          cluster_options(*settings),
          [settings, &ranks](console& terminal) { return sum(*settings, ranks, terminal); }};
}

}  // namespace sumscope::cli
