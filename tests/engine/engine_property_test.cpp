// Under any order of arrivals, cancellations, failures and evictions, each job gets the tokens of a
// lone run, and no page leaks.
#include <map>

#include "devices/cpu/cpu_device.h"
#include "engine/fake_device.h"
#include "helpers/noisy_drafter.h"

namespace dtrans::test {
namespace {

using engine::Job;
using Outcome = std::pair<std::vector<Token>, StopReason>;
using LoneRun = std::function<Outcome(const Job&, std::span<const Token> eos)>;

// One seed in five speculates.
engine::Drafting drafting_for(std::uint64_t seed, Random& random, NoisyDrafter::Text text) {
  if (seed % 5 != 0) return {};
  return {std::make_shared<NoisyDrafter>(std::move(text), random), random.from(1, 8)};
}

// Gives an engine seeded work, and holds all that comes back to `lone_run`.
class Traffic {
 public:
  Traffic(const compiler::Program& program, engine::Engine& engine, Random& random,
          LoneRun lone_run)
      : program_(program), engine_(engine), random_(random), lone_run_(std::move(lone_run)) {}

  void run(
      std::size_t jobs, const std::function<void()>& before_step = [] {}) {
    while (expected_.size() < jobs || !engine_.is_idle()) {
      const std::size_t event = random_.from(0, 19);
      if (event < 3 && expected_.size() < jobs) {
        submit();
      } else if (event == 3 && random_.from(0, 3) == 0) {
        cancel(random_.from(0, jobs));
      } else {
        before_step();
        ASSERT_NO_FATAL_FAILURE(step());
      }
    }
    EXPECT_EQ(std::ranges::count(expected_, true, &Expected::has_ended), jobs);
    EXPECT_EQ(engine_.stats().kv.held_pages, 0U);
  }

  std::size_t cached = 0;
  std::size_t cancelled = 0;

 private:
  struct Expected {
    std::vector<Token> text;  // The prompt, and all that a lone run draws.
    Outcome outcome;
    std::vector<Token> streamed = {};
    bool is_cancelled = false;
    bool has_ended = false;
  };

  // Most go on from part of an earlier text, as a chat or a shared system prompt does.
  std::vector<Token> next_prompt() {
    std::vector<Token> prompt;
    if (!expected_.empty() && random_.from(0, 3) > 0) {
      prompt = expected_[random_.from(0, expected_.size() - 1)].text;
      const std::size_t kept =
          random_.from(0, 2) == 0 ? 64 * random_.from(1, 3) : random_.from(1, 2 * prompt.size());
      prompt.resize(std::min(prompt.size(), kept));
    }
    const std::size_t more = random_.from(0, 1) * random_.from(0, program_.context / 2);
    for (const Token token : random_.tokens(prompt.empty() ? more + 1 : more, program_.vocabulary))
      prompt.push_back(token);
    prompt.resize(std::min(prompt.size(), program_.context));
    return prompt;
  }

  void submit() {
    Job job{expected_.size(), next_prompt()};
    job.prompt_tokens = job.tokens.size();
    job.max_tokens = random_.from(0, random_.from(0, 1) == 0 ? 5 : 90);
    job.sampling = {static_cast<double>(random_.from(0, 2)) / 2,
                    random_.from(0, 1) * random_.from(1, 70), random_.from(0, 1) == 0 ? 1 : 0.8,
                    random_.from(0, 2)};
    const std::vector<Token> eos = random_.tokens(random_.from(0, 1), program_.vocabulary);
    Expected& it = expected_.emplace_back(Expected{job.tokens, lone_run_(job, eos)});
    it.text.insert(it.text.end(), it.outcome.first.begin(), it.outcome.first.end());
    job.eos = eos;
    engine_.submit(std::move(job));
  }

  void cancel(std::size_t id) {
    if (!engine_.cancel(id)) return;
    EXPECT_FALSE(expected_.at(id).has_ended);
    expected_[id].is_cancelled = true;
    ++cancelled;
  }

  void step() {
    engine::StepResult result;
    try {
      result = engine_.step({});
    } catch (const Error& error) {
      ASSERT_STREQ(error.what(), "planted");
      return;
    }
    ASSERT_TRUE(result.rows > 0 || engine_.size() == 0) << "no job can go on";
    for (const engine::Drawn& drawn : result.drawn) {
      Expected& it = expected_.at(drawn.job);
      ASSERT_FALSE(it.is_cancelled);
      ASSERT_EQ(drawn.ordinal, it.streamed.size());
      it.streamed.push_back(drawn.token);
    }
    for (const Job& job : result.ended) ASSERT_NO_FATAL_FAILURE(check(job));
  }

  void check(const Job& job) {
    Expected& it = expected_.at(job.id);
    ASSERT_FALSE(std::exchange(it.has_ended, true));
    auto [tokens, reason] = it.outcome;
    if (it.is_cancelled) tokens.resize(std::min(tokens.size(), it.streamed.size()));
    ASSERT_EQ(drawn_by(job), tokens) << "job " << job.id;
    ASSERT_EQ(it.streamed, tokens);
    ASSERT_EQ(job.stop_reason, it.is_cancelled ? StopReason::cancelled : reason);
    cached += job.cached;
  }

