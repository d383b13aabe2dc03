// Whatever is drafted, a sequence gets the tokens and the digest that it would without drafts.
#include "engine/lookup_drafter.h"
#include "engine/model_drafter.h"
#include "engine/sequence.h"
#include "helpers/cards.h"
#include "helpers/checks.h"
#include "helpers/noisy_drafter.h"

namespace dtrans::test {
namespace {

using Open = std::function<std::unique_ptr<engine::Device>()>;

std::unique_ptr<engine::Device> open_cpu(const compiler::Program& program) {
  return cpu::make_device(program, {.threads = 1, .checkpoints = 2});
}

GenerateOptions any_options(Random& random, std::size_t max_tokens) {
  const auto sometimes = [&](double value, double otherwise) {
    return random.from(0, 2) == 0 ? value : otherwise;
  };
  return {.max_tokens = max_tokens,
          .sampling = {.temperature = static_cast<double>(random.from(0, 2)) / 2,
                       .top_k = random.from(0, 1) * random.from(1, 40),
                       .top_p = sometimes(0.8, 1),
                       .seed = random.from(0, 1000),
                       .repetition_penalty = sometimes(1.3, 1),
                       .frequency_penalty = sometimes(0.2, 0)},
          .computes_digest = random.from(0, 3) > 0};
}

// Two turns, so that the second shows what the first left in the KV cache and the state.
void expect_the_same_turns(const compiler::Program& program, const Open& open, Random& random,
                           Speculation& sum) {
  std::vector<Token> text;
  engine::Sequence plain(program, open_cpu(program));
  engine::Sequence drafting(
      program, open(), nullptr,
      {std::make_shared<NoisyDrafter>([&](const engine::Job& /*job*/) { return text; }, random),
       random.from(1, 9)});
  for (int turn = 0; turn < 2; ++turn) {
    const auto prompt = random.tokens(random.from(1, 4), program.vocabulary);
    const GenerateOptions options = any_options(random, program.context / 2 - 4);
    const Generation expected = plain.generate(prompt, options);
    text.insert(text.end(), prompt.begin(), prompt.end());
    text.insert(text.end(), expected.tokens.begin(), expected.tokens.end());
    const Generation found = drafting.generate(prompt, options);
    ASSERT_EQ(found.tokens, expected.tokens);
    ASSERT_EQ(found.logits_digest, expected.logits_digest);
    ASSERT_EQ(drafting.position(), plain.position());
    text.resize(plain.position());
    sum.drafted += found.speculation.drafted;
    sum.accepted += found.speculation.accepted;
  }
}

compiler::Program program_for(model::Spec spec, std::size_t context, Random& random) {
  spec.context = spec.default_context = context;
  return quick_program(random_model(spec, random),
                       random.from(0, 1) == 0 ? DType::int8 : DType::int4);
}

TEST(Drafts, ChangeNothingOnTheCpu) {
  Speculation sum;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const model::Spec spec = modern_spec(random);
    const auto program = program_for(spec, random.from(12, 300), random);
    ASSERT_NO_FATAL_FAILURE(expect_the_same_turns(
        program, [&] { return open_cpu(program); }, random, sum));
  }
  EXPECT_GT(sum.accepted, 500U);
  EXPECT_GT(sum.drafted - sum.accepted, 500U);
}

TEST(CompleteDrafts, ChangeNothingOnTheAccelerator) {
  const backend::Hardware hardware = hardware_named("complete");
  Speculation sum;
  for (std::uint64_t seed = 0; const char* family : {"gpt2", "gemma3", "lfm2", "qwen3_5"}) {
    SCOPED_TRACE(family);
    Random random(seed++);
    model::Spec spec = spec_in(std::string(DTRANS_TEST_DATA "/models/") + family);
    spec.vocabulary = 100;
    const auto program = program_for(spec, 40, random);
    const auto open = [&] {
      return card::make_device(program, {hardware, backend::map_memory(program, hardware)},
                               simulate(hardware));
    };
    const Speculation before = sum;
    ASSERT_NO_FATAL_FAILURE(expect_the_same_turns(program, open, random, sum));
    EXPECT_GT(sum.accepted, before.accepted);
    EXPECT_GT(sum.drafted - sum.accepted, before.drafted - before.accepted);
  }
}

TEST(Drafts, OfAModelShareTheTargetsDraws) {
  Random random(1);
  model::Shape shape = small_shape(false);
  shape.context = 100;
  const model::Model model = random_model(shape, random, 0.05F);
  const auto program = quick_program(model, DType::int8);
  const auto prompt = random.tokens(5, program.vocabulary);
  const GenerateOptions options{.max_tokens = 90, .sampling = {.temperature = 0.3, .seed = 1}};
  const Generation found =
      engine::Sequence(
          program, open_cpu(program), nullptr,
          {engine::make_model_drafter(program, quick_program(model, DType::int4), open_cpu), 4})
          .generate(prompt, options);
  const Generation expected =
      engine::Sequence(program, open_cpu(program)).generate(prompt, options);
  EXPECT_EQ(found.tokens, expected.tokens);
  EXPECT_EQ(found.logits_digest, expected.logits_digest);
  EXPECT_GT(found.speculation.accepted, 0U);
}

std::vector<Token> looked_up(engine::Drafter& drafter, const std::vector<Token>& tokens) {
  engine::RowBudget budget(1, 8, 8);
  budget.allow(2);
  return drafter.draft({.tokens = tokens, .prompt_tokens = tokens.size() - 1}, 0, budget);
}

TEST(Lookup, FollowsTheLongestMatchInThePromptOrAnEarlierReply) {
  using Tokens = std::vector<Token>;
  const auto drafter = engine::make_lookup_drafter();
  EXPECT_EQ(looked_up(*drafter, {1, 2, 3, 4, 5, 6, 9, 3, 4, 7, 8, 1, 2, 3, 4}), (Tokens{5, 6}));
  EXPECT_EQ(looked_up(*drafter, {11, 12, 13, 14}), Tokens{});
  drafter->remember({.tokens = {0, 11, 12, 13, 14, 15}, .prompt_tokens = 1});
  EXPECT_EQ(looked_up(*drafter, {0, 11, 12, 13, 14}), Tokens{15});
}

TEST(RowBudget, GivesNoRowToALongShotOrInAFullStep) {
  const auto takes = [](std::size_t rows, double chance) {
    engine::RowBudget budget(rows, 4, 16);
    budget.allow(1);
    return budget.take(chance);
  };
  EXPECT_TRUE(takes(1, 0.3));
  EXPECT_FALSE(takes(1, 0.02));
  EXPECT_FALSE(takes(12, 0.3));
  EXPECT_FALSE(takes(16, 1));
}

}  // namespace
}  // namespace dtrans::test
