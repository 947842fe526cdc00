#include <QBoxLayout>
#include <QSplitter>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plot/plot.hpp"
#include "report/compare/compare.hpp"
#include "state/command_line.hpp"
#include "state/examples.hpp"
#include "strings.hpp"
#include "views/views.hpp"
#include "widgets/prose.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui {
namespace {

using compare::diff_report;
using compare::tensor_diff;

QString gapTip(const QString& heading, const compare::gap& apart, const QString& remark) {
  return detailTip(
      heading, {{"differ", QString("%1 of %2").arg(apart.differing).arg(apart.count)},
                {"relative distance", apart.relative ? exactText(*apart.relative) : QString()},
                {"most ulps apart", apart.max_ulps ? QString::number(*apart.max_ulps) : QString()},
                {"", remark}});
}

QString tensorTip(const tensor_diff& t) {
  return gapTip(qs(report::tensor_label(t.name)), t.apart, qs(report::remark_on(t)));
}

class CompareView : public View {
 public:
  explicit CompareView(Session& session)
      : View(session, "compare", "Compare",
             "Did two runs agree, and if not, how far apart are they?"),
        m_gaps(makePlot("gaps")),
        m_ulps(makePlot("ulps")),
        m_tensors(new TableView("tensors")),
        m_verdict(new Prose("verdict")) {
    addPathField("First", "a", "a checkpoint, or a folder of them", PathField::FilesAndFolders);
    addPathField("Second", "b", "what to compare it with", PathField::FilesAndFolders);
    addField("Only", "select", "", 100)->setPlaceholderText("such as fc*");
    addField("Ignore", "ignore", "", 120)->setPlaceholderText("such as optim*");
    addField("Key", "key", "", 60)->setToolTip("The columns that pair the rows of two tables");
    addField("dtype", "dtype", "", 44)->setToolTip("The type of text, raw or untagged data");
    auto* plots = new QHBoxLayout;
    plots->addWidget(m_gaps, 3);
    plots->addWidget(m_ulps, 2);
    auto* split = new QSplitter;
    split->addWidget(m_verdict);
    split->addWidget(m_tensors);
    split->setSizes({380, 620});
    split->setChildrenCollapsible(false);
    body()->addWidget(split, 6);
    body()->addLayout(plots, 5);
    const auto choose = [this](int row) {
      m_chosen = row == m_chosen ? noItem : row;
      if (hasPicture()) draw();
    };
    connect(m_tensors, &TableView::rowChosen, this, choose);
    connect(m_gaps, &Plot::clicked, this, [this, choose](int id) {
      if (hasPicture() && !hasSteps()) choose(id);
    });
  }

  Sections sections() const override { return {}; }
  QString caption() const override {
    QStringList a = option("a").split('/', Qt::SkipEmptyParts);
    QStringList b = option("b").split('/', Qt::SkipEmptyParts);
    if (a.isEmpty() || b.isEmpty()) return "Two checkpoints, or two folders of them";
    while (a.size() > 1 && b.size() > 1 && a.first() == b.first()) {
      a.removeFirst();
      b.removeFirst();
    }
    return displayed(a.join('/')) + "  against  " + displayed(b.join('/'));
  }

  QString command() const override {
    QStringList words{"diff", option("a"), option("b")};
    words += flagWords(reading(), {});
    for (const char* key : {"select", "ignore", "key"}) {
      for (const QString& pattern : patterns(key)) words << QString("--") + key + '=' + pattern;
    }
    return commandLine(words);
  }

  Table data() const override {
    Table table{{"kind", "name", "status", "count", "differing", "max_ulps", "relative"}};
    const auto add = [&](const char* kind, const std::string& name, std::string_view status,
                         const compare::gap& apart) {
      table.rows << TableRow{
          {{kind},
           {qs(name)},
           {qs(status)},
           numericCell(QString::number(apart.count)),
           numericCell(QString::number(apart.differing)),
           numericCell(apart.max_ulps ? QString::number(*apart.max_ulps) : QString()),
           exactCell(apart.relative)}};
    };
    for (const compare::step_diff& step : m_report->steps)
      add("step", step.a, name_of(step.judged), step.apart);
    for (const tensor_diff& t : m_report->tensors)
      add("tensor", t.name, name_of(t.status), t.apart);
    return table;
  }

