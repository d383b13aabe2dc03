#include "base/support/thread_pool.h"

#include <chrono>

#include "helpers/checks.h"

namespace dtrans::test {
namespace {

TEST(ThreadPool, RunsEachTaskExactlyOnce) {
  for (const std::size_t threads : {1, 2, 3, 16}) {
    ThreadPool pool(threads);
    for (std::size_t round = 0; round < 2000; ++round) {
      std::vector<int> runs(round % 37);
      pool.for_each(runs.size(), [&](std::size_t task) { ++runs[task]; });
      ASSERT_EQ(runs, std::vector<int>(runs.size(), 1)) << threads << " threads";
    }
  }
}

TEST(ThreadPool, WakesThreadsThatFellAsleep) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  // Each task waits for the other, so this ends only if both threads take one.
  std::atomic<int> arrived = 0;
  pool.for_each(2, [&](std::size_t /*task*/) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

TEST(ThreadPool, RethrowsAndGoesOn) {
  ThreadPool pool(3);
  EXPECT_TRUE(throws(ErrorKind::io, "seventh", [&] {
    pool.for_each(9, [](std::size_t task) {
      if (task == 7) throw Error(ErrorKind::io, "seventh");
    });
  }));
  std::atomic<std::size_t> sum = 0;
  pool.for_each(9, [&](std::size_t task) { sum += task; });
  EXPECT_EQ(sum, 36U);
}

}  // namespace
}  // namespace dtrans::test
