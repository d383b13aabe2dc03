// The quantiser and the norm against the scalar specification.
#include <Vblock_bench.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "base/numerics/norm.h"
#include "hw/bench.h"

namespace dtrans::test {
namespace {

using numerics::kBlock;

constexpr std::size_t kWordValues = 16;

// From far below the least exponent to past saturation.
std::vector<float> random_values(Random& random) {
  std::vector<float> values =
      random.floats(kBlock, std::ldexp(1.0F, static_cast<int>(random.from(0, 100)) - 64));
  const std::size_t kind = random.from(0, 9);
  if (kind == 0) values.assign(kBlock, values[0]);
  if (kind == 1) values.assign(kBlock, 0);
  if (kind == 2) values[random.from(0, kBlock - 1)] *= 1000;
  if (kind == 3) values[random.from(0, kBlock - 1)] = -std::numeric_limits<float>::infinity();
  return values;
}

void send(Bench<Vblock_bench>& bench, std::span<const float> values, int gap) {
  bench.valid_i = 1;
  for (std::size_t word = 0; word < kBlock / kWordValues; ++word) {
    bench.word_i = static_cast<CData>(word);
    put(bench.values_i, &values[word * kWordValues]);
    bench.tick();
  }
  bench.valid_i = 0;
  bench.tick(gap);
}

TEST(BlockUnits, QuantiseAsSpecified) {
  Random random(1);
  Bench<Vblock_bench> bench;
  std::vector<std::pair<int, int>> expected;  // Each value, with its block's exponent.
  std::vector<std::pair<int, int>> found;
  bench.watch = [&] {
    for (std::size_t i = 0; i < kWordValues && bench.valid_o != 0; ++i)
      found.emplace_back(static_cast<std::int8_t>(bench.values_o[i / 4] >> i % 4 * 8),
                         bench.exponent_o);
  };
  for (int i = 0; i < 2000; ++i) {
    const std::vector<float> values = random_values(random);
    bench.rotates_i = static_cast<CData>(random.from(0, 1));
    const numerics::Block block = numerics::quantise(
        numerics::block_of(std::span(values), 0),
        bench.rotates_i != 0 ? numerics::Rotation::hadamard : numerics::Rotation::none);
    for (const std::int8_t value : block.values) expected.emplace_back(value, block.exponent);
    send(bench, values, i % 3 == 0 ? i % 7 : 0);
  }
  bench.tick(100);
  EXPECT_EQ(found, expected);
}

TEST(BlockUnits, GatherTheNormsOfInterleavedRows) {
  Random random(2);
  Bench<Vblock_bench> bench;
  std::vector<std::pair<int, float>> expected;
  std::vector<std::pair<int, float>> found;
  bench.watch = [&] {
    if (bench.has_factor_o != 0)
      found.emplace_back(bench.row_o, std::bit_cast<float>(bench.factor_o));
  };
  for (int round = 0; round < 200; ++round) {
    const std::size_t blocks = round % 10 == 0 ? 64 : random.from(1, 3);
    const numerics::Norm norm{1.0F / static_cast<float>(blocks * kBlock),
                              round % 2 == 0 ? 1e-5F : 0x1p-40F};
    bench.inverse_width_i = std::bit_cast<std::uint32_t>(norm.inverse_width);
    bench.epsilon_i = std::bit_cast<std::uint32_t>(norm.epsilon);
    std::vector<std::vector<float>> rows(random.from(1, 4));
    for (std::size_t block = 0; block < blocks; ++block) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::vector<float> values = random_values(random);
        rows[row].insert(rows[row].end(), values.begin(), values.end());
        bench.row_i = static_cast<CData>(row);
        bench.restarts_i = static_cast<CData>(block == 0);
        bench.closes_i = static_cast<CData>(block + 1 == blocks);
        send(bench, values, round % 3);
        if (block + 1 == blocks) expected.emplace_back(row, numerics::norm_factor(rows[row], norm));
      }
    }
    bench.tick(100);
  }
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace dtrans::test
