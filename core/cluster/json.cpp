#include "report/json/results.hpp"

#include "base/number_text.hpp"
#include "cluster/sum.hpp"
#include "report/json/parts.hpp"

namespace sumscope::cluster {
namespace {

using namespace report;

json time_json(const cluster_time& time) {
  return {{"local_seconds", time.local}, {"allreduce_seconds", time.allreduce}};
}

json array_json(const cluster_array& array, dtype type) {
  json out = {{"read_by", or_null(array.sole_reader)}};
  if (const auto& found = array.floating_point) {
    out["mpi_allreduce"] = {{"value", shortest_text(found->value, type)},
                            {"hex", hex_text(found->value)},
                            {"error", found->error.absolute.text(error_digits)},
                            {"error_ulp", or_null(found->error.ulps)},
                            {"correctly_rounded", found->error.correctly_rounded}};
  }
  return out;
}

}  // namespace

void write_cluster_json(const cluster_report& done, const byte_sink& sink) {
  json whole = {{"ranks", done.ranks}};
  if (done.price) {
    whole["price"] = {{"exact", time_json(done.price->exact)},
                      {"mpi_allreduce", time_json(done.price->floating_point)}};
  }
  const auto of_input = [&](std::size_t i) {
    return array_json(done.arrays[i], done.exact.inputs[i].results[0].what.types.round_to).dump();
  };
  write_json(done.exact, sink, {whole.dump(), of_input});
}

}  // namespace sumscope::cluster
