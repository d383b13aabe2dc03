// A lane's sums and blocks of attention, and their merge, against the scalar specification.
#include <Vlane_bench.h>
#include <Vmerge_bench.h>
#include <gtest/gtest.h>

#include <bit>

#include "base/numerics/attend.h"
#include "base/numerics/matmul.h"
#include "hw/bench.h"

namespace dtrans::test {
namespace {

using numerics::Block;
using numerics::Head;
using numerics::kBlock;

class Lane : public Bench<Vlane_bench> {
 public:
  Lane() {
    watch = [this] {
      if (has_result_o != 0) results.push_back(static_cast<std::int32_t>(result_o));
      for (std::size_t i = 0; i < 3 && has_header_o != 0; ++i)
        headers.push_back(static_cast<std::int32_t>(header_o[i]));
    };
  }

  /// Gives the op that has been set up, and clears it.
  void issue(CData& kind, bool first = false, bool last = false) {
    kind = 1;
    first_i = static_cast<CData>(first);
    last_i = static_cast<CData>(last);
    tick();
    kind = has_operands_i = ends_query_i = 0;
  }

  void score(const Head& query, std::span<const Head> keys, std::span<const Head> values,
             std::size_t visible) {
    for (part_i = 0; part_i < query.size(); ++part_i) {
      put(operands_i[0], query[part_i].values.data());
      scales_i[0] = static_cast<CData>(query[part_i].exponent & 0x7F);
      issue(has_operands_i);
    }
    std::array<std::int8_t, 5 * kBlock> table{};
    for (std::size_t i = 0; i < keys.size() * query.size(); ++i) {
      const std::size_t position = i / query.size();
      const std::size_t part = i % query.size();
      table[4 * position + part] = static_cast<std::int8_t>(keys[position][part].exponent);
      table[4 * position + 2 + part] = static_cast<std::int8_t>(values[position][part].exponent);
    }
    for (std::size_t position = 0; position < kBlock; position += kBlock / 2) {
      position_i = static_cast<CData>(position);
      put(even_i, &table[4 * position]);
      put(odd_i, &table[4 * position + kBlock]);
      issue(exponents_i);
    }
    for (std::size_t position = 0; position < keys.size(); ++position) {
      position_i = static_cast<CData>(position);
      visible_i = static_cast<CData>(position < visible);
      for (part_i = 0; part_i < query.size(); ++part_i) {
        const bool is_last = part_i + 1U == query.size();
        ends_query_i = static_cast<CData>(is_last && position + 1 == keys.size());
        put(even_i, keys[position][part_i].values.data());
        issue(scores_i, part_i == 0, is_last);
      }
    }
    tick(20);
  }

  void run_pv(std::span<const Head> values) {
    for (part_i = 0; part_i < values[0].size(); ++part_i) {
      for (std::size_t position = 0; position < values.size(); ++position) {
        position_i = static_cast<CData>(position);
        put(odd_i, values[position][part_i].values.data());
        issue(pv_valid_i, false, position + 1 == values.size());
      }
      tick(80);
    }
  }

