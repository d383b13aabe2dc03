// What the counters and the memory ports show on a small core.
#include <gtest/gtest.h>

#include <numeric>

#include "compiler/lowering/compile.h"
#include "engine/sequence.h"
#include "helpers/cards.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

constexpr std::size_t kPrompt = 32;

struct Measured {
  Cycles cycles;
  rtl::Traffic traffic;
};

class Cycle : public testing::Test {
 protected:
  /// The cycles of a prompt, or of one token after it.
  [[nodiscard]] Measured measure(bool decodes, std::set<Mechanism> without = {}) const {
    const auto simulation = simulate(hardware);
    engine::Sequence sequence(
        program,
        card::make_device(program,
                          {hardware, backend::map_memory(program, hardware), std::move(without)},
                          simulation));
    sequence.feed(std::vector<Token>(kPrompt), {});
    if (decodes) {
      cycles_of(sequence.device());
      for (std::size_t lane = 0; lane < hardware.lanes; ++lane) simulation->port(lane).traffic = {};
      sequence.feed(std::vector<Token>(1), {});
    }
    Measured measured{cycles_of(sequence.device()), {}};
    for (std::size_t lane = 0; lane < hardware.lanes; ++lane) {
      measured.traffic.read_bytes += simulation->port(lane).traffic.read_bytes;
      measured.traffic.written_bytes += simulation->port(lane).traffic.written_bytes;
    }
    return measured;
  }

  static compiler::Program compile() {
    Random random(1);
    model::Shape shape = small_shape(true);
    shape.width = 256;
    shape.heads = shape.kv_heads = 4;
    shape.hidden = 512;
    shape.vocabulary = 128;
    return compiler::compile(random_model(shape, random), DType::int8, 0, 1);
  }

  static constexpr std::size_t kLayerOutputs = 3 * 256 + 256 + 512 + 256;
  static constexpr std::size_t kLayerWeights = 4UL * 256 * 256 + 2UL * 256 * 512;
  static constexpr std::size_t kHeadWeights = 128UL * 256;

  backend::Hardware hardware = hardware_named("kv260");
  compiler::Program program = compile();
};

std::uint64_t sum_of(const Cycles::ByCause& causes) {
  return std::accumulate(causes.begin(), causes.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const auto& each) { return sum + each.second; });
}

TEST_F(Cycle, CountersAccountForEveryOne) {
  const Cycles cycles = measure(false).cycles;
  EXPECT_EQ(sum_of(cycles.array), cycles.total);
  EXPECT_EQ(sum_of(cycles.memory), cycles.total);

  // Only one row goes on after the last layer's keys and values, but it takes a whole group of two.
  const std::size_t keys_and_values = 2UL * 256 * 256;
  const std::size_t multiply_adds = kPrompt * (kLayerWeights + keys_and_values) +
                                    2 * (kLayerWeights - keys_and_values + kHeadWeights);
  EXPECT_EQ(cycles.array.at("linear"), multiply_adds / hardware.multiply_adds());
}

TEST_F(Cycle, OnlyWeightsKvInputsAndLogitsCrossThePorts) {
  const auto [cycles, traffic] = measure(true);
  const std::size_t weights = 2 * kLayerWeights + kHeadWeights + 16 * (2 * kLayerOutputs + 128);
  const std::size_t kv = 2UL * 4 * (256 + 34 * 128);  // Exponents, and 33 positions in whole lines.
  const std::size_t input = 16UL * (64 + 256 + 256);  // The scale, the token and the position.
  const std::size_t instructions = 20UL * 64;         // 17 of them, in whole lines.
  EXPECT_EQ(traffic.read_bytes, weights + kv + input + instructions);

  const std::size_t appended = 2UL * 4 * 2 * (64 + hardware.beat_bytes);
  EXPECT_EQ(traffic.written_bytes, appended + 128 * sizeof(float));
  EXPECT_EQ(cycles.memory.at("stream") * hardware.beat_bytes * hardware.lanes,
            weights + kv + input);
}

TEST_F(Cycle, EachMechanismSavesSome) {
  // Alternating reads the weights twice, which for so small a model pays only if memory is quick.
  hardware.memory.split_bytes = backend::kBaseAlignment;
  hardware.memory.others_share = 0;
  const Measured prefill = measure(false);
  EXPECT_LT(prefill.cycles.total, measure(false, {Mechanism::alternating}).cycles.total);
  EXPECT_LT(measure(true).cycles.total, measure(true, {Mechanism::overlap}).cycles.total);

  const Measured streamed = measure(false, {Mechanism::transform});
  EXPECT_LT(prefill.cycles.total, streamed.cycles.total);
  EXPECT_LT(static_cast<double>(prefill.traffic.read_bytes),
            0.6 * static_cast<double>(streamed.traffic.read_bytes));
}

}  // namespace
}  // namespace dtrans::test
