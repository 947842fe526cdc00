#include "widgets/app_style.hpp"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include "plot/theme.hpp"

namespace sumscope::gui {
namespace {

QPalette makePalette(bool dark) {
  const QColor text = dark ? 0xe8e8ea : 0x1b1d21;
  const QColor base = dark ? 0x1b1d21 : 0xffffff;
  QPalette palette(QColor(dark ? 0x363a40 : 0xf6f6f7), QColor(dark ? 0x2a2d32 : 0xefeff1));
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
    palette.setColor(role, text);
    palette.setColor(QPalette::Disabled, role, mix(base, text, 0.45));
  }
  palette.setColor(QPalette::Base, base);
  palette.setColor(QPalette::AlternateBase, mix(base, text, 0.04));
  palette.setColor(QPalette::PlaceholderText, mix(base, text, 0.55));
  palette.setColor(QPalette::Highlight, QColor(dark ? 0x3d7dc0 : 0x2f7fc6));
  palette.setColor(QPalette::HighlightedText, Qt::white);
  return palette;
}

// Fusion outlines a control in a darker shade of the window, which is no outline on a dark one.
class OutlinedStyle : public QProxyStyle {
 public:
  OutlinedStyle() : QProxyStyle("fusion") {}

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    QProxyStyle::drawPrimitive(element, option, painter, widget);
    const Theme theme = Theme::of(QApplication::palette());
    const bool isBox = element == PE_IndicatorCheckBox || element == PE_FrameLineEdit;
    if (!theme.dark || !isBox || option->state.testFlag(State_HasFocus)) return;
    painter->save();
    painter->setPen(mix(theme.background, theme.text, 0.32));
    painter->setBrush(Qt::NoBrush);
    painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
    painter->restore();
  }
};

}  // namespace

void applyTheme(const QString& name) {
  static const QString systemStyle = QApplication::style()->name();
  // Native styles may ignore a palette. One with nothing set gives way to the desktop's.
  if (name == "system" && systemStyle != "fusion") {
    QApplication::setStyle(systemStyle);
  } else if (dynamic_cast<OutlinedStyle*>(QApplication::style()) == nullptr) {
    QApplication::setStyle(new OutlinedStyle);
  }
  QPalette unset;
  unset.setResolveMask(0);
  QApplication::setPalette(name == "system" ? unset : makePalette(name == "dark"));
}

}  // namespace sumscope::gui
