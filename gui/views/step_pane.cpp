#include "views/step_pane.hpp"

#include <QBoxLayout>
#include <QTabBar>
#include <cmath>

#include "base/exact_number.hpp"
#include "base/number_text.hpp"
#include "strings.hpp"
#include "views/step_words.hpp"
#include "views/tree_chart.hpp"

namespace sumscope::gui {

StepPane::StepPane() : m_tabs(new QTabBar), m_bits(new BitsPane) {
  m_tabs->setObjectName("roundings");
  m_tabs->setExpanding(false);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  layout->addWidget(m_tabs);
  layout->addWidget(m_bits);
  connect(m_tabs, &QTabBar::currentChanged, this,
          [this](int tab) { m_bits->show(m_roundings.value(tab)); });
}

void StepPane::setMessage(const QString& text) {
  m_tabs->hide();
  m_bits->show({{}, {}, dtype::f64, text});
}

void StepPane::setStep(const study::addition_tree& tree, std::size_t index,
                       std::optional<dtype> typedAs) {
  const trace_step& step = tree.steps[index];
  QStringList operands;
  QStringList remarks{compensationSentence(step, tree.errors[index], tree.accumulator)};
  for (const traced& operand : {step.left, step.right}) {
    if (operand.node == traced::no_node) continue;
    operands << nodeName(tree, operand.node);
    if (typedAs && std::cmp_less(operand.node, tree.count))
      remarks << storageSentence('T' + operands.last().mid(1), operand.sum, *typedAs);
  }
  remarks.removeAll(QString());
  const QString title = QString("%1, %2: %3, in %4")
                            .arg(qs(tree.label), nodeName(tree, step.result.node),
                                 operands.join(" + "), qs(name_of(tree.accumulator)));

  const QSignalBlocker quiet(m_tabs);
  while (m_tabs->count() != 0) m_tabs->removeTab(0);
  m_roundings.clear();
  // It opens on the rounding that cost most, or else on the one that is made up for.
  std::pair<double, int> best{-1, 0};
  for (const study::rounding& done : study::roundings_in(step, tree.accumulator)) {
    const double made = std::isfinite(done.result) ? done.error().round_to(dtype::f64) : 0;
    const int tab =
        m_tabs->addTab(qs(done.name) + (made == 0 ? "" : ": off by " + qs(figure(made))));
    const double weight = done.is_compensated ? 0 : made == 0 ? -1 : std::abs(made);
    if (weight > best.first) best = {weight, tab};
    m_roundings << BitsPane::Addition{
        title, done, tree.accumulator,
        (QStringList{roundingSentences(done, tree.accumulator)} + remarks).join(' ')};
  }
  if (m_roundings.isEmpty()) {
    m_roundings << BitsPane::Addition{
        title,
        {},
        tree.accumulator,
        "The loop ends and drops its correction. " + remarks.join(' ')};
  }
  m_tabs->setCurrentIndex(best.second);
  m_tabs->setVisible(m_roundings.size() > 1);
  m_bits->show(m_roundings[best.second]);
}

}  // namespace sumscope::gui
