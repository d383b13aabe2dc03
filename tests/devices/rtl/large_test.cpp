// Models of real size, for scripts/acceptance, which reads the recorded figures.
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/support/environment.h"
#include "base/support/text_file.h"
#include "devices/cpu/cpu_device.h"
#include "engine/sequence.h"
#include "helpers/cards.h"
#include "helpers/random_model.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

// A card and the CPU, fed alike.
class Twins {
 public:
  template <class Shape>
  Twins(const Shape& shape, const std::string& name, DType dtype = DType::int8,
        std::set<Mechanism> without = {}, const rtl::SimulationOptions& options = {})
      : hardware_(hardware_named(name)),
        program_(quick_program(random_model(shape, random_, 0.03F), dtype, 0)),
        card_(program_, card::make_device(program_,
                                          {hardware_, backend::map_memory(program_, hardware_),
                                           std::move(without)},
                                          simulate(hardware_, options))),
        cpu_(program_, cpu::make_device(program_, {cpu::choose_kernels(Kernels::automatic), 1})) {}

  Cycles feed(std::size_t count) {
    const std::vector<Token> tokens = random_.tokens(count, program_.vocabulary);
    const std::span<const std::byte> found = std::as_bytes(card_.feed(tokens, {}));
    EXPECT_TRUE(std::ranges::equal(found, std::as_bytes(cpu_.feed(tokens, {}))))
        << "at position " << card_.position() - 1;
    return cycles_of(card_.device());
  }

 private:
  Random random_{1};
  backend::Hardware hardware_;
  compiler::Program program_;
  engine::Sequence card_;
  engine::Sequence cpu_;
};

model::Shape gpt2_medium() {
  model::Shape shape = small_shape(true);
  shape.layers = 24;
  shape.width = shape.context = 1024;
  shape.hidden = 4096;
  shape.heads = shape.kv_heads = 16;
  shape.vocabulary = 50257;
  return shape;
}

void record(const std::string& name, const Cycles& cycles) {
  const nlohmann::json figures = {
      {"total", cycles.total}, {"array", cycles.array}, {"memory", cycles.memory}};
  testing::Test::RecordProperty(name, figures.dump());
}

TEST(AcceptanceMedium, ThirtyTwoAndThirtyTwo) {
  Twins twins(gpt2_medium(), "u280");
  Cycles cycles = twins.feed(32);
  record("first_token", cycles);
  for (int step = 1; step < 32; ++step) cycles += twins.feed(1);
  record("whole", cycles);
}

TEST(AcceptanceMedium, ShortContext) {
  Twins twins(gpt2_medium(), "u280");
  record("prefill_128", twins.feed(128));
  record("decode_128", twins.feed(1));
}

TEST(AcceptanceMedium, LongContext) {
  Twins twins(gpt2_medium(), "u280");
  record("prefill_896", twins.feed(896));
  twins.feed(1000 - 896);
  record("decode_1000", twins.feed(1));
}

TEST(AcceptanceInt4, BesideInt8) {
  for (const DType dtype : {DType::int8, DType::int4}) {
    Twins twins(gpt2_medium(), "u280", dtype);
    const std::string name(name_of(dtype));
    record("prefill_" + name, twins.feed(32));
    record("decode_" + name, twins.feed(1));
  }
}

TEST(AcceptanceMechanisms, EachSwitchedOff) {
  for (const Mechanism mechanism :
       {Mechanism::alternating, Mechanism::overlap, Mechanism::transform}) {
    Twins twins(gpt2_medium(), "u280", DType::int8, {mechanism});
    const std::string name(name_of(mechanism));
    record("prefill_" + name, twins.feed(32));
    record("decode_" + name, twins.feed(1));
  }
}

TEST(AcceptanceNetlist, GivesTheCpusLogitsInTheRtlsCycles) {
  const std::string netlist = first_set({"DTRANS_NETLIST"});
  if (netlist.empty()) GTEST_SKIP() << "scripts/acceptance netlist makes $DTRANS_NETLIST";
  rtl::SimulationOptions options{.sources = backend::core_sources(hardware_named("ecp5"))};
  for (auto& [name, text] : options.sources) {
    if (name == "dtrans_core.sv") text = read_text_file(netlist);
    if (name == "dtrans_core.f") text += "+define+DTRANS_NETLIST\n-Wno-lint\n";
  }
  std::uint64_t cycles = 0;
  for (const bool is_gpt2 : {true, false}) {
    const DType dtype = is_gpt2 ? DType::int8 : DType::int4;
    Twins gates(small_shape(is_gpt2), "ecp5", dtype, {}, options);
    Twins rtl(small_shape(is_gpt2), "ecp5", dtype);
    for (const std::size_t tokens : {3, 1}) {
      const std::uint64_t counted = gates.feed(tokens).total;
      EXPECT_EQ(counted, rtl.feed(tokens).total);
      cycles += counted;
    }
  }
  RecordProperty("cycles", std::to_string(cycles));
}

TEST(AcceptanceLarge, TwoLayersOfLlama3) {
  model::Shape shape = small_shape(false);
  shape.width = 4096;
  shape.hidden = 14336;
  shape.heads = 32;
  shape.kv_heads = 8;
  shape.head_size = 128;
  shape.vocabulary = 128256;
  shape.context = 8192;
  Twins twins(shape, "u280");
  twins.feed(17);
  twins.feed(1);
}

model::Spec real_shape(const std::string& name) {
  model::Spec spec = spec_in(data_path("../../bench/models/" + name));
  spec.context = spec.default_context = 1024;
  return spec;
}

class AcceptanceRealShapes : public testing::TestWithParam<std::tuple<std::string, std::size_t>> {};

// The number picks the second layer, so that a model with two kinds has both. The vocabulary is
// cut, since a head is the same in every family and would take most of the time.
TEST_P(AcceptanceRealShapes, TwoLayers) {
  const auto [name, second] = GetParam();
  model::Spec spec = real_shape(name);
  spec.layers = {spec.layers[0], spec.layers[second]};
  spec.vocabulary = 4000;
  Twins twins(spec, "u55c");
  twins.feed(3);
  twins.feed(1);
}

INSTANTIATE_TEST_SUITE_P(Acceptance, AcceptanceRealShapes,
                         testing::Values(std::tuple("qwen3-0.6b", 1), std::tuple("qwen3-8b", 1),
                                         std::tuple("qwen2.5-7b", 1), std::tuple("smollm3-3b", 3),
                                         std::tuple("phi-4-mini", 1), std::tuple("gemma-3-1b", 5),
                                         std::tuple("lfm2-350m", 2), std::tuple("qwen3.5-0.8b", 3),
                                         std::tuple("qwen3-30b-a3b-16-layers", 1)));

TEST(AcceptanceQwen3, TheWholeModel) {
  Twins twins(real_shape("qwen3-0.6b"), "u55c");
  record("prefill", twins.feed(32));
  record("decode", twins.feed(1));
}

TEST(AcceptanceLarge, TheLimitsOfTheKv260) {
  model::Shape shape = small_shape(false);
  shape.layers = 1;
  shape.width = 4096;
  shape.hidden = 14336;
  shape.head_size = 128;
  shape.vocabulary = 152000;
  Twins(shape, "kv260").feed(3);
}

TEST(AcceptanceLarge, AContextOf8192) {
  model::Shape shape = small_shape(false);
  shape.layers = shape.heads = 1;
  shape.width = shape.hidden = 64;
  shape.context = 8192;
  Twins twins(shape, "kv260");
  for (int part = 0; part < 16; ++part) twins.feed(512);
}

}  // namespace
}  // namespace dtrans::test
