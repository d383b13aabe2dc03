#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "dtrans/dtrans.h"
#include "helpers/checks.h"
#include "helpers/random_model.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

constexpr std::size_t kContext = 160;

Model tiny_gpt2() {
  return Model::load(data_path("models/gpt2"), {.tokenizer = data_path("tokenizers/gpt2")});
}

std::vector<Token> some_tokens(std::size_t count) { return Random(count).tokens(count, 300); }

std::vector<float> copy_of(std::span<const float> logits) { return {logits.begin(), logits.end()}; }

TEST(Session, GenerateIsFeedingTheLikeliestTokenAndHashingEachStep) {
  Session by_hand(tiny_gpt2());
  std::vector<Token> next = some_tokens(5);
  std::vector<Token> tokens;
  std::vector<float> every_logit;
  for (int step = 0; step < 6; ++step) {
    const std::span<const float> logits = by_hand.feed(next);
    ASSERT_EQ(logits.size(), 301U);
    every_logit.insert(every_logit.end(), logits.begin(), logits.end());
    next = {static_cast<Token>(std::max_element(logits.begin(), logits.end()) - logits.begin())};
    tokens.push_back(next[0]);
  }
  const Generation generation = Session(tiny_gpt2()).generate(some_tokens(5), {.max_tokens = 6});
  EXPECT_EQ(generation.tokens, tokens);
  EXPECT_EQ(generation.logits_digest, XXH3_64bits(every_logit.data(), every_logit.size() * 4));
  EXPECT_EQ(generation.stop_reason, StopReason::length);
}

TEST(Session, StopsWhenTheContextIsFull) {
  Session session(tiny_gpt2());
  const Generation generation = session.generate(some_tokens(kContext - 2), {.ignore_eos = true});
  EXPECT_EQ(generation.stop_reason, StopReason::context);
  EXPECT_EQ(generation.tokens.size(), 3U);
  EXPECT_TRUE(throws(ErrorKind::limit, "160 are in use", [&] { session.feed(some_tokens(1)); }));
}

TEST(Session, AResumedSampleGoesOnAsIfNeverStopped) {
  const GenerateOptions options{
      .max_tokens = 20, .sampling = {.temperature = 2, .seed = 9}, .ignore_eos = true};
  const std::vector<Token> whole = Session(tiny_gpt2()).generate(some_tokens(3), options).tokens;
  std::vector<Token> prompt = some_tokens(3);
  prompt.insert(prompt.end(), whole.begin(), whole.begin() + 8);
  const std::vector<Token> resumed = Session(tiny_gpt2()).generate(prompt, options).tokens;
  EXPECT_TRUE(std::equal(whole.begin() + 8, whole.end(), resumed.begin()));
}

TEST(Session, TheCallbackHearsEachTokenAndMayStop) {
  std::vector<Token> heard;
  const auto on_token = [&](Token token, std::string_view /*text*/) {
    heard.push_back(token);
    return heard.size() < 4;
  };
  const Generation generation =
      Session(tiny_gpt2()).generate(some_tokens(3), {.on_token = on_token});
  EXPECT_EQ(generation.stop_reason, StopReason::cancelled);
  EXPECT_EQ(generation.tokens, heard);
  EXPECT_EQ(heard.size(), 4U);
}

TEST(Session, CancellingLeavesItUsable) {
  std::atomic<bool> cancel = true;
  const Monitor monitor{.cancel = &cancel};
  Session session(tiny_gpt2());
  EXPECT_TRUE(throws(ErrorKind::cancelled, "", [&] { session.feed(some_tokens(9), monitor); }));
  EXPECT_TRUE(throws(ErrorKind::cancelled, "",
                     [&] { session.perplexity(some_tokens(9), {.monitor = monitor}); }));
  EXPECT_TRUE(throws(ErrorKind::cancelled, "", [&] {
    Model::load(data_path("models/gpt2"), {.with_tokenizer = false, .monitor = monitor});
  }));
  EXPECT_EQ(session.generate(some_tokens(9), {.monitor = monitor}).stop_reason,
            StopReason::cancelled);
  EXPECT_EQ(session.position(), 0U);

  cancel = false;
  const auto cancel_now = [&](Token /*token*/, std::string_view /*text*/) { return cancel = true; };
  EXPECT_EQ(
      session.generate(some_tokens(9), {.on_token = cancel_now, .monitor = monitor}).tokens.size(),
      1U);
}

TEST(Session, RewindingForgetsTheTokensAfter) {
  Session fresh(tiny_gpt2());
  fresh.feed(some_tokens(70));
  Session rewound(tiny_gpt2());
  rewound.feed(some_tokens(70));
  rewound.feed(some_tokens(80));
  rewound.rewind(70);
  EXPECT_EQ(copy_of(rewound.feed(some_tokens(3))), copy_of(fresh.feed(some_tokens(3))));
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "74", [&] { rewound.rewind(74); }));
}

TEST(Session, ManyShareOneModelAcrossThreads) {
  const Model model = tiny_gpt2();
  const auto digest_of = [&](std::size_t index) {
    const auto prompt = model.tokenizer().encode_prompt(std::string(index + 1, 'a'));
    return Session(model, {.threads = 2}).generate(prompt, {.ignore_eos = true}).logits_digest;
  };
  std::array<std::uint64_t, 4> together{};
  std::vector<std::thread> threads;
  threads.reserve(together.size());
  for (std::size_t i = 0; i < together.size(); ++i)
    threads.emplace_back([&, i] { together[i] = digest_of(i); });
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < together.size(); ++i) EXPECT_EQ(together[i], digest_of(i));
}

TEST(Session, RefusesTokensOutsideTheVocabulary) {
  Session session(tiny_gpt2());
  EXPECT_TRUE(throws(ErrorKind::bad_input, "301", [&] {
    session.feed(std::vector<Token>{1, 301});
  }));
  EXPECT_TRUE(throws(ErrorKind::bad_input, "-1", [&] { session.feed(std::vector<Token>{-1}); }));
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "no tokens", [&] { session.feed({}); }));
}

TEST(Session, PerplexityWindowsStartAfreshAndAShortLastOneCounts) {
  Session session(tiny_gpt2());
  const std::vector<Token> tokens = some_tokens(23);
  double surprise = 0;
  for (const auto window : {std::span(tokens).first(10), std::span(tokens).subspan(10, 10),
                            std::span(tokens).last(3)}) {
    surprise +=
        std::log(session.perplexity(window).perplexity) * static_cast<double>(window.size() - 1);
  }
  const Perplexity result = session.perplexity(tokens, {.window = 10});
  EXPECT_EQ(result.scored_tokens, 20U);
  EXPECT_NEAR(std::log(result.perplexity), surprise / 20, 1e-9);
  EXPECT_EQ(session.perplexity(std::span(tokens).first(21), {.window = 10}).scored_tokens, 18U);
}

}  // namespace
}  // namespace dtrans::test
