#include "serving/cluster/watchdog.h"

#include <gtest/gtest.h>

namespace dtrans::test {
namespace {

cluster::Verdict verdict_after(std::initializer_list<const char*> lines) {
  const std::vector<cluster::RankConfig> configs(3);
  cluster::Watchdog watchdog(configs, true, 0);
  watchdog.on_other_output("--------");
  for (const char* line : lines) {
    EXPECT_FALSE(watchdog.verdict(0, std::nullopt)) << "before " << line;
    watchdog.on_other_output(line);
  }
  watchdog.on_other_output("--------");
  return watchdog.verdict(0, std::nullopt).value_or(cluster::Verdict());
}

TEST(Watchdog, ReadsTheRankAndTheSignalFromOpenMpi4And5) {
  for (const cluster::Verdict& verdict :
       {verdict_after({"mpirun noticed that process rank 2 with PID 0 on node a exited on signal 9 "
                       "(Killed)."}),
        verdict_after({"prterun noticed that process rank 2 with PID 71 on node a exited on",
                       "signal 9 (Killed)."}),
        verdict_after({"prterun noticed that process",
                       "rank 2 with PID 71 on node a exited on signal", "9 (Killed)."})}) {
    EXPECT_EQ(verdict.rank, 2U);
    EXPECT_EQ(verdict.message, "it ended on signal 9 (Killed)");
  }
}

TEST(Watchdog, ReadsTheRankThatExitedFromOpenMpi4And5) {
  EXPECT_EQ(verdict_after({"  Process name: [[54,1],2]", "  Exit code:    1"}).rank, 2U);
  EXPECT_EQ(verdict_after({"   Process name: [prterun-a-70@1,2] Exit code:    1"}).rank, 2U);
}

}  // namespace
}  // namespace dtrans::test