  QString report() const override {
    constexpr qsizetype maxRows = 60;
    const Table& all = m_tensors->table();
    return m_verdict->content() + toHtml({all.header, all.rows.mid(0, maxRows)}, theme()) +
           paragraphHtml(all.rows.size() > maxRows ? "The CSV export has the other tensors." : "");
  }

 protected:
  void updateDefaults() override {
    // The file in view is the likeliest first checkpoint, and the sample has a counterpart.
    const bool isFile = setup().origin == Setup::Origin::File;
    setDefault("a", isFile ? setup().path : QString());
    setDefault("b", option("a") == sampleSetup().path ? samplePath("tensorflow/A_glibc217.npy")
                                                      : QString());
  }

  Work work() override {
    if (option("a").isEmpty() || option("b").isEmpty()) {
      throw Prompt("choose two checkpoints or two folders above, or drop both on this window");
    }
    compare::selection wanted;
    for (const QString& text : patterns("select")) wanted.select.push_back(text.toStdString());
    for (const QString& text : patterns("ignore")) wanted.ignore.push_back(text.toStdString());
    for (const QString& text : patterns("key")) wanted.keys.push_back(text.toStdString());
    compare::checkpoint_source a{reading().request()};
    compare::checkpoint_source b = a;
    a.file.path = option("a").toStdString();
    b.file.path = option("b").toStdString();
    return [this, wanted, a, b](Task& task) {
      const auto done = std::make_shared<const diff_report>(compare::diff(a, b, wanted, task));
      deliver(task, [this, done] {
        m_report = done;
        m_order = done->worst_first();
        m_chosen = noItem;
      });
    };
  }

  void draw() override {
    const diff_report& done = *m_report;
    QStringList values;
    for (const compare::value_diff& v : done.values) {
      values << displayed(qs(v.name) + ": " + qs(v.a.value_or("absent")) + ", and " +
                          qs(v.b.value_or("absent")));
    }
    const report::verdict_words words = report::put_in_words(done);
    m_verdict->setContent("<h3>" + qs(name_of(done.judged)) + "</h3>" +
                          paragraphHtml(qs(words.headline)) + listHtml({}, listOf(words.evidence)) +
                          listHtml("Try next", listOf(words.try_next)) +
                          listHtml("Other values that differ", values.mid(0, 20)) +
                          listHtml("Notes", listOf(done.notes)));
    Table table{{"tensor", "differ", "max ulps", "relative", "first difference"}};
    for (const tensor_diff* t : m_order) {
      table.rows << TableRow{{{qs(report::tensor_label(t->name))},
                              {qs(report::share_text(t->apart)), t->apart.share()},
                              {qs(report::max_ulps_text(t->apart)),
                               static_cast<double>(t->apart.max_ulps.value_or(0))},
                              {qs(report::relative_text(t->apart)), t->apart.relative.value_or(0)},
                              {qs(report::remark_on(*t))}},
                             tensorTip(*t)};
    }
    m_tensors->setTable(table);
    m_tensors->setVisible(!m_order.empty());
    m_gaps->setChart(hasSteps() ? stepChart() : tensorChart());
    m_ulps->setChart(ulpChart());
  }

 private:
  QStringList patterns(const QString& key) const {
    return option(key).split(' ', Qt::SkipEmptyParts);
  }

  /// The view has reading flags of its own, since the side panel's are for another file.
  Setup reading() const {
    Setup own;
    for (const QString& name : readingFlags()) {
      if (name != "select") own.setFlag(name, option(name));
    }
    return own;
  }

  bool hasSteps() const { return m_report->steps.size() > 1; }