  std::vector<std::int32_t> results;
  std::vector<std::int32_t> headers;
};

std::vector<Head> random_heads(Random& random, std::size_t count, std::size_t parts, int least,
                               int most) {
  std::vector<Head> heads(count);
  for (Head& head : heads) {
    while (head.size() < parts) head.push_back(random_block(random, least, most));
  }
  return heads;
}

TEST(LaneUnits, SumTwoOutputsForTwoTokens) {
  Random random(1);
  Lane lane;
  std::vector<std::int32_t> expected;
  for (int round = 0; round < 200; ++round) {
    const std::size_t blocks = round == 0 ? 256 : random.from(1, 8);
    const std::vector<Head> weights = random_heads(random, 2, blocks, 0, 0);
    const std::vector<Head> tokens = random_heads(random, 2, blocks, round % 4 == 1 ? -31 : -2, 0);
    for (std::size_t block = 0; block < blocks; ++block) {
      Block borrowed = tokens[1][block];
      for (std::size_t i = 0; i < kBlock; ++i) {
        if (tokens[0][block].values[i] < 0) --borrowed.values[i];
      }
      put(lane.even_i, weights[0][block].values.data());
      put(lane.odd_i, weights[1][block].values.data());
      put(lane.operands_i[0], tokens[0][block].values.data());
      put(lane.operands_i[1], borrowed.values.data());
      for (const std::size_t token : {0, 1})
        lane.scales_i[token] = static_cast<CData>(-tokens[token][block].exponent);
      lane.has_operands_i = 1;
      lane.issue(lane.matmul_i, block == 0, block + 1 == blocks);
    }
    lane.tick(3);
    for (const Head& output : weights) {
      std::vector<std::int8_t> row;
      for (const Block& block : output)
        row.insert(row.end(), block.values.begin(), block.values.end());
      for (const Head& token : tokens) expected.push_back(numerics::matmul_sum({token, 0}, row));
    }
  }
  lane.tick(50);
  EXPECT_EQ(lane.results, expected);
}

TEST(LaneUnits, AttendToTheVisiblePositionsOfABlock) {
  Random random(2);
  Lane lane;
  std::vector<std::int32_t> results;
  std::vector<std::int32_t> headers;
  for (int round = 0; round < 300; ++round) {
    const std::size_t parts = random.from(1, 2);
    const std::size_t positions = random.from(1, kBlock);
    const std::size_t visible = random.from(1, positions);
    const bool is_extreme = round % 4 == 0;
    const Head query =
        random_heads(random, 1, parts, is_extreme ? -48 : -5, is_extreme ? 30 : -3)[0];
    const auto keys =
        random_heads(random, positions, parts, is_extreme ? -48 : -6, is_extreme ? 30 : -4);
    const auto values =
        random_heads(random, positions, parts, is_extreme ? -48 : -3, is_extreme ? 30 : 0);
    lane.score(query, keys, values, visible);
    lane.run_pv(values);

    const numerics::Partial partial = numerics::attend_block(query, std::span(keys).first(visible),
                                                             std::span(values).first(visible));
    for (const numerics::WideBlock& weighted : partial.weighted) {
      results.insert(results.end(), weighted.values.begin(), weighted.values.end());
      headers.insert(headers.end(), {partial.maximum, weighted.exponent, partial.total});
    }
  }
  EXPECT_EQ(lane.headers, headers);
  EXPECT_EQ(lane.results, results);
}

TEST(LaneUnits, MergeBlocksInOrder) {
  constexpr std::size_t kValuesAtOnce = 16;
  Random random(3);
  Bench<Vmerge_bench> bench;
  std::vector<std::uint32_t> expected;
  std::vector<std::uint32_t> found;
  bench.watch = [&] {
    if (bench.valid_o == 0) return;
    found.insert(found.end(), bench.values_o.data(), bench.values_o.data() + kValuesAtOnce);
    found.push_back(bench.scale_o);
  };
  numerics::Partial all;
  for (int round = 0; round < 600; ++round) {
    const int most = round / 128 == 1 ? 4 : -4;
    const numerics::Partial block = numerics::attend_block(random_heads(random, 1, 1, -4, -4)[0],
                                                           random_heads(random, 8, 1, -8, most),
                                                           random_heads(random, 8, 1, -12, 0));
    all = round % 128 == 0 ? block : numerics::merge(all, block);
    const numerics::WideBlock& weighted = all.weighted[0];
    expected.insert(expected.end(), weighted.values.begin(),
                    weighted.values.begin() + kValuesAtOnce);
    expected.push_back(std::bit_cast<std::uint32_t>(
        numerics::attend_scale(weighted.exponent, all.maximum, all.total)));

    bench.merges_i = static_cast<CData>(round % 128 != 0);
    bench.maximum_i = block.maximum & 0x7FFFFF;
    bench.exponent_i = block.weighted[0].exponent & 0x7FFFFF;
    bench.total_i = block.total;
    put(bench.values_i, block.weighted[0].values.data());
    bench.valid_i = 1;
    bench.tick();
    bench.valid_i = 0;
    bench.tick(7);
  }
  bench.tick(50);
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace dtrans::test
