#include <QBoxLayout>
#include <cmath>

#include "base/error.hpp"
#include "base/number_text.hpp"
#include "base/text.hpp"
#include "plot/legend.hpp"
#include "plot/plot.hpp"
#include "strings.hpp"
#include "study/census.hpp"
#include "views/one_number.hpp"
#include "views/views.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

constexpr const char* signNames[] = {"positive", "negative"};

class DataView : public View {
 public:
  explicit DataView(Session& session)
      : View(session, "data", "Data", "What are these numbers, bit by bit?"),
        m_legend(addLegend()),
        m_spread(makePlot("spread")),
        m_bits(makePlot("numberBits")),
        m_facts(new Prose("census")),
        m_number(new Prose("numberFacts")),
        m_field(addField("One number", "number", "", 260)) {
    QList<Choice> types{{"", "the data's type"}};
    for (const dtype type : all_dtypes) types << Choice{qs(name_of(type)), qs(name_of(type))};
    addChoice("in", "type", types);
    auto* top = new QHBoxLayout;
    top->addWidget(m_spread, 5);
    top->addWidget(m_facts, 3);
    m_bits->setFixedHeight(4 * fontMetrics().height());
    m_number->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    body()->addLayout(top, 5);
    body()->addWidget(m_bits);
    body()->addWidget(m_number, 4);
    connect(m_spread, &Plot::clicked, this, [this](int id) {
      if (hasPicture()) setOption("number", qs(hex_text(m_samples.at(id))));
    });
    connect(m_bits, &Plot::clicked, this, [this](int bit) {
      if (hasPicture()) setOption("number", number().flipped(bit));
    });
  }

  Sections sections() const override { return Input | Arithmetic; }
  Scope scope() const override { return Scope::Selection; }
  QString command() const override { return {}; }
  QString report() const override { return m_facts->content() + m_number->content(); }

  Table data() const override {
    Table table{{"sign", "exponent", "count"}};
    for (const std::size_t side : {0, 1}) {
      for (const auto& [exponent, binade] : m_census->binades[side]) {
        table.rows << TableRow{{{signNames[side]},
                                numericCell(QString::number(exponent)),
                                numericCell(QString::number(binade.count))}};
      }
    }
    return table;
  }

 protected:
  Work work() override {
    return [this, x = numbers()](Task& task) {
      deliver(task, [this, found = std::make_shared<const study::census>(
                               study::take_census(x.data, task))] { m_census = found; });
    };
  }

  void draw() override {
    m_spread->setChart(spread());
    m_legend->setEntries({{signNames[0], {theme().diverging(1), Marker::Square}},
                          {signNames[1], {theme().diverging(-1), Marker::Square}}});
    m_facts->setContent(listHtml("These values", facts()));
    setSummary(source().outline.op.takes_two()
                   ? "These are the first operand's values, and not the products."
                   : "");
    m_field->setPlaceholderText("the largest; type one, or click a bar");
    try {
      m_bits->setChart(number().bits(theme()));
      m_number->setContent(number().html(theme()));
    } catch (const error& failure) {
      m_bits->setChart({});
      m_number->setContent(problemHtml(qs(failure.what()), theme()));
    }
  }

 private:
  OneNumber number() const {
    const QString text = option("number");
    return {text.isEmpty() ? qs(hex_text(m_census->largest)) : text,
            parse_dtype(option("type").toStdString()).value_or(source().data->info.type)};
  }

  /// Terms below 2 to this power are under half an ulp there.
  int reach(int top) const { return spacing_exponent(top, source().outline.accumulator) - 1; }

  Chart spread() {
    Chart chart;
    chart.title = "Sizes, against the reach of " + qs(name_of(source().outline.accumulator));
    chart.x = {.title = "size, as a power of two", .wholeNumbers = true};
    chart.y = {.title = "values", .wholeNumbers = true, .range = Span{}};
    m_samples.clear();
    QStringList tips;
    QMap<int, double> heights;
    for (const std::size_t side : {0, 1}) {
      for (const auto& [exponent, binade] : m_census->binades[side]) {
        const double below = heights[exponent];
        const double above = heights[exponent] += static_cast<double>(binade.count);
        chart.y.range->high = std::max(chart.y.range->high, 1.25 * above);
        chart.boxes << Box{{1.0 * exponent, exponent + 1.0},
                           {below, above},
                           theme().diverging(side == 0 ? 1 : -1),
                           false,
                           {},
                           static_cast<int>(m_samples.size())};
        m_samples << binade.first;
        tips << detailTip(
            QString("%1, from 2^%2 to 2^%3").arg(signNames[side]).arg(exponent).arg(exponent + 1),
            {{"values", QString::number(binade.count)},
             {"the first", qs(shortest_text(binade.first, source().data->info.type))}});
      }
    }
    chart.describe = [tips](int id) { return tips.value(id); };
    if (const std::optional<int> highest = m_census->top()) {
      chart.rules = {{*highest + 1.0, "the sum or the largest"},
                     {1.0 * reach(*highest), "half an ulp of that"}};
    } else {
      chart.message = "No value is finite and other than zero.";
    }
    return chart;
  }

  QStringList facts() const {
    const study::census& c = *m_census;
    QStringList lines;
    for (const std::size_t side : {0, 1}) {
      if (c.count(side) == 0) continue;
      lines << QString("%1 %2, with the sum %3.")
                   .arg(c.count(side))
                   .arg(signNames[side], qs(c.sums[side].text(9)));
    }
    if (lines.size() == 2) {
      lines << (c.total().sign() == 0
                    ? "They cancel to exactly 0."
                    : QString("They cancel to %1: a condition number of %2.")
                          .arg(qs(c.total().decimal(9)), qs(figure(exact_number{c.condition()}))));
    }
    if (const std::optional<int> highest = c.top()) {
      const std::uint64_t small = c.count(0, reach(*highest)) + c.count(1, reach(*highest));
      lines << QString(
                   "%1 below 2^%2, which is half an ulp of the sum or of the largest value, "
                   "whichever is greater. Added to that alone, such a term is as good as lost.")
                   .arg(small == 0 ? "None" : QString::number(small))
                   .arg(reach(*highest));
    }
    QStringList special;
    for (const auto& [count, name] : {std::pair(c.zeros[0], "+0"),
                                      {c.zeros[1], "−0"},
                                      {c.subnormals, "subnormal"},
                                      {c.infinities[0], "+inf"},
                                      {c.infinities[1], "−inf"},
                                      {c.nans, "NaN"}}) {
      if (count != 0) special << QString("%1 × %2").arg(count).arg(name);
    }
    return lines << (special.isEmpty() ? "No zeros, subnormals, infinities or NaNs."
                                       : "Special values: " + special.join(", ") + '.');
  }

  Legend* m_legend;
  Plot* m_spread;
  Plot* m_bits;
  Prose* m_facts;
  Prose* m_number;
  TextField* m_field;
  std::shared_ptr<const study::census> m_census;
  QList<double> m_samples;  // one from each bar
};

}  // namespace

View* makeDataView(Session& session) { return new DataView(session); }

}  // namespace sumscope::gui
