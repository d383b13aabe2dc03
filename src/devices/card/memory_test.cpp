#include "devices/card/memory_test.h"

#include <algorithm>
#include <random>
#include <vector>

#include "base/support/fail.h"

namespace dtrans::card {
namespace {

using Words = std::vector<std::uint64_t>;

constexpr std::size_t kLineWords = Transport::kLineBytes / sizeof(std::uint64_t);

struct Place {
  std::size_t lane;
  std::size_t line;
  Words words;
};

struct Pattern {
  std::string_view name;
  std::string_view meaning;
  std::vector<Place> places = {};
};

std::span<std::uint8_t> bytes_in(Words& words) {
  return {reinterpret_cast<std::uint8_t*>(words.data()), words.size() * sizeof(std::uint64_t)};
}

// A fixed seed, so that two reports of one fault read the same.
Words random_words(std::size_t lane, std::size_t line, std::size_t lines) {
  std::mt19937_64 random(lane << 32 | line);
  Words words(lines * kLineWords);
  std::ranges::generate(words, std::ref(random));
  return words;
}

std::vector<Pattern> patterns_for(const MemoryTest& test) {
  Pattern bits{"walking bits",
               "Data lines are stuck or joined, or a byte's read levelling failed. Load the "
               "bitstream again, then one placed with another seed."};
  Pattern addresses{"address bits",
                    "Two addresses reach the same place. The memory is smaller than the hardware "
                    "file says, or is another chip, or an address line is faulty."};
  Pattern noise{
      "random blocks",
      "Memory works, but not reliably. Suspect its refresh and timings, the power supply, "
      "or the placement; on a shared memory, that something else writes there."};
  Words walking;
  for (int bit = 0; bit < 64; ++bit)
    walking.insert(walking.end(), {std::uint64_t{1} << bit, ~(std::uint64_t{1} << bit)});

  const std::size_t blocks = std::min(test.blocks, test.lines / MemoryTest::kBlockLines);
  for (std::size_t lane = 0; lane < test.lanes; ++lane) {
    bits.places.push_back({lane, 0, walking});
    for (std::size_t line = 0; line < test.lines; line = std::max<std::size_t>(2 * line, 1))
      addresses.places.push_back({lane, line, random_words(lane, line, 1)});
    for (std::size_t block = 1; block <= blocks; ++block) {
      const std::size_t line = block * test.lines / blocks - MemoryTest::kBlockLines;
      noise.places.push_back({lane, line, random_words(lane, line, MemoryTest::kBlockLines)});
    }
  }
  return {bits, addresses, noise};
}

// Everything is written before anything is read; otherwise a place that two addresses reach would
// pass.
std::string difference_in(Pattern& pattern, Transport& transport, const Monitor& monitor) {
  for (Place& place : pattern.places) {
    throw_if_cancelled(monitor);
    transport.write_memory(place.lane, place.line, bytes_in(place.words));
  }
  std::string first;
  std::size_t wrong_words = 0;
  std::uint64_t wrong_bits = 0;
  for (const auto& [lane, line, words] : pattern.places) {
    throw_if_cancelled(monitor);
    Words found(words.size());
    transport.read_memory(lane, line, bytes_in(found));
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (found[i] == words[i]) continue;
      wrong_bits |= found[i] ^ words[i];
      if (wrong_words++ > 0) continue;
      first =
          fmt::format("byte {:#x} of lane {} read {:016x}, not {:016x}",
                      (line * kLineWords + i) * sizeof(std::uint64_t), lane, found[i], words[i]);
    }
  }
  if (wrong_words == 0) return {};
  return fmt::format("in {}, {} words differ, in bits {:016x}; first, {}", pattern.name,
                     wrong_words, wrong_bits, first);
}

}  // namespace

std::optional<MemoryFault> MemoryTest::run(Transport& transport, const Monitor& monitor) const {
  for (Pattern& pattern : patterns_for(*this)) {
    if (std::string finding = difference_in(pattern, transport, monitor); !finding.empty())
      return MemoryFault{std::move(finding), std::string(pattern.meaning)};
  }
  return std::nullopt;
}

}  // namespace dtrans::card
