// One strategy's sum as the trace view holds it. A long one is never held whole: it is run again to
// reach another stretch of its steps.
#pragma once

#include <QString>

#include "study/excerpt.hpp"
#include "study/trace.hpp"

namespace sumscope::gui {

/// A probed tree is named by the absolute path of its file.
inline bool isProbed(const QString& name) { return name.startsWith('/'); }

class TracedSum {
 public:
  /// `terms` is one vector. With no more than `maxWhole` of them, all the steps are kept.
  TracedSum(const QString& name, const study::excerpt& terms, std::uint64_t maxWhole,
            progress& monitor);

  /// Makes sure that it has this step, or its last, and those around it.
  void reach(std::uint64_t step, progress& monitor);
  bool has(std::uint64_t step) const;
  /// All of a short sum, and of a long one a few steps around this one.
  std::shared_ptr<const study::addition_tree> treeAt(std::uint64_t step, std::size_t size) const;

  const study::error_history& history() const { return *m_history; }
  bool isWhole() const { return !m_task; }
  /// Whether no kernel here would add in this order on every run.
  bool isSimulated() const { return m_isSimulated; }

 private:
  study::excerpt m_terms;
  std::optional<study::traced_task> m_task;
  std::shared_ptr<const study::error_history> m_history;
  std::shared_ptr<const study::addition_tree> m_steps;
  bool m_isSimulated = false;
};

}  // namespace sumscope::gui
