#include <QClipboard>
#include <QMenu>
#include <QSlider>
#include <QXmlStreamReader>

#include "base/error.hpp"
#include "driver.hpp"
#include "state/examples.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "suites.hpp"
#include "widgets/app_style.hpp"

namespace sumscope::gui::test {

void WindowTest::picksAColumnAndAnAxis() {
  App app;
  app.pressAndName("Ctrl+O", app.write("a&b.csv", "name,price,weight\nx,1.5,10\ny,2.25,20\n"));
  QCOMPARE(app.column("true result"), (QStringList{"3.75", "30"}));
  app.clickRow("ranking", 0);
  QCOMPARE(app.text("truth"), "3.75");
  app.choose("select", "weight");
  QCOMPARE(app.text("truth"), "30");

  app.drop({app.write("matrix.npy", npyOf({1, 16777216, 2, 1, 4, 1}, "3, 2"))});
  app.choose("axis", "0");
  QCOMPARE(app.text("truth"), "16777218");
  QCOMPARE(app.cell("naive").text, "16777216");

  const QList<QAction*> recent = app.find<QMenu>("recent")->actions();
  QVERIFY(recent[0]->text().endsWith("matrix.npy") && recent[1]->text().endsWith("a&&b.csv"));
  app.write("a&b.csv", "name,price\nx,7\n");
  recent[1]->trigger();
  app.settle();
  QCOMPARE(app.text("truth"), "7");
}

void WindowTest::skipsMissingCodesAndSumsIntegers() {
  App app;
  app.drop({app.write("field.npy", npyOf({1, -999, 2, 4, 9999, -999}, "3, 2"))});
  app.click("readingOptions");
  app.type("missing", "-999, 9999");
  QCOMPARE(app.text("truth"), "7");
  QVERIFY(app.text("caption").contains("3 missing"));
  app.press("Ctrl+Shift+C");
  QVERIFY(shell(QApplication::clipboard()->text()).contains("true sum: 7\n"));
  app.pressAndName("Ctrl+S", app.folder.filePath("saved.json"));
  QCOMPARE(loadSetup(app.folder.filePath("saved.json")).request().missing,
           (std::vector<std::string>{"-999", "9999"}));
  app.choose("axis", "0");
  QVERIFY(app.text("message").contains("3 missing values"));

  const qint64 integers[] = {(qint64{1} << 62) + 1, (qint64{1} << 62) + 2};
  app.drop({app.write("ids.bin", {reinterpret_cast<const char*>(integers), sizeof integers})});
  app.type("dtype", "i64");
  QCOMPARE(app.text("truth"), "9223372036854775811");
  QCOMPARE(app.cell("exact").text, "9223372036854775811");
  for (const char* view : {"Error", "Trace", "Advise"}) {
    app.clickTab(view);
    QVERIFY2(!app.find<QLabel>("message")->isVisible(), view);
  }
}

void WindowTest::takesTheOptionsThatTextAsksFor() {
  App app;
  app.drop({app.write("old.csv", "k,Gr\xf6\xdf\x65\na,1\n// b,5\nc,2\nTotal,9\n")});
  for (const auto& [name, value] :
       {std::pair{"encoding", "latin1"}, {"comment", "//"}, {"totals", "drop"}}) {
    QVERIFY2(app.text("message").contains(QString("--") + name), name);
    app.type(name, value);
  }
  QCOMPARE(app.text("truth"), "3");
  app.press("Ctrl+Shift+C");
  QVERIFY(shell(QApplication::clipboard()->text()).contains("true sum: 3\n"));
  app.pressAndName("Ctrl+S", app.folder.filePath("saved.json"));
  const io::request saved = loadSetup(app.folder.filePath("saved.json")).request();
  QCOMPARE(saved.encoding + saved.comment + saved.totals, "latin1//drop");
}

void WindowTest::sliderChangesTheGeneratorAndUndoes() {
  App app;
  app.clickTab("Generator");
  app.choose("family", "constant");
  app.type("value", "0.5");
  QCOMPARE(app.text("truth"), "50000");
  QTest::qWait(600);
  QTest::keyClick(app.find<QSlider>("nSlider"), Qt::Key_PageDown);
  app.settle();
  QCOMPARE(app.text("n"), "10000");
  QCOMPARE(app.text("truth"), "5000");
  app.press("Ctrl+Z");
  QCOMPARE(app.text("truth"), "50000");
  app.press("Ctrl+Shift+Z");
  QCOMPARE(app.text("truth"), "5000");
}

void WindowTest::badFileSaysWhyAndRecovers() {
  App app;
  const QByteArray whole = npyOf({1, 2, 3, 4}, "4,");
  app.drop({app.write("<b>cut.npy", whole.chopped(5))});
  QVERIFY(app.find<QLabel>("message")->isVisible() && app.text("message").contains("<b>cut.npy"));
  QCOMPARE(app.find<QLabel>("message")->textFormat(), Qt::PlainText);
  app.press("Ctrl+Shift+C");
  QVERIFY(app.text("problem").contains("no command"));
  app.write("<b>cut.npy", whole);
  app.press("F5");
  QCOMPARE(app.text("truth"), "10");

  // A group's B-tree is made its own child, which crashes HDF5 1.10.
  QByteArray looped = contentsOf("tests/io/samples/legacy.h5");
  const qint64 node = looped.indexOf("TREE");
  looped[node + 5] = 1;
  looped.replace(node + 32, 8, QByteArray(reinterpret_cast<const char*>(&node), 8));
  app.drop({app.write("looped.h5", looped)});
  QVERIFY(app.text("message").contains("HDF5"));

  app.drop({app.write("plain.f32x", whole.right(16))});
  QVERIFY(app.text("message").contains("--"));
  app.type("format", "raw");
  app.type("dtype", "f32");
  QCOMPARE(app.text("truth"), "10");
}

void WindowTest::opensRecordedResults() {
  App app;
  app.clickTab("Launch");
  app.choose("strategy", "gpu-kahan");
  const QStringList live = app.column("hex");
  app.press("Ctrl+Shift+C");
  const QString path = app.folder.filePath("sweep.json");
  shell(QApplication::clipboard()->text() + " -o " + shellWord(path));
  app.drop({path});
  QVERIFY(app.text("caption").contains("recorded results"));
  QCOMPARE(app.column("hex"), live);
  app.clickTab("Trace");
  QVERIFY(app.text("message").contains("needs the numbers"));

  app.drop({app.write("gpu.json", R"({"context": {"gpu": "a made-up card"}, "benchmarks": [
      {"run_name": "fixed/f32/normal/n=1000/cuda", "real_time": 2, "time_unit": "us", "error_ulp": 3},
      {"run_name": "fixed/f32/normal/n=8000/cuda", "real_time": 4, "time_unit": "us", "error_ulp": 5}]})")});
  app.clickTab("Speed");
  const Series line = app.chart("bySize").series.value(0);
  QCOMPARE(line.name, "fixed on the GPU");
  QCOMPARE(line.points[0].y, 2);
  QCOMPARE(line.points[1].y, 8);
  QVERIFY(app.text("caption").contains("a made-up card"));

  app.chooseExample("benchmark");
  QVERIFY(app.chart("bySize").series.size() > 10 && app.chart("byWidth").series.size() > 3);
}

void WindowTest::savesAndReopensItsSetup() {
  App app;
  app.drop({app.write("first/x.npy", npyOf({1, 16777216, 1, 1}, "4,"))});
  app.type("threads", "3");
  app.choose("accumulate", "f64");
  app.clickTab("Trace");
  app.choose("right", "pairwise");
  app.pressAndName("Ctrl+S", app.folder.filePath("first/saved"));
  Setup saved = app.window.session().setup();

  // The folder moves, and the data with it.
  QVERIFY(QDir(app.folder.path()).rename("first", "second"));
  saved.path = app.folder.filePath("second/x.npy");
  app.chooseExample("infinity");
  app.pressAndName("Ctrl+O", app.folder.filePath("second/saved.json"));
  QVERIFY(app.window.session().setup() == saved);
  QVERIFY(app.chart("rightTree").title.startsWith("pairwise:leaf=256:"));
  QVERIFY(app.chart("rightTree").title.endsWith("result 16777219"));
}

void WindowTest::opensTheStoredSetup() {
  App app;
  app.drop({QFileInfo("tests/gui/setup_schema_1.json").absoluteFilePath()});
  QCOMPARE(app.window.currentView().objectName(), "alignment");
  QCOMPARE(app.find<QComboBox>("colour")->currentText(), "distinct result");
  QCOMPARE(app.text("offset") + ' ' + app.text("simd"), "3 512");
  QCOMPARE(app.window.session().setup().generator, "gen:wide,n=1e4");
  app.clickTab("Overview");
  QCOMPARE(app.column("strategy"), (QStringList{"naive", "kahan:lanes=2", "exact"}));
  QCOMPARE(app.cell("naive").text, "16777216");
  QCOMPARE(app.cell("exact").text, "16777218");
}

void WindowTest::refusesADamagedSetup() {
  App app;
  const char* const faults[][3] = {{"\"schema\": 1", "\"schema\": 2", "schema 2"},
                                   {"\"naive\"", "\"naif\"", "naif"},
                                   {"simd=512", "simd=7", "simd"},
                                   {"\"select\"", "\"choose\"", "unknown flag"},
                                   {"\"alignment\"\n}", "\"ali", "not valid JSON"}};
  for (const auto& [good, bad, expected] : faults) {
    app.drop(
        {app.write("setup.json", contentsOf("tests/gui/setup_schema_1.json").replace(good, bad))});
    QVERIFY2(app.text("problem").contains(expected), qPrintable(app.text("problem")));
    QVERIFY(app.window.session().setup() == sampleSetup());
  }
}

void WindowTest::exportsNamesAsText() {
  App app;
  const QString name = "=1+<b>x</b>&";
  app.drop({app.write("names.csv", name.toUtf8() + ",other\n0.5,1\n0.25,2\n")});
  app.clickTab("Overview");
  QVERIFY(app.text("caption").startsWith(name));
  for (const char* tab : {"Overview", "Alignment", "Explain"}) {
    app.clickTab(tab);
    app.pressAndName("Ctrl+Shift+E", app.folder.filePath("view.svg"));
    QXmlStreamReader svg(contentsOf(app.folder.filePath("view.svg")));
    QString texts;
    while (!svg.atEnd()) {
      if (svg.readNext() == QXmlStreamReader::Characters) texts += svg.text();
    }
    QVERIFY2(!svg.hasError(), qPrintable(svg.errorString()));
    QVERIFY(texts.contains(name) && texts.contains("0.75"));
  }
  app.clickTab("Alignment");
  app.pressAndName("Ctrl+P", app.folder.filePath("view.png"));
  QCOMPARE(QImage(app.folder.filePath("view.png")).width(), 2 * app.window.currentView().width());
  app.pressAndName("Ctrl+Shift+D", app.folder.filePath("view.csv"));
  const QList<QByteArray> lines = contentsOf(app.folder.filePath("view.csv")).trimmed().split('\n');
  QCOMPARE(lines.size(), 1 + 96);
  QVERIFY(lines[1].startsWith("\"'" + name.toUtf8() + "\",") &&
          lines[1].contains(",0.75,0x1.8p-1,"));
}

void WindowTest::neverOverwritesItsInput() {
  App app;
  const QString path = app.write("numbers.csv", "1\n2\n");
  app.drop({path});
  app.pressAndName("Ctrl+Shift+D", path);
  QVERIFY(app.text("problem").contains("would be overwritten"));
  QCOMPARE(contentsOf(path), "1\n2\n");

  const QString setup = app.folder.filePath("setup.json");
  saveSetup(app.window.session().setup(), setup);
  Setup edited = loadSetup(setup);
  QVERIFY_THROWS_EXCEPTION(error, writeFile(setup, "a picture"));
  QVERIFY_THROWS_EXCEPTION(error, saveSetup(edited, path));
  edited.note = "edited";
  saveSetup(edited, setup);
  QCOMPARE(loadSetup(setup).note, "edited");
}

namespace {

// Work that would take many minutes, of which the first picture has arrived.
void startLongRun(App& app) {
  app.window.session().edit([](Setup& setup) {
    setup.setOrigin(Setup::Origin::Generator);
    setup.generator = "gen:normal,n=1e6";
    setup.view = "variance";
    setup.options = {{"variance.runs", "10000"}, {"variance.vary", "shuffle"}};
  });
  QTRY_VERIFY_WITH_TIMEOUT(app.window.currentView().hasPicture(), 120'000);
  QVERIFY(app.window.session().runner().isBusy());
}

}  // namespace

void WindowTest::newerRequestWins() {
  App app;
  startLongRun(app);
  const qsizetype early = app.column("hex").size();
  QTRY_VERIFY_WITH_TIMEOUT(app.column("hex").size() > early, 120'000);
  app.press("Ctrl+1");
  app.choose("family", "constant");
  app.type("value", "1");
  auto* slider = app.find<QSlider>("nSlider");
  for (int i = 0; i < 30; ++i) QTest::keyClick(slider, Qt::Key_Left);
  app.settle();
  QCOMPARE(app.text("truth"), "1000");
  QCOMPARE(app.cell("naive").text, "1000");
}

void WindowTest::stopsAndClosesMidRun() {
  App app;
  startLongRun(app);
  app.click("stop");
  QVERIFY(app.text("summary").contains("partial"));
  QTest::keyClick(&app.window, Qt::Key_F5);
  QVERIFY(app.window.session().runner().isBusy());
  QTRY_VERIFY_WITH_TIMEOUT(app.window.currentView().hasPicture(), 120'000);
  QTest::keySequence(&app.window, QKeySequence("Ctrl+Q"));
  QVERIFY(!app.window.isVisible());
  QVERIFY(app.window.session().runner().shutDown(std::chrono::seconds(60)));
}

void WindowTest::followsTheThemeAndFits() {
  App app;
  app.clickTab("Error");
  QList<QColor> colours;
  for (const char* theme : {"dark", "light"}) {
    applyTheme(theme);
    app.settle();
    const QColor corner = app.find<Plot>("byLength")->grab().toImage().pixelColor(1, 1);
    QCOMPARE(corner.lightness() < 128, QString(theme) == "dark");
    colours << app.chart("byLength").series.last().look.colour;
  }
  QVERIFY(colours[0].lightness() > colours[1].lightness());
  app.clickTab("Variance");
  QCOMPARE(app.chart("histogram3").boxes[0].fill, colours[1]);
  applyTheme("system");

  QSet<std::pair<QRgb, int>> looks;
  for (const strategy& how : strategy::all()) {
    const Look look = Theme().strategy(qs(how.text()));
    const bool isVersion =
        how.info().library != nullptr && !(how == strategy::parse(how.info().name));
    QVERIFY2(isVersion || !looks.contains({look.colour.rgb(), static_cast<int>(look.marker)}),
             how.text().c_str());
    if (!isVersion) looks.insert({look.colour.rgb(), static_cast<int>(look.marker)});
  }
  QVERIFY(app.window.minimumSizeHint().width() <= 1280 &&
          app.window.minimumSizeHint().height() <= 680);
}

void WindowTest::takesAScreenshotWithoutADisplay() {
  const QTemporaryDir folder;
  const QString picture = folder.filePath("shot.png");
  const auto run = [&](const QString& arguments) {
    int status = 0;
    const QString said = shell(
        "env -u DISPLAY -u WAYLAND_DISPLAY -u QT_QPA_PLATFORM sumscope-gui " + arguments + " 2>&1",
        &status);
    return QString::number(status) + ' ' + said;
  };
  QCOMPARE(run("gen:normal,n=1000 --view launch --theme dark --screenshot " + picture), "0 ");
  QCOMPARE(QImage(picture).size(), QSize(1280, 720));
  QVERIFY(QImage(picture).pixelColor(1270, 40).lightness() < 128);
  QVERIFY(run("missing.npy --screenshot " + picture).startsWith("2 sumscope-gui: "));
  QVERIFY(run("--view nothing --screenshot " + picture).contains("must be one of overview, error"));
  QVERIFY(run("--screenshot " + folder.filePath("no/such/folder.png")).startsWith("2 "));
  QVERIFY(run("--view drift --axis 0 --screenshot " + picture).contains("does not apply"));
  QVERIFY(run("--with gen:normal --screenshot " + picture).contains("does not apply to --op sum"));
  QVERIFY(run("--select a --select b --screenshot " + picture).contains("one --select"));
  QVERIFY(run("").contains("there is no display"));
  QVERIFY(run("--help").contains("--screenshot"));
}

}  // namespace sumscope::gui::test
