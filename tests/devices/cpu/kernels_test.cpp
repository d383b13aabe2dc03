// Every instruction set, against the scalar specification.
#include <rapidcheck.h>

#include <cmath>
#include <cstring>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "helpers/checks.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

using compiler::Program;

bool same_bits(std::span<const float> left, std::span<const float> right) {
  return left.size() == right.size() &&
         std::memcmp(left.data(), right.data(), left.size_bytes()) == 0;
}

// The newer operations are the same code in all float types. In bf16, a last bit could choose
// another expert, and no tolerance covers that.
model::Spec awkward_spec(Random& random, DType dtype) {
  return random.from(0, 1) == 0 || dtype == DType::bf16 ? awkward_shape(random).spec()
                                                        : modern_spec(random);
}

struct Case {
  Case(Random& random, DType dtype, float scale = 0.2F)
      : program(quick_program(random_model(awkward_spec(random, dtype), random, scale), dtype)),
        tokens(random.tokens(program.context, program.vocabulary)) {}

  [[nodiscard]] std::vector<float> logits(Kernels kernels, std::size_t threads,
                                          std::size_t cut) const {
    return all_logits(*cpu::make_device(program, {kernels, threads}), tokens, cut);
  }

  Program program;
  std::vector<Token> tokens;
};

class Integers : public testing::TestWithParam<DType> {};
class Floats : public testing::TestWithParam<DType> {};
const auto kName = [](const auto& each) { return std::string(name_of(each.param)); };
INSTANTIATE_TEST_SUITE_P(Kernels, Integers, testing::Values(DType::int8, DType::int4), kName);
INSTANTIATE_TEST_SUITE_P(Kernels, Floats, testing::Values(DType::f32, DType::f16, DType::bf16),
                         kName);

TEST_P(Integers, AreTheSpecificationForAnyShapeThreadsAndCut) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Random random(seed);
    const Case test(random, GetParam());
    const std::vector<float> expected = test.logits(Kernels::reference, 1, 1);
    for (const Kernels kernels : vector_kernels()) {
      RC_ASSERT(same_bits(test.logits(kernels, random.from(1, 5), random.from(1, 200)), expected));
    }
  }));
}

TEST_P(Integers, AreTheSpecificationWhereLayersDiffer) {
  Random random(7);
  for (int round = 0; round < 8; ++round) {
    const Program program = quick_program(random_model(mixed_spec(random), random), GetParam());
    const std::vector<Token> tokens = random.tokens(program.context, program.vocabulary);
    const auto logits = [&](Kernels kernels, std::size_t threads, std::size_t cut) {
      return all_logits(*cpu::make_device(program, {kernels, threads}), tokens, cut);
    };
    const std::vector<float> expected = logits(Kernels::reference, 1, 1);
    for (const Kernels kernels : vector_kernels())
      EXPECT_TRUE(same_bits(logits(kernels, 3, random.from(1, 200)), expected)) << round;
  }
}

TEST_P(Integers, AreTheSpecificationAndFiniteAtExtremeScales) {
  Random random(3);
  for (const float scale : {0.0F, 1e-30F, 1e-12F, 1e-9F, 1e-6F, 1e-3F, 10.0F, 256.0F, 3000.0F}) {
    for (int round = 0; round < 4; ++round) {
      const Case test(random, GetParam(), scale);
      const std::vector<float> expected = test.logits(Kernels::reference, 1, 1);
      for (const float logit : expected) ASSERT_TRUE(std::isfinite(logit)) << scale;
      for (const Kernels kernels : vector_kernels()) {
        EXPECT_TRUE(same_bits(test.logits(kernels, 2, 50), expected))
            << name_of(kernels) << " " << scale;
      }
    }
  }
}

