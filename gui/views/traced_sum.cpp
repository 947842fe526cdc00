#include "views/traced_sum.hpp"

#include "study/axis.hpp"

namespace sumscope::gui {
namespace {

// Enough to hold the neighbours of a step in an order of a thousand lanes.
constexpr std::uint64_t stepsEachWay = 4096;
constexpr std::uint64_t stepsAtAnEdge = 1024;

}  // namespace

TracedSum::TracedSum(const QString& name, const study::excerpt& terms, std::uint64_t maxWhole,
                     progress& monitor)
    : m_terms(terms) {
  const values x = terms.data.data;
  if (isProbed(name)) {
    m_steps = std::make_shared<study::addition_tree>(
        study::trace_tree(study::read_tree_file(name.toStdString()), x));
  } else {
    const plan p =
        study::formed(make_plan(strategy::parse(name.toStdString()), x.type, terms.asked.chosen),
                      terms.data.info);
    const auto& with = terms.asked.with_array;
    const study::traced_task task{p, x, with ? with->data : values()};
    m_isSimulated = p.where == backend::model || p.races();
    if (x.count > maxWhole) {
      constexpr std::size_t samples = 1000;
      m_task = task;
      m_history =
          std::make_shared<study::error_history>(study::running_error(task, samples, monitor));
      return;
    }
    m_steps = std::make_shared<study::addition_tree>(study::trace_tree(task));
  }
  m_history = std::make_shared<study::error_history>(study::running_error(*m_steps));
}

bool TracedSum::has(std::uint64_t step) const {
  if (!m_steps) return false;
  if (isWhole() || m_history->steps == 0) return true;
  const auto holds = [&](std::uint64_t number) {
    return m_steps
        ->find(static_cast<std::int64_t>(m_steps->count + std::min(number, m_history->steps - 1)))
        .has_value();
  };
  return holds(step - std::min(step, stepsAtAnEdge)) && holds(step + stepsAtAnEdge);
}

void TracedSum::reach(std::uint64_t step, progress& monitor) {
  if (has(step)) return;
  step = std::min(step, m_history->steps);
  m_steps = std::make_shared<study::addition_tree>(study::trace_steps(
      m_task.value(), step - std::min(step, stepsEachWay), 2 * stepsEachWay, monitor));
}

std::shared_ptr<const study::addition_tree> TracedSum::treeAt(std::uint64_t step,
                                                              std::size_t size) const {
  return isWhole()
             ? m_steps
             : std::make_shared<study::addition_tree>(study::part_around(*m_steps, step, size));
}

}  // namespace sumscope::gui
