// Each kind of tokenizer, against what `tokenizers` or `sentencepiece` made of the same texts.
#include "dtrans/tokenizer.h"

#include "base/support/json.h"
#include "dtrans/model.h"
#include "formats/tokenizer/load.h"
#include "formats/tokenizer/text_stream.h"
#include "helpers/checks.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

void expect_cases(const Tokenizer& tokenizer, const std::string& kind) {
  const auto folder = data_path("tokenizers/" + kind);
  const std::vector<Json> texts = Json::read(data_path("tokenizers/texts.json")).elements();
  const std::vector<Json> cases = Json::read(folder / "expected.json").elements();
  ASSERT_GE(texts.size(), 100U);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::string& text = texts[i].string();
    // That package has no special tokens, and llama2.c's file does not say what a space is.
    if (kind == "sentencepiece" &&
        (text.find("s>") != std::string::npos || text.find("\u2581") != std::string::npos))
      continue;
    std::vector<Token> expected;
    for (const Json& id : cases.at(i)["tokens"].elements())
      expected.push_back(static_cast<Token>(id.whole(0, 999)));
    EXPECT_EQ(expected.empty() ? tokenizer.encode(text) : tokenizer.encode_prompt(text), expected)
        << text;
    EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), cases[i]["decoded"].string());
  }
}

class EachTokenizer : public testing::TestWithParam<std::string> {};

TEST_P(EachTokenizer, EncodesAndDecodesAsItsPackageAlsoFromADtransFile) {
  const auto folder = data_path("tokenizers/" + GetParam());
  expect_cases(Tokenizer::load(folder), GetParam());

  const std::filesystem::path file = testing::TempDir() + GetParam() + ".dtrans";
  Model::load(data_path("models/gpt2"), {.tokenizer = folder}).save(file);
  expect_cases(Model::load(file).tokenizer(), GetParam());
  std::filesystem::remove(file);
}

INSTANTIATE_TEST_SUITE_P(Kinds, EachTokenizer,
                         testing::Values("gpt2", "smollm", "llama3", "qwen2", "added_tokens",
                                         "split_behaviors", "llama2", "metaspace_first",
                                         "metaspace_unknown", "sentencepiece"),
                         [](const auto& each) { return each.param; });

TEST(Tokenizer, IsTheSameInGgufAndLlama2cFiles) {
  for (const std::string kind : {"gpt2", "smollm", "llama3"})
    expect_cases(Tokenizer::load(data_path("gguf/" + kind + "_tokenizer.gguf")), kind);
  for (const std::string file : {"tokenizer.gguf", "tokenizer.bin"})
    expect_cases(
        Tokenizer::load(data_path("models/gpt2"), data_path("tokenizers/sentencepiece/" + file)),
        "sentencepiece");
}

TEST(Tokenizer, ACharacterOutsideTheVocabularyBecomesItsBytes) {
  const Tokenizer tokenizer = Tokenizer::load(data_path("tokenizers/llama2"));
  const std::vector<Token> tokens = tokenizer.encode("\u4F60 the");
  const std::vector<Token> rest = tokenizer.encode("the");
  // The space marker, then the bytes, whose ids start at 3.
  std::vector<Token> expected = {tokens.at(0), 3 + 0xE4, 3 + 0xBD, 3 + 0xA0};
  expected.insert(expected.end(), rest.begin(), rest.end());
  EXPECT_EQ(tokens, expected);
}

TEST(TextStream, HoldsBackACharacterUntilItIsWhole) {
  const tokenizer::Pipeline pipeline = tokenizer::load(data_path("tokenizers/gpt2"));
  const std::vector<Token> thumb = pipeline.encode("\U0001F44D");
  ASSERT_EQ(thumb.size(), 4U);
  tokenizer::TextStream stream(pipeline, false);
  for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(stream.push(thumb[i]), "");
  EXPECT_EQ(stream.push(thumb[3]), "\U0001F44D");

  EXPECT_EQ(stream.push(thumb[0]), "");
  EXPECT_EQ(stream.push(pipeline.encode("a")[0]), "\uFFFDa");
  EXPECT_EQ(stream.push(thumb[0]) + stream.push(123456), "");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

TEST(TextStream, AContinuationKeepsItsFirstSpace) {
  const tokenizer::Pipeline pipeline = tokenizer::load(data_path("tokenizers/llama2"));
  const Token word = pipeline.encode("the").at(0);
  EXPECT_EQ(tokenizer::TextStream(pipeline, false).push(word), " the");
  EXPECT_EQ(tokenizer::TextStream(pipeline, true).push(word), "the");
}

}  // namespace
}  // namespace dtrans::test
