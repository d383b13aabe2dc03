#include "compiler/quantiser/budget.h"

#include <algorithm>

namespace dtrans::quantiser {
namespace {

// A band's loss at each width from 4 to 8 bits, as a share of its loss with 16 evenly spaced
// levels. It is the squared error of the best levels for a Gaussian, and 8 is where the weights
// started.
constexpr std::array kLossLeft = {0.82, 0.3, 0.09, 0.026, 0.0};

// One more bit for a band.
struct Upgrade {
  double gain;  // For each weight.
  std::size_t weights;
  std::uint8_t* width;
  std::size_t order;  // Settles a tie alike in every library.
};

}  // namespace

// A band's upgrades gain less and less, so they come up in their own order.
compiler::Widths choose_widths(const compiler::Program& program, const Losses& losses,
                               double bits) {
  compiler::Widths widths;
  std::vector<Upgrade> upgrades;
  std::size_t all_weights = 0;
  for (const auto& [index, bands] : losses) {
    const std::size_t weights = program.operations[index].matmul()->inputs * numerics::kBlock;
    widths[index].assign(bands.size(), 4);
    all_weights += bands.size() * weights;
    for (std::size_t band = 0; band < bands.size(); ++band) {
      for (std::size_t more = 1; more < kLossLeft.size(); ++more) {
        const double gain = bands[band] * (kLossLeft.at(more - 1) - kLossLeft.at(more));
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
  Losses losses;
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    const compiler::Matmul* const it = program.operations[index].matmul();
    const std::size_t bands = it != nullptr ? it->outputs / numerics::kBlock : 0;
    // These made-up losses fall across a matrix by less than one bit would gain, so that every
    // matrix gets its share of the last bit.
    for (std::size_t band = 0; band < bands; ++band)
      losses[index].push_back(static_cast<double>(it->inputs) *
                              (2 - static_cast<double>(band) / static_cast<double>(bands)));
  }
  return choose_widths(program, losses, bits);
}

}  // namespace dtrans::quantiser
