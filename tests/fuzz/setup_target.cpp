// The app's saved set-up.
#include "fuzz/target.hpp"
#include "state/setup_file.hpp"

namespace sumscope::fuzz {
namespace {

void fuzz_setup(std::string_view input) {
  const QString path = QString::fromStdString(saved("setup.json", input));
  gui::kindOfFile(path);
  // The first saving may tidy a path's spelling.
  const gui::Setup first = gui::loadSetup(path);
  gui::saveSetup(first, path);
  const gui::Setup second = gui::loadSetup(path);
  require(gui::kindOfFile(path) == gui::FileKind::Setup, "a saved set-up is known as one");
  require(second.flags.size() == first.flags.size() && second.pasted == first.pasted &&
              second.strategies == first.strategies && second.at == first.at,
          "saving loses nothing");
  second.request();
  second.question();
}

}  // namespace

target setup_target() {
  return {"setup", fuzz_setup, {contents_of("tests/gui/setup_schema_1.json")}};
}

}  // namespace sumscope::fuzz