  Chart stepChart() const {
    Chart chart;
    chart.title = "How the gap grew";
    chart.x = {.title = "checkpoint, in natural order", .wholeNumbers = true};
    chart.y = {.title = "relative distance", .logarithmic = true};
    Series line{{}, {theme().diverging(1)}};
    for (int i = 0; i < std::ssize(m_report->steps); ++i) {
      const compare::gap& apart = m_report->steps[i].apart;
      if (apart.relative || apart.differing == 0)
        line.points << Point{i + 1.0, apart.relative.value_or(0), i};
    }
    chart.series = {line};
    if (const auto first = m_report->first_step) {
      chart.rules << Rule{static_cast<double>(*first) + 1,
                          "first differs: " + displayed(qs(m_report->steps[*first].a))};
    }
    chart.describe = [done = m_report](int id) {
      const compare::step_diff& step = done->steps[id];
      return gapTip(displayed(qs(step.a)), step.apart, qs(name_of(step.judged)));
    };
    return chart;
  }

  Chart tensorChart() const {
    Chart chart;
    chart.title = "Each tensor that differs";
    chart.x = {.title = "relative distance", .logarithmic = true};
    chart.y = {.title = "% of elements that differ", .range = Span{-5, 108}};
    Series points{{}, {theme().diverging(1)}, Qt::NoPen, 4};
    for (int i = 0; i < std::ssize(m_order); ++i) {
      const compare::gap& apart = m_order[i]->apart;
      if (apart.relative) points.points << Point{*apart.relative, 100 * apart.share(), i};
    }
    if (points.points.isEmpty()) {
      chart.message = m_order.empty() ? "No tensor differs." : "No pair of tensors has a distance.";
      return chart;
    }
    chart.series = {points};
    chart.rules << Rule{1.4, "unrelated"};
    chart.selected = m_chosen;
    chart.describe = [done = m_report, order = m_order](int id) { return tensorTip(*order[id]); };
    return chart;
  }

  Chart ulpChart() const {
    const compare::gap& apart = m_chosen == noItem ? m_report->apart : m_order[m_chosen]->apart;
    Chart chart;
    chart.title =
        "Differences in " +
        (m_chosen == noItem ? "all tensors" : qs(report::tensor_label(m_order[m_chosen]->name)));
    chart.x.title = "ulps apart";
    chart.y = {.title = "elements", .wholeNumbers = true, .range = Span{}};
    QStringList tips;
    for (int k = 0; k < std::ssize(apart.ulp_histogram); ++k) {
      const auto count = static_cast<double>(apart.ulp_histogram[k]);
      const std::uint64_t least = k == 0 ? 0 : std::uint64_t{1} << (k - 1);
      chart.x.ticks << Tick{static_cast<double>(k), k <= 1    ? QString::number(least)
                                                    : k <= 10 ? QString("%1+").arg(least)
                                                              : QString("2^%1").arg(k - 1)};
      const QString range = k == 0   ? "+0 against −0"
                            : k == 1 ? "1 ulp"
                                     : QString("%1 to %2 ulps").arg(least).arg(least + (least - 1));
      tips << detailTip(range, {{"elements", QString::number(apart.ulp_histogram[k])}});
      if (count == 0) continue;
      chart.boxes << Box{{k - 0.42, k + 0.42}, {0, count}, theme().diverging(1), false, {}, k};
      chart.y.range->high = std::max(chart.y.range->high, 1.1 * count);
    }
    if (chart.boxes.isEmpty()) chart.message = "No finite values differ.";
    chart.describe = [tips](int id) { return tips.value(id); };
    return chart;
  }

  Plot* m_gaps;
  Plot* m_ulps;
  TableView* m_tensors;
  Prose* m_verdict;
  std::shared_ptr<const diff_report> m_report;
  std::vector<const tensor_diff*> m_order;
  int m_chosen = noItem;
};

}  // namespace

View* makeCompareView(Session& session) { return new CompareView(session); }

}  // namespace sumscope::gui
