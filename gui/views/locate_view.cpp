#include <QBoxLayout>
#include <QCoreApplication>
#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QPushButton>
#include <QSplitter>

#include "base/error.hpp"
#include "state/command_line.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "views/views.hpp"
#include "widgets/prose.hpp"
#include "widgets/table_view.hpp"

namespace sumscope::gui {
namespace {

/// Any field of a report, which may hold anything.
QString textOf(const QJsonValue& value) { return displayed(value.toVariant().toString()); }

/// Two of PyTorch's names would mean nothing to the author of the line.
QString operationOf(const QJsonValue& call) {
  const QString name = textOf(call["op"]);
  return name == "lift_fresh" ? "a new tensor (lift_fresh)"
         : name == "set_"     ? "a received tensor (set_)"
                              : name;
}

QString placeOf(const QJsonValue& call) {
  const QString file = textOf(call["file"]).section('/', -1);
  return file.isEmpty() ? file : file + ':' + textOf(call["line"]);
}

QString tensorsOf(const QJsonValue& tensors) {
  QStringList all;
  for (const QJsonValue each : tensors.toArray()) {
    all << textOf(each["dtype"]) + '[' +
               displayed(each["shape"].toVariant().toStringList().join(',')) + ']';
  }
  return all.join(' ');
}

QByteArray comparedTraces(const QString& first, const QString& second, const Task& task) {
  QProcess locate;
  locate.start(QCoreApplication::applicationDirPath() + "/sumscope",
               {"locate", first, second, "--json"});
  if (!locate.waitForStarted()) throw error("the command sumscope is not beside this program");
  while (!locate.waitForFinished(50) && locate.state() != QProcess::NotRunning) task.check();
  if (locate.exitStatus() == QProcess::NormalExit && locate.exitCode() <= 1)
    return locate.readAllStandardOutput();
  throw error("the traces were not compared. " +
              locate.readAllStandardError().trimmed().toStdString());
}

QJsonObject reportIn(const QByteArray& json) {
  const QJsonObject found = QJsonDocument::fromJson(json).object();
  if (found["kind"] != "locate" || !found["culprits"].isArray())
    throw error("that is neither a trace nor a whole report from sumscope locate --json");
  if (found["schema"] != 1)
    throw error("that report has another schema than 1, which this sumscope reads");
  return found;
}

class LocateView : public View {
 public:
  explicit LocateView(Session& session)
      : View(session, "locate", "Locate", "Which operation makes two trainings part?"),
        m_culprits(new TableView("culprits")),
        m_operations(new TableView("operations")),
        m_details(new Prose("culprit")),
        m_study(new QPushButton("Study its sum")) {
    addPathField("Report or trace", "a", "from sumscope locate --json, or --record",
                 PathField::Files);
    addPathField("Second trace", "b", "if the first is one", PathField::Files);
    m_study->setObjectName("studyCulprit");
    m_study->setEnabled(false);
    addControl({}, m_study);
    auto* right = new QSplitter(Qt::Vertical);
    right->addWidget(m_details);
    right->addWidget(m_culprits);
    right->setSizes({400, 180});
    auto* split = new QSplitter;
    split->addWidget(m_operations);
    split->addWidget(right);
    split->setSizes({620, 660});
    body()->addWidget(split, 1);
    connect(m_culprits, &TableView::rowChosen, this, [this](int row) {
      m_shown = row;
      if (hasPicture()) draw();
    });
    connect(m_study, &QPushButton::clicked, this, [this] { studyTerms(); });
  }

  Sections sections() const override { return {}; }
  QString caption() const override {
    const QString first = displayed(QFileInfo(option("a")).fileName());
    return first.isEmpty()    ? "What sumscope locate found"
           : comparesTraces() ? first + "  against  " + displayed(QFileInfo(option("b")).fileName())
                              : first;
  }
  QString command() const override {
    return comparesTraces() ? commandLine({"locate", option("a"), option("b")}) : QString();
  }
  Table data() const override { return m_culprits->table(); }
  QString report() const override {
    return m_details->content() + toHtml(m_culprits->table(), theme());
  }

 protected:
  QString workKey() const override { return option("a") + '\n' + option("b"); }

  Work work() override {
    m_study->setEnabled(false);
    if (option("a").isEmpty()) {
      throw Prompt(
          "run sumscope locate --json -- python train.py > report.json and open that here, or drop "
          "two traces on this window");
    }
    if (kindOfFile(option("a")) == FileKind::Trace && !comparesTraces())
      throw Prompt("choose the second trace above");
    return [this, first = option("a"),
            second = comparesTraces() ? option("b") : QString()](Task& task) {
      const QJsonObject found =
          reportIn(second.isEmpty() ? readDocument(first) : comparedTraces(first, second, task));
      deliver(task, [this, found] {
        m_report = found;
        m_shown = 0;
      });
    };
  }

