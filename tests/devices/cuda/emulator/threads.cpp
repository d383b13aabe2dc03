#include "devices/cuda/emulator/threads.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "devices/cuda/emulator/emulator.h"
#include "devices/cuda/emulator/watch.h"

namespace dtrans::emulator {
namespace {

using boost::context::fiber;

struct Wait {
  Meeting meeting = Meeting::none;
  int place = 0;

  bool operator==(const Wait&) const = default;
};

struct Copy {
  const void* array;
  void* shared;
  const void* global;
  int commit;
};
constexpr std::size_t kCopyBytes = 16;

// A fiber serves one kernel after another, and is never unwound, which the sanitizer cannot follow.
struct Thread {
  fiber own;
  fiber scheduler;
  Wait wait;
  unsigned exchanges = 0;
  std::vector<Copy> copies;
  int commits = 0;
};

auto& threads = *new std::array<Thread, kMostThreads>;
// Two for each warp, in turn, since a lane may offer again before the others have read.
std::array<std::array<Offers, 2>, kMostThreads / kWarp> offers;
const std::function<void()>* kernel = nullptr;

[[noreturn]] void stop(const char* why) {
  std::fprintf(stderr, "thread block %u, %u: %s\n", blockIdx.x, blockIdx.y, why);
  std::abort();
}

std::vector<unsigned> order_of(unsigned count) {
  static std::minstd_rand random(1);
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (settings.order == Order::backward) std::reverse(order.begin(), order.end());
  if (settings.order == Order::shuffled) std::shuffle(order.begin(), order.end(), random);
  return order;
}

fiber serve(fiber&& scheduler) {
  threads[threadIdx.x].scheduler = std::move(scheduler);
  while (true) {
    (*kernel)();
    meet(Meeting::exit, 0);
  }
}

// Until it waits for its block, or has ended.
Wait run_warp(unsigned warp) {
  const std::vector<unsigned> lanes = order_of(kWarp);
  const unsigned first = warp * kWarp;
  while (true) {
    for (const unsigned lane : lanes) {
      threadIdx.x = first + lane;
      Thread& thread = threads[threadIdx.x];
      if (!thread.own) thread.own = fiber(serve);
      thread.own = std::move(thread.own).resume();
    }
    const Wait wait = threads[first].wait;
    for (const unsigned lane : lanes) {
      if (threads[first + lane].wait != wait) stop("the lanes of a warp wait at different places");
    }
    count_transactions();
    if (wait.meeting == Meeting::warp) pass_warp_barrier(warp);
    if (wait.meeting >= Meeting::block) return wait;
  }
}

void run_block(const std::function<void(bool)>& set_waiting) {
  begin_block();
  for (unsigned thread = 0; thread < blockDim.x; ++thread) threads[thread].exchanges = 0;
  bool is_waiting = set_waiting != nullptr;
  if (is_waiting) set_waiting(true);
  for (Wait wait; wait.meeting != Meeting::exit;) {
    wait = {};
    for (const unsigned warp : order_of(blockDim.x / kWarp)) {
      const Wait reached = run_warp(warp);
      if (wait != Wait{} && reached != wait) stop("the warps of a block wait at different places");
      wait = reached;
    }
    if (wait.meeting != Meeting::kernel) {
      pass_block_barrier();
    } else if (std::exchange(is_waiting, false)) {
      set_waiting(false);
    }
  }
  if (is_waiting) stop("it has not waited for earlier kernels");
}

}  // namespace

void meet(Meeting meeting, int place) {
  Thread& thread = threads[threadIdx.x];
  thread.wait = {meeting, place};
  thread.scheduler = std::move(thread.scheduler).resume();
}

const Offers& exchange(const Offer& offer, int place) {
  Offers& all = offers[threadIdx.x / kWarp][threads[threadIdx.x].exchanges++ % 2];
  all[threadIdx.x % kWarp] = offer;
  meet(Meeting::exchange, place);
  return all;
}

void copy_async(const void* array, void* shared, const void* global) {
  watch_global(global, false);
  watch_shared(array, shared, kCopyBytes, true);
  std::memset(shared, 0xFF, kCopyBytes);
  Thread& thread = threads[threadIdx.x];
  thread.copies.push_back({array, shared, global, thread.commits});
}

void commit_copies() { ++threads[threadIdx.x].commits; }

void wait_for_copies(int pending) {
  Thread& thread = threads[threadIdx.x];
  std::erase_if(thread.copies, [&](const Copy& copy) {
    if (copy.commit >= thread.commits - pending) return false;
    watch_shared(copy.array, copy.shared, kCopyBytes, true);
    std::memcpy(copy.shared, copy.global, kCopyBytes);
    return true;
  });
}

void run_grid(Dimensions grid, Dimensions block, const std::function<void()>& thread,
              const std::function<void(bool)>& set_waiting) {
  kernel = &thread;
  blockDim = block;
  for (const unsigned index : order_of(grid.x * grid.y)) {
    blockIdx = Dimensions(index % grid.x, index / grid.x);
    run_block(set_waiting);
  }
}

}  // namespace dtrans::emulator
