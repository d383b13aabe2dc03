// Prints digests of what must be the same on every machine: compiled bytes, integer logits and
// sampled tokens. test_processors.py compares them across emulated processors.
// Usage: print_digests auto|reference
#include <fmt/core.h>

#include <cmath>

#include "base/support/digest.h"
#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"
#include "devices/cpu/cpu_device.h"
#include "dtrans/sampling.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

void print_case(Kernels kernels, Random& random, float scale, DType dtype, DType float_dtype) {
  model::Shape shape = awkward_shape(random);
  // Rounding to int4 is all floats, which are slow under emulation.
  if (dtype == DType::int4) shape.layers = shape.heads = shape.kv_heads = 1;
  const model::Model model = random_model(shape, random, scale);
  const std::vector<Token> tokens = random.tokens(model.spec.context, model.spec.vocabulary);
  const std::size_t cut = random.from(1, 60);
  // Calibrating is slower still, so only the last case does.
  const compiler::Program exact =
      dtype == DType::int4
          ? quantiser::compile_int4(model, {0, 2, scale < 0.1F ? 64U : 0U, kernels})
          : quick_program(model, dtype, 2);
  const std::vector<float> logits = all_logits(*cpu::make_device(exact, {kernels, 2}), tokens, cut);
  fmt::print("program {:016x} logits {:016x} draws",
             digest_of(std::span(exact.data.at<std::byte>(), exact.data_bytes)),
             digest_of(std::span(logits)));
  for (std::size_t position = 0; position < 4; ++position) {
    fmt::print(" {}", sample(logits, {.temperature = 0.7, .top_p = 0.9, .seed = 5}, position));
  }

  // Floats are not exact, so this gives figures to compare within a tolerance.
  const compiler::Program rough =
      compiler::compile(model, float_dtype, std::min<std::size_t>(tokens.size(), 70), 2);
  const std::vector<float> floats = all_logits(*cpu::make_device(rough, {kernels, 2}),
                                               {tokens.data(), tokens.data() + rough.context}, cut);
  double squares = 0;
  for (const double logit : floats) squares += logit * logit;
  fmt::print(" | {} {}\n", std::sqrt(squares), floats.back());
}

}  // namespace
}  // namespace dtrans::test

int main(int argc, char** argv) try {
  using dtrans::DType;
  using dtrans::Kernels;
  const bool is_reference = argc > 1 && std::string_view(argv[1]) == "reference";
  const Kernels kernels =
      dtrans::cpu::choose_kernels(is_reference ? Kernels::reference : Kernels::automatic);
  fmt::print("{}\n", name_of(kernels));
  dtrans::test::Random random(11);
  const std::array floats = {DType::f32, DType::f16};
  for (std::size_t index = 0;
       const float scale : {0.2F, 0.2F, 0.2F, 0.2F, 0.2F, 0.2F, 1e-9F, 0.01F}) {
    dtrans::test::print_case(kernels, random, scale, index % 2 == 0 ? DType::int8 : DType::int4,
                             floats.at(index % floats.size()));
    ++index;
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
