#include "base/numerics/attend.h"

#include <limits>

namespace dtrans::numerics {
namespace {

// Each value's exponent joins its power's, so a position with a large weight on a tiny value
// (an attention sink) does not take the bits of the others.
WideBlock weigh(std::span<const Power> powers, std::span<const Head> values, std::size_t part) {
  const auto exponent_at = [&](std::size_t i) {
    return powers[i].exponent + values[i][part].exponent;
  };
  WideBlock weighted{.exponent = std::numeric_limits<int>::min()};
  for (std::size_t i = 0; i < powers.size(); ++i) {
    weighted.exponent = std::max(weighted.exponent, exponent_at(i));
  }
  for (std::size_t i = 0; i < powers.size(); ++i) {
    const std::int32_t weight = round_shift(powers[i].mantissa, weighted.exponent - exponent_at(i));
    for (std::size_t element = 0; element < kBlock; ++element) {
      weighted.values[element] += weight * values[i][part].values[element];
    }
  }
  return weighted;
}

std::int32_t add_at_larger_exponent(std::int32_t left, int left_exponent, std::int32_t right,
                                    int right_exponent) {
  const int exponent = std::max(left_exponent, right_exponent);
  return round_shift(left, exponent - left_exponent) +
         round_shift(right, exponent - right_exponent);
}

}  // namespace

std::int32_t score(const Head& query, const Head& key) {
  std::int32_t sum = 0;
  for (std::size_t part = 0; part < query.size(); ++part) {
    sum += score_term(dot(query[part].values, key[part].values), query[part].exponent,
                      key[part].exponent);
  }
  return sum;
}

Partial attend_block(const Head& query, std::span<const Head> keys, std::span<const Head> values) {
  Partial partial;
  partial.maximum = std::numeric_limits<int>::min();
  std::vector<Power> powers;
  for (const Head& key : keys) {
    powers.push_back(power_of(score(query, key)));
    partial.maximum = std::max(partial.maximum, powers.back().exponent);
  }
  for (const Power& power : powers) {
    partial.total +=
        round_shift(power.mantissa << kTotalGuardBits, partial.maximum - power.exponent);
  }
  for (std::size_t part = 0; part < query.size(); ++part) {
    partial.weighted.push_back(weigh(powers, values, part));
  }
  return partial;
}

Partial merge(const Partial& earlier, const Partial& later) {
  Partial merged = earlier;
  merged.maximum = std::max(earlier.maximum, later.maximum);
  merged.total = add_at_larger_exponent(earlier.total, earlier.maximum, later.total, later.maximum);
  for (std::size_t part = 0; part < merged.weighted.size(); ++part) {
    const WideBlock& left = earlier.weighted[part];
    const WideBlock& right = later.weighted[part];
    merged.weighted[part].exponent = std::max(left.exponent, right.exponent);
    for (std::size_t i = 0; i < kBlock; ++i) {
      merged.weighted[part].values[i] =
          add_at_larger_exponent(left.values[i], left.exponent, right.values[i], right.exponent);
    }
  }
  return merged;
}

std::vector<float> attend(const Head& query, std::span<const Head> keys,
                          std::span<const Head> values, std::size_t first) {
  Partial all;
  for (std::size_t start = first; start < keys.size(); start = padded(start + 1)) {
    const std::size_t visible = std::min(padded(start + 1), keys.size()) - start;
    const Partial block =
        attend_block(query, keys.subspan(start, visible), values.subspan(start, visible));
    all = start == first ? block : merge(all, block);
  }
  std::vector<float> result;
  for (const WideBlock& weighted : all.weighted) {
    const float scale = attend_scale(weighted.exponent, all.maximum, all.total);
    for (const std::int32_t sum : weighted.values)
      result.push_back(static_cast<float>(sum) * scale);
  }
  return result;
}

}  // namespace dtrans::numerics
