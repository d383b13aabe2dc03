#include "compiler/quantiser/int4.h"

#include "helpers/checks.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

TEST(Int4, BytesDoNotDependOnThreadsOrKernels) {
  Random random(1);
  for (int round = 0; round < 3; ++round) {
    const model::Model model = random_model(awkward_shape(random), random);
    const auto bytes = [&](std::size_t threads, Kernels kernels) {
      const auto program = quantiser::compile_int4(model, {0, threads, 256, kernels});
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
  const auto squared_error = [&](std::size_t calibration) {
    double sum = 0;
    for (std::size_t i = 0;
         const double logit : logits(quantiser::compile_int4(model, {0, 1, calibration}))) {
      const double error = logit - exact[i++];
      sum += error * error;
    }
    return sum;
  };
  EXPECT_LT(squared_error(4096), 0.75 * squared_error(0));
}

}  // namespace
}  // namespace dtrans::test
