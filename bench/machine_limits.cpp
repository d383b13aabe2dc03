// Measures what bounds inference on this machine: read bandwidth and multiply-adds a second.
// Usage: machine_limits THREADS [avx2]. Prints one JSON object.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "base/support/pages.h"
#include "devices/cpu/cpu_device.h"

namespace {

// Far more than any cache holds.
constexpr std::size_t kBufferBytes = std::size_t{1} << 30;
constexpr std::size_t kLine = 64;
constexpr int kTrials = 3;
constexpr std::size_t kIterations = 20'000'000;
constexpr double kChains = 12;

// The best of a few trials of `work(thread)` on all threads at once.
template <class Work>
double best_seconds(std::size_t threads, const Work& work) {
  double best = 1e9;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> running;
    running.reserve(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
    for (std::thread& thread : running) thread.join();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

// One load brings a whole line, so this is bound by memory on any instruction set.
void read_lines(const std::byte* start, std::size_t bytes, std::size_t streams, std::size_t ahead) {
  const std::size_t length = bytes / streams;
  for (std::size_t offset = 0; offset < length; offset += kLine) {
    for (std::size_t stream = 0; stream < streams; ++stream) {
      const std::byte* const line = start + stream * length + offset;
      if (ahead > 0) __builtin_prefetch(line + ahead);
      static_cast<void>(*reinterpret_cast<const volatile std::uint64_t*>(line));
    }
  }
}

// The best of several ways to read, so that the limit does not flatter whoever is held to it.
double read_bandwidth(std::size_t threads) {
  const dtrans::Pages buffer(kBufferBytes, "the bandwidth test");
  std::memset(buffer.at<std::byte>(), 1, kBufferBytes);
  const std::size_t share = kBufferBytes / threads / 4096 * 4096;
  double best = 1e9;
  for (const std::size_t streams : {1, 2, 4, 8}) {
    for (const std::size_t ahead : {0, 1024, 4096}) {
      best = std::min(best, best_seconds(threads, [&](std::size_t thread) {
                        read_lines(buffer.at<std::byte>(thread * share), share, streams, ahead);
                      }));
    }
  }
  return static_cast<double>(share * threads) / best;
}

// Twelve independent chains hide the instruction's latency. The registers hold zeros.
#define DTRANS_CHAINS(instruction) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr\n"

#if defined(__x86_64__)
#define DTRANS_REPEAT(instruction)                                                               \
  [](std::size_t /*thread*/) {                                                                   \
    std::size_t left = kIterations;                                                              \
    asm volatile("vzeroall\n1:\n" DTRANS_CHAINS(instruction) "dec %0\njnz 1b\nvzeroupper"        \
                 : "+r"(left)                                                                    \
                 :                                                                               \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                \
  }
#elif defined(__aarch64__)
#define DTRANS_REPEAT(instruction)                                                                 \
  [](std::size_t /*thread*/) {                                                                     \
    std::size_t left = kIterations;                                                                \
    asm volatile(".arch armv8.2-a+dotprod\nmovi v14.4s, 0\n1:\n" DTRANS_CHAINS(                    \
                     instruction) "subs %0, %0, 1\nb.ne 1b"                                        \
                 : "+r"(left)                                                                      \
                 :                                                                                 \
                 : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", \
                   "v14");                                                                         \
  }
#endif

struct Peaks {
  double int8 = 0;  // Zero where there is no probe for the instruction set.
  double f32 = 0;
};

Peaks multiply_add_peaks([[maybe_unused]] dtrans::Kernels kernels, std::size_t threads) {
  [[maybe_unused]] const auto rate = [threads](double per_instruction, const auto& loop) {
    return per_instruction * kChains * static_cast<double>(kIterations * threads) /
           best_seconds(threads, loop);
  };
#if defined(__x86_64__)
  if (kernels == dtrans::Kernels::avx512) {
    return {rate(64, DTRANS_REPEAT("vpdpbusd %%zmm14, %%zmm15, %%zmm\\n")),
            rate(16, DTRANS_REPEAT("vfmadd231ps %%zmm14, %%zmm15, %%zmm\\n"))};
  }
  if (kernels == dtrans::Kernels::avx_vnni) {
    return {rate(32, DTRANS_REPEAT("%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\n")),
            rate(8, DTRANS_REPEAT("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\n"))};
  }
  if (kernels == dtrans::Kernels::avx2) {
    return {
        rate(32, DTRANS_REPEAT(
                     "vpmaddubsw %%ymm14, %%ymm15, %%ymm12\nvpmaddwd %%ymm12, %%ymm15, %%ymm12\n"
                     "vpaddd %%ymm12, %%ymm\\n, %%ymm\\n")),
        rate(8, DTRANS_REPEAT("vfmadd231ps %%ymm14, %%ymm15, %%ymm\\n"))};
  }
#elif defined(__aarch64__)
  if (kernels == dtrans::Kernels::neon) {
    return {rate(16, DTRANS_REPEAT("sdot v\\n\\().4s, v14.16b, v14.16b")),
            rate(4, DTRANS_REPEAT("fmla v\\n\\().4s, v14.4s, v14.4s"))};
  }
#endif
  return {};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const std::size_t threads = std::max<std::size_t>(std::stoul(arguments.at(1)), 1);
  const bool is_held_to_avx2 = argc > 2 && arguments[2] == "avx2";
  const dtrans::Kernels kernels = dtrans::cpu::choose_kernels(
      is_held_to_avx2 ? dtrans::Kernels::avx2 : dtrans::Kernels::automatic);
  const Peaks peaks = multiply_add_peaks(kernels, threads);
  fmt::print(
      "{{\"read_bytes\": {:.0f}, \"int8_multiply_adds\": {:.0f}, \"f32_multiply_adds\": {:.0f}}}\n",
      read_bandwidth(threads), peaks.int8, peaks.f32);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "usage: machine_limits THREADS [avx2]: %s\n", error.what());
  return 1;
}
