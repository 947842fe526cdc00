#include <QBoxLayout>
#include <QRegularExpression>
#include <QSplitter>
#include <cmath>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/legend.hpp"
#include "plot/plot.hpp"
#include "report/explain/explain.hpp"
#include "strings.hpp"
#include "study/library_results.hpp"
#include "views/views.hpp"
#include "widgets/path_field.hpp"
#include "widgets/prose.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui {
namespace {

using study::explanation;

QString verdictText(const explanation& e) {
  if (e.cause) return qs(report::cause_title(e));
  switch (e.found) {
    case study::explain_verdict::library: return qs(e.matches[0].library_label());
    case study::explain_verdict::order:
      return "no library; " + qs(e.matches[0].plans[0].how.text());
    case study::explain_verdict::rounding_size:
      return e.readings[0].may_overflow ? "nothing; an order may overflow"
                                        : "nothing; of rounding size";
    case study::explain_verdict::too_far: return "nothing; far beyond usual rounding";
    default: return "nothing; the types or the data must differ";
  }
}

QString printedText(const explanation& e) {
  QStringList all;
  for (const study::value_reading& reading : e.readings) all << displayed(qs(reading.printed));
  return all.join(" and ");
}

Table matchesTable(const explanation& e, qsizetype most) {
  Table table{{"order", "library", "conditions"}};
  for (const study::order_match& match : e.matches) {
    const QString name = qs(match.plans[0].how.text());
    table.rows << TableRow{{{.text = name, .strategy = name, .simulated = true},
                            {qs(match.library_label())},
                            {qs(report::settings_text(match))}}};
  }
  table.rows = table.rows.mid(0, most);
  return table;
}

class ExplainView : public View {
 public:
  explicit ExplainView(Session& session)
      : View(session, "explain", "Explain",
             "Which library or order printed the number that I saw?"),
        m_plot(makePlot("outcomes")),
        m_values(new TableView("explanations")),
        m_details(new Prose("explanation")) {
    TextField* values = addField("Printed values", "values", "", 2000);
    values->setPlaceholderText("as printed, with spaces between them");
    stretchControl(values, 4);
    addPathField("Second input", "second", "optional", PathField::Files);
    m_legend = addLegend();
    auto* split = new QSplitter;
    split->addWidget(m_values);
    split->addWidget(m_details);
    split->setSizes({410, 590});
    split->setChildrenCollapsible(false);
    body()->addWidget(m_plot, 1);
    body()->addWidget(split, 1);
    connect(m_values, &TableView::rowChosen, this, [this](int row) {
      if (!hasPicture() || !isAnswered()) return;
      m_shown = row;
      draw();
    });
  }

  Sections sections() const override { return Input | Arithmetic; }

  /// A value that has a name says itself which output it is.
  Scope scope() const override {
    return option("values").contains('=') ? Scope::Array : Scope::Excerpt;
  }

  QString command() const override {
    QStringList more;
    if (!option("second").isEmpty()) more << option("second");
    for (const QString& value : values()) more << "--value=" + value;
    return commandFor(searched(), "explain", more);
  }

  Table data() const override {
    Table table{{"printed", "verdict", "strategy", "library", "confirmed", "conditions", "cause"}};
    for (const explanation& e : m_report->explanations) {
      const QList<Cell> start{{printedText(e)}, {qs(name_of(e.found))}};
      const Cell cause{e.cause ? qs(name_of(*e.cause)) : QString()};
      if (e.matches.empty()) table.rows << TableRow{start + QList<Cell>(4) + QList{cause}};
      for (const study::order_match& match : e.matches) {
        const QString confirmed = match.library.empty() ? "" : match.doubt ? "false" : "true";
        table.rows << TableRow{start + QList<Cell>{{qs(match.plans[0].how.text())},
                                                   {qs(match.library)},
                                                   numericCell(confirmed),
                                                   {qs(report::settings_text(match))},
                                                   cause}};
      }
    }
    return table;
  }

