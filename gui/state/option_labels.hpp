#pragma once

#include <string>

namespace sumscope::gui {

/// An option as the label of its control: the app's `option_spelling`.
std::string optionLabel(std::string_view key, std::string_view value);

}  // namespace sumscope::gui
