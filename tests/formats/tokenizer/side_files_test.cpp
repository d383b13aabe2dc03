// Folders with side files, against what transformers' AutoTokenizer made of them.
#include <gtest/gtest.h>

#include <fstream>

#include "base/support/json.h"
#include "base/support/replacement.h"
#include "base/support/temporary_folder.h"
#include "dtrans/model.h"
#include "formats/tokenizer/load.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

std::optional<Token> recorded_token(const Json& id) {
  return id.is_null() ? std::nullopt : std::optional(static_cast<Token>(id.whole(0, 999)));
}

void expect_recorded_texts(const Tokenizer& tokenizer, const Json& texts) {
  for (const Json& pair : texts.elements()) {
    const std::string text = pair.elements().at(0).string();
    std::vector<Token> expected;
    for (const Json& id : pair.elements().at(1).elements())
      expected.push_back(recorded_token(id).value_or(-1));
    EXPECT_EQ(tokenizer.encode_prompt(text), expected) << text;
  }
}

TEST(SideFiles, MeanWhatTheyDoToAutoTokenizerAlsoFromADtransFile) {
  std::ifstream lines(data_path("tokenizers/side_files/cases.jsonl"));
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    const Json recorded = Json::parse(line, "cases.jsonl");
    SCOPED_TRACE(recorded["name"].string());
    const TemporaryFolder folder;
    for (const auto& [name, content] : recorded["files"].members()) {
      if (content.is_string()) {
        std::filesystem::copy(data_path("tokenizers/" + content.string()), folder.path() / name);
      } else {
        write_atomically(folder.path() / name, content.text());
      }
    }
    expect_recorded_texts(Tokenizer::load(folder.path()), recorded["texts"]);
    const tokenizer::Pipeline pipeline = tokenizer::load(folder.path());
    EXPECT_EQ(pipeline.bos, recorded_token(recorded["bos"]));
    EXPECT_EQ(pipeline.eos, recorded_token(recorded["eos"]));

    Model::load(data_path("models/gpt2"), {.tokenizer = folder.path()}).save(folder.path() / "m");
    expect_recorded_texts(Tokenizer::load(folder.path() / "m"), recorded["texts"]);
  }
  EXPECT_GE(count, 39U);
}

}  // namespace
}  // namespace dtrans::test
