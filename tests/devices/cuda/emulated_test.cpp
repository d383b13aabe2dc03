// What only the emulator can show about the `cuda` device, and that the emulator would notice.
#include <utility>

#include "devices/cuda/agreement.h"
#include "devices/cuda/emulator/emulator.h"
#include "devices/cuda/image.h"
#include "devices/cuda/kernels/warp.h"
#include "helpers/checks.h"

namespace dtrans::test {
namespace {

using emulator::counts;
using emulator::Order;
using emulator::settings;

// Around every test in this binary.
class Inspector : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    settings = {};
    counts = {};
  }
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(counts.hazard, "");
    EXPECT_EQ(counts.live_objects, 0U);
  }
};
const bool kIsInspected =
    (testing::UnitTest::GetInstance()->listeners().Append(new Inspector), true);

compiler::Program small_program(DType dtype, std::size_t width = 64) {
  Random random(1);
  const model::Shape shape{.layers = 1,
                           .width = width,
                           .hidden = 64,
                           .heads = 2,
                           .kv_heads = 1,
                           .head_size = 64,
                           .vocabulary = 64,
                           .context = 200};
  return quick_program(random_model(shape, random), dtype);
}

compiler::Program program_with_every_operation() {
  Random random(1);
  model::Spec spec = model::Shape{2, 64, 64, 1, 1, 64, 64, 200}.spec();
  spec.layers[0].delta_net = {1, 64, 1, 64, 4};
  spec.layers[1].attention.window = 2;
  spec.layers[1].feed_forward.experts = {3, 2};
  return quick_program(random_model(spec, random), DType::int8);
}

TEST(EmulatedGpu, IsExactInAnyOrderAndOnAnySize) {
  for (const auto& [order, multiprocessors] :
       {std::pair(Order::forward, 1), {Order::backward, 132}}) {
    settings = {.order = order, .multiprocessors = multiprocessors};
    for (const DType dtype : {DType::int8, DType::int4}) {
      Random random(2);
      expect_agreement(small_program(dtype, 320), random, {80, 1, 3});
    }
  }
}

// The second round finds out what the first has written.
TEST(EmulatedGpu, ReadsOnlyConstantsBeforeEarlierKernelsHaveEnded) {
  settings.checks_waits = true;
  Random random(5);
  expect_agreement(small_program(DType::int8), random, {1, 3, 17, 1, 3, 17});
  expect_agreement(program_with_every_operation(), random, {1, 3, 1, 3});
}

TEST(EmulatedGpu, OverlapsNoKernelsBeforeHopper) {
  settings.capability = 86;
  Random random(6);
  expect_agreement(small_program(DType::int8), random, {1});
}

class Transactions : public testing::TestWithParam<DType> {};

TEST_P(Transactions, AreCoalescedAndFreeOfBankConflicts) {
  settings.counts_transactions = true;
  const compiler::Program program = small_program(GetParam(), 320);
  Random random(3);
  expect_agreement(program, random, {1});
  std::size_t weights = 0;
  for (const compiler::Operation& operation : program.operations) {
    if (const compiler::Matmul* const matmul = operation.matmul()) weights += matmul->weights.bytes;
  }
  EXPECT_EQ(counts.streamed.in_lines, weights);
  EXPECT_EQ(counts.cached.in_lines, counts.cached.asked);

  expect_agreement(program, random, {4, 17});
  EXPECT_EQ(counts.streamed.in_lines, counts.streamed.asked);
  EXPECT_EQ(counts.cached.in_sectors, counts.cached.asked);
  EXPECT_GT(counts.shared_transactions, 0U);
  EXPECT_EQ(counts.bank_conflicts, 0U);
}

INSTANTIATE_TEST_SUITE_P(EmulatedGpu, Transactions,
                         testing::Values(DType::int8, DType::int4, DType::f16, DType::bf16,
                                         DType::f32));

TEST(EmulatedGpu, GeneratesByReplayingOneGraph) {
  Random random(4);
  expect_agreement(small_program(DType::int8), random, {1, 1, 1});
  EXPECT_EQ(counts.graphs_launched, 3U);
  EXPECT_EQ(counts.kernels_queued, 6U);
}

TEST(EmulatedGpu, UploadsOneBufferWhileItFillsTheOther) {
  compiler::Program program = small_program(DType::int8);
  constexpr std::size_t kBytes = 40 << 20;
  program.operations.clear();
  program.data = Pages(kBytes, "a test");
  program.has_head = false;
  const compiler::Region angles = program.rope_tables[0].angles = {0, kBytes};
  for (std::size_t i = 0; i < kBytes / 8; i += 97) program.data.at<std::size_t>()[i] = i;

  const cuda::Image image(program, 1, {});
  EXPECT_EQ(counts.most_copies_in_flight, 2U);
  const cuda::PinnedBuffer<char> copy(kBytes);
  cuda::Stream().download(copy.data(), image.at<char>(angles), kBytes);
  EXPECT_EQ(std::memcmp(copy.data(), program.data.at<char>(), kBytes), 0);
}

