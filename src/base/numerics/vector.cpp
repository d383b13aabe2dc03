#include "base/numerics/vector.h"

#include <numeric>
#include <vector>

#include "base/numerics/nonlinear.h"

namespace dtrans::numerics {

Routes route(std::span<const float> scores, std::size_t chosen, bool renormalises,
             bool is_integer) {
  const auto score_of = [&](std::size_t expert) { return limited(scores[expert]); };
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(
      order, order.begin() + static_cast<std::ptrdiff_t>(chosen), {},
      [&](std::size_t expert) { return std::pair(-score_of(expert), expert); });

  const auto power_of = [&](std::size_t expert) {
    return route_power(score_of(expert), score_of(order[0]));
  };
  float total = 0;
  for (std::size_t i = 0; i < (renormalises ? chosen : scores.size()); ++i)
    total += power_of(renormalises ? order[i] : i);

  Routes routes{};
  for (std::size_t rank = 0; rank < chosen; ++rank) {
    routes[rank] = static_cast<float>(order[rank]);
    routes[kMostChosen + rank] =
        power_of(order[rank]) * (is_integer ? reciprocal(total) : 1 / total);
  }
  return routes;
}

}  // namespace dtrans::numerics
