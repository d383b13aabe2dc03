#include "devices/cuda/emulator/threads.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <numeric>
#include <random>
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

// A fiber serves one kernel after another, and is never unwound, which the sanitizer cannot follow.
struct Thread {
  fiber own;
  fiber scheduler;
  Wait wait;
  std::array<std::uint64_t, 2>
      offered{};  // In turn, since a lane may offer again before its partner has read.
  unsigned exchanges = 0;
};

auto& threads = *new std::array<Thread, kMostThreads>;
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
    if (wait.meeting == Meeting::block || wait.meeting == Meeting::exit) return wait;
  }
}

void run_block() {
  begin_block();
  for (unsigned thread = 0; thread < blockDim.x; ++thread) threads[thread].exchanges = 0;
  for (Wait wait; wait.meeting != Meeting::exit; pass_block_barrier()) {
    wait = {};
    for (const unsigned warp : order_of(blockDim.x / kWarp)) {
      const Wait reached = run_warp(warp);
      if (wait != Wait{} && reached != wait) stop("the warps of a block wait at different places");
      wait = reached;
    }
  }
}

}  // namespace

void meet(Meeting meeting, int place) {
  Thread& thread = threads[threadIdx.x];
  thread.wait = {meeting, place};
  thread.scheduler = std::move(thread.scheduler).resume();
}

std::uint64_t exchange(unsigned mask, std::uint64_t value, int stride) {
  if (mask != 0xFFFFFFFF || static_cast<unsigned>(stride) >= kWarp)
    stop("a shuffle must be of one whole warp");
  const unsigned turn = threads[threadIdx.x].exchanges++ % 2;
  threads[threadIdx.x].offered[turn] = value;
  meet(Meeting::shuffle, stride);
  return threads[threadIdx.x ^ stride].offered[turn];
}

void run_grid(Dimensions grid, Dimensions block, const std::function<void()>& thread) {
  kernel = &thread;
  blockDim = block;
  for (const unsigned index : order_of(grid.x * grid.y)) {
    blockIdx = Dimensions(index % grid.x, index / grid.x);
    run_block();
  }
}

}  // namespace dtrans::emulator
