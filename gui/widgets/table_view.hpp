#pragma once

#include <QTreeWidget>

#include "widgets/table.hpp"

namespace sumscope::gui {

/// Sorts by any column, and copies the selected rows as text.
class TableView : public QTreeWidget {
  Q_OBJECT

 public:
  explicit TableView(const QString& name, QWidget* parent = nullptr);

  void setTable(Table table);
  const Table& table() const { return m_table; }
  const Cell& cellAt(const QModelIndex& index) const;
  /// Tall enough for its rows.
  QSize sizeHint() const override;

 signals:
  /// By its index in the table, however that is sorted.
  void rowChosen(int row);

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  Table m_table;
};

}  // namespace sumscope::gui
