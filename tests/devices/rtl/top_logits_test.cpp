// The `best` and `top` sinks, against a sort of all the CPU's logits.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "compiler/lowering/compile.h"
#include "devices/cpu/cpu_device.h"
#include "helpers/cards.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

using engine::Row;

// What the logits look like along the vocabulary.
enum class Pattern { random, rising, falling, all_equal, few_values, zeros, all_negative };

// A logit whose scale is zero is its bias.
void impose(Pattern pattern, compiler::Program& program, Random& random) {
  if (pattern == Pattern::random) return;
  const auto& head = std::get<compiler::Matmul>(program.operations.back().kind);
  auto* const scales = const_cast<float*>(program.at<float>(head.scales));  // NOLINT(*-const-cast)
  auto* const biases = const_cast<float*>(program.at<float>(head.bias));    // NOLINT(*-const-cast)
  for (std::size_t token = 0; token < program.vocabulary; ++token) {
    if (pattern != Pattern::all_negative) scales[token] = 0;
    switch (pattern) {
      case Pattern::rising: biases[token] = static_cast<float>(token) - 300; break;
      case Pattern::falling: biases[token] = -static_cast<float>(token); break;
      case Pattern::all_equal: biases[token] = -1; break;
      case Pattern::few_values: biases[token] = random.from(0, 19) == 0 ? 2 : -2; break;
      case Pattern::zeros: biases[token] = token % 3 == 2 ? 0.0F : -0.0F; break;
      default: biases[token] = -1000;
    }
  }
}

std::vector<Token> by_rank(std::span<const float> logits) {
  std::vector<Token> tokens(logits.size());
  std::iota(tokens.begin(), tokens.end(), 0);
  std::ranges::sort(tokens, {}, [&](Token token) { return std::pair(-logits[token], token); });
  return tokens;
}

void expect_best(std::span<const Row> rows, const engine::Logits& all,
                 const engine::Logits& found) {
  auto kept = found.begin();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row].wants_logits()) continue;
    std::vector<Token> expected = by_rank(all[row].values);
    expected.resize(rows[row].top_k);
    ASSERT_EQ(std::vector(kept->tokens.begin(), kept->tokens.end()), expected) << "row " << row;
    for (std::size_t rank = 0; rank < expected.size(); ++rank)
      ASSERT_EQ(kept->values[rank], all[row].values[expected[rank]]);
    ++kept;
  }
  EXPECT_EQ(kept, found.end());
}

class TopLogits : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(TopLogits, AreTheCpusWithTiesToTheEarlierToken) {
  const auto [name, seed] = GetParam();
  const backend::Hardware hardware = hardware_named(name);
  Random random(seed);
  model::Shape shape = small_shape(true);
  shape.layers = shape.heads = shape.kv_heads = 1;
  shape.width = shape.hidden = 64;
  shape.vocabulary = 256 * hardware.epilogue_width * random.from(2, 3) + random.from(1, 63);
  auto program = compiler::compile(random_model(shape, random), DType::int8, 0, 1);
  impose(static_cast<Pattern>(seed % 7), program, random);

  const auto stalls = seed % 2 == 1 ? std::optional<std::uint64_t>(seed) : std::nullopt;
  const auto card = card::make_device(program, {hardware, backend::map_memory(program, hardware)},
                                      simulate(hardware, {.random_stalls = stalls}));
  const auto cpu = cpu::make_device(program, {Kernels::reference, 1});

  // Every row with 64, every row greedy, some rows with any number, and one row with 64.
  for (int round = 0; round < 4; ++round) {
    std::vector<Row> rows;
    for (const Token token : random.tokens(round == 3 ? 1 : hardware.tile_tokens, shape.vocabulary))
      rows.push_back({0, rows.size(), token, Wants::all});
    const engine::Logits all = cpu->step(rows, {});
    for (Row& row : rows) {
      const std::size_t count = round == 1 ? 1 : round == 2 ? random.from(1, 64) : 64;
      row = engine::wanting(row, count, shape.vocabulary);
      if (round == 2 && random.from(0, 2) == 0) row.wants = Wants::nothing;
    }
    expect_best(rows, all, card->step(rows, {}));
  }
}

INSTANTIATE_TEST_SUITE_P(Small, TopLogits,
                         testing::Combine(testing::Values("ecp5", "kv260"), testing::Range(0, 7)),
                         kBoardAndSeed);
INSTANTIATE_TEST_SUITE_P(Acceptance, TopLogits,
                         testing::Combine(testing::Values("u280", "deep", "flat"),
                                          testing::Range(7, 14)),
                         kBoardAndSeed);

}  // namespace
}  // namespace dtrans::test
