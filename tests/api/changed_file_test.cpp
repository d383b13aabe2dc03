// What a library user sees when a model's files are written to.
#include <fstream>

#include "base/support/temporary_folder.h"
#include "dtrans/dtrans.h"
#include "helpers/checks.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

class ChangedFile : public testing::Test {
 protected:
  static std::uint64_t logits_of(const Model& model) {
    return Session(model).generate(std::array<Token, 2>{1, 2}, {.max_tokens = 2}).logits_digest;
  }

  static void flip_a_bit(const std::filesystem::path& file) {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    const auto byte = static_cast<char>(stream.seekg(5000).get());
    stream.seekp(5000).put(static_cast<char>(byte ^ 1));
  }

  TemporaryFolder folder_;
};

TEST_F(ChangedFile, AMappedModelThrowsAndACopiedOneGoesOn) {
  const std::filesystem::path file = folder_.path() / "m.dtrans";
  std::filesystem::copy(data_path("stored/version2.dtrans"), file);
  const Model mapped = Model::load(file);
  const Model copied = Model::load(file, {.copies_file = true});
  const std::uint64_t before = logits_of(mapped);

  flip_a_bit(file);
  EXPECT_THROW(logits_of(mapped), Error);
  EXPECT_THROW(mapped.save(folder_.path() / "again.dtrans"), Error);
  std::filesystem::resize_file(file, 0);
  EXPECT_THROW(logits_of(mapped), Error);
  EXPECT_EQ(logits_of(copied), before);
}

TEST_F(ChangedFile, ACheckpointThatChangesWhileItIsConvertedIsRefused) {
  std::filesystem::copy(data_path("models/llama"), folder_.path());
  const std::filesystem::path weights = folder_.path() / "model.safetensors";
  std::filesystem::last_write_time(weights, {});
  bool has_flipped = false;
  const auto flip_once = [&](const Progress& /*progress*/) {
    if (!std::exchange(has_flipped, true)) flip_a_bit(weights);
  };
  EXPECT_THROW(Model::load(folder_.path(), {.with_tokenizer = false, .monitor = {flip_once}}),
               Error);
  EXPECT_TRUE(has_flipped);
}

TEST_F(ChangedFile, SavingDoesNotReplaceTheCheckpoint) {
  std::filesystem::copy(data_path("models/llama"), folder_.path());
  const Model model = Model::load(folder_.path(), {.with_tokenizer = false});
  EXPECT_THROW(model.save(folder_.path() / "model.safetensors"), Error);
  EXPECT_EQ(logits_of(Model::load(folder_.path(), {.with_tokenizer = false})), logits_of(model));
}

}  // namespace
}  // namespace dtrans::test
