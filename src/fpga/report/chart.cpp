#include "fpga/report/chart.h"

#include <fmt/format.h>

#include <cmath>

#include "fpga/report/html.h"

namespace dtrans::page {
namespace {

constexpr double kLeft = 76;
constexpr double kRight = 930;
constexpr double kTop = 14;
constexpr double kBottom = 330;

double share_along(const Axis& axis, double value) {
  return std::log(value / axis.least) / std::log(axis.most / axis.least);
}

// Round numbers, closer together on a shorter axis.
std::vector<double> ticks_of(const Axis& axis) {
  const double decades = std::log10(axis.most / axis.least);
  const std::vector<double> steps = decades > 3   ? std::vector<double>{1}
                                    : decades > 1 ? std::vector<double>{1, 2, 5}
                                                  : std::vector<double>{1, 1.5, 2, 3, 4, 5, 7};
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(axis.least)));
       std::pow(10, power) <= axis.most; ++power) {
    for (const double step : steps) {
      const double tick = step * std::pow(10, power);
      if (tick >= axis.least && tick <= axis.most) ticks.push_back(tick);
    }
  }
  return ticks;
}

std::string tick_label(double tick) {
  return tick < 1e3 ? fmt::format("{:g}", tick) : number(tick);
}

}  // namespace

Chart::Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {
  for (const double tick : ticks_of(x_)) {
    marks_ += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                          R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
                          place({tick, y_.least}).x, kTop, kBottom, kBottom + 18, tick_label(tick));
  }
  for (const double tick : ticks_of(y_)) {
    marks_ += fmt::format(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
                          R"(<text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
                          place({x_.least, tick}).y, kLeft, kRight, kLeft - 8, tick_label(tick));
  }
}

Point Chart::place(Point point) const {
  return {kLeft + (kRight - kLeft) * share_along(x_, point.x),
          kBottom - (kBottom - kTop) * share_along(y_, point.y)};
}

void Chart::add_line(const std::vector<Point>& points, std::string_view paint) {
  marks_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="2" points=")", paint);
  for (const Point point : points)
    marks_ += fmt::format("{:.1f},{:.1f} ", place(point).x, place(point).y);
  marks_ += "\"/>\n";
}

void Chart::add_dot(Point point, double radius, std::string_view paint, std::string_view hint) {
  marks_ +=
      fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"><title>{}</title></circle>)",
                  place(point).x, place(point).y, radius, paint, hint);
}

void Chart::add_label(Point point, std::string_view text, std::string_view anchor, double drop) {
  marks_ += fmt::format(R"(<text class="strong" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)",
                        place(point).x, place(point).y + drop, anchor, text);
}

std::string Chart::svg() const {
  return fmt::format(R"svg(<svg viewBox="0 0 960 376" role="img" aria-label="{2} against {1}">{0}
<text x="{3}" y="370" text-anchor="middle">{1}</text>
<text transform="translate(14 {4}) rotate(-90)" text-anchor="middle">{2}</text></svg>)svg",
                     marks_, x_.title, y_.title, (kLeft + kRight) / 2, (kTop + kBottom) / 2);
}

}  // namespace dtrans::page