  void draw() override {
    Table table{{"operation", "counts as", "cause", "pass", "step", "line", "module"}};
    m_found.clear();
    for (const auto& [key, role] : {std::pair("culprits", "a culprit"),
                                    {"later", "a later difference"},
                                    {"harmless", "harmless"}}) {
      for (const QJsonValue each : m_report[key].toArray()) {
        m_found << each;
        table.rows << TableRow{{{operationOf(each)},
                                {role},
                                {textOf(each["cause"])},
                                {textOf(each["phase"])},
                                {textOf(each["step"]), each["step"].toDouble()},
                                {placeOf(each)},
                                {textOf(each["module"])}}};
      }
    }
    m_culprits->setTable(table);
    m_culprits->setVisible(!m_found.isEmpty());
    drawOperations();
    m_details->setContent(headingHtml(headline()) +
                          (m_found.isEmpty() ? QString() : detailsOf(m_found[m_shown])) +
                          coverage());
    m_study->setEnabled(m_found.value(m_shown)["error"]["file"].isString());
  }

 private:
  bool comparesTraces() const {
    return !option("b").isEmpty() && kindOfFile(option("a")) == FileKind::Trace;
  }

  QString headline() const {
    if (m_report["verdict"] == "agree") return "The runs agree.";
    if (m_report["verdict"] == "incomplete")
      return "No difference was found, but part of the work could not be seen.";
    const QJsonArray culprits = m_report["culprits"].toArray();
    return culprits.isEmpty() ? "The runs differ, and no operation was found to blame."
                              : "The first culprit is " + operationOf(culprits[0]) + '.';
  }

  static QString detailsOf(const QJsonValue& each) {
    QStringList lines{
        placeOf(each) + (each["module"].isString()
                             ? QString(", in the module '%1' (%2)")
                                   .arg(textOf(each["module"]), textOf(each["module_type"]))
                             : QString()),
        tensorsOf(each["inputs"]) + " → " + tensorsOf(each["outputs"]),
        (each["replayed"].toBool() ? "" : "Not established by replay. ") +
            textOf(each["explanation"]),
        textOf(each["error"]["text"])};
    for (const QJsonValue cure : each["cures"].toArray())
      lines << (cure["works"].toBool() ? "Worked in replay: " : "Failed in replay: ") +
                   textOf(cure["text"]);
    lines.removeAll(QString());
    return listHtml(operationOf(each) + ": " + textOf(each["cause"]), lines);
  }

  QString coverage() const {
    const QJsonValue covered = m_report["covered"];
    QStringList unseen;
    for (const QJsonValue each : m_report["unseen"].toArray())
      unseen << QStringList{textOf(each["what"]) + ':', operationOf(each), placeOf(each),
                            textOf(each["process"])}
                    .join(' ')
                    .simplified();
    return listHtml("Not seen", unseen) +
           paragraphHtml(
               QString("Compared: %1 forward operations, %2 backward and %3 of the optimiser, %4.")
                   .arg(textOf(covered["forward"]), textOf(covered["backward"]),
                        textOf(covered["optimizer"]),
                        covered["to_the_end"].toBool() ? "to the end of the script"
                                                       : "and none after that"));
  }

  void drawOperations() {
    Table table{{"operation", "inputs", "outputs", "step", "line", "module"}};
    int parting = -1;
    for (const QJsonValue each : m_report["operations"].toArray()) {
      const auto cellOf = [&](const char* key) {
        const bool differs = each[key] == false;
        const QString text = differs ? "differ" : each[key] == true ? "same" : "not compared";
        return Cell{.text = text, .isDigits = true, .endWrong = differs ? text.size() : 0};
      };
      if (parting < 0 && each["same_outputs"] == false)
        parting = static_cast<int>(table.rows.size());
      table.rows << TableRow{{{operationOf(each)},
                              cellOf("same_inputs"),
                              cellOf("same_outputs"),
                              {textOf(each["step"]), each["step"].toDouble()},
                              {placeOf(each)},
                              {textOf(each["module"])}}};
    }
    m_operations->setTable(table);
    m_operations->setVisible(!table.rows.isEmpty());
    if (parting < 0 || m_operations->currentItem() != nullptr) return;
    m_operations->setCurrentItem(m_operations->topLevelItem(parting));
    m_operations->scrollToItem(m_operations->currentItem(), QAbstractItemView::PositionAtCenter);
  }

  void studyTerms() {
    const QJsonValue error = m_found.value(m_shown)["error"];
    session().edit([&](Setup& next) {
      next.setOrigin(Setup::Origin::File);
      next.path = QFileInfo(option("a")).dir().absoluteFilePath(error["file"].toString());
      next.flags.clear();
      if (error["convert"].toBool()) next.setFlag("convert", error["dtype"].toString());
      next.view = "overview";
    });
  }

  TableView* m_culprits;
  TableView* m_operations;
  Prose* m_details;
  QPushButton* m_study;
  QJsonObject m_report;
  QList<QJsonValue> m_found;
  int m_shown = 0;
};

}  // namespace

View* makeLocateView(Session& session) { return new LocateView(session); }

}  // namespace sumscope::gui
