#include <QClipboard>
#include <QDialog>
#include <QFileDialog>
#include <QFormLayout>
#include <QPlainTextEdit>
#include <QSpinBox>
#include <QTabBar>
#include <QTimer>

#include "driver.hpp"
#include "state/examples.hpp"
#include "state/setup_file.hpp"
#include "suites.hpp"
#include "views/bits_pane.hpp"

namespace sumscope::gui::test {
namespace {

const BitsPane::Addition& addition(const App& app) {
  return app.find<BitsPane>("bits")->addition();
}

QList<double> operands(const App& app) {
  const study::rounding done = addition(app).done.value_or(study::rounding());
  return {done.left, done.right.value_or(0), done.result};
}

void traceOwnNumbers(App& app, const QString& numbers) {
  app.clickTab("Start");
  auto* box = app.find<QPlainTextEdit>("ownNumbers");
  QTest::keySequence(box, QKeySequence::SelectAll);
  QTest::keyClicks(box, numbers);
  app.click("own trace");
}

QByteArray safetensorsOf(const QList<std::pair<QByteArray, QList<float>>>& matrices) {
  QByteArrayList entries;
  QByteArray data;
  for (const auto& [name, numbers] : matrices) {
    const QByteArray first = QByteArray::number(data.size());
    data.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * 4);
    entries << '"' + name + R"(":{"dtype":"F32","shape":[2,3],"data_offsets":[)" + first + ',' +
                   QByteArray::number(data.size()) + "]}";
  }
  const QByteArray header = '{' + entries.join(',') + '}';
  const qint64 size = header.size();
  return QByteArray(reinterpret_cast<const char*>(&size), 8) + header + data;
}

}  // namespace

void JourneysTest::typedNumbersToTheLostBit() {
  App app;
  traceOwnNumbers(app, "1e16 1 -1e16");
  QCOMPARE(operands(app), (QList<double>{1e16, 1, 1e16}));
  QVERIFY(addition(app).sentences.contains("halfway between 1e+16 and 1.0000000000000002e+16"));

  app.choose("left", "kahan:lanes=1");
  QCOMPARE(operands(app), (QList<double>{-1e16, 1, -1e16}));
  auto* tabs = app.find<QTabBar>("roundings");
  QCOMPARE(tabs->count(), 4);
  QCOMPARE(tabs->tabText(tabs->currentIndex()), "y = term + correction: off by -1");
  QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(1).center());
  QCOMPARE(operands(app), (QList<double>{1e16, -1e16, 0}));

  traceOwnNumbers(app, "0.1 0.2");
  QVERIFY(
      addition(app).sentences.contains("the nearest f64 to 0.1, is ≈0.100000000000000005551115"));
}

void JourneysTest::checkpointToItsWorstAddition() {
  App app;
  app.drop({app.write("model.safetensors",
                      safetensorsOf({{"a.tame", {1, 2, 3, 4, 5, 6}},
                                     {"b.wild.with.a.long.name", {1, 2, 3, 3, 1e8, -1e8}},
                                     {"c.mild", {16777216, 1, 1, 1, 1, 0}}}))});
  QCOMPARE(app.column("name"), (QStringList{"b.wild.with.a.long.name", "c.mild", "a.tame"}));
  app.type("filter", "ILD");
  QCOMPARE(app.column("true result"), (QStringList{"9", "16777220"}));
  app.clickRow("ranking", 0);
  for (const QFormLayout* form : app.window.findChildren<QFormLayout*>())
    QVERIFY(!form->hasHeightForWidth());
  app.choose("axis", "1");
  app.clickTab("Outputs");
  QCOMPARE(app.column("output"), (QStringList{"[1, :]", "[0, :]"}));
  app.clickItem("places", 0);
  app.click("traceOutput");
  QVERIFY(app.text("caption").startsWith("b.wild.with.a.long.name[1, :]"));
  QCOMPARE(operands(app), (QList<double>{3, 1e8, 1e8}));

  app.click("allOutputs");
  app.clickRow("worstOutputs", 1);
  app.clickTab("Overview");
  QCOMPARE(app.text("truth"), "6");
  app.press("Ctrl+Shift+C");
  QVERIFY(app.text("problem").contains("no command"));
}

