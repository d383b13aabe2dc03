#include "compiler/quantiser/budget.h"

#include <algorithm>

namespace dtrans::quantiser {
namespace {

// The share of its harm with four even bits that a band keeps at each width from 4 on. It is the
// squared error of the best levels for a Gaussian, and 8 is where the weights started.
constexpr std::array kHarmLeft = {0.82, 0.3, 0.09, 0.026, 0.0};

// One more bit for a band.
struct Upgrade {
  double gain;  // For each weight.
  std::size_t weights;
  std::uint8_t* width;
  std::size_t order;  // Settles a tie alike in every library.
};

}  // namespace

// A band's upgrades gain less and less, so they come up in their own order.
compiler::Widths choose_widths(const compiler::Program& program, const Harms& harms, double bits) {
  compiler::Widths widths;
  std::vector<Upgrade> upgrades;
  std::size_t all_weights = 0;
  for (const auto& [index, bands] : harms) {
    const std::size_t weights = program.operations[index].matmul()->inputs * numerics::kBlock;
    widths[index].assign(bands.size(), 4);
    all_weights += bands.size() * weights;
    for (std::size_t band = 0; band < bands.size(); ++band) {
      for (std::size_t more = 1; more < kHarmLeft.size(); ++more) {
        const double gain = bands[band] * (kHarmLeft.at(more - 1) - kHarmLeft.at(more));
        upgrades.push_back(
            {gain / static_cast<double>(weights), weights, &widths[index][band], upgrades.size()});
      }
    }
  }
  std::ranges::sort(upgrades, {}, [](const Upgrade& it) { return std::pair(-it.gain, it.order); });

  auto left = static_cast<std::size_t>((bits - 4) * static_cast<double>(all_weights));
  for (const Upgrade& it : upgrades) {
    if (it.weights > left) continue;
    left -= it.weights;
    ++*it.width;
  }
  return widths;
}

compiler::Widths even_widths(const compiler::Program& program, double bits) {
  Harms harms;
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    const compiler::Matmul* const it = program.operations[index].matmul();
    const std::size_t bands = it != nullptr ? it->outputs / numerics::kBlock : 0;
    // They fall by less than a bit's worth, so that every matrix has its share of the last one.
    for (std::size_t band = 0; band < bands; ++band)
      harms[index].push_back(static_cast<double>(it->inputs) *
                             (2 - static_cast<double>(band) / static_cast<double>(bands)));
  }
  return choose_widths(program, harms, bits);
}

}  // namespace dtrans::quantiser
