#include "plot/scale.hpp"

#include <QRegularExpression>
#include <algorithm>
#include <cmath>

namespace sumscope::gui {
namespace {

constexpr double slotPixels = 24;
constexpr double narrowestZoom = 1e-6;

// The least of 1, 2, 5, 10, 20, ... that is not below `least`.
long double roundStep(long double least) {
  const long double decade = std::pow(10.0L, std::floor(std::log10(least)));
  for (const int factor : {1, 2, 5}) {
    if (factor * decade >= least) return factor * decade;
  }
  return 10 * decade;
}

QString numberLabel(double value, int digits, bool scientific = false) {
  static const QRegularExpression trailingZeros(R"(\.?0*e)");
  return QString::number(value, scientific && value != 0 ? 'e' : 'g', digits)
      .replace(trailingZeros, "e")
      .replace("e+0", "e")
      .replace("e+", "e")
      .replace("e-0", "e-")
      .replace('-', u'−');
}

QString powerLabel(int exponent) {
  if (exponent == 0 || exponent == 1) return exponent == 0 ? "1" : "10";
  QString label = "10";
  for (const QChar c : QString::number(exponent)) {
    label += c == '-' ? QChar(u'⁻') : QStringView(u"⁰¹²³⁴⁵⁶⁷⁸⁹")[c.digitValue()];
  }
  return label;
}

}  // namespace

void Zoom::magnify(double factor, double fraction) {
  const double width = std::clamp((high - low) / factor, narrowestZoom, 1.0);
  low = std::clamp(low + (high - low - width) * fraction, 0.0, 1 - width);
  high = low + width;
}

void Zoom::pan(double fraction) {
  const double width = high - low;
  low = std::clamp(low + fraction * width, 0.0, 1 - width);
  high = low + width;
}

bool Scale::isApart(double value) const {
  return !std::isfinite(value) || (m_axis.logarithmic && value <= 0);
}

Scale::Wide Scale::position(double value) const {
  return m_axis.logarithmic ? std::log10(static_cast<Wide>(value)) : value;
}

void Scale::include(double value) {
  if (isApart(value)) {
    (std::isfinite(value) ? m_hasZero : m_hasBeyond) = true;
    return;
  }
  const Wide at = position(value);
  const bool isFirst = m_least > m_greatest;
  m_least = isFirst ? at : std::min(m_least, at);
  m_greatest = isFirst ? at : std::max(m_greatest, at);
}

void Scale::place(double from, double to, const Zoom& zoom) {
  Wide low = m_least > m_greatest ? 0 : m_least;
  Wide high = m_least > m_greatest ? 0 : m_greatest;
  if (m_axis.range) {
    low = position(m_axis.range->low);
    high = position(m_axis.range->high);
  } else {
    Wide margin = (high - low) * 0.05L;
    if (m_axis.logarithmic) margin = std::max(margin, (0.7L - (high - low)) / 2);
    if (margin == 0) margin = std::max(std::abs(low) / 2, low == 0 ? 1.0L : 0.0L);
    low -= margin;
    high += margin;
  }
  m_low = low + (high - low) * zoom.low;
  m_high = low + (high - low) * zoom.high;
  m_slot = std::copysign(slotPixels, to - from);
  m_from = from + (m_hasZero ? m_slot : 0);
  m_to = to - (m_hasBeyond ? m_slot : 0);
}

double Scale::pixel(double value) const {
  if (isApart(value)) return std::isfinite(value) ? m_from - m_slot / 2 : m_to + m_slot / 2;
  return m_from +
         static_cast<double>((position(value) - m_low) / (m_high - m_low)) * (m_to - m_from);
}

bool Scale::shows(double value) const {
  return isApart(value) || (position(value) >= m_low && position(value) <= m_high);
}

QList<double> Scale::breaks() const {
  QList<double> pixels;
  if (m_hasZero) pixels << m_from;
  if (m_hasBeyond) pixels << m_to;
  return pixels;
}

QList<Tick> Scale::linearTicks(double most) const {
  Wide step = roundStep((m_high - m_low) / most);
  if (m_axis.wholeNumbers) step = std::max(step, 1.0L);
  const Wide largest = std::max({std::abs(m_low), std::abs(m_high), step});
  const int needed =
      static_cast<int>(std::floor(std::log10(largest)) - std::floor(std::log10(step)));
  const int digits = std::clamp(needed + 1, largest < 1e6L ? 6 : 1, 17);
  QList<Tick> found;
  const Wide first = std::ceil(m_low / step);
  for (int i = 0; i <= most + 1 && (first + i) * step <= m_high; ++i) {
    const double at = static_cast<double>((first + i) * step) + 0.0;
    if (std::isfinite(at))
      found << Tick{at, numberLabel(at, digits, largest < 1e-3L || largest >= 1e6L)};
  }
  return found;
}

QList<Tick> Scale::logarithmicTicks(double most) const {
  const Wide decades = m_high - m_low;
  if (decades < 1) {
    Scale linear(Axis{});
    linear.m_low = std::pow(10.0L, m_low);
    linear.m_high = std::pow(10.0L, m_high);
    QList<Tick> found = linear.linearTicks(most);
    found.removeIf([](const Tick& tick) { return tick.at <= 0; });
    return found;
  }
  const bool subdivided = decades * 3 <= most;
  const int step = std::max(1, static_cast<int>(roundStep(decades / most)));
  const bool plain = subdivided || (m_low > -4 && m_high < 5);
  QList<Tick> found;
  for (int power = static_cast<int>(std::floor(m_low / step)) * step; power <= m_high;
       power += step) {
    for (const int factor : {1, 2, 5}) {
      const auto at = static_cast<double>(factor * std::pow(10.0L, power));
      if ((factor != 1 && !subdivided) || isApart(at) || !shows(at)) continue;
      found << Tick{at, plain ? numberLabel(at, 5) : powerLabel(power)};
    }
  }
  return found;
}

QList<Tick> Scale::ticks(double spacing) const {
  if (m_axis.hidden) return {};
  const double most = std::max(2.0, std::abs(m_to - m_from) / spacing);
  QList<Tick> found;
  if (m_axis.ticks.isEmpty() && (m_least <= m_greatest || m_axis.range)) {
    found = m_axis.logarithmic ? logarithmicTicks(most) : linearTicks(most);
  }
  for (const Tick& tick : m_axis.ticks) {
    if (shows(tick.at)) found << tick;
  }
  if (m_hasZero) found.prepend({0, "0"});
  if (m_hasBeyond) found << Tick{HUGE_VAL, m_axis.beyond};
  return found;
}

}  // namespace sumscope::gui