void JourneysTest::raceToItsCureAndCode() {
  App app;
  app.clickTab("Start");
  QVERIFY(!app.find<QWidget>("sidePanel")->isVisible());
  app.clickRow("exampleList", 0);
  QVERIFY(app.chart("histogram0").boxes.size() > 10);
  const auto placeOfTruth = [&](const char* name) {
    const Plot* plot = app.find<Plot>(name);
    return plot->rectOf(0).center().x() / plot->width();
  };
  // On one scale, the few ulps between the two cures are next to nothing.
  QVERIFY(std::abs(placeOfTruth("histogram2") - placeOfTruth("histogram3")) < 0.1);

  app.clickTab("What cures it?");
  app.click("shuffle");
  app.click("shuffle");
  app.choose("target", "a GPU");
  const QStringList names = app.column("strategy");
  QCOMPARE(app.column("qualifies").value(names.indexOf("gpu-two-pass")), "false");
  app.click("copyCode");
  QVERIFY(QApplication::clipboard()->text().contains("sumscope/gpu.hpp"));
}

void JourneysTest::anyAdditionOfALongSum() {
  App app;
  app.chooseExample("stall");
  app.clickRow("results", 0);
  app.click("traceRow");
  app.click("firstLost");
  QCOMPARE(operands(app), (QList<double>{16777216, 1, 16777216}));
  QCOMPARE(app.text("step"), "16777216");
  app.click("previousStep");
  QCOMPARE(operands(app), (QList<double>{16777215, 1, 16777216}));
  app.type("step", "5000");
  app.click("nextStep");
  QCOMPARE(operands(app), (QList<double>{5001, 1, 5002}));
  // Each point of the running error stands for 20,000 terms.
  app.clickItem("running", 2 * 900);
  QVERIFY(std::abs(app.text("step").toDouble() - 18e6) < 1e5);
}

void JourneysTest::outputOfAnyOperationIsStudiedAlone() {
  App app;
  app.drop({app.write("sales.csv", "region,v\nn,1e16\ns,5\nn,1\nn,1\ns,2\n")});
  app.clickTab("Outputs");
  app.type("by", "region");
  QCOMPARE(app.column("error"), (QStringList{"-2", "0"}));
  const auto truthOf = [&](int row) {
    app.clickRow("worstOutputs", row);
    app.clickTab("Overview");
    const QString truth = app.text("truth");
    app.click("allOutputs");
    return truth;
  };
  QCOMPARE(truthOf(1), "7");
  app.type("by", "");
  app.type("window", "3");
  QCOMPARE(truthOf(static_cast<int>(app.column("output").indexOf("[2:5]"))), "4");
  app.type("window", "");
  app.choose("op", "prefix");
  QCOMPARE(truthOf(static_cast<int>(app.column("output").indexOf("[:2]"))), "10000000000000005");

  app.choose("op", "matrix");
  app.drop({app.write("a.npy", npyOf({1, 2, 3, 1, 1e8, -1e8}, "2, 3"))});
  app.type("with", app.write("b.npy", npyOf({1, 0, 0, 1, 1, 1}, "2, 3")));
  QVERIFY2(app.text("message").contains("transposed"), qPrintable(app.text("message")));
  app.click("with-transposed");
  QCOMPARE(app.chart("places").boxes.size(), 4);
  QCOMPARE(app.column("output")[0], "[1, 1]");
  for (const View* view : app.window.views()) {
    if (!view->usesInput()) continue;
    app.clickTab(view->title());
    QVERIFY2(view->hasPicture(), qPrintable(view->title() + view->problem()));
  }
  app.clickTab("Trace");
  QVERIFY(addition(app).title.startsWith("fused"));
  QCOMPARE(operands(app), (QList<double>{1, 1e8, 1e8}));
  app.clickTab("Advise");
  QVERIFY(app.find<QPlainTextEdit>("code")->toPlainText().contains("_matmul"));
  app.clickTab("Explain");
  app.type("values", "0,0=1 0,1=5");
  QCOMPARE(app.column("printed").value(0), "1 and 5");
  app.choose("op", "prefix");
  app.type("values", "2=6");
  QCOMPARE(app.column("printed").value(0), "6");
}

