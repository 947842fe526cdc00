#include <QBoxLayout>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/analyze/analyze.hpp"
#include "state/command_line.hpp"
#include "strings.hpp"
#include "study/analyze.hpp"
#include "study/timing.hpp"
#include "views/views.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui {
namespace {

// More would stall the window.
constexpr qsizetype maxTensorsListed = 500;

struct Ranked {
  QString name;
  std::pair<bool, severity> urgency;
  TableRow row;
};

Ranked ranked(const study::input_report& input) {
  const QStringList texts = listOf(report::summary_row(input, 9));
  const auto [isNotFinite, error] = input.urgency();
  const std::optional<exact_number> condition =
      input.diagnosed ? input.diagnosed->condition_number : std::nullopt;
  const double ulps = isNotFinite || error.kind != severity::grade::ulps ? HUGE_VAL : error.size;
  const bool isSimulated =
      !isNotFinite && !texts[6].isEmpty() && input.worst()->what.where == backend::model;
  return {qs(input.info.name),
          input.urgency(),
          {{{texts[0]},
            {texts[1]},
            {texts[2], static_cast<double>(input.info.count)},
            {texts[3], input.truth ? input.truth->round_to(dtype::f64) : 0},
            {texts[4], condition ? condition->round_to(dtype::f64) : 0},
            {texts[5], ulps},
            {texts[6] + (isSimulated ? " (simulated)" : "")}},
           plainTip(texts[0])}};
}

class TensorsView : public View {
 public:
  explicit TensorsView(Session& session)
      : View(session, "tensors", "Tensors", "Which tensor or column is summed worst?"),
        m_table(new TableView("ranking")) {
    addField("Only names with", "filter", "", 260);
    body()->addWidget(m_table, 1);
    connect(m_table, &TableView::rowChosen, this, [this](int row) {
      this->session().edit([name = m_listed.value(row)](Setup& next) {
        next.setFlag("select", name);
        next.view = next.hasOutputs() ? "outputs" : "overview";
      });
    });
  }

  Sections sections() const override { return Input | Arithmetic | Strategies; }
  Scope scope() const override { return Scope::File; }
  QString command() const override { return commandLine(withOwnStrategies(), {}, "analyze", {}); }
  QString caption() const override {
    const QString name = setup().origin == Setup::Origin::Pasted
                             ? "pasted"
                             : displayed(setup().inputWord().section('/', -1));
    return name + (setup().hasOutputs() ? ": each by its worst output" : "") + ", worst first";
  }
  Table data() const override { return tableOf(matching()); }
  QString report() const override { return toHtml(m_table->table(), theme()); }

 protected:
  Work work() override {
    if (source().recording) numbers();
    // A look at one tensor and back again must not rank them all anew.
    const QString key = workKey() + QString::number(session().reloads());
    if (key == m_finished) return [this](Task& task) { deliver(task, [] {}); };
    m_finished.clear();
    m_all.clear();
    m_notes.clear();
    Setup chosen = withOwnStrategies();
    chosen.setFlag("select", {});
    return [this, chosen, key](Task& task) {
      const study::question asked = chosen.questionWithInputs();
      const io::request wanted = study::request_for(chosen.request(), asked);
      QList<Ranked> news;
      std::optional<study::stopwatch> sinceShown;
      const auto add = [&](const study::input_report& input) {
        news << ranked(input);
        if (sinceShown && sinceShown->seconds() < 0.3) return;
        deliver(task, [this, some = std::exchange(news, {})] { store(some); });
        sinceShown.emplace();
      };
      const QStringList notes =
          listOf(study::summarize_each(*openInput(chosen, wanted, task), wanted, asked, add, task));
      deliver(task, [this, news, notes, key] {
        store(news);
        m_notes = notes;
        m_finished = key;
      });
    };
  }

  void draw() override {
    const QList<const Ranked*> found = matching();
    const QList<const Ranked*> listed = found.mid(0, maxTensorsListed);
    m_listed.clear();
    for (const Ranked* each : listed) m_listed << each->name;
    m_table->setTable(tableOf(listed));
    QString text = m_finished.isEmpty() ? QString("Ranked %1 so far. ").arg(m_all.size())
                                        : QString("Ranked %1. ").arg(m_all.size());
    if (found.size() > listed.size())
      text += QString("These are the worst %1; the CSV export has all. ").arg(listed.size());
    text += "The error is the greatest of any strategy. Click a row to study it.";
    setSummary((QStringList{text} + m_notes.mid(0, 3)).join('\n'));
  }

 private:
  void store(const QList<Ranked>& some) {
    m_all += some;
    std::ranges::stable_sort(m_all, std::greater{}, &Ranked::urgency);
  }

  QList<const Ranked*> matching() const {
    const QString part = option("filter");
    QList<const Ranked*> found;
    for (const Ranked& each : m_all) {
      if (each.name.contains(part, Qt::CaseInsensitive)) found << &each;
    }
    return found;
  }

  static Table tableOf(const QList<const Ranked*>& rows) {
    Table table{{"name", "type", "shape", "true result", "condition", "error, ulps", "made by"}};
    for (const Ranked* each : rows) table.rows << each->row;
    return table;
  }

  TableView* m_table;
  QList<Ranked> m_all;
  QStringList m_notes;
  QStringList m_listed;
  QString m_finished;  // the key of the work that filled `m_all` to its end
};

}  // namespace

View* makeTensorsView(Session& session) { return new TensorsView(session); }

}  // namespace sumscope::gui
