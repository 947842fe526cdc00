#include "export.hpp"

#include <QAbstractTextDocumentLayout>
#include <QBuffer>
#include <QPainter>
#include <QSvgGenerator>
#include <QTextDocument>
#include <cmath>

#include "base/error.hpp"
#include "plot/canvas.hpp"
#include "state/setup_file.hpp"
#include "widgets/prose.hpp"

namespace sumscope::gui {
namespace {

class Sheet {
 public:
  explicit Sheet(const View& view) : m_view(view) {
    for (const Canvas* canvas : view.findChildren<Canvas*>()) {
      if (!canvas->isVisibleTo(&view)) continue;
      m_canvases << canvas;
      m_plots |= QRect(canvas->mapTo(&view, QPoint()), canvas->size());
    }
    layOut(m_caption, "<b>" + view.caption().toHtmlEscaped() + "</b>");
    layOut(m_report, view.report());
  }

  QSize size() const {
    const double width = std::max<double>(m_view.width(), m_report.size().width());
    return QSizeF(std::ceil(width), heightOf(m_caption) + m_plots.height() + heightOf(m_report))
        .toSize();
  }

  void paint(QPainter& painter) const {
    const Theme theme = Theme::of(m_view.palette());
    painter.fillRect(QRect({}, size()), theme.background);
    QAbstractTextDocumentLayout::PaintContext context;
    context.palette.setColor(QPalette::Text, theme.text);
    m_caption.documentLayout()->draw(&painter, context);
    painter.translate(0, heightOf(m_caption));
    for (const Canvas* canvas : m_canvases) {
      painter.save();
      painter.translate(canvas->mapTo(&m_view, QPoint()) - QPoint(0, m_plots.top()));
      canvas->paintOn(painter);
      painter.restore();
    }
    painter.translate(0, m_plots.height());
    m_report.documentLayout()->draw(&painter, context);
  }

 private:
  void layOut(QTextDocument& document, const QString& html) const {
    document.setDefaultFont(m_view.font());
    document.setDefaultStyleSheet(proseStyle());
    document.setDocumentMargin(10);
    document.setHtml(html);
    document.setTextWidth(m_view.width());
  }

  static double heightOf(const QTextDocument& document) {
    return document.isEmpty() ? 0 : std::ceil(document.size().height());
  }

  const View& m_view;
  QList<const Canvas*> m_canvases;
  QRect m_plots;
  QTextDocument m_caption;
  QTextDocument m_report;
};

QByteArray svgOf(const View& view) {
  const Sheet sheet(view);
  QBuffer buffer;
  QSvgGenerator svg;
  svg.setOutputDevice(&buffer);
  svg.setSize(sheet.size());
  svg.setViewBox(QRect({}, sheet.size()));
  // Text would otherwise be set for 72 dots an inch, and not fill the room measured for it.
  svg.setResolution(view.logicalDpiY());
  // Some versions of Qt do not escape these, so they must not hold the user's text.
  svg.setTitle("sumscope: " + view.title());
  svg.setDescription(view.question());
  QPainter painter(&svg);
  sheet.paint(painter);
  painter.end();
  return buffer.data();
}

}  // namespace

QImage viewImage(const View& view) {
  const Sheet sheet(view);
  const double scale = std::max(view.devicePixelRatioF(), 2.0);
  QImage image(sheet.size() * scale, QImage::Format_RGB32);
  if (image.isNull()) throw error("this view is too large for a picture; export it as CSV");
  image.setDevicePixelRatio(scale);
  QPainter painter(&image);
  sheet.paint(painter);
  return image;
}

void savePng(const QImage& image, const QString& path) {
  QBuffer buffer;
  if (!image.save(&buffer, "png")) throw error("this build of Qt cannot write a PNG");
  writeFile(path, buffer.data());
}

void exportView(const View& view, const QString& path) {
  if (!view.hasPicture()) throw error("this view has nothing to export yet");
  if (path.endsWith(".csv", Qt::CaseInsensitive)) return writeFile(path, toCsv(view.data()));
  if (path.endsWith(".svg", Qt::CaseInsensitive)) return writeFile(path, svgOf(view));
  if (!path.endsWith(".png", Qt::CaseInsensitive))
    throw error("the name must end in .png, .svg or .csv");
  savePng(viewImage(view), path);
}

}  // namespace sumscope::gui