void JourneysTest::oneNumberAndItsBits() {
  App app;
  app.paste("3\n-1\n1e-20\n0\nnan");
  app.clickTab("Data");
  QCOMPARE(app.column("exponent"), (QStringList{"-67", "1", "0"}));
  QVERIFY(app.text("census").contains("1 below 2^-52") && app.text("census").contains("1 × NaN"));
  app.type("number", "0.1");
  app.choose("type", "f32");
  QVERIFY(app.text("numberFacts").contains("exactly 0.100000001490116119384765625."));
  QVERIFY(app.text("numberFacts").contains("0.099999994 and 0.10000001"));
  QVERIFY(app.text("numberFacts").contains("0.0999755859375"));
  app.clickItem("numberBits", 31);
  app.clickItem("numberBits", 23);
  QVERIFY(app.text("numberFacts").contains("exactly -0.0500000007450580596923828125."));
  app.type("number", "1e999999999");
  QVERIFY(app.text("numberFacts").contains("is not a number"));
}

void JourneysTest::reportToItsCulpritsSum() {
  App app;
  app.write("terms.npy", npyOf({16777216, 1, 1}, "3,"));
  app.drop({app.write("report.json", R"({"schema": 1, "kind": "locate", "verdict": "differ",
      "culprits": [{"op": "sum", "cause": "threads", "file": "/x/<b>.py", "line": 7, "error": {"file": "terms.npy"}}],
      "operations": [{"op": "mul", "same_inputs": true, "same_outputs": true},
                     {"op": "sum", "same_inputs": true, "same_outputs": false}]})")});
  QVERIFY(app.text("culprit").contains("<b>.py:7"));
  QCOMPARE(app.find<TableView>("operations")->currentItem()->text(0), "sum");
  app.click("studyCulprit");
  QCOMPARE(app.text("truth"), "16777218");
  app.drop({app.write("later.json", R"({"schema": 2, "kind": "locate", "culprits": []})")});
  QVERIFY(app.text("message").contains("another schema"));
}

void JourneysTest::plotAsAFigure() {
  App app;
  app.clickTab("Variance");
  app.clickItem("histogram1", 2);
  app.press("Ctrl+M");
  QVERIFY(app.chart("large").title.startsWith("gpu-block-atomic"));
  QVERIFY(app.find<Plot>("large")->width() > 900 && !app.find<Plot>("histogram0")->isVisible());
  for (const QString suffix : {"png", "svg", "pdf"}) {
    QTimer chooser;
    connect(&chooser, &QTimer::timeout, [&] {
      auto* dialog = app.window.findChild<QDialog*>("figure");
      if (dialog == nullptr) return;
      chooser.stop();
      dialog->findChild<QSpinBox*>("width")->setValue(127);
      QTest::keyClicks(dialog->findChild<QComboBox*>("format"), suffix);
      QTest::keyClick(dialog, Qt::Key_Return);
    });
    chooser.start(5);
    app.pressAndName("Ctrl+E", app.folder.filePath("figure"));
  }
  QCOMPARE(QImage(app.folder.filePath("figure.png")).width(), 1500);
  const QByteArray svg = contentsOf(app.folder.filePath("figure.svg"));
  QVERIFY(svg.contains("width=\"127mm\"") && svg.contains("gpu-block-atomic") &&
          !svg.contains("Click"));
  QVERIFY(contentsOf(app.folder.filePath("figure.pdf")).contains("/MediaBox [0 0 360"));
  app.click("restoreView");
  QVERIFY(app.find<Plot>("histogram0")->isVisible());
}

void JourneysTest::errorKeepsTheSetup() {
  App app;
  app.choose("axis", "1");
  const Setup before = app.window.session().setup();
  app.drop({app.write("cut.npy", npyOf({1, 2}, "3,"))});
  QVERIFY(app.find<QLabel>("failure")->isVisible());
  app.click("goBack");
  QVERIFY(app.window.session().setup() == before);

  QDir().mkpath(QFileInfo(lastSetupPath()).path());
  saveSetup(before, lastSetupPath());
  app.chooseExample("infinity");
  app.clickTab("Start");
  app.click("restore");
  QVERIFY(app.window.session().setup() == before);
}

}  // namespace sumscope::gui::test
