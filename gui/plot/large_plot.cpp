#include "plot/large_plot.hpp"

#include <QGridLayout>
#include <QPushButton>

namespace sumscope::gui {

LargePlot::LargePlot(const std::function<void()>& restore)
    : m_legend(new Legend), m_plot(new Plot("large")) {
  auto* back = new QPushButton("Show the whole view");
  back->setObjectName("restoreView");
  connect(back, &QPushButton::clicked, this, restore);
  connect(m_legend, &Legend::hiddenChanged, m_plot, &Plot::setHiddenSeries);
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 4, 6, 0);
  grid->addWidget(m_legend, 0, 0);
  grid->addWidget(back, 0, 1, Qt::AlignTop);
  grid->addWidget(m_plot, 1, 0, 1, 2);
  grid->setColumnStretch(0, 1);
  grid->setRowStretch(1, 1);
}

void LargePlot::mirror(const Plot& original, const QList<LegendEntry>& entries) {
  m_legend->setEntries(entries);
  m_plot->setChart(original.chart());
}

}  // namespace sumscope::gui
