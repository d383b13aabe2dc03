#include "fpga/timing/causes.h"

#include <algorithm>
#include <cmath>

#include "fpga/backend/released_names.h"

namespace dtrans::timing {
namespace {

using isa::Cause;
using enum Signal;

struct Levels {
  std::uint32_t bits = 0;

  [[nodiscard]] bool has(Signal signal) const {
    return (bits >> static_cast<int>(signal) & 1) != 0;
  }
};

Cause attend_cause(Levels now) {
  if (now.has(in_qk) || now.has(in_pv)) return Cause::attend;
  if (now.has(reading_exponents)) return Cause::setup;
  if (now.has(tile_starved)) return Cause::memory;
  if (!now.has(has_scores)) return Cause::setup;
  return now.has(has_weights) ? Cause::epilogue : Cause::softmax;
}

Cause dispatcher_cause(Levels now) {
  if (now.has(multiplying)) return Cause::matmul;
  if (now.has(attending)) return attend_cause(now);
  if (now.has(blocked)) return Cause::epilogue;
  if (now.has(starved)) return Cause::memory;
  if (now.has(stepping)) return Cause::attend;
  if (now.has(needs_norm)) return Cause::norm;
  return now.has(needs_input) ? Cause::activation : Cause::setup;
}

Cause array_cause(Levels now) {
  const Cause seen = dispatcher_cause(now);
  if (seen == Cause::epilogue && now.has(awaits_factor)) return Cause::norm;
  return seen == Cause::memory && now.has(awaits_append) ? Cause::append : seen;
}

Cause memory_cause(Levels now, Cause array) {
  if (now.has(streaming)) return Cause::stream;
  if (now.has(awaits_append)) return Cause::append;
  const bool awaits_array = now.has(queue_full) || now.has(planner_waits);
  return now.has(reading) && !awaits_array ? Cause::memory : array;
}

Cycles::ByCause rounded_to(std::uint64_t total, const Tally::ByCause& causes) {
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(causes) - causes.begin());
  Cycles::ByCause named;
  for (std::size_t cause = 0; cause < causes.size(); ++cause) {
    if (cause == largest) continue;
    total -= named[backend::with_released_names(isa::kCauseNames.at(cause))] =
        std::llround(causes.at(cause));
  }
  named[backend::with_released_names(isa::kCauseNames.at(largest))] = total;
  return named;
}

}  // namespace

void Tally::add(const Tally& more, double times) {
  total += more.total * times;
  for (std::size_t cause = 0; cause < array.size(); ++cause) {
    array.at(cause) += more.array.at(cause) * times;
    memory.at(cause) += more.memory.at(cause) * times;
  }
}

Cycles Tally::rounded() const {
  const auto whole = static_cast<std::uint64_t>(std::llround(total));
  return {whole, rounded_to(whole, array), rounded_to(whole, memory)};
}

Tally Signals::between(Cycle begin, Cycle end) const {
  std::array<std::size_t, kCount> passed{};
  std::array<Cycle, kCount> next{};
  Levels levels;
  const auto look = [&](std::size_t signal) {
    const std::vector<Cycle>& edges = edges_[signal];
    next[signal] = passed[signal] < edges.size() ? edges[passed[signal]] : kNever;
    levels.bits = (levels.bits & ~(1U << signal)) | (passed[signal] % 2 == 1 ? 1U << signal : 0);
  };
  for (std::size_t signal = 0; signal < kCount; ++signal) {
    passed[signal] = std::ranges::upper_bound(edges_[signal], begin) - edges_[signal].begin();
    look(signal);
  }

  Tally tally{.total = static_cast<double>(end - begin)};
  for (Cycle now = begin; now < end;) {
    const auto signal = static_cast<std::size_t>(std::ranges::min_element(next) - next.begin());
    const Cycle until = std::min(next[signal], end);
    const Cause array = array_cause(levels);
    const auto length = static_cast<double>(until - now);
    tally.array[static_cast<std::size_t>(array)] += length;
    tally.memory[static_cast<std::size_t>(memory_cause(levels, array))] += length;
    now = until;
    ++passed[signal];
    look(signal);
  }
  return tally;
}

}  // namespace dtrans::timing
