// Persistent threads for loops that last microseconds.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace dtrans {

inline constexpr std::size_t kMostThreads = 1024;

/// The cores that this process may use, by its affinity and its cgroup's quota.
std::size_t usable_cores();

/// Each thread starts on its own run of neighbouring tasks, so that it streams through memory,
/// and steals from the far end of the others' runs when it is done. A loop waits for tasks, not
/// for threads: one that the system has not scheduled holds nothing up.
class ThreadPool {
 public:
  /// The count includes the caller of `for_each`; 0 means `usable_cores()`.
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] std::size_t size() const { return runs_.size(); }

  /// Calls `body(task)` for each task below `count`, and rethrows an exception from any.
  template <class Body>
  void for_each(std::size_t count, const Body& body) {
    if (count == 1 || size() == 1) {
      for (std::size_t task = 0; task < count; ++task) body(task);
      return;
    }
    share(count, &body,
          [](const void* erased, std::size_t task) { (*static_cast<const Body*>(erased))(task); });
  }

  /// Says that a coming loop has `count` tasks, which read equal parts of `data` in order. While a
  /// thread waits, it fetches the start of its own run, so that memory does not idle between loops.
  void expect(std::span<const std::byte> data, std::size_t count);

 private:
  using Call = void (*)(const void* body, std::size_t task);
  static constexpr std::size_t kCacheLine = 64;

  // The next task in the low half and the end in the high half, so that one exchange claims.
  struct alignas(kCacheLine) Run {
    std::atomic<std::uint64_t> tasks = 0;
    std::atomic<const std::byte*> upcoming = nullptr;
  };

  void share(std::size_t count, const void* body, Call call);
  void work(std::size_t thread);
  void prefetch_while(std::size_t thread, const auto& is_idle);
  void serve(std::size_t thread);
  void wake_all();
  void stop();

  std::vector<Run> runs_;
  std::vector<std::thread> workers_;

  alignas(kCacheLine) std::atomic<std::uint64_t> round_ = 0;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  std::atomic<bool> stopping_ = false;

  alignas(kCacheLine) std::atomic<std::size_t> unfinished_ = 0;

  alignas(kCacheLine) std::atomic<std::size_t> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr error_;
};

}  // namespace dtrans
