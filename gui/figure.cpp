#include "figure.hpp"

#include <QBuffer>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPainter>
#include <QPdfWriter>
#include <QSpinBox>
#include <QSvgGenerator>

#include "base/error.hpp"
#include "export.hpp"
#include "plot/legend.hpp"
#include "state/setup_file.hpp"

namespace sumscope::gui {
namespace {

constexpr double millimetresPerInch = 25.4;

/// Copies of the two widgets, which are never shown.
class Figure {
 public:
  Figure(const View& view, const Plot& plot, QSize size) : m_plot({}), m_size(size) {
    m_plot.lookAs(plot);
    Chart chart = plot.chart();
    chart.selected = noItem;
    m_plot.setChart(chart);
    QList<LegendEntry> entries = view.legendOf(plot);
    entries.removeIf(
        [&](const LegendEntry& each) { return plot.hiddenSeries().contains(each.label); });
    m_legend.setEntries(entries);
    m_legend.resize(size.width(), m_legend.heightForWidth(size.width()));
    m_plot.setMinimumSize(0, 0);
    m_plot.resize(size.width(), size.height() - m_legend.height());
    if (m_plot.height() < 6 * m_plot.fontMetrics().height())
      throw error("the plot has no room at that size: choose a greater height");
  }

  void paint(QPaintDevice& device) const {
    QPainter painter(&device);
    painter.fillRect(QRect({}, m_size + QSize(1, 1)), Theme::of(m_plot.palette()).background);
    m_plot.paintOn(painter);
    painter.translate(0, m_plot.height());
    m_legend.paintOn(painter);
  }

 private:
  Plot m_plot;
  Legend m_legend;
  QSize m_size;
};

}  // namespace

void exportFigure(const View& view, const Plot& plot, QSizeF millimetres, const QString& path) {
  const int dpi = plot.logicalDpiY();
  const QSizeF inches = millimetres / millimetresPerInch;
  const QSize size = (inches * dpi).toSize();
  const Figure figure(view, plot, size);
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setSize(size);
    svg.setViewBox(QRect({}, size));
    svg.setResolution(dpi);
    svg.setTitle("sumscope: " + view.title());
    svg.setDescription(view.question());
    figure.paint(svg);
  } else if (path.endsWith(".pdf", Qt::CaseInsensitive)) {
    QPdfWriter pdf(&buffer);
    pdf.setResolution(dpi);
    pdf.setPageLayout({QPageSize(millimetres, QPageSize::Millimeter, {}, QPageSize::ExactMatch),
                       QPageLayout::Portrait,
                       {}});
    figure.paint(pdf);
  } else if (path.endsWith(".png", Qt::CaseInsensitive)) {
    constexpr double printDpi = 300;
    QImage image((inches * printDpi).toSize(), QImage::Format_RGB32);
    image.setDevicePixelRatio(printDpi / dpi);
    figure.paint(image);
    image.setDotsPerMeterX(qRound(printDpi * 1000 / millimetresPerInch));
    image.setDotsPerMeterY(image.dotsPerMeterX());
    return savePng(image, path);
  } else {
    throw error("the name must end in .pdf, .svg or .png");
  }
  writeFile(path, buffer.data());
}

std::optional<FigureChoice> askAboutFigure(QWidget* parent) {
  QDialog dialog(parent);
  dialog.setObjectName("figure");
  dialog.setWindowTitle("Export the plot");
  auto* form = new QFormLayout(&dialog);
  const auto addSide = [&](const QString& name, int usual) {
    auto* side = new QSpinBox;
    side->setObjectName(name.toLower());
    side->setRange(40, 600);
    side->setValue(usual);
    side->setSuffix(" mm");
    form->addRow(name, side);
    return side;
  };
  const QSpinBox* width = addSide("Width", 160);
  const QSpinBox* height = addSide("Height", 100);
  auto* format =
      new ChoiceBox("format", {{"pdf", "PDF"}, {"svg", "SVG"}, {"png", "PNG, 300 dots an inch"}},
                    [](const QString&) {});
  form->addRow("Format", format);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  form->addRow(buttons);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  return FigureChoice{QSize(width->value(), height->value()), format->currentData().toString()};
}

}  // namespace sumscope::gui