  QString report() const override {
    if (!isAnswered()) return toHtml(m_values->table(), theme());
    QString html;
    for (const explanation& e : m_report->explanations) html += detailsOf(e);
    return html;
  }

 protected:
  QString workKey() const override { return command() + option("values"); }

  Work work() override {
    study::explain_question what{source().question(searched()), {}};
    const io::array& first = numbers();
    if (!isAsked() && (source().outline.axis || !option("second").isEmpty())) {
      throw Prompt(source().outline.axis
                       ? "type each value with the number of its slice, as 0=6.2064953"
                       : "type a value for each of the two inputs");
    }
    for (const QString& value : values()) what.values.push_back(value.toStdString());
    io::request second = study::request_for(setup().request(), what.asked);
    second.path = option("second").toStdString();
    const bool hasPreview = first.info.count >= minWorthAPreview && !setup().hasOutputs();
    return [this, what, first, second, hasPreview](Task& task) {
      std::vector<io::array> arrays{first};
      if (!second.path.empty()) arrays.push_back(loadFirst(second, task));
      const auto show = [&](study::explain_report report) {
        deliver(task,
                [this, done = std::make_shared<const study::explain_report>(std::move(report))] {
                  m_report = done;
                  m_shown = 0;
                });
      };
      if (hasPreview) show(study::library_results({first, what.asked}, task));
      show(study::explain(arrays, what, task));
    };
  }

  void draw() override {
    const bool hasOutcomes = m_report->data.inputs.at(0).op.per_slice();
    m_plot->setVisible(hasOutcomes);
    m_legend->setVisible(hasOutcomes);
    if (hasOutcomes) m_plot->setChart(chart());
    m_legend->setEntries({{"a real library's result", {theme().diverging(-1), Marker::Star}},
                          {"other orders' results", {theme().faint}, Qt::NoPen, true}});
    m_values->setTable(isAnswered() ? valuesTable() : librariesTable());
    if (isAnswered() && m_values->selectedItems().isEmpty())
      m_values->setCurrentItem(m_values->topLevelItem(m_shown));
    if (isAsked() && !isAnswered())
      return m_details->setContent(
          paragraphHtml("Searching. Meanwhile, the table shows what the libraries usually give."));
    const QStringList notes = listOf(m_report->data.notes);
    m_details->setContent(
        isAsked() ? detailsOf(m_report->explanations.at(m_shown)) + listHtml("Notes", notes)
                  : headingHtml("Type the number that you saw") +
                        paragraphHtml("Give it with the digits that were printed. The view then "
                                      "finds the libraries and orders "
                                      "that print it, and says how easily that could be chance.") +
                        paragraphHtml("Until then, the table shows what models of the libraries "
                                      "give for this input."));
  }

 private:
  /// The search simulates every order, whatever the side panel has chosen.
  Setup searched() const {
    Setup all = setup();
    all.strategies.clear();
    all.at = {};
    all.setFlag("backend", {});
    return all;
  }

  bool isAsked() const { return !option("values").trimmed().isEmpty(); }

  bool isAnswered() const { return isAsked() && !m_report->explanations.empty(); }

  /// With none typed, any value serves to learn what the libraries give.
  QStringList values() const {
    if (isAsked())
      return option("values").split(QRegularExpression(R"(\s*;\s*|,?\s+)"), Qt::SkipEmptyParts);
    const study::input_report& input = source().outline;
    return {input.truth
                ? qs(shortest_text(input.truth->round_to(input.accumulator), input.accumulator))
                : "0"};
  }

  QString detailsOf(const explanation& e) const {
    constexpr qsizetype maxShown = 8;
    const qsizetype hidden = std::ssize(e.matches) - maxShown;
    const report::explanation_words words = report::put_in_words(e, *m_report);
    return headingHtml(qs(words.headline)) + findingsHtml({}, words.findings) +
           (e.matches.empty() ? QString() : toHtml(matchesTable(e, maxShown), theme())) +
           paragraphHtml(hidden > 0 ? QString("The CSV export has the other %1.").arg(hidden)
                                    : QString());
  }

