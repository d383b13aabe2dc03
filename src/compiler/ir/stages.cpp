#include "compiler/ir/stages.h"

#include <algorithm>
#include <map>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "compiler/ir/describe.h"

namespace dtrans::compiler {
namespace {

std::size_t count_layers(const Program& whole) {
  std::size_t layers = 0;
  for (const Operation& operation : whole.operations)
    layers = operation.layer ? *operation.layer + 1 : layers;
  return layers;
}

// `stage` starts as the whole without its operations, which are too many to copy for each stage.
Program stage_of(const Program& whole, Program stage, std::size_t first, std::size_t end,
                 bool has_head) {
  stage.takes_tokens = first == 0;
  stage.has_head = has_head;
  if (!has_head) stage.buffers[whole.output_buffer()].width = 0;
  std::ranges::copy_if(whole.operations, std::back_inserter(stage.operations),
                       [&](const Operation& it) {
                         return it.layer ? *it.layer >= first && *it.layer < end : has_head;
                       });
  std::map<std::size_t, std::size_t> own_caches;
  for (Operation& operation : stage.operations) {
    if (auto* const attention = std::get_if<Attention>(&operation.kind)) {
      if (attention->appends) {
        own_caches[attention->cache] = stage.kv_caches.size();
        stage.kv_caches.push_back(whole.kv_caches[attention->cache]);
      } else if (!own_caches.contains(attention->cache)) {
        fail(ErrorKind::unsupported,
             "this model's layers cannot be shared out so: {} reads an earlier card's KV cache",
             operation_name(operation));
      }
      attention->cache = own_caches[attention->cache];
    }
  }
  return stage;
}

// How many layers go on the head's card. The other cards share the rest evenly.
std::size_t layers_beside_head(const Program& whole, std::size_t layers, std::size_t cards) {
  const std::size_t head = weight_bytes(whole.operations.back());
  const std::size_t layer = (whole.weight_bytes() - head) / layers;
  const auto largest_with = [&](std::size_t beside) {
    return std::max(head + beside * layer, divide_up(layers - beside, cards - 1) * layer);
  };
  std::size_t best = 1;
  for (std::size_t beside = 2; beside + cards - 1 <= layers; ++beside)
    best = largest_with(beside) < largest_with(best) ? beside : best;
  return best;
}

}  // namespace

std::size_t count_stages(std::size_t cards, std::size_t tensor_cards) {
  if (tensor_cards == 0 || cards % tensor_cards != 0)
    fail(ErrorKind::invalid_argument, "{} cards do not make rings of {}", cards, tensor_cards);
  return cards / tensor_cards;
}

std::vector<Program> split_into_stages(const Program& whole, std::size_t cards) {
  const std::size_t layers = count_layers(whole);
  if (cards == 0 || cards > layers) {
    fail(ErrorKind::invalid_argument, "a model of {0} layers can go on 1 to {0} cards, not {1}",
         layers, cards);
  }
  if (cards == 1) return {whole};
  if (whole.layer_embedding) {
    fail(ErrorKind::unsupported,
         "this model's layers cannot be shared out: each reads the token's per-layer inputs, and "
         "cards pass on only the residual stream");
  }
  const std::size_t rest = layers - layers_beside_head(whole, layers, cards);
  Program bare = whole;
  bare.other_stages_have_state = whole.has_state();
  bare.operations.clear();
  bare.kv_caches.clear();
  std::vector<Program> stages;
  for (std::size_t card = 0; card < cards; ++card) {
    const std::size_t first = rest * card / (cards - 1);
    const std::size_t end = card + 1 == cards ? layers : rest * (card + 1) / (cards - 1);
    stages.push_back(stage_of(whole, bare, first, end, card + 1 == cards));
  }
  return stages;
}

}  // namespace dtrans::compiler
