// A table as data, from which a widget, an exported picture and a CSV file are all made.
#pragma once

#include <QList>
#include <QStringList>
#include <optional>

#include "plot/theme.hpp"

namespace sumscope::gui {

struct Cell {
  QString text;
  /// Set for a number, which sorts by this and is aligned right.
  std::optional<double> number = {};
  QString strategy = {};  ///< whose marker goes before the text
  bool simulated = false;
  bool isFaint = false;
  /// In a fixed font, with the characters from `firstWrong` up to `endWrong` marked.
  bool isDigits = false;
  qsizetype firstWrong = 0;
  qsizetype endWrong = 0;
  std::optional<double> bar = {};  ///< from 0 to 1, drawn behind the text
};

struct TableRow {
  QList<Cell> cells;
  QString tip = {};  ///< HTML
};

struct Table {
  QStringList header;
  QList<TableRow> rows = {};
};

/// With every digit of the number, or empty.
Cell exactCell(std::optional<double> number);
/// A number that is already text, such as `0x1.8p+2`.
Cell numericCell(const QString& text, double order = 0);

/// Text is quoted, so that a spreadsheet runs none of it.
QByteArray toCsv(const Table& table);
QString toHtml(const Table& table, const Theme& theme);

}  // namespace sumscope::gui