#if defined(__x86_64__)
TEST_P(Integers, DoNotDependOnHowSubnormalsAreTreated) {
  constexpr unsigned kFlushToZero = 0x8040;
  Random random(4);
  for (int power = 4; power <= 24; ++power) {
    const Case test(random, GetParam(), static_cast<float>(std::pow(10, -power / 2.0)));
    const std::vector<float> kept = test.logits(Kernels::automatic, 1, 64);
    _mm_setcsr(_mm_getcsr() | kFlushToZero);
    const std::vector<float> flushed = test.logits(Kernels::automatic, 1, 64);
    _mm_setcsr(_mm_getcsr() & ~kFlushToZero);
    EXPECT_TRUE(same_bits(kept, flushed)) << power;
  }
}
#endif

TEST_P(Floats, AreCloseToTheReferenceAndTheSameForAnyThreadsAndCut) {
  // In bf16, a last bit of difference can round an input the other way.
  const double tolerance = GetParam() == DType::bf16 ? 0.1 : 2e-4;
  Random random(5);
  for (int round = 0; round < 6; ++round) {
    const Case test(random, GetParam());
    const std::vector<float> expected = test.logits(Kernels::reference, 1, 1);
    for (const Kernels kernels : vector_kernels()) {
      const std::vector<float> whole = test.logits(kernels, 1, 1000);
      for (std::size_t i = 0; i < expected.size(); ++i)
        ASSERT_NEAR(whole[i], expected[i], tolerance);
      EXPECT_TRUE(same_bits(test.logits(kernels, 3, 1), whole)) << name_of(kernels);
      EXPECT_TRUE(same_bits(test.logits(kernels, 16, 37), whole)) << name_of(kernels);
    }
  }
}

// Three sequences advance by random amounts in shared passes, and only some rows want logits.
void check_shared_passes(const Case& test, Kernels kernels, Random& random) {
  constexpr std::size_t kSlots = 3;
  const Program& program = test.program;
  std::array<std::vector<Token>, kSlots> tokens;
  std::array<std::vector<float>, kSlots> alone;
  std::array<std::size_t, kSlots> positions{};
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    tokens[slot] = random.tokens(program.context, program.vocabulary);
    alone[slot] = all_logits(*cpu::make_device(program, {kernels, 1}), tokens[slot], 1);
  }
  const auto device = cpu::make_device(program, {kernels, 3, kSlots});
  for (int pass = 0; pass < 12; ++pass) {
    std::vector<engine::Row> rows;
    std::vector<std::span<const float>> expected;
    for (int run = 0; run < 5; ++run) {
      const std::size_t slot = random.from(0, kSlots - 1);
      std::size_t& position = positions[slot];
      for (std::size_t left = random.from(1, 20); left > 0 && position < program.context;
           --left, ++position) {
        rows.push_back({slot, position, tokens[slot][position], all_if(random.from(0, 3) == 0)});
        if (!rows.back().wants_logits()) continue;
        expected.emplace_back(
            std::span(alone[slot]).subspan(position * program.vocabulary, program.vocabulary));
      }
    }
    const engine::Logits logits = device->step(rows, {});
    ASSERT_EQ(logits.size(), expected.size());
    for (std::size_t i = 0; i < logits.size(); ++i)
      ASSERT_TRUE(same_bits(logits[i].values, expected[i]));
  }
}

TEST(Kernels, ASlotThatTheDeviceLacksIsRefused) {
  Random random(1);
  const Case test(random, DType::int8);
  const auto device = cpu::make_device(test.program, {Kernels::portable, 1, 2});
  const std::array rows = {engine::Row{.slot = 2}};
  EXPECT_TRUE(throws(ErrorKind::limit, "no slot 2", [&] { device->step(rows, {}); }));
}

TEST(Kernels, SequencesThatSharePassesGetTheirOwnLogits) {
  Random random(6);
  for (const DType dtype : {DType::int8, DType::int4, DType::f32}) {
    for (const Kernels kernels : vector_kernels())
      check_shared_passes(Case(random, dtype), kernels, random);
  }
}

TEST(Kernels, AMissingInstructionSetIsRefusedByName) {
  const Kernels foreign = cpu::is_available(Kernels::neon) ? Kernels::avx2 : Kernels::neon;
  EXPECT_TRUE(
      throws(ErrorKind::unsupported, name_of(foreign), [&] { cpu::choose_kernels(foreign); }));
}

}  // namespace
}  // namespace dtrans::test
