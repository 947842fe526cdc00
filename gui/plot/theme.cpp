#include "plot/theme.hpp"

#include <QPainter>
#include <QPalette>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace sumscope::gui {
namespace {

enum Hue : std::uint8_t { Red, Orange, Sky, Pink, Wine, Indigo, Olive, Grey, Blue, Green };

// On a light background, and lightened for a dark one.
constexpr QRgb hues[][2] = {{0xd55e00, 0xf0772a}, {0xe69f00, 0xf2c14e}, {0x56b4e9, 0x9bd8f7},
                            {0xcc79a7, 0xf0a6cf}, {0x882255, 0xd1527f}, {0x332288, 0xa596f5},
                            {0x999933, 0xbcbc55}, {0x666666, 0xb0b0b0}, {0x0072b2, 0x3d9be0},
                            {0x009e73, 0x22c496}};

struct Assigned {
  const char* name;  // in full, or without its parameters
  Hue hue;
  Marker marker;
};

// No two share both. Blue and green belong to the two cures alone.
constexpr Assigned assigned[] = {
    {"naive", Red, Marker::Circle},
    {"sorted", Olive, Marker::Circle},
    {"pairwise", Sky, Marker::TriangleUp},
    {"kahan:lanes=1", Pink, Marker::Diamond},
    {"kahan", Pink, Marker::Square},
    {"neumaier:lanes=1", Wine, Marker::Diamond},
    {"neumaier", Wine, Marker::Square},
    {"simd", Orange, Marker::Square},
    {"threads-static", Grey, Marker::TriangleUp},
    {"threads-atomic", Grey, Marker::TriangleDown},
    {"allreduce-ring", Olive, Marker::Diamond},
    {"allreduce-tree", Olive, Marker::TriangleUp},
    {"gpu-atomic", Wine, Marker::TriangleDown},
    {"gpu-block-atomic", Indigo, Marker::Circle},
    {"gpu-two-pass", Indigo, Marker::TriangleUp},
    {"gpu-single-pass", Indigo, Marker::TriangleDown},
    {"gpu-kahan", Pink, Marker::TriangleDown},
    {"cub", Olive, Marker::Square},
    {"fixed", Blue, Marker::Square},
    {"exact", Green, Marker::Diamond},
    {"reference", Grey, Marker::Diamond},
    {"numpy", Sky, Marker::Star},
    {"torch", Red, Marker::Star},
    {"tensorflow", Orange, Marker::Star},
    {"jax", Indigo, Marker::Star},
    {"eigen", Grey, Marker::Star},
    {"python", Olive, Marker::Star},
    {"tensorflow-gpu", Orange, Marker::TriangleDown},
    {"torch-cuda", Red, Marker::Square},
    {"torch-cuda-cumsum", Red, Marker::TriangleUp},
    {"torch-cuda-cumsum-det", Orange, Marker::TriangleUp},
    {"torch-cuda-index-add", Red, Marker::Diamond},
    {"torch-cuda-index-add-det", Wine, Marker::Circle},
    {"eigen-tensor", Grey, Marker::Square},
    {"std-reduce", Wine, Marker::Star},
    {"gcc-fast-math", Pink, Marker::Star},
    {"pandas", Indigo, Marker::Square},
    {"mpfr", Sky, Marker::Diamond},
    {"tbb-deterministic", Orange, Marker::Diamond},
    {"loop", Red, Marker::TriangleDown},
};

QPolygonF outline(Marker marker, double radius) {
  const int corners = marker == Marker::Star                                  ? 10
                      : marker == Marker::Square || marker == Marker::Diamond ? 4
                                                                              : 3;
  const double start = marker == Marker::Square ? 0.125 : marker == Marker::TriangleDown ? 0.5 : 0;
  QPolygonF polygon;
  for (int i = 0; i < corners; ++i) {
    const double angle = 2 * std::numbers::pi * (start + static_cast<double>(i) / corners);
    const double reach = radius * (marker != Marker::Star ? 1.28 : i % 2 == 0 ? 1.5 : 0.7);
    polygon << QPointF(reach * std::sin(angle), -reach * std::cos(angle));
  }
  return polygon;
}

}  // namespace

