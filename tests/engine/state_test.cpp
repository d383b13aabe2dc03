// Sequences with recurrent state and sliding windows: whatever the Engine does with them, each gets
// the tokens of a lone run.
#include <rapidcheck.h>

#include <map>

#include "engine/pipeline.h"
#include "engine/sequence.h"
#include "helpers/checks.h"
#include "helpers/random_model.h"

namespace dtrans::test {
namespace {

using engine::Job;

// One layer of each kind, and a context in which the window's ring goes round.
compiler::Program stateful_program() {
  Random random(1);
  model::Spec spec = model::Shape{4, 64, 64, 1, 1, 64, 100, 700}.spec();
  spec.layers[0].short_conv = {3};
  spec.layers[1].attention.window = 30;
  spec.layers[2].delta_net = {1, 64, 1, 64, 4};
  return quick_program(random_model(spec, random), DType::int8);
}

class State : public testing::Test {
 protected:
  [[nodiscard]] std::unique_ptr<engine::Device> open(std::size_t slots, std::size_t checkpoints,
                                                     std::size_t pages = 0) const {
    return cpu::make_device(
        program, {.threads = 1, .slots = slots, .pages = pages, .checkpoints = checkpoints});
  }

  [[nodiscard]] std::vector<Token> alone(const Job& job) const {
    return engine::Sequence(program, open(1, 0))
        .generate(std::span(job.tokens).first(job.prompt_tokens), {job.max_tokens, job.sampling})
        .tokens;
  }

  /// Returns the positions that each job found in the cache.
  std::vector<std::size_t> drain(engine::Engine& engine) const {
    std::map<std::uint64_t, std::size_t> cached;
    while (!engine.is_idle()) {
      for (const Job& job : engine.step({}).ended) {
        EXPECT_TRUE(std::ranges::equal(job.drawn(), alone(job))) << job.id;
        cached[job.id] = job.cached;
      }
    }
    std::vector<std::size_t> in_order;
    in_order.reserve(cached.size());
    for (const auto& [id, count] : cached) in_order.push_back(count);
    return in_order;
  }

  /// Its first `shared` tokens are the same in every job.
  [[nodiscard]] Job job_with(std::uint64_t id, std::size_t shared, std::size_t own) const {
    std::vector<Token> tokens = Random(2).tokens(shared, program.vocabulary);
    tokens.resize(shared + own, static_cast<Token>(id));
    return {id, tokens, tokens.size(), 5, {.temperature = 1, .seed = id}};
  }

  const compiler::Program program = stateful_program();
};

using Cached = std::vector<std::size_t>;

TEST_F(State, IsRightUnderAnyBatchingSharingPreemptionAndDrafts) {
  EXPECT_TRUE(rc::check([&](std::uint64_t seed) {
    Random random(seed);
    const std::size_t slots = random.from(1, 3);
    const auto device = open(slots, random.from(0, 3), random.from(11, 14));
    engine::Engine engine(program, *device, {.batch_size = slots, .prefix_cache_tokens = 600});
    for (std::uint64_t id = 0; id < 4; ++id) {
      Job job = job_with(id, random.from(0, 400), random.from(1, 80));
      if (random.from(0, 2) == 0) {
        const std::vector<Token> draft = alone(job);
        job.tokens.insert(job.tokens.end(), draft.begin(), draft.end() - 1);
        job.unchecked = draft.size() - 1;
        job.tokens[job.prompt_tokens + random.from(0, 3)] ^= static_cast<Token>(random.from(0, 1));
      }
      engine.submit(job);
      if (random.from(0, 2) == 0) drain(engine);
    }
    drain(engine);
  }));
}

TEST_F(State, PromptsThatArriveTogetherComputeTheirPrefixOnce) {
  const auto device = open(3, 3);
  engine::Engine engine(program, *device, {.batch_size = 3, .prefix_cache_tokens = 700});
  for (std::uint64_t id = 0; id < 3; ++id) engine.submit(job_with(id, 150, 200));
  // The second gets the 17 rows that the first's chunk of 175 leaves, and the third goes on from
  // it.
  EXPECT_EQ(drain(engine), (Cached{0, 128, 128 + 17}));
}

TEST_F(State, APrefixIsKeptOnceTwoPromptsHaveHadIt) {
  const auto device = open(1, 4);
  engine::Engine engine(program, *device, {.prefix_cache_tokens = 700});
  Cached cached;
  for (std::uint64_t id = 0; id < 3; ++id) {
    engine.submit(job_with(id, 150, 100));
    cached.push_back(drain(engine).at(0));
  }
  EXPECT_EQ(cached, (Cached{0, 0, 128}));
}

TEST_F(State, TheNextTurnGoesOnFromTheLastAndARepeatFromNearItsEnd) {
  const auto device = open(1, 4);
  engine::Engine engine(program, *device, {.prefix_cache_tokens = 700});
  const Job first = job_with(0, 300, 1);
  Job next = first;
  for (const Token token : alone(first)) next.tokens.push_back(token);
  next.prompt_tokens = next.tokens.size();
  Cached cached;
  for (const Job& job : {first, job_with(1, 0, 20), next, first}) {
    engine.submit(job);
    cached.push_back(drain(engine).at(0));
  }
  EXPECT_EQ(cached, (Cached{0, 0, 305, 256}));
}

TEST_F(State, AStepThatThrowsHalfwayLosesNothing) {
  const auto device = open(1, 2);
  engine::Engine engine(program, *device, {.prefix_cache_tokens = 700});
  engine.submit(job_with(0, 400, 1));
  engine.step({});
  const auto fail_late = [&](const engine::Outputs& it) {
    if (it.operation == program.operations.size() / 2) throw Error(ErrorKind::device, "planted");
  };
  EXPECT_TRUE(throws(ErrorKind::device, "planted", [&] { engine.step({}, fail_late); }));
  EXPECT_EQ(drain(engine).size(), 1U);
}

TEST_F(State, RewindingGivesTheLogitsOfAFreshSequence) {
  const auto stage = [](const compiler::Program& it, std::size_t /*card*/) {
    return cpu::make_device(it, {.threads = 1, .checkpoints = 2});
  };
  std::vector<std::unique_ptr<engine::Device>> devices;
  devices.push_back(open(1, 3));
  devices.push_back(open(1, 0));
  devices.push_back(engine::make_pipeline(program, 4, stage));
  for (std::unique_ptr<engine::Device>& device : devices) {
    Random random(3);
    engine::Sequence sequence(program, std::move(device));
    std::vector<Token> all;
    for (const std::size_t kept : {0, 340, 339, 600, 100, 0}) {
      all.resize(std::min(kept, all.size()));
      sequence.rewind(all.size());
      const std::vector<Token> more =
          random.tokens(random.from(1, 690 - all.size()), program.vocabulary);
      all.insert(all.end(), more.begin(), more.end());
      EXPECT_TRUE(std::ranges::equal(sequence.feed(more, {}),
                                     engine::Sequence(program, open(1, 0)).feed(all, {})));
      EXPECT_EQ(sequence.position(), all.size());
    }
  }
}

TEST_F(State, OnlyTheLayerThatSeesEverythingGrows) {
  constexpr std::size_t kKeyAndValue = std::size_t{2} * (64 + 1);
  EXPECT_EQ(program.kv_bytes_per_position(), kKeyAndValue);
  EXPECT_EQ(program.state_bytes(), 30 * kKeyAndValue + sizeof(float) * 64 * (2 + 3 * 3 + 64));
}

}  // namespace
}  // namespace dtrans::test
