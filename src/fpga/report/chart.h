// Points and lines on two logarithmic axes, as SVG.
#pragma once

#include <string>
#include <vector>

namespace dtrans::page {

struct Point {
  double x = 0;
  double y = 0;
};

struct Axis {
  std::string title;
  double least = 1;
  double most = 10;
};

class Chart {
 public:
  Chart(Axis x, Axis y);

  void add_line(const std::vector<Point>& points, std::string_view paint);
  /// `hint` shows under the pointer.
  void add_dot(Point point, double radius, std::string_view paint, std::string_view hint);
  /// `anchor` is SVG's, and `drop` is in pixels.
  void add_label(Point point, std::string_view text, std::string_view anchor, double drop);

  [[nodiscard]] std::string svg() const;

 private:
  [[nodiscard]] Point place(Point point) const;

  Axis x_;
  Axis y_;
  std::string marks_;
};

}  // namespace dtrans::page
