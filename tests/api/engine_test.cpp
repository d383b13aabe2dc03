// The public Engine, against Session.
#include "dtrans/engine.h"

#include <map>

#include "helpers/checks.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

class PublicEngine : public testing::Test {
 protected:
  [[nodiscard]] Request request_for(const std::string& text, std::uint64_t seed = 0) const {
    return {
        model.tokenizer().encode_prompt(text), 12, {.temperature = 0.9, .top_k = 40, .seed = seed}};
  }

  [[nodiscard]] Generation alone(const Request& it) const {
    return Session(model, {.threads = 1})
        .generate(it.prompt, {it.max_tokens, it.sampling, it.ignore_eos, it.more_eos});
  }

  static std::map<RequestId, Completion> drain(Engine& engine) {
    std::map<RequestId, Completion> all;
    while (!engine.is_idle()) {
      for (Completion& it : engine.step()) all[it.id] = std::move(it);
    }
    return all;
  }

  Model model = Model::load(data_path("stored/version2.dtrans"), {.threads = 1});
  EngineOptions options{.session = {.threads = 1}, .batch_size = 3};
};

TEST_F(PublicEngine, StreamsEachRequestWhatASessionGivesIt) {
  for (const std::size_t cards : {1, 2}) {
    options.session.cards = cards;
    Engine engine(model, options);
    std::map<RequestId, Generation> expected;
    std::array<std::string, 6> streamed;
    for (std::size_t index = 0; index < streamed.size(); ++index) {
      Request request = request_for("Once upon a time there was " + std::to_string(index), index);
      if (index == 4) request.more_eos = {alone(request).tokens.at(5)};
      request.on_token = [&streamed, index](Token /*token*/, std::string_view text) {
        streamed.at(index) += text;
        return true;
      };
      expected[engine.submit(request)] = alone(request);
    }
    const auto found = drain(engine);
    for (std::size_t index = 0; const auto& [id, generation] : expected) {
      const Completion& it = found.at(id);
      EXPECT_EQ(it.tokens, generation.tokens);
      EXPECT_EQ(it.text, generation.text);
      EXPECT_EQ(it.stop_reason, generation.stop_reason);
      EXPECT_TRUE(it.text.starts_with(streamed.at(index)));
      EXPECT_LE(it.text.size(), streamed.at(index++).size() + 3);
    }
    EXPECT_GT(found.rbegin()->second.cached_tokens, 4U);
    EXPECT_EQ(engine.stats().held_kv_pages, 0U);
  }
}

TEST_F(PublicEngine, ShowsTheLogitsOfEachDraw) {
  Engine engine(model, options);
  Request request = request_for("Hello");
  request.ignore_eos = true;
  std::vector<Token> redrawn;
  request.on_logits = [&](std::span<const float> logits) {
    redrawn.push_back(sample(logits, request.sampling, request.prompt.size() + redrawn.size()));
  };
  engine.submit(request);
  drain(engine);
  EXPECT_EQ(redrawn, alone(request).tokens);
}

TEST_F(PublicEngine, ACallbackMayCancelAndSubmitButNotStep) {
  Engine engine(model, options);
  Request first = request_for("a");
  RequestId second = 0;
  RequestId third = 0;
  first.on_token = [&](Token /*token*/, std::string_view /*text*/) {
    EXPECT_TRUE(throws(ErrorKind::invalid_argument, "callback", [&] { engine.step(); }));
    EXPECT_TRUE(engine.cancel(second));
    third = engine.submit(request_for("c"));
    return false;
  };
  const RequestId id = engine.submit(first);
  second = engine.submit(request_for("b"));
  const auto found = drain(engine);
  EXPECT_EQ(found.at(id).tokens, std::vector{alone(request_for("a")).tokens[0]});
  EXPECT_EQ(found.at(id).stop_reason, StopReason::cancelled);
  EXPECT_TRUE(found.at(second).tokens.empty());
  EXPECT_EQ(found.at(third).tokens, alone(request_for("c")).tokens);
  EXPECT_FALSE(engine.cancel(third));
}

TEST_F(PublicEngine, ACallbackThatThrowsLosesNoRequest) {
  Engine engine(model, options);
  Request request = request_for("Hello");
  request.on_token = [](Token /*token*/, std::string_view /*text*/) -> bool {
    throw std::runtime_error("the client has left");
  };
  engine.submit(request);
  engine.submit(request_for("Hello"));
  std::vector<Completion> found;
  while (!engine.is_idle()) {
    try {
      std::ranges::move(engine.step(), std::back_inserter(found));
    } catch (const std::runtime_error& error) {
      EXPECT_STREQ(error.what(), "the client has left");
    }
  }
  ASSERT_EQ(found.size(), 2U);
  for (const Completion& it : found) EXPECT_EQ(it.tokens, alone(request_for("Hello")).tokens);
}

TEST_F(PublicEngine, RefusesWhatItCannotRun) {
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "limit of 256",
                     [&] { Engine(model, {.batch_size = 257}); }));
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "kv_tokens must be from the context",
                     [&] { Engine(model, {.kv_tokens = 1}); }));
  Engine engine(model, options);
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "no tokens", [&] { engine.submit({}); }));
  EXPECT_TRUE(throws(ErrorKind::bad_input, "vocabulary", [&] { engine.submit({{-1}}); }));
  EXPECT_TRUE(throws(ErrorKind::limit, "the context holds",
                     [&] { engine.submit({std::vector<Token>(model.info().context + 1)}); }));
  EXPECT_TRUE(throws(ErrorKind::invalid_argument, "top-p", [&] {
    engine.submit({{1}, 1, {.top_p = 2}});
  }));
  EXPECT_TRUE(engine.is_idle());
}

}  // namespace
}  // namespace dtrans::test
