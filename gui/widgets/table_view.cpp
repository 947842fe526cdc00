#include "widgets/table_view.hpp"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <cmath>

#include "plot/canvas.hpp"

namespace sumscope::gui {
namespace {

constexpr int rowRole = Qt::UserRole;
constexpr int padding = 7;
constexpr int markerWidth = 16;
constexpr int barWidth = 50;

class SortedItem : public QTreeWidgetItem {
 public:
  bool operator<(const QTreeWidgetItem& other) const override {
    const int column = treeWidget()->sortColumn();
    const auto numberOf = [&](const QTreeWidgetItem& item) {
      const auto* owner = static_cast<const TableView*>(treeWidget());
      return owner->table().rows[item.data(0, rowRole).toInt()].cells[column].number;
    };
    const std::optional<double> mine = numberOf(*this);
    const std::optional<double> theirs = numberOf(other);
    if (mine && theirs)
      return std::pair(std::isnan(*mine), *mine) < std::pair(std::isnan(*theirs), *theirs);
    return mine || theirs ? mine.has_value() : text(column) < other.text(column);
  }
};

class CellDelegate : public QStyledItemDelegate {
 public:
  explicit CellDelegate(TableView* view) : QStyledItemDelegate(view), m_view(view) {}

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const Cell& cell = m_view->cellAt(index);
    const QFontMetrics metrics(cell.isDigits ? fixedFont(option.font) : option.font);
    return {metrics.horizontalAdvance(cell.text) + 2 * padding + 2 +
                (cell.strategy.isEmpty() ? 0 : markerWidth) + (cell.bar ? barWidth : 0),
            option.fontMetrics.height() + 7};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const Cell& cell = m_view->cellAt(index);
    const Theme theme = Theme::of(option.palette);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    if (option.state.testFlag(QStyle::State_Selected)) {
      // A tint, since the markers and the wrong digits would not show on the highlight colour.
      QColor tint = option.palette.color(QPalette::Active, QPalette::Highlight);
      tint.setAlphaF(0.22F);
      painter->fillRect(option.rect, theme.background);
      painter->fillRect(option.rect, tint);
    }
    QRectF room = option.rect.adjusted(padding, 0, -padding, 0);
    if (!cell.strategy.isEmpty()) {
      drawMarker(*painter, {room.left() + 5, room.center().y()}, theme.strategy(cell.strategy), 4,
                 cell.simulated, theme);
      room.setLeft(room.left() + markerWidth);
    }
    if (cell.bar) {
      room.setRight(room.right() - barWidth);
      painter->fillRect(
          QRectF(room.right() + 6, room.center().y() - 4, (barWidth - 4) * *cell.bar, 8),
          theme.diverging(0.85));
    }
    painter->setFont(cell.isDigits ? fixedFont(option.font) : option.font);
    painter->setPen(cell.isFaint ? theme.faint : theme.text);
    if (cell.isDigits) {
      paintDigits(*painter, cell, room, theme);
    } else {
      const Qt::Alignment side = cell.number ? Qt::AlignRight : Qt::AlignLeft;
      painter->drawText(room, static_cast<int>(side | Qt::AlignVCenter),
                        painter->fontMetrics().elidedText(cell.text, Qt::ElideMiddle,
                                                          static_cast<int>(room.width()) + 1));
    }
    painter->restore();
  }

 private:
  static void paintDigits(QPainter& painter, const Cell& cell, QRectF room, const Theme& theme) {
    const QString parts[] = {cell.text.left(cell.firstWrong),
                             cell.text.mid(cell.firstWrong, cell.endWrong - cell.firstWrong),
                             cell.text.mid(cell.endWrong)};
    for (const QString& part : parts) {
      const bool isWrong = &part == &parts[1];
      const double width = QFontMetricsF(painter.font()).horizontalAdvance(part);
      if (isWrong && width > 0) {
        const QRectF mark(room.left(), room.top() + 2, width, room.height() - 4);
        painter.fillRect(mark, theme.wrongBackground);
        painter.fillRect(mark.adjusted(0, mark.height() - 1, 0, 0), theme.wrong);
      }
      painter.setPen(isWrong ? theme.wrong : theme.text);
      painter.drawText(room, Qt::AlignVCenter, part);
      room.setLeft(room.left() + width);
    }
  }