TEST(EmulatedGpu, ReportsAFailureOfAnyCallAndLeaksNothing) {
  const compiler::Program program = small_program(DType::int8);
  const auto use = [&] {
    cuda::make_device(program, {.threads = 1})
        ->step(std::vector<engine::Row>{{0, 0, 1, Wants::all}}, {});
  };
  use();
  for (std::size_t call = counts.calls; call > 0; --call) {
    counts.calls = 0;
    settings.failing_call = call;
    ASSERT_TRUE(throws(ErrorKind::device, "planted", use)) << call;
    ASSERT_EQ(counts.live_objects, 0U) << call;
  }
}

TEST(EmulatedGpu, SaysWhatIsMissing) {
  const compiler::Program program = small_program(DType::int8);
  const auto refuses = [&](emulator::Settings machine, ErrorKind kind, const char* words,
                           std::size_t index = 0) {
    settings = machine;
    return throws(kind, words, [&] { cuda::make_device(program, {index}); });
  };
  EXPECT_TRUE(refuses({.driver = 0}, ErrorKind::device, "needs an NVIDIA driver"));
  EXPECT_TRUE(refuses({.driver = 12040}, ErrorKind::device, "supports CUDA 12.4"));
  EXPECT_TRUE(refuses({.gpus = 0}, ErrorKind::device, "finds no GPU"));
  EXPECT_TRUE(refuses({.gpus = 2}, ErrorKind::invalid_argument, "no GPU 2: this machine has 2", 2));
  EXPECT_TRUE(refuses({.capability = 70}, ErrorKind::unsupported, "capability 7.0"));
  EXPECT_TRUE(refuses({.memory = 100'000}, ErrorKind::limit, "does not fit the emulated GPU"));
}

void run_two_warps(const std::function<void()>& thread) {
  counts = {};
  settings.counts_transactions = true;
  emulator::run_grid(dim3(1), dim3(64), thread);
}

TEST(Emulator, CountsPlantedWaste) {
  static cuda::Shared<int, 128> shared;
  run_two_warps([] { shared.store(2 * cuda::this_thread(), 0); });
  EXPECT_EQ(counts.bank_conflicts, 2U);

  alignas(128) static constexpr std::array<cuda::Quad, 256> kQuads{};
  run_two_warps([] { cuda::load_once(cuda::at(kQuads.data(), cuda::this_thread(), 4)); });
  EXPECT_EQ(counts.streamed.asked, 1024U);
  EXPECT_EQ(counts.streamed.in_sectors, 2048U);
  EXPECT_EQ(counts.streamed.in_lines, 4096U);
}

TEST(Emulator, FindsPlantedHazards) {
  static cuda::Shared<int, 64> shared;
  const auto hazard_of = [](int stride, const std::function<void()>& barrier) {
    run_two_warps([&] {
      shared.store(cuda::this_thread(), 1);
      barrier();
      static_cast<void>(shared.load(cuda::this_thread() ^ stride));
    });
    return std::exchange(counts.hazard, {});
  };
  EXPECT_NE(hazard_of(1, [] {}), "");
  EXPECT_EQ(hazard_of(1, [] { __syncwarp(); }), "");
  EXPECT_NE(hazard_of(32, [] { __syncwarp(); }), "");
  EXPECT_EQ(hazard_of(32, [] { __syncthreads(); }), "");
}

void wait_in_one_warp() {
  run_two_warps([] {
    if (cuda::this_warp() == 0) __syncthreads();
  });
}

void clear_from_the_host() {
  const volatile std::size_t bytes = 8;  // Not known, so that the sanitizer sees a call.
  std::memset(cuda::DeviceBuffer<char>(bytes).data(), 0, bytes);
}

void clear_too_early(int* count) {
  const volatile std::size_t bytes = sizeof(int);
  std::memset(count, 0, bytes);
  cuda::wait_for_earlier_kernels();
}

void clear_twice() {
  settings.checks_waits = true;
  const cuda::DeviceBuffer<int> count(1);
  const cuda::Stream stream;
  const cudaLaunchConfig_t config{dim3(1), dim3(32), stream.get(), nullptr, 0};
  for (int i = 0; i < 2; ++i) cudaLaunchKernelEx(&config, clear_too_early, count.data());
}

TEST(EmulatorDeathTest, StopsAtAPartialBarrierAHostsStoreOrAnEarlyStore) {
  EXPECT_DEATH(clear_twice(), "use-after-poison");
  EXPECT_DEATH(wait_in_one_warp(), "wait at different places");
  EXPECT_DEATH(clear_from_the_host(), "use-after-poison");
}

}  // namespace
}  // namespace dtrans::test
