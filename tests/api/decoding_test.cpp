// Penalties, min-p and log-probabilities, against their definitions worked out from plain logits.
#include <algorithm>
#include <cmath>
#include <set>

#include "dtrans/engine.h"
#include "helpers/checks.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

class Decode : public testing::Test {
 protected:
  [[nodiscard]] std::vector<float> logits_after(std::span<const Token> tokens) const {
    Session session(model, {.threads = 1});
    const std::span<const float> logits = session.feed(tokens);
    return {logits.begin(), logits.end()};
  }

  Model model = Model::load(data_path("stored/version2.dtrans"), {.threads = 1});
  std::vector<Token> prompt = model.encode_prompt("the other thing and the other");
};

TEST_F(Decode, PenaltiesAreTransformersAndOpenAis) {
  const GenerateOptions options{
      .max_tokens = 30,
      .sampling = {.repetition_penalty = 0.5, .presence_penalty = -0.25, .frequency_penalty = 0.5},
      .ignore_eos = true,
      .decoding = {.logit_bias = {{7, 2.0F}}}};
  std::vector<Token> all = prompt;
  for (const Token drawn : Session(model, {.threads = 1}).generate(prompt, options).tokens) {
    std::vector<float> logits = logits_after(all);
    logits[7] += 2;
    for (const Token token : std::set(all.begin(), all.end())) {
      const auto times = std::count(all.begin() + std::ssize(prompt), all.end(), token);
      logits[token] *= logits[token] > 0 ? 2.0F : 0.5F;
      logits[token] -= times > 0 ? -0.25F + 0.5F * static_cast<float>(times) : 0;
    }
    ASSERT_EQ(drawn, std::ranges::max_element(logits) - logits.begin());
    all.push_back(drawn);
  }
  EXPECT_LT(std::set(all.begin() + std::ssize(prompt), all.end()).size(), 30U);
}

TEST_F(Decode, SpeculationKeepsAGrammarAndTheLogprobs) {
  const GenerateOptions options{
      .max_tokens = 60,
      .sampling = {.temperature = 0.3, .seed = 1},
      .decoding = {
          .logprobs = 1,
          .json_schema = R"({"type": "array", "minItems": 9, "items": {"enum": [12, 7]}})"}};
  const Generation expected = Session(model, {.threads = 1}).generate(prompt, options);
  const Generation found =
      Session(model, {.threads = 1, .speculate = "lookup"}).generate(prompt, options);
  EXPECT_GT(found.speculation.accepted, 0U);
  EXPECT_EQ(std::tie(found.text, found.logits_digest, found.stop_reason),
            std::tie(expected.text, expected.logits_digest, expected.stop_reason));
  ASSERT_EQ(found.logprobs.size(), expected.logprobs.size());
  EXPECT_EQ(found.logprobs.back().chosen.logprob, expected.logprobs.back().chosen.logprob);
}

TEST_F(Decode, MinPKeepsTheTokensWithThatShareOfTheLikeliest) {
  const std::vector logits = {std::log(0.1F), std::log(0.4F), std::log(0.3F), std::log(0.2F)};
  for (const Sampling& sampling : {Sampling{.temperature = 1, .min_p = 0.6},
                                   {.temperature = 1, .top_k = 3, .min_p = 0.6},
                                   {.temperature = 1, .top_p = 0.99, .min_p = 0.6}}) {
    std::array<int, 4> counts{};
    for (std::size_t position = 0; position < 7000; ++position)
      ++counts.at(sample(logits, sampling, position));
    EXPECT_EQ(counts[0] + counts[3], 0);
    EXPECT_NEAR(counts[1], 4000, 150);
  }
}

TEST_F(Decode, LogprobsAreTheLogOfTheSoftmaxInASessionAndAnEngine) {
  const Decoding decoding{.logprobs = 3, .scores_prompt = true};
  const Sampling sampling{.temperature = 2, .seed = 1, .repetition_penalty = 3};
  const Generation found =
      Session(model, {.threads = 1})
          .generate(prompt, {5, sampling, true, {}, nullptr, {}, false, decoding});
  std::vector<Token> all = prompt;
  all.insert(all.end(), found.tokens.begin(), found.tokens.end());
  ASSERT_EQ(found.logprobs.size(), all.size() - 1);

  Engine engine(model, {.session = {.threads = 1}});
  engine.submit({prompt, 5, sampling, true, {}, nullptr, nullptr, decoding});
  std::vector<Completion> ended;
  while (ended.empty()) ended = engine.step();
  ASSERT_EQ(ended[0].logprobs.size(), all.size() - 1);

  for (std::size_t at = 1; at < all.size(); ++at) {
    std::vector<float> logits = logits_after(std::span(all).first(at));
    double sum = 0;
    for (const float logit : logits) sum += std::exp(static_cast<double>(logit));
    const Logprobs& it = found.logprobs[at - 1];
    EXPECT_EQ(it.chosen.token, all[at]);
    EXPECT_NEAR(it.chosen.logprob, logits[all[at]] - std::log(sum), 1e-5);
    EXPECT_EQ(ended[0].logprobs[at - 1].chosen.logprob, it.chosen.logprob);
    std::ranges::sort(logits, std::greater());
    EXPECT_NEAR(it.top.at(2).logprob, logits[2] - std::log(sum), 1e-5);
  }
}

TEST_F(Decode, AChatsPromptAndReplyAreAtHandWithoutAServer) {
  const TemplateOptions options{
      .jinja = R"({{ tools | tojson }}<tool_call>"arguments": {{ messages[0].content }}<think>)"};
  const ChatPrompt asked = model.tokenizer().apply_chat_template(
      R"({"messages": [{"role": "user", "content": "Hi"}]})", options);
  EXPECT_EQ(asked.text, R"(null<tool_call>"arguments": Hi<think>)");
  EXPECT_EQ(asked.tokens, model.tokenizer().encode(asked.text));
  const ChatReply reply = model.tokenizer().parse_reply(
      asked, R"(Hm</think>So<tool_call>{"name": "f", "arguments": {}}</tool_call>)", options);
  EXPECT_EQ(std::tie(reply.reasoning, reply.content, reply.tool_calls.at(0).name),
            std::tuple("Hm", "So", "f"));
}

}  // namespace
}  // namespace dtrans::test
