#include "views/row_text.hpp"

#include <algorithm>
#include <cmath>

#include "base/number_text.hpp"
#include "report/captions.hpp"
#include "report/rows.hpp"
#include "strings.hpp"

namespace sumscope::gui {
namespace {

QString typeText(std::optional<dtype> type) { return type ? qs(name_of(*type)) : QString(); }
QString textOf(std::optional<double> number) { return number ? exactText(*number) : QString(); }

}  // namespace

QString backendText(const Row& row) {
  return isSimulated(row) ? "simulated" : row.where == backend::cuda ? "GPU" : "CPU";
}

QString badgeOf(backend where) {
  return where == backend::model  ? "simulated"
         : where == backend::cuda ? "run on a GPU"
                                  : "run on a CPU";
}

QString badgeOf(std::span<const Row> rows) {
  if (rows.empty()) return {};
  const backend first = rows[0].where;
  if (std::ranges::count(rows, first, &Row::where) == std::ssize(rows)) return badgeOf(first);
  return std::ranges::any_of(rows, isSimulated) ? "partly simulated" : "run on CPU and GPU";
}

QString errorText(const Row& row) {
  if (!row.error && !row.error_ulp) return "-";
  return qs(report::error_cell(exact_number::of(row.error.value_or(row.error_ulp.value_or(0))),
                               row.error_ulp, row.correctly_rounded));
}

QString spreadText(const Row& row) {
  if (!row.time || row.time->noise == 0) return {};
  return QString("±%1%%2")
      .arg(100 * row.time->noise / row.time->ns, 0, 'f', 1)
      .arg(row.time->disturbed ? ", disturbed" : "");
}

double gigabytesPerSecond(const Row& row) {
  return static_cast<double>(size_of(row.type)) / row.time->ns;
}

QString rowTip(const Row& row) {
  const QString time = row.time ? QString("%1 ns a value, %2 GB/s")
                                      .arg(row.time->ns, 0, 'g', 4)
                                      .arg(gigabytesPerSecond(row), 0, 'g', 4)
                                : QString();
  const QString where =
      isSimulated(row) ? "no: simulated, so not timed"
      : row.reused ? "once on the " + backendText(row) + ", since these conditions cannot reach it"
                   : "on the " + backendText(row);
  return detailTip(qs(row.kernel),
                   {{"conditions", qs(row.at.text()).replace(',', ' ')},
                    {"values", QString::number(row.count) + ' ' + typeText(row.type)},
                    {"adds in", row.accumulate == row.type ? QString() : typeText(row.accumulate)},
                    {"condition number", textOf(report::generated_condition_number(row))},
                    {"result", qs(row.value.value_or(""))},
                    {"bits", row.number ? qs(hex_text(*row.number)) : QString()},
                    {"true result", qs(row.truth)},
                    {"error", textOf(row.error)},
                    {"in ulps", textOf(row.error_ulp)},
                    {"bound", textOf(row.bound)},
                    {"time", time},
                    {"its spread", spreadText(row)},
                    {"same bits", qs(row.guarantee)},
                    {"ran", where}});
}

Table rowTable(std::span<const Row> rows) {
  Table table{{"input", "dtype", "count", "strategy", "accumulate", "round_to"}};
  for (const condition_info& c : all_conditions()) table.header << qs(c.name);
  table.header += QStringList{"backend", "value",     "hex",   "exact",
                              "error",   "error_ulp", "bound", "ns_per_element"};
  for (const Row& row : rows) {
    QList<Cell> cells{
        {qs(row.input)},  {typeText(row.type)},       numericCell(QString::number(row.count)),
        {qs(row.kernel)}, {typeText(row.accumulate)}, {typeText(row.round_to)}};
    for (const condition_info& c : all_conditions()) {
      cells << numericCell(row.at.has(c.id) ? QString::number(row.at[c.id]) : QString());
    }
    // A recorded file could hold anything in place of a number.
    bool isNumber = false;
    qs(row.truth).toDouble(&isNumber);
    cells += QList<Cell>{{qs(name_of(row.where))},
                         numericCell(qs(row.value.value_or(""))),
                         numericCell(row.number ? qs(hex_text(*row.number)) : QString()),
                         isNumber ? numericCell(qs(row.truth)) : Cell{qs(row.truth)},
                         exactCell(row.error),
                         exactCell(row.error_ulp),
                         exactCell(row.bound),
                         exactCell(row.time ? std::optional(row.time->ns) : std::nullopt)};
    table.rows << TableRow{cells};
  }
  return table;
}

QList<std::pair<QString, QList<int>>> bySeries(std::span<const Row> rows) {
  QList<std::pair<QString, QList<int>>> groups;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const QString name = qs(report::series_of(rows[i]));
    const auto known = std::ranges::find(groups, name, &std::pair<QString, QList<int>>::first);
    (known != groups.end() ? *known : groups.emplace_back(name, QList<int>())).second
        << static_cast<int>(i);
  }
  return groups;
}

void addToLegend(QList<LegendEntry>& entries, std::span<const Row> rows, const Theme& theme) {
  for (const auto& [name, members] : bySeries(rows)) {
    if (std::ranges::count(entries, name, &LegendEntry::label) != 0) continue;
    const bool simulated =
        std::ranges::all_of(members, [&](int i) { return isSimulated(rows[i]); });
    entries << LegendEntry{name, theme.strategy(name), simulated ? Qt::DashLine : Qt::SolidLine,
                           simulated, true};
  }
}

QString gpuTimeAdvice() {
  return "For GPU times, run sumscope-bench --benchmark_out=gpu.json, or sumscope sweep with -o "
         "gpu.json, on a machine that has one, and open that file here.";
}

}  // namespace sumscope::gui
