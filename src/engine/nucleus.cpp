// By its definition, the nucleus comes from sorting every token and adding the powers in that
// order. But floats within a factor of 2^28 of their total add up exactly in a double, in any
// order. So the likely tokens are added into bins, and only the bin where the nucleus ends is
// sorted.
#include "engine/nucleus.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "dtrans/types.h"

namespace dtrans::engine {
namespace {

constexpr double kExactSpan = 0x1p28;
constexpr std::size_t kBins = 1024;

// Comparisons vectorise as bytes, and a multiplication gathers eight of those into bits.
std::vector<Token> tokens_from(std::span<const float> logits, float least) {
  constexpr std::size_t kRun = 64;
  constexpr std::uint64_t kGather = 0x0102'0408'1020'4080;
  static_assert(std::endian::native == std::endian::little);
  std::vector<Token> tokens;
  std::size_t first = 0;
  for (; first + kRun <= logits.size(); first += kRun) {
    std::array<std::uint8_t, kRun> passes{};
    for (std::size_t i = 0; i < kRun; ++i) passes[i] = logits[first + i] >= least ? 1 : 0;
    std::uint64_t bits = 0;
    for (int shift = 0;
         const std::uint64_t eight : std::bit_cast<std::array<std::uint64_t, 8>>(passes))
      bits |= eight * kGather >> 56 << std::exchange(shift, shift + 8);
    for (; bits != 0; bits &= bits - 1)
      tokens.push_back(static_cast<Token>(first + std::countr_zero(bits)));
  }
  for (; first < logits.size(); ++first) {
    if (logits[first] >= least) tokens.push_back(static_cast<Token>(first));
  }
  return tokens;
}

struct Ranking {
  std::span<const float> logits;
  std::span<const float> powers;
  double wanted;

  [[nodiscard]] bool is_likelier(Token one, Token other) const {
    return logits[one] != logits[other] ? logits[one] > logits[other] : one < other;
  }

  // The token with which `reached` gets to what is wanted, or else the least likely.
  [[nodiscard]] Token last_needed(std::vector<Token> tokens, double reached) const {
    std::ranges::sort(tokens, [this](Token one, Token other) { return is_likelier(one, other); });
    for (const Token token : tokens) {
      reached += powers[token];
      if (reached >= wanted) return token;
    }
    return tokens.back();
  }

  [[nodiscard]] std::vector<SparseValue> down_to(Token last, std::span<const Token> tokens) const {
    std::vector<SparseValue> kept(tokens.size());
    std::size_t count = 0;
    for (const Token token : tokens) {
      kept[count] = {static_cast<std::size_t>(token), powers[token]};
      count += is_likelier(last, token) ? 0 : 1;
    }
    kept.resize(count);
    return kept;
  }
};

// Empty if the tokens from `least` up are too few, or their sums might round.
std::vector<SparseValue> nucleus_above(const Ranking& it, float least, float largest,
                                       double total) {
  const float bins_per_logit = (kBins - 1) / (largest - least);
  if (!std::isnormal(bins_per_logit)) return {};
  const auto bin_of = [&](Token token) {
    return static_cast<std::uint32_t>((largest - it.logits[token]) * bins_per_logit);
  };
  const std::vector<Token> likely = tokens_from(it.logits, least);
  std::array<double, kBins> sums{};
  bool may_round = false;
  for (const Token token : likely) {
    sums[bin_of(token)] += it.powers[token];
    may_round |= it.powers[token] * kExactSpan < total;
  }

  double reached = 0;
  std::size_t bin = 0;
  while (bin < kBins && reached + sums[bin] < it.wanted) reached += sums[bin++];
  if (may_round || bin == kBins) return {};
  std::vector<Token> edge;
  std::ranges::copy_if(likely, std::back_inserter(edge),
                       [&](Token token) { return bin_of(token) == bin; });
  return it.down_to(it.last_needed(std::move(edge), reached), likely);
}

}  // namespace

std::vector<SparseValue> nucleus_of(std::span<const float> logits, std::span<const float> powers,
                                    float largest, double temperature, double top_p) {
  const double total = sum_of(powers);
  const Ranking ranking{logits, powers, top_p * total};

  // All the tokens together could not make up the rest with powers below `negligible`. Real logits
  // fall away so fast that a much higher bar, which far fewer pass, is nearly always low enough.
  const double negligible = (total - ranking.wanted) / static_cast<double>(logits.size());
  for (const double bar : {16 * negligible, negligible}) {
    const auto least = static_cast<float>(largest + temperature * std::log(std::min(bar, 0.5)));
    if (auto kept = nucleus_above(ranking, least, largest, total); !kept.empty()) return kept;
  }
  std::vector<Token> all(logits.size());
  std::iota(all.begin(), all.end(), 0);
  return ranking.down_to(ranking.last_needed(all, 0), all);
}

}  // namespace dtrans::engine
