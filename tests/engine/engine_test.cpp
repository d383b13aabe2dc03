// The Engine's scheduling, stopping and prefix cache, one rule at a time.
#include <map>

#include "engine/fake_device.h"
#include "helpers/checks.h"

namespace dtrans::test {
namespace {

using engine::Job;

Job job_of(std::uint64_t id, std::vector<Token> prompt, std::size_t max_tokens) {
  const std::size_t length = prompt.size();
  return {id, std::move(prompt), length, max_tokens, {.temperature = 1, .seed = id}};
}

// `shared` tokens that all such prompts have, and then `own` that differ from the first on.
std::vector<Token> prompt_of(std::size_t shared, std::size_t own, Token which) {
  std::vector<Token> tokens = Random(1).tokens(shared, kFakeVocabulary);
  tokens.resize(shared + own, which);
  return tokens;
}

class Scheduler {
 public:
  explicit Scheduler(const engine::Config& config, const FakeDevice::Options& options = {})
      : device(options), engine(device.program, device, config) {}

  /// Steps until the engine is idle. Every job that was not cancelled must match its lone run.
  void drain() {
    while (!engine.is_idle()) {
      for (const Job& job : engine.step({}).ended) {
        if (job.stop_reason != StopReason::cancelled) {
          EXPECT_EQ(drawn_by(job), lone_run(job, device.program.context).first) << job.id;
        }
        ended[job.id] = job;
      }
    }
    EXPECT_EQ(engine.stats().kv.held_pages, 0U);
  }

  [[nodiscard]] std::vector<std::size_t> rows_of_steps() const {
    std::vector<std::size_t> counts;
    counts.reserve(device.steps.size());
    for (const auto& rows : device.steps) counts.push_back(rows.size());
    return counts;
  }

