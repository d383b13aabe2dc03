#include "devices/cuda/emulator/watch.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "devices/cuda/emulator/emulator.h"
#include "devices/cuda/emulator/threads.h"

namespace dtrans::emulator {
namespace {

constexpr std::size_t kBanks = 32;
constexpr std::size_t kBankBytes = 4;
constexpr std::size_t kSector = 32;
constexpr std::size_t kLine = 128;
constexpr std::size_t kGlobalBytes = 16;

// One clock ticks at every barrier. An access is ordered before us if it is older than a barrier
// that we both passed.
std::uint64_t now = 0;
std::uint64_t block_began = 0;
std::uint64_t block_barrier = 0;
std::array<std::uint64_t, kMostThreads / kWarp> warp_barriers{};

struct Access {
  std::uint64_t time = 0;
  unsigned thread = 0;

  [[nodiscard]] bool races_with_us() const {
    if (time < block_barrier || thread == threadIdx.x) return false;
    return thread / kWarp != threadIdx.x / kWarp || time >= warp_barriers[thread / kWarp];
  }
};

struct History {
  Access write;
  Access read;
};
std::unordered_map<const void*, std::vector<History>> histories;  // By array, then by byte.

enum class Kind { shared_read, shared_write, streamed, cached };
struct Site {
  Kind kind;
  const void* array;
  std::size_t bytes;

  auto operator<=>(const Site&) const = default;
};
using Addresses = std::array<std::uintptr_t, kWarp>;  // 0 for a lane that takes no part.
std::map<Site, std::array<std::vector<std::uintptr_t>, kWarp>> recorded;

void record(const Site& site, const void* address) {
  if (settings.counts_transactions)
    recorded[site][threadIdx.x % kWarp].push_back(reinterpret_cast<std::uintptr_t>(address));
}

void report(const char* hazard) {
  if (counts.hazard.empty())
    counts.hazard = std::string(hazard) + " by thread " + std::to_string(threadIdx.x);
}

// A transaction serves one word of each bank. Wide accesses go a half or a quarter of a warp at a
// time.
void count_shared(const Addresses& addresses, std::size_t bytes) {
  const std::size_t words = std::max<std::size_t>(bytes / kBankBytes, 1);
  for (std::size_t first = 0; first < kWarp; first += kWarp / words) {
    std::array<std::set<std::uintptr_t>, kBanks> banks;
    std::size_t transactions = 0;
    for (std::size_t i = 0; i < kWarp; ++i) {
      const std::uintptr_t address = addresses[first + i / words];
      if (address == 0) continue;
      const std::uintptr_t word = address / kBankBytes + i % words;
      banks[word % kBanks].insert(word);
      transactions = std::max(transactions, banks[word % kBanks].size());
    }
    counts.shared_transactions += transactions;
    counts.bank_conflicts += std::max<std::size_t>(transactions, 1) - 1;
  }
}

void count_global(const Addresses& addresses, Counts::Traffic& traffic) {
  const auto bytes_in = [&](std::size_t unit) {
    std::set<std::uintptr_t> units;
    for (const std::uintptr_t address : addresses) {
      if (address != 0) units.insert(address / unit);
    }
    return units.size() * unit;
  };
  traffic.asked += bytes_in(kGlobalBytes);
  traffic.in_sectors += bytes_in(kSector);
  traffic.in_lines += bytes_in(kLine);
}

}  // namespace

void watch_shared(const void* array, const void* address, std::size_t bytes, bool is_write) {
  record({is_write ? Kind::shared_write : Kind::shared_read, array, bytes}, address);
  const std::size_t offset = static_cast<const char*>(address) - static_cast<const char*>(array);
  std::vector<History>& history = histories[array];
  if (history.size() < offset + bytes) history.resize(offset + bytes);
  for (std::size_t byte = offset; byte < offset + bytes; ++byte) {
    auto& [write, read] = history[byte];
    if (write.races_with_us() || (is_write && read.races_with_us()))
      report("a race in shared memory");
    if (!is_write && write.time < block_began) report("a read of unwritten shared memory");
    (is_write ? write : read) = {now, threadIdx.x};
  }
}

void watch_global(const void* address, bool is_streamed) {
  record({is_streamed ? Kind::streamed : Kind::cached, nullptr, kGlobalBytes}, address);
}

void begin_block() { block_began = block_barrier = ++now; }
void pass_block_barrier() { block_barrier = ++now; }
void pass_warp_barrier(unsigned warp) { warp_barriers[warp] = ++now; }

void count_transactions() {
  for (const auto& [site, lanes] : recorded) {
    for (std::size_t nth = 0;; ++nth) {
      Addresses addresses{};
      for (std::size_t lane = 0; lane < kWarp; ++lane)
        addresses[lane] = nth < lanes[lane].size() ? lanes[lane][nth] : 0;
      if (addresses == Addresses{}) break;
      if (site.array != nullptr) {
        count_shared(addresses, site.bytes);
      } else {
        count_global(addresses, site.kind == Kind::streamed ? counts.streamed : counts.cached);
      }
    }
  }
  recorded.clear();
}

}  // namespace dtrans::emulator
