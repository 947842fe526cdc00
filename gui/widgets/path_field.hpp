#pragma once

#include "widgets/controls.hpp"

namespace sumscope::gui {

/// A path or a generator, typed or browsed for. Paths are reported absolute.
class PathField : public QWidget {
 public:
  enum Kind : std::uint8_t { Files, FilesAndFolders };

  PathField(const QString& name, const QString& placeholder, Kind kind, const TextSink& chosen);

  void setValue(const QString& path);

 private:
  TextField* m_field;
  QString m_path;
};

}  // namespace sumscope::gui
