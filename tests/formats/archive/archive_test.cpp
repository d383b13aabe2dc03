// A `.dtrans` file stores a program's operations, and version 1 is migrated to them.
#include "formats/archive/archive.h"

#include <nlohmann/json.hpp>

#include "base/support/temporary_folder.h"
#include "formats/archive/saved_program.h"
#include "helpers/cards.h"
#include "helpers/checks.h"
#include "helpers/random_model.h"
#include "helpers/reference.h"

namespace dtrans::test {
namespace {

using Fields = nlohmann::ordered_json;

TEST(Archive, KeepsAProgramWhoseLayersDiffer) {
  const TemporaryFolder folder(std::filesystem::temp_directory_path());
  Random random(1);
  constexpr std::array kDTypes = {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32};
  for (std::size_t round = 0; round < 30; ++round) {
    const DType dtype = kDTypes.at(round % kDTypes.size());
    const model::Spec spec = modern_spec(random);
    const compiler::Program made = quick_program(random_model(spec, random), dtype);
    archive::write(folder.path() / "file", {spec.summary(), made, {}, {}}, nullptr, {});
    const compiler::Program read = archive::Archive(folder.path() / "file").map_program(1, {});
    const std::vector<Token> tokens = random.tokens(spec.context, spec.vocabulary);
    EXPECT_EQ(all_logits(*cpu::make_device(read, {.threads = 1}), tokens, 50),
              all_logits(*cpu::make_device(made, {.threads = 1}), tokens, 50));
  }
}

// Both files are of the same checkpoint, and each was written by a build of its own version.
TEST(Archive, MigratesVersion1ToWhatVersion2Stores) {
  const auto program_in = [](const char* file) {
    return archive::write_program(archive::Archive(data_path(file)).contents().program);
  };
  EXPECT_EQ(program_in("stored/version1.dtrans"), program_in("stored/version2.dtrans"));
}

// A field's path, a wrong value for it, and words of the error.
using Changes = std::vector<std::tuple<std::string, Fields, std::string>>;

void expect_refusals(const compiler::Program& program, const Changes& changes) {
  for (const auto& [path, value, words] : changes) {
    Fields saved = archive::write_program(program);
    saved.at(Fields::json_pointer(path)) = value;
    try {
      archive::read_program(Json::parse(saved.dump(), "the program"), program.data_bytes);
      ADD_FAILURE() << path << " was accepted";
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  }
}

TEST(Archive, NamesWhatIsWrongWithAProgram) {
  Random random(2);
  const auto program = quick_program(random_model(small_shape(false), random), DType::int8);
  const Changes changes = {
      {"/operations/0/kind", "pooling", "pooling"},
      {"/operations/0/epilogue", "relu", "relu"},
      {"/operations/0/name", "<b>", "small letters"},
      {"/operations/0/source", "nowhere", "not the name of a buffer"},
      {"/operations/0/rope/table", 1, "table"},
      {"/operations/0/weights/bytes", 64, "too few"},
      {"/operations/0/weights/offset", program.data_bytes - 64, "bytes"},
      {"/operations/0/scales/offset", 4, "multiple of 64"},
      {"/operations/0/widths", "4444", "int4 matrix"},
      {"/operations/1/heads", 4, "holds 256 values at this point, not 384"},
      {"/operations/1/cache", 1, "not yet in use"},
      {"/operations/2/epilogue", "none", "residual stream"},
      {"/operations/5/layer", 2, "layer"},
      {"/buffers/1/width", 64, "too narrow"},
      {"/vocabulary", 64, "buffer of logits"},
  };
  expect_refusals(program, changes);
}

TEST(Archive, NamesWhatIsWrongWithTheOtherOperations) {
  Random random(3);
  model::Spec spec = small_shape(false).spec();
  spec.layers.resize(2, spec.layers[0]);
  spec.layers[0].attention.qk_norm = model::QkNorm::each_head;
  spec.layers[0].feed_forward.experts = {4, 2};
  spec.layers[1].delta_net = {1, 64, 2, 64, 4};
  const Changes changes = {
      {"/operations/1/group", 128, "must divide"},
      {"/operations/1/first", 128, "holds 256 values at this point, not 320"},
      {"/operations/1/norm/gain/bytes", 64, "too few"},
      {"/operations/1/rope/values", 256, "values"},
      {"/operations/2/appends", false, "empty"},
      {"/operations/5/chosen", 5, "chosen"},
      {"/operations/5/experts", 5, "multiple of 640"},
      {"/operations/6/experts/routes", "qkv", "holds no routes"},
      {"/operations/6/result", "routes", "result"},
      {"/operations/8/terms", 3, "at this point"},
      {"/operations/8/second/first", 64, "goes past"},
      {"/operations/10/taps", 9, "taps"},
      {"/operations/10/result", "hidden", "must be the source"},
      {"/operations/12/value_heads", 9, "too few"},
      {"/operations/12/key_size", 256, "at this point"},
  };
  expect_refusals(quick_program(random_model(spec, random), DType::int8), changes);
}

}  // namespace
}  // namespace dtrans::test