  const compiler::Program& program_;
  engine::Engine& engine_;
  Random& random_;
  LoneRun lone_run_;
  std::vector<Expected> expected_;  // By id.
};

// Only if every page is free or evictable can these all start in the first step.
void expect_every_page_to_be_usable(FakeDevice& device, engine::Engine& engine, std::size_t slots) {
  const std::size_t context = device.program.context;
  const std::size_t blocks = numerics::blocks_in(context);
  ASSERT_GT(blocks, 0);
  const std::size_t jobs = std::min(slots, device.kv_pages() / blocks);
  const std::uint64_t preemptions = engine.stats().preemptions;
  for (std::size_t id = 0; id < jobs; ++id)
    engine.submit({id, {static_cast<Token>(id)}, 1, context});
  std::size_t most_running = 0;
  while (!engine.is_idle()) {
    const engine::StepResult step = engine.step({});
    most_running = std::max(most_running, step.rows - step.drafted);
    ASSERT_EQ(engine.stats().waiting, 0U);
  }
  EXPECT_EQ(most_running, jobs);
  EXPECT_EQ(engine.stats().preemptions, preemptions);
}

TEST(EngineProperty, EveryJobGetsItsLoneRunAndNoPageLeaks) {
  std::size_t cached = 0;
  std::size_t cancelled = 0;
  std::size_t preemptions = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    FakeDevice::Options options{.context = random.from(1, 330),
                                .slots = random.from(1, 6),
                                .pass_rows = random.from(6, 150),
                                .is_paged = random.from(0, 4) > 0};
    const std::size_t blocks = numerics::blocks_in(options.context);
    if (options.is_paged) options.pages = blocks + random.from(0, 2) * random.from(0, blocks);
    const std::size_t kept = random.from(0, 3) * random.from(0, 200);
    FakeDevice device(options);
    const auto text = [&](const Job& job) {
      std::vector<Token> tokens = lone_run(job, options.context).first;
      tokens.insert(tokens.begin(), job.prompt_tokens, 0);
      return tokens;
    };
    engine::Engine engine(device.program, device,
                          {.batch_size = options.slots,
                           .prefix_cache_tokens = kept,
                           .drafting = drafting_for(seed, random, text)});
    Traffic traffic(device.program, engine, random,
                    [&](const Job& job, auto eos) { return lone_run(job, options.context, eos); });
    ASSERT_NO_FATAL_FAILURE(traffic.run(20, [&] { device.fails_next = random.from(0, 49) == 0; }));
    device.fails_next = false;
    cached += traffic.cached;
    cancelled += traffic.cancelled;
    preemptions += engine.stats().preemptions;
    if (!options.is_paged) continue;
    EXPECT_LE(engine.stats().kv.cached_pages, numerics::blocks_in(kept));
    ASSERT_NO_FATAL_FAILURE(expect_every_page_to_be_usable(device, engine, options.slots));
  }
  // The cases must reach what they are for.
  EXPECT_GT(cached, 10'000U);
  EXPECT_GT(cancelled, 100U);
  EXPECT_GT(preemptions, 100U);
}

TEST(EngineProperty, HoldsOnTheCpusPages) {
  std::size_t preemptions = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    model::Spec spec = mixed_spec(random);
    spec.context = 200;
    const auto program = quick_program(random_model(spec, random), DType::int8);
    const Kernels kernels = seed == 0 ? Kernels::reference : Kernels::automatic;
    const auto device = cpu::make_device(program, {kernels, 1, 4, 5});
    engine::Engine engine(program, *device, {.batch_size = 4, .prefix_cache_tokens = 200});

    // A plain loop on a device of its own, which sees all the logits.
    const auto alone = cpu::make_device(program, {.threads = 1});
    Traffic traffic(program, engine, random, [&](const Job& job, std::span<const Token> eos) {
      std::vector<float> logits = all_logits(*alone, job.tokens, 64);
      logits.erase(logits.begin(), logits.end() - static_cast<std::ptrdiff_t>(program.vocabulary));
      Outcome outcome{{}, StopReason::length};
      for (std::size_t at = job.prompt_tokens; outcome.first.size() < job.max_tokens; ++at) {
        if (at > program.context) return Outcome{outcome.first, StopReason::context};
        const Token token = sample(logits, job.sampling, at);
        if (std::ranges::count(eos, token) > 0) return Outcome{outcome.first, StopReason::eos};
        outcome.first.push_back(token);
        if (at == program.context) continue;
        const std::span next = alone->step({{{0, at, token, Wants::all}}}, {})[0].values;
        logits.assign(next.begin(), next.end());
      }
      return outcome;
    });
    ASSERT_NO_FATAL_FAILURE(traffic.run(seed == 0 ? 5 : 14));
    preemptions += engine.stats().preemptions;
  }
  EXPECT_GT(preemptions, 0U);
}

}  // namespace
}  // namespace dtrans::test