  TableView* m_view;
};

}  // namespace

TableView::TableView(const QString& name, QWidget* parent) : QTreeWidget(parent) {
  setObjectName(name);
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setAlternatingRowColors(true);
  setFrameShape(QFrame::NoFrame);
  setSelectionMode(QAbstractItemView::ExtendedSelection);
  setItemDelegate(new CellDelegate(this));
  header()->setSortIndicatorClearable(true);
  header()->setSortIndicator(-1, Qt::AscendingOrder);
  setSortingEnabled(true);
  const auto choose = [this](const QTreeWidgetItem* item) {
    emit rowChosen(item->data(0, rowRole).toInt());
  };
  connect(this, &QTreeWidget::itemClicked, this, choose);
  connect(this, &QTreeWidget::itemActivated, this, choose);
  // Measuring every row of a long table would stall the window.
  header()->setResizeContentsPrecision(100);
}

const Cell& TableView::cellAt(const QModelIndex& index) const {
  return m_table.rows[index.siblingAtColumn(0).data(rowRole).toInt()].cells[index.column()];
}

void TableView::setTable(Table table) {
  const auto texts = [](const Table& t) {
    QStringList all = t.header;
    for (const TableRow& row : t.rows) {
      for (const Cell& cell : row.cells) all << cell.text;
    }
    return all;
  };
  // The selection and the scroll position outlast a redraw of the same table.
  if (texts(table) == texts(m_table)) {
    m_table = std::move(table);
    return viewport()->update();
  }
  const int scrolled = verticalScrollBar()->value();
  clear();
  m_table = std::move(table);
  setColumnCount(static_cast<int>(m_table.header.size()));
  QStringList labels;
  // As far from the edges as the cells' text.
  for (const QString& label : std::as_const(m_table.header)) labels << ' ' + label + ' ';
  setHeaderLabels(labels);
  QList<QTreeWidgetItem*> items;
  for (const TableRow& row : std::as_const(m_table.rows)) {
    auto* item = new SortedItem;
    item->setData(0, rowRole, static_cast<int>(items.size()));
    for (int column = 0; column < row.cells.size(); ++column) {
      const Cell& cell = row.cells[column];
      item->setText(column, cell.text);
      item->setToolTip(column, row.tip);
      if (!items.isEmpty()) continue;
      const bool isRight = cell.number && !cell.isDigits && !cell.bar;
      headerItem()->setTextAlignment(column,
                                     Qt::AlignVCenter | (isRight ? Qt::AlignRight : Qt::AlignLeft));
    }
    items << item;
  }
  // With sorting on, Qt inserts them in reverse.
  setSortingEnabled(false);
  addTopLevelItems(items);
  setSortingEnabled(true);
  header()->setStretchLastSection(m_table.rows.isEmpty() || !m_table.rows[0].cells.last().number);
  constexpr int widestColumn = 460;
  for (int column = 0; column < columnCount(); ++column) {
    resizeColumnToContents(column);
    setColumnWidth(column, std::min(columnWidth(column), widestColumn));
  }
  verticalScrollBar()->setValue(scrolled);
  updateGeometry();
}

QSize TableView::sizeHint() const {
  const int rows = topLevelItemCount();
  return {400, header()->sizeHint().height() + rows * (rows == 0 ? 0 : sizeHintForRow(0)) + 4};
}

void TableView::keyPressEvent(QKeyEvent* event) {
  if (!event->matches(QKeySequence::Copy)) return QTreeWidget::keyPressEvent(event);
  Table chosen{m_table.header};
  for (int i = 0; i < topLevelItemCount(); ++i) {
    const QTreeWidgetItem* item = topLevelItem(i);
    if (item->isSelected()) chosen.rows << m_table.rows[item->data(0, rowRole).toInt()];
  }
  QApplication::clipboard()->setText(QString::fromUtf8(toCsv(chosen)));
}

}  // namespace sumscope::gui
