// The views, each of which is private to its file.
#pragma once

#include "views/view.hpp"

namespace sumscope::gui {

/// From this many values on, a view whose work takes long shows something cheaper first.
inline constexpr std::uint64_t minWorthAPreview = 100'000;

View* makeOverview(Session& session);
View* makeErrorView(Session& session);
View* makeAlignmentView(Session& session);
View* makeLaunchView(Session& session);
View* makeVarianceView(Session& session);
View* makeSpeedView(Session& session);
View* makeTraceView(Session& session);
View* makeAdviseView(Session& session);
View* makeExplainView(Session& session);
View* makeCompareView(Session& session);
View* makeDriftView(Session& session);
View* makeTensorsView(Session& session);
View* makeOutputsView(Session& session);
View* makeDataView(Session& session);
View* makeLocateView(Session& session);
View* makeStartView(Session& session);

/// The first ten have the keys Ctrl+1 to Ctrl+0. The caller owns them.
inline QList<View*> makeViews(Session& session) {
  QList<View*> views;
  for (const auto make : {makeOverview, makeErrorView, makeAlignmentView, makeLaunchView,
                          makeVarianceView, makeSpeedView, makeTraceView, makeAdviseView,
                          makeExplainView, makeCompareView, makeDriftView, makeTensorsView,
                          makeOutputsView, makeDataView, makeLocateView, makeStartView}) {
    views << make(session);
  }
  return views;
}

struct ViewGroup {
  QString question;
  QString summary;
  QStringList views;  ///< the first is where it opens
};

inline const QList<ViewGroup>& viewGroups() {
  static const QList<ViewGroup> all = {
      {"Start", {}, {"start"}},
      {"How wrong is it?",
       "Each order's error, down to the bit that one addition lost.",
       {"overview", "tensors", "outputs", "data", "trace", "error"}},
      {"What changes it?",
       "A race, the address, the SIMD width or a GPU's launch shape.",
       {"variance", "alignment", "launch"}},
      {"What cures it?", "The sum to ship, its code, and what it costs.", {"advise", "speed"}},
      {"Why do two runs differ?",
       "Checkpoints, traces of a training, or a number that someone printed.",
       {"compare", "locate", "explain", "drift"}}};
  return all;
}

}  // namespace sumscope::gui
