#include "widgets/path_field.hpp"

#include <QBoxLayout>
#include <QFileDialog>
#include <QMenu>
#include <QToolButton>

#include "strings.hpp"

namespace sumscope::gui {

PathField::PathField(const QString& name, const QString& placeholder, Kind kind,
                     const TextSink& chosen)
    : m_field(new TextField(name, placeholder,
                            [chosen](const QString& text) { chosen(absoluteInput(text)); })) {
  const auto browse = [this, chosen](bool forFolder) {
    const QString start = QFileInfo(m_path).path();
    const QString path = forFolder ? QFileDialog::getExistingDirectory(this, {}, start)
                                   : QFileDialog::getOpenFileName(this, {}, start);
    if (!path.isEmpty()) chosen(path);
  };
  auto* button = new QToolButton;
  button->setText("…");
  button->setAccessibleName("Browse");
  if (kind == Files) {
    connect(button, &QToolButton::clicked, this, [browse] { browse(false); });
  } else {
    auto* menu = new QMenu(button);
    menu->addAction("A file…", this, [browse] { browse(false); });
    menu->addAction("A folder…", this, [browse] { browse(true); });
    button->setMenu(menu);
    button->setPopupMode(QToolButton::InstantPopup);
  }
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(2);
  layout->addWidget(m_field);
  layout->addWidget(button);
}

void PathField::setValue(const QString& path) {
  m_path = path;
  m_field->setToolTip(plainTip(displayed(path)));
  if (absoluteInput(m_field->text()) == path) return;
  m_field->setValue(path);
  // The end of a path says most.
  m_field->end(false);
}

}  // namespace sumscope::gui
