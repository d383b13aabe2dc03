#include "compiler/quantiser/int4.h"

#include <set>

#include "helpers/checks.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

TEST(Int4, BytesDoNotDependOnThreadsOrKernels) {
  Random random(1);
  for (int round = 0; round < 3; ++round) {
    const model::Model model = random_model(awkward_shape(random), random);
    const auto bytes = [&](std::size_t threads, Kernels kernels) {
      const auto program = quantiser::compile_int4(
          model, {0, threads, round == 0 ? 32U : 256U, kernels, round == 0 ? 5.0 : 0});
      return std::string(program.data.at<char>(), program.data_bytes);
    };
    const std::string expected = bytes(1, Kernels::reference);
    for (const Kernels kernels : vector_kernels()) EXPECT_TRUE(bytes(3, kernels) == expected);
  }
}

TEST(Int4, CalibrationBringsTheLogitsCloser) {
  Random random(2);
  model::Shape shape = awkward_shape(random);
  shape.width = shape.hidden = shape.context = 128;
  const model::Model model = random_model(shape, random, 0.05F);
  const std::vector<Token> tokens = random.tokens(shape.context, shape.vocabulary);
  const auto logits = [&](const compiler::Program& program) {
    return all_logits(*cpu::make_device(program, {Kernels::automatic, 1}), tokens, 64);
  };
  const std::vector<float> exact = logits(quick_program(model, DType::int8));
  const auto squared_error = [&](std::size_t calibration, double bits = 0) {
    double sum = 0;
    for (std::size_t i = 0; const double logit : logits(quantiser::compile_int4(
                                model, {0, 1, calibration, Kernels::automatic, bits}))) {
      const double error = logit - exact[i++];
      sum += error * error;
    }
    return sum;
  };
  EXPECT_LT(squared_error(4096), 0.75 * squared_error(0));
  // In theory, each bit takes off three quarters.
  EXPECT_LT(squared_error(512, 5), 0.4 * squared_error(512, 4));
}

TEST(Int4, BandsOfEveryWidthKeepToTheBudgetAndTheSpecification) {
  Random random(3);
  std::set<std::size_t> widths;
  for (int round = 0; round < 6; ++round) {
    const model::Model model = random_model(modern_spec(random), random);
    const compiler::Program program = mixed_program(model);
    std::size_t weights = 0;
    std::size_t bits = 0;
    for (const compiler::Operation& operation : program.operations) {
      const compiler::Matmul* const it = operation.matmul();
      if (it == nullptr) continue;
      weights += it->inputs * it->outputs;
      bits += 8 * it->weights.bytes;
      for (const compiler::Band& band : it->bands) widths.insert(band.bits);
    }
    EXPECT_LE(10 * bits, 57 * weights);

    const auto tokens =
        random.tokens(std::min<std::size_t>(program.context, 40), program.vocabulary);
    const auto logits = [&](Kernels kernels, std::size_t threads, std::size_t cut) {
      return all_logits(*cpu::make_device(program, {kernels, threads}), tokens, cut);
    };
    const std::vector<float> expected = logits(Kernels::reference, 1, 1);
    for (const Kernels kernels : vector_kernels()) {
      for (const std::size_t cut : {1, 3, 40}) EXPECT_EQ(logits(kernels, 2, cut), expected);
    }
  }
  EXPECT_EQ(widths, (std::set<std::size_t>{4, 5, 6, 7, 8}));
}

}  // namespace
}  // namespace dtrans::test
