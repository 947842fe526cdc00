#pragma once

#include "views/view.hpp"

namespace sumscope::gui {

/// The sweep behind one part of a view.
struct SweepPlan {
  Setup setup;
  QStringList over;  ///< as --over takes them
  double timingSeconds = 0;
  bool bounds = false;
  /// Generates these lengths, or takes the first so many values of a file.
  std::vector<std::uint64_t> lengths = {};
  /// With an axis, only the worst slice.
  bool oneSlice = false;
  /// If set, `over` is done in these pieces, so that every strategy advances at once.
  QStringList pieces = {};
};

/// A view of rows, which come from sweeps as they run or from a recorded file.
class SweepView : public View {
 public:
  using View::View;

  QString command() const override;
  Table data() const override;

 protected:
  /// What a generated input takes from a point. A file stays, since its numbers are what the user
  /// came for.
  enum class Follow : std::uint8_t { Nothing, Length, Generator };

  /// One for each part. A plan with no strategies gives no rows.
  virtual QList<SweepPlan> plans() const = 0;
  /// The same parts from a file. Throws `error` if it has nothing for this view.
  virtual std::vector<Rows> partsOf(const Recording& recording) const = 0;

  const Rows& rows(std::size_t part) const { return m_parts->at(part); }
  /// With an axis, the worst slice whose lengths were swept, once that is done.
  const std::optional<study::input_report>& slice() const { return m_slice; }
  /// Whether more rows are on their way.
  bool isFilling() const { return m_filling; }
  /// Selects the conditions of the row whose index a plot's item has for its id.
  void selectOnClick(Plot* plot, std::size_t part, Follow follow);
  std::function<QString(int)> describer(std::size_t part) const;
  /// Whether the lengths of a plan would be generated.
  static bool generatesLengths(const Setup& setup);

  QString workKey() const override;
  Work work() override;

 private:
  std::shared_ptr<const std::vector<Rows>> m_parts;
  std::optional<study::input_report> m_slice;
  bool m_filling = false;
};

/// Each strategy once, under the set-up's own conditions.
QString onceOver(const Setup& setup);

}  // namespace sumscope::gui
