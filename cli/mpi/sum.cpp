#include "cluster/sum.hpp"

#include <fmt/format.h>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "cluster/together.hpp"
#include "cluster_command.hpp"
#include "command/shared_options.hpp"
#include "console.hpp"
#include "report/captions.hpp"
#include "report/values.hpp"

namespace sumscope::cli {
namespace {

using namespace commands;
using namespace report;

struct cluster_settings {
  io::request input;
  cluster::cluster_question asked;
  bool json = false;
  std::string output = "-";
};

std::vector<option> cluster_options(cluster_settings& settings) {
  choices& chosen = settings.asked.chosen;
  std::vector<option> all = {
      {"INPUT", "INPUT", "A file that every rank can open, or a generator such as gen:normal,n=1e9",
       [&](given v) { settings.input.path = v.text; }},
      {"compare", "", "Also sum with MPI's own floating-point all-reduce, and time both",
       [&](given) { settings.asked.compare = true; }},
      {"op", "OP", "What to compute: sum or mean. Default: sum",
       [&](given v) {
         const std::optional<operation> op = operation::parse(v.text);
         if (!op || op->is_statistic() || !op->per_slice()) v.refuse("sum or mean");
         chosen.op = *op;
       }},
      {"round-to", "T", "The result's type. Default: f32 for 16-bit data, else the data's",
       [&](given v) { chosen.round_to = read_type(v); }},
      json_option(settings.json),
      output_option("Written by rank 0, whole or not at all. Default: standard output",
                    settings.output),
  };
  add_group(all, "Reading", options_for(settings.input));
  return all;
}

document differences(const cluster::cluster_report& done) {
  table shown{{{"array"},
               {"count", right, 1},
               {"exact", right},
               {"MPI_Allreduce", right},
               {"its error (ulps)", right}}};
  std::size_t differing = 0;
  for (std::size_t i = 0; i < done.arrays.size(); ++i) {
    const study::input_report& input = done.exact.inputs[i];
    const study::result& exact = input.results[0];
    const auto& [value, error] = *done.arrays[i].floating_point;
    const dtype type = exact.what.types.round_to;
    differing += error.correctly_rounded ? 0 : 1;
    shown.add({printable(input.info.name), std::to_string(input.info.count), exact.text(0),
               shortest_text(value, type), error_cell(error)});
  }
  return document().add(shown).new_section().text(fmt::format(
      "On {}, MPI_Allreduce differs from the exact result in {} of {}. Its bits can change "
      "with the number of ranks; those of the exact result cannot.",
      counted(done.ranks, "rank"), differing, counted(shown.rows.size(), "array")));
}

table prices(const cluster::cluster_report::prices& price) {
  table shown{{{"slowest rank, without reading"},
               {"exact (us)", right},
               {"floating point (us)", right},
               {"ratio", right}}};
  const auto add = [&](const char* step, double exact, double other) {
    shown.add(
        {step, figure(exact * 1e6), figure(other * 1e6), other > 0 ? figure(exact / other) : ""});
  };
  const cluster::cluster_time& exact = price.exact;
  const cluster::cluster_time& other = price.floating_point;
  add("local sums", exact.local, other.local);
  add("all-reduce", exact.allreduce, other.allreduce);
  add("both", exact.local + exact.allreduce, other.local + other.allreduce);
  return shown;
}

void print(const cluster::cluster_report& done, bool json, console& terminal) {
  terminal.notes(done.exact.notes);
  if (json) {
    cluster::write_cluster_json(done, terminal.output());
  } else if (done.price) {
    terminal.show(differences(done).new_section().add(prices(*done.price)));
  } else {
    write_values(done.exact, terminal.output());
  }
}

exit_status sum(const cluster_settings& settings, const mpi::group& ranks, console& terminal) {
  // Standard output goes by way of mpirun, which ignores a full disk. Hence a file of our own.
  std::optional<output_file> file;
  cluster::on_every_rank(ranks, [&] {
    if (ranks.rank == 0 && settings.output != "-") file.emplace(settings.output);
  });
  terminal.expect_input(settings.input.path);
  const cluster::cluster_report done =
      cluster::sum_on_cluster(settings.input, settings.asked, ranks, terminal);
  cluster::on_every_rank(ranks, [&] {
    const auto work = [&] { print(done, settings.json, terminal); };
    if (ranks.rank == 0) file ? terminal.print_to(*file, work) : work();
  });
  return exit_status::done;
}

}  // namespace

command cluster_sum_command(const mpi::group& ranks, console& terminal) {
  const auto settings = std::make_shared<cluster_settings>();
  return {"sum", "Print the exact sum of an input of which each rank reads a share",
          "  mpirun -n 4 sumscope-mpi sum model.safetensors --select '*.bias'\n"
          "  mpirun -n 7 sumscope-mpi sum gen:normal,n=1e8 --compare",
          cluster_options(*settings), [settings, &ranks, &terminal](commands::terminal&) {
            return sum(*settings, ranks, terminal);
          }};
}

}  // namespace sumscope::cli
