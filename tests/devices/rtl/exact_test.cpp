// Whole cores against the CPU, bit for bit.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "compiler/lowering/compile.h"
#include "devices/cpu/cpu_device.h"
#include "engine/compare.h"
#include "helpers/cards.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

using engine::Row;

constexpr std::size_t kSlots = 3;

std::unique_ptr<engine::Device> cpu_device(const compiler::Program& program) {
  return cpu::make_device(program, {cpu::choose_kernels(Kernels::automatic), 1, kSlots});
}

std::vector<std::uint32_t> bits_of(const engine::Logits& logits) {
  std::vector<std::uint32_t> bits;
  for (const engine::RowLogits& row : logits) {
    for (const float logit : row.values) bits.push_back(std::bit_cast<std::uint32_t>(logit));
  }
  return bits;
}

model::Shape shape_for(const backend::Hardware& hardware, Random& random) {
  model::Shape shape = awkward_shape(random);
  shape.head_size = 2 * random.from(1, hardware.max_head / 2);
  if (random.from(0, 2) == 0) {
    // More KV heads than teams, or more queries to a KV head than the merge holds.
    const bool is_grouped = random.from(0, 1) == 0;
    shape.heads = random.from(5, 11);
    shape.kv_heads = is_grouped ? 1 : shape.heads;
    shape.layers = 1;
  }
  shape.context = random.from(0, 3) == 0 ? random.from(260, 330) : shape.context;
  return shape;
}

// Passes of any length, over several sequences, until the first reaches its last position.
void expect_same_logits(engine::Device& card, const compiler::Program& program, Random& random) {
  const auto cpu = cpu_device(program);
  std::array<std::size_t, kSlots> positions{};
  while (positions[0] < program.context) {
    std::vector<Row> rows;
    const std::size_t length =
        random.from(0, 1) == 0 ? card.pass_rows() : random.from(1, card.pass_rows());
    while (rows.size() < length && positions[0] < program.context) {
      const std::size_t slot = random.from(0, 15) == 0 ? random.from(0, kSlots - 1) : 0;
      if (positions[slot] == program.context) continue;
      const bool wants_logits = random.from(0, 2) > 0 || positions[slot] + 1 == program.context;
      rows.push_back(
          {slot, positions[slot]++, random.tokens(1, program.vocabulary)[0], all_if(wants_logits)});
    }
    ASSERT_EQ(bits_of(card.step(rows, {})), bits_of(cpu->step(rows, {})))
        << "up to position " << positions[0];
  }
}

class AwkwardShapes : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(AwkwardShapes, GiveTheCpusLogits) {
  const auto [name, seed] = GetParam();
  const backend::Hardware hardware = hardware_named(name);
  Random random(seed);
  const model::Shape shape = shape_for(hardware, random);
  const auto program =
      quick_program(random_model(shape, random), seed / 2 % 2 == 0 ? DType::int8 : DType::int4);

  card::Options options{hardware, backend::map_memory(program, hardware, {.slots = kSlots})};
  if (seed % 4 == 3)
    options.map = backend::map_memory(program, hardware, {.slots = kSlots, .has_tables = false});
  if (seed % 3 == 2) options.without = {static_cast<Mechanism>(seed / 3 % 3)};
  const auto stalls = seed % 2 == 1 ? std::optional<std::uint64_t>(seed) : std::nullopt;
  const auto card =
      card::make_device(program, options, simulate(hardware, {.random_stalls = stalls}));
  expect_same_logits(*card, program, random);
}

INSTANTIATE_TEST_SUITE_P(Small, AwkwardShapes,
                         testing::Combine(testing::Values("ecp5", "kv260"), testing::Range(0, 9)),
                         kBoardAndSeed);
INSTANTIATE_TEST_SUITE_P(Acceptance, AwkwardShapes,
                         testing::Combine(testing::Values("ecp5", "kv260", "u280", "u55c", "deep",
                                                          "flat"),
                                          testing::Range(9, 21)),
                         kBoardAndSeed);

TEST(Verify, NamesAPlantedSlip) {
  const backend::Hardware hardware = hardware_named("ecp5");
  std::vector<backend::SourceFile> sources = backend::core_sources(hardware);
  std::string& text =
      std::ranges::find(sources, "lane/dtrans_lane_score.sv", &backend::SourceFile::name)->text;
  text.replace(text.find("RotationBits = 6"), 16, "RotationBits = 7");

  Random random(1);
  const auto program =
      compiler::compile(random_model(small_shape(true), random), DType::int8, 0, 1);
  engine::Sequence tested(
      program, card::make_device(
                   program, {hardware, backend::map_memory(program, hardware, {.traces = true})},
                   simulate(hardware, {.sources = sources, .is_brief = true})));
  engine::Sequence trusted(program, cpu_device(program));
  engine::Sequence reference(program, cpu::make_device(program, {Kernels::reference, 1}));
  const Verification result =
      engine::compare(program, {tested, trusted, &reference}, random.tokens(11, 100), 2, {});

  // Halved scores first matter where there are two positions to weigh.
  const Difference first = result.difference.value_or(Difference());
  EXPECT_EQ(first.operation, "layer0.attend");
  EXPECT_EQ(first.layer, 0);
  EXPECT_LE(first.position, 1);
  EXPECT_NE(first.found, first.expected);
}

class Traces : public testing::TestWithParam<bool> {};

TEST_P(Traces, ShowWhatTheSpecificationComputes) {
  const backend::Hardware hardware = hardware_named("kv260");
  model::Shape shape = small_shape(GetParam());
  shape.head_size = 128;
  Random random(2);
  const auto program = compiler::compile(random_model(shape, random), DType::int8, 0, 1);
  std::vector<Row> rows;
  for (const Token token : random.tokens(hardware.tile_tokens, 100))
    rows.push_back({0, rows.size(), token});

  const auto values_of = [&](engine::Device& device) {
    std::map<std::array<std::size_t, 3>, float> values;
    device.step(rows, {}, [&](const engine::Outputs& it) {
      for (std::size_t i = 0; i < it.values.size(); ++i)
        values[{it.operation + 1, it.position, it.first_index + i}] = it.values[i];
    });
    return values;
  };
  const auto found = values_of(*card::make_device(
      program, {hardware, backend::map_memory(program, hardware, {.traces = true})},
      simulate(hardware)));
  const auto expected = values_of(*cpu::make_device(program, {Kernels::reference, 1}));
  ASSERT_EQ(found.size(), expected.size());
  for (const auto& [place, value] : expected)
    ASSERT_EQ(found.at(place), value) << testing::PrintToString(place);
}

INSTANTIATE_TEST_SUITE_P(EitherFamily, Traces, testing::Bool());

}  // namespace
}  // namespace dtrans::test
