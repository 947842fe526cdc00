#pragma once

#include <QObject>

namespace sumscope::gui::test {

class ViewsTest : public QObject {
  Q_OBJECT

 private slots:
  void opensOnTheSample();
  void followsTypedNumbersAndTypes();
  void showsTheNumbersOfItsCommandLine_data();
  void showsTheNumbersOfItsCommandLine();
  void cellSelectsItsConditionsEverywhere();
  void fixedIsOneFlatColour();
  void zeroErrorHasItsOwnPlace();
  void barSelectsItsRun();
  void speedTimesOnlyWhatRan();
  void sizePointSetsTheLength();
  void backendDecidesWhatRuns();
  void nodeShowsTheBitsThatFellOff();
  void opensAProbedTree();
  void comparesInOneSliceAndUnit();
  void advisesAndCopiesCode();
  void explainsThePublishedMeans();
  void comparesDroppedFolders();
  void driftStopsWithFixed();
  void examplesShowWhatTheySay_data();
  void examplesShowWhatTheySay();
  void oddInputsSettle_data();
  void oddInputsSettle();
};

class JourneysTest : public QObject {
  Q_OBJECT

 private slots:
  void typedNumbersToTheLostBit();
  void checkpointToItsWorstAddition();
  void raceToItsCureAndCode();
  void anyAdditionOfALongSum();
  void outputOfAnyOperationIsStudiedAlone();
  void oneNumberAndItsBits();
  void reportToItsCulpritsSum();
  void plotAsAFigure();
  void errorKeepsTheSetup();
};

class WindowTest : public QObject {
  Q_OBJECT

 private slots:
  void picksAColumnAndAnAxis();
  void skipsMissingCodesAndSumsIntegers();
  void takesTheOptionsThatTextAsksFor();
  void sliderChangesTheGeneratorAndUndoes();
  void badFileSaysWhyAndRecovers();
  void opensRecordedResults();
  void savesAndReopensItsSetup();
  void opensTheStoredSetup();
  void refusesADamagedSetup();
  void exportsNamesAsText();
  void neverOverwritesItsInput();
  void newerRequestWins();
  void stopsAndClosesMidRun();
  void followsTheThemeAndFits();
  void takesAScreenshotWithoutADisplay();
};

}  // namespace sumscope::gui::test
