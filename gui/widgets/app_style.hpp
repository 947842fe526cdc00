#pragma once

#include <QString>

namespace sumscope::gui {

/// `system`, `light` or `dark`, for the whole application.
void applyTheme(const QString& name);

}  // namespace sumscope::gui
