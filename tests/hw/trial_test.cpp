// The trial units compute the specification, so their area is the area of the real arithmetic.
#include <gtest/gtest.h>

#include "Vattend_power.h"
#include "Vattend_weight.h"
#include "Vlinear_sum.h"
#include "Vrotate.h"
#include "helpers/random_model.h"
#include "numerics/attend.h"
#include "numerics/linear.h"

namespace dtrans::numerics {
namespace {

template <class Unit>
void tick(Unit& unit, int cycles = 1) {
  for (int cycle = 0; cycle < cycles; ++cycle) {
    unit.clk_i = 0;
    unit.eval();
    unit.clk_i = 1;
    unit.eval();
  }
}

template <class Port>
void drive(Port& port, int bits, int value) {
  port = static_cast<Port>(value & ((1 << bits) - 1));
}

int signed_value(std::uint32_t port, int bits) {
  return static_cast<int>(port << (32 - bits)) >> (32 - bits);
}

int between(test::Random& random, int least, int most) {
  return least + static_cast<int>(random.from(0, static_cast<std::size_t>(most - least)));
}

Block random_block(test::Random& random, int largest, int exponent) {
  Block block{.exponent = exponent};
  const bool is_extreme = random.from(0, 9) == 0;
  for (std::int8_t& value : block.values) {
    value = static_cast<std::int8_t>(is_extreme ? -largest : between(random, -largest, largest));
  }
  return block;
}

// An int4 weight times its group's scale is an int8 weight, as long as the product is within 127.
TEST(Trial, LinearSum) {
  test::Random random(1);
  Vlinear_sum unit;
  for (int row = 0; row < 400; ++row) {
    const bool is_int4 = row % 2 == 1;
    LinearInput input{.blocks = {}, .exponent = 0};
    std::vector<std::int8_t> weights;
    unit.int4_i = is_int4 ? 1 : 0;
    for (std::size_t left = random.from(1, 64); left > 0; --left) {
      const Block& block = input.blocks.emplace_back(
          random_block(random, 127, -between(random, 0, 5) * between(random, 0, 8)));
      const Block stored = random_block(random, is_int4 ? (row % 4 == 1 ? 7 : 4) : 127, 0);
      const int largest_scale = row % 4 == 1 ? 18 : 31;
      const std::array scales = {between(random, -largest_scale, largest_scale),
                                 between(random, -largest_scale, largest_scale)};
      std::array<int, 2> dots{};
      for (std::size_t i = 0; i < kBlock; ++i) {
        dots[i / 32] += block.values[i] * stored.values[i];
        weights.push_back(
            static_cast<std::int8_t>(stored.values[i] * (is_int4 ? scales[i / 32] : 1)));
      }
      unit.first_i = input.blocks.size() == 1 ? 1 : 0;
      drive(unit.low_dot_i, 20, dots[0]);
      drive(unit.high_dot_i, 20, dots[1]);
      drive(unit.low_scale_i, 6, scales[0]);
      drive(unit.high_scale_i, 6, scales[1]);
      drive(unit.shift_i, 5, std::min(-block.exponent, kLongestShift));
      tick(unit);
    }
    tick(unit, 3);
    ASSERT_EQ(signed_value(unit.sum_o, 32), linear_sum(input, weights)) << row;
  }
}

struct Power {
  int mantissa;
  int exponent;
};

Power power_of(Vattend_power& unit, const Head& query, const Head& key) {
  for (std::size_t part = 0; part < query.size(); ++part) {
    unit.first_i = part == 0 ? 1 : 0;
    drive(unit.dot_i, 21, dot(query[part].values, key[part].values));
    drive(unit.query_exponent_i, 7, query[part].exponent);
    drive(unit.key_exponent_i, 7, key[part].exponent);
    tick(unit);
  }
  tick(unit, 2);
  return {unit.mantissa_o, signed_value(unit.exponent_o, 23)};
}

// Returns the weighted sum of the first part of the values, which is the array's job.
WideBlock weigh(Vattend_weight& unit, const std::vector<Power>& powers,
                const std::vector<Head>& values) {
  WideBlock weighted;
  const std::size_t count = powers.size();
  for (std::size_t cycle = 0; cycle < 2 * count + 2; ++cycle) {
    const std::size_t position = cycle % count;
    unit.first_i = position == 0 ? 1 : 0;
    unit.find_maxima_i = cycle < count ? 1 : 0;
    drive(unit.mantissa_i, 7, powers[position].mantissa);
    drive(unit.exponent_i, 23, powers[position].exponent);
    drive(unit.value_exponent_i, 7, values[position][0].exponent);
    tick(unit);
    if (cycle < count + 2) continue;
    for (std::size_t i = 0; i < kBlock; ++i) {
      weighted.values[i] += unit.weight_o * values[cycle - count - 2][0].values[i];
    }
  }
  weighted.exponent = signed_value(unit.weighted_exponent_o, 23);
  return weighted;
}

TEST(Trial, AttendBlock) {
  test::Random random(2);
  Vattend_power power;
  Vattend_weight weight;
  for (int round = 0; round < 400; ++round) {
    const std::size_t parts = random.from(1, 4);
    const auto head = [&] {
      Head blocks;
      for (std::size_t part = 0; part < parts; ++part) {
        blocks.push_back(random_block(
            random, 127, round % 8 == 0 ? between(random, -48, 30) : between(random, -7, -4)));
      }
      return blocks;
    };
    const Head query = head();
    std::vector<Head> keys;
    std::vector<Head> values;
    std::vector<Power> powers;
    for (std::size_t left = random.from(1, kBlock); left > 0; --left) {
      powers.push_back(power_of(power, query, keys.emplace_back(head())));
      values.push_back(head());
    }
    const WideBlock weighted = weigh(weight, powers, values);
    const Partial expected = attend_block(query, keys, values);
    ASSERT_EQ(signed_value(weight.maximum_o, 23), expected.maximum);
    ASSERT_EQ(signed_value(weight.total_o, 32), expected.total);
    ASSERT_EQ(weighted.exponent, expected.weighted[0].exponent);
    ASSERT_EQ(weighted.values, expected.weighted[0].values);
  }
}

TEST(Trial, Rotate) {
  test::Random random(3);
  Vrotate unit;
  for (int round = 0; round < 50; ++round) {
    std::array<std::int32_t, kBlock> values{};
    for (std::int32_t& value : values) value = round == 0 ? -32767 : between(random, -32767, 32767);
    for (std::size_t i = 0; i < kBlock / 2; ++i) {
      unit.values_i[i] =
          static_cast<std::uint32_t>((values[2 * i] & 0xFFFF) | values[2 * i + 1] << 16);
    }
    tick(unit, 6);
    rotate(std::span(values));
    for (std::size_t bit = 0; bit < kBlock * 22; ++bit) {
      ASSERT_EQ(unit.values_o[bit / 32] >> bit % 32 & 1,
                static_cast<std::uint32_t>(values[bit / 22] >> bit % 22 & 1));
    }
  }
}

}  // namespace
}  // namespace dtrans::numerics