  FakeDevice device;
  engine::Engine engine;
  std::map<std::uint64_t, Job> ended;
};

using Counts = std::vector<std::size_t>;

TEST(Scheduling, PrefillsInEqualChunksAndAsksForLogitsOnlyAtTheEnd) {
  Scheduler it({});
  it.engine.submit(job_of(0, prompt_of(70, 0, 0), 3));
  it.drain();
  EXPECT_EQ(it.rows_of_steps(), (Counts{24, 24, 22, 1, 1}));
  for (const auto& rows : it.device.steps) {
    for (const engine::Row& row : rows) EXPECT_EQ(row.wants_logits(), row.position >= 69);
  }
}

TEST(Scheduling, StartsAWaitingJobAsSoonAsAnotherEnds) {
  Scheduler it({.batch_size = 2});
  it.engine.submit(job_of(0, {1}, 5));
  it.engine.submit(job_of(1, {2}, 2));
  it.engine.submit(job_of(2, {3, 4, 5}, 2));
  it.drain();
  EXPECT_EQ(it.rows_of_steps(), (Counts{2, 2, 4, 2, 1}));
}

TEST(Scheduling, ALongPromptDoesNotHoldUpAJobThatIsGenerating) {
  Scheduler it({.batch_size = 2});
  it.engine.submit(job_of(0, {1}, 20));
  it.engine.step({});
  it.engine.submit(job_of(1, prompt_of(200, 0, 0), 1));
  for (int step = 0; step < 6; ++step) {
    const engine::StepResult result = it.engine.step({});
    ASSERT_EQ(result.drawn.size(), 1U);
    EXPECT_EQ(result.drawn[0].job, 0U);
  }
}

TEST(Scheduling, KeepsAMicrobatchInFlightForEachStage) {
  Scheduler it({.batch_size = 2, .microbatches = 2});
  for (Token id = 0; id < 2; ++id) it.engine.submit(job_of(id, {id}, 3));
  const std::vector<engine::Row> first = it.engine.begin_step();
  const std::vector<engine::Row> second = it.engine.begin_step();
  ASSERT_EQ(first.size() + second.size(), 2U);
  EXPECT_NE(first[0].slot, second[0].slot);
  EXPECT_TRUE(it.engine.begin_step().empty());

  EXPECT_TRUE(it.engine.cancel(1));
  EXPECT_TRUE(it.engine.end_step(it.device.step(first, {})).ended.empty());
  const engine::StepResult last = it.engine.end_step(it.device.step(second, {}));
  EXPECT_TRUE(last.drawn.empty());
  ASSERT_EQ(last.ended.size(), 1U);
  EXPECT_EQ(last.ended[0].stop_reason, StopReason::cancelled);
  it.drain();
}

TEST(Scheduling, ARowAsksForTheLeastThatItsDrawNeeds) {
  const auto asked = [](const Sampling& sampling, bool wants_all_logits = false) {
    Scheduler it({.wants_all_logits = wants_all_logits});
    it.engine.submit({0, {1}, 1, 1, sampling});
    it.drain();
    const engine::Row& row = it.device.steps.at(0).at(0);
    return row.wants == Wants::all ? kFakeVocabulary : row.top_k;
  };
  EXPECT_EQ(asked({}), 1U);
  EXPECT_EQ(asked({.temperature = 1, .top_k = 40, .top_p = 0.9}), 40U);
  EXPECT_EQ(asked({.temperature = 1, .top_k = 65}), kFakeVocabulary);
  EXPECT_EQ(asked({.temperature = 1, .top_p = 0.9}), kFakeVocabulary);
  EXPECT_EQ(asked({}, true), kFakeVocabulary);
}

TEST(Stopping, EachJobHasItsOwnConditions) {
  Scheduler it({.batch_size = 4}, {.context = 10});
  Job stopped = job_of(3, {1}, 8);
  const std::vector<Token> unstopped = lone_run(stopped, 10).first;
  it.engine.submit(job_of(0, {1}, 0));
  it.engine.submit(job_of(1, {1}, 4));
  it.engine.submit(job_of(2, prompt_of(8, 0, 0), 100));
  stopped.eos = {unstopped[0]};
  it.engine.submit(stopped);
  std::map<std::uint64_t, std::pair<std::size_t, std::optional<StopReason>>> found;
  while (!it.engine.is_idle()) {
    for (const Job& job : it.engine.step({}).ended)
      found[job.id] = {job.drawn().size(), job.stop_reason};
  }
  EXPECT_EQ(found, (decltype(found){{0, {0, StopReason::length}},
                                    {1, {4, StopReason::length}},
                                    {2, {3, StopReason::context}},
                                    {3, {0, StopReason::eos}}}));
}

TEST(Stopping, CancellingFreesTheSlotAndWorksOnce) {
  Scheduler it({.prefix_cache_tokens = 0});
  for (Token id = 0; id < 3; ++id) it.engine.submit(job_of(id, {id}, 50));
  it.engine.step({});
  EXPECT_TRUE(it.engine.cancel(0));
  EXPECT_TRUE(it.engine.cancel(1));
  EXPECT_FALSE(it.engine.cancel(1));
  EXPECT_FALSE(it.engine.cancel(7));
  it.drain();
  EXPECT_EQ(it.ended[0].drawn().size(), 1U);
  EXPECT_EQ(it.ended[1].drawn().size(), 0U);
  EXPECT_EQ(it.device.steps.size(), 51U);
}

TEST(Resuming, ADraftIsKeptUpToItsFirstWrongToken) {
  Scheduler it({});
  Job job = job_of(0, {1, 2}, 8);
  std::vector<Token> draft = lone_run(job, 300).first;
  draft.resize(6);
  draft[3] = (draft[3] + 1) % static_cast<Token>(kFakeVocabulary);
  job.tokens.insert(job.tokens.end(), draft.begin(), draft.end());
  job.unchecked = 5;
  it.engine.submit(job);
  const engine::StepResult first = it.engine.step({});
  ASSERT_EQ(first.drawn.size(), 1U);
  EXPECT_EQ(first.drawn[0].ordinal, 3U);
  EXPECT_EQ(first.repeated_rows, 7U);
  it.drain();
  EXPECT_EQ(it.rows_of_steps(), (Counts{8, 1, 1, 1, 1}));
}

TEST(Resuming, AStepThatThrowsLosesNothing) {
  Scheduler it({.batch_size = 2, .prefix_cache_tokens = 300});
  for (Token id = 0; id < 2; ++id) it.engine.submit(job_of(id, prompt_of(5, 30, id), 4));
  for (int step = 0; step < 4; ++step) {
    it.device.fails_next = true;
    EXPECT_TRUE(throws(ErrorKind::device, "planted", [&] { it.engine.step({}); }));
    it.engine.step({});
  }
  it.drain();
  EXPECT_EQ(it.ended.size(), 2U);
}

TEST(PrefixCache, JobsThatArriveTogetherComputeTheirPrefixOnce) {
  Scheduler it({.batch_size = 8, .prefix_cache_tokens = 0}, {.context = 1100, .slots = 8});
  for (Token id = 0; id < 8; ++id) it.engine.submit(job_of(id, prompt_of(1012, 5, id), 10));
  it.drain();
  EXPECT_EQ(it.engine.stats().rows, 1012U + 8 * (5 + 9));
  EXPECT_EQ(it.ended[7].cached, 1012U);
}

TEST(PrefixCache, NoJobWaitsToShareOnlyAFewPositions) {
  Scheduler it({.batch_size = 2, .prefix_cache_tokens = 0});
  for (Token id = 0; id < 2; ++id) it.engine.submit(job_of(id, prompt_of(8, 5, id), 1));
  it.drain();
  EXPECT_EQ(it.rows_of_steps(), (Counts{26}));
}

TEST(PrefixCache, TheLastTokenOfAPromptIsAlwaysComputed) {
  Scheduler it({.prefix_cache_tokens = 300});
  for (Token id = 0; id < 2; ++id) it.engine.submit(job_of(id, prompt_of(128, 0, 0), 1));
  it.drain();
  EXPECT_EQ(it.ended[1].cached, 127U);
}

TEST(PrefixCache, EvictsTheLeastRecentlyUsed) {
  Scheduler it({.prefix_cache_tokens = 128});
  std::vector<std::size_t> cached;
  for (const Token which : {1, 2, 1, 3, 1, 2}) {
    it.engine.submit(job_of(0, prompt_of(0, 64, which), 1));
    it.drain();
    cached.push_back(it.ended[0].cached);
    EXPECT_LE(it.engine.stats().kv.cached_pages, 2U);
  }
  EXPECT_EQ(cached, (Counts{0, 0, 63, 0, 63, 0}));
}

TEST(PrefixCache, OnACardAJobTakesTheSlotThatHoldsItsPrefix) {
  Scheduler it({.batch_size = 2, .prefix_cache_tokens = 300}, {.is_paged = false});
  for (const Token which : {1, 2, 1}) {
    it.engine.submit(job_of(which, prompt_of(0, 50, which), 2));
    it.drain();
  }
  EXPECT_EQ(it.ended[1].cached, 49U);
  EXPECT_EQ(it.ended[2].cached, 0U);
}

TEST(PrefixCache, TheYoungestJobGivesWayWhenPagesRunOut) {
  Scheduler it({.batch_size = 2, .prefix_cache_tokens = 0}, {.context = 192, .pages = 3});
  for (Token id = 0; id < 2; ++id) it.engine.submit(job_of(id, {id}, 150));
  while (it.engine.stats().preemptions == 0) ASSERT_TRUE(it.engine.step({}).ended.empty());
  EXPECT_EQ(it.engine.step({}).drawn.at(0).job, 0U);
  it.drain();
  EXPECT_EQ(it.ended[1].drawn().size(), 150U);
}

}  // namespace
}  // namespace dtrans::test
