#include <QClipboard>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QPlainTextEdit>
#include <bit>
#include <cstring>

#include "driver.hpp"
#include "state/examples.hpp"
#include "suites.hpp"
#include "views/bits_pane.hpp"

namespace sumscope::gui::test {
namespace {

// The sample, straight from its file's last bytes.
QList<float> sampleValues() {
  QList<float> numbers(10'000);
  std::memcpy(numbers.data(), contentsOf(sampleSetup().path).right(40'000).constData(), 40'000);
  return numbers;
}

QString wrongDigits(const Cell& cell) {
  return cell.text.mid(cell.firstWrong, cell.endWrong - cell.firstWrong);
}

QString lineOf(const QString& tip, const QString& label) {
  for (const QString& line : tip.split('\n')) {
    if (line.startsWith(label + ' ')) return line.mid(label.size() + 1);
  }
  return "there is no line " + label + " in " + tip;
}

QStringList namesOf(const QList<Series>& series) {
  QStringList names;
  for (const Series& each : series) names << each.name;
  return names;
}

}  // namespace

void ViewsTest::opensOnTheSample() {
  const App app;
  float loop = 0;
  for (const float x : sampleValues()) loop += x;
  QCOMPARE(std::bit_cast<quint32>(app.cell("naive").text.toFloat()), std::bit_cast<quint32>(loop));
  QCOMPARE(app.text("truth"), "6.2064931022177916");
  QCOMPARE(wrongDigits(app.cell("naive")), "16");
  QCOMPARE(app.cell("exact").text, "6.206493");
  QCOMPARE(wrongDigits(app.cell("exact")), "");
  QCOMPARE(app.cell("gpu-atomic", "ran on").text, "simulated");
  QCOMPARE(app.cell("gpu-atomic", "ns a value").text, "-");
  QVERIFY(app.cell("fixed", "ns a value").text.toDouble() > 0);
  QVERIFY(app.text("diagnosis").contains("condition number is 1287"));
  QCOMPARE(app.find<TableView>("results")->topLevelItem(0)->text(0), "naive");
}

void ViewsTest::followsTypedNumbersAndTypes() {
  App app;
  app.clickTab("Paste");
  QVERIFY(app.text("message").contains("no numbers yet"));
  auto* editor = app.find<QPlainTextEdit>("pasted");
  for (const char* number : {"16777216", "1", "1", "1", "1"}) {
    QTest::keyClicks(editor, number);
    QTest::keyClick(editor, Qt::Key_Return);
  }
  QTRY_COMPARE(app.window.session().setup().pasted.count('\n'), 5);
  app.settle();
  QCOMPARE(app.cell("naive").text, "16777220");
  app.choose("storage", "f32");
  QCOMPARE(app.cell("naive").text, "16777216");
  QCOMPARE(app.cell("exact").text, "16777220");
  app.choose("accumulate", "f64");
  QCOMPARE(app.cell("naive").text, "16777220");
  app.choose("round-to", "bf16");
  QCOMPARE(app.cell("exact").text, "16777216");
  app.choose("op", "mean");
  QCOMPARE(app.text("truth"), "3355444");
  app.choose("op", "dot");
  app.type("with", "gen:constant,value=-2");
  QCOMPARE(app.text("truth"), "-33554440");
  app.clickTab("Error");
  QVERIFY2(app.window.currentView().hasPicture(), qPrintable(app.text("message")));
  app.clickTab("Overview");

  app.type("otherStrategy", "kahan:lanes=3");
  QVERIFY(app.text("strategyProblem").contains("power of two"));
  app.type("otherStrategy", "kahan:lanes=2");
  QCOMPARE(app.cell("kahan:lanes=2").text, "-33554432");
}

void ViewsTest::showsTheNumbersOfItsCommandLine_data() {
  QTest::addColumn<QString>("tab");
  for (const char* tab : {"Overview", "Error", "Alignment", "Launch", "Variance"})
    QTest::newRow(tab) << tab;
}

void ViewsTest::showsTheNumbersOfItsCommandLine() {
  QFETCH(const QString, tab);
  App app;
  if (tab == "Error") {
    app.clickTab("Generator");
  } else {
    // The name is for the shell to trip over.
    app.drop({app.write("it's $(true) -x.npy", contentsOf(sampleSetup().path))});
  }
  app.type("offset", "3");
  app.clickTab(tab);
  app.press("Ctrl+Shift+C");
  QStringList printed;
  for (const QString& command : QApplication::clipboard()->text().split('\n')) {
    for (const auto& input :
         QJsonDocument::fromJson(shell(command + " --json"))["inputs"].toArray()) {
      for (const auto& result : input.toObject()["results"].toArray())
        printed << result.toObject()["hex"].toString();
    }
  }
  QStringList shown = app.column("hex");
  QVERIFY(shown.size() >= 8);
  shown.sort();
  printed.sort();
  QCOMPARE(shown, printed);
}

void ViewsTest::cellSelectsItsConditionsEverywhere() {
  App app;
  app.clickTab("Alignment");
  // The cells go by offset, and then by the six widths. With scalar code, `simd` is four chains.
  float chains[4] = {};
  const QList<float> x = sampleValues();
  for (int i = 0; i < x.size(); ++i) chains[i % 4] += x[i];
  const float scalar = (chains[0] + chains[2]) + (chains[1] + chains[3]);
  QCOMPARE(std::bit_cast<quint32>(lineOf(app.hover("map", 0), "result").toFloat()),
           std::bit_cast<quint32>(scalar));

  const int cell = 3 * 6 + 5;
  const QString tip = app.hover("map", cell);
  QCOMPARE(lineOf(tip, "conditions"), "simd=2048 offset=3");
  QVERIFY(lineOf(tip, "ran").contains("simulated"));
  QVERIFY(app.chart("map").boxes[cell].hatched && !app.chart("map").boxes[0].hatched);
  app.clickItem("map", cell);
  QCOMPARE(app.chart("map").selected, cell);
  QCOMPARE(app.text("offset"), "3");
  QCOMPARE(app.text("simd"), "2048");

  auto* map = app.find<Plot>("map");
  QTest::keyClick(map, Qt::Key_Right);
  QTest::keyClick(map, Qt::Key_Return);
  QCOMPARE(app.text("offset"), "4");
  const QString value = lineOf(app.hover("map", cell + 6), "result");
  app.press("Ctrl+1");
  QCOMPARE(app.cell("simd:unroll=4").text, value);
  QCOMPARE(app.cell("simd:unroll=4", "same bits").text, "at simd=2048 offset=4");
}

void ViewsTest::fixedIsOneFlatColour() {
  App app;
  app.clickTab("Launch");
  app.choose("colour", "distinct");
  const auto colours = [&](const QString& plot) {
    QSet<QRgb> found;
    for (const Box& box : app.chart(plot).boxes) found << box.fill.rgb();
    return found.size();
  };
  QCOMPARE(app.chart("fixedMap").boxes.size(), 60);
  QCOMPARE(colours("fixedMap"), 1);
  const QStringList bits = app.column("hex").mid(0, 60);
  QCOMPARE(colours("map"), QSet<QString>(bits.begin(), bits.end()).size());
  QVERIFY(colours("map") > 5);
  if (app.chart("map").badge != "simulated") return;  // there is a GPU
  app.choose("colour", "speed");
  QCOMPARE(app.chart("map").message, "No GPU time");
  QCOMPARE(app.chart("fixedMap").message, "No GPU time");
  QVERIFY(app.text("summary").contains("sumscope-bench --benchmark_out=gpu.json"));
}

void ViewsTest::zeroErrorHasItsOwnPlace() {
  App app;
  app.clickTab("Error");
  const auto* plot = app.find<Plot>("byLength");
  double lowestOther = 0;
  QSet<int> zeroHeights;
  for (const Series& series : plot->chart().series) {
    for (const Point& point : series.points) {
      if (point.id == noItem) continue;
      const double height = plot->rectOf(point.id).center().y();
      if (point.y == 0) zeroHeights << qRound(height);
      if (point.y != 0) lowestOther = std::max(lowestOther, height);
      if (point.x == 1) QCOMPARE(point.y, 0);
    }
  }
  QCOMPARE(zeroHeights.size(), 1);
  QVERIFY(*zeroHeights.begin() > lowestOther + 10);
  QCOMPARE(namesOf(plot->chart().series).count("naive"), 1);
  app.choose("bounds", "shown");
  QCOMPARE(namesOf(plot->chart().series).count("naive"), 2);
  QCOMPARE(qRound(app.chart("byCondition").rules[0].x), 1287);
}

void ViewsTest::barSelectsItsRun() {
  App app;
  app.clickTab("Variance");
  app.choose("runs", "10000");
  const Chart& race = app.chart("histogram1");
  QVERIFY(race.title.startsWith("gpu-block-atomic") && race.boxes.size() > 10);
  double runs = 0;
  for (const Box& bar : race.boxes) runs += bar.y.high;
  QCOMPARE(runs, 10'000);
  QCOMPARE(app.chart("histogram2").title, "fixed: 1 result in 10000 runs");
  QCOMPARE(lineOf(app.hover("histogram3", 0), "result"), "6.206493");
  if (race.badge != "simulated") return;  // a GPU's race cannot be replayed

  const QString tip = app.hover("histogram0", 0);
  const QStringList ends =
      (tip.contains("results") ? lineOf(tip, "results") : lineOf(tip, "result")).split(" to ");
  app.clickItem("histogram0", 0);
  QCOMPARE(app.chart("histogram0").selected, 0);
  app.clickTab("Overview");
  const double value = app.cell("gpu-atomic").text.toDouble();
  QVERIFY(value >= ends.first().toDouble() && value <= ends.last().toDouble());
}

void ViewsTest::speedTimesOnlyWhatRan() {
  App app;
  const bool hasGpu = app.cell("gpu-atomic", "ran on").text == "GPU";
  app.clickTab("Speed");
  const Chart& trade = app.chart("trade");
  QCOMPARE(namesOf(trade.series).join(' ').contains("gpu-atomic"), hasGpu);
  QCOMPARE(app.text("summary").contains("not timed: gpu-atomic"), !hasGpu);
  const Point exact = trade.series.last().points[0];
  QVERIFY(exact.label.startsWith("exact: anywhere, any order"));
  // Nothing is more accurate, so the front ends at its error.
  QCOMPARE(trade.series[0].points.last().y, exact.y);
  QCOMPARE(app.chart("bySize").series[0].points.last().x, 10'000);

  const Point scalar = app.chart("byWidth").series.last().points[0];
  app.clickItem("byWidth", scalar.id);
  QCOMPARE(app.text("simd"), "0");
}

void ViewsTest::sizePointSetsTheLength() {
  App app;
  app.window.session().edit([](Setup& setup) { setup.strategies = {"fixed"}; });
  app.clickTab("Generator");
  app.clickTab("Speed");
  const Point thousand = app.chart("bySize").series[0].points[2];
  QCOMPARE(thousand.x, 1000);
  app.clickItem("bySize", thousand.id);
  QCOMPARE(app.text("n"), "1000");
}

void ViewsTest::backendDecidesWhatRuns() {
  App app;
  const QString value = app.cell("fixed").text;
  app.choose("backend", "model");
  QCOMPARE(app.cell("fixed", "ran on").text, "simulated");
  QCOMPARE(app.cell("fixed").text, value);
  app.press("Ctrl+Shift+C");
  QVERIFY(shell(QApplication::clipboard()->text()).contains("fixed *"));

  app.choose("backend", "cpu");
  QVERIFY(app.text("message").contains("--backend cpu"));
  app.clickTab("Explain");
  app.press("Ctrl+Shift+C");
  QVERIFY(shell(QApplication::clipboard()->text()).contains("true sum"));
}

void ViewsTest::nodeShowsTheBitsThatFellOff() {
  App app;
  app.chooseExample("steps");
  QVERIFY(app.chart("leftTree").title.endsWith("result 1"));
  QVERIFY(app.chart("rightTree").title.endsWith("result 1.0039062"));
  const auto* bits = app.find<BitsPane>("bits");
  app.clickItem("leftTree", 10);
  QVERIFY(bits->addition().sentences.contains("fell off whole") &&
          bits->addition().sentences.contains("The error is -0.00048828125"));
  app.clickItem("rightTree", 9);
  QCOMPARE(bits->addition().sentences, "No bit fell off: this is exact.");
  QCOMPARE(lineOf(app.hover("rightTree", 14), "error"), "0.00048828125");

  auto* tree = app.find<Plot>("leftTree");
  const QPointF root = tree->rectOf(14).center();
  QWheelEvent wheel(root, tree->mapToGlobal(root), {}, {0, 1200}, Qt::NoButton, {},
                    Qt::NoScrollPhase, false);
  QApplication::sendEvent(tree, &wheel);
  QVERIFY(tree->rectOf(0).isEmpty() && !tree->rectOf(14).isEmpty());
  QTest::keyClick(tree, Qt::Key_0);
  QVERIFY(!tree->rectOf(0).isEmpty());
}

void ViewsTest::opensAProbedTree() {
  App app;
  const QString path = QFileInfo("tests/python/tree_schema_1.json").absoluteFilePath();
  const QJsonDocument stored = QJsonDocument::fromJson(contentsOf(path));
  app.drop({path});
  QVERIFY(app.chart("leftTree").title.startsWith(stored["label"].toString()));
  QCOMPARE(app.chart("leftTree").edges.size(), 2 * stored["additions"].toArray().size());
}

void ViewsTest::comparesInOneSliceAndUnit() {
  App app;
  app.drop({app.write("matrix.npy", npyOf({1, 256, 2, 1}, "2, 2"))});
  app.choose("storage", "bf16");
  app.choose("axis", "0");
  app.type("otherStrategy", "allreduce-tree");
  // bf16 loses the 1 of the second column, where an ulp of f32 is 2^-15.
  QCOMPARE(app.text("truth"), "257");
  QCOMPARE(app.cell("exact").text, "257");
  QCOMPARE(app.cell("allreduce-tree", "error, ulps").text, "-32768");
  QCOMPARE(app.cell("allreduce-tree", "max error").text, "1");
  QCOMPARE(app.cell("exact", "bound, ulps").text, "0.5");

  // Only the second column errs, and its condition number is (2^25 + 1) / 1.
  app.drop({app.write("two.npy", npyOf({1, 16777216, 1, 1, 1, -16777216}, "3, 2"))});
  app.choose("axis", "0");
  app.clickTab("Error");
  QCOMPARE(app.chart("byCondition").rules.value(0).x, 33554433);
}

void ViewsTest::advisesAndCopiesCode() {
  App app;
  app.clickTab("Advise");
  app.click("shuffle");
  app.type("budget", "0.5");
  QVERIFY(app.text("advice").startsWith("Use exact"));
  app.click("copyCode");
  QVERIFY(QApplication::clipboard()->text().contains("sumscope::exact_sum"));
  app.choose("code", "Python");
  app.click("copyCode");
  QVERIFY(QApplication::clipboard()->text().contains("def reduce_sum"));
  app.press("Ctrl+Shift+C");
  QVERIFY(shell(QApplication::clipboard()->text()).contains("Use exact"));
  app.click("batch");
  QVERIFY(app.text("advice").contains("alone and in any batch"));
  app.type("budget", "much");
  QVERIFY(app.text("message").contains("must be a number"));
}

void ViewsTest::explainsThePublishedMeans() {
  App app;
  app.chooseExample("means");
  auto* values = app.find<TableView>("explanations");
  QCOMPARE(values->topLevelItemCount(), 5);
  for (const int row : {0, 1}) QVERIFY(values->topLevelItem(row)->text(1).contains("TensorFlow"));
  for (const int row : {2, 3, 4})
    QVERIFY(!values->topLevelItem(row)->text(1).contains("TensorFlow"));
  QTest::mouseClick(values->viewport(), Qt::LeftButton, {},
                    values->visualItemRect(values->topLevelItem(2)).center());
  QVERIFY(app.text("explanation").contains("0.000620655250") &&
          app.text("explanation").contains("last bits"));
  app.chooseExample("means-libm");
  QVERIFY(values->topLevelItem(0)->text(1).contains("TensorFlow"));
  app.chooseExample("means-gpu");
  for (const int row : {0, 1}) QVERIFY(values->topLevelItem(row)->text(1).contains("TensorFlow"));
  app.type("values", "0.5");
  QVERIFY(values->topLevelItem(0)->text(1).contains("the data must differ"));
  app.drop({app.write("infinite.txt", "inf\n10\n")});
  app.clickTab("Explain");
  app.type("values", "nan");
  QVERIFY(values->topLevelItem(0)->text(1).contains("Kahan"));
  QVERIFY(app.text("explanation").contains("compensated loop prints nan"));
}

void ViewsTest::comparesDroppedFolders() {
  App app;
  const QList<float> gaps{0, 0x1p-22F, 0.5F};
  for (int step = 0; step < 3; ++step) {
    const QString name = QString("step%1.npy").arg(9 + step);
    const float weight = step == 0 ? 1 : 3;
    app.write("a/" + name, npyOf({weight, -4, 0, 0}, "4,"));
    app.write("b/" + name, npyOf({weight - gaps[step], -4, 0, 0}, "4,"));
  }
  app.drop({app.folder.filePath("a"), app.folder.filePath("b")});
  QVERIFY(app.text("verdict").startsWith("rounding-sized"));
  QCOMPARE(app.chart("gaps").rules[0].label, "first differs: step10.npy");
  for (int step = 0; step < 3; ++step)
    QCOMPARE(app.chart("gaps").series[0].points[step].y, gaps[step] / 5.0);
  const QTreeWidgetItem* row = app.find<TableView>("tensors")->topLevelItem(0);
  QCOMPARE(row->text(1) + ' ' + row->text(2), "25% 1");
  QCOMPARE(lineOf(app.hover("ulps", 1), "elements"), "1");

  app.drop({app.write("a.csv", "v,w\n1,2\n"), app.write("b.csv", "v,w\n9,2\n")});
  QVERIFY(!app.text("verdict").startsWith("identical"));
  app.type("select", "w");
  QVERIFY(app.text("verdict").startsWith("identical"));
  app.press("Ctrl+Shift+C");
  QVERIFY(shell(QApplication::clipboard()->text()).startsWith("identical"));
  app.drop({app.folder.filePath("b.csv")});
  app.clickTab("Overview");
  QCOMPARE(app.text("truth"), "9");
}

void ViewsTest::driftStopsWithFixed() {
  App app;
  app.window.session().edit([](Setup& setup) { setup.options["drift.steps"] = "20"; });
  app.clickTab("Drift");
  QCOMPARE(app.column("step").size(), 20);
  QCOMPARE(app.find<QLineEdit>("block")->placeholderText(), "8");
  QVERIFY(app.column("distance").last().toDouble() > 0);
  app.choose("strategy", "fixed");
  QCOMPARE(app.column("differing_weights"), QStringList(20, "0"));
  QVERIFY(app.column("reseeded_distance").last().toDouble() > 0.5);
  QVERIFY(app.chart("distance").rules.isEmpty());
}

void ViewsTest::examplesShowWhatTheySay_data() {
  QTest::addColumn<QString>("example");
  QTest::addColumn<QString>("strategy");
  QTest::addColumn<QString>("value");
  const char* const cases[][3] = {{"stall", "naive", "16777216"},
                                  {"half", "naive", "2048"},
                                  {"bf16", "exact", "1824"},
                                  {"threads", "exact", "0"},
                                  {"ring", "allreduce-ring", "512"},
                                  {"tenths", "naive", "1087937"},
                                  {"deviation", "naive", "1.32"},
                                  {"overflow", "exact", "5e+307"},
                                  {"overflow", "naive", "inf"},
                                  {"infinity", "kahan:lanes=1", "inf"},
                                  {"decimals", "exact", "1.1102230246251565e-16"}};
  for (const auto& [example, strategy, value] : cases)
    QTest::addRow("%s %s", example, strategy) << example << strategy << value;
}

void ViewsTest::examplesShowWhatTheySay() {
  QFETCH(const QString, example);
  QFETCH(const QString, strategy);
  QFETCH(const QString, value);
  App app;
  app.chooseExample(example);
  QVERIFY(app.text("note").contains(value) || example == "deviation");
  app.clickTab("Overview");
  QCOMPARE(app.cell(strategy).text.left(value.size()), value);
}

void ViewsTest::oddInputsSettle_data() {
  QTest::addColumn<QString>("numbers");
  QTest::addColumn<QString>("truth");
  QTest::newRow("nan") << "1\nnan\n2" << "nan";
  QTest::newRow("infinities") << "inf\n1\n-inf" << "nan";
  QTest::newRow("overflow") << "1.7e308\n1.7e308\n-1.7e308\n-1.7e308\n4" << "4";
  QTest::newRow("one") << "7" << "7";
  QTest::newRow("zeros") << "0\n-0\n0" << "0";
  QTest::newRow("tiny") << "5e-324\n-5e-324\n0" << "0";
  QTest::newRow("none") << "" << "0";
}

void ViewsTest::oddInputsSettle() {
  QFETCH(const QString, numbers);
  QFETCH(const QString, truth);
  App app;
  if (numbers.isEmpty()) {
    app.drop({app.write("empty.npy", npyOf({}, "0,"))});
  } else {
    app.paste(numbers);
  }
  QCOMPARE(app.text("truth"), truth);
  for (const View* view : app.window.views()) {
    if (!view->usesInput() || view->objectName() == "outputs") continue;
    app.clickTab(view->title());
    const bool expectsMessage =
        numbers.isEmpty() && view->objectName() != "overview" && view->objectName() != "tensors";
    QVERIFY2(expectsMessage ? view->problem().contains("no values") : view->hasPicture(),
             qPrintable(view->title() + view->problem()));
    QVERIFY(!app.window.grab().isNull());
  }
}

}  // namespace sumscope::gui::test