QColor mix(const QColor& from, const QColor& to, double share) {
  const auto between = [&](int a, int b) {
    return static_cast<int>(std::lround(a + (b - a) * share));
  };
  return {between(from.red(), to.red()), between(from.green(), to.green()),
          between(from.blue(), to.blue())};
}

Theme Theme::of(const QPalette& palette) {
  Theme theme;
  theme.background = palette.color(QPalette::Active, QPalette::Base);
  theme.text = palette.color(QPalette::Active, QPalette::Text);
  theme.dark = theme.background.lightness() < theme.text.lightness();
  theme.faint = mix(theme.background, theme.text, 0.66);
  theme.grid = mix(theme.background, theme.text, 0.11);
  theme.wrong = theme.dark ? 0xffb380 : 0xa83c00;
  theme.wrongBackground = mix(theme.background, hues[Red][0], theme.dark ? 0.3 : 0.18);
  return theme;
}

Look Theme::strategy(const QString& name) const {
  const QString spelled = name.section(' ', 0, 0);
  const bool onGpu = name.endsWith(" on the GPU");
  for (const QString& wanted : {spelled, spelled.section(':', 0, 0)}) {
    for (const auto& [known, hue, marker] : assigned) {
      if (wanted != known) continue;
      // Their CPU and GPU kernels can share a plot.
      return {hues[hue][dark], onGpu && hue >= Blue ? Marker::Star : marker};
    }
  }
  // Not qHash, which may change between runs.
  std::uint32_t hash = 0;
  for (const QChar c : spelled) hash = hash * 31 + c.unicode();
  return {hues[hash % Blue][dark],
          static_cast<Marker>(hash / Blue % static_cast<int>(Marker::None))};
}

QColor Theme::sequential(double amount) {
  constexpr QRgb stops[] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                            0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  constexpr int last = std::size(stops) - 1;
  const double place = std::isnan(amount) ? last : std::clamp(amount, 0.0, 1.0) * last;
  const int below = std::min(static_cast<int>(place), last - 1);
  return mix(stops[below], stops[below + 1], place - below);
}

QColor Theme::diverging(double amount) const {
  const double size = std::isnan(amount) ? 1 : std::min(std::abs(amount), 1.0);
  return mix(mix(background, text, 0.25), hues[amount < 0 ? Blue : Red][dark], size);
}

QColor Theme::category(std::size_t index) {
  constexpr QRgb colours[] = {0x88ccee, 0xcc6677, 0xddcc77, 0x117733, 0x332288, 0xaa4499,
                              0x44aa99, 0x999933, 0x882255, 0xee8866, 0x77aadd, 0xffaabb};
  const QColor colour = colours[index % std::size(colours)];
  const std::size_t round = index / std::size(colours) % 3;
  return round == 0 ? colour : mix(colour, round == 1 ? Qt::white : Qt::black, 0.45);
}

QColor Theme::inkOn(const QColor& fill) { return qGray(fill.rgb()) > 130 ? Qt::black : Qt::white; }

void drawMarker(QPainter& painter, const QPointF& centre, const Look& look, double radius,
                bool hollow, const Theme& theme) {
  if (look.marker == Marker::None) return;
  painter.setPen(hollow ? QPen(look.colour, 1.3) : QPen(Qt::NoPen));
  painter.setBrush(hollow ? theme.background : look.colour);
  if (hollow) radius -= 0.3;
  if (look.marker == Marker::Circle) return painter.drawEllipse(centre, radius, radius);
  painter.drawPolygon(outline(look.marker, radius).translated(centre));
}

}  // namespace sumscope::gui
