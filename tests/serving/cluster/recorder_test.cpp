#include "serving/cluster/recorder.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/support/clock.h"
#include "base/support/temporary_folder.h"
#include "serving/batch/journal.h"

namespace dtrans::cluster {
namespace {

TEST(Recorder, KeepsTheLastTwoThousandExchangesWithoutBeingClosed) {
  const TemporaryFolder folder;
  Recorder recorder(folder.path() / "0");
  for (std::uint64_t pass = 1; pass <= 5000; ++pass) {
    recorder.begin(Operation::send, pass, 7);
    recorder.end();
  }
  recorder.begin(Operation::receive, 5001, 0);

  const std::vector<Exchange> kept = read_recording(folder.path() / "0").exchanges;
  ASSERT_GE(kept.size(), 2000);
  for (std::size_t index = 0; index < kept.size(); ++index) {
    EXPECT_EQ(kept[index].pass, 5002 - kept.size() + index);
    EXPECT_EQ(kept[index].seconds.has_value(), index + 1 < kept.size());
  }
  EXPECT_EQ(kept.back().operation, "receive");
}

// For scripts/acceptance, which sets the time beside a pass's.
TEST(AcceptanceBookkeeping, OfSixteenTokensOnTwoCards) {
  constexpr std::uint32_t kPasses = 20'000;
  const TemporaryFolder folder;
  Recorder recorder(folder.path() / "0");
  batch::Journal journal(folder.path(), {}, false);
  const Clock::time_point start = Clock::now();
  for (std::uint32_t pass = 0; pass < kPasses; ++pass) {
    std::vector<engine::Drawn> tokens;
    while (tokens.size() < 16) tokens.push_back({tokens.size(), pass, 0});
    journal.add(tokens);
    for (int entry = 0; entry < 8; ++entry) {
      recorder.begin(Operation::compute, pass, 16);
      recorder.end();
    }
  }
  RecordProperty("seconds_a_pass", fmt::format("{}", seconds_since(start) / kPasses));
  EXPECT_EQ(journal.recover(0).at(15).tokens.size(), kPasses);
}

}  // namespace
}  // namespace dtrans::cluster
