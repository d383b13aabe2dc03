#include "compiler/ir/stages.h"

#include <algorithm>

#include "base/support/counting.h"
#include "base/support/fail.h"

namespace dtrans::compiler {
namespace {

Program stage_of(const Program& whole, std::size_t first, std::size_t layers) {
  Program stage = whole;
  stage.layers = layers;
  stage.takes_tokens = first == 0;
  stage.has_head = first + layers == whole.layers;
  stage.operations.clear();
  for (std::size_t index = 0; index < whole.operations.size(); ++index) {
    const std::optional<std::size_t> layer = layer_of(whole, index);
    if (layer ? *layer < first || *layer >= first + layers : !stage.has_head) continue;
    Operation& kept = stage.operations.emplace_back(whole.operations[index]);
    if (layer) std::visit([first](auto& operation) { operation.layer -= first; }, kept);
  }
  return stage;
}

// Layers are alike, so all that there is to choose is how many go with the head.
std::size_t layers_beside_head(const Program& whole, std::size_t cards) {
  const std::size_t head = std::get<Linear>(whole.operations.back()).bytes();
  const std::size_t layer = (whole.weight_bytes() - head) / whole.layers;
  const auto largest_with = [&](std::size_t beside) {
    return std::max(head + beside * layer, divide_up(whole.layers - beside, cards - 1) * layer);
  };
  std::size_t best = 1;
  for (std::size_t beside = 2; beside + cards - 1 <= whole.layers; ++beside)
    best = largest_with(beside) < largest_with(best) ? beside : best;
  return best;
}

}  // namespace

std::vector<Program> share_out(const Program& whole, std::size_t cards) {
  if (cards == 0 || cards > whole.layers) {
    fail(ErrorKind::invalid_argument, "a model of {0} layers can go on 1 to {0} cards, not {1}",
         whole.layers, cards);
  }
  if (cards == 1) return {whole};
  const std::size_t rest = whole.layers - layers_beside_head(whole, cards);
  std::vector<Program> stages;
  for (std::size_t card = 0; card < cards; ++card) {
    const std::size_t first = rest * card / (cards - 1);
    const std::size_t end = card + 1 == cards ? whole.layers : rest * (card + 1) / (cards - 1);
    stages.push_back(stage_of(whole, first, end - first));
  }
  return stages;
}

}  // namespace dtrans::compiler
