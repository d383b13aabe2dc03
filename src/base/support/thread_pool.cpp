#include "base/support/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <functional>
#include <optional>
#include <system_error>
#include <utility>

#include "base/support/fail.h"

namespace dtrans {
namespace {

// Long enough to stay awake while the caller samples a token.
constexpr auto kSpinTime = std::chrono::milliseconds(2);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins for some microseconds, then offers the core to other threads. False if it gave up.
template <class Condition>
bool spin_until(const Condition& condition) {
  for (int spin = 0; spin < 512; ++spin) {
    if (condition()) return true;
    relax();
  }
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

std::optional<std::size_t> claim(std::atomic<std::uint64_t>& run, bool from_front) {
  std::uint64_t tasks = run.load(std::memory_order_relaxed);
  while (true) {
    const std::uint64_t next = tasks & 0xFFFFFFFF;
    const std::uint64_t end = tasks >> 32;
    if (next == end) return std::nullopt;
    const std::uint64_t rest = from_front ? tasks + 1 : tasks - (std::uint64_t{1} << 32);
    if (run.compare_exchange_weak(tasks, rest, std::memory_order_acquire)) {
      return from_front ? next : end - 1;
    }
  }
}

std::size_t checked_count(std::size_t threads) {
  if (threads > kMostThreads) {
    fail(ErrorKind::invalid_argument, "{} threads are more than the limit of {}", threads,
         kMostThreads);
  }
  return threads == 0 ? usable_cores() : threads;
}

}  // namespace

std::size_t usable_cores() {
  std::size_t cores = std::thread::hardware_concurrency();
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return std::clamp<std::size_t>(cores, 1, kMostThreads);
}

ThreadPool::ThreadPool(std::size_t threads) : runs_(checked_count(threads)) {
  workers_.reserve(size());
  try {
    for (std::size_t thread = 1; thread < size(); ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorKind::limit, "cannot start {} threads: {}", size(), error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  wake_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::wake_all() {
  ++round_;
  if (sleepers_ > 0) {
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }
}

void ThreadPool::expect(std::span<const std::byte> data, std::size_t count) {
  for (std::size_t thread = 0; thread < size(); ++thread) {
    runs_[thread].upcoming.store(data.data() + data.size() / count * (count * thread / size()),
                                 std::memory_order_relaxed);
  }
}

// Into the L2 cache, a little at a time, so that the thread soon notices new work.
void ThreadPool::prefetch_while(std::size_t thread, const auto& is_idle) {
  constexpr std::size_t kMostBytes = std::size_t{128} << 10;
  constexpr std::size_t kBytesAtOnce = 512;
  thread_local const std::byte* start = nullptr;
  thread_local std::size_t fetched = 0;
  const std::byte* const upcoming = runs_[thread].upcoming.load(std::memory_order_relaxed);
  if (std::exchange(start, upcoming) != upcoming) fetched = 0;
  for (; start != nullptr && fetched < kMostBytes && is_idle(); fetched += kBytesAtOnce) {
    for (std::size_t line = 0; line < kBytesAtOnce; line += kCacheLine)
      __builtin_prefetch(start + fetched + line, /*for writing=*/0, /*locality=*/2);
  }
}

void ThreadPool::share(std::size_t count, const void* body, Call call) {
  body_ = body;
  call_ = call;
  unfinished_.store(count, std::memory_order_relaxed);
  for (std::size_t thread = 0; thread < size(); ++thread) {
    const std::uint64_t first = count * thread / size();
    const std::uint64_t end = count * (thread + 1) / size();
    runs_[thread].tasks.store(end << 32 | first, std::memory_order_release);
  }
  wake_all();
  work(0);
  const auto is_done = [this] { return unfinished_.load(std::memory_order_acquire) == 0; };
  prefetch_while(0, std::not_fn(is_done));
  while (!spin_until(is_done)) {
  }
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

// Reads the body only after a claim, so a thread that is late for one loop safely joins the next.
void ThreadPool::work(std::size_t thread) {
  for (std::size_t distance = 0; distance < size(); ++distance) {
    std::atomic<std::uint64_t>& run = runs_[(thread + distance) % size()].tasks;
    std::size_t finished = 0;
    while (const std::optional<std::size_t> task = claim(run, distance == 0)) {
      try {
        call_(body_, *task);
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (!error_) error_ = std::current_exception();
      }
      ++finished;
    }
    if (finished > 0 && unfinished_.fetch_sub(finished, std::memory_order_release) == finished) {
      return;
    }
  }
}

void ThreadPool::serve(std::size_t thread) {
  std::uint64_t served = 0;
  const auto has_news = [&] { return round_ != served; };
  while (true) {
    prefetch_while(thread, std::not_fn(has_news));
    if (!spin_until(has_news)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, has_news);
      --sleepers_;
    }
    served = round_;
    if (stopping_) return;
    work(thread);
  }
}

}  // namespace dtrans
