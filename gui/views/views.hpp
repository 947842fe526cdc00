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

/// In the order of their tabs. The caller owns them.
inline QList<View*> makeViews(Session& session) {
  return {makeOverview(session),    makeErrorView(session),    makeAlignmentView(session),
          makeLaunchView(session),  makeVarianceView(session), makeSpeedView(session),
          makeTraceView(session),   makeAdviseView(session),   makeExplainView(session),
          makeCompareView(session), makeDriftView(session)};
}

}  // namespace sumscope::gui
