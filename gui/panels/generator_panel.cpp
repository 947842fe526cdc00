#include <QSlider>
#include <QWheelEvent>
#include <cmath>

#include "base/number_text.hpp"
#include "io/generator.hpp"
#include "panels/panels.hpp"
#include "strings.hpp"
#include "widgets/controls.hpp"

namespace sumscope::gui {
namespace {

/// A slider's reach. The field beside it takes any value.
struct Reach {
  double least;
  double most;
  int steps;
  bool logarithmic = false;

  double at(int step) const {
    const double share = static_cast<double>(step) / steps;
    return logarithmic ? least * std::pow(most / least, share) : least + (most - least) * share;
  }
  int stepOf(double value) const {
    const double share = logarithmic
                             ? std::log(std::max(value, least) / least) / std::log(most / least)
                             : (value - least) / (most - least);
    return std::isnan(share) ? 0
                             : static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * steps));
  }
};

Reach reachOf(const QString& key) {
  if (key == "n") return {1, 1e8, 80, true};
  if (key == "seed") return {0, 100, 100};
  if (key == "range") return {1, 120, 119};
  if (key == "cond") return {1, 1e30, 60, true};
  if (key == "density") return {1e-4, 1, 40, true};
  if (key == "sigma" || key == "value" || key == "step") return {1e-3, 1e3, 60, true};
  return {-10, 10, 80};
}

QString spelled(const QString& key, double value) {
  if (!reachOf(key).logarithmic) return QString::number(value);
  const double rounded = QString::number(value, 'g', 2).toDouble();
  return QString::number(key == "n" ? std::round(rounded) : rounded, 'g', 5)
      .replace("e+0", "e")
      .replace("e+", "e");
}

class Slider : public QSlider {
 public:
  using QSlider::QSlider;

 protected:
  // Scrolling the side panel must not change what passes under the pointer.
  void wheelEvent(QWheelEvent* event) override {
    hasFocus() ? QSlider::wheelEvent(event) : event->ignore();
  }
};

class GeneratorPanel : public QWidget {
 public:
  explicit GeneratorPanel(Session& session) : m_session(session), m_form(compactForm(this)) {
    m_families = new ChoiceBox("family", {}, [this](const QString& name) { chooseFamily(name); });
    m_form->addRow("Kind", m_families);
    addParameter("n");
    addParameter("seed");
    for (const io::generator_info& info : io::generators()) {
      m_families->addItem(qs(info.name), qs(info.name));
      m_families->setItemData(m_families->count() - 1, plainTip(qs(info.summary)), Qt::ToolTipRole);
      m_defaults[qs(info.name)] = "n=1e6,seed=1," + qs(info.parameters);
      for (const QString& setting : qs(info.parameters).split(','))
        addParameter(setting.section('=', 0, 0));
    }
    follow(session, this, [this] { showSetup(); });
  }

 private:
  struct Parameter {
    QWidget* row;
    QSlider* slider;
    TextField* field;
  };

  void addParameter(const QString& key) {
    if (m_parameters.contains(key)) return;
    const Parameter added{
        new QWidget, new Slider(Qt::Horizontal),
        new TextField(key, {}, [this, key](const QString& text) { set(key, text); })};
    added.slider->setObjectName(key + "Slider");
    added.slider->setAccessibleName(key);
    added.slider->setRange(0, reachOf(key).steps);
    added.slider->setFocusPolicy(Qt::StrongFocus);
    connect(added.slider, &QSlider::valueChanged, this,
            [this, key](int step) { set(key, spelled(key, reachOf(key).at(step))); });
    added.field->setFixedWidth(fontMetrics().horizontalAdvance("20000000x2") + 12);
    auto* layout = new QHBoxLayout(added.row);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(added.slider, 1);
    layout->addWidget(added.field);
    if (key == "n") added.field->setToolTip("A length, or a shape such as 4096x64");
    m_form->addRow(key, added.row);
    m_parameters[key] = added;
  }

  void set(const QString& key, const QString& text) {
    m_session.edit([&](Setup& setup) {
      const bool isShape = key == "n" && text.contains('x');
      if (key == "n")
        setup.generator = withGeneratorSetting(setup.generator, isShape ? "n" : "shape", {});
      if (key == "n" && !isShape) setup.setFlag("axis", {});
      setup.generator = withGeneratorSetting(setup.generator, isShape ? "shape" : key,
                                             QString(text).replace(',', '.'));
    });
  }

  void chooseFamily(const QString& name) {
    m_session.edit([&](Setup& setup) {
      QString next = "gen:" + name;
      for (const char* kept : {"n", "shape", "seed"})
        next = withGeneratorSetting(next, kept, generatorSetting(setup.generator, kept));
      setup.generator = next;
    });
  }

  void showSetup() {
    const QString& spelling = m_session.setup().generator;
    const QString family = spelling.section(',', 0, 0).section(':', 1, 1).remove("-conditioned");
    m_families->setValue(family);
    for (const auto& [key, parameter] : m_parameters.asKeyValueRange()) {
      const QString fallback = generatorSetting(m_defaults.value(family), key);
      QString text = generatorSetting(spelling, key);
      if (key == "n" && text.isEmpty()) text = generatorSetting(spelling, "shape");
      m_form->setRowVisible(parameter.row, !fallback.isEmpty());
      parameter.field->setPlaceholderText(fallback);
      parameter.field->setValue(text);
      if (parameter.slider->isSliderDown()) continue;
      if (text.isEmpty()) text = fallback;
      double value = 1;
      for (const QString& factor : text.split('x')) {
        const std::optional<std::uint64_t> count = parse_count(factor.toStdString());
        value *= count ? static_cast<double>(*count) : factor.toDouble();
      }
      // Several steps can spell one small length, and the keys must be able to pass them.
      if (spelled(key, reachOf(key).at(parameter.slider->value())) == text) continue;
      const QSignalBlocker quiet(parameter.slider);
      parameter.slider->setValue(reachOf(key).stepOf(value));
    }
  }

  Session& m_session;
  QFormLayout* m_form;
  ChoiceBox* m_families = nullptr;
  QMap<QString, QString> m_defaults;
  QMap<QString, Parameter> m_parameters;
};

}  // namespace

QWidget* makeGeneratorPanel(Session& session) { return new GeneratorPanel(session); }

}  // namespace sumscope::gui
