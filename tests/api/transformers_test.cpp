// Whole models, against the logits that transformers computed.
#include <cmath>
#include <numeric>

#include "base/support/file.h"
#include "dtrans/dtrans.h"
#include "helpers/checks.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

// LongRoPE's long factors need a context past the original one.
Model load_tiny(const std::string& name, DType dtype) {
  const bool is_long = name.find("_long") != std::string::npos;
  return Model::load(data_path(name), {.dtype = dtype,
                                       .context = is_long ? 160U : 0U,
                                       .with_tokenizer = false,
                                       .tokenizer = {},
                                       .keeps_int4 = false});
}

std::vector<std::string> tiny_models() {
  std::vector<std::string> names;
  for (const std::filesystem::path& folder : files_under(data_path("models")))
    names.push_back(folder.filename());
  return names;
}

class TinyModel : public testing::TestWithParam<std::string> {
 protected:
  static Model load(DType dtype) { return load_tiny("models/" + GetParam(), dtype); }
  static Reference reference() {
    return Reference(data_path("models/" + GetParam() + "/reference.safetensors"));
  }
};

TEST_P(TinyModel, F32GivesTheSameLogits) {
  std::vector<Kernels> all = vector_kernels();
  all.push_back(Kernels::reference);
  for (const Kernels kernels : all) {
    Session session(load(DType::f32), {kernels});
    EXPECT_LT(reference().largest_error(session), 1e-4) << name_of(kernels);
  }
}

TEST_P(TinyModel, Int8GivesCloseLogits) {
  Session session(load(DType::int8));
  EXPECT_LT(reference().relative_error(session), 0.06);
}

TEST_P(TinyModel, HalvesGiveCloseLogits) {
  for (const auto& [dtype, most] : {std::pair(DType::f16, 0.003), {DType::bf16, 0.02}}) {
    Session session(load(dtype));
    EXPECT_LT(reference().relative_error(session), most) << name_of(dtype);
  }
}

TEST_P(TinyModel, F32GivesTheSamePerplexity) {
  const Reference expected = reference();
  const double mean =
      std::accumulate(expected.surprise.begin(), expected.surprise.end(), 0.0) / 139;
  const Perplexity result = Session(load(DType::f32)).perplexity(expected.tokens);
  EXPECT_NEAR(result.perplexity / std::exp(mean), 1, 1e-5);
  EXPECT_EQ(result.scored_tokens, 139U);
}

TEST_P(TinyModel, HasOneDigestForAnyKernelsThreadsAndCut) {
  const std::vector<Token> tokens = reference().tokens;
  for (const DType dtype : {DType::int8, DType::int4}) {
    const Model model = load(dtype);
    const auto digest = [&](Kernels kernels, std::size_t threads, std::size_t cut) {
      Session session(model, {kernels, threads});
      std::span<const Token> rest = tokens;
      for (; rest.size() > cut; rest = rest.subspan(cut)) session.feed(rest.first(cut));
      return session.generate(rest, {.max_tokens = 4, .ignore_eos = true}).logits_digest;
    };
    const std::uint64_t expected = digest(Kernels::reference, 1, 1000);
    for (const Kernels kernels : vector_kernels()) {
      EXPECT_EQ(digest(kernels, 1, 1000), expected) << name_of(kernels);
      EXPECT_EQ(digest(kernels, 3, 37), expected) << name_of(kernels);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Variants, TinyModel, testing::ValuesIn(tiny_models()),
                         [](const auto& each) { return each.param; });

TEST(GgufModel, GivesTheLogitsOfItsFolder) {
  std::size_t files = 0;
  for (const std::string& name : tiny_models()) {
    if (!std::filesystem::exists(data_path("gguf/" + name + ".gguf"))) continue;
    Session session(load_tiny("gguf/" + name + ".gguf", DType::f32));
    const Reference reference(data_path("models/" + name + "/reference.safetensors"));
    EXPECT_LT(reference.largest_error(session), 1e-4) << name;
    ++files;
  }
  EXPECT_GE(files, 20U);
}

TEST(Adapter, GivesTheLogitsOfPeftsMergedModel) {
  const std::vector<std::filesystem::path> folders = files_under(data_path("adapters"));
  ASSERT_GE(folders.size(), 14U);
  for (const std::filesystem::path& folder : folders) {
    Session session(Model::load(folder, {.dtype = DType::f32, .with_tokenizer = false}));
    EXPECT_LT(Reference(folder / "reference.safetensors").largest_error(session), 1e-4) << folder;
  }
}

// These download, so scripts/acceptance runs them and ctest does not.
class PublicModel : public testing::TestWithParam<std::string> {};

TEST_P(PublicModel, F32LogitsAreWithinAThousandth) {
  const Reference reference(
      data_path("real" + GetParam().substr(GetParam().find('/')) + ".safetensors"));
  const Model model = Model::load(GetParam(), {.dtype = DType::f32});
  double largest = 0;
  for (const Kernels kernels : vector_kernels()) {
    Session session(model, {kernels});
    const double error = reference.largest_error(session);
    EXPECT_LT(error, 1e-3) << name_of(kernels);
    largest = std::max(largest, error);
  }
  RecordProperty("largest_error", testing::PrintToString(largest));
}

TEST_P(PublicModel, Int8IsTheSpecificationHoweverThePromptIsCut) {
  const Reference reference(
      data_path("real" + GetParam().substr(GetParam().find('/')) + ".safetensors"));
  const Model model = Model::load(GetParam());
  const auto digest = [&](Kernels kernels, std::size_t threads, std::size_t cut) {
    Session session(model, {kernels, threads});
    std::span<const Token> rest = reference.tokens;
    for (; rest.size() > cut; rest = rest.subspan(cut)) session.feed(rest.first(cut));
    return session.generate(rest, {.max_tokens = 8, .ignore_eos = true}).logits_digest;
  };
  const std::uint64_t expected = digest(Kernels::reference, 1, 1000);
  for (const Kernels kernels : vector_kernels()) {
    for (const std::size_t threads : {1, 3, 16}) {
      for (const std::size_t cut : {1, 37, 1000}) {
        EXPECT_EQ(digest(kernels, threads, cut), expected)
            << name_of(kernels) << " " << threads << " " << cut;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Acceptance, PublicModel,
                         testing::Values("openai-community/gpt2", "distilbert/distilgpt2",
                                         "HuggingFaceTB/SmolLM2-135M-Instruct"));

}  // namespace
}  // namespace dtrans::test
