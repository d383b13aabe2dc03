// The `cuda` device against the CPU. These run in the emulator, and on a GPU by scripts/gpu.
#include "base/support/environment.h"
#include "compiler/lowering/plan.h"
#include "devices/cuda/agreement.h"
#include "engine/sequence.h"
#include "formats/model/llama2c.h"
#include "helpers/checks.h"

namespace dtrans::test {
namespace {

constexpr std::array kDTypes = {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32};

class GpuShapes : public testing::TestWithParam<int> {};

TEST_P(GpuShapes, GiveTheCpusLogits) {
  Random random(GetParam());
  const DType dtype = kDTypes.at(GetParam() % 8 % 5);
  const auto program = quick_program(random_model(awkward_shape(random), random), dtype);
  expect_agreement(program, random, {random.from(17, 90), 1, 1, random.from(2, 16), 1});
}

INSTANTIATE_TEST_SUITE_P(Small, GpuShapes, testing::Range(0, 8));
INSTANTIATE_TEST_SUITE_P(Acceptance, GpuShapes, testing::Range(8, 104));

model::Shape narrow_shape(std::size_t context) {
  return {.layers = 1,
          .width = 64,
          .hidden = 64,
          .heads = 1,
          .kv_heads = 1,
          .head_size = 64,
          .vocabulary = 64,
          .context = context};
}

TEST(Gpu, AttendsOverMoreBlocksThanItHasWarps) {
  Random random(1);
  const auto program = quick_program(random_model(narrow_shape(1300), random), DType::int8);
  expect_agreement(program, random, {190, 190, 190, 190, 190, 190, 1, 1});
}

TEST(Gpu, MultipliesRowsOfMoreBlocksThanItHasThreads) {
  Random random(2);
  model::Shape shape = narrow_shape(30);
  shape.hidden = 4200;
  expect_agreement(quick_program(random_model(shape, random), DType::int4), random, {1, 2});
}

TEST(Gpu, IsExactAtExtremeScales) {
  Random random(3);
  for (const float scale : {0.0F, 1e-30F, 1e-9F, 3000.0F})
    expect_agreement(quick_program(random_model(narrow_shape(30), random, scale), DType::int8),
                     random, {18, 1});
}

TEST(Gpu, RunsBandsOfDifferentWidths) {
  Random random(4);
  model::Shape shape = narrow_shape(30);
  shape.hidden = 200;
  expect_agreement(mixed_program(random_model(shape, random)), random, {18, 1});
}

TEST(Gpu, RunsLayersThatDiffer) {
  Random random(7);
  for (const DType dtype : {DType::int8, DType::f32})
    expect_agreement(quick_program(random_model(mixed_spec(random), random), dtype), random,
                     {20, 1});
}

class GpuFeatures : public testing::TestWithParam<int> {};

// bf16 is left out: a last bit can choose another expert.
TEST_P(GpuFeatures, GiveTheCpusLogits) {
  constexpr std::array kTried = {DType::int8, DType::int4, DType::int8, DType::f32};
  Random random(GetParam());
  const auto program =
      quick_program(random_model(modern_spec(random), random), kTried.at(GetParam() % 4));
  expect_agreement(program, random, {random.from(17, 70), 1, random.from(2, 16), 1});
}

INSTANTIATE_TEST_SUITE_P(Small, GpuFeatures, testing::Range(0, 8));
INSTANTIATE_TEST_SUITE_P(Acceptance, GpuFeatures, testing::Range(8, 104));

TEST(Gpu, GoesRoundAWindowsRing) {
  Random random(8);
  model::Spec spec = narrow_shape(900).spec();
  spec.layers[0].attention.window = 70;
  expect_agreement(quick_program(random_model(spec, random), DType::int8), random,
                   {190, 190, 190, 190, 1, 9, 1});
}

TEST(Gpu, RefusesExpertsThatAreTooWideByName) {
  model::Spec spec = narrow_shape(30).spec();
  spec.width = 8256;
  spec.layers[0].feed_forward.experts = {2, 1};
  EXPECT_TRUE(throws(ErrorKind::unsupported, "layer0.experts_up",
                     [&] { cuda::require_gpu(compiler::plan(spec, DType::f32, 0), {}); }));
}

TEST(Gpu, TracesWhatTheSpecificationComputes) {
  Random random(4);
  const auto program = quick_program(random_model(mixed_spec(random), random), DType::int8);
  const auto values_of = [](engine::Device& device) {
    std::map<std::array<std::size_t, 2>, std::vector<float>> values;
    device.step(std::vector<engine::Row>{{0, 0, 1}, {0, 1, 0, Wants::all}}, {},
                [&](const engine::Outputs& it) {
                  values[{it.operation, it.position}].assign(it.values.begin(), it.values.end());
                });
    return values;
  };
  EXPECT_EQ(values_of(*cuda::make_device(program, {})),
            values_of(*cpu::make_device(program, {Kernels::reference})));
}

// The prompts part inside a page and between two, and there are too few pages for all at once.
void check_batch(const model::Spec& spec, std::size_t least_cached) {
  Random random(6);
  const auto program = quick_program(random_model(spec, random), DType::int4);
  const std::vector<Token> common = random.tokens(128, program.vocabulary);
  const auto gpu = cuda::make_device(program, {.slots = 3, .pages = 4, .checkpoints = 3});
  engine::Engine engine(program, *gpu, {.batch_size = 3, .prefix_cache_tokens = 160});
  std::vector<std::vector<Token>> alone;
  for (const std::size_t shared : {128, 70, 64, 100, 128}) {
    engine::Job job{alone.size(),
                    random.tokens(shared + 2, program.vocabulary),
                    shared + 2,
                    4,
                    {.temperature = 1, .seed = alone.size()}};
    std::copy_n(common.begin(), shared, job.tokens.begin());
    alone.push_back(engine::Sequence(program, cpu::make_device(program, {}))
                        .generate(job.tokens, {job.max_tokens, job.sampling})
                        .tokens);
    engine.submit(job);
  }
  std::size_t cached = 0;
  while (!engine.is_idle()) {
    for (const engine::Job& job : engine.step({}).ended) {
      EXPECT_TRUE(std::ranges::equal(job.drawn(), alone[job.id])) << job.id;
      cached += job.cached;
    }
  }
  EXPECT_GE(cached, least_cached);
}

TEST(Gpu, GivesABatchThatSharesPagesTheTokensOfLoneRuns) {
  check_batch(narrow_shape(160).spec(), 70 + 64 + 100);
}

TEST(Gpu, GivesABatchThatSharesCheckpointsTheTokensOfLoneRuns) {
  model::Spec spec = narrow_shape(160).spec();
  spec.layers.resize(2, spec.layers[0]);
  spec.layers[0].delta_net = {1, 64, 1, 64, 4};
  spec.layers[1].attention.window = 20;
  check_batch(spec, std::size_t{3} * 64);
}

class GpuStories : public testing::TestWithParam<DType> {};

TEST_P(GpuStories, GivesTheCpusDigest) {
  const std::string folder = first_set({"DTRANS_PUBLIC_DATA"});
  const auto file = std::filesystem::path(folder.empty() ? DTRANS_PUBLIC_DATA : folder) /
                    "stories260K/stories260K.bin";
  if (!std::filesystem::exists(file)) GTEST_SKIP() << file << " is needed; set DTRANS_PUBLIC_DATA";
  const auto program = quick_program(model::open_llama2c(file), GetParam());
  const auto digest_on = [&](std::unique_ptr<engine::Device> device) {
    engine::Sequence sequence(program, std::move(device));
    const std::vector<Token> once_upon_a_time = {1, 403, 407, 261, 378};
    return sequence.generate(once_upon_a_time, {.max_tokens = 4}).logits_digest;
  };
  EXPECT_EQ(digest_on(cuda::make_device(program, {})), digest_on(cpu::make_device(program, {})));
}

INSTANTIATE_TEST_SUITE_P(Public, GpuStories, testing::Values(DType::int8, DType::int4));

TEST(AcceptanceGpu, ALayerOfRealSize) {
  Random random(5);
  model::Shape shape = narrow_shape(300);
  shape.width = 2048;
  shape.hidden = 5632;
  shape.heads = 16;
  shape.kv_heads = 4;
  shape.head_size = 128;
  shape.vocabulary = 5000;
  const model::Model model = random_model(shape, random, 0.03F);
  for (const DType dtype : kDTypes)
    expect_agreement(quick_program(model, dtype, 0), random, {20, 1, 3});
}

}  // namespace
}  // namespace dtrans::test