  Table valuesTable() const {
    Table table{{"printed", "best match"}};
    for (const explanation& e : m_report->explanations) {
      table.rows << TableRow{{{.text = printedText(e), .isDigits = true}, {verdictText(e)}},
                             plainTip(qs(report::put_in_words(e, *m_report).headline))};
    }
    return table;
  }

  Table librariesTable() const {
    QMap<QString, QStringList> results;
    for (const study::distinct_result& outcome : m_report->outcomes.at(0)) {
      for (const std::string& library : outcome.libraries) {
        results[qs(library)] << qs(shortest_text(outcome.value, outcome.type));
      }
    }
    Table table{{"simulated result", "library, under some conditions"}};
    for (const auto& [library, values] : results.asKeyValueRange()) {
      for (const QString& value : values)
        table.rows << TableRow{
            {{.text = value, .number = value.toDouble(), .isDigits = true}, {library}}};
    }
    return table;
  }

  Chart chart() const {
    const study::input_report& input = m_report->data.inputs.at(0);
    const dtype type = setup().question().chosen.round_to.value_or(input.accumulator);
    const exact_number truth = input.truth.value_or(exact_number());
    const bool inUlps = truth.finite && !truth.is_zero();
    const auto placeOf = [&](const deviation& error) {
      return error.ulps.value_or(error.absolute.round_to(dtype::f64));
    };
    Chart chart;
    chart.title = "What the simulated orders give for " + displayed(qs(input.info.name));
    chart.badge = "simulated";
    chart.x.title = inUlps ? "ulps from the true result" : "distance from the true result";
    chart.x.beyond = "not finite";
    chart.y = {.title = "orders", .logarithmic = true};
    Series others{{}, {theme().faint}, Qt::NoPen, 2.6};
    Series libraries{{}, {theme().diverging(-1), Marker::Star}, Qt::NoPen, 4.2};
    QStringList tips;
    double reach = 3;
    for (const study::distinct_result& outcome : m_report->outcomes.at(0)) {
      const double place = placeOf(deviation_of(outcome.value, truth, type));
      const bool isLibrary = !outcome.libraries.empty();
      if (isLibrary && std::isfinite(place)) reach = std::max(reach, std::abs(place));
      (isLibrary ? libraries : others).points << Point{place, static_cast<double>(outcome.orders),
                                                       static_cast<int>(tips.size()), !isLibrary};
      QList<std::pair<QString, QString>> lines{{"bits", qs(hex_text(outcome.value))},
                                               {"orders", QString::number(outcome.orders)}};
      for (const std::string& library : outcome.libraries)
        lines.emplace_back("a model of", qs(library));
      tips << detailTip(qs(shortest_text(outcome.value, outcome.type)), lines);
    }
    const explanation unanswered;
    for (const auto& reading :
         (isAnswered() ? m_report->explanations.at(m_shown) : unanswered).readings) {
      if (reading.input != 0) continue;
      chart.rules << Rule{placeOf(reading.error), displayed(qs(reading.printed))};
      if (std::isfinite(chart.rules.last().x))
        reach = std::max(reach, std::abs(chart.rules.last().x));
    }
    chart.rules << Rule{0, "true"};
    // A few narrow accumulators err so much that the rest would be one dot.
    const qsizetype far =
        inUlps ? others.points.removeIf([&](const Point& p) { return std::abs(p.x) > 3 * reach; })
               : 0;
    if (far != 0) chart.x.title += QString("; %1 further out").arg(qs(counted(far, "result")));
    chart.series = {others, libraries};
    chart.describe = [tips](int id) { return tips.value(id); };
    return chart;
  }

  Legend* m_legend = nullptr;
  Plot* m_plot;
  TableView* m_values;
  Prose* m_details;
  std::shared_ptr<const study::explain_report> m_report;
  int m_shown = 0;
};

}  // namespace

View* makeExplainView(Session& session) { return new ExplainView(session); }

}  // namespace sumscope::gui
