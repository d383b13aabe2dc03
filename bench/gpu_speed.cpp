// Times a prompt and greedy generation on the first GPU, with random weights.
// Usage: gpu_speed medium|7b DTYPE. Prints one JSON object.
#include <fmt/core.h>

#include <random>

#include "base/support/clock.h"
#include "compiler/lowering/compile.h"
#include "devices/cuda/cuda_device.h"
#include "engine/sequence.h"
#include "formats/model/random_model.h"

namespace dtrans {
namespace {

constexpr std::size_t kPromptTokens = 512;
constexpr std::size_t kNewTokens = 128;
constexpr std::size_t kTogether = 16;

model::Shape shape_named(std::string_view name) {
  if (name == "7b") {
    return {.layers = 32,
            .width = 4096,
            .hidden = 11008,
            .heads = 32,
            .kv_heads = 32,
            .head_size = 128,
            .vocabulary = 32000,
            .context = 1024};
  }
  return {.layers = 24,
          .width = 1024,
          .hidden = 4096,
          .heads = 16,
          .kv_heads = 16,
          .head_size = 64,
          .vocabulary = 50257,
          .context = 1024,
          .is_gpt2 = true};
}

DType dtype_named(std::string_view name) {
  for (const DType dtype : {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32}) {
    if (name_of(dtype) == name) return dtype;
  }
  throw std::invalid_argument("there is no such dtype");
}

// The weights are written in place: compiling a model of this size would take longer than all the
// rest.
void fill(compiler::Program& program) {
  program.data = Pages(program.data_bytes, "the model");
  std::mt19937_64 random(1);
  // Each half is a small number of either sign, as an f16 or as a bf16.
  const std::uint64_t kept = is_integer(program.dtype) ? ~std::uint64_t{0} : 0x83FF83FF83FF83FF;
  const std::uint64_t exponents = is_integer(program.dtype) ? 0 : 0x3800380038003800;
  const auto fill_weights = [&](const compiler::Region& region) {
    for (std::uint64_t& word : std::span(program.at<std::uint64_t>(region), region.bytes / 8))
      word = (random() & kept) | exponents;
  };
  const auto fill_floats = [&](const compiler::Region& region, float value) {
    std::fill_n(program.at<float>(region), region.bytes / 4, value);
  };
  for (const compiler::Region& region : compiler::regions_of(program)) fill_floats(region, 0.5F);
  fill_weights(program.embedding.tokens);
  fill_floats(program.embedding.scales, 1e-3F);
  for (const compiler::Operation& operation : program.operations) {
    if (const compiler::Matmul* const matmul = operation.matmul()) {
      fill_weights(matmul->weights);
      fill_floats(matmul->scales, 1e-3F);
    }
  }
}

// This comes from the median of the steps in which every sequence draws.
double tokens_a_second_together(const compiler::Program& program) {
  const auto device = cuda::make_device(program, {.slots = kTogether});
  engine::Engine engine(program, *device, {.batch_size = kTogether});
  for (std::size_t id = 0; id < kTogether; ++id)
    engine.submit({id, std::vector<Token>(kPromptTokens, 1), kPromptTokens, kNewTokens});
  std::vector<double> steps;
  while (!engine.is_idle()) {
    const Clock::time_point start = Clock::now();
    const engine::StepResult step = engine.step({});
    if (step.rows == kTogether && step.drawn.size() == kTogether)
      steps.push_back(seconds_since(start));
  }
  std::ranges::sort(steps);
  return kTogether / steps.at(steps.size() / 2);
}

void time_model(std::string_view shape, DType dtype) {
  compiler::Program program = compiler::plan(shape_named(shape).spec(), dtype, 0);
  cuda::require_gpu(program, {});
  fill(program);
  engine::Sequence sequence(program, cuda::make_device(program, {}));
  Generation timed;
  for (int round = 0; round < 2; ++round) {  // The first warms up.
    sequence.rewind(0);
    timed = sequence.generate(std::vector<Token>(kPromptTokens, 1), {.max_tokens = kNewTokens});
  }
  fmt::print(
      "{{\"prompt\": {}, \"generation\": {}, \"together\": {}, \"bytes_a_token\": {}}}\n",
      kPromptTokens / timed.prefill_seconds,
      static_cast<double>(timed.decode_steps) / timed.decode_seconds,
      tokens_a_second_together(program),
      program.weight_bytes() + program.kv_bytes_per_position() * (kPromptTokens + kNewTokens / 2));
}

}  // namespace
}  // namespace dtrans

int main(int argc, char** argv) try {
  const std::vector<std::string_view> arguments(argv, argv + argc);
  dtrans::time_model(arguments.at(1), dtrans::dtype_named(arguments.at(2)));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_speed medium|7b DTYPE: %s\n", error.what());
  return 1;
}
