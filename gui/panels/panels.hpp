// The sections of the side panel. Each edits the session's set-up and follows it.
#pragma once

#include <QFormLayout>

#include "state/session.hpp"

namespace sumscope::gui {

/// `open` asks the user for a file.
QWidget* makeInputPanel(Session& session, const std::function<void()>& open);
QWidget* makeGeneratorPanel(Session& session);
QWidget* makeArithmeticPanel(Session& session);
QWidget* makeStrategyPanel(Session& session);
QWidget* makeConditionsPanel(Session& session);

/// For what `makeConditionsPanel` made: hides those that are neither among these nor set.
void showConditions(QWidget& panel, condition_set heeded, const conditions& defaults);

QString labelOf(condition c);

/// Calls `update` after every change to the set-up or the source.
void follow(Session& session, QObject* owner, const std::function<void()>& update);

/// Sets one of the set-up's flags.
std::function<void(const QString&)> flagSetter(Session& session, const QString& name);

/// It must hold no label that wraps: with that and a hidden row, Qt 6.4 writes out of bounds.
QFormLayout* compactForm(QWidget* owner);

}  // namespace sumscope::gui
